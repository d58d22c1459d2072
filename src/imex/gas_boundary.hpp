// Gas at walls, openings, fixed sides and the axis.
#pragma once

#include "imex/balanced_update.hpp"
#include "imex/beside.hpp"

namespace lantern {

using GasFlux = State<double, Gas::long_flux_count>;

/// With no face there to solve a Riemann problem at, cold gas would pile up on the axis without a shock.
/// Whatever closing speed the slope does not explain gives a ram pressure.
LANTERN_INLINE GasFlux flux_on_axis(const Fluxes<GasSystem>& kernel, const State<double, 5>& ghost,
                                    const State<double, 5>& own, const State<double, 5>& next) {
  auto flux = GasFlux::zero();
  const double change = own[along_r] - ghost[along_r];
  const double closing =
      2 * half_slope<Gas::limiter>(change, next[along_r] - own[along_r], tiny, kernel.method.slope_weight) -
      change;
  if (change < 0 && closing > 0) flux[along_r] = 0.5 * smaller(own[amount], ghost[amount]) * square(closing);
  return flux;
}

/// With its potential energy, where the books keep that.
template <int axis>
LANTERN_INLINE double energy_leaving(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at,
                                     const GasFlux& flux) {
  const GravityView& gravity = kernel.system.gravity;
  if (gravity.potential == nullptr || !gravity.is_conservative) return flux[energy];
  const double work = at.out * interval_at<axis>(kernel, at.cell, at.out > 0).gravity_work;
  return flux[energy] + flux[amount] * (gravity.potential_at(kernel.layout(), at.cell) - 0.5 * work);
}

/// The gas beside a side, continued at its own temperature in balance with gravity and its swirl. A plain
/// copy would flatten the last cell's slopes, and stir gas that should stay put.
template <int axis>
struct Continuation {
  State<double, 5> ghost;
  double work = 0;  // outwards

