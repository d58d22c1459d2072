// The GPU's side of base/real.hpp. A hardware estimate with one cubic correction is good to the last bit or
// two, at a third of the cost of IEEE division.
#pragma once

#include "base/real.hpp"

namespace lantern {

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
#endif

}  // namespace lantern
