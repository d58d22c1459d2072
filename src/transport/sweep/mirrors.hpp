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

  struct Direction {
    std::int64_t index;  // of its mean intensity, whose slopes follow `width` apart
    double share;        // of the face's flux
    int segment;
    double sine, cosine;  // of its polar angle
  };

  LANTERN_INLINE Cell cell(std::int64_t face) const {
    return cell_of(cells, cells_beside(cells.box(), side), face);
  }

  template <class Visit>
  LANTERN_INLINE void each_direction(const Cell& cell, const Visit& visit) const {
    const bool radial = normal_axis(side) == axis_r;
    const int cut = sweep.cut, along = radial ? cell.z : cell.r;
    const int faces = radial ? sweep.layout.levels : sweep.layout.rings;
    const int ways = radial ? 2 * sweep.first_outward : sweep.axial_ways;
    for (int set = 0; set < batches * sweep.senses; ++set) {
      const double* polar = sweep.polar + 3 * width * (set / sweep.senses);
      for (int way = 0; way < cut * ways; ++way) {
        const int segment = radial ? way % ways / 2 : way % ways * sweep.stride;
        if (radial && hemispheres == 1 && way % 2 == 0) continue;
        const double across = radial ? magnitude(sweep.edges[segment + 1] - sweep.edges[segment]) : 1;
        const std::int64_t row = (std::int64_t{set} * sweep.plane_count + cell.theta * cut) * ways + way;
        const std::int64_t first = (row * faces + along) * LinearFace<double>::doubles * width;
        for (int n = 0; n < width; ++n) {
          const double share =
              4 * sweep.share * across * polar[2 * width + n] * polar[(radial ? 0 : width) + n];
          if (share > 0) visit(Direction{first + n, share, segment, polar[n], polar[width + n]});
        }
      }
    }
  }
};

/// Books what left in the last pass and has not yet come back, and finds its mean intensity.
struct MeasureLag : MirrorFaces {
  const double *entered, *left;
  GroupView view;
  Swept swept;

  LANTERN_INLINE void operator()(std::int64_t face) const {
    const Cell own = cell(face);
    const SurfaceSet set = view.surfaces[own.at];
    if (!set.has(side) || view.is_diffuse(set, side)) return;
    double net = 0, gross = 0, flux = 0, range = 0;
    each_direction(own, [&](const Direction& way) {
      net += way.share * (left[way.index] - entered[way.index]);
      gross += way.share * magnitude(left[way.index] - entered[way.index]);
      flux += way.share * left[way.index];
      range += way.share;
    });
    const int slot = set.slot(side);
    swept.incident[slot] = flux / range;
    swept.lag[slot] = 0.25 * view.mesh.area(own, side) * net;
    swept.gross_lag[slot] = 0.25 * view.mesh.area(own, side) * gross;
  }
};

/// Adds the same intensity to every direction, to bring their mean from `incident` to `sent`.
struct ShiftMirror : MirrorFaces {
  GroupView view;
  const double *incident, *sent;  // by slot
  double* store;

  LANTERN_INLINE void operator()(std::int64_t face) const {
    const Cell own = cell(face);
    const SurfaceSet set = view.surfaces[own.at];
    if (!set.has(side) || view.is_diffuse(set, side)) return;
    const double rise = sent[set.slot(side)] - incident[set.slot(side)];
    each_direction(own, [&](const Direction& way) { store[way.index] += rise; });
  }
};

/// Swaps a share of each trapped direction's light for `mean`; or else finds the power that this would take,
/// and that of a unit intensity.
struct MixMirror : MirrorFaces {
  GroupView view;
  const double* rates;    // by ring and segment, per metre
  double length;          // of the loop
  double widest_tangent;  // of the polar angles that it mixes
  double *store, mean;
  double *taken, *unit;  // by face; null to mix

  LANTERN_INLINE void operator()(std::int64_t face) const {
    const Cell own = cell(face);
    const SurfaceSet set = view.surfaces[own.at];
    double power = 0, range = 0;
    if (set.has(side) && !view.is_diffuse(set, side)) {
      each_direction(own, [&](const Direction& way) {
        const double steepness = larger(1 - way.sine / (widest_tangent * way.cosine), 0.0);
        const double mixed = steepness * length * rates[own.r * sweep.segments + way.segment];
        power += way.share * mixed * store[way.index];
        range += way.share * mixed;
        if (taken != nullptr) return;
        for (int n = 0; n < LinearFace<double>::doubles; ++n) store[way.index + n * width] *= 1 - mixed;
        store[way.index] += mixed * mean;
      });
    }
    if (taken == nullptr) return;
    taken[face] = view.mesh.area(own, side) * power;
    unit[face] = view.mesh.area(own, side) * range;
  }
};

}  // namespace lantern::ordinates
