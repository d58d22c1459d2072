#include "state/sampling.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/threads.hpp"

namespace lantern {
namespace {

OpacityLaw law_of(const Opacity& opacity, const Storage& storage) {
  OpacityLaw law{};
  law.model = opacity.model;
  if (opacity.model == OpacityModel::field) {
    law.value = storage.coefficient(opacity.value);
  } else if (opacity.model == OpacityModel::power_law) {
    law.value.uniform = opacity.coefficient;
    law.of_density = Power(opacity.density_exponent);
    law.of_temperature = Power(opacity.temperature_exponent);
  } else if (opacity.model == OpacityModel::table) {
    const OpacityTable& table = opacity.table;
    law.table = {storage.list(table.log_density),
                 storage.list(table.log_temperature),
                 storage.list(table.log_planck),
                 storage.list(table.log_rosseland),
                 static_cast<int>(table.log_density.size()),
                 static_cast<int>(table.log_temperature.size())};
  } else {
    law.pressure = storage.coefficient(opacity.pressure);
    law.h2o = storage.coefficient(opacity.h2o);
    law.co2 = storage.coefficient(opacity.co2);
    law.co = storage.coefficient(opacity.co);
    law.ch4 = storage.coefficient(opacity.ch4);
    law.soot = storage.coefficient(opacity.soot);
  }
  return law;
}

}  // namespace

Reconstruction reconstruction_of(const Problem& problem) {
  // Forward Euler is unstable with second-order faces. A step moves `cfl` of a face's value out of the cell,
  // and 2% is kept in hand; at the largest cfl, a little headroom is worth more than certainty.
  return {.slope_weight = problem.time.scheme == Scheme::imex_euler ? 0.0 : 1.0,
          .headroom = std::max(0.98 / problem.time.cfl - 1, 0.1)};
}

Light light_of(const Problem& problem) {
  const bool m1 = problem.radiation && problem.radiation->closure != Closure::eddington;
  return {.closure = m1 ? MomentClosure::m1() : MomentClosure::eddington(),
          .first_order = 1 - reconstruction_of(problem).slope_weight};
}

Gas gas_of(const Problem& problem) {
  return {problem.gas.gamma, gas_constant / problem.gas.molar_mass / (problem.gas.gamma - 1)};
}

GasSystem gas_system_of(const Problem& problem, const double* heating) {
  const GasSettings& gas = problem.gas;
  GasSystem system{};
  system.physics = gas_of(problem);
  system.cfl = problem.time.cfl;
  system.driven = !gas.heating.is_zero();
  system.heating = {heating, gas.heating.constant().value_or(0)};
  return system;
}

Opacities opacities_of(const RadiationSettings& radiation, const Storage& storage) {
  Opacities laws{law_of(radiation.absorption, storage), law_of(radiation.scattering, storage),
                 storage.coefficient(radiation.asymmetry)};
  laws.absorption.table.is_fenced = radiation.absorption.spectrum() == Spectrum::picket_fence;
  return laws;
}

bool exchange_is_linear(const Problem& problem) {
  return problem.radiation && problem.gas.evolve == Evolve::none && !problem.radiation->effective_means;
}

Lattice centres_of(const Grid& grid, const Box& box) {
  return {grid.centres(axis_r, box), grid.centres(axis_z, box), grid.centres(axis_theta, box)};
}

std::vector<Box> blocks_of(const Box& box, int groups) {
  const int rows = (1 << 16) / groups / box.size(axis_z) + 1;
  const int angles =
      std::min(std::max(static_cast<int>(std::sqrt(rows)), rows / box.size(axis_r)), box.size(axis_theta));
  const int rings = rows / angles;
  std::vector<Box> blocks;
  for (int theta = box.begin[axis_theta]; theta < box.end[axis_theta]; theta += angles) {
    for (int r = box.begin[axis_r]; r < box.end[axis_r]; r += rings)
      blocks.push_back(box.with(axis_r, r, r + rings).with(axis_theta, theta, theta + angles).overlap(box));
  }
  return blocks;
}

HostStorage::HostStorage(Lattice points) {
  field = [this, points = std::move(points)](const Field& values) {
    return arrays_.emplace_back(values.sample(points)).data();
  };
  list = [](const std::vector<double>& values) { return values.data(); };
}

GasSample::GasSample(const Problem& problem, const StateFields& fields, const Lattice& points,
                     std::span<const char> used) {
  const auto sample = [&](const std::optional<Field>& field) {
    return field ? field->sample(points, used) : std::vector<double>();
  };
  temperature = sample(fields.temperature);
  const std::vector<double> given_density = sample(fields.density), pressure = sample(fields.pressure);
  if (temperature.empty() + given_density.empty() + pressure.empty() > 1) return;

  const Gas gas = gas_of(problem);
  const std::size_t size = points.size();
  temperature.resize(size);
  state.resize(Gas::count * size);
  for (int axis = 0; axis < 3; ++axis) {
    if (fields.velocity[axis].is_zero()) continue;
    std::ranges::copy(fields.velocity[axis].sample(points, used), &state[(along_r + axis) * size]);
  }
  each_item(size, 1, [&](std::size_t i) {
    const double heat = pressure.empty() ? temperature[i] * (gas.specific_heat * given_density[i])
                                         : pressure[i] / (gas.gamma - 1);
    state[i] = given_density.empty() ? heat / (gas.specific_heat * temperature[i]) : given_density[i];
    state[energy * size + i] = std::max(heat, least_heat);
    if (!fields.temperature) temperature[i] = heat / (gas.specific_heat * state[i]);
  });
}

std::vector<double> group_shares(const Problem& problem, const Lattice& points,
                                 const std::vector<double>& temperature) {
  const std::size_t size = points.size();
  std::vector<double> shares(problem.groups() * size, 1.0 / problem.groups());
  if (problem.spectrum() != Spectrum::grey_gases) return shares;
  const HostStorage storage(points);
  const OpacityLaw law = law_of(problem.radiation->absorption, storage);
  each_item(size, 1, [&](std::size_t i) {
    const Mixture mixture = law.mixture({0, 0, 0, static_cast<std::int64_t>(i)});
    for (int group = 0; group < wsgg_groups; ++group)
      shares[group * size + i] = wsgg_band(mixture, temperature[i], group).share;
  });
  return shares;
}

std::vector<double> sample_whole_light(const Problem& problem, const StateFields& fields,
                                       const std::string& key, const GasSample& gas, const Lattice& points,
                                       std::span<const char> used) {
  const std::size_t size = points.size();
  std::vector<double> light(Light::count * size);
  const auto& field = fields.radiation_energy ? fields.radiation_energy : fields.radiation_temperature;
  const std::vector<double> given = field ? field->sample(points, used) : gas.temperature;
  for (std::size_t i = 0; i < size; ++i)
    light[i] = std::max(fields.radiation_energy ? given[i] : black_body(given[i]), least_light);

  // A steady Eddington state that 0.1.0 wrote may pass the bound, and must still serve as a guess.
  const double most_flux = problem.time.steady && key == "initial" ? huge : 1.001;
  bool flows = false;
  for (int axis = 0; axis < 3; ++axis) {
    const std::size_t first = (along_r + axis) * size;
    if (fields.radiation_flux[axis]) {
      const std::vector<double> flux = fields.radiation_flux[axis]->sample(points, used);
      for (std::size_t i = 0; i < size; ++i) light[first + i] = flux[i] / (light_speed * light[i]);
    } else if (!gas.state.empty() && !fields.velocity[axis].is_zero()) {
      for (std::size_t i = 0; i < size; ++i) light[first + i] = 4 / (3 * light_speed) * gas.state[first + i];
    } else {
      continue;
    }
    flows = true;
  }
  for (std::size_t i = 0; flows && i < size; ++i) {
    const double f =
        std::sqrt(square(light[size + i]) + square(light[2 * size + i]) + square(light[3 * size + i]));
    // Beams written to a few digits, or interpolated, overshoot a little.
    if (f > most_flux && (used.empty() || used[i])) {
      const Lattice at = points.point(i);
      throw input_error(
          fmt::format("{}: the radiation flux is {:.4g} times cE at r = {:.6g}, z = {:.6g}, theta = {:.6g}; "
                      "light cannot carry more than cE, so "
                      "lower the flux or the velocity, or raise radiation_energy",
                      problem.locate(key), f, at.r[0], at.z[0], at.theta[0]));
    }
    for (int n = along_r; f > 1 && f <= most_flux && n <= along_theta; ++n) light[n * size + i] /= f;
  }
  return light;
}

std::vector<double> share_among_groups(const Problem& problem, std::vector<double> light,
                                       const Lattice& points) {
  if (problem.groups() == 1) return light;
  const std::size_t size = points.size();
  std::vector<double> colour(size);
  for (std::size_t i = 0; i < size; ++i) colour[i] = radiation_temperature(light[i]);
  const std::vector<double> shares = group_shares(problem, points, colour);
  light.resize(problem.groups() * light.size());
  each_item(size, 1, [&](std::size_t i) {
    const Cell cell{0, 0, 0, static_cast<std::int64_t>(i)};
    const auto spacing = static_cast<std::int64_t>(size);
    auto state = load_state<Light::count>(cell, light.data(), spacing);
    const double total = state[amount];
    for (int group = 0; group < problem.groups(); ++group) {
      state[amount] = std::max(total * shares[group * size + i], least_light);
      store_state(cell, &light[Light::count * group * size], spacing, state);
    }
  });
  return light;
}

}  // namespace lantern
