// The gas beyond a side: its continuation, and the state that it meets outside an opening.
#pragma once

#include "imex/balanced_update.hpp"
#include "imex/beside.hpp"

namespace lantern {

/// The interval that crosses the outer face of the cell beside a side, or its inner one.
template <int axis>
LANTERN_INLINE Interval<double> interval_beside(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at,
                                                bool outer = true) {
  return interval_at<axis>(kernel.geometry, at.cell, outer == (at.out > 0),
                           kernel.system.gravity.work_across(kernel.layout(), at.cell, axis));
}

/// The gas beside a side, continued at its own temperature in balance with gravity, swirl and the light's
/// push. A plain copy would flatten the last cell's slopes, and stir gas that should stay put.
template <int axis>
struct Continuation {
  State<double, 5> ghost;
  double work = 0;  // outwards

  LANTERN_INLINE Continuation(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at, bool is_wall)
      : ghost(at.own) {
    if (at.is_predictor) return;
    const Interval<double> interval = interval_beside(kernel, at);
    work = interval.gravity_work;
    if (axis == axis_r && at.own[along_theta] != 0) {
      // Swirl goes on as the power of r that it has inside, between a free vortex's and a solid body's.
      const double inner = at.out * interval_beside(kernel, at, false).log_ratio;
      const double ratio = at.deeper[along_theta] / at.own[along_theta];
      const double power = kernel.layout().cells[axis] > 1 && ratio > 0 ? -std::log(ratio) / inner : 1;
      ghost[along_theta] *= std::exp(larger(smaller(power, 1.0), -1.0) * at.out * interval.log_ratio);
      work += swirl_work(at.own, ghost, interval.log_ratio);
    }
    work *= at.out;
    // Light alone layers gas only against a wall, and blows it freely along elsewhere.
    if (work == 0 && (at.push == 0 || !is_wall)) return;
    // Cold gas that is falling freely has no such profile, which shows in the pressure further in.
    const double most = 1 + 2 * magnitude(std::log(at.own[energy] / at.deeper[energy]));
    const double held = work * at.own[amount] + at.push * (interval.left_length + interval.right_length);
    const double heights = held / ((kernel.system.physics.gamma - 1) * at.own[energy]);
    const double rise = std::exp(larger(smaller(heights, most), -most));
    ghost[amount] *= rise;
    ghost[energy] *= rise;
  }

