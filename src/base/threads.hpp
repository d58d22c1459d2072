// Loops on the host that take threads only when they are worth it.
#pragma once

#include <omp.h>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <tuple>

namespace lantern {

/// Calls `visit(first, end)` on runs of the items below `count`, in any order. `points_each` is an item's
/// work.
template <class Visit>
void each_run(std::size_t count, std::size_t points_each, const Visit& visit) {
  constexpr std::size_t points_in_run = 4096;  // fewer are not worth a thread
  const std::size_t length = points_in_run / std::max<std::size_t>(points_each, 1) + 1;
  // Even a region of one thread costs a system call.
  if (count < 2 * length || omp_get_max_threads() == 1 || omp_in_parallel() != 0) return visit(0, count);
  std::exception_ptr error;  // of the earliest run that throws, as without threads
  std::size_t failed = count;
#pragma omp parallel for schedule(dynamic)
  for (std::size_t first = 0; first < count; first += length) {
    try {
      visit(first, std::min(first + length, count));
    } catch (...) {
#pragma omp critical
      if (first < failed) std::tie(failed, error) = std::tuple(first, std::current_exception());
    }
  }
  if (error) std::rethrow_exception(error);
}

/// The same, an item at a time.
template <class Visit>
void each_item(std::size_t count, std::size_t points_each, const Visit& visit) {
  each_run(count, points_each, [&](std::size_t first, std::size_t end) {
    for (std::size_t item = first; item < end; ++item) visit(item);
  });
}

}  // namespace lantern
