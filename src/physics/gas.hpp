// The Euler equations of an ideal gas.
#pragma once

#include "physics/limiter.hpp"
#include "physics/state.hpp"

namespace lantern {

struct Gas {
  static constexpr int count = 5;
  template <class Real>
  using Values = State<Real, count>;

  /// A flux may go on with the two terms of de/dt = -div(e u) - p div u.
  enum Extra : int { heat_flux = count, volume_flux, long_flux_count };

  static constexpr Limiter limiter = Limiter::smooth_monotonized_central;  // for shocks and contacts

  double gamma;
  double specific_heat;  // at constant volume, J/(kg K)

  template <class Real>
  LANTERN_INLINE static Values<Real> conserved(const Values<Real>& state) {
    Values<Real> result = state;
    result.scale_vector(state[amount]);
    result[energy] = state[energy] + 0.5 * dot(result, state);
    return result;
  }

  template <class Real>
  LANTERN_INLINE static Values<Real> primitive(const Values<Real>& held) {
    Values<Real> state = held;
    state.scale_vector(reciprocal(held[amount]));
    state[energy] = held[energy] - 0.5 * dot(held, state);
    return state;
  }

  /// The theta-theta component of the momentum flux.
  template <class Real>
  LANTERN_INLINE Real hoop_stress(const Values<Real>& state) const {
    return (gamma - 1) * state[energy] + state[amount] * square(state[along_theta]);
  }

  /// `stiffness` is any bulk modulus besides the gas's own.
  template <class Real>
  LANTERN_INLINE Real sound_speed(const Real& density, const Real& internal, const Real& stiffness) const {
    const Real modulus = gamma * (gamma - 1) * internal + stiffness;
    return modulus * inverse_root(modulus * density + tiny);
  }

  /// The limiter's epsilon^2.
  template <class Real>
  LANTERN_INLINE static Values<Real> smoothness(const Values<Real>& state) {
    constexpr double share = 0x1p-23;  // (0.03%)^2, which bounds the overshoot at a shock
    const Real internal = share * state[energy];
    const Real speed = rough_quotient(internal, state[amount]);
    return {{share * square(state[amount]), speed, speed, speed, internal * state[energy]}};
  }

  /// Shrinks slopes that would let a fast flow empty the cell in a step, or hide more kinetic energy in the
  /// velocity's slope than there is heat to pay for it. The part of a slope that only turns the velocity with
  /// the grid, by `turn`, hides nothing. `at_stake` is 0 where the heat will not be found from the total
  /// energy.
  template <int normal, class Real>
  LANTERN_INLINE void keep_positive(const Values<Real>& state, Values<Real>& slope, double headroom,
                                    double turn, const Real& at_stake = 2.0) const {
    Real hidden = at_stake * state[amount] * dot(slope, slope);
    const auto steep = magnitude(slope[amount]) > headroom * state[amount] ||
                       magnitude(slope[energy]) > headroom * state[energy] || hidden > state[energy];
    if (!any(steep)) return;
    if constexpr (normal == along_theta) {
      Values<Real> polar = slope;
      polar[along_r] = slope[along_r] + turn * state[along_theta];
      polar[along_theta] = slope[along_theta] - turn * state[along_r];
      hidden = smaller(hidden, at_stake * state[amount] * dot(polar, polar));
    }
    const Real per_energy = reciprocal(state[energy]), speed = magnitude(state[normal]);
    const Real steepness =
        larger(magnitude(slope[amount]) * reciprocal(state[amount]), magnitude(slope[energy]) * per_energy);
    const Real allowed = headroom * speed + 0.5 * sound_speed(state[amount], state[energy], Real(0.0));
    const Real excess = larger(steepness * speed * reciprocal(allowed), root(hidden * per_energy + tiny));
    slope.scale(select(steep && excess > 1.0, reciprocal(excess), 1.0));
  }

  template <int normal, class Real>
  LANTERN_INLINE static void correct_faces(const Values<Real>& /*state*/, const Values<Real>& /*slope*/,
                                           Faces<Values<Real>>& /*faces*/) {}

