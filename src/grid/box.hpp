// Index ranges. Triples are ordered (r, z, theta); arrays are laid out (theta, r, z), z fastest.
#pragma once

#include <array>
#include <cstdint>

namespace lantern {

enum Axis : int { axis_r = 0, axis_z = 1, axis_theta = 2 };
inline constexpr std::array<const char*, 3> axis_names{"r", "z", "theta"};

enum Side : int { r_min = 0, r_max = 1, z_min = 2, z_max = 3 };
inline constexpr std::array<Side, 4> all_sides{r_min, r_max, z_min, z_max};
inline constexpr std::array<const char*, 4> side_names{"r_min", "r_max", "z_min", "z_max"};
constexpr Axis normal_axis(Side side) { return side < z_min ? axis_r : axis_z; }
constexpr Axis tangent_axis(Side side) { return side < z_min ? axis_z : axis_r; }
constexpr bool is_upper(Side side) { return side % 2 == 1; }

using Triple = std::array<int, 3>;

/// Where part `index` begins when `count` items are cut into `parts` nearly equal runs.
constexpr int part_begin(int count, int parts, int index) {
  return static_cast<int>(std::int64_t{count} * index / parts);
}

/// The part that an item falls in.
constexpr int part_holding(int count, int parts, int item) {
  return static_cast<int>(((item + std::int64_t{1}) * parts - 1) / count);
}

/// The cells with begin <= index < end on each axis.
struct Box {
  Triple begin{}, end{};

  constexpr int size(int axis) const { return end[axis] - begin[axis]; }
  constexpr Triple sizes() const { return {size(0), size(1), size(2)}; }
  constexpr bool empty() const { return size(0) <= 0 || size(1) <= 0 || size(2) <= 0; }
  constexpr std::int64_t cells() const { return empty() ? 0 : std::int64_t{size(0)} * size(1) * size(2); }

  /// This box with another range on one axis.
  constexpr Box with(int axis, int from, int to) const {
    Box box = *this;
    box.begin[axis] = from;
    box.end[axis] = to;
    return box;
  }

  /// One of `parts` nearly equal slices.
  constexpr Box part(int axis, int parts, int index) const {
    return with(axis, begin[axis] + part_begin(size(axis), parts, index),
                begin[axis] + part_begin(size(axis), parts, index + 1));
  }

  constexpr Box shifted(int axis, int by) const { return with(axis, begin[axis] + by, end[axis] + by); }

  /// With indices counted from another box's first cell.
  constexpr Box relative_to(const Box& other) const {
    return shifted(0, -other.begin[0]).shifted(1, -other.begin[1]).shifted(2, -other.begin[2]);
  }

  constexpr Box overlap(const Box& other) const {
    Box box = *this;
    for (int axis = 0; axis < 3; ++axis) {
      if (other.begin[axis] > begin[axis]) box.begin[axis] = other.begin[axis];
      if (other.end[axis] < end[axis]) box.end[axis] = other.end[axis];
    }
    return box;
  }
};

/// The layer of a box's cells that touches one of its sides.
constexpr Box cells_beside(const Box& box, Side side) {
  const Axis axis = normal_axis(side);
  const int layer = is_upper(side) ? box.end[axis] - 1 : box.begin[axis];
  return box.with(axis, layer, layer + 1);
}

}  // namespace lantern
