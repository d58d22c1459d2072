#include "output/capture.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "state/surfaces.hpp"
#include "transport/rays/aiming.hpp"

namespace lantern {
namespace {

constexpr std::initializer_list<Axis> volume_axes{axis_theta, axis_r, axis_z};

constexpr const char *memory_names[memory_count] = {"departed_mass", "incoming_wave", "gained_speed",
                                                    "fixed_compression", "inlet_compression"},
                     *memory_units[memory_count] = {"kg/m^2", "J/m^3", "m/s", "1", "1"};

std::string memory_path(Side side, int which) {
  return fmt::format("sides/{}/{}", side_names[side], memory_names[which]);
}

void add_light_fields(std::vector<OutputField>& list, const std::string& prefix, int first, int last) {
  list.push_back({prefix + "radiation_energy", "J/m^3", Quantity::light_energy, 0, first, last});
  for (int axis = 0; axis < 3; ++axis) {
    list.push_back({prefix + "radiation_flux_" + axis_names[axis], "W/m^2", Quantity::light_flux,
                    along_r + axis, first, last});
  }
  list.push_back({prefix + "radiative_heating", "W/m^3", Quantity::heating, 0, first, last});
}

}  // namespace

std::vector<OutputField> output_fields(const Problem& problem) {
  std::vector<OutputField> list{{"temperature", "K", Quantity::temperature}};
  if (problem.initial.density.has_value() + problem.initial.pressure.has_value() +
          problem.initial.temperature.has_value() >
      1) {
    list.push_back({"density", "kg/m^3", Quantity::gas_component, amount});
    list.push_back({"pressure", "Pa", Quantity::pressure});
  }
  for (int axis = 0; axis < 3 && problem.gas.evolve == Evolve::flow; ++axis) {
    list.push_back(
        {std::string("velocity_") + axis_names[axis], "m/s", Quantity::gas_component, along_r + axis});
  }
  if (problem.radiation) add_light_fields(list, "", 0, problem.groups());
  for (int group = 0; group < problem.groups() && problem.groups() > 1 && problem.output.groups; ++group) {
    add_light_fields(list, fmt::format("groups/{}/", group), group, group + 1);
  }
  return list;
}

void Capture::derive(const OutputField& field, const Box& box, double* out) const {
  each_index(
      domain_.device,
      Derive{fields_.view(), field.quantity, field.component, field.first_group, field.last_group, box, out},
      box.cells());
}

const std::vector<double>* Capture::given(const OutputField& field) const {
  if (domain_.problem.gas.evolve != Evolve::none || field.quantity > Quantity::temperature) return nullptr;
  if (field.quantity == Quantity::temperature) return &fields_.given_temperature;
  return field.quantity == Quantity::pressure ? &fields_.given_pressure : &fields_.given_density;
}

std::vector<double> Capture::values(const OutputField& field, const Box& box) const {
  if (const std::vector<double>* all = given(field)) {
    const Layout dense = Layout::dense(domain_.layout.cells);
    std::vector<double> part(box.cells());
    for (std::int64_t i = 0; i < box.cells(); ++i) part[i] = (*all)[cell_of(dense, box, i).at];
    return part;
  }
  const Buffer<double> buffer(domain_.device, box.cells());
  derive(field, box, buffer.data());
  return buffer.download();
}

/// Kernels write straight into these, since the GPU can reach pinned memory.
std::span<double> Capture::host_array(std::size_t index) {
  while (host_arrays_.size() <= index)
    host_arrays_.emplace_back(domain_.device, domain_.box.cells(), Memory::host);
  return host_arrays_[index].span();
}

std::vector<double> Capture::wall_flux(Side side) const {
  std::vector<double> total;
  for (int group = 0; group < domain_.problem.groups(); ++group) {
    const std::vector<double> own = stepper_.light->sides.net_flux(side, group);
    total.resize(own.size());
    for (std::size_t face = 0; face < own.size(); ++face) total[face] += light_speed * own[face];
  }
  return total;
}

std::vector<OutputArray> Capture::snapshot(const std::optional<WallFluxes>& solved,
                                           const std::optional<WallFluxes>& traced) {
  const ProfilerRange range(domain_.device, "capture");
  std::vector<OutputArray> arrays;
  std::size_t used = 0;
  for (const OutputField& field : output_fields(domain_.problem)) {
    const std::vector<double>* all = given(field);
    if (all == nullptr) derive(field, domain_.layout.box(), host_array(used).data());
    arrays.push_back(
        {field.name, field.units, volume_axes, all ? std::span<const double>(*all) : host_array(used++)});
  }
  wall_arrays_.clear();
  for (const Side side : all_sides) {
    if (!domain_.problem.light_crosses(side)) continue;
    const auto add = [&](const char* name, std::vector<double> flux, const char* units = "W/m^2") {
      arrays.push_back({fmt::format("walls/{}/{}", side_names[side], name),
                        units,
                        {axis_theta, tangent_axis(side)},
                        wall_arrays_.emplace_back(std::move(flux))});
    };
    add("net_flux", solved ? solved->net[side] : wall_flux(side));
    if (!traced) continue;
    add("traced_flux", traced->net[side]);
    add("incident_flux", traced->incident[side]);
    add("temperature", traced->temperature[side], "K");
  }
  domain_.device.wait();
  return arrays;
}

std::vector<Capture::StatePart> Capture::state_parts() const {
  const Problem& problem = domain_.problem;
  std::vector<StatePart> parts;
  const auto add = [&](const std::string& prefix, const Array& array, int first, const char* name,
                       const char* units, const char* vector, const char* vector_units) {
    parts.push_back({prefix + name, units, array[first]});
    for (int axis = 0; axis < 3; ++axis)
      parts.push_back({prefix + vector + axis_names[axis], vector_units, array[first + along_r + axis]});
  };
  if (problem.gas.evolve != Evolve::none) {
    add("gas/", fields_.gas[0], 0, "density", "kg/m^3", "velocity_", "m/s");
    parts.push_back({"gas/internal_energy", "J/m^3", fields_.gas[0][energy]});
  }
  for (int group = 0; group < problem.groups(); ++group) {
    const std::string prefix = fmt::format("light/{}/", group);
    add(prefix, fields_.light[0], Light::count * group, "energy", "J/m^3", "reduced_flux_", "1");
    // The last implicit solve left these, and finding them again from its result would change their last
    // bits.
    if (!opacity_changes(problem)) continue;
    parts.push_back({prefix + "free_path", "m", fields_.free_path[group]});
    if (fields_.absorption[group] != nullptr)
      parts.push_back({prefix + "absorption", "1/m", fields_.absorption[group]});
  }
  for (int n = 0; n < fields_.last_change.components(); ++n)
    parts.push_back({fmt::format("last_change/{}", n), "J/m^3", fields_.last_change[n]});
  return parts;
}

std::vector<OutputArray> Capture::state() {
  const Layout& layout = domain_.layout;
  std::vector<OutputArray> arrays;
  for (const StatePart& part : state_parts()) {
    const std::span<double> host = host_array(arrays.size());
    copy_boxes(domain_.device, {{View::of(part.values, layout),
                                 View::of(host.data(), Layout::dense(layout.cells)), layout.cells, 1}});
    arrays.push_back({part.path, part.units, volume_axes, host});
  }
  wall_arrays_.clear();
  for (const Side side : all_sides) {
    if (!passes_gas(domain_.problem, side)) continue;
    for (int n = 0; n < memory_count; ++n)
      arrays.push_back({memory_path(side, n),
                        memory_units[n],
                        {axis_theta, tangent_axis(side)},
                        wall_arrays_.emplace_back(stepper_.gas->sides.memory(side, n).download())});
  }
  domain_.device.wait();
  return arrays;
}

void Capture::restore(bool with_sides, const ArrayReader& read) {
  const Layout& layout = domain_.layout;
  const std::span<double> host = host_array(0);
  for (const StatePart& part : state_parts()) {
    read(part.path, host);
    copy_boxes(domain_.device, {{View::of(host.data(), Layout::dense(layout.cells)),
                                 View::of(part.values, layout), layout.cells, 1}});
    domain_.device.wait();
  }
  for (const Side side : all_sides) {
    if (!with_sides || !passes_gas(domain_.problem, side)) continue;
    for (int n = 0; n < memory_count; ++n) {
      Buffer<double>& memory = stepper_.gas->sides.memory(side, n);
      std::vector<double> values(memory.size());
      read(memory_path(side, n), values);
      memory.upload(values);
    }
  }
}

Readings Capture::probes() const {
  const Problem& problem = domain_.problem;
  Readings readings;
  std::vector<double> numbers;
  for (const Probe& probe : problem.output.probes) {
    const Triple cell = rays::point_at(problem.grid, probe.position).cell;
    const Box box =
        Box{cell, {cell[0] + 1, cell[1] + 1, cell[2] + 1}}.overlap(domain_.box).relative_to(domain_.box);
    for (const OutputField& field : output_fields(problem)) {
      readings.emplace_back(probe.name + "." + field.name, 0);
      numbers.push_back(box.empty() ? 0 : values(field, box)[0]);
    }
  }
  if (!numbers.empty()) domain_.world.sum(numbers);
  for (std::size_t i = 0; i < numbers.size(); ++i) readings[i].second = numbers[i];
  return readings;
}

double Capture::emission_out_of_range() const {
  const Problem& problem = domain_.problem;
  if (!problem.radiation || problem.radiation->absorption.model <= OpacityModel::power_law) return 0;
  const std::vector<OutputField> list = output_fields(problem);
  const Metric metric(problem.grid, domain_.box, domain_.layout);
  const Geometry geometry = metric.on_host();
  double emitted = 0, absorbed = 0, emitted_outside = 0, absorbed_outside = 0;
  for (const Box& part : blocks_of(domain_.box)) {
    const HostStorage storage(centres_of(problem.grid, part));
    const Opacities laws = opacities_of(*problem.radiation, storage);
    const OpacityLaw& law = laws.absorption;
    const Box local = part.relative_to(domain_.box);
    const std::vector<double> temperature = values(list[0], local);
    const std::vector<double> density =
        list[1].name == "density" ? values(list[1], local) : std::vector(temperature.size(), 1.0);
    const std::vector<double> heating = values({"", "", Quantity::heating, 0, 0, problem.groups()}, local);
#pragma omp parallel for reduction(+ : emitted, absorbed, emitted_outside, absorbed_outside)
    for (std::int64_t i = 0; i < local.cells(); ++i) {
      Cell cell = cell_of({}, local, i);
      cell.at = i;
      const CellOpacity<Cell> medium(laws, cell, density[i]);
      double emission = 0;
      for (int group = 0; group < problem.groups(); ++group)
        emission += geometry.volume(cell) * GroupOptics(medium, group, temperature[i], nullptr, {}).emission;
      const double absorption = std::max(emission + geometry.volume(cell) * heating[i] / light_speed, 0.0);
      emitted += emission;
      absorbed += absorption;
      if (within_range(law.model, law.mixture(cell), law.table, density[i], temperature[i])) continue;
      emitted_outside += emission;
      absorbed_outside += absorption;
    }
  }
  const auto share = [&](double part, double all) {
    return domain_.world.sum(part) / (domain_.world.sum(all) + tiny);
  };
  const double of_emission = share(emitted_outside, emitted);
  return std::max(of_emission, share(absorbed_outside, absorbed));
}

}  // namespace lantern