  /// HLLC (Toro, Spruce and Speares 1994): F = F_K + S_K (U*_K - U_K) on the upwind side K of the contact.
  ///
  /// The outer waves are S_L = u_L - w and S_R = u_R + w, where w is the larger sound speed plus the speed at
  /// which the two sides close in. That bounds a shock of any strength, with no estimate of the star
  /// pressure.
  template <int normal, int size = count, class Real>
  LANTERN_INLINE State<Real, size> flux(const Values<Real>& left, const Values<Real>& right) const {
    const auto left_hotter = left[energy] * right[amount] > right[energy] * left[amount];
    const Real sound = sound_speed(select(left_hotter, left[amount], right[amount]),
                                   select(left_hotter, left[energy], right[energy]), Real(0.0));
    const Real closing = left[normal] - right[normal];
    const Real w = sound + 0.5 * (closing + magnitude(closing));

    // The contact's speed is S* = (p_L - p_R + Z_L u_L + Z_R u_R)/(Z_L + Z_R), with impedances Z = rho w. Its
    // numerator is used as it is, so that the next division need not wait for this one.
    const Real z_left = left[amount] * w, z_right = right[amount] * w;
    const Real z_sum = z_left + z_right, per_z_sum = reciprocal(z_sum);
    const Real pressure_jump = (gamma - 1) * (left[energy] - right[energy]);
    const Real z_s_star = pressure_jump + z_left * left[normal] + z_right * right[normal];

    const auto from_left = z_s_star >= 0.0;
    Values<Real> upwind = right;
    upwind.replace(from_left, left);
    const Real u_k = upwind[normal], relative = select(from_left, -w, w), s_k = u_k + relative;
    // S_K (rho*_K/rho_K - 1) = S_K (S* - u_K)/(S_K - S*), or nothing where the flow is supersonic.
    const Real compression = select(s_k * relative > 0.0,
                                    s_k * (z_s_star - z_sum * u_k) * reciprocal(z_sum * s_k - z_s_star), 0.0);
    const Real u_face = u_k + compression, star_stress = upwind[amount] * relative * compression;

    State<Real, size> result;
    if constexpr (size == long_flux_count) {
      result[heat_flux] = upwind[energy] * u_face;
      result[volume_flux] = u_face;
    }
    result[amount] = upwind[amount] * u_face;
    result[normal] = result[amount] * u_k + ((gamma - 1) * upwind[energy] + star_stress);
    result[energy] = (gamma * upwind[energy] + 0.5 * upwind[amount] * dot(upwind, upwind)) * u_face +
                     star_stress * (z_s_star * per_z_sum);

    // HLL's shear viscosity, where pressure jumps, cures the carbuncle (Shen, Yan and Yuan 2016) and spares
    // slip lines. The jump's square must stand out from that of the slip's own pressure. Any quicker switch
    // gives a stress that outgrows the jump, and so drags on jets and amplifies round-off.
    constexpr double weak_jump = 1.0 / 4096;  // of p_L + p_R
    constexpr int across = normal == along_r ? along_z : along_r,
                  round = normal == along_theta ? along_z : along_theta;
    const Real impedance = z_left * per_z_sum * z_right, jump = magnitude(pressure_jump),
               heat = left[energy] + right[energy];
    const Real slip = magnitude(left[across] - right[across]) + magnitude(left[round] - right[round]);
    // A slip weaker than that counts for nothing, or the switch would bend waves however small.
    const Real weak = (gamma - 1) * weak_jump * heat;
    const Real off = weak * jump + (square(larger(impedance * slip - weak, 0.0)) + tiny);
    const Real viscosity = impedance * rough_quotient(square(jump), square(jump) + off);
    LANTERN_UNROLL
    for (int n = along_r; n <= along_theta; ++n) {
      if (n == normal) continue;
      const Real stress = viscosity * (left[n] - right[n]);
      result[n] = result[amount] * upwind[n] + stress;
      result[energy] = result[energy] + 0.5 * stress * (left[n] + right[n]);
    }
    return result;
  }

  /// The internal energy of a conserved state. Concave.
  template <class Real>
  LANTERN_INLINE static Real margin(const Values<Real>& held) {
    return held[energy] - 0.5 * dot(held, held) * reciprocal(held[amount]);
  }
};

}  // namespace lantern
