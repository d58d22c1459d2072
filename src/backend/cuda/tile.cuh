// The shared memory of a block of the update, and a cell that reads from it.
#pragma once

#include <cuda_pipeline.h>

#include "backend/cuda/warp.cuh"
#include "grid/geometry.hpp"

namespace lantern::cuda {

inline constexpr int rim_threads = 2 * warp_size;
/// A regular tile gives each warp one row, so that its addresses are known when compiling.
inline constexpr int regular_pitch = warp_size + 2 * ghost_depth;

/// A tile of the (r, z) plane, which `marches` if theta has more than one cell.
template <bool turns, bool regular>
struct MeridianTile {
  static constexpr int row_axis = axis_r, column_axis = axis_z;
  static constexpr bool marches = turns, is_regular = regular;
  /// Its faces need no index but their own axis's, so a cell's others are found from its place if asked for.
  static constexpr bool goes_by_place = regular;
};
/// Where nothing varies along z. Marching its single column would leave most threads idle.
struct DiscTile {
  static constexpr int row_axis = axis_theta, column_axis = axis_r;
  static constexpr bool marches = false, is_regular = true, goes_by_place = false;
};

struct TileSize {
  int rows;             // of a regular tile
  int resident_blocks;  // on a multiprocessor

  constexpr int cells() const { return rows * warp_size; }
  /// With its ghosts, for any shape of at most `warp_size` cells a side.
  constexpr int padded_cells() const { return regular_pitch * (rows + 2 * ghost_depth); }
  /// The rows that have faces, and one more, with their ghosts.
  constexpr int face_places() const { return regular_pitch * (rows + 1); }
};
/// With the rim, these fill the registers at 96 and 128 a thread.
template <class Kernel>
inline constexpr TileSize tile_size = NeedsManyRegisters<Kernel> ? TileSize{14, 1} : TileSize{8, 2};
template <class Kernel>
inline constexpr int tile_cells = tile_size<Kernel>.cells();
template <class Kernel>
inline constexpr int padded_cells = tile_size<Kernel>.padded_cells();

/// In shared memory at once: the march's own, the next two, and perhaps the one behind.
template <class Kernel>
inline constexpr int held_planes = ReadsEdges<Kernel> ? 4 : 3;

/// From the ghost below a tile to the second above it.
inline constexpr int metric_length = warp_size + 3;

/// A cell just outside the tile. Beyond a side, the flux through it is copied in place of the outer ghost.
struct alignas(8) Ghost {
  const double* first;  // at theta = 0
  int stride;           // from one plane to the next
  short place;          // in a padded plane
  bool is_cell;
};

template <class Kernel>
struct SharedTile {
  using Reads = typename Kernel::Reads;
  using Values = State<double, Kernel::width>;
  static constexpr int second_sums = Kernel::width > Kernel::count ? tile_cells<Kernel> : 1;

  double around[held_planes<Kernel> * Reads::nearby_count * padded_cells<Kernel>];
  double faces[2][Kernel::width]
              [tile_size<Kernel>.face_places()];  // along each axis, at the place of the cell above
  double own[Reads::own_count][tile_cells<Kernel>];
  double rings[MetricTable::ring_columns][metric_length];
  double layers[MetricTable::layer_columns][metric_length];
  // What follows would be in registers if there were enough of them.
  unsigned short assigned[2][tile_cells<Kernel> + rim_threads];
  Ghost ghosts[2 * ghost_depth * (warp_size + tile_cells<Kernel> / warp_size) + (ReadsEdges<Kernel> ? 4 : 0)];
  double sums[Kernel::tallies_sum ? tile_cells<Kernel> : 1], peaks[tile_cells<Kernel>],
      other_sums[second_sums];

  /// Starts the copies of a cell's values into one of the planes.
  __device__ void request(const Reads& reads, std::int64_t at, int place) {
    for (int slot = 0; slot < Reads::nearby_count; ++slot) {
      __pipeline_memcpy_async(&around[slot * padded_cells<Kernel> + place], reads.nearby[slot] + at,
                              sizeof(double));
    }
  }

  __device__ void request(const Reads& reads, const Layout& layout, const Ghost& ghost, int theta,
                          int plane) {
    const double* first = ghost.first + std::int64_t{theta} * ghost.stride;
    const std::int64_t spacing = ghost.is_cell ? layout.size : ghost.stride * layout.cells[axis_theta];
    for (int slot = 0; slot < Reads::nearby_count; ++slot) {
      if (slot >= Kernel::count && !ghost.is_cell) break;
      const double* from =
          slot < Kernel::count ? first + slot * spacing : reads.nearby[slot] + (first - reads.nearby[0]);
      __pipeline_memcpy_async(&around[plane + slot * padded_cells<Kernel> + ghost.place], from,
                              sizeof(double));
    }
  }

