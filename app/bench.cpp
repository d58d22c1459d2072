// Times the production solver on a full cylinder, axis and walls included, with fields that vary in r, z and
// theta.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "commands.hpp"
#include "measure.hpp"
#include "report.hpp"
#include "sizing.hpp"

namespace lantern {
namespace {

constexpr const char* cylinder = R"(
grid:
  r: {{min: 0, max: 1, cells: {}}}
  z: {{min: 0, max: 2, cells: {}}}
  theta: {{cells: {}}}
output: {{snapshots: false, checkpoints: false}}
boundaries: {{r_max: {wall}, z_min: {wall}, z_max: {wall}}}
)";

constexpr const char* radiation = R"yaml(
radiation: {absorption: "1 + 0.5*x*z"}
initial: {temperature: "1200 + 300*y*z"}
time: {steps: 1}
)yaml";

// A swirl that runs along the walls, and a pressure that sets the gas sloshing through the axis.
constexpr const char* moving_gas = R"yaml(
gas: {evolve: flow}
initial:
  density: "1 + 0.1*x*z"
  temperature: "1200 + 100*y*z"
  velocity_theta: "100*r"
  velocity_z: "50*x*z*(2 - z)"
)yaml";

// This carries on from `initial` above, with light that is cooler than the gas.
constexpr const char* coupling = R"yaml(  radiation_temperature: 1000
radiation:
  absorption: {model: power_law, coefficient: 40, density_exponent: 1, temperature_exponent: -0.5}
time: {steps: 1, max_substeps: 1}
)yaml";

/// The slowest rank's seconds.
double time_steps(const World& world, Simulation& simulation, std::int64_t steps) {
  const Stopwatch watch;
  simulation.advance(steps, std::numeric_limits<double>::infinity());
  return world.max(watch.seconds());
}

}  // namespace

std::string bench_case(const std::string& physics, const Triple& cells) {
  const char* wall = physics == "gas" ? "{type: wall}" : "{type: wall, temperature: 1000, emissivity: 0.8}";
  const std::string text = fmt::format(fmt::runtime(cylinder), cells[axis_r], cells[axis_z],
                                       cells[axis_theta], fmt::arg("wall", wall));
  if (physics == "radiation") return text + radiation;
  return text + moving_gas + (physics == "gas" ? "time: {steps: 1}\n" : coupling);
}

Status bench(const Arguments& arguments, const World& world) {
  const Binding binding = bind_device(world, arguments.device);
  Device& device = *binding.device;
  const Triple cells = arguments.cells.value_or(device.is_gpu() ? gpu_bench_cells : cpu_bench_cells);
  const Case problem = parse_case(bench_case(arguments.physics, cells), "bench", arguments.overrides);
  const World& solvers = arguments.independent ? World::alone() : world;
  const Decomposition split = choose_split(problem, solvers.size());
  require_room(problem, split, world, device);
  Simulation simulation(problem, split, solvers, device);

  // Warm up until a batch is long enough to tell how many steps fill the time.
  std::int64_t steps = 1;
  time_steps(world, simulation, steps);
  double seconds = 0;
  while ((seconds = time_steps(world, simulation, steps)) < 0.05 * arguments.seconds) steps *= 2;
  steps = std::max<std::int64_t>(
      2, static_cast<std::int64_t>(static_cast<double>(steps) * arguments.seconds / seconds));

  const Readings before = simulation.timings();
  seconds = time_steps(world, simulation, steps);
  Readings timings = simulation.timings();
  for (std::size_t i = 0; i < timings.size(); ++i) timings[i].second -= before[i].second;
  Performance performance =
      measure_performance({problem, split, solvers}, binding, static_cast<double>(steps), seconds, timings);
  if (arguments.independent) performance.cell_steps_per_second *= world.size();

  Clock timed = simulation.clock();
  timed.step = steps;
  if (arguments.json) {
    say(world, bench_json(arguments.physics, timed, performance));
    return Status::finished;
  }
  say(world, fmt::format("{}: {}, {}", arguments.physics, grid_text(performance.cells), split_text(split)));
  say(world, binding.map);
  say(world, fmt::format("{} steps of {}\n{}", steps, step_text(timed), performance_text(performance)));
  return Status::finished;
}

}  // namespace lantern
