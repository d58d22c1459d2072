#include "state/initial.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/threads.hpp"
#include "state/gas_coefficients.hpp"
#include "state/gravity.hpp"
#include "state/lift.hpp"
#include "state/orbit.hpp"
#include "state/surfaces.hpp"
#include "state/unresolved.hpp"

namespace lantern {
namespace {

/// In kelvin: the reference temperature of the grey gases' fit.
constexpr double source_temperature = 1200;

void find_optics(const Problem& problem, const Lattice& points, const std::vector<double>& source,
                 InitialBlock& block) {
  const RadiationSettings& radiation = *problem.radiation;
  const HostStorage storage(points);
  const Opacities laws = opacities_of(radiation, storage);
  const Light light = light_of(problem);
  const auto size = static_cast<std::int64_t>(points.size());
  const int groups = problem.groups();
  block.free_path.resize(groups * size);
  if (problem.gas.evolve == Evolve::none) block.absorption.resize(groups * size);
  if (exchange_is_linear(problem)) block.emission.resize(groups * size);
  // A source has no temperature, and must not take its spectrum from a first guess at the gas's.
  if (!source.empty()) block.source = group_shares(problem, points, std::vector(size, source_temperature));

  for (std::int64_t i = 0; i < size; ++i) {
    const Cell cell{0, 0, 0, i};
    const CellOpacity<Cell> medium(laws, cell, block.gas.density(i));
    for (int group = 0; group < groups; ++group) {
      const GroupOptics optics(medium, group, block.gas.temperature[i],
                               radiation.effective_means ? &light : nullptr,
                               load_state<Light::count>(cell, block.light.data(), size));
      const std::int64_t at = group * size + i;
      block.free_path[at] = free_path_of(std::min(optics.extinction, longest_path));
      if (!block.absorption.empty()) block.absorption[at] = optics.absorption;
      if (!block.emission.empty()) block.emission[at] = optics.emission;
      if (!block.source.empty()) block.source[at] *= source[i] / light_speed;
    }
  }
}

/// They hold no light.
void mark_solids(const Problem& problem, const Box& part, InitialBlock& block) {
  for (const int owner : owners_at(problem.solids, centres_of(problem.grid, part)))
    block.solid.push_back(owner >= 0 ? 1 : 0);
  const std::size_t size = block.solid.size();
  for (std::size_t at = 0; at < block.light.size(); ++at) {
    if (block.solid[at % size] != 0) block.light[at] = at / size % Light::count == 0 ? least_light : 0;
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

Survey survey_block(const Problem& problem, const Geometry& geometry, const GasSystem& gas,
                    const GasCoefficients& coefficients, const InitialBlock& block) {
  const std::int64_t size = block.box.cells(), columns = block.box.size(axis_z);
  const int groups = problem.groups();
  const bool flows = problem.gas.evolve == Evolve::flow;
  const bool needs_depth = flows || (groups > 0 && problem.radiation->speed_factor < 1);
  Survey survey;
  for (std::int64_t first = 0; first < size; first += columns) {
    Cell cell = cell_of({}, block.box, first);
    Survey row;
    for (cell.at = first; cell.at < first + columns; ++cell.at, ++cell.z) {
      const double volume = geometry.volume(cell);
      double light_energy = 0, per_metre = 0, extinction = 0, power = gas.heating(cell);
      for (int group = 0; group < groups; ++group) {
        if (!block.source.empty()) power += light_speed * block.source[group * size + cell.at];
        if (!needs_depth) continue;
        const double held = block.light[Light::count * group * size + cell.at];
        light_energy += held;
        per_metre += held / block.free_path[group * size + cell.at];
        extinction = per_metre / light_energy;
      }
      if (block.solid.empty() || block.solid[cell.at] == 0) row.sums[Survey::power] += volume * power;
      row.sums[Survey::extinction] += volume * extinction;
      row.sums[Survey::volume] += volume;
      row.raise(Survey::cell_depth, extinction / geometry.crossing_rate(cell));
      if (block.gas.state.empty()) continue;
      const auto state = load_state<Gas::count>(cell, block.gas.state.data(), size);
      row.sums[Survey::mass] += volume * state[amount];
      row.sums[Survey::heat] += volume * state[energy];
      row.sums[Survey::glow] += volume * std::max(light_energy, black_body(block.gas.temperature[cell.at]));
      if (flows && GasSystem::outruns_its_heat(geometry, cell, state, light_energy, per_metre))
        row.raise(Survey::hypersonic, 1);
      note_flow(row, gas, state,
                flows ? coefficients.step_rate(gas, geometry, cell, state, light_energy, per_metre) : 0);
    }
    survey.merge(row);
  }
  return survey;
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
                            const std::function<void(const InitialBlock&)>& take) {
  const Metric metric(problem.grid, box, layout_of(problem, box));
  Survey survey;
  const Orbit orbit(problem);
  const std::vector<double> speeds = orbit.speeds_in(box);
  GasSystem gas = gas_system_of(problem, nullptr);
  gas.is_balanced = true;  // since it may turn out to be
  gas.orbit = speeds.empty() ? nullptr : speeds.data();
  const InitialSampler initial(problem);
  const Field lamps = problem.radiation ? problem.radiation->source : 0;
  const PowerSampler heating(problem.grid, problem.gas.heating), source(problem.grid, lamps);
  const auto sample = [&](const Box& part) {
    InitialBlock block{part.relative_to(box), initial.gas(part)};
    if (problem.radiation) {
      block.light = initial.light(part, block.gas);
      find_optics(problem, centres_of(problem.grid, part),
                  lamps.is_zero() ? std::vector<double>() : source(part), block);
    }
    if (!problem.solids.empty()) mark_solids(problem, part, block);
    if (!problem.gas.heating.constant()) block.heating = heating(part);
    GasSystem heated = gas;
    if (!block.heating.empty()) heated.heating = {block.heating.data(), 0};
    const HostStorage terms(centres_of(problem.grid, part));
    block.survey = survey_block(problem, metric.on_host(), heated, {problem.gas, terms}, block);
    return block;
  };

  // Where there are blocks enough, each thread samples its own. Only this one may talk to the device.
  const std::vector<Box> blocks = blocks_of(box, std::max(problem.groups(), 1));
  const std::size_t threads = omp_get_max_threads(), batch = blocks.size() >= threads ? threads : 1;
  for (std::size_t first = 0; first < blocks.size(); first += batch) {
    std::vector<std::optional<InitialBlock>> sampled(std::min(batch, blocks.size() - first));
    each_item(sampled.size(), box.cells(), [&](std::size_t n) { sampled[n] = sample(blocks[first + n]); });
    for (const auto& block : sampled) {
      survey.merge(block->survey);
      if (take) take(*block);
    }
  }
  survey_sides(problem, box, metric.on_host(), gas, survey);
  survey.raise(Survey::gravity_rate, std::max(gravity_rate(problem, box, orbit.speeds), orbit.rate));
  survey.raise(Survey::signal_rate, survey.peaks[Survey::gravity_rate]);
  if (problem.gas.has_gravity() || Lift::is_needed(problem) || !speeds.empty())
    survey.raise(Survey::needs_balance, 1);
  if (!(survey.sums[Survey::mass] < huge)) {
    throw input_error(problem.locate("initial") +
                      ": a pressure at 0 K means infinite density; give the density instead");
  }
  return survey;
}

}  // namespace lantern
