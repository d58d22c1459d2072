#include <algorithm>
#include <set>

#include "input/readers.hpp"

namespace lantern::input {
namespace {

/// Looks at every cell, an angle at a time, until each solid and the gas have one.
void require_cells(const std::vector<Section>& sections, const Case& result) {
  const Grid& grid = result.grid;
  std::set<int> found;
  for (int theta = 0; theta < grid.cells(axis_theta) && found.size() <= sections.size(); ++theta) {
    const Lattice plane{
        grid.centres(axis_r, grid.box()), grid.centres(axis_z, grid.box()), {grid.centre(axis_theta, theta)}};
    for (const int owner : owners_at(result.solids, plane)) found.insert(owner);
  }
  for (int n = 0; n < std::ssize(sections); ++n) {
    if (found.contains(n)) continue;
    sections[n].fail("where",
                     "this solid claims no cell: it holds at no cell centre that is still free; check its "
                     "units, refine the grid, or remove the solid");
  }
  if (!found.contains(-1))
    sections.back().fail("where", "the solids claim every cell; leave some for the gas");
}

}  // namespace

std::optional<Field> read_conductance(Section& section, const Place& place) {
  const std::optional<RadiationSettings>& radiation = section.reading().result.radiation;
  if (section.has("conductance") && (!radiation || radiation->closure != Closure::transport))
    section.fail(
        "conductance",
        "a wall finds its own temperature only under radiation.closure: transport; set that, or remove this");
  return read_field(section, "conductance", place);
}

void read_solids(Section& top, const Physics& physics) {
  std::vector<Section> sections = top.entries("solids");
  if (sections.empty()) return;
  Case& result = top.reading().result;
  if (!result.radiation || result.radiation->closure != Closure::transport) {
    top.fail("solids", "solids need radiation.closure: transport; set that, or remove them");
  } else if (physics.flows()) {
    top.fail("solids", "gas cannot flow round solids; use gas.evolve: none or temperature, or remove them");
  }

  const std::size_t mistakes = top.reading().mistakes.size();
  std::set<std::string> names;
  for (Section& section : sections) {
    Solid solid;
    solid.name = section.own_name(names);
    solid.where = read_field(section, "where", interior(result.grid)).value_or(0);
    const Place surface{.timed = true};  // its values need hold there alone, and are checked as they are used
    solid.temperature = read_field(section, "temperature", surface).value_or(0);
    solid.emissivity = read_field(section, "emissivity", surface).value_or(1);
    solid.conductance = read_field(section, "conductance", surface);
    result.solids.push_back(std::move(solid));
  }
  if (top.reading().mistakes.size() == mistakes && is_valid(result.grid) &&
      result.grid.box().cells() <= 1U << 30U)
    require_cells(sections, result);
}

}  // namespace lantern::input
