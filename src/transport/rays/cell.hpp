// What a ray meets in one cell. Intensities are times pi, in W/m^2, so that a black body's is sigma T^4.
#pragma once

#include <algorithm>

#include "base/portable.hpp"
#include "physics/constants.hpp"

namespace lantern {

struct alignas(32) RayCell {
  double extinction;  // 1/m, above zero
  double source;      // the source function: what a ray sees in a deep enough layer of this gas
  double mean;        // the moment solution's mean intensity, c E / 4
  double albedo;      // how closely the source follows the mean, from 0 to 1
};

/// One group's coefficients, as the moment equations have them.
struct RayCoefficients {
  double absorption, drag;  // 1/m: sigma_E, and sigma_F + sigma_s
  double emission;          // J/m^4: sigma_P share a T^4 + volume source / c
  double energy;            // J/m^3
};

/// `equilibrium` says that the gas gives back to this group all that it absorbs, as grey gas does when its
/// temperature has come to a steady state. Drag beyond the absorption acts on a ray as scattering.
LANTERN_INLINE RayCell ray_cell(const RayCoefficients& gas, bool equilibrium) {
  const double extinction = equilibrium ? gas.drag : std::max(gas.absorption, gas.drag);
  const double returned = extinction - gas.absorption;
  const double floored = std::max(extinction, 1e-40);  // lets a source shine in a vacuum
  return {floored, 0.25 * light_speed * (gas.emission + returned * gas.energy) / floored,
          0.25 * light_speed * gas.energy, (equilibrium ? extinction : returned) / floored};
}

}  // namespace lantern
