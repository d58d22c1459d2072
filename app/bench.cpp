// Times the production solver on a full cylinder, axis and walls included, with fields that vary in r, z and
// theta.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "commands.hpp"
#include "measure.hpp"
#include "report.hpp"
#include "sizing.hpp"
#include "transport/iteration.hpp"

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

constexpr const char* transport = R"yaml(
radiation: {absorption: "1 + 0.5*x*z", directions: {polar: 16, azimuth: 64}}
initial: {temperature: "1200 + 300*y*z"}
time: {end: steady}
)yaml";

/// Steps of a run in time.
struct Marching {
  Marching(const Case& problem, const Decomposition& split, const World& world, Device& device)
      : simulation(problem, split, world, device) {}

  void take(std::int64_t steps) { simulation.advance(steps, std::numeric_limits<double>::infinity()); }
  Readings timings() const { return simulation.timings(); }
  Clock clock() const { return simulation.clock(); }
  static double directions() { return 0; }

  Simulation simulation;
};

/// Iterations of a transport solve, each with its sources, its sweep and its residual.
struct Sweeping {
  Sweeping(const Case& problem, const Decomposition& split, const World& world, Device& device)
      : domain(problem, split, world, device) {
    world.together([&] { fields.emplace(domain, 1); });
    iteration.emplace(domain, *fields, ordinates::Iteration::Options{});
    iteration->set_directions(problem.radiation->directions.value_or(DirectionCount{16, 64}));
  }

  void take(std::int64_t steps) {
    const Timed timed(seconds);
    for (std::int64_t step = 0; step < steps; ++step) iteration->evaluate(false);
  }
  Readings timings() const {
    return {{"compute", seconds - domain.halo_seconds - domain.reduction_seconds},
            {"halo_wait", domain.halo_seconds},
            {"reductions", domain.reduction_seconds}};
  }
  static Clock clock() { return {}; }
  /// A cell that is cut into planes counts once.
  double directions() const {
    return domain.problem.groups() * iteration->directions().crossings() / iteration->directions().cut;
  }

  Domain domain;
  std::optional<Fields> fields;
  std::optional<ordinates::Iteration> iteration;
  double seconds = 0;
};

/// The slowest rank's seconds.
template <class Solver>
double time_steps(const World& world, Solver& solver, std::int64_t steps) {
  const Stopwatch watch;
  solver.take(steps);
  return world.max(watch.seconds());
}

template <class Solver>
std::pair<Clock, Performance> measure(const Arguments& arguments, const World& world, const Share& share,
                                      const Binding& binding) {
  Solver solver(share.problem, share.split, share.world, *binding.device);
  // Warm up until a batch is long enough to tell how many steps fill the time.
  std::int64_t steps = 1;
  time_steps(world, solver, steps);
  double seconds = 0;
  while ((seconds = time_steps(world, solver, steps)) < 0.05 * arguments.seconds) steps *= 2;
  steps = std::max<std::int64_t>(
      2, static_cast<std::int64_t>(static_cast<double>(steps) * arguments.seconds / seconds));

  const Readings before = solver.timings();
  seconds = time_steps(world, solver, steps);
  Readings timings = solver.timings();
  for (std::size_t i = 0; i < timings.size(); ++i) timings[i].second -= before[i].second;
  Performance performance = measure_performance(share, binding, static_cast<double>(steps), seconds, timings);
  performance.directions = solver.directions();
  if (arguments.independent) performance.cell_steps_per_second *= world.size();
  Clock timed = solver.clock();
  timed.step = steps;
  return {timed, performance};
}

}  // namespace

std::string bench_case(const std::string& physics, const Triple& cells) {
  const char* wall = physics == "gas" ? "{type: wall}" : "{type: wall, temperature: 1000, emissivity: 0.8}";
  const std::string text = fmt::format(fmt::runtime(cylinder), cells[axis_r], cells[axis_z],
                                       cells[axis_theta], fmt::arg("wall", wall));
  if (physics == "radiation") return text + radiation;
  if (physics == "transport") return text + transport;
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
  const bool sweeps =
      problem.radiation && problem.radiation->closure == Closure::transport && problem.time.steady;
  const auto [timed, performance] =
      (sweeps ? measure<Sweeping> : measure<Marching>)(arguments, world, {problem, split, solvers}, binding);
  if (arguments.json) {
    say(world, bench_json(arguments.physics, timed, performance));
    return Status::finished;
  }
  say(world, fmt::format("{}: {}, {}", arguments.physics, grid_text(performance.cells), split_text(split)));
  say(world, binding.map);
  say(world, sweeps ? fmt::format("{} sweeps of {:.0f} directions: {:.4g} M cell-directions/s", timed.step,
                                  performance.directions,
                                  performance.directions * performance.cell_steps_per_second / 1e6)
                    : fmt::format("{} steps of {}", timed.step, step_text(timed)));
  say(world, performance_text(performance));
  return Status::finished;
}

}  // namespace lantern
