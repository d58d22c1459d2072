#include "simulation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/stopwatch.hpp"
#include "imex/step_size.hpp"
#include "output/books.hpp"
#include "output/capture.hpp"
#include "output/slow_light.hpp"
#include "state/lift.hpp"
#include "state/surfaces.hpp"
#include "transport/steady/steady.hpp"
#include "transport/unsteady.hpp"

namespace lantern {
namespace {

/// The Eddington closure's steady state is transport's with every cell opaque.
bool solves_by_transport(const Problem& problem) {
  return problem.time.steady && problem.radiation->closure != Closure::m1;
}

int registers_of(const Problem& problem) {
  return solves_by_transport(problem) || (problem.steps_by_transport() && problem.gas.evolve != Evolve::flow)
             ? 1
             : plan_stages(problem).registers;
}

}  // namespace

/// Everything that a rank can build without talking to the others.
struct Simulation::Parts {
  Parts(const Problem& problem, const Decomposition& split, const World& world, Device& device)
      : domain(problem, split, world, device),
        books(domain),
        fields(domain, registers_of(problem)),
        stepper(domain, fields, books.report()),
        outputs(domain, fields, stepper),
        judge(domain, fields),
        light_rate(lantern::light_rate(problem)),
        sides_change(std::ranges::any_of(problem.boundaries, depends_on_time)),
        batch(stepper.gas ? 1 : longest_batch) {
    if (Lift::is_needed(problem)) lift.emplace(domain, fields);
  }

  void set_step(const StepSize& step) {
    clock.step_size = step.size;
    clock.substeps = step.substeps;
    largest_step = std::max(largest_step, step.size);
  }

  void use_dual_energy() { fields.gas_system.is_balanced = fields.gas_system.is_hypersonic = true; }

  Transport& start_transport(bool only_diffusion) {
    const Problem& problem = domain.problem;
    const Transport::Options options{.equilibrium = problem.time.steady && problem.gas.evolve != Evolve::none,
                                     .only_diffusion = only_diffusion,
                                     .time = clock.time};
    return transport.emplace(domain, fields, options);
  }

  /// One step in which the light follows the gas.
  void step_by_transport(double until) {
    const double left = until - clock.time;
    UnsteadyTransport::Step step{};
    if (stepper.gas) {
      const double size = left <= clock.step_size * (1 + 1e-6) ? left : clock.step_size;
      const double start = clock.time;
      marks = {mark()};
      lift->find();
      stepper.take(start, size, 1);
      clock.time += size;
      ++clock.step;
      hear_news({});
      step = unsteady->follow(start, size);
      if (size == left) clock.time = until;
      size_step(step.gas_rate);
    } else {
      step = unsteady->advance(clock.time, left);
      clock.time = step.size == left ? until : clock.time + step.size;
      clock.step_size = unsteady->memory.next_size;
      ++clock.step;
    }
    books.book_loss(step.loss);
  }

  void measure_light() {
    if (unsteady) solved = traced = unsteady->light(clock.time).walls();
    if (stepper.light && !solved) stepper.measure_light(clock.time);
  }

  /// Where a step begins.
  struct Mark {
    Clock clock;
    Fields::Current current;
  };
  Mark mark() const { return {clock, fields.current()}; }

  /// Waits for the steps that `marks` lists, and goes back to the end of the last that ran. Returns its
  /// signal rate.
  double hear_news(const RateBand& band) {
    const Books::News news = books.check(static_cast<int>(marks.size()), band);
    if (news.steps < std::ssize(marks)) {
      clock = marks[news.steps].clock;
      fields.make_current(marks[news.steps].current);
    }
    if (news.failed) books.throw_failure(clock = marks[news.steps - 1].clock);
    if (news.repairs_grew) books.check_repairs(clock);
    if (news.signals.hypersonic != 0) use_dual_energy();
    return news.signals.peak_rate;
  }

  RateBand band() const {
    if (!stepper.gas) return {};
    return band_of_step(domain.problem, light_rate, fields.survey.peaks[Survey::gravity_rate],
                        clock.step_size);
  }

