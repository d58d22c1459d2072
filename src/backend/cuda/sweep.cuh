// The fused sweep on the GPU. A block owns a tile of the (r, z) plane and marches it through theta, one thread a
// cell, while the planes ahead are copied into shared memory. Theta faces stay in registers, and r and z faces pass
// between threads, so every face is computed once. Two more warps serve the cells just outside the tile with the
// same instructions, which keeps results independent of where tiles, and so ranks, begin.
#pragma once

#include <algorithm>

#include "backend/cuda/tile.cuh"

namespace lantern::cuda {

/// A thread's part in the fluxes along r or z: the cell that it reconstructs, and which of its faces are the tile's.
template <int axis, int count>
struct Duty {
  TileCell<count> cell;
  bool lower, upper;

  __device__ Duty(const Layout& layout, const Box& tile, int theta) {
    const int rows = tile.size(axis_r), columns = tile.size(axis_z), thread = threadIdx.x;
    const int length = axis == axis_r ? rows : columns, breadth = axis == axis_r ? columns : rows;
    int along = axis == axis_r ? thread / columns : thread % columns;
    int across = axis == axis_r ? thread % columns : thread / columns;
    bool busy = thread < rows * columns;
    if (thread >= tile_cells) {
      // The rim's duties along z are counted from its far end, since its first warp has a flux to find along r.
      const int rim = axis == axis_r ? thread - tile_cells : tile_cells + rim_threads - 1 - thread;
      along = rim < breadth ? length : -1;
      across = rim < breadth ? rim : rim - breadth;
      busy = rim < 2 * breadth;
    }
    lower = busy && layout.active[axis] && along >= 0;
    upper = busy && layout.active[axis] && along < length;
    const int r = axis == axis_r ? along : across, z = axis == axis_r ? across : along;
    const int pitch = layout.active[axis_z] ? columns + 2 * ghost_depth : 1;
    cell = {Cell::in(layout, tile.begin[axis_r] + r, tile.begin[axis_z] + z, theta), (r + ghost_depth) * pitch + z + ghost_depth, pitch, 0};
  }

  /// A thread of the rim brings in its cell and the one beyond.
  __device__ void request_ghosts(const Layout& layout, const Reads& reads, int planes_ahead) const {
    if (lower == upper) return;
    const TileCell<count> ahead = cell.moved(layout, axis_theta, planes_ahead);
    ahead.request_around(reads);
    ahead.moved(layout, axis, lower ? 1 : -1).request_around(reads);
  }

  /// Leaves the upper face for the next cell's thread, and the lower in `face`.
  template <class Kernel>
  __device__ void reconstruct(const Kernel& kernel, State<double, count>& face) const {
    if (!lower && !upper) return;
    const auto faces = kernel.template faces<axis>(cell);
    if (upper) shared_tile<count>().put(axis, above(kernel), faces.upper);
    face = faces.lower;
  }

  /// The flux replaces the face state that it was made from.
  template <class Kernel>
  __device__ void enter(const Kernel& kernel, const State<double, count>& face, State<double, count>& change) const {
    if (!lower) return;
    const auto flux = kernel.template flux<axis>(cell, shared_tile<count>().get(axis, cell.place), face);
    shared_tile<count>().put(axis, cell.place, flux);
    kernel.template enter<axis>(cell, flux, change);
  }

  template <class Kernel>
  __device__ void leave(const Kernel& kernel, State<double, count>& change) const {
    if (upper) kernel.template leave<axis>(cell, shared_tile<count>().get(axis, above(kernel)), change);
  }

