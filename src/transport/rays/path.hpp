// A straight line's way through the cylindrical grid, cell by cell.
//
// Seen along the axis, the line passes at a distance `impact`. Radial and angular faces are found from that
// closest approach, so that a radial crossing costs one square root, an angular one a division, and an axial
// one a product. Angles are relative, so a wedge needs no more than wrapping the index round.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "base/portable.hpp"
#include "grid/box.hpp"

namespace lantern::rays {

/// Components along (r, z, theta).
using Vector = std::array<double, 3>;

LANTERN_INLINE double dot(const Vector& a, const Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// The whole grid, on the device.
struct RayGrid {
  const double* r_faces;
  const double* z_faces;
  Triple cells;
  double angle_step, cos_step, sin_step;

  LANTERN_INLINE double r_width(int i) const { return r_faces[i + 1] - r_faces[i]; }
  LANTERN_INLINE double z_width(int j) const { return z_faces[j + 1] - z_faces[j]; }
  LANTERN_INLINE double least_width(const Triple& cell) const {
    return std::min(r_width(cell[axis_r]), z_width(cell[axis_z]));
  }
  LANTERN_INLINE double volume(const Triple& cell) const {
    const int i = cell[axis_r];
    return 0.5 * (r_faces[i] + r_faces[i + 1]) * r_width(i) * angle_step * z_width(cell[axis_z]);
  }
};

/// A point of the grid.
struct Origin {
  Triple cell;
  double r, z;   // r is above zero
  double angle;  // from the cell's lower face
};

struct Path {
  static constexpr double never = 1e300;

  // Lengths along the line, from its origin: to where it is now, to the next face on each axis, and to the
  // closest approach.
  double length, next_r, next_z, next_theta, closest;
  double impact;
  double secant_plane, secant_z;  // length per unit of travel across the axis, and along it
  double cos_face, sin_face;      // of the angle from the closest approach on to the next angular face
  Triple cell, step;              // each step is 1 or -1

  Path() = default;

  LANTERN_INLINE Path(const RayGrid& grid, const Origin& origin, Vector direction)
      : length(0), next_theta(never), cos_face(0), sin_face(0), cell(origin.cell) {
    // A line along the axis has no closest approach, so it leans a little.
    if (std::abs(direction[axis_r]) + std::abs(direction[axis_theta]) < 1e-7) direction[axis_r] = 1e-7;
    const double radial = direction[axis_r], axial = direction[axis_z], round = direction[axis_theta];
    step = {radial < 0 ? -1 : 1, axial < 0 ? -1 : 1, round < 0 ? -1 : 1};
    secant_plane = 1 / std::sqrt(radial * radial + round * round);
    secant_z = 1 / std::max(std::abs(axial), 1e-100);
    const double cos_here = std::abs(round) * secant_plane, sin_here = radial * secant_plane;
    impact = origin.r * cos_here;
    closest = -origin.r * sin_here * secant_plane;

    aim_r(grid);
    next_z = std::abs(grid.z_faces[cell[axis_z] + (axial < 0 ? 0 : 1)] - origin.z) * secant_z;
    if (grid.cells[axis_theta] == 1) return;
    const double ahead = round < 0 ? origin.angle : grid.angle_step - origin.angle;
    cos_face = cos_here;
    sin_face = sin_here;
    aim_theta(std::cos(ahead), std::sin(ahead));
  }

  /// Distance from the closest approach, seen along the axis; negative before it.
  LANTERN_INLINE double offset() const { return (length - closest) / secant_plane; }

  /// The line's direction, a distance further on.
  LANTERN_INLINE Vector direction_after(double distance) const {
    const double along = length + distance - closest, across = impact * secant_plane;
    const double scale = 1 / (std::sqrt(along * along + across * across + 1e-200) * secant_plane);
    return {along * scale, step[axis_z] / secant_z, step[axis_theta] * across * scale};
  }

  /// Where it is a distance further on, from -1 at the cell's lower face on an axis to 1 at the upper.
  LANTERN_INLINE double place_in_cell(const RayGrid& grid, int axis, double distance) const {
    const double along = offset() + distance / secant_plane;
    const int own = cell[axis];
    if (axis == axis_r)
      return 2 * (std::sqrt(along * along + impact * impact) - grid.r_faces[own]) / grid.r_width(own) - 1;
    const double ahead = axis == axis_z
                             ? (next_z - length - distance) / (secant_z * grid.z_width(own))
                             : (std::atan2(sin_face, cos_face) - std::atan2(along, impact)) / grid.angle_step;
    return step[axis] * std::clamp(1 - 2 * ahead, -1.0, 1.0);
  }

  /// The line turns outwards in the cell whose inner face it misses.
  LANTERN_INLINE void aim_r(const RayGrid& grid) {
    if (grid.r_faces[cell[axis_r]] <= impact) step[axis_r] = 1;
    const double face = grid.r_faces[cell[axis_r] + (step[axis_r] > 0 ? 1 : 0)];
    const double half_chord = std::sqrt(std::max((face - impact) * (face + impact), 0.0));
    next_r = closest + step[axis_r] * half_chord * secant_plane;
  }

  LANTERN_INLINE void aim_z(const RayGrid& grid) { next_z += grid.z_width(cell[axis_z]) * secant_z; }

  /// Moves the next angular face on by an angle. The line never gets a right angle past its closest approach.
  LANTERN_INLINE void aim_theta(double cos_turn, double sin_turn) {
    const double cos_before = cos_face;
    cos_face = cos_before * cos_turn - sin_face * sin_turn;
    sin_face = sin_face * cos_turn + cos_before * sin_turn;
    next_theta = cos_face > 0 ? closest + impact * secant_plane * sin_face / cos_face : never;
  }

  /// Mirrors the line in the cylinder that it has reached.
  LANTERN_INLINE void reflect_r(const RayGrid& grid) {
    const double along = offset(), square = impact * impact + along * along;
    closest = 2 * length - closest;
    step[axis_r] = -step[axis_r];
    if (grid.cells[axis_theta] == 1) return;
    aim_theta((impact * impact - along * along) / square, -2 * impact * along / square);
  }
};

/// Rays that pass the axis further out than `impact`, and that mirrors keep from every surface.
struct Orbits {
  double impact, brightness;
};

}  // namespace lantern::rays
