// The masses, viscosity, conduction, cooling and damping of the section gas.
#include "input/readers.hpp"

namespace lantern::input {
namespace {

void check_mass(const Section& section, const Grid& grid, const PointMass& mass) {
  if (mass.r == 0) return;
  const double copies = 2 * pi / grid.extent(axis_theta);
  const auto within = [&](int axis, double position) {
    return position >= grid.ghost_centre(axis, -2) &&
           position <= grid.ghost_centre(axis, grid.cells(axis) + 1);
  };
  if (grid.cells(axis_theta) == 1) {
    section.fail("r", "a mass off the axis is not axisymmetric; give grid.theta.cells, or set r to 0");
  } else if (std::abs(copies - std::round(copies)) > 1e-6 * copies) {
    section.fail("r", "a wedge repeats this mass round the circle; make its angle 2 pi over a whole number");
  } else if (mass.softening == 0 && within(axis_r, mass.r) && within(axis_z, mass.z)) {
    section.fail("softening",
                 "a mass among the cells has no finite pull without it; give a cell's width or more");
  }
}

PointMass read_mass(Section& section) {
  const Grid& grid = section.reading().result.grid;
  const auto read = [&](std::string_view name) { return section.number(name).value_or(0); };
  const std::size_t mistakes = section.reading().mistakes.size();
  const bool flat = is_valid(grid) && grid.cells(axis_z) == 1;
  const PointMass mass{.gm = read("gm"),
                       .r = read("r"),
                       .z = section.number("z").value_or(flat ? grid.centre(axis_z, 0) : 0),
                       .theta = read("theta"),
                       .angular_velocity = read("angular_velocity"),
                       .softening = read("softening")};
  if (is_valid(grid) && section.reading().mistakes.size() == mistakes) check_mass(section, grid, mass);
  return mass;
}

}  // namespace

void read_masses(Section& gravity, const Physics& physics) {
  std::vector<PointMass>& masses = gravity.reading().result.gas.masses;
  for (Section& entry : gravity.entries("masses")) masses.push_back(read_mass(entry));
  if (!masses.empty()) physics.require_flow(gravity, "masses");
}

void read_gas_terms(Section& section, const Place& place, const Physics& physics) {
  GasSettings& gas = section.reading().result.gas;
  gas.viscosity = read_flow_field(section, "viscosity", place, physics);
  gas.conductivity = read_flow_field(section, "conductivity", place, physics);
  gas.damping = read_flow_field(section, "damping", place, physics);
  if (auto cooling = section.section("cooling")) {
    gas.cooling = {.temperature = read_field(*cooling, "temperature", place).value_or(1),
                   .time = read_field(*cooling, "time", place).value_or(0)};
    physics.require_flow(section, "cooling");
  }
}

}  // namespace lantern::input
