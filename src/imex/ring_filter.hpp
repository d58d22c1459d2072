// The filter that lets narrow cells near the axis take a full-size step (see grid/rings.hpp). It replaces
// each chunk of a ring, in place, by a smooth and bounded profile with the same totals.
#pragma once

#include <algorithm>

#include "backend/launch.hpp"
#include "state/gas_system.hpp"
#include "state/light_system.hpp"

namespace lantern {

inline constexpr int ring_scratch_rows = 5;

template <class System>
struct RingFilter {
  using Loop = EachRing;
  using Physics = typename System::Physics;
  static constexpr int count = Physics::count, phases = 4;
  /// Cells are rebuilt in runs of this many, so that a long chunk does not leave all to one thread.
  static constexpr int run_length = 8;
  /// Likewise, chunks are summed in batches first.
  static constexpr int batch_length = 16;
  /// Scratch rows per chunk, after its mean.
  enum Row : int {
    swirl = count,
    share,
    swirl_weight,
    batch_swirl,
    batch_weight,
    rows = count + ring_scratch_rows
  };

  Layout rings;  // of `values`, which holds whole rings
  Monitor monitor;
  double* values;
  double* scratch;          // (chunk, row, z)
  const int* first_chunk;   // by ring, and one past the last
  const int* edges;         // chunk k of ring r begins at cell edges[first_chunk[r] + r + k]
  const double* weights;    // (ring, theta, 2)
  const double* shrinkage;  // by ring: 1/sinc^2 - 1, the share of a swirl's motion that a chunk's mean hides
  const Rotation* frames;   // by theta
  Rotation seam;            // by the wedge's angle

  bool completes;  // as well, which needs `rings` to be the geometry's own layout
  Geometry geometry;
  System system;

  LANTERN_INLINE const Layout& layout() const { return rings; }
  LANTERN_INLINE int chunks(int r) const { return first_chunk[r + 1] - first_chunk[r]; }
  LANTERN_INLINE int batches(int r) const { return (chunks(r) + batch_length - 1) / batch_length; }
  LANTERN_INLINE int items(int r, int phase) const {
    return phase < 2    ? chunks(r)
           : phase == 2 ? batches(r)
                        : (rings.cells[axis_theta] + run_length - 1) / run_length;
  }

  template <int index, class Site>
  LANTERN_INLINE void phase(const Site& ring, int item, Tally<typename Site::Real>& tally) const {
    if constexpr (index == 0) average(ring, item);
    if constexpr (index == 1) limit(ring, item);
    if constexpr (index == 2) sum_swirl(ring, item);
    if constexpr (index == 3) rebuild(ring, item, tally);
  }

 private:
  template <class Site>
  using Values = State<typename Site::Real, count>;

  LANTERN_INLINE int edge(int r, int chunk) const { return edges[first_chunk[r] + r + chunk]; }
  LANTERN_INLINE std::int64_t pitch() const { return rings.cells[axis_z]; }

  template <class Site>
  LANTERN_INLINE Site record(Site ring, int chunk) const {
    ring.at = (first_chunk[ring.r] + chunk) * (rows * pitch()) + ring.z;
    return ring;
  }
  LANTERN_INLINE double* row(Row which) const { return scratch + which * pitch(); }

  /// Vectors are averaged in Cartesian components.
  template <class Site>
  LANTERN_INLINE void average(const Site& ring, int chunk) const {
    const int begin = edge(ring.r, chunk), end = edge(ring.r, chunk + 1);
    auto sum = Values<Site>::zero();
    typename Site::Real swirl_sum = 0.0;
    LANTERN_PIPELINE
    for (int theta = begin; theta < end; ++theta) {
      const Values<Site> cell = load_state<count>(ring.moved(rings, axis_theta, theta), values, rings.size);
      swirl_sum = swirl_sum + cell[along_theta];
      sum.add(1.0, frames[theta](cell));
    }
    sum.scale(1.0 / (end - begin));
    store_state(record(ring, chunk), scratch, pitch(), sum);
    record(ring, chunk).store(row(swirl), swirl_sum);
  }

  template <class Site>
  struct Means {
    Values<Site> own, before, after;
  };

  template <class Site>
  LANTERN_INLINE Means<Site> means(const Site& ring, int chunk) const {
    const int last = chunks(ring.r) - 1;
    Means<Site> result{load_state<count>(record(ring, chunk), scratch, pitch()),
                       load_state<count>(record(ring, chunk == 0 ? last : chunk - 1), scratch, pitch()),
                       load_state<count>(record(ring, chunk == last ? 0 : chunk + 1), scratch, pitch())};
    if (chunk == 0) result.before = seam.back()(result.before);
    if (chunk == last) result.after = seam(result.after);
    return result;
  }

  template <class Site>
  LANTERN_INLINE Values<Site> deviation(const Site& ring, int theta, const Means<Site>& steps) const {
    const double* weight = weights + 2 * (std::int64_t{ring.r} * rings.cells[axis_theta] + theta);
    Values<Site> result = steps.before;
    result.scale(weight[0]);
    result.add(weight[1], steps.after);
    return result;
  }

