// The time step. A rate is the inverse of the largest stable step.
#pragma once

#include "problem/problem.hpp"
#include "state/monitor.hpp"

namespace lantern {

/// 0 without radiation.
double light_rate(const Problem& problem);

struct StepSize {
  double size;
  int substeps;
  double largest_stable;
};

StepSize choose_step(const Problem& problem, double light_rate, double gas_rate);
/// The gas's rates for which a step is kept as it is, so that the device can take many without asking the
/// host. No rate under `least_gas_rate` counts.
RateBand band_of_step(const Problem& problem, double light_rate, double least_gas_rate, double size);
/// The same as choose_step, refusing a fixed step that is unstable from the start.
StepSize first_step(const Problem& problem, double gas_rate);

}  // namespace lantern
