// When a run writes. Nothing here depends on wall time, so a resumed run writes what an unbroken one would.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "simulation.hpp"

namespace lantern {

inline bool at_end(const TimeSettings& time, const Clock& clock) {
  return (time.end && clock.time >= *time.end) || (time.steps && clock.step >= *time.steps);
}

/// The time of the next snapshot, or of the end. One that is within round-off of the last, or of the end, is
/// left out.
inline double next_stop(const Problem& problem, double time, double last_snapshot) {
  const double end = problem.time.end.value_or(std::numeric_limits<double>::infinity());
  if (!problem.output.every) return end;
  const double every = *problem.output.every, after = std::max(time, last_snapshot * (1 + 1e-12));
  double count = std::floor(after / every);
  while (count * every <= after) ++count;
  return count * every < end * (1 - 1e-12) ? count * every : end;
}

/// The step of the next history row: 64 rows for each doubling of the step count. A row costs about as much
/// as a step, so larger grids begin with a wider stride.
inline std::int64_t next_history_step(const Problem& problem, std::int64_t step) {
  const std::int64_t least = std::clamp<std::int64_t>(problem.grid.box().cells() / 4096, 1, 64);
  const auto stride = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max(least, step / 64)));
  return (step / stride + 1) * stride;
}

}  // namespace lantern
