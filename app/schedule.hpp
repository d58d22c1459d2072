// When a run writes. Nothing here depends on wall time, so a resumed run writes what an unbroken one would.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "solver/simulation.hpp"

namespace lantern {

inline bool at_end(const TimeSettings& time, const Clock& clock) {
  return (time.end && clock.time >= *time.end) || (time.steps && clock.step >= *time.steps);
}

/// The time of the next snapshot, or of the end. Times that differ by round-off count as one.
inline double next_stop(const Case& problem, double time) {
  const double end = problem.time.end.value_or(std::numeric_limits<double>::infinity());
  if (!problem.output.every) return end;
  const double every = *problem.output.every;
  const double next = (std::floor(time / every * (1 + 1e-12)) + 1) * every;
  return next < end * (1 - 1e-12) ? next : end;
}

/// The step of the next history row: 64 rows for each doubling of the step count. A row costs about as much
/// as a step, so larger grids begin with a wider stride.
inline std::int64_t next_history_step(const Case& problem, std::int64_t step) {
  const std::int64_t least = std::clamp<std::int64_t>(problem.grid.box().cells() / 4096, 1, 64);
  const auto stride = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max(least, step / 64)));
  return (step / stride + 1) * stride;
}

}  // namespace lantern
