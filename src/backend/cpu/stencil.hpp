// The stencil loop on the CPU. A thread marches a tile through theta a row at a time, and keeps the faces and
// fluxes that it will need again in cache-sized pencils. Each face is computed by one loop only, whatever the
// tile, so results do not depend on the split or the threads.
#pragma once

#include <omp.h>

#include <utility>
#include <vector>

#include "backend/cpu/rows.hpp"
#include "backend/launch.hpp"

namespace lantern::LANTERN_TARGET {

template <class Kernel>
class TileMarch {
 public:
  static constexpr int longest_row = 256, most_rows = 16;

  TileMarch(const Kernel& kernel, Tally<Real>& tally) : kernel_(kernel), tally_(tally) {}

  void run(const Box& tile) {
    const Layout& layout = kernel_.layout();
    const bool along_r = !layout.active[axis_z], turns = layout.active[axis_theta];
    const int length = tile.size(along_r ? axis_r : axis_z), rows = along_r ? 1 : tile.size(axis_r);
    // The pencils that serve along a row lie first, and have room for the longest.
    static thread_local std::vector<Values> memory((2 * most_rows + 6) * pitch(longest_row));
    Values *const lower = memory.data(), *const across = lower + pitch(longest_row);
    Values* unused = across + pitch(longest_row);
    const auto pencil = [&] { return std::exchange(unused, unused + pitch(length)); };
    Values *const change = pencil(), *upper = pencil();
    LastRow inward{pencil(), pencil()}, behind[most_rows];
    for (int i = 0; i < rows; ++i) behind[i] = {pencil(), pencil()};

    // Two passes before the tile's first row, and first plane, only fill the pencils: with faces, then
    // fluxes.
    const int first_plane = tile.begin[axis_theta];
    for (int theta = first_plane - (turns ? 2 : 0); theta < tile.end[axis_theta]; ++theta) {
      const bool live = theta >= first_plane;
      for (int i = live && !along_r ? -2 : 0; i < rows; ++i) {
        const Row row{Cell::in(layout, tile.begin[axis_r] + i, tile.begin[axis_z], theta), length, along_r};
        if (i >= 0 && turns) {
          reconstruct<axis_theta>(row, lower, upper);
          if (theta > first_plane - 2) march<axis_theta>(row, behind[i].face, lower, behind[i].flux, change);
          std::swap(behind[i].face, upper);
        }
        if (i >= 0 && !turns) begin_symmetric(row, change);
        if (!live) continue;
        if (along_r) {
          cross<axis_r>(row, across, lower, change);
          continue;
        }
        const bool is_last = i + 1 == rows;
        next_row_ =
            row.first.moved(layout, axis_r, is_last ? -i : 1).moved(layout, axis_theta, is_last ? 1 : 0);
        reconstruct<axis_r>(row, lower, upper);
        if (i > -2) march<axis_r>(row, inward.face, lower, inward.flux, change);
        std::swap(inward.face, upper);
        if (i >= 0) cross<axis_z>(row, across, lower, change);
      }
    }
  }

 private:
  static constexpr int count = Kernel::width;
  using Values = State<Real, count>;

  /// What a march keeps of its last row: the upper faces, and the fluxes through the lower ones.
  struct LastRow {
    Values *face, *flux;
  };

  /// The registers in a pencil.
  static constexpr int pitch(int length) { return (length + 2) / lane_count + 2; }

  /// Arithmetic hides the next row's cache misses, if they are spread through it.
  LANTERN_INLINE void foresee(int column) const {
    if constexpr (lane_count > 1 && requires { kernel_.foresee(next_row_); })
      kernel_.foresee(next_row_.moved(kernel_.layout(), axis_z, column));
  }

  __attribute__((noinline)) void begin_symmetric(Row row, Values* __restrict change) const {
    for (int i = 0; i < row.length; i += lane_count) *change++ = kernel_.symmetric_change(row[i]);
  }

  /// Finds the faces of the next row along an axis. Faces and fluxes have a loop each, since the CPU can
  /// overlap the iterations only of short ones.
  template <int axis>
  __attribute__((noinline)) void reconstruct(const Row& given, Values* __restrict lower,
                                             Values* __restrict upper) const {
    const Row row = given.lying(axis != axis_r && given.along_r);
    for (int i = 0; i < row.length; i += lane_count) {
      const auto faces = kernel_.template faces<axis>(row[i].moved(kernel_.layout(), axis, 1));
      *lower++ = faces.lower;
      *upper++ = faces.upper;
    }
  }

