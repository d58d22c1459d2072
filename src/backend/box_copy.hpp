// Copies between boxes of arrays: halos, messages and uploads. One launch serves several.
#pragma once

#include <vector>

#include "backend/launch.hpp"

namespace lantern {

/// Some components of an array, seen from one cell.
struct View {
  double* first;
  std::int64_t stride_r, stride_theta, spacing;

  LANTERN_INLINE double* row(int component, std::int64_t theta, std::int64_t r) const {
    return first + component * spacing + theta * stride_theta + r * stride_r;
  }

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

  /// A GPU thread copies one cell. A CPU thread copies whole rows, enough of them for its cache misses to
  /// overlap.
  struct Piece {
    int rows, columns;
    int along_r, along_z;  // how many make a plane
  };

  CopyJob jobs[most_jobs];
  Piece pieces[most_jobs];
  std::int64_t ends[most_jobs];  // of each job's share of the indices

  LANTERN_INLINE void operator()(std::int64_t index) const {
    int which = 0;
    while (index >= ends[which]) ++which;
    if (which > 0) index -= ends[which - 1];
    const CopyJob& job = jobs[which];
    const Piece& piece = pieces[which];
    const std::int64_t band = index / piece.along_z, z = index - band * piece.along_z;
    const std::int64_t theta = band / piece.along_r, first = (band - theta * piece.along_r) * piece.rows;
    for (int n = 0; n < job.components; ++n) {
      for (std::int64_t r = first; r < first + piece.rows && r < job.cells[axis_r]; ++r) {
        const double* from = job.from.row(n, theta, r) + z;
        double* to = job.to.row(n, theta, r) + z;
        for (int i = 0; i < piece.columns; ++i) to[i] = from[i];
      }
    }
  }
};

inline void copy_boxes(Device& device, const std::vector<CopyJob>& jobs) {
  for (std::size_t first = 0; first < jobs.size(); first += BoxCopy::most_jobs) {
    BoxCopy kernel{};
    std::int64_t total = 0;
    for (std::size_t n = 0; n < BoxCopy::most_jobs && first + n < jobs.size(); ++n) {
      const Triple& cells = (kernel.jobs[n] = jobs[first + n]).cells;
      const int columns = device.is_gpu() ? 1 : cells[axis_z], rows = device.is_gpu() ? 1 : 64 / columns + 1;
      kernel.pieces[n] = {rows, columns, (cells[axis_r] + rows - 1) / rows, cells[axis_z] / columns};
      kernel.ends[n] = total +=
          std::int64_t{cells[axis_theta]} * kernel.pieces[n].along_r * kernel.pieces[n].along_z;
    }
    each_index(device, kernel, total);
  }
}

}  // namespace lantern
