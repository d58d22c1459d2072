#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "report.hpp"
#include "sizing.hpp"
#include "state/orbit.hpp"

namespace lantern {
namespace {

std::string output_text(const Case& problem, const Plan& plan, double steps) {
  const auto cells = static_cast<double>(problem.grid.box().cells());
  const OutputSettings& output = problem.output;
  std::string text = "no snapshots";
  double total = 0;
  if (output.snapshots) {
    double count = 2;
    if (output.every && !problem.time.steady) {
      count = 1 + std::ceil(problem.time.end.value_or(steps * plan.step_size) / *output.every * (1 - 1e-9));
    }
    const double each = 8.0 * plan.snapshot_fields * cells, mesh = 8 * 5 * cells;
    text = fmt::format("{:.0f} snapshots of {}", count, bytes_text(each));
    total = count * each + mesh;
  }
  if (output.checkpoints) {
    const double each = state_bytes_per_cell(problem) * cells;
    text += fmt::format(", checkpoints of {}", bytes_text(each));
    total += 2 * each;
  }
  return fmt::format("{}; about {} in {}", text, bytes_text(total), output.directory.string());
}

/// Each file's extent and values beside the grid's extent, where a wrong unit or axis shows.
std::string files_text(const Case& problem) {
  if (problem.file_fields.empty()) return "";
  std::string text = "\nFiles:      the grid has";
  for (const int axis : {axis_r, axis_z, axis_theta}) {
    const std::vector<double>& faces = problem.grid.faces[axis];
    text += fmt::format("{} {} from {:.7g} to {:.7g}", axis == axis_r ? "" : ",", axis_names[axis],
                        faces.front(), faces.back());
  }
  for (const auto& [key, summary] : problem.file_fields) text += fmt::format("\n  {}: {}", key, summary());
  return text;
}

std::string steps_text(const Case& problem, const Plan& plan, double steps) {
  if (problem.time.steady) return "none: a steady solve";
  if (!std::isfinite(plan.step_size)) return "as many as the error estimate needs";
  // An hour's work for a workstation, in cell-steps; a small grid's step costs about as much as a thousand
  // cells'.
  constexpr double hour = 2e11, least_cells = 1000;
  const double work =
      steps * plan.substeps * problem.groups() * std::max<double>(problem.grid.box().cells(), least_cells);
  const bool waits_for_light = problem.marches_light() && problem.gas.evolve != Evolve::none && work > hour;
  return fmt::format("{:.0f} at that step{}", steps,
                     waits_for_light
                         ? ", which may take hours; radiation.closure: transport steps at the pace of the gas"
                         : "");
}

std::string plan_text(const Arguments& arguments, int ranks) {
  const Case problem = load_case(arguments.case_file, arguments.overrides);
  const Decomposition split = choose_split(problem, ranks);
  // Several ranks may be meant for other machines, so only what no machine could give a rank is refused.
  const double available = ranks == 1 ? machine_bytes() : std::max(machine_bytes(), 1e12);
  const char* where =
      ranks == 1 ? "on this machine (--ranks plans for a cluster)" : "for a rank on the largest nodes";
  const double host = host_bytes(problem, split);
  require_memory(problem, bytes_per_rank(problem, split) + host, available, where);
  const Plan plan = make_plan(problem, split);
  const Clock start{.step_size = plan.step_size, .substeps = plan.substeps};
  require_feasible_steps(problem, start);

  const double steps = steps_left(problem, start);
  return fmt::format(
      R"({} is valid.
Grid:       {}
Split:      {}
Memory:     {} per rank on its GPU and {} on the host, or {} on a CPU
Time step:  {}
Steps:      {}
Output:     {}{})",
      arguments.case_file, grid_text(problem.grid.box().end), split_text(split),
      bytes_text(plan.bytes_per_rank), bytes_text(host), bytes_text(plan.bytes_per_rank + host),
      !std::isfinite(plan.step_size)
          ? "chosen as the run goes"
          : step_text(start) + (Orbit(problem).speeds.empty() ? "" : ", with orbital advection"),
      steps_text(problem, plan, steps), output_text(problem, plan, steps), files_text(problem));
}

std::string faces_text(const Arguments& arguments) {
  const auto faces = load_case(arguments.case_file, arguments.overrides, Extent::grid).grid.faces;
  return nlohmann::json{{"r", faces[axis_r]}, {"z", faces[axis_z]}, {"theta", faces[axis_theta]}}.dump();
}

}  // namespace

Status check(const Arguments& arguments, const World& world) {
  world.on_root([&] {
    say(world, arguments.faces ? faces_text(arguments)
                               : plan_text(arguments, arguments.ranks.value_or(world.size())));
  });
  return Status::finished;
}

}  // namespace lantern
