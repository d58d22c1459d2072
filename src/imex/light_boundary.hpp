// Light at mirrors, walls, openings and fixed sides.
#pragma once

#include "imex/beside.hpp"
#include "physics/constants.hpp"
#include "physics/linear_light.hpp"

namespace lantern {

/// Linear light is worked on in conserved form, and all else as it is stored.
LANTERN_INLINE State<double, 4> working(const LightSystem& system, const State<double, 4>& state) {
  return system.physics.is_linear ? Light::conserved(state) : state;
}
LANTERN_INLINE State<double, 4> stored(const LightSystem& system, const State<double, 4>& state) {
  return system.physics.is_linear ? linear_light::primitive(state) : state;
}

LANTERN_INLINE State<double, 4> flux_on_axis(const Fluxes<LightSystem>& /*kernel*/,
                                             const State<double, 4>& /*ghost*/,
                                             const State<double, 4>& /*own*/,
                                             const State<double, 4>& /*next*/) {
  return State<double, 4>::zero();
}

template <int axis>
LANTERN_INLINE double energy_leaving(const Fluxes<LightSystem>& /*kernel*/, const Beside<axis, 4>& /*at*/,
                                     const State<double, 4>& flux) {
  return flux[amount];
}

/// `gas` is null unless it flows, and so carries light out through openings.
template <int axis>
LANTERN_INLINE Closed<LightSystem> close_side(const Fluxes<LightSystem>& kernel, const Beside<axis, 4>& at,
                                              const LightFace& face, const double* gas) {
  using Values = State<double, 4>;
  constexpr int normal = along_r + axis;
  const LightSystem& system = kernel.system;
  const Light& light = system.physics;
  const auto reconstruct = [&](const Values& below, const Values& own, const Values& above) {
    return light.is_linear ? linear_light::reconstruct(below, own, above, kernel.method.slope_weight)
                           : kernel.template reconstruct<axis>(below, own, above);
  };
  const Values own = working(system, at.own), deeper = working(system, at.deeper);
  const double width = kernel.geometry.width(at.cell, axis), path = at.cell.load(system.free_path);

  Values ghost = own;
  if (face.rule == FaceRule::mirror || face.rule == FaceRule::fixed) {
    const auto given = [&](int depth) { return working(system, at.outwards(face.outside[depth])); };
    ghost[normal] = -own[normal];
    if (face.rule == FaceRule::fixed) ghost = given(0);
    const Values inside = reconstruct(deeper, own, ghost).upper;
    Values outside = inside;
    outside[normal] = -inside[normal];
    if (face.rule == FaceRule::fixed) outside = reconstruct(own, ghost, given(1)).lower;
    const double transparency = light.transparency(2 * path, width);
    Values flux = light.is_linear ? linear_light::flux<normal>(inside, outside, transparency)
                                  : light.flux<normal>(inside, outside, transparency);
    for (int n = 0; n < Light::count; ++n)
      flux[n] = face.rule == FaceRule::mirror && n != normal ? 0 : flux[n];
    return {stored(system, ghost), flux};
  }

  // A one-sided slope, held to what keeps E positive at the wall.
  ghost.scale(2.0);
  ghost.add(-1.0, deeper);
  ghost[amount] = larger(ghost[amount], -0.6 * magnitude(own[amount]));
  Values inside = reconstruct(deeper, own, ghost).upper;

  // Gas that is free to cool sends on what it absorbs, as a scatterer does.
  const Skin skin(reciprocal(path), system.absorption ? at.cell.load(system.absorption) : 0, width);
  const double weight = kernel.method.slope_weight == 0 ? 1 : skin.weight;
  inside.scale(1 - weight);
  inside.add(weight, own);
  double carried = 0;
  if (gas != nullptr && face.rule == FaceRule::opening) {
    const double speed = at.out * at.cell.load(gas, normal, kernel.layout().size);
    carried = larger(4 / (3 * light_speed) * inside[amount] * speed, 0);
  }
  return {stored(system, ghost),
          wall_flux(light, stored(system, inside), normal, face.wall, weight * skin.resistance, carried)};
}

}  // namespace lantern
