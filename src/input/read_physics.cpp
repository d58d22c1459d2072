// The sections gas, radiation and initial.
#include <fmt/core.h>

#include <algorithm>

#include "input/file_sources.hpp"
#include "input/readers.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

constexpr double molar_mass_error = 0.01;  // of one that is written to two or three digits

void read_table(Section& section, Opacity& opacity) {
  const std::size_t mistakes = section.reading().mistakes.size();
  const auto file = section.input_file("file");
  const bool cgs = section.choice("units") == 1;
  const bool log10 = section.flag("log10");
  std::vector<Column> columns;
  if (auto names = section.section("columns")) {
    for (const Key& key : section.key("columns").block->keys) {
      const double in_cgs = key.name == "density" ? 1000 : key.name == "temperature" ? 1 : 0.1;
      const std::string_view unit = key.name == "density"       ? "kg/m^3"
                                    : key.name == "temperature" ? "K"
                                                                : "m^2/kg";
      columns.push_back({.name = names->text(key.name).value_or(""),
                         .unit = unit,
                         .role = Column::Role::opacity,
                         .scale = cgs ? in_cgs : 1});
    }
  }
  if (!file || section.reading().mistakes.size() > mistakes) return;
  opacity.table = section.attempt(
      "file", [&] { return opacity_table(read_csv(*file, columns).columns, cgs, log10, file->string()); });
}

/// A gas's mole fraction, from its mass fraction and the mixture's molar mass.
class MoleFraction final : public Field::Source {
 public:
  MoleFraction(Field by_mass, Field mixture, double molar_mass)
      : by_mass_(std::move(by_mass)), mixture_(std::move(mixture)), molar_mass_(molar_mass) {
    for (int axis = 0; axis < 3; ++axis)
      variation[axis] = by_mass_.varies_along(axis) || mixture_.varies_along(axis);
    range = {.low = 0, .high = 1, .advice = "it is a mole fraction, worked out with molar_mass"};
  }

  std::string explain_gap(const Lattice& /*point*/) const override {
    return "the mole fraction is not finite";
  }

 private:
  std::vector<double> evaluate(const Lattice& points) const override {
    std::vector<double> values = by_mass_.sample(points);
    std::ranges::transform(values, mixture_.sample(points), values.begin(),
                           [&](double by_mass, double mixture) {
                             const double by_moles = by_mass * mixture / molar_mass_;
                             return by_moles < 1 + molar_mass_error ? std::min(by_moles, 1.0) : by_moles;
                           });
    return values;
  }

  Field by_mass_, mixture_;
  double molar_mass_;
};

void read_mixture(Section& section, const Place& place, Opacity& opacity) {
  opacity.pressure = read_field(section, "pressure", place).value_or(0);
  const bool by_mass = section.choice("fractions") == 1;
  const std::optional<Field> mixture = read_field(section, "molar_mass", place);
  if (by_mass != section.has("molar_mass"))
    section.fail("molar_mass", by_mass ? "missing; mass fractions need the mixture's, in kg/mol"
                                       : "mole fractions do not use this; add fractions: mass, or remove it");
  const auto read = [&](std::string_view name, double molar_mass) {
    const Field given = read_field(section, name, place).value_or(0);
    if (!by_mass || !mixture || given.is_zero()) return given;
    const auto source = std::make_shared<MoleFraction>(given, *mixture, molar_mass);
    source->label = section.reading().result.locate(section.path(name));
    const Field moles(source);
    return section.attempt(name, [&] {
      const std::vector<double> tried = moles.sample(place.points);
      return given.constant() && mixture->constant() && !tried.empty() ? Field(tried[0]) : moles;
    });
  };
  opacity.h2o = read("h2o", 0.018015);
  opacity.co2 = read("co2", 0.044010);
  opacity.soot = read_field(section, "soot", place).value_or(0);
  if (opacity.model == OpacityModel::flame) {
    opacity.co = read("co", 0.028010);
    opacity.ch4 = read("ch4", 0.016043);
  }
  double sum = 0;
  for (const Field& gas : {opacity.h2o, opacity.co2, opacity.co, opacity.ch4})
    sum += gas.constant().value_or(0);
  if (sum > 1 + (by_mass ? molar_mass_error : 1e-6)) {
    section.fail("", fmt::format("the mole fractions add up to {:.6g}; make their sum at most 1", sum));
  }
}

