// How a rank's cells, and the ghost cells round them, lie in memory.
#pragma once

#include "base/portable.hpp"
#include "grid/box.hpp"

namespace lantern {

/// How far a stage's stencil reaches along each axis. It has no corners.
inline constexpr int ghost_depth = 2;
/// SIMD lanes may read this many values past the end of a row.
inline constexpr int overrun = 16;

struct Layout {
  Triple cells{};
  /// An axis along which nothing can vary has no ghosts and no fluxes.
  std::array<bool, 3> active{};
  std::array<std::int64_t, 3> stride{};
  std::int64_t origin = 0;  // of cell (0, 0, 0) within a component
  std::int64_t size = 0;    // from one component to the next

  Layout() = default;
  Layout(const Triple& counts, const std::array<bool, 3>& varies) : cells(counts), active(varies) {
    const auto span = [&](int axis) { return cells[axis] + (active[axis] ? 2 * ghost_depth : 0); };
    const auto whole_sectors = [](std::int64_t count) { return (count + 3) / 4 * 4; };
    stride[axis_z] = 1;
    stride[axis_r] = cells[axis_z] >= 32 ? whole_sectors(span(axis_z)) : span(axis_z);
    stride[axis_theta] = stride[axis_r] * span(axis_r);
    for (int axis = 0; axis < 3; ++axis) origin += active[axis] ? ghost_depth * stride[axis] : 0;
    const std::int64_t shift = whole_sectors(origin) - origin + overrun;
    origin += shift;
    // Components an odd number of cache lines apart do not compete for the same cache sets.
    size = ((shift + stride[axis_theta] * span(axis_theta) + overrun) / 16 + 1) * 16 + 8;
  }

  /// Without ghosts or padding, as files have it.
  static Layout dense(const Triple& counts) {
    Layout layout;
    layout.cells = counts;
    layout.stride = {counts[axis_z], 1, std::int64_t{counts[axis_z]} * counts[axis_r]};
    layout.size = layout.box().cells();
    return layout;
  }

  LANTERN_INLINE std::int64_t at(int r, int z, int theta) const {
    return theta * stride[axis_theta] + r * stride[axis_r] + z;
  }
  /// The stride, which for z is then known when compiling.
  LANTERN_INLINE std::int64_t step(int axis) const { return axis == axis_z ? 1 : stride[axis]; }
  constexpr Box box() const { return {{0, 0, 0}, cells}; }
};

}  // namespace lantern
