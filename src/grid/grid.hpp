// The global cylindrical grid.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "grid/box.hpp"
#include "physics/constants.hpp"

namespace lantern {

struct Grid {
  std::array<std::vector<double>, 3> faces;  // increasing; evenly spaced in theta, which is periodic

  int cells(int axis) const { return static_cast<int>(faces[axis].size()) - 1; }
  Box box() const { return {{0, 0, 0}, {cells(0), cells(1), cells(2)}}; }
  double centre(int axis, int i) const { return 0.5 * (faces[axis][i] + faces[axis][i + 1]); }
  double width(int axis, int i) const { return faces[axis][i + 1] - faces[axis][i]; }
  double extent(int axis) const { return faces[axis].back() - faces[axis].front(); }
  double angle_step() const { return extent(axis_theta) / cells(axis_theta); }
  bool has_axis() const { return faces[axis_r].front() == 0; }
  bool full_circle() const { return std::abs(extent(axis_theta) - 2 * pi) < 1e-9; }

  /// The same as `centre`, but ghost cells mirror the cells inside. In a hole, their radii stay positive.
  double ghost_centre(int axis, int i) const {
    if (i >= 0 && i < cells(axis)) return centre(axis, i);
    const double face = i < 0 ? faces[axis].front() : faces[axis].back();
    const double image = ghost_centre(axis, i < 0 ? -1 - i : 2 * cells(axis) - 1 - i);
    return axis == axis_r && i < 0 && face > 0 ? std::max(2 * face - image, 0.5 * face * face / image)
                                               : 2 * face - image;
  }

  /// A side's r or z at depth 0, and further out that of its ghost cells' centres.
  double beyond(Side side, int depth = 0) const {
    const Axis axis = normal_axis(side);
    if (depth == 0) return is_upper(side) ? faces[axis].back() : faces[axis].front();
    return ghost_centre(axis, is_upper(side) ? cells(axis) - 1 + depth : -depth);
  }

  /// The integral of r dr dtheta dz over a cell.
  double volume(int r, int z) const {
    return centre(axis_r, r) * width(axis_r, r) * angle_step() * width(axis_z, z);
  }

  /// Area of one face on a side; `along` is its z index on an r side and its r index on a z side.
  double side_area(Side side, int along) const {
    if (normal_axis(side) == axis_z) return centre(axis_r, along) * width(axis_r, along) * angle_step();
    const double radius = is_upper(side) ? faces[axis_r].back() : faces[axis_r].front();
    return radius * angle_step() * width(axis_z, along);
  }

  std::vector<double> centres(int axis, const Box& box) const {
    std::vector<double> values;
    for (int i = box.begin[axis]; i < box.end[axis]; ++i) values.push_back(centre(axis, i));
    return values;
  }
};

}  // namespace lantern
