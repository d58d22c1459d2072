// A FIELD: a number, a formula or a file.
#include <fmt/core.h>

#include <algorithm>

#include "input/file_sources.hpp"
#include "input/readers.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

/// At most `most` cell centres, from the first to the last.
std::vector<double> thinned(const Grid& grid, int axis, int most) {
  const std::int64_t count = std::min(grid.cells(axis), most);
  std::vector<double> centres;
  for (std::int64_t n = 0; n < count; ++n) {
    centres.push_back(grid.centre(
        axis, static_cast<int>(n * (grid.cells(axis) - 1) / std::max<std::int64_t>(count - 1, 1))));
  }
  return centres;
}

/// The first and last points in use: enough to find a dataset's reach without reading it all on every rank.
std::vector<Place> ends(const Place& place) {
  const Lattice& points = place.points;
  std::vector<Place> found;
  for (std::size_t n = 0; n < points.size(); ++n) {
    if (!place.used.empty() && place.used[n] == 0) continue;
    if (found.size() == 2) found.pop_back();
    found.push_back({points.point(n)});
  }
  return found;
}

struct Loaded {
  std::shared_ptr<Field::Source> source;
  bool on_disk = false;
};

/// The columns of r, z, theta, x and y. One that the case names must be there.
std::vector<Column> read_coordinates(Section& section) {
  auto named = section.section("columns");
  const bool cartesian = named && (named->has("x") || named->has("y"));
  std::vector<Column> columns;
  for (const std::string_view axis : {"r", "z", "theta", "x", "y"}) {
    const bool flat = axis == "x" || axis == "y", given = named && named->has(axis);
    Column& column =
        columns.emplace_back(Column{.name = std::string(axis),
                                    .unit = axis == "theta" ? "rad" : "m",
                                    .optional = !given && !(flat && cartesian),
                                    .role = flat ? Column::Role::cartesian : Column::Role::cylindrical,
                                    .axis = axis});
    if (cartesian && !flat && axis != "z") {
      if (given) named->fail(axis, "x and y are given too; keep them, or r and theta");
      column.name = "";
    } else if (given && !named->given(axis).IsMap()) {
      column.name = named->text(axis).value_or("");
    } else if (given) {
      Section scaled = named->section(axis).value();
      column.name = scaled.text("name").value_or(column.name);
      column.scale = scaled.number("scale").value_or(1);
      if (column.scale == 0)
        scaled.fail("scale", "0 would put all points in one place; give the length of the file's unit");
    }
  }
  return columns;
}

Loaded read_file_field(Section& section, const Key& key, const Range& range, const Place& place) {
  Reading& reading = section.reading();
  const std::size_t mistakes = reading.mistakes.size();
  const auto file = section.input_file("file");
  const Column value{.name = section.text("name").value_or(std::string(key.name)),
                     .unit = key.unit,
                     .scale = section.number("scale").value_or(1),
                     .offset = section.number("offset").value_or(0)};
  FileSource::Options options{file.value_or("").string(), section.is("outside", "nearest"), {}};
  if (!options.nearest) options.outside = section.number("outside");
  if (options.outside && !range.holds(*options.outside))
    section.fail("outside", range.complaint(*options.outside));

  std::vector<Column> columns = read_coordinates(section);
  if (!section.has("name") && std::ranges::count(columns, value.name, &Column::name) > 0)
    section.fail("name", fmt::format("missing; add it, since '{}' is a coordinate in the file", value.name));
  columns.push_back(value);
  if (!file || reading.mistakes.size() > mistakes || !is_valid(reading.result.grid)) return {};

  return section.attempt("file", [&]() -> Loaded {
    const bool on_disk = is_hdf5(*file);
    if (on_disk && columns[axis_r].name.empty())
      throw input_error("an HDF5 field lies on r, z and theta; remove x and y from `columns`");
    const auto source = (on_disk ? hdf5_source : csv_source)(columns, options, reading.result.grid);
    if (options.nearest && source->misses(place.points, place.used))
      throw input_error(
          fmt::format("the points in {} cover under a tenth of the grid, with {}; check the coordinates' "
                      "units and the axis",
                      options.file, source->extent));
    reading.result.file_fields.emplace_back(section.path(""), [source] { return source->summary(); });
    return {source, on_disk};
  });
}

}  // namespace

Place interior(const Grid& grid) {
  if (!is_valid(grid)) return {};
  return {{thinned(grid, axis_r, 32), thinned(grid, axis_z, 32), thinned(grid, axis_theta, 8)}};
}

Place on_side(const Grid& grid, Side side, bool ghosts, int fineness) {
  if (!is_valid(grid)) return {.timed = true};
  Lattice points{thinned(grid, axis_r, 256 * fineness), thinned(grid, axis_z, 256 * fineness),
                 thinned(grid, axis_theta, 16 * fineness)};
  points.flatten(normal_axis(side), grid.beyond(side, ghosts ? 1 : 0));
  return {points, {}, true};
}

std::optional<Field> read_field(Section& section, std::string_view name, const Place& place,
                                const std::optional<Range>& range) {
  const YAML::Node node = section.value(name);
  if (!node) return std::nullopt;
  Reading& reading = section.reading();
  const Range allowed = range.value_or(section.key(name).range);

  return section.attempt(name, [&]() -> std::optional<Field> {
    Loaded loaded;
    if (node.IsMap()) {
      auto file = section.section(name, &schema::file);
      loaded = read_file_field(*file, section.key(name), allowed, place);
    } else if (!node.IsScalar()) {
      throw input_error("takes a number, a formula in quotes, or {file: PATH}; give one");
    } else if (node.Scalar().ends_with(".csv") || node.Scalar().ends_with(".h5")) {
      throw input_error(fmt::format("this looks like a file; write {{file: {}}}", shown(node.Scalar())));
    } else if (const auto formula = reading.formula(node.Scalar(), place.timed ? 0b1111 : 0b0111)) {
      if (formula->source->variation.none()) {
        const double value = reading.number(node.Scalar()).value();
        if (!allowed.holds(value)) throw input_error(allowed.complaint(value));
        section.record(name, fmt::format("{}", value));
        return value;
      }
      section.record(name, formula->canonical);
      loaded.source = formula->source;
    }
    if (!loaded.source) return std::nullopt;

    loaded.source->range = allowed;
    loaded.source->label = reading.origin(line_of(node)) + ": " + section.path(name);
    const Field field(loaded.source);
    if (field.depends_on_time()) reading.timed_key = section.path(name);
    for (const Place& trial : loaded.on_disk ? ends(place) : std::vector{place})
      field.sample(trial.points, trial.used);
    return field;
  });
}

Field read_flow_field(Section& section, std::string_view name, const Place& place, const Physics& physics) {
  const Field field = read_field(section, name, place).value_or(0);
  if (!field.is_zero()) physics.require_flow(section, name);
  return field;
}

}  // namespace lantern::input
