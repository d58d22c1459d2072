// Walls that find their own temperature, at which they conduct away the light that they take.
#pragma once

#include "physics/effective.hpp"
#include "physics/opacity_models.hpp"
#include "transport/cells.hpp"

namespace lantern::ordinates {

/// A group's share of a surface's light. `gas` is that beside it, and null unless the groups are its grey
/// gases.
LANTERN_INLINE double surface_share(const Mixture* gas, int group, int groups, double kelvin) {
  return gas != nullptr ? wsgg_band(*gas, kelvin, group).share : 1.0 / groups;
}

/// Solves  sum over groups of transfer (drive - share a T^4) c / 4 = conductance (T - coolant)  on each face.
struct SettleWalls {
  const WallFace* walls;
  const Mixture* mixtures;  // by wall; may be null
  WallLight* light;
  std::int64_t count;
  int groups;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const WallFace& wall = walls[index];
    if (wall.conductance < 0) return;
    const Mixture* gas = mixtures != nullptr ? mixtures + index : nullptr;
    const double conductance = 4 / light_speed * wall.conductance;
    double absorbed = 0;
    for (int g = 0; g < groups; ++g)
      absorbed += light[g * count + index].transfer * light[g * count + index].drive;

    // An iterate's light may be negative. T then is too, and stands for a negative a T^4.
    double kelvin = wall.temperature, shares[wsgg_groups], emissivity = 0, slope = 0;
    for (int iteration = 0; iteration < 100; ++iteration) {
      emissivity = 0;
      for (int g = 0; g < groups; ++g) {
        shares[g] = surface_share(gas, g, groups, magnitude(kelvin));
        emissivity += shares[g] * light[g * count + index].transfer;
      }
      if (emissivity == 0) break;
      // Either way of losing the heat alone bounds T, and Newton's method falls steadily from there.
      const double heat = absorbed + conductance * wall.temperature;
      const double bound = smaller(radiation_temperature(magnitude(heat) / emissivity + tiny),
                                   magnitude(heat) / (conductance + tiny));
      const double last = iteration == 0 ? bound : magnitude(kelvin);
      slope = 4 * radiation_constant * last * last * last;
      const double next = last - (0.25 * emissivity * slope * last + conductance * last - magnitude(heat)) /
                                     (emissivity * slope + conductance + tiny);
      kelvin = heat < 0 ? -next : next;
      if (iteration > 0 && magnitude(next - last) <= 1e-15 * last) break;
    }
    for (int g = 0; g < groups; ++g) {
      WallLight& own = light[g * count + index];
      own.black_body = shares[g] * radiation_constant * square(kelvin) * kelvin * magnitude(kelvin);
      own.returned =
          smaller(shares[g] * own.transfer * slope / (emissivity * slope + conductance + tiny), 1.0);
    }
  }
};

}  // namespace lantern::ordinates