  template <int count>
  __device__ void put(int slot, int place, const Values& state) {
    for (int n = 0; n < count; ++n) faces[slot][n][place] = state[n];
  }
  template <int count>
  __device__ Values get(int slot, int place) const {
    Values state = Values::zero();
    for (int n = 0; n < count; ++n) state[n] = faces[slot][n][place];
    return state;
  }

  __device__ Tally<double> tally() const {
    return {Kernel::tallies_sum ? sums[threadIdx.x] : 0, peaks[threadIdx.x],
            second_sums > 1 ? other_sums[threadIdx.x] : 0};
  }
  __device__ void keep(const Tally<double>& tally) {
    if (Kernel::tallies_sum) sums[threadIdx.x] = tally.sum;
    peaks[threadIdx.x] = tally.peak;
    if (second_sums > 1) other_sums[threadIdx.x] = tally.second_sum;
  }
};

template <class Kernel>
__device__ SharedTile<Kernel>& shared_tile() {
  extern __shared__ double memory[];
  return *reinterpret_cast<SharedTile<Kernel>*>(memory);
}

/// A regular tile's metric is in shared memory too, where reading it need not queue behind the copies.
template <class Kernel, class Form>
struct TileCell : Cell {
  using Reads = typename Kernel::Reads;

  int place, pitch;      // in a padded plane
  const int* turns;      // where the held planes lie in `around`
  int ahead;             // of the march's plane
  int first_r, first_z;  // of the tile

  __device__ TileCell moved(const Layout& layout, int axis, int by) const {
    TileCell cell{Cell::moved(layout, axis, by), place, pitch, turns, ahead, first_r, first_z};
    if (axis == axis_theta && Form::marches) cell.ahead += by;
    if (axis == Form::row_axis) cell.place += by * pitch;
    if (axis == Form::column_axis) cell.place += by;
    return cell;
  }

  template <int slot>
  __device__ double fetch(Nearby<slot>, const double* /*first*/, int n = 0,
                          std::int64_t /*spacing*/ = 0) const {
    return shared_tile<Kernel>().around[turns[ahead & 3] + (slot + n) * padded_cells<Kernel> + place];
  }
  template <int slot>
  __device__ double fetch(Own<slot>, const double* /*first*/, int n = 0, std::int64_t /*spacing*/ = 0) const {
    return shared_tile<Kernel>().own[slot + n][threadIdx.x];
  }

  __device__ double radial(const MetricTable& table, Ring column) const {
    return Form::is_regular ? shared_tile<Kernel>().rings[static_cast<int>(column)][r - first_r + 1]
                            : table[column][r];
  }
  __device__ double axial(const MetricTable& table, Layer column) const {
    return Form::is_regular ? shared_tile<Kernel>().layers[static_cast<int>(column)][z - first_z + 1]
                            : table[column][z];
  }
  __device__ Cell located(const Layout& layout) const {
    if (!Form::goes_by_place) return *this;
    return Cell::in(layout, first_r + place / regular_pitch - ghost_depth,
                    first_z + place % regular_pitch - ghost_depth, theta);
  }
  __device__ double on_side(const SideFlux& flux, const Layout& layout, Side side, int n) const {
    if (n >= Kernel::count) return located(layout).on_side(flux, layout, side, n);
    return moved(layout, normal_axis(side), is_upper(side) ? 1 : -2).fetch(Nearby<0>{}, nullptr, n);
  }
  __device__ int face_place() const { return place - ghost_depth * pitch; }

  /// Starts the copies that `fetch` will read.
  __device__ void request_around(const Reads& reads) const {
    shared_tile<Kernel>().request(reads, at, turns[ahead] + place);
  }
  __device__ void request_own(const Reads& reads) const {
    const auto request = [&](int first, int end) {
      if (first == end || reads.own[first] == nullptr) return;
      for (int n = first; n < end; ++n) {
        __pipeline_memcpy_async(&shared_tile<Kernel>().own[n][threadIdx.x], reads.own[n] + at,
                                sizeof(double));
      }
    };
    request(0, Kernel::count);
    request(Kernel::count, Reads::own_count);
  }
};

}  // namespace lantern::cuda
