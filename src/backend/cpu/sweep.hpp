// The fused sweep on the CPU. A thread marches a tile through theta a row at a time, and keeps the faces and
// fluxes that it will need again in cache-sized pencils. Each face is computed by one loop only, whatever the
// tile, so results do not depend on the split or the threads.
#pragma once

#include <omp.h>

#include <vector>

#include "backend/cpu/rows.hpp"
#include "backend/launch.hpp"

namespace lantern::LANTERN_TARGET {

template <class Kernel>
class TileSweep {
 public:
  static constexpr int longest_row = 256, most_rows = 16;

  TileSweep(const Kernel& kernel, Tally<Real>& tally) : kernel_(kernel), tally_(tally) {}

  void run(const Box& tile) {
    const Layout& layout = kernel_.layout();
    const bool along_r = !layout.active[axis_z], turns = layout.active[axis_theta];
    const int length = tile.size(along_r ? axis_r : axis_z), rows = along_r ? 1 : tile.size(axis_r);
    const int pitch = (length + 2) / lane_count + 2;
    static thread_local std::vector<Pencil> memory;
    memory.resize(std::max<std::size_t>(memory.size(), std::size_t(2 * pitch) * (rows + 3)));
    Values* const change = &memory[0].values;
    const auto pencil = [&](int index) { return change + std::ptrdiff_t{pitch} * index; };

    // Two passes before the tile's first row, and first plane, only fill the pencils.
    for (int theta = tile.begin[axis_theta] - (turns ? 2 : 0); theta < tile.end[axis_theta]; ++theta) {
      const bool live = theta >= tile.begin[axis_theta];
      for (int i = live && !along_r ? -2 : 0; i < rows; ++i) {
        const Row row{Cell::in(layout, tile.begin[axis_r] + i, tile.begin[axis_z], theta), length, along_r};
        if (i >= 0 && turns) march<axis_theta>(row, pencil(6 + 2 * i), pencil(7 + 2 * i), change);
        if (i >= 0 && !turns) begin_symmetric(row, change);
        if (!live) continue;
        if (along_r) {
          cross<axis_r>(row, pencil(3), pencil(4), change);
        } else {
          march<axis_r>(row, pencil(1), pencil(2), change);
          if (i >= 0) cross<axis_z>(row, pencil(3), pencil(4), change);
        }
      }
    }
  }

 private:
  static constexpr int count = Kernel::count;
  using Values = State<Real, count>;
  struct Pencil {
    Values values;
  };

  __attribute__((noinline)) void begin_symmetric(const Row& row, Values* __restrict change) const {
    for (int i = 0; i < row.length; i += lane_count) *change++ = kernel_.symmetric_change(row[i]);
  }

  /// Finds the fluxes between this row and the next along an axis. `face` and `flux` hold the last row's.
  template <int axis>
  __attribute__((noinline)) void march(const Row& row, Values* __restrict face, Values* __restrict flux,
                                       Values* __restrict change) const {
    for (int i = 0; i < row.length; i += lane_count, ++face, ++flux, ++change) {
      const Site cell = row[i], next = cell.moved(kernel_.layout(), axis, 1);
      const auto faces = kernel_.template faces<axis>(next);
      const Values above = kernel_.template flux<axis>(next, *face, faces.lower);
      Values sum = axis == axis_theta ? Values::zero() : *change;
      kernel_.template enter<axis>(cell, *flux, sum);
      kernel_.template leave<axis>(cell, above, sum);
      *change = sum;
      *face = faces.upper;
      *flux = above;
    }
  }

  /// Finds the fluxes along the row itself, and finishes its cells. Here the pencils hold one component after
  /// another.
  template <int axis>
  __attribute__((noinline)) void cross(const Row& row, Values* __restrict first, Values* __restrict second,
                                       const Values* __restrict change) {
    const int pitch = ((row.length + 2) / lane_count + 2) * lane_count;
    auto* const upper = reinterpret_cast<double*>(first);
    auto* const lower = reinterpret_cast<double*>(second);
    const auto slot = [](int i) { return site_at({0, 0, 0, i}, lane_count, false); };

    const Row wider{row.first.moved(kernel_.layout(), axis, -1), row.length + 2, row.along_r};
    for (int i = 0; i < wider.length; i += lane_count) {
      const auto faces = kernel_.template faces<axis>(wider[i]);
      store_state(slot(i), upper, pitch, faces.upper);
      store_state(slot(i), lower, pitch, faces.lower);
    }
    const Row faces{row.first, row.length + 1, row.along_r};
    for (int i = 0; i < faces.length; i += lane_count) {
      store_state(slot(i), upper, pitch,
                  kernel_.template flux<axis>(faces[i], load_state<count>(slot(i), upper, pitch),
                                              load_state<count>(slot(i + 1), lower, pitch)));
    }
    Tally<Real> tally = tally_;
    for (int i = 0; i < row.length; i += lane_count) {
      Values sum = *change++;
      kernel_.template enter<axis>(row[i], load_state<count>(slot(i), upper, pitch), sum);
      kernel_.template leave<axis>(row[i], load_state<count>(slot(i + 1), upper, pitch), sum);
      kernel_.finish(row[i], sum, tally);
    }
    tally_ = tally;
  }

  const Kernel kernel_;
  Tally<Real>& tally_;
};

template <class Kernel>
void run(Stencil /*loop*/, const Kernel& kernel, const Box& box) {
  using Tiles = TileSweep<Kernel>;
  const bool along_r = !kernel.layout().active[axis_z];
  const int threads = box.cells() > threaded_cells ? omp_get_max_threads() : 1;
  const auto pieces = [&](int axis, int most) { return (box.size(axis) + most - 1) / most; };
  Triple tiles{pieces(axis_r, along_r ? Tiles::longest_row : Tiles::most_rows),
               pieces(axis_z, Tiles::longest_row), 1};
  // Cut until the threads have equal shares, while the pieces stay long enough to pay for their two extra
  // passes.
  const int cut = kernel.layout().active[axis_theta] ? axis_theta : axis_r;
  while (tiles[0] * tiles[1] * tiles[2] % threads != 0 && tiles[cut] < box.size(cut) / 6) ++tiles[cut];

#pragma omp parallel num_threads(threads)
  {
    Shift<Kernel> shift(kernel);
    Tiles sweep(kernel, shift.tally);
#pragma omp for collapse(3) schedule(static) nowait
    for (int k = 0; k < tiles[axis_theta]; ++k) {
      for (int i = 0; i < tiles[axis_r]; ++i) {
        for (int j = 0; j < tiles[axis_z]; ++j) {
          sweep.run(box.part(axis_r, tiles[axis_r], i)
                        .part(axis_z, tiles[axis_z], j)
                        .part(axis_theta, tiles[2], k));
        }
      }
    }
  }
}

}  // namespace lantern::LANTERN_TARGET