  /// Up to `steps` steps of one size.
  void take_batch(std::int64_t steps, double until) {
    const RateBand kept = band();
    const std::int64_t first = clock.step;
    marks.clear();
    for (int place = 0; place < std::min<std::int64_t>(steps, batch) && clock.time < until; ++place) {
      const ProfilerRange range(domain.device, "step");
      const bool lands = until - clock.time <= clock.step_size * (1 + 1e-6);
      const double size = lands ? until - clock.time : clock.step_size;
      const auto substeps = static_cast<int>(std::ceil(clock.substeps * size / clock.step_size - 1e-3));
      marks.push_back(mark());
      if (lift) lift->find();
      stepper.take(clock.time, size, std::clamp(substeps, 1, clock.substeps), place, kept);
      clock.time = lands ? until : clock.time + size;
      ++clock.step;
    }
    const double rate = hear_news(kept);
    if (!stepper.gas) return;
    if (sides_change || !kept.holds({rate, 0})) size_step(rate);
    if (sides_change || domain.world.size() > 1) return;

    // Steps that are queued in vain cost their launches, so stop where the rate's trend would leave the band.
    const double trend = (rate - std::exchange(last_rate, rate)) / static_cast<double>(clock.step - first);
    const double room = trend < 0 ? rate - band().least : band().most - rate;
    const double likely = room / (std::abs(trend) + tiny) + 1;
    batch = static_cast<int>(std::clamp<double>(likely, 1, std::min(4 * batch, longest_batch)));
  }

  void size_step(double gas_rate) {
    const Problem& problem = domain.problem;
    gas_rate = std::max(gas_rate, fields.survey.peaks[Survey::gravity_rate]);
    StepSize step = choose_step(problem, light_rate, gas_rate);
    // An inflow may start during the step.
    if (sides_change) {
      if (lift) lift->find();
      stepper.measure_inflow(std::min(clock.time + step.size, problem.time.end.value_or(huge)));
      marks = {mark()};
      step = choose_step(problem, light_rate, std::max(gas_rate, hear_news({})));
    }
    if (step.size > step.largest_stable * (1 + 1e-9)) {
      blame_fastest_cell(fmt::format("time.step = {:.6g} s has become unstable, as the limit is now {:.3g} s",
                                     step.size, step.largest_stable));
    }
    if (step.size < 1e-6 * largest_step || clock.time + step.size == clock.time) {
      blame_fastest_cell(
          fmt::format("the time step has collapsed from {:.3g} s to {:.3g} s", largest_step, step.size));
    }
    if (unsteady) step.size = std::min(step.size, unsteady->memory.next_size);
    set_step(step);
  }

  void blame_fastest_cell(const std::string& what) const {
    const Box all = domain.layout.box();
    const std::vector<double> rates =
        outputs.values({"", "", Quantity::signal_rate, 0, 0, domain.problem.groups()}, all);
    const auto fastest = std::ranges::max_element(rates);
    const bool is_here = domain.world.max(*fastest) == *fastest;
    domain.world.together([&] {
      if (!is_here) return;
      const Cell cell = cell_of(domain.layout, all, fastest - rates.begin());
      const Box one{{cell.r, cell.z, cell.theta}, {cell.r + 1, cell.z + 1, cell.theta + 1}};
      std::string state;
      for (const OutputField& field : output_fields(domain.problem)) {
        if (field.quantity > Quantity::light_energy) break;
        state += fmt::format("{} {} = {:.6g} {}", state.empty() ? "" : ",", field.name,
                             outputs.values(field, one)[0], field.units);
      }
      throw numerics_error(fmt::format("step {} (t = {:.6g} s): {}; the fastest is {}; state:{}", clock.step,
                                       clock.time, what, describe_cell(domain, one.begin), state));
    });
  }

