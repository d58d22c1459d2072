#include "state/fields.hpp"

#include <algorithm>

#include "state/lift.hpp"

namespace lantern {
namespace {

/// The components of each array that a case needs.
struct Sizes {
  int light_registers, gas_registers, last_change, drift, free_path, absorption, emission, source, heating;

  Sizes(const Problem& problem, int registers) {
    const int groups = problem.groups();
    const bool given = problem.gas.evolve == Evolve::none, linear = exchange_is_linear(problem);
    light_registers = problem.marches_light() ? registers : std::min(groups, 1);
    last_change = problem.steps_by_transport() ? 1 + groups : 0;
    gas_registers = linear ? 0 : given ? 1 : registers;
    drift = problem.marches_light() && problem.gas.evolve == Evolve::flow && problem.time.max_substeps > 1
                ? Gas::count
                : 0;
    free_path = groups;
    absorption = given ? groups : 0;
    emission = linear ? groups : 0;
    source = groups > 0 && !problem.radiation->source.is_zero() ? groups : 0;
    heating = problem.gas.heating.constant() ? 0 : 1;
  }
};

}  // namespace

bool opacity_changes(const Problem& problem) {
  if (!problem.radiation || exchange_is_linear(problem)) return false;
  const RadiationSettings& radiation = *problem.radiation;
  return radiation.effective_means || radiation.absorption.model != OpacityModel::field ||
         radiation.scattering.model != OpacityModel::field;
}

double device_bytes(const Problem& problem, const Box& box, int registers) {
  const Sizes sizes(problem, registers);
  int components = sizes.light_registers * Light::count * problem.groups() +
                   sizes.gas_registers * Gas::count + sizes.drift + sizes.last_change + sizes.free_path +
                   sizes.absorption + sizes.emission + sizes.source + sizes.heating +
                   (Lift::is_needed(problem) ? Lift::components : 0);
  Storage counter;
  counter.field = [&](const Field& /*field*/) { return ++components, nullptr; };
  counter.list = [](const std::vector<double>& /*values*/) { return nullptr; };
  if (problem.radiation && !exchange_is_linear(problem)) opacities_of(*problem.radiation, counter);
  // The sides' tables and the filter's chunk means add a few percent.
  return 1.04 * sizeof(double) * components * static_cast<double>(layout_of(problem, box).size) +
         gravity_bytes(problem, box);
}

Fields::Fields(Domain& domain, int registers) : domain_(domain), gravity_(domain) {
  const Problem& problem = domain.problem;
  const Sizes sizes(problem, registers);
  for (int n = 0; n < sizes.light_registers; ++n)
    light.push_back(domain.array(Light::count * problem.groups()));
  for (int n = 0; n < sizes.gas_registers; ++n) gas.push_back(domain.array(Gas::count));
  drift = domain.array(sizes.drift);
  last_change = domain.array(sizes.last_change);
  free_path = domain.array(sizes.free_path);
  absorption = domain.array(sizes.absorption);
  emission = domain.array(sizes.emission);
  source = domain.array(sizes.source);
  heating = domain.array(sizes.heating);
  solid = domain.array(problem.solids.empty() ? 0 : 1);

  survey = survey_initial_state(problem, domain.box, [&](const InitialBlock& block) { take(block); });
  gas_system = gas_system_of(problem, heating[0]);
  gas_system.gravity = gravity_.view();
  if (problem.radiation && !exchange_is_linear(problem))
    opacities = opacities_of(*problem.radiation, device_storage());
  const bool warms = problem.radiation && problem.gas.evolve != Evolve::none && !problem.time.steady;
  if (warms && opacities.follow_temperature())
    varying_ = {domain.device, std::vector<VaryingOpacity>{{opacities, gas_system.physics.specific_heat}}};
  domain.device.wait();
  domain.staging = {};
}

void Fields::take(const InitialBlock& block) {
  const std::size_t size = block.box.cells();
  const std::vector<double>& state = block.gas.state;
  if (!light.empty()) domain_.upload(block.light, block.box, light[0][0]);
  domain_.upload(block.free_path, block.box, free_path[0]);
  domain_.upload(block.absorption, block.box, absorption[0]);
  domain_.upload(block.emission, block.box, emission[0]);
  domain_.upload(block.source, block.box, source[0]);
  domain_.upload(block.heating, block.box, heating[0]);
  domain_.upload(block.solid, block.box, solid[0]);

  const GasSettings& settings = domain_.problem.gas;
  if (!gas.empty() && state.empty()) {
    // Effective means read the temperature from a gas state, for which any density will do.
    std::vector<double> stand_in(Gas::count * size);
    const double specific_heat = gas_of(domain_.problem).specific_heat;
    for (std::size_t i = 0; i < size; ++i) {
      stand_in[i] = 1;
      stand_in[energy * size + i] = specific_heat * std::max(block.gas.temperature[i], coldest);
    }
    domain_.upload(stand_in, block.box, gas[0][0]);
  } else if (!gas.empty()) {
    const std::size_t filled = settings.evolve == Evolve::flow ? 1 : gas.size();
    for (std::size_t n = 0; n < filled; ++n) domain_.upload(state, block.box, gas[n][0]);
  }

  if (settings.evolve != Evolve::none) return;
  const Layout dense = Layout::dense(domain_.layout.cells);
  const Gas physics = gas_of(domain_.problem);
  given_temperature.resize(dense.size);
  for (auto* given : {&given_density, &given_pressure}) given->resize(state.empty() ? 0 : dense.size);
  for (std::size_t i = 0; i < size;) {
    std::int64_t at = cell_of(dense, block.box, static_cast<std::int64_t>(i)).at;
    for (int z = 0; z < dense.cells[axis_z]; ++z, ++i, ++at) {
      given_temperature[at] = block.gas.temperature[i];
      if (state.empty()) continue;
      const auto shown = reported(physics, state[i], state[energy * size + i]);
      given_temperature[at] = shown.temperature;
      given_density[at] = state[i];
      given_pressure[at] = shown.pressure;
    }
  }
}

Storage Fields::device_storage() {
  Storage storage;
  storage.field = [this](const Field& field) {
    double* values = coefficients_.emplace_back(domain_.array(1))[0];
    for (const Box& part : blocks_of(domain_.box)) {
      domain_.upload(field.sample(centres_of(domain_.problem.grid, part)), part.relative_to(domain_.box),
                     values);
    }
    return values;
  };
  storage.list = [this](const std::vector<double>& values) {
    return lists_.emplace_back(domain_.device, values).data();
  };
  return storage;
}

std::vector<LightSystem> Fields::light_systems(double path) const {
  const Problem& problem = domain_.problem;
  std::vector<LightSystem> systems;
  for (int group = 0; group < problem.groups(); ++group) {
    systems.push_back({light_of(problem), 1 / problem.radiation->speed_factor, free_path[group],
                       absorption[group], emission[group], source[group], path, varying_.data(), group});
  }
  return systems;
}

Illumination Fields::illumination(int from) const {
  const Problem& problem = domain_.problem;
  if (problem.marches_light()) return {light[from][0], free_path[0], problem.groups(), 4 / (3 * light_speed)};
  return {light.empty() ? nullptr : light[0][0], free_path[0], problem.groups(), 0};
}

Fields::Current Fields::current() const {
  return {light.empty() ? nullptr : light[0][0], gas.empty() ? nullptr : gas[0][0]};
}

void Fields::make_current(const Current& current) {
  for (Array& array : light)
    if (array[0] == current.light) std::swap(array, light[0]);
  for (Array& array : gas)
    if (array[0] == current.gas) std::swap(array, gas[0]);
  if (!gas.empty() && drift[0] == current.gas) std::swap(drift, gas[0]);
}

StateView Fields::view() const {
  const Problem& problem = domain_.problem;
  return {domain_.geometry,
          light.empty() ? LightSystem{} : light_systems(0)[0],
          gas_system,
          opacities,
          problem.radiation && problem.radiation->effective_means,
          light.empty() ? nullptr : light[0][0],
          gas.empty() ? nullptr : gas[0][0],
          problem.groups(),
          solid[0]};
}

}  // namespace lantern
