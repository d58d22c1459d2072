#include <fmt/core.h>

#include <algorithm>

#include "input/limits.hpp"
#include "input/readers.hpp"

namespace lantern::input {
namespace {

/// Which of gas and light a condition is for.
struct Serves {
  bool gas, light;
};

Condition read_condition(Section& section, int variant, Side side, const std::vector<char>& used,
                         const Physics& physics, Serves serves) {
  const auto type = static_cast<BoundaryType>(variant);
  Place place = on_side(section.reading().result.grid, side, type == BoundaryType::fixed);
  place.used = used;
  Condition condition;
  condition.type = type;
  condition.emissivity = 1;
  if (type == BoundaryType::wall || type == BoundaryType::open) {
    if (type == BoundaryType::wall && serves.light && !section.has("temperature")) {
      section.fail("temperature",
                   "missing; give the wall's temperature in K, or 0 for one that does not emit");
    }
    condition.temperature = read_field(section, "temperature", place).value_or(0);
  }
  if (type == BoundaryType::wall) condition.emissivity = read_field(section, "emissivity", place).value_or(1);
  if (type == BoundaryType::wall) condition.conductance = read_conductance(section, place);
  if (type == BoundaryType::open) condition.pressure = read_field(section, "pressure", place);
  if (type == BoundaryType::fixed) {
    const Needs needs = serves.gas ? Needs::everything : serves.light ? Needs::light : Needs::nothing;
    condition.outside = read_state(section, place, physics, needs);
  }
  return condition;
}

void check_periodic(const Section& section, const Patch& patch, Side side, bool alone) {
  const bool gas = patch.gas.type == BoundaryType::periodic;
  const bool light = patch.light.type == BoundaryType::periodic;
  if (!gas && !light) return;
  if (normal_axis(side) == axis_r) {
    section.fail("type", "r cannot be periodic, since its two sides differ in area; use reflect");
  } else if (!alone) {
    section.fail("type", "a patch cannot be periodic; make the whole side so, or use another type");
  } else if (gas != light) {
    section.fail("radiation", "a side is periodic for gas and light alike; remove this");
  }
}

/// Looks at every face, an angle at a time, until each patch has one.
void require_faces(const std::vector<Section>& sections, const std::vector<Patch>& patches, Side side) {
  const Lattice faces = on_side(sections[0].reading().result.grid, side, false, limits::axis_cells).points;
  if (faces.size() == 0 || faces.size() > 1U << 30U)
    return;  // the grid is wrong or too large, and has its own message
  std::vector<char> has_face(patches.size());
  for (const double theta : faces.theta) {
    for (const int owner : owners_at(patches, {faces.r, faces.z, {theta}})) has_face[owner] = 1;
    if (std::ranges::count(has_face, 0) == 0) return;
  }
  for (std::size_t n = 0; n < patches.size(); ++n) {
    if (has_face[n] != 0) continue;
    sections[n].fail(patches[n].where ? "where" : "",
                     patches[n].where ? "this patch claims no face: it holds at no face centre that is still "
                                        "free; check its units, refine the grid, or remove the patch"
                                      : "this patch claims no face, since those before it take them all; "
                                        "check their `where`, or remove it");
  }
}

/// Gives no patches if a type is wrong.
std::vector<Patch> read_side(Section& boundaries, Side side, const Physics& physics) {
  std::vector<Section> sections = boundaries.entries(side_names[side]);
  if (sections.empty()) boundaries.fail(side_names[side], "has no condition; give one, like {type: open}");
  Place place = on_side(boundaries.reading().result.grid, side);
  std::vector<char> free(place.points.size(), 1);
  std::vector<Patch> patches;
  const std::size_t mistakes = boundaries.reading().mistakes.size();
  for (Section& section : sections) {
    const auto type = section.variant();
    if (!type) {
      std::ranges::fill(free, 0);
      continue;
    }
    Patch patch;
    if (&section != &sections.back()) {
      if (!section.has("where"))
        section.fail("where", "missing; every patch but the last needs one, like \"r < 0.1\"");
      patch.where = read_field(section, "where", {place.points});
      if (!patch.where) std::ranges::fill(free, 0);
    } else if (sections.size() == 1 && section.has("where")) {
      section.fail("where",
                   "nothing covers the rest of the side; make a list of patches, the last without where");
    } else {
      read_field(section, "where", {});  // checked, though the last patch takes the rest whatever it says
    }
    place.used = claim(patch.where, place.points, free);  // its values need hold there alone
    const bool own_light = section.has("radiation");
    patch.gas = patch.light = read_condition(section, *type, side, place.used, physics,
                                             {physics.flows(), physics.radiation && !own_light});
    physics.require_radiation(section, "radiation");
    if (auto light = section.section("radiation")) {
      if (const auto own = light->variant())
        patch.light = read_condition(*light, *own, side, place.used, physics, {false, true});
    }
    check_periodic(section, patch, side, sections.size() == 1);
    patches.push_back(std::move(patch));
  }
  if (patches.size() < sections.size()) patches.clear();
  if (patches.size() > 1 && boundaries.reading().mistakes.size() == mistakes)
    require_faces(sections, patches, side);
  return patches;
}

}  // namespace

void read_boundaries(Section& top, const Physics& physics) {
  auto section = top.section("boundaries");
  if (!section) return;
  Case& result = top.reading().result;
  for (const Side side : all_sides) {
    if (side != r_min || section->has("r_min")) result.boundaries[side] = read_side(*section, side, physics);
  }
  if (!result.grid.faces[axis_r].empty() && result.grid.has_axis() == section->has("r_min")) {
    section->fail("r_min", result.grid.has_axis()
                               ? "the grid starts on the axis, which needs no condition; remove this"
                               : "missing; add it, since grid.r.min is above 0");
  }
  const auto periodic = [&](Side side) {
    return result.boundaries[side][0].gas.type == BoundaryType::periodic;
  };
  if (result.boundaries[z_min].empty() || result.boundaries[z_max].empty() ||
      periodic(z_min) == periodic(z_max))
    return;
  const Side lone = periodic(z_min) ? z_min : z_max;
  if (result.boundaries[lone].size() > 1) return;
  section->fail(side_names[lone],
                fmt::format("only one side of the pair is periodic; make {} periodic too, or neither",
                            side_names[lone == z_min ? z_max : z_min]));
}

}  // namespace lantern::input
