#include "state/unresolved.hpp"

#include <algorithm>

#include "state/masses.hpp"

namespace lantern {
namespace {

Integrand mass_of(const Problem& problem) {
  const StateFields& state = problem.initial;
  const Gas gas = gas_of(problem);
  const auto density = [&state, gas](const Lattice& points) {
    if (state.density) return unchecked(*state.density, points);
    std::vector<double> values = unchecked(*state.pressure, points);
    const std::vector<double> temperature = unchecked(*state.temperature, points);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = values[i] / (gas.gamma - 1) / (gas.specific_heat * temperature[i]);
    return values;
  };
  const auto momentum = [&state, density](const Lattice& points) {
    const std::vector<double> mass = density(points);
    std::vector<double> values;
    for (const Field& velocity : state.velocity)
      std::ranges::transform(unchecked(velocity, points), mass, std::back_inserter(values),
                             std::multiplies());
    return values;
  };
  return {.inputs =
              state.density ? std::vector{*state.density} : std::vector{*state.pressure, *state.temperature},
          .amounts = density,
          .carried = momentum};
}

Integrand heat_of(const Problem& problem) {
  const StateFields& state = problem.initial;
  const Gas gas = gas_of(problem);
  const auto heat = [&state, gas](const Lattice& points) {
    std::vector<double> values = unchecked(state.pressure ? *state.pressure : *state.temperature, points);
    const std::vector<double> density = unchecked(state.pressure ? 0 : *state.density, points);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = state.pressure ? values[i] / (gas.gamma - 1) : values[i] * (gas.specific_heat * density[i]);
      values[i] = std::max(values[i], least_heat);
    }
    return values;
  };
  return {.inputs =
              state.pressure ? std::vector{*state.pressure} : std::vector{*state.temperature, *state.density},
          .amounts = heat};
}

Integrand light_energy_of(const StateFields& state) {
  const Field given = state.radiation_energy ? *state.radiation_energy : *state.radiation_temperature;
  const auto light = [&state, given](const Lattice& points) {
    std::vector<double> values = unchecked(given, points);
    for (double& value : values) value = state.radiation_energy ? value : black_body(value);
    return values;
  };
  const auto fluxes = [&state](const Lattice& points) {
    std::vector<double> values;
    for (const auto& flux : state.radiation_flux)
      std::ranges::copy(unchecked(flux.value_or(0), points), std::back_inserter(values));
    return values;
  };
  return {.inputs = {given}, .amounts = light, .carried = fluxes};
}

/// How many pressure scale heights of gravity and swirl each cell spans.
std::vector<double> scale_heights(const Problem& problem, const Box& box, const GasSample& gas) {
  const Lattice centres = centres_of(problem.grid, box);
  const GasSettings& settings = problem.gas;
  const std::size_t size = centres.size();
  const auto potential_at = [masses = masses_at_first(problem, true), &settings](const Lattice& points) {
    return with_masses(unchecked(settings.potential, points), masses, points);
  };
  const std::vector<double> potential = potential_at(centres);
  std::vector<double> heights(size);
  for (int half = 0; half < 6; ++half) {
    const int axis = half / 2;
    const Field pull = axis == axis_r ? settings.gravity_r : axis == axis_z ? settings.gravity_z : 0;
    const bool swirls = axis == axis_r && !problem.initial.velocity[axis_theta].is_zero();
    if (pull.is_zero() && !swirls && !settings.potential.varies_along(axis) && settings.masses.empty())
      continue;
    Lattice faces = centres;
    const auto first = problem.grid.faces[axis].begin() + box.begin[axis] + half % 2;
    (axis == axis_r ? faces.r : axis == axis_z ? faces.z : faces.theta).assign(first, first + box.size(axis));
    const std::vector<double> acceleration = unchecked(pull, faces), level = potential_at(faces);
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t ring = i / centres.z.size() % centres.r.size(), layer = i % centres.z.size();
      const double step =
          axis == axis_r ? faces.r[ring] - centres.r[ring] : faces.z[layer] - centres.z[layer];
      const double outwards = swirls ? square(gas.state[along_theta * size + i]) / centres.r[ring] : 0;
      const double work = (acceleration[i] + outwards) * step - (level[i] - potential[i]);
      heights[i] += std::abs(work) * gas.state[i] / ((settings.gamma - 1) * gas.state[energy * size + i]);
    }
  }
  return heights;
}

}  // namespace

PowerSampler::PowerSampler(const Grid& grid, const Field& power)
    : grid_(grid), power_(power), means_(grid, {.inputs = {power}, .amounts = [power](const Lattice& points) {
                                                  return unchecked(power, points);
                                                }}) {}

std::vector<double> PowerSampler::operator()(const Box& box) const {
  std::vector<double> values = power_.sample(centres_of(grid_, box));
  means_.find(box, values, [&](std::size_t cell, std::span<const double> mean) { values[cell] = mean[0]; });
  return values;
}

// A given temperature is no store of heat, and a steady solve's initial light is only a guess.
InitialSampler::InitialSampler(const Problem& problem) : problem_(problem) {
  const StateFields& state = problem.initial;
  if (problem.gas.evolve != Evolve::none) {
    mass_.emplace(problem.grid, mass_of(problem));
    heat_.emplace(problem.grid, heat_of(problem));
  }
  if (problem.radiation && !problem.time.steady && (state.radiation_energy || state.radiation_temperature))
    light_.emplace(problem.grid, light_energy_of(state));
}

GasSample InitialSampler::gas(const Box& box) const {
  GasSample gas(problem_, problem_.initial, centres_of(problem_.grid, box));
  if (!mass_) return gas;
  const std::size_t size = gas.temperature.size();
  const std::span<double> state = gas.state;

  // The gas scheme holds equilibria that are sampled at centres, so what the forces explain is left alone.
  std::vector<double> heights;
  const auto slack = [&](std::size_t cell) {
    if (heights.empty()) heights = scale_heights(problem_, box, gas);
    return std::isfinite(heights[cell]) ? std::expm1(heights[cell]) : huge;
  };
  const double specific_heat = gas_of(problem_).specific_heat;
  const auto take = [&](std::size_t cell, int component, std::span<const double> means) {
    if (!(means[0] > 0)) return;
    state[component * size + cell] = means[0];
    for (std::size_t n = 1; n < means.size(); ++n) state[n * size + cell] = means[n] / means[0];
    gas.temperature[cell] = state[energy * size + cell] / (specific_heat * state[cell]);
  };
  mass_->find(
      box, state.first(size), [&](std::size_t cell, auto means) { take(cell, amount, means); }, slack);
  heat_->find(
      box, state.last(size), [&](std::size_t cell, auto means) { take(cell, energy, means); }, slack);
  return gas;
}

std::vector<double> InitialSampler::light(const Box& box, const GasSample& gas) const {
  const Lattice points = centres_of(problem_.grid, box);
  const StateFields& state = problem_.initial;
  std::vector<double> light = sample_whole_light(problem_, state, "initial", gas, points);
  const std::size_t size = points.size();
  if (light_) {
    light_->find(box, {}, [&](std::size_t cell, std::span<const double> means) {
      light[cell] = std::max(means[0], least_light);
      const double most = std::max(light_speed * light[cell], std::hypot(means[1], means[2], means[3]));
      for (int axis = 0; axis < 3; ++axis) {
        if (state.radiation_flux[axis]) light[(along_r + axis) * size + cell] = means[along_r + axis] / most;
      }
    });
  }
  return share_among_groups(problem_, std::move(light), points);
}

}  // namespace lantern
