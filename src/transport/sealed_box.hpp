// Light that cannot leave is steady at any level, and keeps the energy that it began with.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "base/real.hpp"

namespace lantern {

struct SealedBox {
  double slowdown;  // of light, by which its energy counts for more
  double total;     // of the gas and all groups
  /// By group: its energy, if it exchanges none with the gas.
  std::vector<std::optional<double>> own;

  /// The factors on each group's light that would restore those energies. `heat` is the gas's, or 0 if its
  /// temperature is given.
  std::vector<double> factors(const std::vector<double>& light, double heat) const {
    double shared = total, glow = 0;
    for (std::size_t group = 0; group < own.size(); ++group) {
      shared -= slowdown * own[group].value_or(0);
      glow += own[group] ? 0 : slowdown * light[group];
    }
    const double warming = heat > 0 && glow > 0 && shared > 0 ? warming_to_hold(shared, glow, heat) : 1;
    std::vector<double> result;
    for (std::size_t group = 0; group < own.size(); ++group)
      result.push_back(!own[group]        ? square(warming * warming)
                       : light[group] > 0 ? *own[group] / light[group]
                                          : 1);
    return result;
  }

  /// How far the furthest of some factors is from 1.
  static double misfit(const std::vector<double>& factors) {
    const auto [least, most] = std::ranges::minmax(factors);
    return std::max(1 - least, most - 1);
  }

 private:
  /// The factor on the temperature that makes `light` and `heat` add up to `wanted`.
  static double warming_to_hold(double wanted, double light, double heat) {
    // Newton's method falls steadily to it from above.
    double x = std::min(std::pow(wanted / light, 0.25), wanted / heat);
    for (int n = 0; n < 10; ++n)
      x -= (light * square(x * x) + heat * x - wanted) / (4 * light * x * x * x + heat);
    return x;
  }
};

}  // namespace lantern
