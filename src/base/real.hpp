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

// Roots and divisors must be normal numbers, not zero. On the GPU a hardware estimate with one cubic
// correction is good to the last bit or two, at a third of the cost of IEEE division. A rough quotient is
// good to 12 digits, and is for weights that need no more.
#ifdef __CUDA_ARCH__
/// nvcc would turn a plain comparison into fmax, whose care for NaN doubles its cost.
LANTERN_INLINE double pick_if_above(double a, double b, double yes, double no) {
  double result;
  asm("{.reg .pred p; setp.gt.f64 p, %1, %2; selp.f64 %0, %3, %4, p;}"
      : "=d"(result)
      : "d"(a), "d"(b), "d"(yes), "d"(no));
  return result;
}
LANTERN_INLINE double larger(double a, double b) { return pick_if_above(a, b, a, b); }
LANTERN_INLINE double smaller(double a, double b) { return pick_if_above(b, a, a, b); }
LANTERN_INLINE double rough_quotient(double above, double below) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(below));
  const double estimate = above * y;
  return fma(estimate, fma(-below, y, 1.0), estimate);
}
LANTERN_INLINE double reciprocal(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y, 1.0);
  return fma(fma(error, error, error), y, y);
}
LANTERN_INLINE double inverse_root(double x) {
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x * y, y, 1.0);
  return fma(fma(0.375, error, 0.5) * error, y, y);
}
LANTERN_INLINE double root(double x) {
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double estimate = x * y, error = fma(-estimate, y, 1.0);
  return fma(fma(0.375, error, 0.5) * error, estimate, estimate);
}
#else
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
