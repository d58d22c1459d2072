#include "transport/unsteady.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "transport/unsteady_loops.hpp"

namespace lantern {
namespace {

using ordinates::MeasureStep;

/// A step's change may differ from the last step's by this share of itself, and of some of the energy. BDF2
/// is then within about 0.3% of the change. Flowing gas has a first-order step, and shocks that no step would
/// make smooth. A solve may leave a tenth of that unbalanced, or far less.
struct Allowance {
  double surprise, unbalanced, energy;
};
constexpr Allowance at_rest{.surprise = 0.08, .unbalanced = 1e-5, .energy = 1e-6},
    in_flow{.surprise = 0.025, .unbalanced = 2.5e-3, .energy = 0.02};
/// Cells that fall over a cliff in the opacity one after another are a surprise at any step. So a step may
/// always change this share of the energy, times the square of the share that has changed so far.
constexpr double harmless_change = 0.005;
/// The light, and gas that holds little of the energy, are also judged by their own change and this share of
/// themselves. That may cut the time between outputs into so many steps: what is quicker is over by then.
constexpr double own_floor = 0.01, most_own_steps = 20;
constexpr double rejected_error = 3;
/// BDF2 is stable up to 1 + sqrt(2).
constexpr double most_growth = 2;
/// Backward Euler is as good where the error would stay this far within what is allowed, and may leap.
constexpr double leaping_error = 0.03, most_leap = 16;
/// Light is taken to settle within a step, which takes this many flights between collisions. If so short a
/// step changes this share of the energy, it is light in flight that matters.
constexpr double flights = 3, most_change_in_flight = 0.02;
/// Of the speed over c, which is the size of the terms that are left out.
constexpr double fastest_gas = 0.01;

}  // namespace

UnsteadyTransport::UnsteadyTransport(Domain& domain, Fields& fields)
    : domain_(domain),
      fields_(fields),
      flows_(domain.problem.gas.evolve == Evolve::flow),
      cells_(domain.box.cells()),
      drivers_(domain.problem),
      sums_(domain, MeasureStep::terms),
      peak_(domain) {
  domain.world.together([&] {
    start_ = Buffer<double>(domain.device, (1 + domain.problem.groups()) * cells_);
    terms_ = Buffer<double>(domain.device, MeasureStep::terms * cells_);
  });
  // Which of the sides' light is direct makes no difference to this.
  const ordinates::Options untraced{.only_diffusion = true};
  enclosure_ = std::make_shared<ordinates::Enclosure>(domain, untraced);
  free_path_ = ordinates::Matter(domain, fields, *enclosure_, untraced).mean_free_path();
  memory.next_size = domain.problem.time.step.value_or(shortest_step());
  memory.staleness = 1;
  const std::size_t bands = ordinates::TrappedLight::edges(domain.problem.grid).size() - 1;
  memory.trapped.resize(domain.problem.light_crosses(r_max) ? 0 : bands * domain.problem.groups());
  memory.trapped_change = memory.trapped;
  clear(domain, fields.last_change);
}

double UnsteadyTransport::shortest_step() const { return flights * free_path_ / light_speed; }

double UnsteadyTransport::output_interval() const {
  return std::min(domain_.problem.time.end.value_or(huge), domain_.problem.output.every.value_or(huge));
}

void UnsteadyTransport::stop(double time, const std::string& cause) const {
  throw numerics_error(fmt::format("at t = {:.6g} s: {}", time, cause));
}

Transport& UnsteadyTransport::light(double time) {
  if (transport_) return *transport_;
  const ordinates::Options options{.time = time};
  const auto enclosure = std::make_shared<ordinates::Enclosure>(domain_, options, enclosure_.get());
  const SteadyProgress progress =
      transport_.emplace(domain_, fields_, options, enclosure).solve_briefly({}, 0);
  // Light that has no steady state cannot leave, so the walls' figures are right all the same.
  if (!progress.converged && !transport_->matter().enclosure.is_closed)
    stop(time, "transport did not converge: " + progress.cause);
  return *transport_;
}

UnsteadyTransport::Step UnsteadyTransport::advance(double time, double longest) {
  const bool is_fixed = domain_.problem.time.step.has_value();
  for (double wanted = memory.next_size;;) {
    // Two equal steps are better than a long one and a sliver.
    const bool lands = longest <= wanted * (1 + 1e-6);
    const double size = lands ? longest : is_fixed ? wanted : std::min(wanted, 0.5 * longest);
    if (!is_fixed && size > 2 * shortest_step() && drivers_.has_event(time, size)) {
      wanted = memory.next_size = 0.5 * size;
      continue;
    }
    const Attempt step = attempt(time, size);
    const bool is_good = step.progress.converged && step.error <= rejected_error;
    if (is_good || is_fixed || step.size <= 1.5 * shortest_step()) return accept(time, step);
    wanted =
        std::max(step.size / (step.progress.converged ? std::min(step.error, 10.0) : 4), shortest_step());
    memory.next_size = wanted;
  }
}

UnsteadyTransport::Step UnsteadyTransport::follow(double time, double size) {
  Step step = accept(time, attempt(time, size));
  each_index(domain_.device, ordinates::FindSignalRate{fields_.view(), fields_.illumination(0), peak_.data()},
             cells_);
  step.gas_rate = peak_.take()[0];
  return step;
}

/// Returns the share of the last change that the step carries on with: BDF2's, or 0 for backward Euler.
double UnsteadyTransport::start_step(double size) {
  const double ratio = size / (memory.last_size + tiny);
  double carried = flows_ || ratio > 1.1 * most_growth ? 0 : square(ratio) / (1 + 2 * ratio);
  while (true) {
    each_index(
        domain_.device,
        ordinates::StartStep{fields_.view(), fields_.last_change[0], carried, start_.data(), peak_.data()},
        cells_);
    if (peak_.take()[0] == 0 || carried == 0) return carried;
    carried = 0;
  }
}

UnsteadyTransport::Attempt UnsteadyTransport::attempt(double time, double size, bool lags_opacity) {
  const double carried = start_step(size);
  Attempt step{
      .size = size, .carried = carried, .implicit_size = size - carried * memory.last_size, .progress = {}};
  ordinates::Options options{
      .equilibrium = true,
      .time = time + size,
      .step = {.per_path = 1 / (light_speed * step.implicit_size),
               .start = start_.data(),
               .heats = !flows_,
               .trend = memory.last_size > 0 ? std::min(size / memory.last_size, most_growth) : 0,
               .lags_opacity = lags_opacity}};
  for (std::size_t n = 0; const double light : memory.trapped)
    options.trapped_start.push_back(std::max(light + carried * memory.trapped_change[n++], 0.5 * light));
  transport_.reset();
  if (!enclosure_->is_traced || !drivers_.empty())
    enclosure_ = std::make_shared<ordinates::Enclosure>(domain_, options, enclosure_.get());
  Transport& transport = transport_.emplace(domain_, fields_, options, enclosure_);
  std::optional<DirectionCount> known;
  if (memory.staleness < 1) known = {static_cast<int>(memory.polar), static_cast<int>(memory.azimuth)};
  free_path_ = transport.matter().mean_free_path();
  const Allowance allowance = flows_ ? in_flow : at_rest;
  const double expected = options.step.trend * memory.last_changed +
                          allowance.energy * transport.matter().total(ordinates::Weigh::heat);
  step.progress = transport.solve_briefly(known, allowance.unbalanced * expected);
  if (step.progress.converged) measure(time, step);
  // Gas that emits more as it cools may jump from one temperature to another, and then has no implicit step.
  if (!step.progress.converged && !lags_opacity && transport.matter().opacity_varies)
    return attempt(time, size, true);
  return step;
}

void UnsteadyTransport::measure(double time, Attempt& step) {
  const ordinates::Matter& matter = transport_->matter();
  const double ratio = memory.last_size > 0 ? step.size / memory.last_size : 0;
  each_index(domain_.device,
             MeasureStep{{matter.all_groups(), fields_.last_change[0]}, ratio, terms_.data(), peak_.data()},
             cells_);
  for (int term = 0; term < MeasureStep::terms; ++term)
    sums_.add(term, terms_.data() + term * cells_, cells_);
  const std::vector<double> sums = sums_.take();
  const double energy = sums[MeasureStep::heat] + sums[MeasureStep::radiation];
  const Allowance allowance = flows_ ? in_flow : at_rest;
  step.error = sums[MeasureStep::surprise] /
               (allowance.surprise * (sums[MeasureStep::changed] + allowance.energy * energy));
  step.changed = sums[MeasureStep::changed];
  step.share_changed = step.changed / energy;
  step.error =
      std::min(step.error, step.share_changed / (harmless_change * square(memory.share_changed) + tiny));
  const auto own_error = [&](int surprise, int changed, double scale) {
    return sums[surprise] / (allowance.surprise * (sums[changed] + own_floor * scale));
  };
  const double unweighted = std::max(
      own_error(MeasureStep::light_surprise, MeasureStep::light_changed, sums[MeasureStep::radiation] + tiny),
      own_error(MeasureStep::relative_surprise, MeasureStep::relative_change, matter.enclosure.volume));
  step.error = std::max(step.error, std::min(unweighted, most_own_steps * step.size / output_interval()));

  // Opaque gas carries its light along, which matters as far as that light holds energy.
  const double speed = peak_.take()[0];
  const double trapping =
      std::max(matter.enclosure.mesh.chord / free_path_ * sums[MeasureStep::radiation] / energy, 1.0);
  if (speed * trapping > fastest_gas * light_speed) {
    stop(time,
         fmt::format(
             "gas at {:.3g} m/s {}, which transport leaves out; use radiation.closure: m1", speed,
             trapping > 1 ? "would carry its trapped light along" : "would shift the light that it meets"));
  }
}

void UnsteadyTransport::keep_trapped_light() {
  const std::vector<double> before =
      std::exchange(memory.trapped, std::vector<double>(memory.trapped.size()));
  memory.trapped_change = memory.trapped;
  const int groups = domain_.problem.groups();
  for (int group = 0; group < groups; ++group) {
    const ordinates::TrappedLight::Findings& found = transport_->trapped(group);
    for (std::size_t n = 0, at = before.size() / groups * (group + 1) - found.bands.size();
         n < found.bands.size(); ++n, ++at) {
      memory.trapped[at] = found.bands[n].brightness;
      memory.trapped_change[at] = before[at] > 0 ? memory.trapped[at] - before[at] : found.changes[n];
    }
  }
}

UnsteadyTransport::Step UnsteadyTransport::accept(double time, const Attempt& step) {
  if (!step.progress.converged) {
    stop(time,
         fmt::format(
             "a transport step of {:.3g} s did not converge: the imbalance is {:.2g}; take shorter steps, or "
             "raise solver.steady_tolerance",
             step.size, step.progress.imbalance));
  }
  const double shortest = shortest_step();
  const bool is_all_in_flight = domain_.problem.time.end.value_or(huge) < 3 * shortest;
  // How quickly the initial state relaxes is no matter, if that is over long before anyone looks.
  const bool is_unseen =
      domain_.problem.time.end && time < 30 * shortest && output_interval() > 300 * shortest;
  if (is_all_in_flight || (!is_unseen && step.share_changed * shortest > most_change_in_flight * step.size)) {
    stop(time,
         fmt::format(
             "{} the {:.3g} s that light takes to cross the gas, which transport takes to be instant; use "
             "radiation.closure: m1",
             is_all_in_flight ? "the run is not much longer than" : "the energy changes within",
             shortest / flights));
  }
  double* gas = flows_ ? fields_.gas[0][0] : nullptr;
  each_index(domain_.device,
             ordinates::AcceptStep{
                 {transport_->matter().all_groups(), fields_.last_change[0]}, gas, step.size, terms_.data()},
             cells_);
  if (flows_) sums_.add(0, terms_.data(), cells_);
  const double work = sums_.take()[0];
  transport_->store();
  keep_trapped_light();

  if (memory.staleness >= 1) {
    memory.polar = step.progress.directions.polar;
    memory.azimuth = step.progress.directions.azimuth;
    memory.angular_error = step.progress.angular_error;
    memory.staleness = 0;
  }
  // Directions are chosen again once half the energy has changed, or after a hundred steps or so.
  memory.staleness += step.progress.directions.polar == 0 ? 1 : 2 * step.share_changed + 0.01;
  memory.sweeps += static_cast<double>(step.progress.sweeps);
  memory.last_loss = step.carried * memory.last_loss + step.implicit_size * transport_->power();
  memory.last_size = step.size;
  memory.last_changed = step.changed;
  memory.share_changed = std::min(memory.share_changed + step.share_changed, 1.0);
  if (!domain_.problem.time.step) {
    // A step that was cut short says little about a longer one.
    const double room = 1 / std::max(step.error, tiny), allowed = step.size * room;
    const double most =
        std::max(std::clamp(leaping_error * room, most_growth, most_leap) * step.size, memory.next_size);
    memory.next_size = std::max(std::min(allowed, most), shortest);
  }
  return {step.size, memory.last_loss - work};
}

}  // namespace lantern