  Domain domain;
  Books books;
  Fields fields;
  Stepper stepper;
  std::optional<Lift> lift;
  Capture outputs;
  SlowLightJudge judge;
  double light_rate;
  bool sides_change;
  int batch;                // the steps to queue at once; ranks must agree on the gas's rate after each
  std::vector<Mark> marks;  // of those
  double last_rate = 0;
  Clock clock;
  double largest_step = 0, busy_seconds = 0;
  std::optional<Transport> transport;
  std::optional<UnsteadyTransport> unsteady;
  std::optional<WallFluxes> solved,
      traced;                          // by the case's own closure, if that is not the moments'; by transport
  std::optional<double> steady_error;  // a steady state has no history to keep books of
};

double bytes_per_rank(const Problem& problem, const Decomposition& split) {
  // The last rank's box is the largest along every axis.
  const Box box = split.box(split.rank_count() - 1);
  double steady = problem.time.steady && !solves_by_transport(problem) ? steady_components(problem) : 0;
  if (solves_by_transport(problem) || problem.steps_by_transport() || problem.output.rays > 0)
    steady = std::max(steady, transport_components(problem));
  return device_bytes(problem, box, registers_of(problem)) + gas_terms_bytes(problem, split, box) +
         steady * sizeof(double) * static_cast<double>(layout_of(problem, box).size);
}

Plan make_plan(const Problem& problem, const Decomposition& split) {
  const Survey survey = survey_initial_state(problem, problem.grid.box(), {});
  check_speed_factor(problem, survey);
  const StepSize step = first_step(problem, survey.peaks[Survey::signal_rate]);
  return {step.size, step.substeps, bytes_per_rank(problem, split),
          static_cast<int>(output_fields(problem).size())};
}

Simulation::Simulation(const Problem& problem, const Decomposition& split, const World& world,
                       Device& device) {
  device.synchronous = problem.parallel.synchronous;
  world.together([&] { parts_ = std::make_unique<Parts>(problem, split, world, device); });
  Fields& fields = parts_->fields;
  world.max(fields.survey.peaks);
  world.sum(fields.survey.sums);
  check_speed_factor(problem, fields.survey);
  parts_->set_step(first_step(problem, fields.survey.peaks[Survey::signal_rate]));
  if (!problem.time.step) fields.gas_system.fall = square(fields.survey.peaks[Survey::gravity_rate]);
  fields.gas_system.is_balanced = fields.survey.peaks[Survey::needs_balance] > 0;
  if (fields.survey.peaks[Survey::hypersonic] > 0) parts_->use_dual_energy();
  fields.gas_system.least_density = 1e-3 / fields.survey.peaks[Survey::inverse_density];
  if (fields.opacities.absorption.outlasts_density() || fields.opacities.scattering.outlasts_density())
    fields.thin_density = 0.5 / fields.survey.peaks[Survey::inverse_density];
  fields.gas_system.least_energy = 1e-3 / fields.survey.peaks[Survey::inverse_heat];
  parts_->books.open(fields, parts_->stepper);
  if (problem.steps_by_transport())
    parts_->clock.step_size = parts_->unsteady.emplace(parts_->domain, fields).memory.next_size;
  if (parts_->stepper.gas && !problem.time.step) parts_->size_step(fields.survey.peaks[Survey::signal_rate]);
}

Simulation::~Simulation() = default;

void Simulation::advance(std::int64_t steps, double until) {
  Parts& parts = *parts_;
  const Timed timed(parts.busy_seconds);
  Clock& clock = parts.clock;
  parts.traced.reset();
  const std::int64_t last = clock.step + steps;
  while (clock.step < last && clock.time < until) {
    const ProfilerRange range(parts.domain.device, "steps");
    parts.unsteady ? parts.step_by_transport(until) : parts.take_batch(last - clock.step, until);
  }
}

SteadyProgress Simulation::solve_steady(const std::function<bool(const SteadyProgress&)>& carry_on) {
  Parts& parts = *parts_;
  const Timed timed(parts.busy_seconds);
  const Problem& problem = parts.domain.problem;
  parts.traced.reset();
  SteadyProgress progress;
  if (solves_by_transport(problem)) {
    const std::int64_t earlier = parts.clock.step;
    Transport& transport = parts.start_transport(problem.radiation->closure == Closure::eddington);
    progress = transport.solve([&](const SteadyProgress& now) {
      parts.clock.step = earlier + now.evaluations;
      return carry_on(now);
    });
    parts.clock.step = earlier + progress.evaluations;
    transport.store();
    parts.solved = transport.walls();
    if (problem.radiation->closure == Closure::transport) parts.traced = parts.solved;
  } else {
    progress = find_steady_state(parts.domain, parts.fields, *parts.stepper.light, parts.books.report(),
                                 reading(parts.books.ledger(), "initial_energy"), parts.clock, carry_on);
  }
  parts.steady_error = std::abs(progress.signed_imbalance);
  return progress;
}

Tracing Simulation::trace_rays() {
  Parts& parts = *parts_;
  const Problem& problem = parts.domain.problem;
  const ProfilerRange range(parts.domain.device, "ray tracing");
  Tracing result;
  if (problem.radiation->closure != Closure::transport) {
    result.solve =
        parts.start_transport(false).solve([](const SteadyProgress& /*progress*/) { return true; });
    if (!result.solve->converged) return result;
    parts.traced = parts.transport->walls();
  }
  const std::vector<double> readings =
      (parts.unsteady ? parts.unsteady->light(parts.clock.time) : *parts.transport).radiometers();
  for (std::size_t n = 0; n < readings.size(); ++n)
    result.radiometers.emplace_back(problem.output.radiometers[n].name, readings[n]);
  return result;
}

std::optional<SteadyProgress> Simulation::transport_work() const {
  if (!parts_->unsteady) return std::nullopt;
  const UnsteadyTransport::Memory& memory = parts_->unsteady->memory;
  return SteadyProgress{.directions = {static_cast<int>(memory.polar), static_cast<int>(memory.azimuth)},
                        .sweeps = static_cast<std::int64_t>(memory.sweeps),
                        .angular_error = memory.angular_error};
}

const Clock& Simulation::clock() const { return parts_->clock; }

Totals Simulation::totals() {
  const Timed timed(parts_->busy_seconds);
  parts_->measure_light();
  Totals totals = parts_->books.totals(parts_->clock.time);
  if (parts_->solved) totals.radiated_power = parts_->solved->power;
  for (std::size_t n = 0; parts_->solved && n < parts_->solved->solids.size(); ++n)
    totals.solids.emplace_back(parts_->domain.problem.solids[n].name, parts_->solved->solids[n]);
  totals.energy_error = parts_->steady_error.value_or(totals.energy_error);
  return totals;
}

std::optional<std::string> Simulation::objection_to_slow_light() {
  if (!parts_->judge.is_needed()) return {};
  return parts_->judge.verdict(parts_->clock, totals().radiated_power);
}

Readings Simulation::probes() { return parts_->outputs.probes(); }
double Simulation::emission_out_of_range() { return parts_->outputs.emission_out_of_range(); }

Readings Simulation::timings() const {
  const Domain& domain = parts_->domain;
  return {{"compute", std::max(parts_->busy_seconds - domain.halo_seconds - domain.reduction_seconds, 0.0)},
          {"halo_wait", domain.halo_seconds},
          {"reductions", domain.reduction_seconds}};
}

std::vector<OutputArray> Simulation::capture() {
  parts_->measure_light();
  std::vector<OutputArray> arrays;
  parts_->domain.world.together([&] { arrays = parts_->outputs.snapshot(parts_->solved, parts_->traced); });
  return arrays;
}

std::vector<OutputArray> Simulation::capture_state() {
  std::vector<OutputArray> arrays;
  parts_->domain.world.together([&] { arrays = parts_->outputs.state(); });
  return arrays;
}

Readings Simulation::ledger() {
  const Clock& clock = parts_->clock;
  Readings readings = parts_->books.ledger();
  std::ranges::copy(parts_->judge.ledger(), std::back_inserter(readings));
  readings.insert(readings.begin(), {{"time", clock.time},
                                     {"step", static_cast<double>(clock.step)},
                                     {"step_size", clock.step_size},
                                     {"substeps", clock.substeps},
                                     {"groups", parts_->domain.problem.groups()},
                                     {"largest_step", parts_->largest_step},
                                     {"with_sides", 1},
                                     {"hypersonic", parts_->fields.gas_system.is_hypersonic ? 1 : 0}});
  if (parts_->unsteady)
    parts_->unsteady->memory.each(
        [&](const char* name, double value) { readings.emplace_back(name, value); });
  return readings;
}

void Simulation::restore(const Readings& ledger, const ArrayReader& read) {
  parts_->clock = {reading(ledger, "time"), static_cast<std::int64_t>(reading(ledger, "step")),
                   reading(ledger, "step_size"), static_cast<int>(reading(ledger, "substeps"))};
  parts_->largest_step = reading(ledger, "largest_step");
  if (reading_or(ledger, "hypersonic", 0) != 0) parts_->use_dual_energy();
  // A checkpoint from before tables had two groups holds the light of both in its first.
  const bool is_unsplit =
      parts_->domain.problem.spectrum() == Spectrum::picket_fence && reading_or(ledger, "groups", 1) == 1;
  parts_->outputs.restore(reading_or(ledger, "with_sides", 0) != 0,
                          [&](const std::string& name, std::span<double> values) {
                            if (!is_unsplit || !name.starts_with("light/")) return read(name, values);
                            read("light/0" + name.substr(name.rfind('/')), values);
                            for (double& value : values) value *= name.ends_with("/energy") ? 0.5 : 1;
                          });
  parts_->books.restore(ledger);
  const Problem& problem = parts_->domain.problem;
  const double factor = problem.radiation ? problem.radiation->speed_factor : 1;
  if (reading_or(ledger, "speed_factor", factor) == factor) {
    parts_->judge.restore(ledger);
  } else {
    // The gas allowed the last step, and the light may now ask for less.
    parts_->largest_step = 0;
    parts_->set_step(
        first_step(problem, parts_->stepper.gas ? problem.time.cfl / parts_->clock.step_size : 0));
  }
  if (parts_->unsteady)
    parts_->unsteady->memory.each([&](const char* name, double& value) { value = reading(ledger, name); });
  if (parts_->stepper.light) parts_->stepper.light->resend_free_path();
}

}  // namespace lantern
