// One grid of the steady solver: its residual and its smoother.
#pragma once

#include <span>

#include "solver/steady/narrow_rings.hpp"
#include "solver/transport.hpp"

namespace lantern {

/// The arrays of a Matter, which the solver fills.
struct MatterArrays {
  double *free_path, *absorption, *emission, *glow;
};

class Level {
 public:
  /// `systems` are the sweep's, by group. In a `sealed` box nothing sets the total of E. All must outlive it.
  Level(Domain& grid, Transport<LightSystem>& sweep, std::vector<LightSystem> systems,
        const MatterArrays& coefficients, const Array& light, const Array& spare, Report* report,
        bool sealed);

  /// To be called when the free path has changed.
  void matter_changed();
  /// Leaves the transport term of the state in `change`. Collective, like the rest.
  void evaluate() { evaluate(state); }
  /// Leaves the whole residual in `change`, and the conserved state in `trial`.
  void find_defect();
  /// Takes the finer grid's state and residual from `start` and `forcing`, and evaluates. See Force.
  void take_over();
  /// One step with stages of these sizes. The state must have been evaluated.
  void smooth(std::span<const double> stages);

  void adopt(const Array& proposed, bool guards) const;
  void blend(const std::vector<Weighted>& terms, const Array& out) const;
  Matter matter() const;
  int components() const { return Light::count * domain.problem.groups(); }

  Domain& domain;
  Transport<LightSystem>& transport;
  const MatterArrays arrays;
  const Array &state, &trial;
  Array change, leak;
  Array start, forcing;  // on coarse grids
  bool is_forced = false;
  std::int64_t evaluations = 0;

 private:
  void evaluate(const Array& light);
  Pass<LightSystem> pass(const Array& out) const;

  std::vector<LightSystem> systems_;
  Monitor monitor_;
  Crossings crossings_;
  NarrowRings narrow_;
  bool sealed_, leak_is_stale_ = true;
};

}  // namespace lantern
