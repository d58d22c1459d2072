#include "state/initial.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "problem/solids.hpp"
#include "state/gas_coefficients.hpp"
#include "state/gravity.hpp"
#include "state/orbit.hpp"
#include "state/surfaces.hpp"
#include "state/unresolved.hpp"

namespace lantern {
namespace {

/// In kelvin: the reference temperature of the grey gases' fit.
constexpr double source_temperature = 1200;

void find_optics(const Problem& problem, const Lattice& points, const std::vector<double>& source,
                 InitialSlab& slab) {
  const RadiationSettings& radiation = *problem.radiation;
  const HostStorage storage(points);
  const Opacities laws = opacities_of(radiation, storage);
  const Light light = light_of(problem);
  const auto size = static_cast<std::int64_t>(points.size());
  const int groups = problem.groups();
  slab.free_path.resize(groups * size);
  if (problem.gas.evolve == Evolve::none) slab.absorption.resize(groups * size);
  if (exchange_is_linear(problem)) slab.emission.resize(groups * size);
  // A source has no temperature, and must not take its spectrum from a first guess at the gas's.
  if (!source.empty()) slab.source = group_shares(problem, points, std::vector(size, source_temperature));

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
      if (!slab.source.empty()) slab.source[at] *= source[i] / light_speed;
    }
  }
}

/// They hold no light.
void mark_solids(const Problem& problem, const Box& part, InitialSlab& slab) {
  for (const int owner : solids_at(problem.solids, centres_of(problem.grid, part)))
    slab.solid.push_back(owner >= 0 ? 1 : 0);
  const std::size_t size = slab.solid.size();
  for (std::size_t at = 0; at < slab.light.size(); ++at) {
    if (slab.solid[at % size] != 0) slab.light[at] = at / size % Light::count == 0 ? least_light : 0;
  }
}

void note_flow(Survey& survey, const GasSystem& gas, const State<double, 5>& state, double rate) {
  survey.raise(Survey::signal_rate, rate);
  survey.raise(Survey::speed,
               std::sqrt(dot(state, state)) + gas.physics.sound_speed(state[amount], state[energy], 0.0));
  // Swirl below about Mach 0.25 bends the pressure too little to upset the plain update.
  const bool swirls = 16 * state[amount] * square(state[along_theta]) >
                      gas.physics.gamma * (gas.physics.gamma - 1) * state[energy];
  if (swirls) survey.raise(Survey::needs_balance, 1);
  survey.raise(Survey::inverse_density, 1 / state[amount]);
  survey.raise(Survey::inverse_heat, 1 / state[energy]);
}

void survey_slab(const Problem& problem, const Geometry& geometry, const GasSystem& gas,
                 const GasCoefficients& coefficients, const InitialSlab& slab, Survey& survey) {
  const std::int64_t size = slab.box.cells(), columns = slab.box.size(axis_z);
  const int groups = problem.groups();
  const bool flows = problem.gas.evolve == Evolve::flow;
  const bool needs_depth = flows || (groups > 0 && problem.radiation->speed_factor < 1);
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
          if (!needs_depth) continue;
          const double held = slab.light[Light::count * group * size + cell.at];
          light_energy += held;
          per_metre += held / slab.free_path[group * size + cell.at];
          extinction = per_metre / light_energy;
        }
        if (slab.solid.empty() || slab.solid[cell.at] == 0) row.sums[Survey::power] += volume * power;
        row.sums[Survey::extinction] += volume * extinction;
        row.sums[Survey::volume] += volume;
        row.raise(Survey::cell_depth, extinction / geometry.crossing_rate(cell));
        if (slab.gas.state.empty()) continue;
        const auto state = load_state<Gas::count>(cell, slab.gas.state.data(), size);
        row.sums[Survey::mass] += volume * state[amount];
        row.sums[Survey::heat] += volume * state[energy];
        row.sums[Survey::glow] += volume * std::max(light_energy, black_body(slab.gas.temperature[cell.at]));
        if (flows && GasSystem::outruns_its_heat(geometry, cell, state, light_energy, per_metre))
          row.raise(Survey::hypersonic, 1);
        note_flow(row, gas, state,
                  flows ? coefficients.step_rate(gas, geometry, cell, state, light_energy, per_metre) : 0);
      }
      own.merge(row);
    }
#pragma omp critical
    survey.merge(own);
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
      const Cell cell = cell_of({}, cells, face);
      const auto note = [&](const State<double, 5>& state) {
        note_flow(survey, gas, state, gas.signal_rate(geometry, cell, gas.less_orbit(cell, state), 0.0, 0.0));
      };
      if (faces[face].rule == FaceRule::fixed) note(faces[face].outside[0]);
      if (faces[face].inlet.share > 0) note(faces[face].inlet.outside);
    }
  }
}

}  // namespace

Survey survey_initial_state(const Problem& problem, const Box& box,
                            const std::function<void(const InitialSlab&)>& take) {
  const Metric metric(problem.grid, box, layout_of(problem, box));
  Survey survey;
  GasSystem gas{};
  const Orbit orbit(problem);
  const std::vector<double> speeds = orbit.speeds_in(box);
  const InitialSampler initial(problem);
  const Field lamps = problem.radiation ? problem.radiation->source : 0;
  const PowerSampler heating(problem.grid, problem.gas.heating), source(problem.grid, lamps);
  each_slab(
      box,
      [&](const Box& part) {
        const Box local = part.relative_to(box);
        InitialSlab slab{local, initial.gas(part), {}, {}, {}, {}, {}, {}, {}};
        if (problem.radiation) {
          slab.light = initial.light(part, slab.gas);
          find_optics(problem, centres_of(problem.grid, part),
                      lamps.is_zero() ? std::vector<double>() : source(part), slab);
        }
        if (!problem.solids.empty()) mark_solids(problem, part, slab);
        if (!problem.gas.heating.constant()) slab.heating = heating(part);
        gas = gas_system_of(problem, slab.heating.empty() ? nullptr : slab.heating.data());
        gas.orbit = speeds.empty() ? nullptr : speeds.data();
        const HostStorage terms(centres_of(problem.grid, part));
        survey_slab(problem, metric.on_host(), gas, {problem.gas, terms}, slab, survey);
        if (take) take(slab);
      },
      problem.groups());
  survey_sides(problem, box, metric.on_host(), gas, survey);
  survey.raise(Survey::gravity_rate, std::max(gravity_rate(problem, box, orbit.speeds), orbit.rate));
  survey.raise(Survey::signal_rate, survey.peaks[Survey::gravity_rate]);
  if (problem.gas.has_gravity() || !speeds.empty()) survey.raise(Survey::needs_balance, 1);
  if (!(survey.sums[Survey::mass] < huge)) {
    throw input_error(problem.locate("initial") +
                      ": a pressure at 0 K means infinite density; give the density instead");
  }
  return survey;
}

}  // namespace lantern
