// The two moment equations of light, in units where its speed is 1:
//
//   dE/dt + div F = 0,    dF/dt + div P = 0
#pragma once

#include "physics/closure.hpp"
#include "physics/limiter.hpp"

namespace lantern {

/// Empty space holds this much, in J/m^3, so that F/(cE) has a meaning.
inline constexpr double least_light = 1e-100;
/// The mean free path of a vacuum, in metres, and the opacity of the most opaque matter, in 1/m.
inline constexpr double longest_path = 1e30;

struct Light {
  static constexpr int count = 4;
  template <class Real>
  using Values = State<Real, count>;

  static constexpr Limiter limiter = Limiter::van_albada;  // or steady states would stall

  MomentClosure closure;
  /// 1 where faces are first order, else 0. Their dissipation is far larger, and must fade twice as fast in
  /// opaque cells.
  double first_order = 0;

  template <class Real>
  LANTERN_INLINE static Values<Real> conserved(const Values<Real>& state) {
    Values<Real> result = state;
    result.scale_vector(state[amount]);
    return result;
  }

  /// P's theta-theta component.
  template <class Real>
  LANTERN_INLINE Real hoop_stress(const Values<Real>& state) const {
    const EddingtonTensor<Real> tensor = closure.tensor(state);
    return state[amount] * (tensor.isotropic + tensor.beamed * square(state[along_theta]));
  }

  /// The limiter's epsilon^2.
  template <class Real>
  LANTERN_INLINE static Values<Real> smoothness(const Values<Real>& state) {
    constexpr double of_energy = 7.0 / 16384;  // (2%)^2; less would clip the crest of a beam
    constexpr double of_flux = 1.0 / 8192;     // (1%)^2
    return {{square(state[amount]) * of_energy, of_flux, of_flux, of_flux}};
  }

  /// Shrinks slopes that would let more than the cell holds leave it in a step.
  template <int normal, class Real>
  LANTERN_INLINE static void keep_positive(const Values<Real>& state, Values<Real>& slope, double headroom,
                                           double /*turn*/) {
    const Real outflow = state[normal] * slope[amount] + state[amount] * slope[normal];
    const Real allowed = headroom * state[amount];
    const auto steep = outflow > allowed;
    if (any(steep)) slope.scale(select(steep, allowed * reciprocal(outflow), 1.0));
  }

  /// The Eddington closure is linear in F = E f, so the product of the two slopes is taken out of its faces'
  /// F. M1 keeps it, and so |f| <= 1.
  template <int normal, class Real>
  LANTERN_INLINE void correct_faces(const Values<Real>& state, const Values<Real>& slope,
                                    Faces<Values<Real>>& faces) const {
    if (closure.is_m1()) return;
    constexpr double steepest = 1.0 / 8;  // the rise of E to a face at which the product is no longer trusted
    const Real rise = rough_quotient(slope[amount], state[amount]);
    const Real product = slope[normal] * rise * larger(1.0 - 1 / (steepest * steepest) * square(rise), 0.0);
    faces.lower[normal] = faces.lower[normal] - product;
    faces.upper[normal] = faces.upper[normal] - product;
  }

  /// The share of E's dissipation kept at a face, 1/(1 + 3 tau), or it would swamp real diffusion. It takes
  /// the sum of the two cells' mean free paths, so that tau is a harmonic mean.
  template <class Real>
  LANTERN_INLINE Real transparency(const Real& path_sum, const Real& distance) const {
    const Real kept = rough_quotient(path_sum, path_sum + 6.0 * distance);
    return kept * (kept * first_order + (1 - first_order));
  }

  /// Rusanov's flux, (F_L + F_R)/2 - S (U_R - U_L)/2. It is written as two one-way currents, so that
  /// round-off cannot drain an empty cell.
  template <int normal, class Real>
  LANTERN_INLINE Values<Real> flux(const Values<Real>& left, const Values<Real>& right,
                                   const Real& transparency) const {
    const Real s_left = closure.isotropy(dot(left, left)), s_right = closure.isotropy(dot(right, right));
    const auto [beamed_left, beamed_right] = closure.beamed(s_left, s_right);
    const Real drift = larger(magnitude(left[normal]), magnitude(right[normal]));
    const Real spread = MomentClosure::wave_spread(drift, larger(s_left, s_right));
    const Real speed = drift + spread, energy_speed = drift + transparency * spread;

    const Real half_left = 0.5 * left[amount], half_right = 0.5 * right[amount];
    const Real from_left = half_left * (beamed_left * left[normal] + speed);
    const Real from_right = half_right * (beamed_right * right[normal] - speed);
    Values<Real> result;
    result[amount] = half_left * (left[normal] + energy_speed) + half_right * (right[normal] - energy_speed);
    LANTERN_UNROLL
    for (int n = along_r; n <= along_theta; ++n) result[n] = from_left * left[n] + from_right * right[n];
    result[normal] = result[normal] + (1.0 / 3) * (half_left * (s_left - 1.0) + half_right * (s_right - 1.0));
    return result;
  }

  /// Positive where a conserved state is realizable, with 1% of slack for beams, which sit on the edge.
  /// Concave.
  template <class Real>
  LANTERN_INLINE static Real margin(const Values<Real>& held) {
    return 1.01 * held[amount] - root(dot(held, held) + tiny);
  }
};

}  // namespace lantern
