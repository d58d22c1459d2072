// Limited slopes for piecewise linear (MUSCL) reconstruction.
#pragma once

#include "base/real.hpp"

namespace lantern {

enum class Limiter { van_albada, smooth_monotonized_central };

/// Everything that the time scheme asks of the reconstruction.
struct Reconstruction {
  double slope_weight;  // 1, or 0 for first order
  double headroom;      // how much more than its mean a cell may send out through a face, as a share of it
};

/// Half of the limited slope, from the differences below and above a cell. Differences much smaller than
/// epsilon pass unlimited, which keeps smooth extrema at second order and lets steady states converge. The
/// result never exceeds 0.61 (van Albada) or 0.92 of the smaller difference by more than epsilon, so amounts
/// stay positive.
template <Limiter limiter, class Real>
LANTERN_INLINE Real half_slope(const Real& below, const Real& above, Real epsilon_squared,
                               double weight = 1) {
  const Real agreement = below * above + epsilon_squared, twice = agreement + magnitude(agreement);
  const double quarter = 0.25 * weight;
  if constexpr (limiter == Limiter::van_albada) {
    return rough_quotient(twice, above * above + (below * below + 2.0 * epsilon_squared)) * quarter *
           (below + above);
  }
  // A ratio q like van Albada's becomes q (2 - q), which is flat at 1 as the monotonized central limiter is.
  constexpr double caution = 141.0 / 128;  // gives the bound of 0.92; with 1 it would be 1
  const Real q = rough_quotient(twice, caution * square(above - below) + twice);
  return q * (2 * quarter - quarter * q) * (below + above);
}

}  // namespace lantern
