#include "output/slow_light.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/derive.hpp"

namespace lantern {
namespace {

constexpr std::array entry_names{"slow_light_time",   "slow_light_energy",  "slow_light_window",
                                 "slow_light_stored", "slow_light_carried", "slow_light_objected"};
/// The most that slowed light may store of what it carries, or add to the gas's heat capacity.
constexpr double tolerated_share = 0.1;
/// How far a run may stray past the bounds that it had to meet at the start.
constexpr double leeway = 3;

struct Bound {
  double factor;
  std::string cause;
};

Bound stricter(const Bound& a, const Bound& b) { return a.factor >= b.factor ? a : b; }

/// The shortest way across the domain.
double length_of(const Grid& grid) {
  if (grid.cells(axis_z) == 1) return grid.extent(axis_r);
  return std::min(grid.cells(axis_r) > 1 ? grid.extent(axis_r) : huge, grid.extent(axis_z));
}

double depth_of(const Problem& problem, const Survey& whole) {
  return std::max(length_of(problem.grid) * whole.sums[Survey::extinction] / whole.sums[Survey::volume],
                  whole.peaks[Survey::cell_depth]);
}

/// What the state of the gas calls for.
Bound bound_by_state(const Problem& problem, const Survey& whole) {
  Bound bound{0, ""};
  if (problem.gas.evolve == Evolve::flow) {
    // Light must still cross, or diffuse out of, the domain well before the gas changes (Skinner and Ostriker
    // 2013).
    const double speed = whole.peaks[Survey::speed], depth = depth_of(problem, whole);
    bound = {
        10 * speed * std::max(depth, 1.0) / light_speed,
        fmt::format("with signals in the gas at {:.3g} m/s and an optical depth of {:.3g}", speed, depth)};
  }
  if (problem.gas.evolve == Evolve::none ||
      std::ranges::any_of(all_sides, [&](Side side) { return problem.light_crosses(side); }))
    return bound;
  const double capacity = 4 * whole.sums[Survey::glow];
  return stricter(bound, {capacity / (capacity + tolerated_share * whole.sums[Survey::heat]),
                          "since the light cannot leave and would take heat from the gas"});
}

/// Light settles in a crossing of the domain or of a mean free path, which must be a hundredth of the run.
Bound bound_by_duration(const Problem& problem, const Survey& whole, double duration) {
  const double path = length_of(problem.grid) / std::max(depth_of(problem, whole), 1.0);
  return {100 * path / (light_speed * duration), "since the light would take too much of the run to settle"};
}

}  // namespace

void check_speed_factor(const Problem& problem, const Survey& whole) {
  if (!problem.radiation || problem.radiation->accept_speed_factor || problem.time.steady) return;
  Bound safe = bound_by_state(problem, whole);
  if (problem.gas.evolve != Evolve::flow && problem.time.end.value_or(0) > 0)
    safe = stricter(safe, bound_by_duration(problem, whole, *problem.time.end));
  if (problem.radiation->speed_factor >= std::min(safe.factor, 1.0)) return;
  throw input_error(
      fmt::format("{}: {:g} would change the answer, {}; the smallest safe value is {:.3g}, or set "
                  "radiation.accept_speed_factor: true",
                  problem.locate("radiation.speed_factor"), problem.radiation->speed_factor, safe.cause,
                  std::min(1.005 * safe.factor, 1.0)));
}

bool SlowLightJudge::is_needed() const {
  const auto& radiation = domain_.problem.radiation;
  return radiation && radiation->speed_factor < 1 && !radiation->accept_speed_factor &&
         !domain_.problem.time.steady;
}

Survey SlowLightJudge::survey() const {
  const Runs runs(domain_.device, domain_.box.cells());
  const Buffer<Survey> parts(domain_.device, runs.count);
  each_index(domain_.device, SurveyState{fields_.view(), runs, parts.data()}, runs.count);
  Survey whole;
  for (const Survey& part : parts.download()) whole.merge(part);
  domain_.world.max(whole.peaks);
  domain_.world.sum(whole.sums);
  return whole;
}

std::optional<std::string> SlowLightJudge::verdict(const Clock& clock, double radiated_power) {
  if (clock.step == 0) return {};
  const Problem& problem = domain_.problem;
  const double factor = problem.radiation->speed_factor;
  const double duration = problem.time.end.value_or(
      clock.time * static_cast<double>(problem.time.steps.value_or(0)) / static_cast<double>(clock.step));
  const Survey now = survey();

  // The first light is not yet that of the gas and the walls, and is given time to become so.
  const double settling =
      5 * length_of(problem.grid) * std::max(depth_of(problem, now), 1.0) / (factor * light_speed);
  const double light = now.sums[Survey::light];
  if (books_[last_time] > 0 && clock.time >= std::min(settling, 0.5 * duration)) {
    const double change = std::abs(light - books_[last_light]);
    if (change > 1e-10 * light) books_[stored] += (1 / factor - 1) * change;  // or it is round-off
    const double passing =
        now.sums[Survey::flux] / std::max(problem.grid.extent(axis_z), length_of(problem.grid));
    books_[carried] += (clock.time - books_[last_time]) *
                       std::max({now.sums[Survey::exchange], std::abs(radiated_power), passing});
  } else {
    books_[window_start] = clock.time;
  }
  books_[last_time] = clock.time;
  books_[last_light] = light;

  // Light may lag behind a sudden change, if that is brief against a tenth of the run.
  const bool is_due =
      clock.time - books_[window_start] >= 0.1 * duration || clock.time >= duration * (1 - 1e-12);
  const double lag = books_[stored] / std::max({books_[stored], books_[carried], tiny});
  const Bound by_state = bound_by_state(problem, now);
  const bool lags = is_due && lag > tolerated_share;
  books_[objected] = lags || std::min(by_state.factor / leeway, 1.0) > factor ? 1 : 0;
  if (books_[objected] == 0) {
    if (is_due && clock.time < duration)
      books_[window_start] = clock.time, books_[stored] = books_[carried] = 0;
    return {};
  }

  // With room for what is yet to come.
  const double safe = std::max({leeway * by_state.factor, leeway * factor * lag / tolerated_share,
                                leeway * bound_by_duration(problem, now, duration).factor});
  const std::string cause = lags ? "since the light lags behind what shines on it" : by_state.cause;
  return fmt::format(
      "step {} (t = {:.6g} s): {}: {:g} has begun to change the answer, {}; a safe value is {:.3g}. Run "
      "again with "
      "that, or go on from the checkpoint with --resume and either that or radiation.accept_speed_factor: "
      "true",
      clock.step, clock.time, problem.locate("radiation.speed_factor"), factor, cause, std::min(safe, 1.0));
}

Readings SlowLightJudge::ledger() const {
  Readings result;
  for (int entry = 0; entry < entries && is_needed(); ++entry)
    result.emplace_back(entry_names[entry], books_[entry]);
  return result;
}

void SlowLightJudge::restore(const Readings& ledger) {
  for (int entry = 0; entry < entries; ++entry) books_[entry] = reading_or(ledger, entry_names[entry], 0);
}

bool stopped_by_slow_light(const Readings& ledger) { return reading_or(ledger, entry_names.back(), 0) != 0; }

}  // namespace lantern
