#include <fmt/core.h>

#include "commands.hpp"
#include "measure.hpp"
#include "output/checkpoint.hpp"
#include "output/identity.hpp"
#include "output/names.hpp"
#include "pacer.hpp"
#include "recorder.hpp"
#include "report.hpp"
#include "schedule.hpp"
#include "sizing.hpp"

namespace lantern {
namespace {

std::string advice(const SteadyProgress& failed) {
  if (!failed.cause.empty()) return failed.cause;
  return failed.stalled ? "it has stopped falling, so raise that, or check that the heat has a way out"
                        : "raise that, or solver.steady_evaluations";
}

/// One launch's share of a run, from the first output to the summary.
class Job {
 public:
  Job(const Arguments& arguments, const Share& share, const Folder& folder, Simulation& simulation,
      const Binding& binding)
      : arguments_(arguments),
        share_(share),
        folder_(folder),
        simulation_(simulation),
        binding_(binding),
        output_(share, folder, simulation, *binding.device) {
    summary_.name = problem_.name;
  }

  Status run() {
    try {
      return solve() ? finish() : interrupt();
    } catch (const std::exception&) {
      fail(current_error());
    }
  }

 private:
  /// False if it stopped early.
  bool solve() {
    measure();  // so that a summary can be written whatever happens next
    if (folder_.checkpoint().empty()) {
      if (!problem_.time.steady) output_.history_row();
      output_.snapshot();
    }
    Pacer pacer(arguments_, share_, output_);
    solving_ = {};
    const bool done = problem_.time.steady ? converge(pacer) : march(pacer);
    solve_seconds_ = solving_.seconds();
    if (!done) summary_.message = "stopped by " + pacer.stop_reason();
    return done;
  }

  bool march(Pacer& pacer) {
    while (!at_end(problem_.time, clock_)) {
      const std::int64_t from = clock_.step, row = next_history_step(problem_, from);
      const std::int64_t to = std::min({from + pacer.batch(), row, problem_.time.steps.value_or(row)});
      const double until = next_stop(problem_, clock_.time, output_.last_snapshot_time());
      simulation_.advance(to - from, until);
      if (at_end(problem_.time, clock_)) break;
      if (clock_.step == row || clock_.time >= until) output_.history_row();
      if (clock_.time >= until) output_.snapshot();
      if (clock_.step == row) judge_slow_light();
      if (!pacer.carry_on(clock_.step - from)) return false;
      if (pacer.progress_due()) say(world_, progress_text());
    }
    judge_slow_light();
    return true;
  }

  /// The state is sound, so the run may go on from it with another factor.
  void judge_slow_light() {
    const std::optional<std::string> objection = simulation_.objection_to_slow_light();
    if (!objection) return;
    output_.checkpoint();
    output_.flush();
    throw numerics_error(*objection);
  }

  std::string progress_text() const {
    const double left = steps_left(problem_, clock_), taken = static_cast<double>(clock_.step - first_.step);
    const double done = problem_.time.end
                            ? clock_.time / *problem_.time.end
                            : static_cast<double>(clock_.step) / (static_cast<double>(clock_.step) + left);
    const double rate = taken / solving_.seconds();
    return fmt::format("{:5.1f}%  step {}  time {:.5g} s  dt {:.3g} s  {:.4g} M cell-steps/s  {} left",
                       100 * done, clock_.step, clock_.time, clock_.step_size,
                       rate * static_cast<double>(problem_.grid.box().cells()) / 1e6,
                       duration_text(left / rate));
  }

