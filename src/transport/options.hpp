// What one transport solve is asked for.
#pragma once

#include <vector>

namespace lantern::ordinates {

/// Backward Euler's terms, which make a step in time a steady problem.
struct ImplicitStep {
  double per_path = 0;            // 1 / (c dt); 0 in a steady solve
  const double* start = nullptr;  // by cell: the gas's heat, and then each group's E
  bool heats = true;              // false where the gas's own step has added its heating
  double trend = 0;               // the first guess carries on with this share of the last step's change
  bool lags_opacity = false;      // which then stays that of the starting temperature
};

struct Options {
  bool equilibrium = false;     // the gas's temperature follows the light
  bool only_diffusion = false;  // every cell counts as opaque, which is the Eddington closure
  double time = 0;              // at which the sides are sampled
  ImplicitStep step{};
  /// The brightness that a step starts from, by group and band of TrappedLight. 0 stands for isotropic light.
  std::vector<double> trapped_start{};

  bool is_timed() const { return step.per_path > 0; }
};

}  // namespace lantern::ordinates
