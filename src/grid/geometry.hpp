// The metric of a rank's box, as kernels read it. A cell spans r- to r+ round its centre r, dz in z, and 2h
// in theta. Its volume is V = 2h r dr dz.
#pragma once

#include <vector>

#include "grid/grid.hpp"
#include "grid/layout.hpp"
#include "physics/state.hpp"

namespace lantern {

/// What is tabulated for each ring, and for each layer in z. Geometry's members say what they are.
enum class Ring {
  lower_area,
  upper_area,
  lower_torque,
  upper_torque,
  lower_force,
  inverse_radius,
  base_area,
  spacing,
  log_spacing,
  chunk_width,
  width,
  turn_rate,
  crossing_rate
};
enum class Layer { spacing, width, inverse_width };

/// Columns are indexed by local r or z, and reach over the ghosts.
struct MetricTable {
  static constexpr int ring_columns = static_cast<int>(Ring::crossing_rate) + 1;
  static constexpr int layer_columns = static_cast<int>(Layer::inverse_width) + 1;

  const double* rings[ring_columns];
  const double* layers[layer_columns];

  LANTERN_INLINE const double* operator[](Ring column) const { return rings[static_cast<int>(column)]; }
  LANTERN_INLINE const double* operator[](Layer column) const { return layers[static_cast<int>(column)]; }
};

struct Geometry {
  MetricTable table;
  Layout layout;
  Rotation half_turn, whole_turn;  // by h and 2h
  double arc_tangent;              // tan(h/2)
  double half_secant;              // 1/cos h
  double wind_weight;              // (1/cos h - 1)/(2 sin h)^2
  /// A theta face's area over V, times r, for scalars and for the r and theta components: 1/(2 sin h),
  /// cos h/(2 sin h) and 1/sin 2h. With these in place of 1/2h, a uniform vector stays uniform.
  double turn_scalar, turn_r, turn_theta;

  /// The integral of r dr dtheta dz.
  template <class Site>
  LANTERN_INLINE auto volume(const Site& cell) const {
    return cell.radial(table, Ring::base_area) * cell.axial(table, Layer::width);
  }
  /// The integral of r dtheta dz over a radial face, over V: r-/(r dr) or r+/(r dr).
  template <class Site>
  LANTERN_INLINE auto radial_area(const Site& cell, bool upper) const {
    return cell.radial(table, upper ? Ring::upper_area : Ring::lower_area);
  }
  /// The integral of r^2 dtheta dz there, over r V, which conserves angular momentum: r-^2/(r^2 dr) or
  /// r+^2/(r^2 dr).
  template <class Site>
  LANTERN_INLINE auto radial_torque(const Site& cell, bool upper) const {
    return cell.radial(table, upper ? Ring::upper_torque : Ring::lower_torque);
  }
  /// The lower face's `radial_area` for radial momentum. On the axis, where gas can collide, it is 1/dr.
  template <class Site>
  LANTERN_INLINE auto lower_force(const Site& cell) const {
    return cell.radial(table, Ring::lower_force);
  }
  /// The integral of r dr dtheta over an axial face, over V: 1/dz, or 0 where nothing varies along z.
  template <class Site>
  LANTERN_INLINE auto axial_area(const Site& cell) const {
    return cell.axial(table, Layer::inverse_width);
  }
  /// The mean of 1/r over the volume, which is 1/r at the centre.
  template <class Site>
  LANTERN_INLINE auto inverse_radius(const Site& cell) const {
    return cell.radial(table, Ring::inverse_radius);
  }
  /// dr or dz.
  template <class Site>
  LANTERN_INLINE auto width(const Site& cell, int axis) const {
    return axis == axis_r ? cell.radial(table, Ring::width) : cell.axial(table, Layer::width);
  }
  /// From the centre of the cell below; in theta, the width of the ring's chunks (see rings.hpp).
  template <class Site>
  LANTERN_INLINE auto spacing(const Site& cell, int axis) const {
    if (axis == axis_z) return cell.axial(table, Layer::spacing);
    return cell.radial(table, axis == axis_r ? Ring::spacing : Ring::chunk_width);
  }
  /// The integral of dr/r from the centre of the cell below; 0 across the axis.
  template <class Site>
  LANTERN_INLINE auto log_spacing(const Site& cell) const {
    return cell.radial(table, Ring::log_spacing);
  }
  /// What a metre moved along theta counts for in the CFL number.
  template <class Site>
  LANTERN_INLINE auto turn_rate(const Site& cell) const {
    return cell.radial(table, Ring::turn_rate);
  }
  /// Cells crossed per metre by a wave that goes all ways: 1/dr + 1/dz + 1/chunk width.
  template <class Site>
  LANTERN_INLINE auto crossing_rate(const Site& cell) const {
    return cell.radial(table, Ring::crossing_rate) + axial_area(cell);
  }
};

/// A Geometry's columns, packed so that one copy moves them to a device.
class Metric {
 public:
  Metric(const Grid& grid, const Box& box, const Layout& layout, bool periodic_z = false);

  const std::vector<double>& table() const { return table_; }
  /// With its columns in a copy of the table.
  Geometry geometry(const double* table) const;
  Geometry on_host() const { return geometry(table_.data()); }

 private:
  Layout layout_;
  double angle_step_;
  std::vector<double> table_;
};

}  // namespace lantern