  bool converge(Pacer& pacer) {
    const double tolerance = problem_.solver.steady_tolerance;
    std::optional<double> first_imbalance;
    summary_.steady = simulation_.solve_steady([&](const SteadyProgress& progress) {
      summary_.steady = progress;
      if (!first_imbalance) first_imbalance = progress.imbalance;
      if (pacer.progress_due()) {
        // The imbalance falls roughly exponentially.
        const double done = std::log(*first_imbalance / progress.imbalance),
                     left = std::log(progress.imbalance / tolerance);
        const std::string estimate =
            done > 0 && left > 0 ? "  about " + duration_text(solving_.seconds() * left / done) + " left"
                                 : "";
        say(world_, fmt::format("evaluation {}  imbalance {:.2e}{}", progress.evaluations, progress.imbalance,
                                estimate));
      }
      return pacer.carry_on(1);
    });
    if (problem_.radiation->closure == Closure::transport) summary_.transport = summary_.steady;
    if (summary_.steady->converged) return true;
    if (!pacer.stop_reason().empty()) return false;
    if (summary_.steady->imbalance <= tolerance) {
      throw numerics_error(
          "the steady solve did not converge: it was still adding directions when it had used up "
          "solver.steady_evaluations; raise that");
    }
    throw numerics_error(fmt::format(
        "the steady solve did not converge: the imbalance is {:.2g} after {} residual evaluations, and "
        "solver.steady_tolerance is {:.2g}; {}",
        summary_.steady->imbalance, summary_.steady->evaluations, tolerance, advice(*summary_.steady)));
  }

  Status finish() {
    output_.history_row();
    if (problem_.radiation && problem_.output.rays > 0) {
      const Stopwatch watch;
      const Tracing tracing = simulation_.trace_rays();
      summary_.radiometers = tracing.radiometers;
      if (tracing.solve && tracing.solve->converged) summary_.transport = tracing.solve;
      if (tracing.solve && !tracing.solve->converged) {
        summary_.message =
            "No traced_flux and no radiometers, since transport through the last state did not settle: " +
            advice(*tracing.solve);
        say(world_, summary_.message);
      }
      ray_seconds_ = watch.seconds();
    }
    summary_.walls = measure_walls(share_, output_.last_snapshot());
    if (problem_.output.checkpoints) output_.checkpoint();
    conclude(problem_.time.steady ? "steady" : "finished");
    const std::string reached =
        problem_.time.steady ? "Steady"
                             : fmt::format("Finished at step {}, time {:.6g} s,", clock_.step, clock_.time);
    say(world_, fmt::format("{} after {}. Results are in {}", reached, duration_text(summary_.wall_seconds),
                            folder_.path().string()));
    return Status::finished;
  }

  // Even with checkpoints off: the status promises one, and a job that requeues itself would never end.
  Status interrupt() {
    output_.checkpoint();
    conclude("interrupted");
    say(world_,
        fmt::format("Interrupted at step {}, time {:.6g} s: {}. A checkpoint is in {}; go on with --resume",
                    clock_.step, clock_.time, summary_.message, folder_.path().string()));
    return Status::interrupted;
  }

  void conclude(const char* status) {
    output_.flush();
    measure();
    summary_.status = status;
    world_.together([&] { write_summary(); });
    say(world_, results_text(summary_, problem_) + performance_text(summary_.performance));
  }

  /// Keeps what it can, but no further failure may hide the first.
  [[noreturn]] void fail(const Error& error) {
    summary_.status = "failed";
    summary_.message = error.what();
    try {
      // Only this kind is sure to have reached every rank.
      if (error.status() == Status::numerics) {
        solve_seconds_ = solving_.seconds();
        output_.failure();
        summary_.message +=
            fmt::format("\nThe state is kept in {}", (folder_.path() / names::failure).string());
        measure();
      }
    } catch (const Error& second) {
      if (second.status() != Status::numerics) summary_.message += fmt::format("\nAlso: {}", second.what());
    }
    try {
      write_summary();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): most likely the same full disk
    }
    throw Error(error.status(), summary_.message);
  }

  void measure() {
    Readings timings = simulation_.timings();
    timings.emplace_back("output", output_.seconds());
    if (ray_seconds_ > 0) timings.emplace_back("rays", ray_seconds_);
    timings.emplace_back("setup", setup_seconds_);
    // A step has two stages, each with one residual.
    const double steps = summary_.steady ? 0.5 * static_cast<double>(summary_.steady->evaluations)
                                         : static_cast<double>(clock_.step - first_.step);
    summary_.performance = measure_performance(share_, binding_, steps, solve_seconds_, timings);
    if (const auto work = simulation_.transport_work()) summary_.transport = work;
    summary_.totals = simulation_.totals();
    summary_.emission_out_of_range = simulation_.emission_out_of_range();
  }

