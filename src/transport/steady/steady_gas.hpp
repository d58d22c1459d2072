// Where the gas's coefficients follow the light, the steady solver holds them still while it marches, and
// then finds them anew.
#pragma once

#include "state/view.hpp"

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
    const double density = cell.load(gas), heating = gas_system.heating(cell) / light_speed;
    const CellOpacity<Cell> medium(opacities, cell, density);
    double kelvin = larger(temperature(cell), coldest), unbalanced = 0;
    if (heat != nullptr) {
      kelvin = equilibrium(medium, cell, heating, kelvin, unbalanced);
      cell.store(heat, gas_system.physics.specific_heat * density * kelvin);
    }

    double emitted = 0;
    for (int g = 0; g < groups; ++g) {
      const GroupOptics own = optics(medium, cell, g, kelvin);
      double extinction = smaller(own.extinction, longest_path);
      if (lagging != nullptr) extinction = follow(medium, cell, kelvin, extinction, unbalanced);
      cell.store(free_path + g * size, free_path_of(extinction));
      // Grey gas in equilibrium gives back all that it absorbs, so only its heating is left.
      cell.store(absorption + g * size, heat != nullptr && groups == 1 ? 0 : own.absorption);
      cell.store(emission + g * size, own.emission);
      if (glow != nullptr) cell.store(glow + g * size, own.emission);
      emitted += own.emission;
    }
    for (int g = 0; g < groups && heat != nullptr; ++g)
      cell.store(emission + g * size,
                 heating * (emitted > 0 ? cell.load(emission + g * size) / emitted : 1.0 / groups));
    cell.store(misfit, unbalanced);
    cell.store(misfit + size, heat != nullptr ? emitted : 0);
  }

 private:
  LANTERN_INLINE GroupOptics optics(const CellOpacity<Cell>& medium, const Cell& cell, int group,
                                    double kelvin) const {
    return {medium, group, kelvin, effective ? &light_system.physics : nullptr, light_at(cell, group)};
  }

  /// The temperature at which the gas would settle from `kelvin`, by the secant method on logarithms. It
  /// walks the way that the gas would, so that it finds the nearest stable one. Where there is none, it keeps
  /// `kelvin`.
  LANTERN_INLINE double equilibrium(const CellOpacity<Cell>& medium, const Cell& cell, double heating,
                                    double kelvin, double& unbalanced) const {
    double low = 0, high = huge, now = kelvin, last = 0, last_excess = 0, stride = 0.25;
    for (int iteration = 0; iteration < 100 && now >= coldest && now < 1e15; ++iteration) {
      double spent = larger(-heating, 0), gained = larger(heating, 0);
      for (int g = 0; g < groups; ++g) {
        const GroupOptics own = optics(medium, cell, g, now);
        spent += own.emission;
        gained += own.absorption * light_at(cell, g)[amount];
      }
      if (iteration == 0) unbalanced = magnitude(spent - gained);
      const double excess = logarithm(smaller((spent + tiny) / (gained + tiny), huge) + tiny);
      (excess < 0 ? low : high) = now;
      const double slope = iteration == 0 ? 4 : (excess - last_excess) / logarithm(now / last);
      const double step = slope > 0 ? -excess / slope : excess < 0 ? stride : -stride;
      if (magnitude(excess) < 1e-14 || high - low < 1e-14 * high) {
        unbalanced = 0;
        return now;
      }
      last = now;
      last_excess = excess;
      now *= exponential(larger(smaller(step, stride), -stride));
      stride *= 1.5;
      const bool bracketed = low > 0 && high < huge;
      if (bracketed && (!(now > low && now < high) || (iteration > 12 && iteration % 2 == 0)))
        now = root(low * high);
      if (now == last) now *= excess < 0 ? 1 + 1e-15 : 1 - 1e-15;
    }
    return kelvin;
  }

  /// More opacity traps more light. Where the heat of that light lowers the opacity steeply, as when dust
  /// evaporates, following it all the way would overshoot further each time.
  LANTERN_INLINE double follow(const CellOpacity<Cell>& medium, const Cell& cell, double kelvin,
                               double extinction, double& unbalanced) const {
    const double wanted = logarithm(larger(extinction, 1 / longest_path));
    double used = wanted;
    if (!catches_up) {
      constexpr double nudge = 0.1;
      const auto at = [&](double factor) {
        return optics(medium, cell, 0, kelvin * factor).extinction + tiny;
      };
      const double slope = logarithm(at(1 + nudge) / at(1 - nudge)) / (2 * nudge);
      const double gap = wanted - cell.load(lagging),
                   step = logarithm(1 + magnitude(gap)) / (1 + larger(-0.25 * slope, 0));
      used = cell.load(lagging) + (gap > 0 ? step : -step);
    }
    cell.store(lagging, used);

    // The power that the wrong drag sends astray.
    const State<double, 4> own = light_at(cell, 0);
    const double crossings = geometry.crossing_rate(cell);
    unbalanced += own[amount] * root(dot(own, own) + tiny) * smaller(magnitude(wanted - used), 1) *
                  smaller(extinction, crossings);
    return exponential(used);
  }
};

}  // namespace lantern::m1
