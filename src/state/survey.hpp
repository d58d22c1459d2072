// What a state says about the run.
#pragma once

#include <array>

#include "base/real.hpp"

namespace lantern {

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
  enum Sum : int { mass, heat, power, extinction, volume, glow, light, exchange, flux, sum_count };

  std::array<double, peak_count> peaks{};
  std::array<double, sum_count> sums{};

  LANTERN_INLINE void raise(Peak peak, double value) { peaks[peak] = larger(value, peaks[peak]); }
  void merge(const Survey& part) {
    for (int n = 0; n < peak_count; ++n) raise(static_cast<Peak>(n), part.peaks[n]);
    for (int n = 0; n < sum_count; ++n) sums[n] += part.sums[n];
  }
};

}  // namespace lantern
