// IMEX Runge-Kutta schemes, turned from their tableaux into stages over a few stored states.
#pragma once

#include <vector>

#include "problem/problem.hpp"

namespace lantern {

/// star = sum of terms + flux dt L(from);  out = star + implicit dt S(out).  Numbers name registers; a step
/// begins and ends in register 0.
struct Stage {
  struct Term {
    int source;
    double weight;
    bool conserved;
  };

  std::vector<Term> terms;
  int from = 0;
  double flux = 0, implicit = 0;
  int star = 0, out = 0;  // equal unless a later stage needs the explicit state
  double time = 0;        // of `from`, as a share of the step
  /// What L, and the change made by S, count for in the step's result.
  double flux_share = 0, implicit_share = 0;
  /// The share of the step for which the sides relax. It is even among the fluxes that count, since a
  /// relaxation cannot be taken back by a negative `flux_share`.
  double relaxing_share = 0;
  bool is_predictor = false;  // whose fluxes need no slopes
  /// Whether L counts for so much more in the result than here that what the axis filter changed would come
  /// back magnified, and grow. The gas goes without it there; light, at its own limit, cannot.
  bool is_slight = false;
};

struct StagePlan {
  std::vector<Stage> stages;
  int registers = 1;
  /// Whether each stage blends only the start and the stage before, with positive weights, so that the blend
  /// is as admissible as they are.
  bool is_convex = true;
};

/// Without `stiff`, only the explicit tableau.
StagePlan plan_stages(Scheme scheme, bool stiff);
inline StagePlan plan_stages(const Problem& problem) {
  return plan_stages(problem.time.scheme, problem.marches_light());
}

}  // namespace lantern
