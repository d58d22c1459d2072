// How far a run has got.
#pragma once

#include <cstdint>
#include <string>

#include "problem/problem.hpp"

namespace lantern {

struct Clock {
  double time = 0;
  std::int64_t step = 0;
  double step_size = 0;  // the next full step
  int substeps = 1;      // radiation steps in it
};

struct SteadyProgress {
  std::int64_t evaluations = 0;  // of the residual, in units of the whole grid
  double imbalance = 0;
  bool converged = false;
  bool stalled = false;         // so that more evaluations would not help
  double signed_imbalance = 0;  // the net power that is not accounted for, on the same scale
  std::string cause{};          // of a stall, if it is known

  // Of the transport closure.
  DirectionCount directions{};
  std::int64_t sweeps = 0;  // in units of one in those directions
  double angular_error = 0;
};

}  // namespace lantern
