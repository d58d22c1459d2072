// The time step. A rate is the inverse of the largest stable step.
#pragma once

#include "config/case.hpp"

namespace lantern {

/// 0 without radiation.
double light_rate(const Case& problem);

struct StepSize {
  double size;
  int substeps;
  double largest_stable;
};

StepSize choose_step(const Case& problem, double light_rate, double gas_rate);
/// The same, refusing a fixed step that is unstable from the start.
StepSize first_step(const Case& problem, double gas_rate);

}  // namespace lantern
