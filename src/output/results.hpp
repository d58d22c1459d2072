// What the solvers hand to the writers.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "grid/box.hpp"
#include "state/clock.hpp"

namespace lantern {

/// Named values in a fixed order.
using Readings = std::vector<std::pair<std::string, double>>;

/// Throws an input error if there is none of that name.
inline double reading(const Readings& readings, const std::string& name) {
  const auto found = std::ranges::find(readings, name, &Readings::value_type::first);
  if (found == readings.end()) throw input_error("the checkpoint has no '" + name + "'");
  return found->second;
}

/// For entries that older checkpoints lack.
inline double reading_or(const Readings& readings, const std::string& name, double otherwise) {
  const auto found = std::ranges::find(readings, name, &Readings::value_type::first);
  return found == readings.end() ? otherwise : found->second;
}

/// Sums over the whole domain.
struct Totals {
  double mass = 0, gas_energy = 0, radiation_energy = 0, angular_momentum = 0;
  double radiated_power = 0;  // W leaving the domain
  double potential_energy = 0;
  double adiabatic_energy = 0;  // what keeping cold gas on its adiabat has added to the total
  double energy_error = 0;
  Readings counters;
  Readings solids;     // W into each
  Readings gas_terms;  // torques, and the gains from cooling and damping, where the case has them
};

/// This rank's part of an array, on the host.
struct OutputArray {
  std::string path;  // in the file: "density", "walls/r_max/net_flux"
  std::string units;
  std::vector<Axis> axes;          // slowest first: (theta, r, z), or two of them on a wall
  std::span<const double> values;  // over the rank's box on those axes; empty if the rank is not on that wall
};

/// Fills this rank's part of one array, by path.
using ArrayReader = std::function<void(const std::string&, std::span<double>)>;

}  // namespace lantern
