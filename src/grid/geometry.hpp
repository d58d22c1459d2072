// The metric of a rank's box, as kernels read it.
#pragma once

#include <vector>

#include "grid/grid.hpp"
#include "grid/layout.hpp"
#include "physics/state.hpp"

namespace lantern {

/// Arrays are indexed by local r or z, and reach over the ghosts. A cell spans r- to r+ round its centre r,
/// and 2h in theta.
struct MetricArrays {
  const double* face_area[2];    // r-/(r dr) and r+/(r dr): a radial face's area over the volume
  const double* face_torque[2];  // r-^2/(r^2 dr) and r+^2/(r^2 dr), so that angular momentum is conserved
  const double* lower_push;  // face_area[0] for radial momentum, but 1/dr on the axis, where gas can collide
  const double* inverse_radius;
  const double* ring_area;   // r dr dtheta
  const double* spacing[3];  // from the centre below; in theta, the width of the ring's chunks
  const double* width[2];    // dr and dz
  const double* inverse_dz;  // 0 where nothing varies along z
  const double* turn_rate;   // crossings per metre moved along theta
  const double* ring_rate;   // crossings per metre, in r and theta, of a wave that goes all ways

  static constexpr int count = 15;
  /// The arrays by number, in the order above.
  LANTERN_INLINE const double* const& operator[](int n) const {
    return *reinterpret_cast<const double* const*>(reinterpret_cast<const char*>(this) + n * sizeof(double*));
  }
  LANTERN_INLINE int number_of(const double* const& member) const {
    return static_cast<int>((reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(this)) /
                            sizeof(double*));
  }
  LANTERN_INLINE bool is_axial(int n) const {
    return n == number_of(spacing[axis_z]) || n == number_of(width[axis_z]) || n == number_of(inverse_dz);
  }
};
static_assert(sizeof(MetricArrays) == MetricArrays::count * sizeof(double*));

struct Geometry : MetricArrays {
  Layout layout;
  Rotation half_turn, whole_turn;  // by h and 2h
  /// A theta face's weight, times r, for scalars and for the r and theta components: 1/(2 sin h),
  /// cos h/(2 sin h) and 1/sin 2h. These keep a uniform vector uniform.
  double turn_scalar, turn_r, turn_theta;

  template <class Site>
  LANTERN_INLINE auto volume(const Site& cell) const {
    return cell.radial(ring_area) * cell.axial(width[axis_z]);
  }
};

/// A Geometry's arrays, packed so that one copy moves them to a device.
class Metric {
 public:
  Metric(const Grid& grid, const Box& box, const Layout& layout);

  const std::vector<double>& table() const { return table_; }
  /// With its arrays in a copy of the table.
  Geometry geometry(const double* table) const;
  Geometry on_host() const { return geometry(table_.data()); }

 private:
  Layout layout_;
  double angle_step_;
  std::vector<double> table_;
  std::vector<std::size_t> starts_;
};

}  // namespace lantern
