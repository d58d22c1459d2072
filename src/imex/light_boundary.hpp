// Light at mirrors, walls, openings and fixed sides.
#pragma once

#include "imex/beside.hpp"
#include "physics/constants.hpp"
#include "state/medium.hpp"

namespace lantern {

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

/// The extinction of a cell's gas, were its group's share of a T^4 higher by `rise`.
LANTERN_OUTLINE double warmed_extinction(const VaryingOpacity& opacity, Cell cell, int group, double density,
                                         double heat, double rise) {
  const CellOpacity<Cell> medium(opacity.laws, cell, density);
  const double own = larger(heat * reciprocal(opacity.specific_heat * density), coldest);
  const double glow = radiation_constant * square(square(own));
  const double warmed = larger(
      radiation_temperature(larger(glow + rise / medium.absorption(group, own).share, 0.5 * glow)), coldest);
  return medium.absorption(group, warmed).rosseland + medium.scattering(warmed);
}

/// `gas` is null unless it evolves.
template <int axis>
LANTERN_INLINE Closed<LightSystem> close_side(const Fluxes<LightSystem>& kernel, const Beside<axis, 4>& at,
                                              const LightFace& face, const double* gas) {
  using Values = State<double, 4>;
  constexpr int normal = along_r + axis;
  const LightSystem& system = kernel.system;
  const Light& light = system.physics;
  const auto reconstruct =
      [&](const Values& below, const Values& own, const Values& above)
          LANTERN_INLINE_LAMBDA { return kernel.template reconstruct<axis>(below, own, above); };
  const auto of_gas = [&](int component) { return at.cell.load(gas, component, kernel.layout().size); };
  const Values own = at.own, deeper = at.deeper;
  const double width = kernel.geometry.width(at.cell, axis);

  // Gas that is free to cool sends on what it absorbs, as a scatterer does.
  const Skin skin(reciprocal(at.cell.load(system.free_path)),
                  system.absorption ? at.cell.load(system.absorption) : 0, width);

  Values ghost = own, beyond = Values::zero();
  if (face.rule == FaceRule::mirror) {
    ghost[normal] = -own[normal];
  } else {
    // A one-sided slope, held to what keeps E positive at the wall.
    ghost.scale(2.0);
    ghost.add(-1.0, deeper);
    ghost[amount] = larger(ghost[amount], -0.6 * magnitude(own[amount]));
  }
  if (face.rule == FaceRule::fixed) {
    // Only clear gas runs on smoothly into the state outside.
    const auto given = [&](int depth) { return at.outwards(face.outside[depth]); };
    beyond = reconstruct(own, given(0), given(1)).lower;
    ghost.scale(skin.weight);
    ghost.add(1 - skin.weight, given(0));
  }
  const Faces<Values> faces = reconstruct(deeper, own, ghost);
  Values inside = faces.upper;
  if (face.rule == FaceRule::mirror) {
    if (at.is_predictor) inside = own;
    Values outside = inside, flux = Values::zero();
    outside[normal] = -inside[normal];
    flux[normal] = light.flux<normal>(inside, outside, 1.0)[normal];
    return {ghost, flux};
  }

  const double weight = kernel.method.slope_weight == 0 ? 1 : skin.weight;
  inside.scale(1 - weight);
  inside.add(weight, own);
  if (gas != nullptr && face.rule != FaceRule::fixed) {
    // Opaque gas slips along a side with its light. Only a skin of it feels the drag of what leaves.
    for (int n = along_r; n <= along_theta; ++n)
      if (n != normal) inside[n] -= skin.weight * 4 / (3 * light_speed) * of_gas(n);
  }
  double carried = 0;
  if (gas != nullptr && face.rule != FaceRule::wall) {
    const double speed = at.out * of_gas(normal);
    const double upwind = speed > 0 ? inside[amount] : face.wall.black_body + beyond[amount];
    carried = 4 / (3 * light_speed) * upwind * speed;
  }

  const auto flux_with = [&](double resistance) LANTERN_INLINE_LAMBDA {
    return wall_flux(light, inside, normal, face.wall, resistance, carried, beyond);
  };
  double resistance = weight * skin.resistance;
  if (system.varying != nullptr) {
    // A hot wall makes the cold matter beside it clear. So where opacity follows temperature, the half cell's
    // is taken midway in T^4 to the face: the midpoint rule for Kirchhoff's transform. A large first
    // resistance puts the face at the wall's temperature, and the second pass where the first's result leaves
    // it.
    resistance = 1e6;
    LANTERN_NO_UNROLL
    for (int pass = 0; pass < 2; ++pass) {
      const double drop = resistance * (flux_with(resistance)[amount] - carried);
      const double extinction = warmed_extinction(*system.varying, at.cell, system.group, of_gas(amount),
                                                  of_gas(energy), -0.5 * drop);
      resistance = weight * Skin(extinction, 0, width).resistance;
    }
  }
  Values flux = flux_with(resistance);

  // The half-range fluxes of a grazing beam go as the square root of 1 - f, and magnify its round-off. So
  // where a beam runs on through a fixed side, that is treated as a face like any other.
  if (face.rule == FaceRule::fixed && light.closure.is_m1()) {
    const double beamed = (1 - skin.weight) * smaller(dot(inside, inside) * dot(beyond, beyond), 1.0);
    flux.scale(1 - beamed);
    flux.add(beamed, light.flux<normal>(inside, beyond, 1.0));
  }

  // A predictor's faces all err alike, so their errors cancel in each cell. This one must err so too, or the
  // cell beside it would put the corrector's wall flux out at first order.
  if (at.is_predictor) {
    const double transparency = light.transparency(2 * at.cell.load(system.free_path), width);
    flux.add(1.0, light.flux<normal>(faces.lower, faces.upper, transparency));
    flux.add(-1.0, light.flux<normal>(own, own, transparency));
  }
  return {ghost, flux};
}

}  // namespace lantern