Opacity read_opacity(Section& radiation, std::string_view name, const Place& place) {
  Opacity opacity;
  const YAML::Node node = radiation.value(name);
  if (!node) return opacity;
  if (!node.IsMap() || (node["file"] && !node["model"])) {
    opacity.value = read_field(radiation, name, place).value_or(0);
    return opacity;
  }
  Section section = radiation.section(name).value();
  if (!section.has("model")) {
    section.fail_for_lack_of({"model", "file"}, "missing; add it, or `file` for a field from a file");
    return opacity;
  }
  const auto model = section.variant();
  if (!model) return opacity;
  opacity.model = static_cast<OpacityModel>(*model + 1);  // `field` has no name
  if (opacity.model == OpacityModel::power_law) {
    opacity.coefficient = section.number("coefficient").value_or(0);
    opacity.density_exponent = section.number("density_exponent").value_or(0);
    opacity.temperature_exponent = section.number("temperature_exponent").value_or(0);
  } else if (opacity.model == OpacityModel::table) {
    read_table(section, opacity);
  } else {
    read_mixture(section, place, opacity);
  }
  return opacity;
}

/// Ahead of the time section itself.
bool ends_steady(const Section& top) {
  const YAML::Node time = top.given("time");
  return time && time.IsMap() && time["end"] && lower_case(time["end"].Scalar()) == "steady";
}

std::optional<DirectionCount> read_directions(Section& radiation) {
  if (radiation.is("directions", "auto")) return std::nullopt;
  auto section = radiation.section("directions");
  if (!section) return std::nullopt;
  return DirectionCount{section->integer("polar").value_or(0), section->integer("azimuth").value_or(0)};
}

RadiationSettings read_radiation(Section& section, const Place& place, bool steady) {
  RadiationSettings radiation;
  section.fall_back_on("closure", steady ? "transport" : "m1");
  radiation.closure = static_cast<Closure>(section.choice("closure").value_or(0));
  radiation.directions = read_directions(section);
  radiation.absorption = read_opacity(section, "absorption", place);
  radiation.scattering = read_opacity(section, "scattering", place);
  radiation.asymmetry = read_field(section, "asymmetry", place).value_or(0);
  radiation.effective_means = section.choice("means") == 1;
  radiation.source = read_field(section, "source", place).value_or(0);
  radiation.speed_factor = section.number("speed_factor").value_or(1);
  radiation.accept_speed_factor = section.flag("accept_speed_factor");

  if (radiation.scattering.model == OpacityModel::wsgg) {
    section.fail("scattering", "wsgg describes absorption only; use a field or another model");
  }
  const OpacityModel model = radiation.absorption.model;
  if (radiation.effective_means && model != OpacityModel::field && model != OpacityModel::power_law) {
    section.fail("means",
                 "effective means assume soot's spectrum, which the flame, wsgg and table models do "
                 "not have; use grey, or give absorption as a field or power law");
  }
  return radiation;
}

void check_transport_in_time(const Section& radiation, const Physics& physics) {
  if (physics.evolve == Evolve::none) {
    radiation.fail("closure",
                   "transport in time follows the gas, whose temperature is fixed here; set gas.evolve or "
                   "time.end: steady, or use m1 for light in flight");
  }
  if (radiation.reading().result.radiation->speed_factor != 1)
    radiation.fail("speed_factor", "transport needs no slowed light; remove this");
}

