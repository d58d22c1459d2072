// The gravity of point masses, -GM/sqrt(d^2 + softening^2), on the device.
#pragma once

#include "backend/runs.hpp"
#include "state/gravity_view.hpp"
#include "state/monitor.hpp"

namespace lantern {

/// A mass where it is now.
struct PlacedMass {
  double gm, x, y, z, softening;

  template <class Real>
  LANTERN_INLINE Real potential(const Real& r, const Real& height, const Rotation& angle) const {
    return -gm * inverse_root(square(r * angle.cosine - x) + square(r * angle.sine - y) + square(height - z) +
                              (square(softening) + tiny));
  }
};

/// Some masses, and the cells' centres from two ghosts below a box to two above it.
struct MassField {
  static constexpr int most = 8;

  int count;
  PlacedMass masses[most];
  const double *r, *z;
  const Rotation* angles;

  /// At the centre that is `offset` away along an axis.
  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE Real potential(Site cell, int axis = axis_r, int offset = 0) const {
    cell.at = cell.z;
    const Real radius = cell.radial(r + (axis == axis_r ? offset : 0)),
               height = cell.load(z + (axis == axis_z ? offset : 0));
    const Rotation angle = angles[cell.theta + (axis == axis_theta ? offset : 0)];
    Real sum = 0.0;
    LANTERN_NO_UNROLL
    for (int n = 0; n < count; ++n) sum = sum + masses[n].potential(radius, height, angle);
    return sum;
  }
};

/// work = the work of other gravity, plus that of the masses.
struct AddMassWork {
  using Loop = EachCell;

  Layout cells;
  Monitor monitor;
  MassField field;
  GravityView other;
  double* work[3];  // null along an axis where nothing varies

  LANTERN_INLINE const Layout& layout() const { return cells; }

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& /*tally*/) const {
    const Real own = field.potential(cell);
    LANTERN_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      if (work[axis] == nullptr) continue;
      cell.store(work[axis], other.work_into(cells, cell, axis) + (field.potential(cell, axis, -1) - own));
    }
  }
};

/// The gas's potential energy in a field, and its torque about the axis on the masses, by the same difference
/// that pulls the gas.
struct WeighGas {
  Geometry geometry;
  MassField field;
  const double* density;
  Runs runs;
  double* out;  // (run, energy or torque)

  LANTERN_INLINE void operator()(std::int64_t run) const {
    double held = 0, torque = 0;
    runs.each_cell(geometry.layout, run, [&](const Cell& cell) LANTERN_INLINE_LAMBDA {
      const double mass = cell.load(density) * geometry.volume(cell);
      held += mass * field.potential(cell);
      torque += mass * (field.potential(cell, axis_theta, 1) - field.potential(cell, axis_theta, -1));
    });
    out[2 * run] = held;
    out[2 * run + 1] = 0.5 * geometry.turn_scalar * torque;
  }
};

}  // namespace lantern
