// Arithmetic on plain doubles, under the names that SIMD lanes also answer to, so that one template serves
// both.
#pragma once

#include <cmath>

#include "base/portable.hpp"

namespace lantern {

template <class Real>
using MaskOf = decltype(Real{} < Real{});

LANTERN_INLINE bool any(bool mask) { return mask; }
LANTERN_INLINE double select(bool mask, double yes, double no) { return mask ? yes : no; }
LANTERN_INLINE double magnitude(double x) { return std::fabs(x); }
LANTERN_INLINE double logarithm(double x) { return std::log(x); }
LANTERN_INLINE double exponential(double x) { return std::exp(x); }
LANTERN_INLINE double lane(double x, int /*index*/) { return x; }
LANTERN_INLINE void set_lane(double& x, int /*index*/, double value) { x = value; }

// Roots and divisors must be normal numbers, not zero. A rough quotient is good to 12 digits, and is for
// weights that need no more.
LANTERN_INLINE double larger(double a, double b);
LANTERN_INLINE double smaller(double a, double b);
LANTERN_INLINE double rough_quotient(double above, double below);
LANTERN_INLINE double reciprocal(double x);
LANTERN_INLINE double inverse_root(double x);
LANTERN_INLINE double root(double x);

#ifndef __CUDA_ARCH__  // the backend has the GPU's
LANTERN_INLINE double larger(double a, double b) { return a > b ? a : b; }
LANTERN_INLINE double smaller(double a, double b) { return a < b ? a : b; }
LANTERN_INLINE double rough_quotient(double above, double below) { return above / below; }
LANTERN_INLINE double reciprocal(double x) { return 1 / x; }
LANTERN_INLINE double inverse_root(double x) { return 1 / std::sqrt(x); }
LANTERN_INLINE double root(double x) { return std::sqrt(x); }
#endif

/// Added to what may be zero before taking its root or reciprocal.
inline constexpr double tiny = 1e-290;
/// No physical quantity reaches this; NaN also fails a comparison with it.
inline constexpr double huge = 1e150;

template <class Real>
LANTERN_INLINE Real square(const Real& x) {
  return x * x;
}

/// x^exponent for x > 0. The whole and half powers that opacity laws favour need no logarithm.
class Power {
 public:
  Power() = default;
  explicit Power(double exponent) : exponent_(exponent) {
    const double halves = 2 * std::abs(exponent);
    halves_ = halves <= 16 && halves == std::floor(halves) ? static_cast<int>(halves) : -1;
  }

  LANTERN_INLINE double exponent() const { return exponent_; }

  template <class Real>
  LANTERN_INLINE Real operator()(const Real& x) const {
    if (halves_ < 0) return exponential(exponent_ * logarithm(x));
    Real result = 1.0, factor = x;
    if (halves_ % 2 == 1) result = root(x);
    for (int whole = halves_ / 2; whole > 0; whole /= 2) {
      if (whole % 2 == 1) result = result * factor;
      factor = factor * factor;
    }
    if (exponent_ < 0) result = reciprocal(smaller(result, huge) + tiny);
    return result;
  }

 private:
  double exponent_ = 0;
  int halves_ = 0;
};

}  // namespace lantern
