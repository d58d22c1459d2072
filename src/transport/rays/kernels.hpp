// The ray tracer's kernels.
#pragma once

#include "transport/rays/transfer.hpp"

namespace lantern {

/// Follows rays through this rank's box: one in each direction from each gauge or, without gauges, those that
/// have arrived. It is one kernel so that a ray's arithmetic does not depend on where it changes rank.
struct FollowRays {
  Medium medium;
  int rank;
  const int* owner_terms;  // by r, then z, then theta index: three of them add up to a cell's rank

  const Gauge* gauges;
  int gauge_count;
  const Vector* directions;
  Outcome* outcomes;  // laid out (direction, gauge)

  // Null on one rank.
  Ray* rays;
  int* destinations;  // the rank that has to see each ray next, or -1

  LANTERN_INLINE Ray start(std::int64_t i) const {
    // Neighbouring threads take one direction from neighbouring gauges, and so take the same steps.
    Ray ray = medium.start(gauges[i % gauge_count], directions[i / gauge_count]);
    ray.home = rank;
    ray.slot = i;
    return ray;
  }

  LANTERN_INLINE int owner(const Triple& cell) const {
    const Triple& cells = medium.grid.cells;
    return owner_terms[cell[axis_r]] + owner_terms[cells[axis_r] + cell[axis_z]] +
           owner_terms[cells[axis_r] + cells[axis_z] + cell[axis_theta]];
  }

  LANTERN_INLINE void operator()(std::int64_t i) const {
    Ray ray = gauges != nullptr ? start(i) : rays[i];
    medium.follow(ray);
    const int destination = ray.entered == Ray::ended ? ray.home : owner(ray.path.cell);
    if (destination == rank) {
      outcomes[ray.slot] = {ray.intensity, static_cast<float>(ray.transmittance), ray.face};
    } else {
      rays[i] = ray;
    }
    if (destinations != nullptr) destinations[i] = destination == rank ? -1 : destination;
  }
};

/// Adds to each gauge's total its rays' intensity or, given a change in radiosity, the change in it. The
/// order is fixed, however the directions are cut into batches.
struct SumRays {
  const Outcome* outcomes;
  std::int64_t gauge_count;
  int directions;
  double weight;
  const double* change;
  double* totals;

  LANTERN_INLINE void operator()(std::int64_t gauge) const {
    double total = totals[gauge];
    for (int direction = 0; direction < directions; ++direction) {
      const Outcome outcome = outcomes[direction * gauge_count + gauge];
      if (change == nullptr) {
        total += weight * outcome.intensity;
      } else if (outcome.face >= 0) {
        total += weight * (outcome.transmittance * change[outcome.face]);
      }
    }
    totals[gauge] = total;
  }
};

template <class T>
struct Pick {
  const T* from;
  const std::int64_t* places;
  T* to;

  LANTERN_INLINE void operator()(std::int64_t i) const { to[i] = from[places[i]]; }
};

}  // namespace lantern
