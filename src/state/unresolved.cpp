#include "state/unresolved.hpp"

#include <algorithm>

#include "state/masses.hpp"

namespace lantern {
namespace {

/// Vectors are averaged in Cartesian components, so that a uniform one stays uniform. `values` holds r, z and
/// theta.
std::vector<double> cartesian(std::vector<double> values, const Lattice& points) {
  const std::size_t size = points.size(), plane = points.r.size() * points.z.size();
  for (std::size_t k = 0; k < points.theta.size(); ++k) {
    const Rotation frame{std::cos(points.theta[k]), std::sin(points.theta[k])};
    for (std::size_t i = k * plane; i < (k + 1) * plane; ++i) {
      const auto turned = frame(State<double, 4>{{0, values[i], 0, values[2 * size + i]}});
      values[i] = turned[along_r];
      values[2 * size + i] = turned[along_theta];
    }
  }
  return values;
}

/// And back, for one cell of a box.
State<double, 4> polar(std::span<const double> vector, const Grid& grid, const Box& box, std::size_t cell) {
  const double angle = grid.centre(axis_theta, cell_of({}, box, static_cast<std::int64_t>(cell)).theta);
  return Rotation{std::cos(angle), -std::sin(angle)}(State<double, 4>{{0, vector[0], vector[1], vector[2]}});
}

/// Mass and heat go together, or a cell could get the heat of a sliver without its mass.
Integrand gas_amounts_of(const Problem& problem) {
  const StateFields& state = problem.initial;
  const auto mass_and_heat = [&state, gas = gas_of(problem)](const Lattice& points) {
    const std::vector<double> first = unchecked(state.density ? *state.density : *state.temperature, points),
                              second =
                                  unchecked(state.pressure ? *state.pressure : *state.temperature, points);
    const std::size_t size = points.size();
    std::vector<double> values(2 * size);
#pragma omp parallel for if (size >= Field::Source::threaded_points)
    for (std::size_t i = 0; i < size; ++i) {
      const double heat =
          state.pressure ? second[i] / (gas.gamma - 1) : second[i] * (gas.specific_heat * first[i]);
      values[i] = state.density ? first[i] : heat / (gas.specific_heat * first[i]);
      values[size + i] = std::max(heat, least_heat);
    }
    return values;
  };
  const auto momentum = [&state, mass_and_heat](const Lattice& points) {
    const std::vector<double> amounts = mass_and_heat(points);
    std::vector<double> values;
    for (const Field& velocity : state.velocity) {
      const std::vector<double> speed = unchecked(velocity, points);
      std::transform(speed.begin(), speed.end(), amounts.begin(), std::back_inserter(values),
                     std::multiplies());
    }
    return cartesian(std::move(values), points);
  };
  return {.inputs = {state.density.value_or(0), state.pressure.value_or(0), state.temperature.value_or(0)},
          .amounts = mass_and_heat,
          .carried = momentum};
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
    return cartesian(std::move(values), points);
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
  if (problem.gas.evolve != Evolve::none) gas_.emplace(problem.grid, gas_amounts_of(problem));
  if (problem.radiation && !problem.time.steady && (state.radiation_energy || state.radiation_temperature))
    light_.emplace(problem.grid, light_energy_of(state));
}

GasSample InitialSampler::gas(const Box& box) const {
  GasSample gas(problem_, problem_.initial, centres_of(problem_.grid, box));
  if (!gas_) return gas;
  const std::size_t size = gas.temperature.size();
  const std::span<double> state = gas.state;

  // The gas scheme holds equilibria that are sampled at centres, so what the forces explain is left alone.
  std::vector<double> heights;
  const auto slack = [&](std::size_t cell) {
    if (heights.empty()) heights = scale_heights(problem_, box, gas);
    return std::isfinite(heights[cell]) ? std::expm1(heights[cell]) : huge;
  };
  const double specific_heat = gas_of(problem_).specific_heat;
  const auto take = [&](std::size_t cell, std::span<const double> means) {
    if (!(means[0] > 0 && std::isfinite(means[2] + means[3] + means[4]))) return;
    state[cell] = means[0];
    state[energy * size + cell] = means[1];
    const State<double, 4> momentum = polar(means.subspan(2), problem_.grid, box, cell);
    for (int n = along_r; n <= along_theta; ++n) state[n * size + cell] = momentum[n] / means[0];
    gas.temperature[cell] = means[1] / (specific_heat * means[0]);
  };
  std::vector<double> centres(state.data(), state.data() + size);
  centres.insert(centres.end(), &state[energy * size], state.data() + state.size());
  gas_->find(box, centres, take, slack);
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
      const State<double, 4> flux = polar(means.subspan(1), problem_.grid, box, cell);
      for (int axis = 0; axis < 3; ++axis) {
        if (state.radiation_flux[axis]) light[(along_r + axis) * size + cell] = flux[along_r + axis] / most;
      }
    });
  }
  return share_among_groups(problem_, std::move(light), points);
}

}  // namespace lantern
