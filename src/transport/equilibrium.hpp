// Gas in radiative equilibrium, for every steady solver.
#pragma once

#include "state/view.hpp"

namespace lantern {

/// The gas in a cell, and the light round it.
struct Bath {
  CellOpacity<Cell> opacity;
  const Light* effective;  // null unless the means follow the light
  int groups;
  double heating;  // over c
  /// Over an implicit step: the heat capacity, and the heat at the start, each over the path of light in it.
  double capacity = 0, start = 0;
  double lagged_kelvin = 0;                  // if not 0, the opacity is taken there
  State<double, 4> light[wsgg_groups] = {};  // primitive, for the caller to fill

  /// Direct light's part of each E, and the extinction that it was traced through over this path. A cell that
  /// grows more opaque holds less of it, and cannot take more than comes in.
  double direct[wsgg_groups] = {}, traced[wsgg_groups] = {}, path = 0;

  LANTERN_INLINE Bath(const StateView& view, const Cell& cell)
      : opacity(view.opacities, cell, cell.load(view.gas)),
        effective(view.effective ? &view.light_system.physics : nullptr),
        groups(view.groups),
        heating(view.gas_system.heating(cell) / light_speed) {}

  LANTERN_INLINE GroupOptics optics(int group, double kelvin) const {
    GroupOptics own(opacity, group, lagged_kelvin > 0 ? lagged_kelvin : kelvin, effective, light[group]);
    if (lagged_kelvin > 0) own.emission *= square(square(kelvin / lagged_kelvin));
    return own;
  }

  /// Of a group's direct light, at another extinction.
  LANTERN_INLINE double shaded(int group, double extinction) const {
    return direct[group] * path * (extinction - traced[group]) / (1 + path * extinction);
  }

  /// Moves `kelvin` to the temperature at which the gas would settle from there, by the secant method on
  /// logarithms. It walks the way that the gas would, so that it finds the nearest stable one. False if there
  /// is none.
  LANTERN_INLINE bool find_equilibrium(double& kelvin) const {
    constexpr double hottest = 1e15, settled = 1e-14;
    double low = 0, high = huge, now = kelvin, last = 0, last_excess = 0, stride = 0.25;
    for (int iteration = 0; iteration < 100 && now >= coldest && now < hottest; ++iteration) {
      double emitted = 0, gained = larger(heating, 0.0) + start + tiny;
      for (int group = 0; group < groups; ++group) {
        const GroupOptics own = optics(group, now);
        emitted += own.emission;
        gained += own.absorption * (light[group][amount] - (path > 0 ? shaded(group, own.extinction) : 0));
      }
      const double spent = emitted + larger(-heating, 0.0) + capacity * now + tiny;
      const double excess = log_ratio(spent, gained);
      (excess < 0 ? low : high) = now;
      if (magnitude(excess) < settled || high - low < settled * high) {
        kelvin = now;
        return true;
      }
      // The first slope is right if the opacity is constant.
      const double moved = iteration == 0 ? 1 : log_ratio(now, last);
      const double slope =
          iteration == 0 ? (4 * emitted + capacity * now) / spent : (excess - last_excess) / moved;
      const double step = larger(smaller(slope > 0    ? -excess / slope
                                         : excess < 0 ? stride
                                                      : -stride,
                                         stride),
                                 -stride);
      last = now;
      last_excess = excess;
      now *= magnitude(step) < nearby ? (2 + step) / (2 - step) : exponential(step);
      // The secant's error is about the product of its last two steps.
      if (magnitude(step * moved) < 0.1 * settled) {
        kelvin = now;
        return true;
      }
      stride *= 1.5;
      const bool bracketed = low > 0 && high < huge;
      if (bracketed && (!(now > low && now < high) || (iteration > 12 && iteration % 2 == 0)))
        now = root(low * high);
      if (now == last) now *= excess < 0 ? 1 + 1e-15 : 1 - 1e-15;
    }
    return false;
  }

 private:
  /// Within this of zero, Pade's approximants stand in for the logarithm and its inverse. They are far
  /// quicker.
  static constexpr double nearby = 0.05;

  LANTERN_INLINE static double log_ratio(double a, double b) {
    const double near = 2 * (a - b) / (a + b);
    return magnitude(near) < nearby ? near : logarithm(smaller(a / b, huge) + tiny);
  }
};

}  // namespace lantern
