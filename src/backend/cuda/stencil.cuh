// The stencil loop on the GPU. A block owns a tile of the (r, z) plane and marches it through theta, one
// thread a cell, while the planes ahead are copied into shared memory. Theta faces stay in registers, and r
// and z faces pass between threads, so every face is computed once. Two more warps serve the cells just
// outside the tile with the same instructions, which keeps results independent of where tiles, and so ranks,
// begin.
#pragma once

#include <algorithm>

#include "backend/cuda/launch.cuh"
#include "backend/cuda/tile.cuh"

namespace lantern::cuda {

/// Where a block has got to; the same for all its threads.
struct March {
  const Geometry& geometry;
  Box tile;
  int pitch;  // of a padded plane
  int theta;
  std::int64_t origin;  // of the tile's first cell in this plane
  int turns[3];         // see TileCell

  __device__ void advance() {
    ++theta;
    const int spent = turns[0];
    turns[0] = turns[1];
    turns[1] = turns[2];
    turns[2] = spent;
    origin += geometry.layout.stride[axis_theta];
  }
};

/// A thread's part in the fluxes along r or z: the cell that it reconstructs, and which of its faces are the
/// tile's.
template <int axis, class Kernel, bool regular>
class AxisThread {
 public:
  using Values = State<double, Kernel::width>;

  bool lower, upper;

  __device__ AxisThread(const March& march, const Kernel& kernel) : march_(march) {
    const int rows = march.tile.size(axis_r), columns = march.tile.size(axis_z), thread = threadIdx.x;
    const int length = axis == axis_r ? rows : columns, breadth = axis == axis_r ? columns : rows;
    const int stride = regular ? warp_size : columns, row = thread / stride, column = thread % stride;
    int along = axis == axis_r ? row : column, across = axis == axis_r ? column : row;
    bool busy = row < rows && column < columns;
    if (thread >= tile_cells<Kernel>) {
      along = rim() < breadth ? length : -1;
      across = rim() < breadth ? rim() : rim() - breadth;
      busy = rim() < 2 * breadth;
    }
    lower = busy && layout().active[axis] && along >= 0;
    upper = busy && layout().active[axis] && along < length;
    const int r = axis == axis_r ? along : across, z = axis == axis_r ? across : along;
    shared().assigned[axis][thread] = regular ? (along + 1) << 10 | place_of(r, z) : (r + 1) << 6 | (z + 1);

    // A thread of the rim lists its cell and the one beyond.
    const int first = axis == axis_r ? 0 : 2 * ghost_depth * columns;
    if (lower == upper) return;
    const SideFlux& flux = lower ? kernel.sides[2 * axis + 1] : kernel.sides[2 * axis];
    const bool on_side = flux.face == (lower ? march.tile.end[axis] : march.tile.begin[axis]);
    for (int depth = 0; depth < ghost_depth; ++depth) {
      const auto ghost = cell_at(r, z, place_of(r, z)).moved(layout(), axis, lower ? depth : -depth);
      Ghost entry{.first = kernel.in + layout().at(ghost.r, ghost.z, 0),
                  .stride = static_cast<int>(layout().stride[axis_theta]),
                  .place = static_cast<short>(ghost.place),
                  .is_cell = true};
      if (on_side && depth == 1)
        entry = {flux.at(layout(), axis, ghost.r, ghost.z, 0, 0), layout().cells[1 - axis], entry.place,
                 false};
      shared().ghosts[first + ghost_depth * rim() + depth] = entry;
    }
  }

  /// For this axis's faces, which need no index but the axis's own. It is read afresh on each use, since
  /// keeping it in registers would spill others.
  __device__ TileCell<Kernel, regular> cell() const {
    const unsigned packed = static_cast<const volatile unsigned short&>(shared().assigned[axis][threadIdx.x]);
    if (regular) return cell_at((packed >> 10) - 1, (packed >> 10) - 1, packed & 1023);
    const int r = (packed >> 6) - 1, z = (packed & 63) - 1;
    return cell_at(r, z, place_of(r, z));
  }