  /// One factor shrinks all of a chunk's deviations until every cell is admissible and in its neighbours'
  /// range.
  template <class Site>
  LANTERN_INLINE void limit(const Site& ring, int chunk) const {
    using Real = typename Site::Real;
    Means<Site> mean = means(ring, chunk);
    const double hidden = shrinkage[ring.r];
    const Real least = smaller(
        System::least_margin(mean.own, hidden),
        larger(smaller(System::least_margin(mean.before, hidden), System::least_margin(mean.after, hidden)),
               0.0));
    const Real level = mean.own[amount];
    const Real rise = 1.01 * larger(level, larger(mean.before[amount], mean.after[amount])) - level;
    const Real fall =
        level - 0.99 * larger(smaller(level, smaller(mean.before[amount], mean.after[amount])), 0.0);
    mean.before.add(-1.0, mean.own);
    mean.after.add(-1.0, mean.own);

    const int begin = edge(ring.r, chunk), end = edge(ring.r, chunk + 1);
    Real highest = tiny, lowest = tiny, mean_swirl = 0.0, deviation_swirl = 0.0;
    for (int theta = begin; theta < end; ++theta) {
      const Values<Site> offset = deviation(ring, theta, mean);
      highest = larger(highest, offset[amount]);
      lowest = larger(lowest, -offset[amount]);
      mean_swirl = mean_swirl + frames[theta].back()(mean.own)[along_theta];
      deviation_swirl = deviation_swirl + frames[theta].back()(offset)[along_theta];
    }
    Real factor = smaller(rise * reciprocal(larger(highest, rise)), fall * reciprocal(larger(lowest, fall)));
    factor = select(level > 0.0, factor, 0.0);

    // The margin is concave, so it stays above the chord from the mean to the worst cell.
    const Real own_margin = Physics::margin(mean.own), spare = own_margin - least;
    Real loss = tiny;
    for (int theta = begin; theta < end; ++theta) {
      Values<Site> cell = mean.own;
      cell.add(factor, deviation(ring, theta, mean));
      loss = larger(loss, own_margin - Physics::margin(cell));
    }
    factor = select(spare > 0.0, factor * spare * reciprocal(larger(loss, spare)), 0.0);

    const Site own = record(ring, chunk);
    own.store(row(swirl), own.load(row(swirl)) - mean_swirl - factor * deviation_swirl);
    own.store(row(share), factor);
    own.store(row(swirl_weight), larger(System::swirl_weight(mean.own, least), 0.0));
  }

  template <class Site>
  LANTERN_INLINE void sum_swirl(const Site& ring, int batch) const {
    typename Site::Real missing = 0.0, weight = 0.0;
    const int first = batch * batch_length, end = std::min(first + batch_length, chunks(ring.r));
    LANTERN_PIPELINE
    for (int chunk = first; chunk < end; ++chunk) {
      missing = missing + record(ring, chunk).load(row(swirl));
      weight = weight +
               record(ring, chunk).load(row(swirl_weight)) * (edge(ring.r, chunk + 1) - edge(ring.r, chunk));
    }
    record(ring, batch).store(row(batch_swirl), missing);
    record(ring, batch).store(row(batch_weight), weight);
  }

  /// The ring's angular momentum is restored as a whole, mostly by the cells that can best afford it.
  template <class Site>
  LANTERN_INLINE auto swirl_per_weight(const Site& ring) const {
    typename Site::Real missing = 0.0, weight = tiny;
    LANTERN_PIPELINE
    for (int batch = 0; batch < batches(ring.r); ++batch) {
      missing = missing + record(ring, batch).load(row(batch_swirl));
      weight = weight + record(ring, batch).load(row(batch_weight));
    }
    return select(weight > 2 * tiny, missing * reciprocal(weight), 0.0);
  }

  template <class Site>
  LANTERN_INLINE void rebuild(const Site& ring, int run, Tally<typename Site::Real>& tally) const {
    const int cells = rings.cells[axis_theta],
              end = (run + 1) * run_length < cells ? (run + 1) * run_length : cells;
    const auto correction = swirl_per_weight(ring);
    int theta = run * run_length;
    for (int ahead = theta; completes && ahead < end; ++ahead)
      system.prefetch(ring.moved(rings, axis_theta, ahead));
    int chunk = part_holding(cells, chunks(ring.r), theta);  // were they laid out evenly
    while (edge(ring.r, chunk) > theta) --chunk;
    for (; theta < end; ++chunk) {
      Means<Site> mean = means(ring, chunk);
      mean.before.add(-1.0, mean.own);
      mean.after.add(-1.0, mean.own);
      const auto factor = record(ring, chunk).load(row(share));
      const auto spin = correction * record(ring, chunk).load(row(swirl_weight));
      for (const int stop = edge(ring.r, chunk + 1); theta < stop && theta < end; ++theta) {
        const Site cell = ring.moved(rings, axis_theta, theta);
        Values<Site> held = mean.own;
        held.add(factor, deviation(ring, theta, mean));
        held = frames[theta].back()(held);
        held[along_theta] = held[along_theta] + spin;
        if (completes) held = system.complete(geometry, monitor, cell, held, tally);
        store_state(cell, values, rings.size, held);
      }
    }
  }
};

}  // namespace lantern
