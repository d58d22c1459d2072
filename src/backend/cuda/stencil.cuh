// The stencil loop on the GPU. A block owns a tile of the (r, z) plane and marches it through theta, one
// thread a cell, while the planes ahead are copied into shared memory. Theta faces stay in registers, and r
// and z faces pass between threads, so every face is computed once. A grid of two dimensions is one plane.
#pragma once

#include <algorithm>

#include "backend/cuda/axis_thread.cuh"
#include "backend/cuda/launch.cuh"

namespace lantern::cuda {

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

template <int columns>
__device__ void copy_metric(const double* const (&from)[columns], double (&to)[columns][metric_length],
                            const Box& tile, int axis) {
  for (int i = threadIdx.x; i < columns * metric_length; i += blockDim.x) {
    const int column = i / metric_length, index = i % metric_length;
    if (index < tile.size(axis) + 3)
      __pipeline_memcpy_async(&to[column][index], from[column] + tile.begin[axis] + index - 1,
                              sizeof(double));
  }
}

template <class Form, class Kernel>
__global__ void __launch_bounds__(tile_cells<Kernel> + rim_threads, tile_size<Kernel>.resident_blocks)
    march_tiles(const __grid_constant__ Kernel kernel, const __grid_constant__ typename Kernel::Reads reads,
                const Box box, const Triple shape, bool is_independent) {
  if (is_waiting_block(is_independent)) return follow_previous_kernel();
  using Values = State<double, Kernel::width>;
  constexpr bool turns = Form::marches, regular = Form::is_regular;
  const Layout& layout = kernel.layout();
  const Box tile = tile_of_block(box, shape);

  // Two passes before the first plane only find the flux into it.
  constexpr int lead = turns ? 2 : 0, plane = Kernel::Reads::nearby_count * padded_cells<Kernel>;
  const int begin = tile.begin[axis_theta], end = turns ? tile.end[axis_theta] : begin + 1;
  March march{kernel.geometry,
              tile,
              regular                 ? regular_pitch
              : layout.active[axis_z] ? tile.size(axis_z) + 2 * ghost_depth
                                      : 1,
              begin - lead,
              layout.at(tile.begin[axis_r], tile.begin[axis_z], begin - lead),
              {0, plane, 2 * plane, 3 * plane}};
  const AxisThread<Form::row_axis, Kernel, Form> down(march, kernel);
  const AxisThread<Form::column_axis, Kernel, Form> across(march, kernel);
  const bool owner = down.lower && down.upper;

  SharedTile<Kernel>& shared = shared_tile<Kernel>();
  const bool has_columns = layout.active[Form::column_axis];
  int ghosts =
      2 * ghost_depth * (tile.size(Form::column_axis) + (has_columns ? tile.size(Form::row_axis) : 0));
  if (ReadsEdges<Kernel> && has_columns) ghosts += down.list_corners(kernel, ghosts);
  if (regular) {
    copy_metric(kernel.geometry.table.rings, shared.rings, tile, axis_r);
    copy_metric(kernel.geometry.table.layers, shared.layers, tile, axis_z);
  }
  if (owner) shared.keep({});
  __syncthreads();

  follow_previous_kernel(is_independent);
  for (int ahead = 0; ahead < (turns ? lead : 1) && owner; ++ahead)
    down.own_cell().moved(layout, axis_theta, ahead).request_around(reads);
  // A single plane's time is all latency, so every copy starts at once.
  if (!turns && owner) down.own_cell().request_own(reads);
  if (constexpr int ahead = turns ? 1 : 0; !turns || ReadsEdges<Kernel>) {
    for (int i = blockDim.x - 1 - threadIdx.x; i < ghosts; i += blockDim.x)
      shared.request(reads, layout, Ghost(shared.ghosts[i]), march.theta + ahead, march.turns[ahead]);
  }
  __pipeline_commit();
  const bool stopped = kernel.monitor.stopped();
  __pipeline_wait_prior(0);
  if (stopped) return;
  __syncthreads();

  Values face = Values::zero(), change = Values::zero();
#pragma unroll 1
  for (; march.theta < end; march.advance<held_planes<Kernel>>()) {
    const bool live = march.theta >= begin;
    if constexpr (turns) {
      if (owner) {
        const auto cell = down.own_cell();
        cell.moved(layout, axis_theta, lead).request_around(reads);
        if (live) cell.request_own(reads);
      } else if (threadIdx.x >= tile_cells<Kernel> && march.theta + lead < end + ReadsEdges<Kernel>) {
#pragma unroll 1
        for (int i = threadIdx.x - tile_cells<Kernel>; i < ghosts; i += rim_threads)
          shared.request(reads, layout, Ghost(shared.ghosts[i]), march.theta + lead, march.turns[lead]);
      }
      __pipeline_commit();
    } else if (Form::row_axis != axis_theta && owner) {
      change = kernel.symmetric_change(down.own_cell());
    }
    if (live) {
      Values face_down, face_across;
      down.reconstruct(kernel, face_down, change);
      across.reconstruct(kernel, face_across, change);
      __syncthreads();
      down.enter(kernel, face_down, change);
      across.enter(kernel, face_across, change);
    }
    __pipeline_wait_prior(0);
    Values above = Values::zero();
    if (turns && owner) {
      const auto cell = down.own_cell(), next = cell.moved(layout, axis_theta, 1);
      const auto faces = kernel.template faces<axis_theta>(next);
      above = kernel.template flux<axis_theta>(next, face, faces.lower);
      kernel.template within<axis_theta>(face, change);
      face = faces.upper;
      kernel.template leave<axis_theta>(cell, above, change);
    }
    __syncthreads();
    const auto cell = down.own_cell();
    if (live && owner) {
      down.leave(kernel, cell, change);
      if (across.upper) across.leave(kernel, cell, change);
      Tally<double> tally = shared.tally();
      kernel.finish(cell, change, tally);
      shared.keep(tally);
    }
    change = Values::zero();
    if (turns && owner) kernel.template enter<axis_theta>(cell.moved(layout, axis_theta, 1), above, change);
  }
  commit(kernel, owner ? shared.tally() : Tally<double>{});
}

/// The planes that each block should march through, where `blocks` cover one and `resident` run at once.
/// Starting a march costs about a plane. Blocks drift apart, so a last wave costs about half of its idle
/// share.
inline int march_length(std::int64_t blocks, int planes, int resident) {
  int best = 1;
  std::int64_t least = INT64_MAX;
  for (int most = std::min(planes, 64); most > 0; most = most * 7 / 8) {
    const int length = pieces(planes, pieces(planes, most));
    const std::int64_t all = blocks * pieces(planes, length);
    const std::int64_t cost = (all + std::int64_t{pieces(all, resident)} * resident) * (length + 1);
    if (cost >= least) continue;
    least = cost;
    best = length;
  }
  return best;
}

inline bool is_disc(const Layout& layout) { return layout.active[axis_theta] && !layout.active[axis_z]; }

struct Tiling {
  Triple shape{};
  bool regular = false;
};

/// The tile, and the length of its march, that finish the box soonest.
inline Tiling choose_tiling(const Box& box, const Layout& layout, const TileSize& size, int multiprocessors) {
  const auto even = [&](int axis, int most) { return pieces(box.size(axis), pieces(box.size(axis), most)); };
  const auto count = [&](const Triple& shape) {
    return std::int64_t{pieces(box.size(axis_r), shape[axis_r])} * pieces(box.size(axis_z), shape[axis_z]);
  };
  if (is_disc(layout)) return {{even(axis_r, warp_size), 1, even(axis_theta, size.rows)}, true};
  Tiling best{{even(axis_r, size.rows), even(axis_z, warp_size), 1}, true};
  std::int64_t least = layout.active[axis_z] ? 3 * count(best.shape) : INT64_MAX;
  for (const int widest : {warp_size, 25, 21, 16}) {
    const int columns = even(axis_z, widest);
    const int rows =
        std::min({size.cells() / columns, size.face_places() / (columns + 2 * ghost_depth) - 1, warp_size});
    const Triple shape{even(axis_r, layout.active[axis_z] ? rows : size.cells()), columns, 1};
    if (4 * count(shape) >= least) continue;  // other shapes run at about three quarters of the speed
    least = 4 * count(shape);
    best = {shape, false};
  }

  best.shape[axis_theta] =
      march_length(count(best.shape), box.size(axis_theta), size.resident_blocks * multiprocessors);
  return best;
}

template <class Kernel>
void run(Stencil /*loop*/, Device& device, const Kernel& kernel, const Box& box) {
  const Layout& layout = kernel.layout();
  const Tiling tiling = choose_tiling(box, layout, tile_size<Kernel>, multiprocessors(device));
  const Triple& shape = tiling.shape;
  const auto count = [&](int axis) { return pieces(box.size(axis), shape[axis]); };
  constexpr int bytes = sizeof(SharedTile<Kernel>);
  // Past 196 kB for two blocks, Hopper halves the L1 cache that the copies pass through, which costs a tenth.
  static_assert(tile_size<Kernel>.resident_blocks * (bytes + 1024) <= 196 * 1024);
  const Shape grid{.blocks = dim3(count(axis_r) * count(axis_z), count(axis_theta)),
                   .threads = tile_cells<Kernel> + rim_threads,
                   .shared_bytes = bytes};
  const auto go = [&]<class Form>(Form) {
    start_early<march_tiles<Form, Kernel>>(device, grid, kernel, kernel.reads(), box, shape);
  };
  if (is_disc(layout)) return go(DiscTile{});
  if (!layout.active[axis_theta])
    return tiling.regular ? go(MeridianTile<false, true>{}) : go(MeridianTile<false, false>{});
  tiling.regular ? go(MeridianTile<true, true>{}) : go(MeridianTile<true, false>{});
}

}  // namespace lantern::cuda
