#include "state/unresolved.hpp"

#include <algorithm>

#include "base/threads.hpp"
#include "state/masses.hpp"

namespace lantern {
namespace {

/// Of a box's cell, by its place.
double angle_of(const Grid& grid, const Box& box, std::size_t cell) {
  return grid.centre(axis_theta, cell_of({}, box, static_cast<std::int64_t>(cell)).theta);
}

Integrand power_of(const Field& power) {
  const auto values = [power](const Lattice& points, bool /*with_carried*/) {
    Rows rows;
    rows.push_back(power.unchecked(points));
    return rows;
  };
  return {.inputs = {power}, .values = values};
}

/// Mass and heat go together, or a cell could get the heat of a sliver without its mass.
Integrand gas_amounts_of(const Problem& problem) {
  const StateFields& state = problem.initial;
  const bool moves = !std::ranges::all_of(state.velocity, &Field::is_zero);
  const auto values = [&state, moves, gas = gas_of(problem)](const Lattice& points, bool with_momentum) {
    Rows rows(2);
    std::vector<double>&mass = rows[0], &heat = rows[1];
    mass = (state.density ? *state.density : *state.temperature).unchecked(points);
    heat = (state.pressure ? *state.pressure : *state.temperature).unchecked(points);
    each_item(mass.size(), 1, [&](std::size_t i) {
      const double own = state.pressure ? heat[i] / (gas.gamma - 1) : heat[i] * (gas.specific_heat * mass[i]);
      if (!state.density) mass[i] = own / (gas.specific_heat * mass[i]);
      heat[i] = std::max(own, least_heat);
    });
    if (!moves || !with_momentum) return rows;
    for (const Field& velocity : state.velocity) {
      std::vector<double>& momentum = rows.emplace_back(velocity.unchecked(points));
      std::ranges::transform(momentum, rows[0], momentum.begin(), std::multiplies());
    }
    make_cartesian(std::span(rows).last(3), points);
    return rows;
  };
  return {.inputs = {state.density.value_or(0), state.pressure.value_or(0), state.temperature.value_or(0)},
          .amounts = 2,
          .carries = moves,
          .values = values};
}

Integrand light_energy_of(const StateFields& state) {
  const Field given = state.radiation_energy ? *state.radiation_energy : *state.radiation_temperature;
  const bool flows = std::ranges::any_of(state.radiation_flux, &std::optional<Field>::has_value);
  const auto values = [&state, given, flows](const Lattice& points, bool with_flux) {
    Rows rows{given.unchecked(points)};
    for (double& value : rows[0]) value = state.radiation_energy ? value : black_body(value);
    if (!flows || !with_flux) return rows;
    for (const auto& flux : state.radiation_flux) rows.push_back(flux.value_or(0).unchecked(points));
    make_cartesian(std::span(rows).last(3), points);
    return rows;
  };
  return {.inputs = {given}, .carries = flows, .values = values};
}

/// How many pressure scale heights of gravity and swirl each cell spans.
std::vector<double> scale_heights(const Problem& problem, const Box& box, const GasSample& gas) {
  const Lattice centres = centres_of(problem.grid, box);
  const GasSettings& settings = problem.gas;
  const std::size_t size = centres.size();
  const auto potential_at = [masses = masses_at_first(problem, true), &settings](const Lattice& points) {
    return with_masses(settings.potential.unchecked(points), masses, points);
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
    const std::vector<double> acceleration = pull.unchecked(faces), level = potential_at(faces);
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
    : grid_(grid), power_(power), means_(grid, power_of(power)) {}

std::vector<double> PowerSampler::operator()(const Box& box) const {
  std::vector<double> values = power_.sample(centres_of(grid_, box));
  means_.find(box, {values}, [&](std::size_t cell, std::span<const double> mean) { values[cell] = mean[0]; });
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
    const bool moves = means.size() > 2;
    if (!(means[0] > 0) || (moves && !std::isfinite(means[2] + means[3] + means[4]))) return;
    state[cell] = means[0];
    state[energy * size + cell] = means[1];
    gas.temperature[cell] = means[1] / (specific_heat * means[0]);
    if (!moves) return;
    const State<double, 4> momentum = polar(means.subspan(2), angle_of(problem_.grid, box, cell));
    for (int n = along_r; n <= along_theta; ++n) state[n * size + cell] = momentum[n] / means[0];
  };
  gas_->find(box, {state.first(size), state.last(size)}, take, slack);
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
      if (means.size() == 1) return;
      const double most = std::max(light_speed * light[cell], std::hypot(means[1], means[2], means[3]));
      const State<double, 4> flux = polar(means.subspan(1), angle_of(problem_.grid, box, cell));
      for (int axis = 0; axis < 3; ++axis) {
        if (state.radiation_flux[axis]) light[(along_r + axis) * size + cell] = flux[along_r + axis] / most;
      }
    });
  }
  return share_among_groups(problem_, std::move(light), points);
}

}  // namespace lantern