void read_gas(Section& section, const Place& place, Physics& physics) {
  GasSettings& gas = section.reading().result.gas;
  if (const auto evolve = section.choice("evolve"))
    physics.evolve = gas.evolve = static_cast<Evolve>(*evolve);
  gas.gamma = section.number("gamma").value_or(0);
  gas.molar_mass = section.number("molar_mass").value_or(0);
  if (auto gravity = section.section("gravity")) {
    gas.gravity_r = read_flow_field(*gravity, "r", place, physics);
    gas.gravity_z = read_flow_field(*gravity, "z", place, physics);
    gas.potential = read_flow_field(*gravity, "potential", place, physics);
    read_masses(*gravity, physics);
  }
  read_gas_terms(section, place, physics);
  gas.heating = read_field(section, "heating", place).value_or(0);
  if (physics.evolve == Evolve::none && !gas.heating.is_zero()) {
    section.fail("heating", "the temperature is fixed; set gas.evolve: temperature, or use radiation.source");
  }
  if (physics.at_rest() && !physics.radiation) {
    section.fail("evolve",
                 "without radiation only a flow can change; set it to flow, or add a radiation section");
  }
}

void check_gas_state(const Section& section, Needs needs) {
  const bool temperature = section.has("temperature");
  const int count = static_cast<int>(temperature) + static_cast<int>(section.has("density")) +
                    static_cast<int>(section.has("pressure"));
  const bool light = section.has("radiation_energy") || section.has("radiation_temperature");
  if (count == 3) {
    section.fail("",
                 "temperature, density and pressure are all given; keep two, and the gas law sets the third");
  } else if (count == 2 || needs == Needs::nothing) {
    return;
  } else if (needs == Needs::everything) {
    section.fail("", "the gas's state is incomplete; give two of temperature, density and pressure");
  } else if (needs == Needs::temperature && !temperature) {
    section.fail("temperature", "missing; add it, or give both density and pressure");
  } else if (needs == Needs::light && !temperature && !light) {
    section.fail(
        "", "the light outside is not given; add radiation_energy, radiation_temperature or temperature");
  }
}

}  // namespace

StateFields read_state(Section& section, const Place& place, const Physics& physics, Needs needs) {
  check_gas_state(section, needs);
  section.keep_one_of("radiation_energy", "radiation_temperature");
  StateFields state;
  Range kelvin = section.key("temperature").range;
  kelvin.excludes_low = needs == Needs::everything || section.has("pressure") ||
                        (needs == Needs::temperature && physics.cold_is_singular);
  state.temperature = read_field(section, "temperature", place, kelvin);
  state.density = read_field(section, "density", place);
  state.pressure = read_field(section, "pressure", place);
  const auto read_light = [&](const std::string& name) {
    physics.require_radiation(section, name);
    return read_field(section, name, place);
  };
  state.radiation_energy = read_light("radiation_energy");
  state.radiation_temperature = read_light("radiation_temperature");
  for (int axis = 0; axis < 3; ++axis) {
    const std::string component = axis_names[axis];
    state.velocity[axis] = read_flow_field(section, "velocity_" + component, place, physics);
    state.radiation_flux[axis] = read_light("radiation_flux_" + component);
  }
  return state;
}

Physics read_physics(Section& top) {
  Case& result = top.reading().result;
  const Place place = interior(result.grid);
  Physics physics;
  physics.radiation = top.has("radiation");
  if (auto gas = top.section("gas")) read_gas(*gas, place, physics);
  bool needs_density = physics.evolve.value_or(Evolve::none) != Evolve::none;
  if (auto section = top.section("radiation")) {
    result.radiation = read_radiation(*section, place, ends_steady(top));
    if (result.radiation->closure == Closure::transport && !ends_steady(top))
      check_transport_in_time(*section, physics);
    for (const Opacity* opacity : {&result.radiation->absorption, &result.radiation->scattering}) {
      needs_density |= opacity->model == OpacityModel::table || opacity->density_exponent != 0;
      physics.cold_is_singular |= opacity->temperature_exponent < 0;
    }
  }
  if (auto initial = top.section("initial")) {
    result.initial =
        read_state(*initial, place, physics, needs_density ? Needs::everything : Needs::temperature);
  }
  return physics;
}

}  // namespace lantern::input
