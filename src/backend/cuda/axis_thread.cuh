// How a block's threads share the faces of a tile. Two more warps, the rim, serve the cells just outside it
// with the same instructions, which keeps results independent of where tiles, and so ranks, begin.
#pragma once

#include "backend/cuda/tile.cuh"

namespace lantern::cuda {

/// Where a block has got to; the same for all its threads.
struct March {
  const Geometry& geometry;
  Box tile;
  int pitch;  // of a padded plane
  int theta;
  std::int64_t origin;  // of the tile's first cell in this plane
  int turns[4];         // see TileCell

  template <int planes>
  __device__ void advance() {
    ++theta;
    const int spent = turns[0];
    for (int n = 1; n < planes; ++n) turns[n - 1] = turns[n];
    turns[planes - 1] = spent;
    origin += geometry.layout.stride[axis_theta];
  }
};

/// A thread's part in the fluxes along one of the tile's two axes: the cell that it reconstructs, and which
/// of its faces are the tile's.
template <int axis, class Kernel, class Form>
class AxisThread {
 public:
  using Values = State<double, Kernel::width>;
  using Site = TileCell<Kernel, Form>;

  bool lower, upper;

  __device__ AxisThread(const March& march, const Kernel& kernel) : march_(march) {
    const int thread = threadIdx.x, length = down ? rows() : columns(), breadth = down ? columns() : rows();
    const int stride = Form::is_regular ? warp_size : columns();
    int along = down ? thread / stride : thread % stride, across = down ? thread % stride : thread / stride;
    bool busy = along < length && across < breadth;
    if (thread >= tile_cells<Kernel>) {
      along = rim() < breadth ? length : -1;
      across = rim() < breadth ? rim() : rim() - breadth;
      busy = rim() < 2 * breadth;
    }
    lower = busy && layout().active[axis] && along >= 0;
    upper = busy && layout().active[axis] && along < length;
    const int row = down ? along : across, column = down ? across : along;
    shared().assigned[slot][thread] =
        Form::goes_by_place ? (along + 1) << 10 | place_of(row, column) : (row + 1) << 6 | (column + 1);
    if (lower != upper) list_ghosts(kernel, cell_at(row, column));
  }

  /// Adds the tile's corners to the ghosts, and returns how many that is.
  __device__ int list_corners(const Kernel& kernel, int first) const {
    const Site corner = cell_at(threadIdx.x & 1 ? rows() : -1, threadIdx.x & 2 ? columns() : -1);
    if (threadIdx.x < 4) shared().ghosts[first + threadIdx.x] = ghost_of(kernel, corner);
    return 4;
  }

  /// For this axis's faces. It is read afresh on each use, since keeping it in registers would spill others.
  __device__ Site cell() const {
    const unsigned packed = static_cast<const volatile unsigned short&>(shared().assigned[slot][threadIdx.x]);
    if (Form::goes_by_place) return cell_at((packed >> 10) - 1, (packed >> 10) - 1, packed & 1023);
    return cell_at((packed >> 6) - 1, (packed & 63) - 1);
  }

  /// The cell in full, for a thread that has one of the tile's.
  __device__ Site own_cell() const {
    if (!Form::is_regular) return cell();
    unsigned thread;  // threadIdx.x, in a form that the compiler cannot hoist
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    return cell_at(thread / warp_size, thread % warp_size);
  }

  /// Leaves the upper face for the next cell's thread, and the lower in `face`.
  __device__ void reconstruct(const Kernel& kernel, Values& face, Values& change) const {
    if (!lower && !upper) return;
    const Site own = cell();
    const auto faces = kernel.template faces<axis>(own);
    if (upper) shared().template put<Kernel::count>(slot, place_above(own), faces.upper);
    face = faces.lower;
    kernel.template within<axis>(face, change);
  }

  /// The flux replaces the face state that it was made from.
  __device__ void enter(const Kernel& kernel, const Values& face, Values& change) const {
    if (!lower) return;
    const Site own = cell();
    const auto flux =
        kernel.template flux<axis>(own, shared().template get<Kernel::count>(slot, own.face_place()), face);
    shared().template put<flux_count>(slot, own.face_place(), flux);
    kernel.template enter<axis>(own, flux, change);
  }

  __device__ void leave(const Kernel& kernel, const Site& own, Values& change) const {
    kernel.template leave<axis>(own, shared().template get<flux_count>(slot, place_above(own)), change);
  }

 private:
  static constexpr bool down = axis == Form::row_axis;  // from row to row
  static constexpr int slot = down ? 0 : 1,
                       flux_count = axis == axis_theta ? Kernel::width : Kernel::flux_count;

  __device__ const Layout& layout() const { return march_.geometry.layout; }
  __device__ static SharedTile<Kernel>& shared() { return shared_tile<Kernel>(); }
  __device__ int rows() const { return march_.tile.size(Form::row_axis); }
  __device__ int columns() const { return march_.tile.size(Form::column_axis); }
  /// The rows' ends are counted from the rim's far end, since its first warp has the last row's flux to find.
  __device__ static int rim() {
    return down ? threadIdx.x - tile_cells<Kernel> : tile_cells<Kernel> + rim_threads - 1 - threadIdx.x;
  }

  __device__ int place_of(int row, int column) const {
    return (row + ghost_depth) * march_.pitch + column + ghost_depth;
  }
  __device__ int place_above(const Site& cell) const { return cell.moved(layout(), axis, 1).face_place(); }
  __device__ Site cell_at(int row, int column) const { return cell_at(row, column, place_of(row, column)); }
  __device__ Site cell_at(int row, int column, int place) const {
    const Triple& first = march_.tile.begin;
    Triple index{first[axis_r], first[axis_z], march_.theta};
    index[Form::row_axis] += row;
    index[Form::column_axis] += column;
    const std::int64_t at =
        march_.origin + (row * static_cast<int>(layout().stride[Form::row_axis]) + column);
    return {{index[axis_r], index[axis_z], index[axis_theta], at},
            place,
            march_.pitch,
            march_.turns,
            0,
            first[axis_r],
            first[axis_z]};
  }

  __device__ Ghost ghost_of(const Kernel& kernel, const Site& cell) const {
    return {.first = kernel.in + layout().at(cell.r, cell.z, cell.theta - march_.theta),
            .stride = static_cast<int>(layout().stride[axis_theta]),
            .place = static_cast<short>(cell.place),
            .is_cell = true};
  }

  /// A thread of the rim lists its cell and the one beyond.
  __device__ void list_ghosts(const Kernel& kernel, const Site& near) const {
    Ghost* entries = shared().ghosts + ghost_depth * ((down ? 0 : 2 * columns()) + rim());
    const Site far = near.moved(layout(), axis, lower ? 1 : -1);
    entries[0] = ghost_of(kernel, near);
    entries[1] = ghost_of(kernel, far);
    if constexpr (axis != axis_theta) {
      const SideFlux& flux = lower ? kernel.sides[2 * axis + 1] : kernel.sides[2 * axis];
      if (flux.face != (lower ? march_.tile.end[axis] : march_.tile.begin[axis])) return;
      entries[1] = {flux.at(layout(), axis, far.r, far.z, far.theta - march_.theta, 0),
                    layout().cells[1 - axis], static_cast<short>(far.place), false};
    }
  }

  const March& march_;
};

}  // namespace lantern::cuda