  /// The exact pressure at the face over the one that the reconstruction gives, for gas in balance.
  LANTERN_INLINE double face_error(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at) const {
    const double rise = ghost[energy] / at.own[energy];
    if (rise == 1 || !kernel.system.is_balanced) return 1;
    const double cooling = at.deeper[energy] * at.own[amount] / (at.deeper[amount] * at.own[energy]);
    const double reach =
        0.5 * kernel.geometry.width(at.cell, axis) /
        kernel.geometry.spacing(at.cell.moved(kernel.layout(), axis, at.out < 0 ? 1 : 0), axis);
    const LogarithmicMean<double> temperature(1, larger(1 + reach * (1 - cooling), 0.5), true);
    return std::pow(rise, 0.5 * temperature.below / temperature.above) * (1 + rise) / (2 * rise);
  }
};

template <int axis>
LANTERN_INLINE double spin_of(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at) {
  return magnitude(at.own[along_theta]) * kernel.geometry.inverse_radius(at.cell);
}

/// The state outside an opening to surroundings at a given pressure. `error` is Continuation's.
template <int axis>
LANTERN_INLINE State<double, 5> meet_surroundings(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at,
                                                  const State<double, 5>& inside, const State<double, 5>& far,
                                                  const GasFace& face, double error) {
  constexpr int normal = along_r + axis;
  const Gas& gas = kernel.system.physics;
  // Gas comes in from a reservoir, so it pays for its speed with pressure, and chokes. A wind that is held up
  // pushes harder, or any obstacle would bring it to rest.
  State<double, 5> outside = inside;
  const double enthalpy = gas.gamma * far[energy] / far[amount], own_speed = square(smaller(far[normal], 0));
  const double choking = 2 * enthalpy * (gas.gamma - 1) / (gas.gamma + 1);
  const double gain = smaller(larger(square(smaller(inside[normal], 0)) - own_speed, -choking), choking);
  const double target = gain != 0
                            ? far[energy] * std::pow(1 - 0.5 * gain / enthalpy, gas.gamma / (gas.gamma - 1))
                            : far[energy];
  outside[normal] = larger(inside[normal], -std::sqrt(own_speed + choking));

  // Holding the pressure would echo a wave. So the excess that a wave on its way out accounts for is let
  // stand, and only relaxed, over about a sound crossing (Rudy and Strikwerda 1980).
  const double sound = gas.sound_speed(inside[amount], inside[energy], 0.0),
               impedance = inside[amount] * sound / (gas.gamma - 1);
  // The wave is the departure from a mean flow. In turning gas, any steady part would feed inertial waves.
  double& gained = *at.memory[gained_speed];
  const double departure = inside[normal] - face.venting_speed - gained;
  if (at.relaxing > 0) gained += smaller(0.25 * spin_of(kernel, at) * at.relaxing, 1.0) * departure;
  const double wave = impedance * departure, excess = error * inside[energy] - target;
  const double standing = larger(smaller(excess, larger(wave, 0)), smaller(wave, 0));
  outside[energy] = (target + (1 - face.relaxation.open) * standing) / error;
  if (2 * impedance * inside[normal] + inside[energy] - outside[energy] >= 0) return outside;

  // `far` moves as the cell's centre did. Without the slope from there, each breath would take swirl away.
  for (int n = along_r; n <= along_theta; ++n)
    if (n != normal) outside[n] = far[n] + (inside[n] - at.own[n]);
  outside[amount] = far[amount] * std::pow(error * outside[energy] / far[energy], 1 / gas.gamma) / error;
  return outside;
}

/// The internal energy nearest to `now`'s that a wave into gas at `start` accounts for. The most is behind a
/// shock that gives it the whole change in velocity, and the least behind a rarefaction that draws it
/// inwards.
template <int normal>
LANTERN_INLINE double heat_behind_wave(const Gas& gas, const State<double, 5>& start,
                                       const State<double, 5>& now) {
  State<double, 5> gained = now;
  gained.add(-1.0, start);
  const double sound = gas.sound_speed(start[amount], start[energy], 0.0);
  if (gained[energy] < 0) {
    const double slowing = larger(1 + 0.5 * (gas.gamma - 1) * smaller(gained[normal], 0) / sound, 0.0);
    return larger(now[energy], start[energy] * std::pow(slowing, 2 * gas.gamma / (gas.gamma - 1)));
  }
  const double piston = std::sqrt(dot(gained, gained)), lead = 0.25 * (gas.gamma + 1) * piston;
  const double shock = lead + std::sqrt(square(lead) + square(sound));
  return smaller(now[energy], start[energy] + start[amount] * shock * piston / (gas.gamma - 1));
}

/// The same with no surroundings. Only waves change the gas beyond, so any other change in pressure is
/// relaxed: heated gas would not vent otherwise, and a jet would pump the vessel out. Layered gas bears the
/// weight of what lies beyond, or the least imbalance would drain it for ever. Gas in orbit bears none, and
/// must be free to drain as it loses angular momentum.
template <int axis>
LANTERN_INLINE State<double, 5> meet_nothing(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at,
                                             State<double, 5> inside, const State<double, 5>& start,
                                             const Continuation<axis>& beyond, double relaxation) {
  const double gravity = magnitude(interval_beside(kernel, at).gravity_work);
  const double borne = gravity > 0 ? smaller(4 * magnitude(beyond.work) / gravity - 1, 1.0) : 1;
  if (borne <= 0) return inside;

  const auto relax = [&](double heat, double share) {
    if (heat != at.own[energy] && share > 0)
      inside[energy] *= std::pow(larger(smaller(heat / at.own[energy], 2.0), 0.5), borne * share);
  };
  relax(heat_behind_wave<along_r + axis>(kernel.system.physics, start, at.own), relaxation);
  if (beyond.work != 0)
    relax(start[energy], 0.5 * smaller(magnitude(std::log(beyond.ghost[energy] / at.own[energy])), 1.0));
  return inside;
}

/// In turning gas, a wave that enters freely feeds inertial waves, and an edge mode in a ring wider than
/// c/Omega. So this draws it back, at the rate Omega, to a mean that lets slow changes and large ones pass.
/// Returns the wave as it was.
LANTERN_INLINE double steady_incoming_wave(const Fluxes<GasSystem>& kernel, const Beside<axis_r, 5>& at,
                                           State<double, 5>& outside) {
  const Gas& gas = kernel.system.physics;
  const double spin = spin_of(kernel, at),
               slowness = reciprocal(gas.sound_speed(outside[amount], outside[energy], 0.0));
  const double width = spin * kernel.geometry.width(at.cell, axis_r) * slowness;
  if (at.is_predictor) return huge;

  constexpr double play = 1 + 1.0 / 16;
  // The orbital shift makes a few edge modes seem to stand still, and those grow about as fast as the mean
  // follows.
  const double follows = kernel.system.orbit != nullptr && width > 1 ? 1.0 / 256 : 1.0 / 16;
  const double mach = larger(smaller(outside[along_r] * slowness, 1.0), -1.0);
  const double wave = outside[energy] * std::exp(-gas.gamma * mach);  // p - rho c u, kept positive
  double& mean = *at.memory[incoming_wave];
  const double lag = mean > 0 ? larger(smaller(mean / wave, play), 1 / play) - 1 : 0;
  if (at.relaxing > 0) mean = wave * (1 + lag / (1 + follows * spin * at.relaxing));
  const double strain = smaller(width, 0.5) * lag;
  outside[amount] *= 1 + strain / gas.gamma;
  outside[energy] *= 1 + strain;
  return wave;
}

}  // namespace lantern
