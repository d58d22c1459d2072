#include "sizing.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "output/capture.hpp"
#include "report.hpp"
#include "state/orbit.hpp"

namespace lantern {
namespace {

/// The key of the axis with the most cells.
std::string longest_axis_key(const Grid& grid) {
  const Triple cells = grid.box().end;
  return fmt::format("grid.{}.cells", axis_names[std::ranges::max_element(cells) - cells.begin()]);
}

}  // namespace

Decomposition choose_split(const Case& problem, int ranks) {
  const Grid& grid = problem.grid;
  // Orbital advection would send whole rings to and fro.
  if (Triple whole = problem.parallel.ranks;
      ranks > 1 && whole[axis_theta] == 0 && !Orbit(problem).speeds.empty()) {
    whole[axis_theta] = 1;
    if (const auto split = Decomposition::choose(grid, ranks, whole)) return *split;
  }
  if (const auto split = Decomposition::choose(grid, ranks, problem.parallel.ranks)) return *split;
  const std::string rule =
      fmt::format("{} cannot be split over {}, with at least {} cells each along a split axis",
                  grid_text(grid.box().end), count_text(ranks, "rank"), Decomposition::least_cells);
  if (Decomposition::choose(grid, ranks)) {
    throw input_error(
        fmt::format("{}: as asked, {}; make the counts multiply to {}, or leave parallel.ranks out",
                    problem.locate("parallel.ranks"), rule, ranks));
  }
  int fewer = ranks - 1;
  while (!Decomposition::choose(grid, fewer)) --fewer;
  throw input_error(fmt::format("{}: too many ranks: {}; use {}, or more cells",
                                problem.locate(longest_axis_key(grid)), rule, count_text(fewer, "rank")));
}

double state_bytes_per_cell(const Case& problem) {
  const bool given = problem.gas.evolve == Evolve::none;
  const int opacities = !opacity_changes(problem) ? 0 : given ? 2 : 1;
  return 8.0 * ((given ? 0 : Gas::count) + (Light::count + opacities) * problem.groups() +
                (problem.steps_by_transport() ? 1 + problem.groups() : 0));
}

double host_bytes(const Case& problem, const Decomposition& split) {
  // A gas that does not evolve is kept on the host: at most its density, pressure and temperature.
  const auto is_gas = [](const OutputField& field) { return field.quantity <= Quantity::temperature; };
  const std::vector<OutputField> fields = output_fields(problem);
  const auto kept = problem.gas.evolve == Evolve::none
                        ? 8.0 * static_cast<double>(std::ranges::count_if(fields, is_gas))
                        : 0;
  const double snapshot =
      problem.output.snapshots || problem.output.rays > 0 ? 8.0 * static_cast<double>(fields.size()) : 0;
  // Any run may be told to stop with a checkpoint. A split in z is copied once more, into whole rows.
  const double state = state_bytes_per_cell(problem);
  const double rows = split.ranks()[axis_z] > 1 ? std::max(snapshot, state) : 0;
  return (kept + std::max(snapshot - kept, state) + rows) *
         static_cast<double>(split.box(split.rank_count() - 1).cells());
}

double machine_bytes() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

void require_memory(const Case& problem, double needed, double available, const std::string& where) {
  if (needed <= available) return;
  throw input_error(
      fmt::format("{}: {} need at least {} of memory, but there is only {} {}; use fewer cells, or more "
                  "ranks on more nodes",
                  problem.locate(longest_axis_key(problem.grid)), grid_text(problem.grid.box().end),
                  bytes_text(needed), bytes_text(available), where));
}

void require_room(const Case& problem, const Decomposition& split, const World& world, const Device& device) {
  const int on_node = world.node().size();
  world.together([&] {
    const double solver = bytes_per_rank(problem, split), host = host_bytes(problem, split);
    if (device.is_gpu())
      require_memory(problem, solver, static_cast<double>(device.free_bytes()), "free on the GPU");
    require_memory(problem, (device.is_gpu() ? host : solver + host) * on_node, machine_bytes(),
                   "on this node");
  });
}

double steps_left(const Case& problem, const Clock& clock) {
  const TimeSettings& time = problem.time;
  double steps = std::numeric_limits<double>::infinity();
  if (time.end) {
    const double stride = std::min(clock.step_size, problem.output.every.value_or(clock.step_size));
    steps = std::ceil((*time.end - clock.time) / stride * (1 - 1e-12));
  }
  return time.steps ? std::min(steps, static_cast<double>(*time.steps - clock.step)) : steps;
}

void require_feasible_steps(const Case& problem, const Clock& clock) {
  if (problem.time.steady || problem.steps_by_transport()) return;
  const double steps = steps_left(problem, clock);
  if (steps < 1e12) return;
  const bool by_output = problem.time.end && problem.output.every && *problem.output.every < clock.step_size;
  const char* key = by_output ? "output.every" : problem.time.end ? "time.end" : "time.steps";
  const char* fix = "end sooner";
  if (problem.radiation) fix = "end sooner, use `end: steady`, or lower radiation.speed_factor";
  if (problem.radiation && problem.gas.evolve != Evolve::none)
    fix = "use radiation.closure: transport, whose steps follow the gas";
  if (by_output) fix = "write snapshots less often";
  throw input_error(fmt::format("{}: the run would take {:.2g} steps of {:.3g} s and never finish; {}",
                                problem.locate(key), steps,
                                by_output ? *problem.output.every : clock.step_size, fix));
}

}  // namespace lantern