  /// The cell in full, for a thread that has one of the tile's.
  __device__ TileCell<Kernel, regular> own_cell() const {
    if (!regular) return cell();
    unsigned thread;  // threadIdx.x, in a form that the compiler cannot hoist
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    const int r = thread / warp_size, z = thread % warp_size;
    return cell_at(r, z, place_of(r, z));
  }

  /// Leaves the upper face for the next cell's thread, and the lower in `face`.
  __device__ void reconstruct(const Kernel& kernel, Values& face, Values& change) const {
    if (!lower && !upper) return;
    const auto own = cell();
    const auto faces = kernel.template faces<axis>(own);
    if (upper)
      shared().template put<Kernel::count>(axis, own.moved(layout(), axis, 1).face_place(), faces.upper);
    face = faces.lower;
    kernel.template within<axis>(face, change);
  }

  /// The flux replaces the face state that it was made from.
  __device__ void enter(const Kernel& kernel, const Values& face, Values& change) const {
    if (!lower) return;
    const auto own = cell();
    const auto flux =
        kernel.template flux<axis>(own, shared().template get<Kernel::count>(axis, own.face_place()), face);
    shared().template put<Kernel::flux_count>(axis, own.face_place(), flux);
    kernel.template enter<axis>(own, flux, change);
  }

 private:
  __device__ const Layout& layout() const { return march_.geometry.layout; }
  __device__ static SharedTile<Kernel>& shared() { return shared_tile<Kernel>(); }
  /// Cells along z are counted from the rim's far end, since its first warp has a flux to find along r.
  __device__ static int rim() {
    return axis == axis_r ? threadIdx.x - tile_cells<Kernel>
                          : tile_cells<Kernel> + rim_threads - 1 - threadIdx.x;
  }

  __device__ TileCell<Kernel, regular> cell_at(int r, int z, int place) const {
    const Triple& first = march_.tile.begin;
    const std::int64_t at = march_.origin + (r * static_cast<int>(layout().stride[axis_r]) + z);
    return {{first[axis_r] + r, first[axis_z] + z, march_.theta, at},
            place,
            march_.pitch,
            march_.turns,
            0,
            first[axis_r],
            first[axis_z]};
  }
  __device__ int place_of(int r, int z) const { return (r + ghost_depth) * march_.pitch + z + ghost_depth; }

