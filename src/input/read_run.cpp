// The sections that steer a run: time, solver, output and parallel.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "input/readers.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

constexpr int default_rays = 1024;

void check_steady(const Section& time, const Physics& physics) {
  if (!physics.radiation || physics.flows()) {
    time.fail("end", "a steady solve needs radiation and a gas at rest; give an end time in seconds");
  } else if (const std::string& key = time.reading().timed_key; !key.empty()) {
    time.fail(
        "end",
        fmt::format("there is no steady state while {} uses the time t; give an end time in seconds", key));
  }
}

/// The coordinate moved into the domain, if round-off or whole turns are all that keep it out.
std::optional<double> inside(const Grid& grid, int axis, double position) {
  const double low = grid.faces[axis].front();
  const double high = grid.faces[axis].back();
  const double slack = 1e-12 * (std::abs(low) + std::abs(high));
  const auto holds = [&] { return position >= low - slack && position <= high + slack; };
  if (axis == axis_theta && !holds()) position -= 2 * pi * std::floor((position - low) / (2 * pi));
  return holds() ? std::optional(std::clamp(position, low, high)) : std::nullopt;
}

Probe read_point(Section& section, std::set<std::string>& names) {
  const Grid& grid = section.reading().result.grid;
  Probe point{section.own_name(names)};
  for (int axis = 0; axis < 3; ++axis) {
    const auto position = section.number(axis_names[axis]);
    if (!position || !is_valid(grid)) continue;
    if (const auto moved = inside(grid, axis, *position)) {
      point.position[axis] = *moved;
    } else {
      section.fail(axis_names[axis],
                   fmt::format("{} is outside the domain; put it between {} and {}", *position,
                               grid.faces[axis].front(), grid.faces[axis].back()));
    }
  }
  return point;
}

std::array<double, 3> read_facing(Section& section) {
  const auto given = section.numbers("facing");
  if (!given) return {};
  const std::vector<double>& facing = *given;
  const double length = facing.size() == 3 ? std::hypot(facing[0], facing[1], facing[2]) : 0;
  if (length > 0) return {facing[0] / length, facing[1] / length, facing[2] / length};
  section.fail("facing", "is not a direction; give its (r, z, theta) components, like [-1, 0, 0]");
  return {};
}

}  // namespace

void read_time(Section& top, const Physics& physics) {
  auto section = top.section("time");
  if (!section) return;
  TimeSettings& time = top.reading().result.time;
  section->keep_one_of("end", "steps");
  section->keep_one_of("cfl", "step");
  if (!section->has("end") && !section->has("steps")) {
    section->fail("end", "missing; give it in seconds or as steady, or give steps");
  }
  time.steady = section->is("end", "steady");
  if (time.steady) {
    check_steady(*section, physics);
  } else if (const std::string end = section->has("end") ? section->given("end").Scalar() : "";
             nearest(end, {"steady"}) && !top.reading().constants.contains(end)) {
    section->fail("end", shown(end) + " is not allowed; did you mean 'steady'?");
  } else {
    time.end = section->number("end");
  }
  if (const auto steps = section->number("steps")) time.steps = static_cast<std::int64_t>(*steps);
  time.scheme = static_cast<Scheme>(section->choice("scheme").value_or(0));
  time.step = section->number("step");
  time.cfl = (time.step ? parse_number(section->key("cfl").fallback) : section->number("cfl")).value_or(0);
  time.orbital_advection = section->flag_or_auto("orbital_advection");
  time.max_substeps = section->integer("max_substeps").value_or(0);
}

void read_solver(Section& top) {
  auto section = top.section("solver");
  if (!section) return;
  SolverSettings& solver = top.reading().result.solver;
  solver.newton_tolerance = section->number("newton_tolerance").value_or(0);
  solver.newton_iterations = section->integer("newton_iterations").value_or(0);
  solver.steady_tolerance = section->number("steady_tolerance").value_or(0);
  solver.steady_evaluations = section->integer("steady_evaluations").value_or(0);
}

void read_output(Section& top, const Physics& physics) {
  auto section = top.section("output");
  if (!section) return;
  Case& result = top.reading().result;
  OutputSettings& output = result.output;
  output.directory = section->text("directory").value_or("results/" + result.name);
  result.settings.erase("output.directory");
  output.every = section->number("every");
  output.snapshots = section->flag("snapshots");
  output.groups = section->flag("groups");
  output.checkpoints = section->flag("checkpoints");
  output.checkpoint_minutes = section->number("checkpoint_minutes").value_or(0);

  std::set<std::string> names;
  for (Section& entry : section->entries("probes")) output.probes.push_back(read_point(entry, names));
  names.clear();
  for (Section& entry : section->entries("radiometers")) {
    const Probe point = read_point(entry, names);
    output.radiometers.push_back({point.name, point.position, read_facing(entry)});
  }

  const bool radiometers = !output.radiometers.empty();
  output.rays = section->integer("rays").value_or(result.time.steady || radiometers ? default_rays : 0);
  section->record("rays", std::to_string(output.rays));
  if (radiometers || output.rays > 0)
    physics.require_radiation(*section, radiometers ? "radiometers" : "rays");
  if (physics.radiation && radiometers && output.rays == 0) {
    section->fail("rays", "radiometers are read by tracing rays; give some, or remove the radiometers");
  }
}

void read_parallel(Section& top) {
  auto section = top.section("parallel");
  if (!section) return;
  ParallelSettings& parallel = top.reading().result.parallel;
  if (auto ranks = section->section("ranks")) {
    for (int axis = 0; axis < 3; ++axis) parallel.ranks[axis] = ranks->integer(axis_names[axis]).value_or(0);
  }
  parallel.gpu_aware_mpi = section->flag_or_auto("gpu_aware_mpi");
  parallel.synchronous = section->flag("synchronous");
}

}  // namespace lantern::input
