// The fused sweep on the GPU. A block owns a tile of the (r, z) plane and marches it through theta, one
// thread a cell. Theta faces stay in registers, and r and z faces pass between threads through shared memory,
// so every face is computed once. Two more warps serve the cells just outside the tile with the same
// instructions, which keeps results independent of where tiles, and so ranks, begin.
#pragma once

#include <algorithm>

#include "backend/cuda/warp.cuh"

namespace lantern::cuda {

#ifndef LANTERN_TILE
#define LANTERN_TILE 256
#define LANTERN_BLOCKS 2
#endif
inline constexpr int tile_cells = LANTERN_TILE, rim_threads = 2 * warp_size,
                     tile_faces = tile_cells + warp_size;

/// A thread's part in the fluxes along r or z: the cell that it reconstructs, and that cell's slots for
/// faces.
struct Duty {
  Cell cell;
  int lower, upper;  // -1 where the face is not the tile's
  __device__ bool any() const { return lower >= 0 || upper >= 0; }
};

template <int axis>
__device__ Duty find_duty(const Layout& layout, const Box& tile, int theta) {
  const int rows = tile.size(axis_r), columns = tile.size(axis_z);
  const int length = axis == axis_r ? rows : columns, breadth = axis == axis_r ? columns : rows;
  const int thread = threadIdx.x;
  int along = axis == axis_r ? thread / columns : thread % columns;
  int across = axis == axis_r ? thread % columns : thread / columns;
  bool busy = thread < rows * columns;
  if (thread >= tile_cells) {
    // The rim's duties along z are counted from its far end, since its first warp has a whole face to find
    // along r.
    const int rim = axis == axis_r ? thread - tile_cells : tile_cells + rim_threads - 1 - thread;
    along = rim < breadth ? length : -1;
    across = rim % breadth;
    busy = rim < 2 * breadth;
  }
  busy = busy && layout.active[axis];
  const int slot = axis == axis_r ? along * columns + across : across * (columns + 1) + along;
  return {Cell::in(layout, tile.begin[axis_r] + (axis == axis_r ? along : across),
                   tile.begin[axis_z] + (axis == axis_r ? across : along), theta),
          busy && along >= 0 ? slot : -1,
          busy && along < length ? slot + (axis == axis_r ? columns : 1) : -1};
}

template <int count>
struct SharedFaces {
  double values[count][tile_faces];

