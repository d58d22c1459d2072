// The Euler equations of an ideal gas.
#pragma once

#include <cstdint>
#include <cstring>

#include "physics/state.hpp"

namespace lantern {

struct Gas {
  static constexpr int count = 5;
  template <class Real>
  using Values = State<Real, count>;

  static constexpr bool sharp_slopes = true;  // for shocks and contacts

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

  struct Reported {
    double temperature, pressure;
  };

  /// What snapshots hold. Rounding the temperature's last four bits away absorbs the errors of converting it
  /// and back, so the density with either of the two, as initial data, gives all three again exactly.
  LANTERN_INLINE Reported reported(double density, double internal) const {
    const double capacity = specific_heat * density;
    double temperature = internal / capacity;
    std::uint64_t bits = 0;
    std::memcpy(&bits, &temperature, sizeof bits);
    if (temperature < huge) bits = (bits + 8) & ~std::uint64_t{15};
    std::memcpy(&temperature, &bits, sizeof bits);
    return {temperature, (gamma - 1) * (temperature * capacity)};
  }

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

  /// The squared differences below which slopes are not limited.
  template <class Real>
  LANTERN_INLINE static Values<Real> quiet(const Values<Real>& state) {
    constexpr double share = 0x1p-23;
    const Real internal = share * state[energy];
    const Real speed = rough_quotient(internal, state[amount]);
    return {{share * square(state[amount]), speed, speed, speed, internal * state[energy]}};
  }

  /// Shrinks slopes that would let a fast flow empty the cell in a step, or hide more kinetic energy in the
  /// velocity's slope than there is heat to pay for it; `room` is 1/cfl - 1. The part of a slope that only
  /// turns the velocity with the grid, by `turn`, hides nothing.
  template <int normal, class Real>
  LANTERN_INLINE void restrain(const Values<Real>& state, Values<Real>& slope, double room,
                               double turn) const {
    Real stirring = 2.0 * state[amount] * dot(slope, slope);
    const auto steep = magnitude(slope[amount]) > room * state[amount] ||
                       magnitude(slope[energy]) > room * state[energy] || stirring > state[energy];
    if (!any(steep)) return;
    if constexpr (normal == along_theta) {
      Values<Real> polar = slope;
      polar[along_r] = slope[along_r] + turn * state[along_theta];
      polar[along_theta] = slope[along_theta] - turn * state[along_r];
      stirring = smaller(stirring, 2.0 * state[amount] * dot(polar, polar));
    }
    const Real per_energy = reciprocal(state[energy]), speed = magnitude(state[normal]);
    const Real steepness =
        larger(magnitude(slope[amount]) * reciprocal(state[amount]), magnitude(slope[energy]) * per_energy);
    const Real allowed = room * speed + 0.5 * sound_speed(state[amount], state[energy], Real(0.0));
    const Real excess = larger(steepness * speed * reciprocal(allowed), root(stirring * per_energy + tiny));
    slope.scale(select(steep && excess > 1.0, reciprocal(excess), 1.0));
  }

  /// What the slopes start from.
  template <int normal, class Real>
  LANTERN_INLINE static Values<Real> middle(const Values<Real>& state, const Values<Real>& /*slope*/) {
    return state;
  }

  /// HLLC (Toro, Spruce and Speares 1994), written as the upwind side's flux plus its star state's
  /// correction.
  template <int normal, class Real>
  LANTERN_INLINE Values<Real> flux(const Values<Real>& left, const Values<Real>& right) const {
    const auto left_hotter = left[energy] * right[amount] > right[energy] * left[amount];
    const Real sound = sound_speed(select(left_hotter, left[amount], right[amount]),
                                   select(left_hotter, left[energy], right[energy]), Real(0.0));
    // Each outer wave's speed through its own gas, and the mass that it sweeps up.
    const Real closing = left[normal] - right[normal];
    const Real reach = sound + 0.5 * (closing + magnitude(closing));
    const Real swept_left = left[amount] * reach, swept_right = right[amount] * reach;
    const Real swept = swept_left + swept_right, per_swept = reciprocal(swept);
    const Real jump = (gamma - 1) * (left[energy] - right[energy]);
    // The contact's speed times `swept`, so that the next division need not wait for the last.
    const Real thrust = jump + swept_left * left[normal] + swept_right * right[normal];

    const auto from_left = thrust >= 0.0;
    Values<Real> upwind = right;
    upwind.replace(from_left, left);
    const Real relative = select(from_left, -reach, reach);
    const Real wave = upwind[normal] + relative;
    const Real squeeze =
        select(wave * relative > 0.0,
               wave * (thrust - swept * upwind[normal]) * reciprocal(swept * wave - thrust), 0.0);
    const Real carried = upwind[normal] + squeeze, push = upwind[amount] * relative * squeeze;

    Values<Real> result;
    result[amount] = upwind[amount] * carried;
    result[normal] = result[amount] * upwind[normal] + ((gamma - 1) * upwind[energy] + push);
    result[energy] = (gamma * upwind[energy] + 0.5 * upwind[amount] * dot(upwind, upwind)) * carried +
                     push * (thrust * per_swept);

    // HLL's shear viscosity, where pressure jumps, cures the carbuncle (Shen, Yan and Yuan 2016) and spares
    // slip lines.
    const Real viscosity =
        swept_left * per_swept *
        (swept_right * rough_quotient(magnitude(jump),
                                      magnitude(jump) + (gamma - 1) / 1024 * (left[energy] + right[energy])));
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
