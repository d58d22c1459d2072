#include "state/initial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "state/gravity.hpp"
#include "state/surfaces.hpp"

namespace lantern {
namespace {

void find_optics(const Problem& problem, const Lattice& points, const Storage& storage, InitialSlab& slab) {
  const RadiationSettings& radiation = *problem.radiation;
  const Opacities laws = opacities_of(radiation, storage);
  const Coefficient source = storage.coefficient(radiation.source);
  const Light light = light_of(problem);
  const auto size = static_cast<std::int64_t>(points.size());
  const int groups = problem.groups();
  slab.light = sample_light(problem, problem.initial, "initial", slab.gas, points, points);
  slab.free_path.resize(groups * size);
  if (problem.gas.evolve == Evolve::none) slab.absorption.resize(groups * size);
  if (exchange_is_linear(problem)) slab.emission.resize(groups * size);
  if (!radiation.source.is_zero()) slab.source.resize(groups * size);

#pragma omp parallel for if (size > 4096)
  for (std::int64_t i = 0; i < size; ++i) {
    const Cell cell{0, 0, 0, i};
    const CellOpacity<Cell> medium(laws, cell, slab.gas.density(i));
    for (int group = 0; group < groups; ++group) {
      const GroupOptics optics(medium, group, slab.gas.temperature[i],
                               radiation.effective_means ? &light : nullptr,
                               load_state<Light::count>(cell, slab.light.data(), size));
      const std::int64_t at = group * size + i;
      slab.free_path[at] = free_path_of(std::min(optics.extinction, longest_path));
      if (!slab.absorption.empty()) slab.absorption[at] = optics.absorption;
      if (!slab.emission.empty()) slab.emission[at] = optics.emission;
      if (!slab.source.empty()) slab.source[at] = optics.share * source(cell) / light_speed;
    }
  }
}

void raise(Survey& survey, Survey::Peak peak, double value) {
  survey.peaks[peak] = std::max(survey.peaks[peak], value);
}

void merge(Survey& survey, const Survey& part) {
  for (int n = 0; n < Survey::peak_count; ++n) survey.peaks[n] = std::max(survey.peaks[n], part.peaks[n]);
  for (int n = 0; n < Survey::sum_count; ++n) survey.sums[n] += part.sums[n];
}

void note_flow(Survey& survey, const GasSystem& gas, const State<double, 5>& state, double rate) {
  raise(survey, Survey::signal_rate, rate);
  raise(survey, Survey::speed,
        std::sqrt(dot(state, state)) + gas.physics.sound_speed(state[amount], state[energy], 0.0));
  // Swirl below about Mach 0.25 bends the pressure too little to upset the plain update.
  const bool swirls = 16 * state[amount] * square(state[along_theta]) >
                      gas.physics.gamma * (gas.physics.gamma - 1) * state[energy];
  if (swirls) raise(survey, Survey::needs_balance, 1);
  raise(survey, Survey::inverse_density, 1 / state[amount]);
  raise(survey, Survey::inverse_heat, 1 / state[energy]);
}

void survey_slab(const Problem& problem, const Geometry& geometry, const GasSystem& gas,
                 const InitialSlab& slab, Survey& survey) {
  const std::int64_t size = slab.box.cells(), columns = slab.box.size(axis_z);
  const int groups = problem.groups();
  const bool flows = problem.gas.evolve == Evolve::flow;
#pragma omp parallel if (size > 4096)
  {
    Survey own;
#pragma omp for nowait
    for (std::int64_t first = 0; first < size; first += columns) {
      Cell cell = cell_of({}, slab.box, first);
      Survey row;
      for (cell.at = first; cell.at < first + columns; ++cell.at, ++cell.z) {
        const double volume = geometry.volume(cell);
        double light_energy = 0, per_metre = 0, extinction = 0, power = gas.heating(cell);
        for (int group = 0; group < groups; ++group) {
          if (!slab.source.empty()) power += light_speed * slab.source[group * size + cell.at];
          if (!flows) continue;
          const double held = slab.light[Light::count * group * size + cell.at];
          light_energy += held;
          per_metre += held / slab.free_path[group * size + cell.at];
          extinction = per_metre / light_energy;
        }
        row.sums[Survey::power] += volume * power;
        if (slab.gas.state.empty()) continue;
        const auto state = load_state<Gas::count>(cell, slab.gas.state.data(), size);
        row.sums[Survey::mass] += volume * state[amount];
        row.sums[Survey::heat] += volume * state[energy];
        row.sums[Survey::extinction] += volume * extinction;
        row.sums[Survey::volume] += volume;
        const double black_body = radiation_constant * square(square(slab.gas.temperature[cell.at]));
        row.sums[Survey::glow] += volume * std::max(light_energy, black_body);
        const double depth = extinction / geometry.crossing_rate(cell);
        raise(row, Survey::cell_depth, depth);
        if (flows && GasSystem::outruns_its_heat(geometry, cell, state, light_energy, per_metre))
          raise(row, Survey::hypersonic, 1);
        note_flow(row, gas, state,
                  flows ? gas.signal_rate(geometry, cell, state, light_energy, per_metre) : 0);
      }
      merge(own, row);
    }
#pragma omp critical
    merge(survey, own);
  }
}

void survey_sides(const Problem& problem, const Box& box, const Geometry& geometry, GasSystem gas,
                  Survey& survey) {
  gas.driven = false;
  for (const Side side : all_sides) {
    if (!has_side(problem, box, side)) continue;
    if (problem.radiation) light_faces(problem, box, side, 0);
    if (problem.gas.evolve != Evolve::flow) continue;
    const std::vector<GasFace> faces = gas_faces(problem, box, side, 0);
    const Box cells = cells_beside(geometry.layout.box(), side);
    for (std::int64_t face = 0; face < cells.cells(); ++face) {
      if (faces[face].rule != FaceRule::fixed) continue;
      const State<double, 5>& state = faces[face].outside[0];
      note_flow(survey, gas, state, gas.signal_rate(geometry, cell_of({}, cells, face), state, 0.0, 0.0));
    }
  }
}

/// Slowed light has a larger heat capacity. Where it cannot leave, that may add a tenth to the gas's.
double least_factor_if_trapped(const Problem& problem, const Survey& whole) {
  if (std::ranges::any_of(all_sides, [&](Side side) { return problem.light_crosses(side); })) return 0;
  const double capacity = 4 * whole.sums[Survey::glow];
  return capacity / (capacity + 0.1 * whole.sums[Survey::heat]);
}

}  // namespace

Survey survey_initial_state(const Problem& problem, const Box& box,
                            const std::function<void(const InitialSlab&)>& take) {
  const Metric metric(problem.grid, box, layout_of(problem, box));
  Survey survey;
  GasSystem gas{};
  each_slab(
      box,
      [&](const Box& part) {
        const Lattice points = centres_of(problem.grid, part);
        const HostStorage storage(points);
        const Box local = part.relative_to(box);
        InitialSlab slab{local, GasSample(problem, problem.initial, points), {}, {}, {}, {}, {}};
        if (problem.radiation) find_optics(problem, points, storage, slab);
        gas = gas_system_of(problem, storage);
        survey_slab(problem, metric.on_host(), gas, slab, survey);
        if (take) take(slab);
      },
      problem.groups());
  survey_sides(problem, box, metric.on_host(), gas, survey);
  raise(survey, Survey::gravity_rate, gravity_rate(problem, box));
  raise(survey, Survey::signal_rate, survey.peaks[Survey::gravity_rate]);
  if (problem.gas.has_gravity()) raise(survey, Survey::needs_balance, 1);
  if (!(survey.sums[Survey::mass] < huge)) {
    throw input_error(problem.locate("initial") +
                      ": a pressure at 0 K means infinite density; give the density instead");
  }
  return survey;
}

// Light must still cross, or diffuse out of, the domain well before the gas changes (Skinner and Ostriker
// 2013).
void check_speed_factor(const Problem& problem, const Survey& whole) {
  if (!problem.radiation || problem.radiation->accept_speed_factor || problem.gas.evolve != Evolve::flow)
    return;
  double length = problem.grid.extent(axis_r);
  if (problem.grid.cells(axis_z) > 1) {
    length = std::min(problem.grid.cells(axis_r) > 1 ? length : huge, problem.grid.extent(axis_z));
  }
  const double depth = std::max(length * whole.sums[Survey::extinction] / whole.sums[Survey::volume],
                                whole.peaks[Survey::cell_depth]);
  const double outrunning = 10 * whole.peaks[Survey::speed] * std::max(depth, 1.0) / light_speed;
  const double trapped = least_factor_if_trapped(problem, whole);
  const double safe = std::min(std::max(outrunning, trapped), 1.0);
  if (problem.radiation->speed_factor >= safe) return;
  const std::string cause =
      trapped > outrunning
          ? "since the light cannot leave and would take heat from the gas"
          : fmt::format("with signals in the gas at {:.3g} m/s and an optical depth of {:.3g}",
                        whole.peaks[Survey::speed], depth);
  throw input_error(
      fmt::format("{}: {:g} would change the answer, {}; the smallest safe value is {:.3g}, or set "
                  "radiation.accept_speed_factor: true",
                  problem.locate("radiation.speed_factor"), problem.radiation->speed_factor, cause,
                  std::min(1.005 * safe, 1.0)));
}

}  // namespace lantern
