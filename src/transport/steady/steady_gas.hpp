// Where the gas's coefficients follow the light, the steady solver holds them still while it marches, and
// then finds them anew.
#pragma once

#include "transport/equilibrium.hpp"

namespace lantern::m1 {

struct Refresh : StateView {
  double* heat;  // the gas's internal energy, where it is in radiative equilibrium; else null
  double *free_path, *absorption, *emission, *glow;
  /// The logarithm of the extinction in use, which only follows the true one; null where it is the true one.
  double* lagging;
  bool catches_up;
  double* misfit;  // see Budget

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_of(geometry.layout, geometry.layout.box(), index);
    const std::int64_t size = geometry.layout.size;
    Bath bath(*this, cell);
    for (int g = 0; g < groups; ++g) bath.light[g] = light_at(cell, g);
    double kelvin = larger(temperature(cell), coldest), unbalanced = 0;
    if (heat != nullptr) {
      if (!bath.find_equilibrium(kelvin)) unbalanced = magnitude(bath.heating);
      cell.store(heat, gas_system.physics.specific_heat * cell.load(gas) * kelvin);
    }

    double emitted = 0;
    for (int g = 0; g < groups; ++g) {
      const GroupOptics own = bath.optics(g, kelvin);
      double extinction = smaller(own.extinction, longest_path);
      if (lagging != nullptr) extinction = follow(bath, cell, kelvin, extinction, unbalanced);
      cell.store(free_path + g * size, free_path_of(extinction));
      // Grey gas in equilibrium gives back all that it absorbs, so only its heating is left.
      cell.store(absorption + g * size, heat != nullptr && groups == 1 ? 0 : own.absorption);
      cell.store(emission + g * size, own.emission);
      if (glow != nullptr) cell.store(glow + g * size, own.emission);
      emitted += own.emission;
    }
    for (int g = 0; g < groups && heat != nullptr; ++g)
      cell.store(emission + g * size,
                 bath.heating * (emitted > 0 ? cell.load(emission + g * size) / emitted : 1.0 / groups));
    cell.store(misfit, unbalanced);
    cell.store(misfit + size, heat != nullptr ? emitted : 0);
  }

 private:
  /// More opacity traps more light. Where the heat of that light lowers the opacity steeply, as when dust
  /// evaporates, following it all the way would overshoot further each time.
  LANTERN_INLINE double follow(const Bath& bath, const Cell& cell, double kelvin, double extinction,
                               double& unbalanced) const {
    const double wanted = logarithm(larger(extinction, 1 / longest_path));
    double used = wanted;
    if (!catches_up) {
      constexpr double nudge = 0.1;
      const auto at = [&](double factor) { return bath.optics(0, kelvin * factor).extinction + tiny; };
      const double slope = logarithm(at(1 + nudge) / at(1 - nudge)) / (2 * nudge);
      const double gap = wanted - cell.load(lagging),
                   step = logarithm(1 + magnitude(gap)) / (1 + larger(-0.25 * slope, 0));
      used = cell.load(lagging) + (gap > 0 ? step : -step);
    }
    cell.store(lagging, used);

    // The power that the wrong drag sends astray.
    const State<double, 4> own = bath.light[0];
    const double crossings = geometry.crossing_rate(cell);
    unbalanced += own[amount] * root(dot(own, own) + tiny) * smaller(magnitude(wanted - used), 1) *
                  smaller(extinction, crossings);
    return exponential(used);
  }
};

}  // namespace lantern::m1
