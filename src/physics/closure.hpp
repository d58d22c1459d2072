// The pressure of light from its first two moments, with f = F/(cE):
//
//   M1 (Levermore 1984):   P/E = (s - 1)/3 I + 3/(2 + s) f f,   s = sqrt(4 - 3 f^2)
//   Eddington:             P/E = I/3
#pragma once

#include "physics/state.hpp"

namespace lantern {

/// P/E = isotropic I + beamed f f.
template <class Real>
struct EddingtonTensor {
  Real isotropic, beamed;
};

/// Eddington's closure is M1's as seen at f = 0, so one kernel serves both with no branch.
class MomentClosure {
 public:
  MomentClosure() = default;
  static constexpr MomentClosure m1() { return MomentClosure(1); }
  static constexpr MomentClosure eddington() { return MomentClosure(0); }

  LANTERN_INLINE bool is_m1() const { return anisotropy_ != 0; }
  /// The share of f that shapes the intensity.
  LANTERN_INLINE double anisotropy() const { return anisotropy_; }

  /// Levermore's s: 2 in isotropic light, 1 in a beam. A face's f may pass 1 by a little.
  template <class Real>
  LANTERN_INLINE Real isotropy(const Real& f_squared) const {
    return root(1.0 + 3.0 * magnitude(1.0 - anisotropy_ * f_squared));
  }

  /// For primitive light.
  template <class Real>
  LANTERN_INLINE EddingtonTensor<Real> tensor(const State<Real, 4>& light) const {
    const Real s = isotropy(dot(light, light));
    return {(s - 1.0) * (1.0 / 3), 3 * anisotropy_ * reciprocal(2.0 + s)};
  }

  /// `beamed` on the two sides of a face, with one division.
  template <class Real>
  LANTERN_INLINE Faces<Real> beamed(const Real& s_lower, const Real& s_upper) const {
    const Real both = 3 * anisotropy_ * reciprocal((2.0 + s_lower) * (2.0 + s_upper));
    return {both * (2.0 + s_upper), both * (2.0 + s_lower)};
  }

  /// No eigenvalue along a normal passes |f_n| by more than this. It is a quadratic fit from above, which is
  /// tight for isotropic light and along beams. Across a beam it is small, which keeps shadows sharp.
  template <class Real>
  LANTERN_INLINE static Real wave_spread(const Real& normal_f, const Real& s = 2.0) {
    const Real rest = magnitude(1.0 - normal_f);
    return rest * (Real(+isotropic_speed) + (0.25 * s - 0.5) * rest);
  }
  /// Just over 1/sqrt(3): the least for which the fit holds at every f.
  static constexpr double isotropic_speed = 625.0 / 1024;
  /// wave_spread(0, 1).
  static constexpr double speed_across_beam = 0.36;

 private:
  explicit constexpr MomentClosure(double anisotropy) : anisotropy_(anisotropy) {}

  double anisotropy_;
};

}  // namespace lantern
