#include "input/schema.hpp"

#include <fmt/core.h>

#include <set>

#include "input/case.hpp"
#include "input/limits.hpp"
#include "input/text.hpp"
#include "physics/constants.hpp"

namespace lantern::input::schema {

extern const Block patch, condition, wall, open, state, opacity, power_law, mixture, carbon_gases, table,
    table_columns;

namespace {

using enum Type;

constexpr Range positive{.low = 0, .excludes_low = true};
constexpr Range non_negative{.low = 0};
constexpr Range share{.low = 0, .high = 1, .excludes_low = true};
constexpr Range kelvin{.low = 0, .advice = "temperatures are in kelvin"};
constexpr Range fraction{.low = 0, .high = 1, .advice = "it is a fraction, not a percentage"};
constexpr Range angle{
    .low = -4 * pi, .high = 4 * pi, .advice = "angles are in radians, not degrees (90 is pi/2)"};
constexpr Range cell_count{.low = 1, .high = limits::axis_cells};
constexpr Range some{.low = 1, .high = 1e9};

constexpr Key nested(std::string_view name, std::string_view fallback, const Block& block,
                     std::string_view meaning, Type type = section) {
  return {name, type, fallback, "", meaning, {}, "", &block};
}

constexpr Key one_of(std::string_view name, std::string_view fallback, std::string_view choices,
                     std::string_view meaning) {
  return {name, choice, fallback, "", meaning, {}, choices};
}

constexpr Key when(std::string_view choices, const Block& block) {
  return {"", variant, "", "", "", {}, choices, &block};
}

// clang-format off
constexpr Block line{"grid.r, grid.z", "Give `max` and `cells`, or `faces`. `grid.r.min` of 0 includes the axis.", {
  {"min", number, "0", "m", "Lower edge"},
  {"max", number, required, "m", "Upper edge"},
  {"cells", count, required, "", "Number of cells", cell_count},
  {"stretch", number, "1", "", "Width of the last cell over the first; widths grow geometrically", positive},
  {"faces", numbers, "", "m", "Every cell face, increasing, in place of the other keys"}}};

constexpr Block circle{"grid.theta", "A span under 2 pi is a periodic wedge.", {
  {"cells", count, "1", "", "Number of cells; 1 is axisymmetric, with swirl", cell_count},
  {"min", number, "0", "rad", "Lower edge", angle},
  {"max", number, "", "rad", "Upper edge; `min` + 2 pi if left out", angle}}};

constexpr Block grid{"grid", "", {
  nested("r", required, line, "Radial cells"),
  nested("z", required, line, "Axial cells"),
  nested("theta", "{}", circle, "Azimuthal cells")}};

constexpr Block mass{"gas.gravity.masses", "Point masses on circular orbits about the axis. They do not feel the gas.", {
  {"gm", number, required, "m^3/s^2", "G times the mass", non_negative},
  {"r", number, "0", "m", "Radius of the orbit", non_negative},
  {"z", number, "", "m", "Height; 0 if left out, or the middle of a grid with one layer"},
  {"theta", number, "0", "rad", "Angle at time 0", angle},
  {"angular_velocity", number, "0", "rad/s", "Positive towards larger theta"},
  {"softening", number, "0", "m", "The potential is -GM/sqrt(d^2 + softening^2)", non_negative}}};

constexpr Block cooling{"gas.cooling", "Needs `evolve: flow`.", {
  {"temperature", field, required, "K", "That the gas relaxes to", positive},
  {"time", field, required, "s", "In which the difference falls by e; 0 is locally isothermal", non_negative}}};

constexpr Block gravity{"gas.gravity", "Needs `evolve: flow`.", {
  {"r", field, "0", "m/s^2", "Outward acceleration"},
  {"z", field, "0", "m/s^2", "Acceleration along the axis"},
  {"potential", field, "", "J/kg", "May vary in theta; the accelerations add to it"},
  nested("masses", "", mass, "Stars and planets, which add to both", list)}};

constexpr Block gas{"gas", "", {
  one_of("evolve", "none", "none temperature flow", "Keep the given temperature, heat and cool at rest, or move"),
  {"gamma", number, "1.4", "", "Ratio of specific heats", {.low = 1, .excludes_low = true}},
  {"molar_mass", number, "0.02897", "kg/mol", "Of the ideal gas", positive},
  nested("gravity", "", gravity, "Accelerations, or a potential"),
  {"heating", field, "0", "W/m^3", "Put into the gas; needs a gas that evolves"},
  {"viscosity", field, "", "m^2/s", "Kinematic; needs `evolve: flow`", non_negative},
  {"conductivity", field, "", "W/(m K)", "Thermal; needs `evolve: flow`", non_negative},
  nested("cooling", "", cooling, "Relaxation to a given temperature"),
  {"damping", field, "", "1/s", "Relaxes density and velocity to the initial state; needs `evolve: flow`", non_negative}}};

constexpr Block directions{"radiation.directions", "Over the whole sphere. Either may be rounded up to fit the grid.", {
  {"polar", count, required, "", "Angles from the axis", {.low = 2, .high = 4096}},
  {"azimuth", count, required, "", "Angles round it", {.low = 4, .high = 4096}}}};

constexpr Block radiation{"radiation", "", {
  one_of("closure", "", "m1 eddington transport", "`eddington` is P = E/3, and `transport` solves the transfer equation itself. If left out, `transport` where `time.end` is `steady`, else `m1`"),
  nested("directions", "", directions, "Of every transport solve. If left out or `auto`, they are added until the angular error is under 1%"),
  {"absorption", field, required, "1/m", "Absorption coefficient, or an opacity model", non_negative, "", &opacity},
  {"scattering", field, "0", "1/m", "Scattering coefficient, or a model other than `wsgg`", non_negative, "", &opacity},
  {"asymmetry", field, "0", "", "Mean cosine of the scattering angle", {.low = -1, .high = 1}},
  one_of("means", "grey", "grey effective", "`effective` weighs soot's absorption by the radiation's own spectrum; not with `flame`, `wsgg` or `table`"),
  {"source", field, "0", "W/m^3", "Put straight into the radiation", non_negative},
  {"speed_factor", number, "1", "", "Reduced light speed over c", share},
  {"accept_speed_factor", flag, "false", "", "Run even if `speed_factor` is small enough to change the answer"}}};

constexpr Block boundaries{"boundaries", "Each side is one condition, or a list of patches.", {
  nested("r_min", "", patch, "The inner wall: needed if `grid.r.min` is above 0, and refused on the axis"),
  nested("r_max", required, patch, "The outer wall"),
  nested("z_min", required, patch, "The lower end"),
  nested("z_max", required, patch, "The upper end")}};

constexpr Block time{"time", "Give exactly one of `end` and `steps`, and at most one of `cfl` and `step`.", {
  {"end", number, "", "s", "When to stop, or `steady` for the steady state of radiation in gas at rest", non_negative},
  {"steps", count, "", "", "Number of steps; gas steps where gas flows", {.low = 0, .high = 1e15}},
  one_of("scheme", "midpoint", "midpoint pd-ars imex-euler ars222 ars443 ssp2-332", "IMEX tableau"),
  {"cfl", number, "0.8", "", "Share of the largest stable step", share},
  {"step", number, "", "s", "A fixed step", positive},
  one_of("orbital_advection", "auto", "auto true false", "Take the mean swirl out of the limit on the step"),
  {"max_substeps", count, "10", "", "Most radiation steps per gas step", some}}};

constexpr Block solver{"solver", "", {
  {"newton_tolerance", number, "1e-11", "", "Relative residual of each cell's implicit solve", share},
  {"newton_iterations", count, "50", "", "Most iterations of that solve", some},
  {"steady_tolerance", number, "1e-8", "", "Energy imbalance at which a steady solve stops", share},
  {"steady_evaluations", count, "200000", "", "Most residual evaluations before a steady solve gives up", some}}};

constexpr Key point_name{"name", text, required, "", "Its name in the output; no two alike"};
constexpr Key point_r{"r", number, required, "m", "Radius"};
constexpr Key point_z{"z", number, required, "m", "Height"};
constexpr Key point_theta{"theta", number, "0", "rad", "Angle", angle};

constexpr Block probe{"output.probes", "Points inside the domain.", {point_name, point_r, point_z, point_theta}};

constexpr Key surface_emissivity{"emissivity", field, "1", "", "1 is black", fraction};
constexpr Key surface_conductance{"conductance", field, "", "W/(m^2 K)", "To a coolant at `temperature`, so that the surface finds its own; 0 re-radiates. Needs `closure: transport`", non_negative};

constexpr Block solid{"solids", "Opaque bodies with grey surfaces, for transport in gas at rest. The first whose `where` holds claims a cell.", {
  {"name", text, required, "", "In the report"},
  {"where", field, required, "", "Non-zero at the centres of its cells"},
  {"temperature", field, required, "K", "Of its surface, or of the coolant", kelvin},
  surface_emissivity, surface_conductance}};

constexpr Block radiometer{"output.radiometers", "Points inside the domain or on its sides.", {
  point_name, point_r, point_z, point_theta,
  {"facing", numbers, required, "", "Where it looks: (r, z, theta) components, of any length"}}};

constexpr Block output{"output", "", {
  {"directory", text, "", "", "Folder for the results, from the working directory; `results/<case name>` if left out"},
  {"every", number, "", "s", "Time between snapshots, besides the first and last", positive},
  {"snapshots", flag, "true", "", "Write snapshots"},
  {"groups", flag, "false", "", "Add each radiation group's fields to snapshots"},
  {"checkpoints", flag, "true", "", "Write checkpoints"},
  {"checkpoint_minutes", number, "30", "min", "Wall time between checkpoints, besides one at the end", non_negative},
  nested("probes", "", probe, "Points whose state goes into the history", list),
  nested("radiometers", "", radiometer, "Small surfaces whose incident flux is traced at the end", list),
  {"rays", count, "", "", "That each radiometer starts with; 0 also leaves out a moment closure's `traced_flux`. If left out, 1024 after a steady solve or with radiometers, else 0", {.low = 0, .high = 1 << 24}}}};

constexpr Block ranks{"parallel.ranks", "An axis left out is split for the least halo traffic.", {
  {"r", count, "", "", "Ranks along r", cell_count},
  {"z", count, "", "", "Ranks along z", cell_count},
  {"theta", count, "", "", "Ranks along theta", cell_count}}};

constexpr Block parallel{"parallel", "", {
  nested("ranks", "", ranks, "The split across ranks"),
  one_of("gpu_aware_mpi", "auto", "auto true false", "Hand device memory straight to MPI"),
  {"synchronous", flag, "false", "", "Wait after every launch, to find faults"},
  {"self_messages", flag, "false", "", "Has no effect; accepted because the `config` of older snapshots holds it"}}};

constexpr Block scaled{"File field: a scaled coordinate", "", {
  {"name", text, "", "", "Column or dataset; the coordinate's own name if left out"},
  {"scale", number, "1", "", "Multiplies it, to give metres or radians"}}};

constexpr Block coordinates{"File field: columns", "The file's names for the coordinates, where they differ. Each is a name, or a name and a scale.", {
  nested("r", "", scaled, "Radius", text),
  nested("z", "", scaled, "Height, along the axis", text),
  nested("theta", "", scaled, "Angle", text),
  nested("x", "", scaled, "r cos(theta), in a table without r", text),
  nested("y", "", scaled, "r sin(theta), in a table without r", text)}};

}  // namespace

constexpr Block top{"Top level", "", {
  {"constants", section, "", "", "Names for numbers, usable in every formula and in each other"},
  nested("grid", required, grid, "The cells"),
  nested("gas", "{}", gas, "The gas and what drives it"),
  nested("radiation", "", radiation, "Leave out for plain gas dynamics"),
  nested("initial", required, state, "The state at time 0"),
  nested("boundaries", required, boundaries, "The sides of the domain"),
  nested("solids", "", solid, "Steps, tubes and loads inside the domain", list),
  nested("time", required, time, "The end and the step"),
  nested("solver", "{}", solver, "Tolerances"),
  nested("output", "{}", output, "What is written"),
  nested("parallel", "{}", parallel, "MPI")}};

constexpr Block state{"initial, and type: fixed",
  "Give two of `temperature`, `density` and `pressure`; `temperature` alone is enough where density is unused.", {
  {"temperature", field, "", "K", "Of the gas; above 0 if it sets a density or pressure", kelvin},
  {"density", field, "", "kg/m^3", "Of the gas", positive},
  {"pressure", field, "", "Pa", "Of the gas", positive},
  {"velocity_r", field, "0", "m/s", "Needs `evolve: flow`"},
  {"velocity_z", field, "0", "m/s", "Needs `evolve: flow`"},
  {"velocity_theta", field, "0", "m/s", "Needs `evolve: flow`"},
  {"radiation_energy", field, "", "J/m^3", "E; a T^4 if left out", non_negative},
  {"radiation_temperature", field, "", "K", "(E/a)^(1/4), in place of `radiation_energy`", kelvin},
  {"radiation_flux_r", field, "", "W/m^2", "(4/3) v E if left out"},
  {"radiation_flux_z", field, "", "W/m^2", "(4/3) v E if left out"},
  {"radiation_flux_theta", field, "", "W/m^2", "(4/3) v E if left out"}}};

constexpr Key boundary_type = one_of("type", required, "wall reflect periodic open fixed",
                                 "`reflect` and `periodic` take no values; `fixed` takes the keys of `initial`");

constexpr Block patch{"A side or patch", "Its `type` adds the keys of that type. Its fields may use the time `t`.", {
  boundary_type,
  {"where", field, "", "", "Non-zero on this patch; the first that holds wins, and the last patch takes the rest"},
  nested("radiation", "", condition, "Another condition for the light alone"),
  when("wall", wall), when("open", open), when("fixed", state)}, true};

constexpr Block condition{"A side's own radiation", "", {
  boundary_type, when("wall", wall), when("open", open), when("fixed", state)}, true};

constexpr Block wall{"type: wall", "Free slip for gas; grey and diffuse for light.", {
  {"temperature", field, "", "K", "Needed with radiation", kelvin},
  surface_emissivity, surface_conductance}};

constexpr Block open{"type: open", "Gas and light leave freely.", {
  {"temperature", field, "0", "K", "Of the black surroundings", kelvin},
  {"pressure", field, "", "Pa", "Of the surroundings, which the gas leaves against and may enter from", positive}}};

constexpr Block opacity{"Opacity model", "Its `model` adds the keys of that model.", {
  one_of("model", required, "power_law flame wsgg table", "How the coefficient follows the gas"),
  when("power_law", power_law), when("flame wsgg", mixture), when("flame", carbon_gases), when("table", table)}, true};

constexpr Block power_law{"model: power_law", "k rho^a T^b, in 1/m.", {
  {"coefficient", number, required, "", "k, for SI density and temperature", non_negative},
  {"density_exponent", number, "0", "", "a"},
  {"temperature_exponent", number, "0", "", "b"}}};

constexpr Block mixture{"model: flame, and model: wsgg", "Planck means of the gases, or a weighted sum of grey gases.", {
  {"pressure", field, "101325", "Pa", "Total pressure", {.low = 50, .advice = "it is in Pa, not atm or bar"}},
  one_of("fractions", "mole", "mole mass", "What the gases' fractions are of"),
  {"molar_mass", field, "", "kg/mol", "Of the mixture; for `fractions: mass` alone", {.low = 0, .high = 0.5, .excludes_low = true, .advice = "it is in kg/mol, not g/mol or kg/kmol"}},
  {"h2o", field, "0", "", "Mole or mass fraction", fraction},
  {"co2", field, "0", "", "Mole or mass fraction", fraction},
  {"soot", field, "0", "", "Volume fraction", {.low = 0, .high = 0.01, .advice = "1 ppm is 1e-6"}}}};

constexpr Block carbon_gases{"model: flame alone", "", {
  {"co", field, "0", "", "Mole or mass fraction", fraction},
  {"ch4", field, "0", "", "Mole or mass fraction", fraction}}};

constexpr Block table{"model: table", "Opacity per mass against density and temperature.", {
  {"file", text, required, "", "A CSV file, from the case file's folder"},
  one_of("units", required, "si cgs", "kg/m^3 and m^2/kg, or g/cm^3 and cm^2/g"),
  {"log10", flag, "false", "", "All four columns hold base-10 logarithms"},
  nested("columns", "{}", table_columns, "The file's names for the columns")}};

constexpr Block table_columns{"model: table: columns", "", {
  {"density", text, "density", "", "Density"},
  {"temperature", text, "temperature", "", "Temperature"},
  {"planck", text, "planck", "", "Planck mean"},
  {"rosseland", text, "rosseland", "", "Rosseland mean"}}};

constexpr Block file{"File field", "Any field may be read from CSV or HDF5.", {
  {"file", text, required, "", "Path, from the case file's folder"},
  {"name", text, "", "", "Column or dataset; the key that it fills if left out"},
  {"scale", number, "1", "", "Multiplies the file's values"},
  {"offset", number, "0", "", "Added after `scale`"},
  nested("columns", "", coordinates, "Names of the coordinates"),
  {"outside", number, "", "", "The value past the data (not scaled), or `nearest`; an error if left out"}}};
// clang-format on

namespace {

std::string allowed_values(const Key& key) {
  constexpr std::array names{"number", "whole number",    "true, false", "",    "text",
                             "field",  "list of numbers", "section",     "list"};
  if (key.type == choice) return listed(split(key.choices, ' '));
  const std::string name = names.at(static_cast<std::size_t>(key.type));
  const bool bounded = key.range.low != Range{}.low && key.range.low != angle.low;
  return bounded ? name + ", " + key.range.text() : name;
}

/// A block, and after it those that it leads to and that have not been `seen`.
std::string describe(const Block& block, std::set<const Block*>& seen) {
  if (!seen.insert(&block).second) return "";
  std::string page = fmt::format("\n## {}\n\n", block.title), nested;
  if (!block.introduction.empty()) page += fmt::format("{}\n\n", block.introduction);
  page += "| Key | Value | Unit | Default | Meaning |\n|---|---|---|---|---|\n";
  for (const Key& key : block.keys) {
    if (key.block != nullptr) nested += describe(*key.block, seen);
    if (key.type == variant) continue;
    page += fmt::format("| `{}` | {} | {} | {} | {} |\n", key.name, allowed_values(key), key.unit,
                        key.fallback == "{}" ? "" : key.fallback, key.meaning);
  }
  return page + nested;
}

}  // namespace
}  // namespace lantern::input::schema

std::string lantern::key_reference() {
  using namespace input::schema;
  std::string page =
      "# Key reference\n\n"
      "Printed by `lantern keys`, from the schema that reads case files. A number may be a formula of "
      "constants; a\n"
      "field is a number, a formula of position or a file. [Case files](case-files.md) explains both.\n";
  std::set<const input::Block*> seen;
  page += describe(top, seen);
  return page + describe(file, seen);
}
