// The stored state, as kernels outside the time step read it.
#pragma once

#include "state/gas_system.hpp"
#include "state/light_system.hpp"
#include "state/medium.hpp"
#include "state/reported.hpp"

namespace lantern {

/// The state between steps. The light's arrays hold one group after another.
struct StateView {
  Geometry geometry;
  LightSystem light_system;
  GasSystem gas_system;
  Opacities opacities;
  bool effective;
  const double* light;  // may be null
  const double* gas;    // may be null
  int groups;
  const double* solid;  // 1 in solid cells; may be null

  LANTERN_INLINE State<double, 5> gas_at(const Cell& cell) const {
    return load_state<Gas::count>(cell, gas, geometry.layout.size);
  }
  LANTERN_INLINE State<double, 4> light_at(const Cell& cell, int group) const {
    return load_state<Light::count>(cell, light + group * Light::count * geometry.layout.size,
                                    geometry.layout.size);
  }
  LANTERN_INLINE double extinction(const Cell& cell, int group) const {
    return 1 / cell.load(light_system.free_path + group * geometry.layout.size);
  }
  LANTERN_INLINE double temperature(const Cell& cell) const {
    const State<double, 5> state = gas_at(cell);
    return state[energy] / (gas_system.physics.specific_heat * state[amount]);
  }

  /// What a group gains from the gas is c (emission - absorption E).
  struct Rates {
    double absorption, emission;
  };

  LANTERN_INLINE Rates rates(const Cell& cell, int group) const {
    if (solid != nullptr && cell.load(solid) != 0) return {0, 0};
    const std::int64_t offset = group * geometry.layout.size;
    if (light_system.emission != nullptr) {
      return {cell.load(light_system.absorption + offset), cell.load(light_system.emission + offset)};
    }
    const State<double, 4> own = light_at(cell, group);
    const State<double, 5> state = gas_at(cell);
    const GroupOptics optics(CellOpacity<Cell>(opacities, cell, state[amount]), group, temperature(cell),
                             effective ? &light_system.physics : nullptr, own);
    // Moving gas sees E - 2 v.F/c^2.
    return {optics.absorption * (1 - 2 * dot(own, state) / light_speed), optics.emission};
  }
};

}  // namespace lantern
