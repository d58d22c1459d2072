// The shared memory of a block of the sweep, and a cell that reads from it.
#pragma once

#include <cuda_pipeline.h>

#include "backend/cuda/warp.cuh"

namespace lantern::cuda {

#ifndef LANTERN_TILE
#define LANTERN_TILE 256
#define LANTERN_BLOCKS 2
#endif
inline constexpr int tile_cells = LANTERN_TILE, rim_threads = 2 * warp_size, resident_blocks = LANTERN_BLOCKS;
/// With its ghosts, for any shape of at most `warp_size` cells a side.
inline constexpr int padded_cells = (warp_size + 2 * ghost_depth) * (tile_cells / warp_size + 2 * ghost_depth);

using Plane = double[padded_cells];

template <int count>
struct SharedTile {
  Plane around[3][Reads::around];  // three planes in turn
  Plane faces[2][count];           // along r and z, at the place of the cell above
  double own[Reads::own(count)][tile_cells];

  __device__ void put(int axis, int place, const State<double, count>& state) {
    for (int n = 0; n < count; ++n) faces[axis][n][place] = state[n];
  }
  __device__ State<double, count> get(int axis, int place) const {
    State<double, count> state;
    for (int n = 0; n < count; ++n) state[n] = faces[axis][n][place];
    return state;
  }
};

template <int count>
__device__ SharedTile<count>& shared_tile() {
  extern __shared__ double memory[];
  return *reinterpret_cast<SharedTile<count>*>(memory);
}

template <int count>
struct TileCell : Cell {
  int place, pitch;  // in a padded plane
  int turn;          // which of the three planes holds this theta

  __device__ TileCell moved(const Layout& layout, int axis, int by) const {
    TileCell cell{Cell::moved(layout, axis, by), place, pitch, turn};
    if (axis != axis_theta) cell.place += axis == axis_r ? by * pitch : by;
    if (axis == axis_theta && by != 0) cell.turn = by > 0 ? (turn + by >= 3 ? turn + by - 3 : turn + by) : (turn + by < 0 ? turn + by + 3 : turn + by);
    return cell;
  }

  __device__ double fetch(int slot, const double* /*first*/, int n = 0, std::int64_t /*spacing*/ = 0) const {
    const SharedTile<count>& tile = shared_tile<count>();
    return slot < Reads::around ? tile.around[turn][slot + n][place] : tile.own[slot + n - Reads::around][threadIdx.x];
  }

  /// Starts the copies that `fetch` will read.
  __device__ void request_around(const Reads& reads) const {
    for (int slot = 0; slot < Reads::around; ++slot) {
      __pipeline_memcpy_async(&shared_tile<count>().around[turn][slot][place], reads.arrays[slot] + at, sizeof(double));
    }
  }
  __device__ void request_own(const Reads& reads) const {
    for (int n = 0; n < Reads::own(count); ++n) {
      const double* array = reads.arrays[Reads::around + n];
      if (array != nullptr) __pipeline_memcpy_async(&shared_tile<count>().own[n][threadIdx.x], array + at, sizeof(double));
    }
  }
};

}  // namespace lantern::cuda
