// Whether a reduced speed of light changes the answer: judged before the run, and then all through it.
#pragma once

#include <optional>

#include "output/results.hpp"
#include "state/fields.hpp"

namespace lantern {

/// Refuses a factor that the initial state already shows to be too small.
void check_speed_factor(const Problem& problem, const Survey& whole);

/// Slowed light must store 1/f times as much energy for each change, and that comes out of what it carries.
/// This keeps account of the two.
class SlowLightJudge {
 public:
  SlowLightJudge(Domain& domain, const Fields& fields) : domain_(domain), fields_(fields) {}

  /// False if the light is not slowed, or the case accepts whatever comes of it.
  bool is_needed() const;
  /// What is wrong and the value that is safe, if the factor has come to matter. To be called many times in
  /// each tenth of the run, and at its end. Collective.
  std::optional<std::string> verdict(const Clock& clock, double radiated_power);

  Readings ledger() const;
  void restore(const Readings& ledger);

 private:
  Survey survey() const;

  enum Entry : int { last_time, last_light, window_start, stored, carried, objected, entries };

  Domain& domain_;
  const Fields& fields_;
  std::array<double, entries> books_{};
};

/// Whether a checkpoint was left by a verdict, so that the run may go on with another factor.
bool stopped_by_slow_light(const Readings& ledger);

}  // namespace lantern
