// The fields of viscosity, conduction, cooling and damping as kernels read them, and their limits on the
// step.
#pragma once

#include "state/sampling.hpp"

namespace lantern {

struct GasCoefficients {
  GasCoefficients() = default;
  GasCoefficients(const GasSettings& gas, const Storage& storage)
      : diffuses(gas.diffuses()),
        cools(gas.cooling.has_value()),
        viscosity(storage.coefficient(gas.viscosity)),
        conductivity(storage.coefficient(gas.conductivity)),
        cooling_temperature(storage.coefficient(gas.cooling ? gas.cooling->temperature : 0)),
        cooling_time(storage.coefficient(gas.cooling ? gas.cooling->time : 0)),
        damping(storage.coefficient(gas.damping)) {}

  /// The inverse of the cell's largest stable step: GasSystem::signal_rate with all that these add, and less
  /// the mean orbit.
  template <class Site, class Real>
  LANTERN_INLINE Real step_rate(const GasSystem& gas, const Geometry& geometry, const Site& cell,
                                const State<Real, 5>& state, const Real& light_energy,
                                const Real& light_per_metre, const Real& heat_kept = 1.0) const {
    Real rate = gas.signal_rate(geometry, cell, gas.less_orbit(cell, state), light_energy, light_per_metre,
                                heat_kept);
    if (cools) rate = rate + warming_rate(gas.physics, geometry, cell, state);
    return diffuses ? rate + diffusion_rate(gas.physics, geometry, cell, state[amount]) : rate;
  }

  bool diffuses = false, cools = false;
  Coefficient viscosity, conductivity, cooling_temperature, cooling_time, damping;

 private:
  /// Of the sound speed that gas well below its target temperature may gain in a step.
  template <class Site, class Real>
  LANTERN_INLINE Real warming_rate(const Gas& gas, const Geometry& geometry, const Site& cell,
                                   const State<Real, 5>& state) const {
    const Real target = gas.specific_heat * cooling_temperature(cell),
               own = state[energy] * reciprocal(state[amount]);
    const auto cold = cell.valid() && target > 1.25 * own;
    if (!any(cold)) return 0.0;
    // The rate squared goes as the heat, which rises by at most the target over the cooling time.
    const Real per_heat = gas.gamma * (gas.gamma - 1) * square(geometry.crossing_rate(cell));
    const Real gained =
        exponential((2.0 / 3) * (logarithm(per_heat * target) - logarithm(cooling_time(cell) + 1e-200)));
    const Real squared = smaller(per_heat * target, per_heat * own + gained);
    return select(cold, root(squared) - root(per_heat * own + tiny), 0.0);
  }

  /// Half of the largest eigenvalue, from the cell's own diffusivities.
  template <class Site, class Real>
  LANTERN_INLINE Real diffusion_rate(const Gas& gas, const Geometry& geometry, const Site& cell,
                                     const Real& density) const {
    const Real per_radius = geometry.inverse_radius(cell),
               per_width = reciprocal(geometry.width(cell, axis_r));
    Real curvature = square(per_width) + square(geometry.axial_area(cell));
    if (geometry.layout.active[axis_theta]) {
      // A chunk's profile is steeper at its ends than its mean tells.
      const Real turns = geometry.turn_rate(cell);
      curvature = curvature + select(turns < 0.6 * geometry.turn_scalar * per_radius, Real(2.0), Real(1.0)) *
                                  square(turns);
    }
    return 2.0 * larger((4.0 / 3) * viscosity(cell) * (curvature + 0.25 * square(per_radius)),
                        conductivity(cell) * curvature * reciprocal(gas.specific_heat * density));
  }
};

}  // namespace lantern
