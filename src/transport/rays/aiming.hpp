// Geometry and evenly spread points, for aiming rays on the host.
#pragma once

#include "grid/grid.hpp"
#include "transport/rays/path.hpp"

namespace lantern::rays {

/// One coordinate of Halton's sequence, in (0, 1). Any run of consecutive indices is evenly spread.
template <unsigned base>
double halton(std::uint32_t index) {
  double value = 0, place = 1;
  for (++index; index > 0; index /= base) value += (place *= 1.0 / base) * (index % base);
  return value;
}

/// The cell along an axis that holds a position, or else the nearest.
inline int cell_holding(const Grid& grid, int axis, double position) {
  const std::vector<double>& faces = grid.faces[axis];
  return static_cast<int>(std::upper_bound(faces.begin() + 1, faces.end() - 1, position) - faces.begin()) - 1;
}

inline Vector inward_normal(Side side) {
  Vector normal{};
  normal[normal_axis(side)] = is_upper(side) ? -1 : 1;
  return normal;
}

/// The point of the grid at (r, z, theta), at any angle.
inline Origin point_at(const Grid& grid, Vector at) {
  const double first = grid.faces[axis_theta].front(), period = grid.extent(axis_theta);
  at[axis_theta] -= period * std::floor((at[axis_theta] - first) / period);
  at[axis_r] = std::max(at[axis_r], 1e-9 * grid.faces[axis_r][1]);  // a ray on the axis has no angle
  Triple cell{};
  for (int axis = 0; axis < 3; ++axis) {
    at[axis] = std::clamp(at[axis], grid.faces[axis].front(), grid.faces[axis].back());
    cell[axis] = cell_holding(grid, axis, at[axis]);
  }
  return {cell, at[axis_r], at[axis_z], at[axis_theta] - grid.faces[axis_theta][cell[axis_theta]]};
}

inline double angle_of(const Grid& grid, const Origin& point) {
  return grid.faces[axis_theta][point.cell[axis_theta]] + point.angle;
}

/// From a point to (r, z, theta), in the point's own components.
inline Vector way_to(const Grid& grid, const Origin& from, const Vector& to) {
  const double turn = to[axis_theta] - angle_of(grid, from);
  return {to[axis_r] * std::cos(turn) - from.r, to[axis_z] - from.z, to[axis_r] * std::sin(turn)};
}

/// Where a line leaves the grid's outer cylinder or its ends.
struct Exit {
  Side side;
  double distance, r, z;
  double cosine;  // to the side's normal
};

inline Exit exit_of(const Grid& grid, double r, double z, const Vector& direction) {
  const double radius = grid.faces[axis_r].back(), along = r * direction[axis_r];
  const double plane = direction[axis_r] * direction[axis_r] + direction[axis_theta] * direction[axis_theta];
  const double outwards = std::sqrt(along * along + plane * std::max(radius * radius - r * r, 0.0));
  const double to_side = plane > 0 ? (outwards - along) / plane : Path::never;
  const Side end = direction[axis_z] > 0 ? z_max : z_min;
  const double to_end = direction[axis_z] != 0 ? (grid.beyond(end) - z) / direction[axis_z] : Path::never;
  if (to_side < to_end) return {r_max, to_side, radius, z + to_side * direction[axis_z], outwards / radius};
  return {end, to_end, std::hypot(r + to_end * direction[axis_r], to_end * direction[axis_theta]),
          grid.beyond(end), std::abs(direction[axis_z])};
}

/// The direction above the point (x, y) of the unit disc round a normal. Equal areas carry equal flux.
class Hemisphere {
 public:
  explicit Hemisphere(const Vector& up) : normal(up) {
    x_axis = cross(normal, std::abs(normal[axis_theta]) < 0.9 ? Vector{0, 0, 1} : Vector{0, 1, 0});
    const double length = std::sqrt(dot(x_axis, x_axis));
    for (double& component : x_axis) component /= length;
    y_axis = cross(normal, x_axis);
  }

  Vector above(double x, double y) const {
    const double height = std::sqrt(std::max(1 - x * x - y * y, 0.0));
    Vector direction{};
    for (int n = 0; n < 3; ++n) direction[n] = height * normal[n] + x * x_axis[n] + y * y_axis[n];
    return direction;
  }

  Vector normal, x_axis{}, y_axis{};

 private:
  static Vector cross(const Vector& a, const Vector& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
  }
};

}  // namespace lantern::rays