  void write_summary() {
    summary_.clock = clock_;
    summary_.wall_seconds = arguments_.launch.seconds();
    if (world_.is_root()) write_text(folder_.path() / names::summary, to_json(summary_));
  }

  const Arguments& arguments_;
  Share share_;
  const Case& problem_ = share_.problem;
  const World& world_ = share_.world;
  const Folder& folder_;
  Simulation& simulation_;
  const Binding& binding_;
  const Clock& clock_ = simulation_.clock();
  Clock first_ = clock_;
  double setup_seconds_ = arguments_.launch.seconds(), solve_seconds_ = 0, ray_seconds_ = 0;
  Stopwatch solving_;
  Recorder output_;
  Summary summary_;
};

void require_end_ahead(const Case& problem, const Clock& clock) {
  const TimeSettings& time = problem.time;
  const bool past_time = time.end && clock.time > *time.end;
  if (!past_time && !(time.steps && clock.step > *time.steps)) return;
  throw input_error(
      fmt::format("{}: the checkpoint is already at step {}, time {} s; end later, or use --overwrite",
                  problem.locate(past_time ? "time.end" : "time.steps"), clock.step, clock.time));
}

std::filesystem::path output_path(const Arguments& arguments, const Case& problem) {
  return arguments.output.empty() ? problem.output.directory.string() : arguments.output;
}

/// A run goes on with the methods that it began with, though their defaults have since changed.
Case load_case_to_run(const Arguments& arguments, const World& world) {
  Case problem;
  std::vector<std::string> overrides = arguments.overrides;
  world.together([&] { problem = load_case(arguments.case_file, overrides); });
  require_one_case(problem, world);
  if (arguments.reuse != Reuse::resume) return problem;
  for (const std::string key : {"radiation.closure", "time.scheme"}) {
    if (problem.origins.contains(key) || !problem.settings.contains(key)) continue;
    const auto stored = stored_setting(output_path(arguments, problem), key, world);
    if (!stored || *stored == problem.settings.at(key)) continue;
    overrides.push_back(key + "=" + *stored);
    world.together([&] { problem = load_case(arguments.case_file, overrides); });
  }
  return problem;
}

}  // namespace

Status run(const Arguments& arguments, const World& world) {
  const Case problem = load_case_to_run(arguments, world);
  Folder folder(problem, world, output_path(arguments, problem), arguments.reuse);
  if (folder.finished()) {
    say(world, folder.path().string() + " holds this run, finished: nothing to do");
    return Status::finished;
  }
  if (arguments.dry_run) {
    const bool fresh = folder.checkpoint().empty();
    say(world, fresh ? "Would start from time 0" : "Would go on from " + folder.checkpoint().string());
    return Status::interrupted;
  }

  const Decomposition split = choose_split(problem, world.size());
  const Share share{problem, split, world};
  const Binding binding = bind_device(world, arguments.device);
  require_room(problem, split, world, *binding.device);
  Simulation simulation(problem, split, world, *binding.device);
  if (!folder.checkpoint().empty())
    simulation.restore(folder.record().ledger,
                       open_checkpoint(share, folder.checkpoint(), simulation.capture_state()));
  const Clock& clock = simulation.clock();
  require_end_ahead(problem, clock);
  require_feasible_steps(problem, clock);

  folder.claim(binding.device->is_gpu() ? "cuda" : "cpu");  // nothing is changed before this
  say(world, fmt::format("{}: {}, {}", problem.name, grid_text(problem.grid.box().end), split_text(split)));
  say(world, binding.map);
  if (!folder.checkpoint().empty()) {
    say(world, fmt::format("Resuming from {} at step {}, time {:.6g} s", folder.checkpoint().string(),
                           clock.step, clock.time));
  }
  if (folder.starts_again()) say(world, "The last job left no checkpoint: starting again from time 0");
  if (std::filesystem::exists(folder.aside()))
    say(world, "Results that this job replaces are kept in " + folder.aside().string());
  if (!problem.time.steady && !problem.steps_by_transport()) {
    say(world, fmt::format("About {:.0f} steps of {}", steps_left(problem, clock), step_text(clock)));
  }
  return Job(arguments, share, folder, simulation, binding).run();
}

}  // namespace lantern
