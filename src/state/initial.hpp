// The initial state, a slab at a time, and what it says about the run.
#pragma once

#include "state/sampling.hpp"

namespace lantern {

/// Arrays are dense over the slab, one component or group after another; those that the case lacks are empty.
struct InitialSlab {
  Box box;  // local
  GasSample gas;
  std::vector<double> light, free_path, absorption, emission, source;
};

/// Extremes and sums over a box. Those of several boxes combine by `max` and by `sum`.
struct Survey {
  enum Peak : int {
    signal_rate,
    speed,
    cell_depth,
    inverse_density,
    inverse_heat,
    gravity_rate,
    needs_balance,
    hypersonic,
    peak_count
  };
  enum Sum : int { mass, heat, power, extinction, volume, glow, sum_count };

  std::array<double, peak_count> peaks{};
  std::array<double, sum_count> sums{};
};

/// Samples, and so checks, every field over a global box and its sides. `take` may be empty.
Survey survey_initial_state(const Problem& problem, const Box& box,
                            const std::function<void(const InitialSlab&)>& take);

/// Refuses a reduced light speed that would change the answer.
void check_speed_factor(const Problem& problem, const Survey& whole);

}  // namespace lantern
