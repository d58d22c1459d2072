// Rows of cells that are contiguous in memory, taken a register at a time.
#pragma once

#include <algorithm>

#include "backend/cell.hpp"

#ifdef LANTERN_LANES
#include "backend/cpu/lanes.hpp"
#endif
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace lantern::LANTERN_TARGET {

#ifdef LANTERN_LANES
using Site = LaneCell;
LANTERN_INLINE Site site_at(const Cell& cell, int left, bool along_r) {
  return {cell.r, cell.z, cell.theta, cell.at, left < lane_count ? left : lane_count, along_r};
}
#else
inline constexpr int lane_count = 1;
using Site = Cell;
LANTERN_INLINE Site site_at(const Cell& cell, int /*left*/, bool /*along_r*/) { return cell; }
#endif
using Real = Site::Real;

struct Row {
  Cell first;
  int length;
  bool along_r;

  /// The same row, for a loop that knows when compiling which way it lies.
  LANTERN_INLINE Row lying(bool radial) const {
    return {{first.r, first.z, first.theta, first.at}, length, radial};
  }

  LANTERN_INLINE Site operator[](int i) const {
    return site_at({first.r + (along_r ? i : 0), first.z + (along_r ? 0 : i), first.theta, first.at + i},
                   length - i, along_r);
  }
};

/// A thread's time in a kernel. Subnormal numbers, which a decaying flux reaches and which are slow, count as
/// zero.
template <class Kernel>
class ThreadScope {
 public:
  Tally<Real> tally;

  explicit ThreadScope(const Kernel& kernel) : kernel_(kernel) {
#ifdef __SSE2__
    _mm_setcsr((saved_ = _mm_getcsr()) | 0x8040);
#endif
  }
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;
  ~ThreadScope() {
#ifdef __SSE2__
    _mm_setcsr(saved_);
#endif
    Tally<double> all;
    for (int i = 0; i < lane_count; ++i) {
      all.sum += lane(tally.sum, i);
      all.second_sum += lane(tally.second_sum, i);
      all.peak = lantern::larger(lane(tally.peak, i), all.peak);
    }
    kernel_.monitor.commit(all, 0);
  }

 private:
  const Kernel& kernel_;
  unsigned saved_ = 0;
};

/// Fewer cells than this are not worth waking the threads for.
inline constexpr std::int64_t threaded_cells = 2048;

}  // namespace lantern::LANTERN_TARGET
