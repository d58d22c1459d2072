// A kernel's view of the cell that it is working on. The CPU's LaneCell is the same for several cells at
// once.
#pragma once

#include "grid/geometry.hpp"
#include "physics/state.hpp"

namespace lantern {

/// An array's place in a stencil kernel's Reads: among those that it reads at a cell and its neighbours, or
/// at the cell alone.
template <int place>
struct Nearby {};
template <int place>
struct Own {};

/// The fluxes through a side of the domain, laid out (component, theta, z) or (component, theta, r).
struct SideFlux {
  static constexpr int none = -1000;

  int face = none;  // its index along the normal
  int spacing = 0;  // from one component to the next
  double* values = nullptr;

  LANTERN_INLINE const double* at(const Layout& layout, int axis, int r, int z, int theta, int n) const {
    return values + n * spacing +
           (axis == axis_r ? theta * layout.cells[axis_z] + z : theta * layout.cells[axis_r] + r);
  }
};

struct Cell {
  using Real = double;

  int r, z, theta;  // within the rank's box
  std::int64_t at;

  LANTERN_INLINE static Cell in(const Layout& layout, int r, int z, int theta) {
    return {r, z, theta, layout.at(r, z, theta)};
  }
  LANTERN_INLINE Cell moved(const Layout& layout, int axis, int by) const {
    return {r + (axis == axis_r ? by : 0), z + (axis == axis_z ? by : 0),
            theta + (axis == axis_theta ? by : 0), at + by * layout.step(axis)};
  }

  /// In the `n`th of some arrays that lie `spacing` apart.
  LANTERN_INLINE double load(const double* first, int n = 0, std::int64_t spacing = 0) const {
    return first[n * spacing + at];
  }
  LANTERN_INLINE void store(double* first, double value, int n = 0, std::int64_t spacing = 0) const {
    first[n * spacing + at] = value;
  }
  /// `load` for arrays that a stencil kernel lists in its Reads.
  template <class Slot>
  LANTERN_INLINE double fetch(Slot /*slot*/, const double* first, int n = 0, std::int64_t spacing = 0) const {
    return load(first, n, spacing);
  }
  /// From an array with one value per ring.
  LANTERN_INLINE double radial(const double* values) const { return values[r]; }
  LANTERN_INLINE double radial(const MetricTable& table, Ring column) const { return table[column][r]; }
  LANTERN_INLINE double axial(const MetricTable& table, Layer column) const { return table[column][z]; }
  /// Of the flux through the cell's lower face, which lies on `side`.
  LANTERN_INLINE double on_side(const SideFlux& flux, const Layout& layout, Side side, int n) const {
    return *flux.at(layout, normal_axis(side), r, z, theta, n);
  }
  /// The cell, fit to `load` from. A GPU's tile cells keep only what `fetch` needs.
  LANTERN_INLINE Cell located(const Layout& /*layout*/) const { return *this; }

  LANTERN_INLINE void prefetch(const double* first, int count = 1, std::int64_t spacing = 0) const {
#ifdef __CUDA_ARCH__
    for (int n = 0; first != nullptr && n < count; ++n)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(first + n * spacing + at));
#else
    for (int n = 0; first != nullptr && n < count; ++n) __builtin_prefetch(first + n * spacing + at);
#endif
  }

  LANTERN_INLINE bool is_at(int axis, int index) const { return (axis == axis_r ? r : z) == index; }
  LANTERN_INLINE static bool valid() { return true; }

  /// Calls visit(cell, lane) for each cell where the mask holds.
  template <class Visit>
  LANTERN_INLINE void each_lane(bool mask, const Visit& visit) const {
    if (mask) visit(*this, 0);
  }
};

/// The cell at a position in a dense walk through a box.
LANTERN_INLINE Cell cell_of(const Layout& layout, const Box& box, std::int64_t index) {
  const std::int64_t row = index / box.size(axis_z);
  const auto theta = static_cast<int>(row / box.size(axis_r));
  return Cell::in(layout, box.begin[axis_r] + static_cast<int>(row - std::int64_t{theta} * box.size(axis_r)),
                  box.begin[axis_z] + static_cast<int>(index - row * box.size(axis_z)),
                  box.begin[axis_theta] + theta);
}

/// From arrays that lie `spacing` apart.
template <int count, class Site>
LANTERN_INLINE State<typename Site::Real, count> load_state(const Site& cell, const double* first,
                                                            std::int64_t spacing) {
  State<typename Site::Real, count> state;
  LANTERN_UNROLL
  for (int n = 0; n < count; ++n) state[n] = cell.load(first, n, spacing);
  return state;
}

template <int count, class Site, class Slot>
LANTERN_INLINE State<typename Site::Real, count> fetch_state(const Site& cell, Slot slot, const double* first,
                                                             std::int64_t spacing) {
  State<typename Site::Real, count> state;
  LANTERN_UNROLL
  for (int n = 0; n < count; ++n) state[n] = cell.fetch(slot, first, n, spacing);
  return state;
}

template <int count, class Site>
LANTERN_INLINE void store_state(const Site& cell, double* first, std::int64_t spacing,
                                const State<typename Site::Real, count>& state) {
  LANTERN_UNROLL
  for (int n = 0; n < count; ++n) cell.store(first, state[n], n, spacing);
}

/// What a thread gathers over its cells; the loop hands it to the kernel's monitor.
template <class Real>
struct Tally {
  Real sum = 0.0, peak = 0.0;
  Real second_sum = 0.0;
};

}  // namespace lantern