  __device__ void put(int slot, const State<double, count>& state) {
    for (int n = 0; n < count; ++n) values[n][slot] = state[n];
  }
  __device__ State<double, count> get(int slot) const {
    State<double, count> state;
    for (int n = 0; n < count; ++n) state[n] = values[n][slot];
    return state;
  }
};

/// Each thread asks for one cache line of one array a plane ahead, which covers the tile in a single instruction.
__device__ inline const double* line_to_fetch(const Reads& reads, const Layout& layout, const Box& tile, int theta) {
  constexpr int line = 16;
  const int columns = tile.size(axis_z), per_row = pieces(columns - 1, line) + 1, per_array = tile.size(axis_r) * per_row;
  const int array = threadIdx.x / per_array, index = threadIdx.x % per_array;
  if (array >= reads.size) return nullptr;
  return reads.arrays[array] + layout.at(tile.begin[axis_r] + index / per_row,
                                         tile.begin[axis_z] + min(index % per_row * line, columns - 1), theta);
}

template <class Kernel>
__global__ void __launch_bounds__(tile_cells + rim_threads, LANTERN_BLOCKS)
    sweep_tiles(const __grid_constant__ Kernel kernel, const __grid_constant__ Reads reads, const Box box, const Triple shape) {
  constexpr int count = Kernel::count;
  using Values = State<double, count>;
  __shared__ SharedFaces<count> shared_r, shared_z;
  if (kernel.monitor.stopped()) return;

  const Layout& layout = kernel.layout();
  const int tiles_z = pieces(box.size(axis_z), shape[axis_z]);
  const Triple index{static_cast<int>(blockIdx.x) / tiles_z, static_cast<int>(blockIdx.x) % tiles_z,
                     static_cast<int>(blockIdx.y)};
  Box tile;
  for (int axis = 0; axis < 3; ++axis) {
    tile.begin[axis] = box.begin[axis] + index[axis] * shape[axis];
    tile.end[axis] = min(tile.begin[axis] + shape[axis], box.end[axis]);
  }

  // Two passes before the first plane only find the flux into it.
  const bool turns = layout.active[axis_theta];
  const int first = tile.begin[axis_theta] - (turns ? 2 : 0);
  Duty in_r = find_duty<axis_r>(layout, tile, first), in_z = find_duty<axis_z>(layout, tile, first);
  const bool owner = in_r.lower >= 0 && in_r.upper >= 0;
  const double* ahead = turns ? line_to_fetch(reads, layout, tile, first) : nullptr;
  Values face = Values::zero(), change = Values::zero();
  Tally<double> tally;

#pragma unroll 1
  for (int theta = first; theta < tile.end[axis_theta]; ++theta) {
    const bool live = theta >= tile.begin[axis_theta];
    const Cell cell = in_r.cell;
    if (ahead != nullptr) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(ahead));
      ahead += layout.stride[axis_theta];
    }
    if (owner && !turns) change = kernel.symmetric_change(cell);
    if (live) {
      Values lower_r, lower_z;
      if (in_r.any()) {
        const auto faces = kernel.template faces<axis_r>(cell);
        lower_r = faces.lower;
        if (in_r.upper >= 0) shared_r.put(in_r.upper, faces.upper);
      }
      if (in_z.any()) {
        const auto faces = kernel.template faces<axis_z>(in_z.cell);
        lower_z = faces.lower;
        if (in_z.upper >= 0) shared_z.put(in_z.upper, faces.upper);
      }
      __syncthreads();
      // A flux replaces the face state that it was made from.
      if (in_r.lower >= 0) {
        const Values flux = kernel.template flux<axis_r>(
            cell, shared_r.get(in_r.lower), lower_r);
        shared_r.put(in_r.lower, flux);
        kernel.template enter<axis_r>(cell, flux, change);
      }
      if (in_z.lower >= 0) {
        const Values flux = kernel.template flux<axis_z>(
            in_z.cell, shared_z.get(in_z.lower), lower_z);
        shared_z.put(in_z.lower, flux);
        kernel.template enter<axis_z>(in_z.cell, flux, change);
      }
    }
    Values above = Values::zero();
    if (owner && turns) {
      const Cell next = cell.moved(layout, axis_theta, 1);
      const auto faces = kernel.template faces<axis_theta>(next);
      above = kernel.template flux<axis_theta>(next, face, faces.lower);
      face = faces.upper;
      kernel.template leave<axis_theta>(cell, above, change);
    }
    if (live) {
      __syncthreads();
      if (owner) {
        kernel.template leave<axis_r>(cell, shared_r.get(in_r.upper),
                                      change);
        if (in_z.any()) {
          kernel.template leave<axis_z>(in_z.cell, shared_z.get(in_z.upper),
                                        change);
        }
        kernel.finish(cell, change, tally);
      }
    }
    change = Values::zero();
    if (owner) kernel.template enter<axis_theta>(cell, above, change);
    in_r.cell = in_r.cell.moved(layout, axis_theta, 1);
    in_z.cell = in_z.cell.moved(layout, axis_theta, 1);
  }
  commit(kernel, tally);
}

template <class Kernel>
void run(Stencil /*loop*/, Device& device, const Kernel& kernel, const Box& box) {
  const auto even = [&](int axis, int most) { return pieces(box.size(axis), pieces(box.size(axis), most)); };
  Triple shape{};
  shape[axis_z] = even(axis_z, warp_size);
  shape[axis_r] = even(
      axis_r, kernel.layout().active[axis_z] ? std::min(tile_cells / shape[axis_z], warp_size) : tile_cells);
  const int tiles = pieces(box.size(axis_r), shape[axis_r]) * pieces(box.size(axis_z), shape[axis_z]);

  // Short marches fill the last wave of blocks; long ones spread the cost of starting, about one plane's.
  const int resident = LANTERN_BLOCKS * multiprocessors(device);
  std::int64_t least = INT64_MAX;
  for (int length = 1; length <= std::min(box.size(axis_theta), 32); ++length) {
    const std::int64_t cost =
        pieces(std::int64_t{tiles} * pieces(box.size(axis_theta), length), resident) * (length + 1);
    if (cost <= least) {
      least = cost;
      shape[axis_theta] = length;
    }
  }
  Reads reads;
  kernel.list_reads(reads);
  const dim3 blocks(tiles, pieces(box.size(axis_theta), shape[axis_theta]));
  sweep_tiles<<<blocks, tile_cells + rim_threads, 0, current_stream(device)>>>(kernel, reads, box, shape);
}

}  // namespace lantern::cuda