  /// Finds the fluxes between this row and the next. `flux` holds the last row's.
  template <int axis>
  __attribute__((noinline)) void march(const Row& given, const Values* __restrict left,
                                       const Values* __restrict right, Values* __restrict flux,
                                       Values* __restrict change) const {
    const Row row = given.lying(axis != axis_r && given.along_r);
    for (int i = 0; i < row.length; i += lane_count) {
      const Site cell = row[i];
      if constexpr (axis == axis_r) foresee(i);
      const Values above =
          kernel_.template flux<axis>(cell.moved(kernel_.layout(), axis, 1), *left, *right++);
      Values sum = axis == axis_theta ? Values::zero() : *change;
      kernel_.template within<axis>(*left++, sum);
      kernel_.template enter<axis>(cell, *flux, sum);
      kernel_.template leave<axis>(cell, above, sum);
      *change++ = sum;
      *flux++ = above;
    }
  }

  /// Finds the fluxes along the row itself, and finishes its cells. Here the pencils hold one component after
  /// another.
  template <int axis>
  __attribute__((noinline)) void cross(const Row& given, Values* __restrict first, Values* __restrict second,
                                       const Values* __restrict change) {
    const Row row = given.lying(axis == axis_r);
    constexpr int spacing = pitch(longest_row) * lane_count;
    auto* const upper = reinterpret_cast<double*>(first);
    auto* const lower = reinterpret_cast<double*>(second);
    const auto slot = [](int i) { return site_at({0, 0, 0, i}, lane_count, false); };

    const Row wider{row.first.moved(kernel_.layout(), axis, -1), row.length + 2, row.along_r};
    for (int i = 0; i < wider.length; i += lane_count) {
      const auto faces = kernel_.template faces<axis>(wider[i]);
      store_state(slot(i), upper, spacing, faces.upper);
      store_state(slot(i), lower, spacing, faces.lower);
    }
    const Row faces{row.first, row.length + 1, row.along_r};
    for (int i = 0; i < faces.length; i += lane_count) {
      store_state(slot(i), upper, spacing,
                  kernel_.template flux<axis>(faces[i], load_state<count>(slot(i), upper, spacing),
                                              load_state<count>(slot(i + 1), lower, spacing)));
    }
    Tally<Real> tally = tally_;
    for (int i = 0; i < row.length; i += lane_count) {
      Values sum = *change++;
      kernel_.template within<axis>(load_state<count>(slot(i + 1), lower, spacing), sum);
      kernel_.template enter<axis>(row[i], load_state<count>(slot(i), upper, spacing), sum);
      kernel_.template leave<axis>(row[i], load_state<count>(slot(i + 1), upper, spacing), sum);
      kernel_.finish(row[i], sum, tally);
    }
    tally_ = tally;
  }

  const Kernel kernel_;
  Tally<Real>& tally_;
  Cell next_row_{};
};

/// How many tiles to cut a box into along each axis. A tile's planes must fit the cache. Beyond that, cut
/// until the threads have equal shares, while the pieces stay thick enough to pay for their two extra passes.
/// Large boxes give each thread several, so that a core that is slowed does not hold up the rest.
template <class Tiles>
Triple count_tiles(const Layout& layout, const Box& box, int threads) {
  const auto pieces = [&](int axis, int most) { return (box.size(axis) + most - 1) / most; };
  Triple tiles{pieces(axis_r, layout.active[axis_z] ? Tiles::most_rows : Tiles::longest_row),
               pieces(axis_z, Tiles::longest_row), 1};
  const std::int64_t least = threads == 1 ? 1 : std::min<std::int64_t>(4 * threads, box.cells() >> 17);
  const auto enough = [&] {
    const int count = tiles[0] * tiles[1] * tiles[2];
    return count >= least && (count % threads == 0 || count > 16 * threads);
  };
  for (const int axis : {axis_theta, axis_r}) {
    while (!enough() && tiles[axis] < box.size(axis) / 8) ++tiles[axis];
  }
  return tiles;
}

template <class Kernel>
void run(Stencil /*loop*/, const Kernel& kernel, const Box& box) {
  using Tiles = TileMarch<Kernel>;
  const int threads = box.cells() > threaded_cells ? omp_get_max_threads() : 1;
  const Triple tiles = count_tiles<Tiles>(kernel.layout(), box, threads);

#pragma omp parallel num_threads(threads)
  {
    ThreadScope<Kernel> scope(kernel);
    Tiles march(kernel, scope.tally);
#pragma omp for collapse(3) schedule(dynamic) nowait
    for (int k = 0; k < tiles[axis_theta]; ++k) {
      for (int i = 0; i < tiles[axis_r]; ++i) {
        for (int j = 0; j < tiles[axis_z]; ++j) {
          march.run(box.part(axis_r, tiles[axis_r], i)
                        .part(axis_z, tiles[axis_z], j)
                        .part(axis_theta, tiles[2], k));
        }
      }
    }
  }
}

}  // namespace lantern::LANTERN_TARGET
