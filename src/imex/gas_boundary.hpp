// Gas at walls, openings, fixed sides and the axis.
#pragma once

#include "imex/gas_inflow.hpp"
#include "imex/gas_opening.hpp"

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
  const double work = at.out * interval_beside(kernel, at).gravity_work;
  return flux[energy] + flux[amount] * (gravity.potential_at(kernel.layout(), at.cell) - 0.5 * work);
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
  const auto inflow = [&](Remembered which, const Values& stream, double given) {
    return Inflow<axis>(kernel, at, face.relaxation.fixed, which, stream, given);
  };
  const auto fixed = [&] { return inflow(fixed_compression, face.outside[0], face.mass_flux); };
  const Values far =
      is_fixed ? fixed().compressed(at.outwards(face.outside[0])) : at.outwards(face.outside[0]);
  const Continuation<axis> beyond(kernel, at, face.rule == FaceRule::mirror);
  Values ghost = is_fixed ? far : beyond.ghost;
  if (face.rule == FaceRule::mirror || (one_way && -at.own[amount] * at.own[normal] > at.returnable))
    ghost[normal] = -ghost[normal];
  Values inside = reconstruct(at.cell, at.deeper, at.own, ghost).upper;

  GasFlux through_inlet = GasFlux::zero(), flux = GasFlux::zero();
  if (face.inlet.share > 0) {
    const Inflow<axis> inlet =
        inflow(inlet_compression, face.inlet.outside, mass_flux(face.inlet.outside, axis));
    const Values stream = inlet.compressed(at.outwards(face.inlet.outside));
    through_inlet = flux_between(
        part_streams<normal>(inside, face.inlet.share, stream[normal], is_fixed ? far[normal] : 0), stream);
    inlet.hold(stream, through_inlet);
  }
  double open = face.rule == FaceRule::mirror ? 0 : 1 - face.walled;
  if (open > 0) {
    Values passing = inside;
    if (face.walled > 0) {
      const double choking = system.physics.sound_speed(inside[amount], inside[energy], 0.0);
      passing = part_streams<normal>(inside, open, std::copysign(choking, inside[normal]), 0);
    }
    Values outside = passing;
    double wave = huge;
    if (is_fixed) {
      const Cell first_ghost = at.cell.moved(kernel.layout(), axis, at.out);
      outside =
          reconstruct(first_ghost, at.own, ghost, fixed().compressed(at.outwards(face.outside[1]))).lower;
    } else if (face.has_surroundings) {
      outside = meet_surroundings(kernel, at, passing, far, face, beyond.face_error(kernel, at));
    } else {
      outside = meet_nothing(kernel, at, passing, far, beyond, face.relaxation.open);
      if constexpr (axis == axis_r) wave = steady_incoming_wave(kernel, at, outside);
    }
    flux = flux_between(passing, outside);
    if (is_fixed) fixed().hold(outside, flux);
    // An opening with no surroundings gives back only what has left through it, and is a wall to any more.
    if (one_way && -open * flux[amount] > at.returnable) {
      open = -at.returnable / flux[amount];
      // The mean wave must not go on drawing gas back against that wall.
      if (at.relaxing > 0) *at.memory[incoming_wave] = smaller(*at.memory[incoming_wave], wave);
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
