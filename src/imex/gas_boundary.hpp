// Gas at walls, openings, fixed sides and the axis.
#pragma once

#include "imex/beside.hpp"

namespace lantern {

LANTERN_INLINE State<double, 5> working(const GasSystem& /*system*/, const State<double, 5>& state) {
  return state;
}
LANTERN_INLINE State<double, 5> stored(const GasSystem& /*system*/, const State<double, 5>& state) {
  return state;
}

/// With no face there to solve a Riemann problem at, cold gas would pile up on the axis without a shock.
/// Whatever closing speed the slope does not explain gives a ram pressure.
LANTERN_INLINE State<double, 5> flux_on_axis(const Fluxes<GasSystem>& kernel, const State<double, 5>& ghost,
                                             const State<double, 5>& own, const State<double, 5>& next) {
  auto flux = State<double, 5>::zero();
  const double change = own[along_r] - ghost[along_r];
  const double closing =
      2 * half_slope<Gas::limiter>(change, next[along_r] - own[along_r], tiny, kernel.method.slope_weight) -
      change;
  if (change < 0 && closing > 0) flux[along_r] = 0.5 * smaller(own[amount], ghost[amount]) * square(closing);
  return flux;
}

/// Beyond a wall, gas goes on in balance with gravity and its own swirl, which turns as a solid body. A
/// plain mirror image would flatten the last cell's slopes, and stir gas that should stay put.
template <int axis>
LANTERN_INLINE State<double, 5> beyond_wall(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at) {
  const Geometry& geometry = kernel.geometry;
  const GasSystem& system = kernel.system;
  State<double, 5> ghost = at.own;
  ghost[at.normal] = -ghost[at.normal];
  const double step = at.out * geometry.width(at.cell, axis);
  double pull = axis == axis_r ? system.gravity_r(at.cell) : system.gravity_z(at.cell);
  if (axis == axis_r) {
    pull += square(ghost[along_theta]) * geometry.inverse_radius(at.cell);
    ghost[along_theta] *= 1 + step * geometry.inverse_radius(at.cell);
  }
  const double heights = step * pull * ghost[amount] / ((system.physics.gamma - 1) * ghost[energy]);
  const double rise = heights == 0 ? 1 : std::exp(larger(smaller(heights, 1.0), -1.0));
  ghost[amount] *= rise;
  ghost[energy] *= rise;
  return ghost;
}

template <int axis>
LANTERN_INLINE Closed<5> close_side(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at,
                                    const GasFace& face, const double* /*gas*/) {
  using Values = State<double, 5>;
  constexpr int normal = along_r + axis;
  const GasSystem& system = kernel.system;
  const Values ghost = face.rule == FaceRule::fixed    ? at.outwards(face.outside[0])
                       : face.rule == FaceRule::mirror ? beyond_wall(kernel, at)
                                                       : at.own;
  const Values inside = kernel.template reconstruct<axis>(at.deeper, at.own, ghost).upper;
  Values outside = inside;
  if (face.rule == FaceRule::mirror) outside[normal] = -inside[normal];
  if (face.rule == FaceRule::fixed)
    outside = kernel.template reconstruct<axis>(at.own, ghost, at.outwards(face.outside[1])).lower;
  if (face.has_surroundings) outside[energy] = face.surrounding_heat;
  if (face.rule != FaceRule::mirror && system.measures)
    kernel.monitor.commit(0, system.signal_rate(kernel.geometry, at.cell, outside, 0.0, 0.0), 0);
  return {ghost, system.physics.flux<normal>(inside, outside)};
}

}  // namespace lantern