  LANTERN_INLINE Continuation(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at) : ghost(at.own) {
    if (at.is_predictor) return;
    const Interval<double> interval = interval_at<axis>(kernel, at.cell, at.out > 0);
    work = interval.gravity_work;
    if (axis == axis_r && at.own[along_theta] != 0) {
      // Swirl goes on as the power of r that it has inside, between a free vortex's and a solid body's.
      const double inner = at.out * interval_at<axis>(kernel, at.cell, at.out < 0).log_ratio;
      const double ratio = at.deeper[along_theta] / at.own[along_theta];
      const double power = kernel.layout().cells[axis] > 1 && ratio > 0 ? -std::log(ratio) / inner : 1;
      ghost[along_theta] *= std::exp(larger(smaller(power, 1.0), -1.0) * at.out * interval.log_ratio);
      work += swirl_work(at.own, ghost, interval.log_ratio);
    }
    work *= at.out;
    if (work == 0) return;
    // Cold gas that is falling freely has no such profile, which shows in the pressure further in.
    const double most = 1 + 2 * magnitude(std::log(at.own[energy] / at.deeper[energy]));
    const double heights = work * at.own[amount] / ((kernel.system.physics.gamma - 1) * at.own[energy]);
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

/// The state outside an opening to surroundings at a given pressure. `error` is Continuation's.
template <int normal>
LANTERN_INLINE State<double, 5> meet_surroundings(const Gas& gas, const State<double, 5>& inside,
                                                  const State<double, 5>& far, const GasFace& face,
                                                  double error) {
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
  const double impedance =
      inside[amount] * gas.sound_speed(inside[amount], inside[energy], 0.0) / (gas.gamma - 1);
  const double wave = impedance * (inside[normal] - face.venting_speed),
               excess = error * inside[energy] - target;
  const double standing = larger(smaller(excess, larger(wave, 0)), smaller(wave, 0));
  outside[energy] = (target + (1 - face.relaxation) * standing) / error;
  if (2 * impedance * inside[normal] + inside[energy] - outside[energy] >= 0) return outside;

  for (int n = along_r; n <= along_theta; ++n) outside[n] = n == normal ? outside[n] : far[n];
  outside[amount] = far[amount] * std::pow(error * outside[energy] / far[energy], 1 / gas.gamma) / error;
  return outside;
}

/// An opening leaves the wave that enters free. In a ring wider than c/Omega, that lets an edge mode grow. So
/// there the wave is drawn back to a remembered value, by compressing the gas `outside`. Larger changes drag
/// that value along. A mean over time would not do: the orbital shift makes some modes seem to stand still.
LANTERN_INLINE void steady_incoming_wave(const Fluxes<GasSystem>& kernel, const Beside<axis_r, 5>& at,
                                         State<double, 5>& outside) {
  const Gas& gas = kernel.system.physics;
  const double spin = magnitude(at.own[along_theta]) * kernel.geometry.inverse_radius(at.cell);
  const double slowness = reciprocal(gas.sound_speed(outside[amount], outside[energy], 0.0));
  const double share = smaller(spin * kernel.geometry.width(at.cell, axis_r) * slowness - 0.75, 0.5);
  if (share <= 0) return;
  constexpr double play = 1 + 1.0 / 128;  // the mode saturates at a tenth of this
  const double mach = larger(smaller(outside[along_r] * slowness, 1.0), -1.0);
  const double wave = outside[energy] * std::exp(-gas.gamma * mach);  // p - rho c u, kept positive
  const double ratio = *at.incoming > 0 ? larger(smaller(*at.incoming / wave, play), 1 / play) : 1;
  if (at.advances) *at.incoming = ratio * wave;
  outside[amount] *= 1 + share * (ratio - 1) / gas.gamma;
  outside[energy] *= 1 + share * (ratio - 1);
}

/// The gas inside a share of a face through which a stream passes at `speed`; `inside` becomes that of the
/// rest, whose own stream has the speed `around`. As far as the cell has taken up their mean, each part sees
/// its own.
template <int normal>
LANTERN_INLINE State<double, 5> part_streams(State<double, 5>& inside, double share, double speed,
                                             double around) {
  State<double, 5> stream = inside;
  const double lead = share * (speed - around);
  const double taken_up = smaller(larger(inside[normal] - around, smaller(lead, 0.0)), larger(lead, 0.0));
  stream[normal] += taken_up * (1 - share) / share;
  inside[normal] -= taken_up;
  return stream;
}

template <int axis>
LANTERN_INLINE Closed<GasSystem> close_side(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at,
                                            const GasFace& face, const double* /*gas*/) {
  using Values = State<double, 5>;
  constexpr int normal = along_r + axis;
  const GasSystem& system = kernel.system;
  // A cell's inner and outer face, from three states in outward order.
  const auto reconstruct = [&](const Cell& cell, const Values& inner, const Values& own,
                               const Values& outer) LANTERN_INLINE_LAMBDA {
    if (at.is_predictor) return Faces<Values>{own, own};
    if (!system.is_balanced) return kernel.template reconstruct<axis>(inner, own, outer);
    const bool up = at.out > 0;
    const auto faces = balanced_faces<axis>(kernel, cell, at.outwards(up ? inner : outer), at.outwards(own),
                                            at.outwards(up ? outer : inner));
    return Faces<Values>{at.outwards(resized<5>(up ? faces.lower : faces.upper)),
                         at.outwards(resized<5>(up ? faces.upper : faces.lower))};
  };

  const auto flux_between = [&](const Values& inside, const Values& outside) {
    if (system.measures || system.measures_sides) {
      Tally<double> tally;
      system.measure(kernel.geometry, kernel.monitor, at.cell, system.less_orbit(at.cell, outside), 0.0, 0.0,
                     tally, 0.0);
      kernel.monitor.commit(tally, 0);
    }
    return system.physics.flux<normal, Gas::long_flux_count>(inside, outside);
  };

  const bool is_fixed = face.rule == FaceRule::fixed,
             one_way = face.rule == FaceRule::opening && !face.has_surroundings;
  const Values far = at.outwards(face.outside[0]);
  const Continuation<axis> beyond(kernel, at);
  Values ghost = is_fixed ? far : beyond.ghost;
  if (face.rule == FaceRule::mirror || (one_way && -at.own[amount] * at.own[normal] > at.returnable))
    ghost[normal] = -ghost[normal];
  Values inside = reconstruct(at.cell, at.deeper, at.own, ghost).upper;

  GasFlux through_inlet = GasFlux::zero(), flux = GasFlux::zero();
  if (face.inlet.share > 0) {
    const Values stream = at.outwards(face.inlet.outside);
    through_inlet = flux_between(
        part_streams<normal>(inside, face.inlet.share, stream[normal], is_fixed ? far[normal] : 0), stream);
  }
  double open = face.rule == FaceRule::mirror ? 0 : 1 - face.walled;
  if (open > 0) {
    Values passing = inside;
    if (face.walled > 0) {
      const double choking = system.physics.sound_speed(inside[amount], inside[energy], 0.0);
      passing = part_streams<normal>(inside, open, std::copysign(choking, inside[normal]), 0);
    }
    Values outside = passing;
    if (is_fixed) {
      const Cell first_ghost = at.cell.moved(kernel.layout(), axis, at.out);
      outside = reconstruct(first_ghost, at.own, ghost, at.outwards(face.outside[1])).lower;
    } else if (face.has_surroundings) {
      outside = meet_surroundings<normal>(system.physics, passing, far, face, beyond.face_error(kernel, at));
    } else if (beyond.work != 0) {
      // Layered gas bears the weight of what lies beyond, or the least imbalance would drain it for ever.
      const double layering = smaller(magnitude(std::log(ghost[energy] / at.own[energy])), 1.0);
      outside[energy] *= std::pow(larger(smaller(far[energy] / at.own[energy], 2.0), 0.5), 0.5 * layering);
    }
    if constexpr (axis == axis_r) {
      if (!is_fixed) steady_incoming_wave(kernel, at, outside);
    }
    flux = flux_between(passing, outside);
    // An opening with no surroundings gives back only what has left through it, and is a wall to any more.
    if (one_way && -open * flux[amount] > at.returnable) {
      open = -at.returnable / flux[amount];
      if (at.advances) *at.incoming = 0;  // or it would go on drawing the gas back against that wall
      inside[normal] = passing[normal] + face.walled / (1 - open + tiny) * (inside[normal] - passing[normal]);
    }
    flux.scale(open);
  }
  if (open < 1) {
    Values image = inside;
    image[normal] = -inside[normal];
    flux[normal] += (1 - open) * system.physics.flux<normal>(inside, image)[normal];
  }
  flux.scale(1 - face.inlet.share);
  flux.add(face.inlet.share, through_inlet);
  return {ghost, flux};
}

}  // namespace lantern
