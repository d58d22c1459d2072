// Copies between boxes of arrays: halos, messages and uploads. One launch serves several.
#pragma once

#include <vector>

#include "backend/launch.hpp"

namespace lantern {

/// Some components of an array, seen from one cell.
struct View {
  double* first;
  std::int64_t stride_r, stride_theta, spacing;

  static View of(double* origin, const Layout& layout, const Triple& cell = {}) {
    return {origin + layout.at(cell[axis_r], cell[axis_z], cell[axis_theta]), layout.stride[axis_r],
            layout.stride[axis_theta], layout.size};
  }
};

struct CopyJob {
  View from, to;
  Triple cells;
  int components;
};

struct BoxCopy {
  static constexpr int most_jobs = 12;

  CopyJob jobs[most_jobs];
  std::int64_t ends[most_jobs];  // of each job's share of the indices

  LANTERN_INLINE void operator()(std::int64_t index) const {
    int which = 0;
    while (index >= ends[which]) ++which;
    if (which > 0) index -= ends[which - 1];
    const CopyJob& job = jobs[which];
    const std::int64_t row = index / job.cells[axis_z], z = index - row * job.cells[axis_z];
    const std::int64_t theta = row / job.cells[axis_r], r = row - theta * job.cells[axis_r];
    const double* from = job.from.first + theta * job.from.stride_theta + r * job.from.stride_r + z;
    double* to = job.to.first + theta * job.to.stride_theta + r * job.to.stride_r + z;
    for (int n = 0; n < job.components; ++n) to[n * job.to.spacing] = from[n * job.from.spacing];
  }
};

inline void copy_boxes(Device& device, const std::vector<CopyJob>& jobs) {
  for (std::size_t first = 0; first < jobs.size(); first += BoxCopy::most_jobs) {
    BoxCopy kernel{};
    std::int64_t total = 0;
    for (std::size_t n = 0; n < BoxCopy::most_jobs && first + n < jobs.size(); ++n) {
      kernel.jobs[n] = jobs[first + n];
      kernel.ends[n] = total += Box{{}, kernel.jobs[n].cells}.cells();
    }
    each_index(device, kernel, total);
  }
}

}  // namespace lantern
