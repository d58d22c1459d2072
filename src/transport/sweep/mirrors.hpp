// The light that a mirror, or a periodic side, hands from one sweep to the next.
#pragma once

#include "transport/cells.hpp"

namespace lantern::ordinates {

/// Walks a side's MirrorStore, one face to an index.
struct MirrorFaces {
  SweepData sweep;
  Side side;
  Layout cells;  // dense
  int batches, width, hemispheres;

  LANTERN_INLINE Cell cell(std::int64_t face) const {
    return cell_of(cells, cells_beside(cells.box(), side), face);
  }

  /// Calls visit(index of a mean intensity, its share of the face's flux). Its slopes follow, `width` apart.
  template <class Visit>
  LANTERN_INLINE void each_direction(const Cell& cell, const Visit& visit) const {
    const bool radial = normal_axis(side) == axis_r;
    const int cut = static_cast<int>(sweep.cut), along = radial ? cell.z : cell.r;
    const int faces = radial ? sweep.layout.levels : sweep.layout.rings;
    const int ways = radial ? 2 * sweep.first_outward : sweep.segments / sweep.stride;
    for (int set = 0; set < batches * sweep.senses; ++set) {
      const double* polar = sweep.polar + 3 * width * (set / sweep.senses);
      for (int way = 0; way < cut * ways; ++way) {
        const int segment = way % ways / 2;
        if (radial && hemispheres == 1 && way % 2 == 0) continue;
        const double across = radial ? magnitude(sweep.edges[segment + 1] - sweep.edges[segment]) : 1;
        const std::int64_t row = (std::int64_t{set} * sweep.plane_count + cell.theta * cut) * ways + way;
        const std::int64_t first = (row * faces + along) * LinearFace<double>::doubles * width;
        for (int n = 0; n < width; ++n) {
          const double share =
              4 * sweep.share * across * polar[2 * width + n] * polar[(radial ? 0 : width) + n];
          if (share > 0) visit(first + n, share);
        }
      }
    }
  }
};

/// Books what left and has not yet come back, and turns it into the step from the present unknowns.
struct MirrorResidual : MirrorFaces {
  const double *present, *entered;  // the second in the last sweep
  double *step, *weights;
  double *missing, *unbalanced;  // by cell
  Mesh mesh;

  LANTERN_INLINE void operator()(std::int64_t face) const {
    const Cell own = cell(face);
    double net = 0, gross = 0;
    each_direction(own, [&](std::int64_t index, double share) {
      net += share * (step[index] - entered[index]);
      gross += share * magnitude(step[index] - entered[index]);
      for (int n = 0; n < LinearFace<double>::doubles; ++n) {
        step[index + n * width] -= present[index + n * width];
        weights[index + n * width] = root(share);
      }
    });
    const double area = mesh.area(own, side);
    missing[own.at] += 0.25 * area * net;
    unbalanced[own.at] += 0.25 * area * gross;
  }
};

/// Adds the same intensity to every direction, from the cell beside each face.
struct AddToMirror : MirrorFaces {
  const double* values;  // by cell
  const SurfaceSet* surfaces;
  double* store;

  LANTERN_INLINE void operator()(std::int64_t face) const {
    const Cell own = cell(face);
    const SurfaceSet set = surfaces[own.at];
    if (!set.has(side) || sweep.is_mirror[set.slot(side)] == 0) return;
    each_direction(own, [&](std::int64_t index, double /*share*/) { store[index] += values[own.at]; });
  }
};

}  // namespace lantern::ordinates