 private:
  template <class Kernel>
  __device__ int above(const Kernel& kernel) const {
    return cell.moved(kernel.layout(), axis, 1).place;
  }
};

__device__ inline Box tile_of_block(const Box& box, const Triple& shape) {
  const int tiles_z = pieces(box.size(axis_z), shape[axis_z]), block = blockIdx.x;
  const Triple index{block / tiles_z, block % tiles_z, static_cast<int>(blockIdx.y)};
  Box tile;
  for (int axis = 0; axis < 3; ++axis) {
    tile.begin[axis] = box.begin[axis] + index[axis] * shape[axis];
    tile.end[axis] = min(tile.begin[axis] + shape[axis], box.end[axis]);
  }
  return tile;
}

/// `turns` is whether theta has more than one cell.
template <bool turns, class Kernel>
__global__ void __launch_bounds__(tile_cells + rim_threads, resident_blocks)
    sweep_tiles(const __grid_constant__ Kernel kernel, const __grid_constant__ Reads reads, const Box box, const Triple shape) {
  using Values = State<double, Kernel::count>;
  if (kernel.monitor.stopped()) return;
  const Layout& layout = kernel.layout();
  const Box tile = tile_of_block(box, shape);

  // Two passes before the first plane only find the flux into it.
  constexpr int lead = turns ? 2 : 0;
  const int begin = tile.begin[axis_theta], end = tile.end[axis_theta];
  Duty<axis_r, Kernel::count> in_r(layout, tile, begin - lead);
  Duty<axis_z, Kernel::count> in_z(layout, tile, begin - lead);
  const auto& cell = in_r.cell;
  const bool owner = in_r.lower && in_r.upper;
  for (int ahead = 0; ahead < lead && owner; ++ahead) cell.moved(layout, axis_theta, ahead).request_around(reads);

  Values face = Values::zero(), change = Values::zero();
  Tally<double> tally;
#pragma unroll 1
  for (int theta = begin - lead; theta < end; ++theta) {
    const bool live = theta >= begin;
    if (owner) {
      cell.moved(layout, axis_theta, lead).request_around(reads);
      if (live) cell.request_own(reads);
    } else if (theta + lead < end) {
      in_r.request_ghosts(layout, reads, lead);
      in_z.request_ghosts(layout, reads, lead);
    }
    __pipeline_commit();
    if constexpr (!turns) {
      __pipeline_wait_prior(0);
      __syncthreads();
      if (owner) change = kernel.symmetric_change(cell);
    }
    if (live) {
      Values face_r, face_z;
      in_r.reconstruct(kernel, face_r);
      in_z.reconstruct(kernel, face_z);
      __syncthreads();
      in_r.enter(kernel, face_r, change);
      in_z.enter(kernel, face_z, change);
    }
    __pipeline_wait_prior(0);
    Values above = Values::zero();
    if (turns && owner) {
      const auto next = cell.moved(layout, axis_theta, 1);
      const auto faces = kernel.template faces<axis_theta>(next);
      above = kernel.template flux<axis_theta>(next, face, faces.lower);
      face = faces.upper;
      kernel.template leave<axis_theta>(cell, above, change);
    }
    __syncthreads();
    if (live && owner) {
      in_r.leave(kernel, change);
      in_z.leave(kernel, change);
      kernel.finish(cell, change, tally);
    }
    change = Values::zero();
    if (turns && owner) kernel.template enter<axis_theta>(cell, above, change);
    in_r.cell = in_r.cell.moved(layout, axis_theta, 1);
    in_z.cell = in_z.cell.moved(layout, axis_theta, 1);
  }
  commit(kernel, tally);
}

/// The tile and the length of its march that take the fewest waves of blocks, counting one plane for each start.
inline Triple tile_shape(const Box& box, bool flat, int resident) {
  const auto even = [&](int axis, int most) { return pieces(box.size(axis), pieces(box.size(axis), most)); };
  Triple best{};
  std::int64_t least = INT64_MAX;
  for (const int widest : {warp_size, 28, 25, 21, 16}) {
    const int columns = even(axis_z, widest);
    const int rows = even(axis_r, flat ? tile_cells : std::min(tile_cells / columns, warp_size));
    const std::int64_t tiles = std::int64_t{pieces(box.size(axis_r), rows)} * pieces(box.size(axis_z), columns);
    for (int marches = pieces(box.size(axis_theta), 64); marches <= std::min(box.size(axis_theta), 64); ++marches) {
      const int length = pieces(box.size(axis_theta), marches);
      const std::int64_t blocks = tiles * pieces(box.size(axis_theta), length);
      // Blocks drift apart, so the last of several waves costs about half of its idle share.
      const std::int64_t cost = (blocks + std::int64_t{pieces(blocks, resident)} * resident) * (length + 1) * (widest == warp_size ? 10 : 11);
      if (cost >= least) continue;
      least = cost;
      best = {rows, columns, length};
    }
    if (box.size(axis_z) % warp_size == 0) break;
  }
  return best;
}

template <class Kernel>
void run(Stencil /*loop*/, Device& device, const Kernel& kernel, const Box& box) {
  const Layout& layout = kernel.layout();
  const Triple shape = tile_shape(box, !layout.active[axis_z], resident_blocks * multiprocessors(device));
  const auto count = [&](int axis) { return pieces(box.size(axis), shape[axis]); };
  const dim3 blocks(count(axis_r) * count(axis_z), count(axis_theta));
  constexpr int bytes = sizeof(SharedTile<Kernel::count>);
  const auto allow = [](auto function) {
    cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    return function;
  };
  static const auto turning = allow(sweep_tiles<true, Kernel>), symmetric = allow(sweep_tiles<false, Kernel>);
  (layout.active[axis_theta] ? turning : symmetric)<<<blocks, tile_cells + rim_threads, bytes, current_stream(device)>>>(
      kernel, kernel.reads(), box, shape);
}

}  // namespace lantern::cuda
