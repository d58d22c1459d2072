// The time step. A rate is the inverse of the largest stable step.
#pragma once

#include "problem/problem.hpp"

namespace lantern {

/// 0 without radiation.
double light_rate(const Problem& problem);

struct StepSize {
  double size;
  int substeps;
  double largest_stable;
};

StepSize choose_step(const Problem& problem, double light_rate, double gas_rate);
/// The same, refusing a fixed step that is unstable from the start.
StepSize first_step(const Problem& problem, double gas_rate);

}  // namespace lantern
