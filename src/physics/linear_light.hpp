// The Eddington closure in conserved variables, for steady states. Round a small, bright source these have
// |F| well above cE, where slopes of F/(cE) would make a linear problem wildly nonlinear. On the way there E
// may even pass through zero.
#pragma once

#include "physics/light.hpp"

namespace lantern::linear_light {

template <class Real>
LANTERN_INLINE State<Real, 4> primitive(State<Real, 4> held) {
  held[amount] = select(magnitude(held[amount]) < least_light, least_light, held[amount]);
  held.scale_vector(reciprocal(held[amount]));
  return held;
}

template <class Real>
LANTERN_INLINE Faces<State<Real, 4>> reconstruct(const State<Real, 4>& below, const State<Real, 4>& own,
                                                 const State<Real, 4>& above, double steepness) {
  const Real quiet = Light::smoothness(own)[amount] + 1e-4 * dot(own, own);
  Faces<State<Real, 4>> result;
  LANTERN_UNROLL
  for (int n = 0; n < Light::count; ++n) {
    const Real slope = half_slope<Light::limiter>(own[n] - below[n], above[n] - own[n], quiet, steepness);
    result.lower[n] = own[n] - slope;
    result.upper[n] = own[n] + slope;
  }
  return result;
}

/// As Light::flux, with the wave speed of isotropic light.
template <int normal, class Real>
LANTERN_INLINE State<Real, 4> flux(const State<Real, 4>& left, const State<Real, 4>& right,
                                   const Real& transparency) {
  State<Real, 4> result = left;
  result.add(-1.0, right);
  result.scale(0.5 * MomentClosure::wave_spread(0.0));
  result[amount] = transparency * result[amount] + 0.5 * (left[normal] + right[normal]);
  result[normal] = result[normal] + (1.0 / 6) * (left[amount] + right[amount]);
  return result;
}

}  // namespace lantern::linear_light