  const March& march_;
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

template <int columns>
__device__ void copy_metric(const double* const (&from)[columns], double (&to)[columns][metric_length],
                            const Box& tile, int axis) {
  for (int i = threadIdx.x; i < columns * metric_length; i += blockDim.x) {
    const int column = i / metric_length, index = i % metric_length;
    if (index < tile.size(axis) + 3) to[column][index] = from[column][tile.begin[axis] + index - 1];
  }
}

/// `turns` is whether theta has more than one cell.
template <bool turns, bool regular, class Kernel>
__global__ void __launch_bounds__(tile_cells<Kernel> + rim_threads, tile_size<Kernel>.resident_blocks)
    march_tiles(const __grid_constant__ Kernel kernel, const __grid_constant__ typename Kernel::Reads reads,
                const Box box, const Triple shape) {
  using Values = State<double, Kernel::width>;
  const Layout& layout = kernel.layout();
  const Box tile = tile_of_block(box, shape);

  // Two passes before the first plane only find the flux into it.
  constexpr int lead = turns ? 2 : 0, plane = Kernel::Reads::nearby_count * padded_cells<Kernel>;
  const int begin = tile.begin[axis_theta], end = tile.end[axis_theta];
  March march{kernel.geometry,
              tile,
              regular                 ? regular_pitch
              : layout.active[axis_z] ? tile.size(axis_z) + 2 * ghost_depth
                                      : 1,
              begin - lead,
              layout.at(tile.begin[axis_r], tile.begin[axis_z], begin - lead),
              {0, plane, 2 * plane}};
  const AxisThread<axis_r, Kernel, regular> in_r(march, kernel);
  const AxisThread<axis_z, Kernel, regular> in_z(march, kernel);
  const bool owner = in_r.lower && in_r.upper;

  SharedTile<Kernel>& shared = shared_tile<Kernel>();
  const int ghosts = 2 * ghost_depth * (tile.size(axis_z) + (layout.active[axis_z] ? tile.size(axis_r) : 0));
  follow_previous_kernel();
  if (kernel.monitor.stopped()) return;
  for (int ahead = 0; ahead < lead && owner; ++ahead)
    in_r.own_cell().moved(layout, axis_theta, ahead).request_around(reads);
  if (regular) {
    copy_metric(kernel.geometry.table.rings, shared.rings, tile, axis_r);
    copy_metric(kernel.geometry.table.layers, shared.layers, tile, axis_z);
  }
  if (owner) shared.keep({});
  __syncthreads();

  Values face = Values::zero(), change = Values::zero();
#pragma unroll 1
  for (; march.theta < end; march.advance()) {
    const bool live = march.theta >= begin;
    if (owner) {
      const auto cell = in_r.own_cell();
      cell.moved(layout, axis_theta, lead).request_around(reads);
      if (live) cell.request_own(reads);
    } else if (threadIdx.x >= tile_cells<Kernel> && march.theta + lead < end) {
#pragma unroll 1
      for (int i = threadIdx.x - tile_cells<Kernel>; i < ghosts; i += rim_threads)
        shared.request(reads, layout, Ghost(shared.ghosts[i]), march.theta + lead, march.turns[lead]);
    }
    __pipeline_commit();
    if constexpr (!turns) {
      __pipeline_wait_prior(0);
      __syncthreads();
      if (owner) change = kernel.symmetric_change(in_r.own_cell());
    }
    if (live) {
      Values face_r, face_z;
      in_r.reconstruct(kernel, face_r, change);
      in_z.reconstruct(kernel, face_z, change);
      __syncthreads();
      in_r.enter(kernel, face_r, change);
      in_z.enter(kernel, face_z, change);
    }
    __pipeline_wait_prior(0);
    Values above = Values::zero();
    if (turns && owner) {
      const auto cell = in_r.own_cell(), next = cell.moved(layout, axis_theta, 1);
      const auto faces = kernel.template faces<axis_theta>(next);
      above = kernel.template flux<axis_theta>(next, face, faces.lower);
      kernel.template within<axis_theta>(face, change);
      face = faces.upper;
      kernel.template leave<axis_theta>(cell, above, change);
    }
    __syncthreads();
    const auto cell = in_r.own_cell();
    if (live && owner) {
      const auto flux_above = [&](int axis) {
        return shared.template get<Kernel::flux_count>(axis, cell.moved(layout, axis, 1).face_place());
      };
      kernel.template leave<axis_r>(cell, flux_above(axis_r), change);
      if (in_z.upper) kernel.template leave<axis_z>(cell, flux_above(axis_z), change);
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
  Tiling best{{even(axis_r, size.rows), even(axis_z, warp_size), 1}, true};
  const bool may_be_regular = layout.active[axis_z] && layout.active[axis_theta];
  std::int64_t least = may_be_regular ? 3 * count(best.shape) : INT64_MAX;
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
  const auto reads = kernel.reads();
  if (!layout.active[axis_theta]) {
    start<march_tiles<false, false, Kernel>>(device, grid, kernel, reads, box, shape);
  } else if (tiling.regular) {
    start<march_tiles<true, true, Kernel>>(device, grid, kernel, reads, box, shape);
  } else {
    start<march_tiles<true, false, Kernel>>(device, grid, kernel, reads, box, shape);
  }
}

}  // namespace lantern::cuda
