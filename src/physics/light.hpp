// Two-moment transport of light, in units where its speed is 1.
#pragma once

#include "physics/state.hpp"

namespace lantern {

/// Empty space holds this much, in J/m^3, so that F/(cE) has a meaning.
inline constexpr double least_light = 1e-100;
/// The mean free path of a vacuum, in metres, and the opacity of the most opaque matter, in 1/m.
inline constexpr double longest_path = 1e30;

/// P = E (isotropic I + beamed f f).
template <class Real>
struct Eddington {
  Real isotropic, beamed;
};

struct Light {
  static constexpr int count = 4;
  template <class Real>
  using Values = State<Real, count>;

  static constexpr bool sharp_slopes = false;  // or steady states would stall

  double beaming;  // 1 for Levermore's M1 closure, 0 for P = E/3
  /// E's upwind dissipation is divided by 1 + linear tau, or it would swamp real diffusion; twice over if
  /// `thick_quadratic` is 1 rather than 0.
  double thick_linear, thick_quadratic;
  bool is_linear = false;  // for steady states of the Eddington closure: see linear_light.hpp

  template <class Real>
  LANTERN_INLINE static Values<Real> conserved(const Values<Real>& state) {
    Values<Real> result = state;
    result.scale_vector(state[amount]);
    return result;
  }

  /// The s = sqrt(4 - 3 f^2) of M1: 2 in isotropic light, 1 in a beam. A face's f may pass 1 by a little.
  template <class Real>
  LANTERN_INLINE Real isotropy(const Real& f_squared) const {
    return root(1.0 + 3.0 * magnitude(1.0 - beaming * f_squared));
  }

  template <class Real>
  LANTERN_INLINE Eddington<Real> closure(const Values<Real>& state) const {
    const Real s = isotropy(dot(state, state));
    return {(s - 1.0) * (1.0 / 3), 3 * beaming * reciprocal(2.0 + s)};
  }

  template <class Real>
  LANTERN_INLINE Real hoop_stress(const Values<Real>& state) const {
    const Eddington<Real> tensor = closure(state);
    return state[amount] * (tensor.isotropic + tensor.beamed * square(state[along_theta]));
  }

  /// The squared differences below which slopes are not limited. Less than 2% of E would clip the crest of a
  /// beam.
  template <class Real>
  LANTERN_INLINE static Values<Real> quiet(const Values<Real>& state) {
    return {{square(state[amount]) * (7.0 / 16384), 1.0 / 8192, 1.0 / 8192, 1.0 / 8192}};
  }

  /// Shrinks slopes that would let more than the cell holds leave it in a step; `room` is 1/cfl - 1.
  template <int normal, class Real>
  LANTERN_INLINE static void restrain(const Values<Real>& state, Values<Real>& slope, double room,
                                      double /*turn*/) {
    const Real outflow = state[normal] * slope[amount] + state[amount] * slope[normal];
    const Real allowed = room * state[amount];
    const auto steep = outflow > allowed;
    if (any(steep)) slope.scale(select(steep, allowed * reciprocal(outflow), 1.0));
  }

  /// What the slopes start from. The Eddington closure is linear in F = E f, so the product of the two slopes
  /// is taken out of its faces' F, unless E is too steep for them to be trusted. M1 keeps it, and so |f|
  /// <= 1.
  template <int normal, class Real>
  LANTERN_INLINE Values<Real> middle(Values<Real> state, const Values<Real>& slope) const {
    if (beaming != 0) return state;
    const Real rise = rough_quotient(slope[amount], state[amount]);
    state[normal] = state[normal] - slope[normal] * rise * larger(1.0 - 64.0 * square(rise), 0.0);
    return state;
  }

  /// The share of E's dissipation kept at a face, from its two cells' mean free paths, so that tau is a
  /// harmonic mean.
  template <class Real>
  LANTERN_INLINE Real transparency(const Real& path_sum, const Real& distance) const {
    const Real kept = rough_quotient(path_sum, path_sum + 2 * thick_linear * distance);
    return kept * (kept * thick_quadratic + (1 - thick_quadratic));
  }

  /// No wave along a normal is faster than |f_n| plus this, which is tight for isotropic light and along
  /// beams. Across a beam it falls to 0.36, which keeps beams narrow and shadows sharp.
  template <class Real>
  LANTERN_INLINE static Real spread(const Real& normal_f, const Real& isotropy = 2.0) {
    const Real rest = magnitude(1.0 - normal_f);
    return rest * (625.0 / 1024 + (0.25 * isotropy - 0.5) * rest);
  }

  /// Rusanov's flux, written as two one-way currents so that round-off cannot drain an empty cell.
  template <int normal, class Real>
  LANTERN_INLINE Values<Real> flux(const Values<Real>& left, const Values<Real>& right,
                                   const Real& transparency) const {
    const Real s_left = isotropy(dot(left, left)), s_right = isotropy(dot(right, right));
    const Real both = 3 * beaming * reciprocal((2.0 + s_left) * (2.0 + s_right));
    const Real drift = larger(magnitude(left[normal]), magnitude(right[normal]));
    const Real beyond = spread(drift, larger(s_left, s_right));
    const Real speed = drift + beyond, energy_speed = drift + transparency * beyond;

    const Real half_left = 0.5 * left[amount], half_right = 0.5 * right[amount];
    const Real from_left = half_left * (both * (2.0 + s_right) * left[normal] + speed);
    const Real from_right = half_right * (both * (2.0 + s_left) * right[normal] - speed);
    Values<Real> result;
    result[amount] = half_left * (left[normal] + energy_speed) + half_right * (right[normal] - energy_speed);
    LANTERN_UNROLL
    for (int n = along_r; n <= along_theta; ++n) result[n] = from_left * left[n] + from_right * right[n];
    result[normal] = result[normal] + (1.0 / 3) * (half_left * (s_left - 1.0) + half_right * (s_right - 1.0));
    return result;
  }

  /// Positive where a conserved state is realizable, with some slack for beams, which sit on the edge.
  /// Concave.
  template <class Real>
  LANTERN_INLINE static Real margin(const Values<Real>& held) {
    return 1.01 * held[amount] - root(dot(held, held) + tiny);
  }
};

}  // namespace lantern
