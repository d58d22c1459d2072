// The light's push at the start of a step. The gas's balance must know of it: in an atmosphere that light
// holds up, pressure bears only the difference. The exchange applies it, or under transport the gas's own
// update.
#pragma once

#include "parallel/transfer.hpp"
#include "state/fields.hpp"

namespace lantern {

struct FindLift {
  using Loop = EachCell;

  Layout cells;
  Monitor monitor;
  Illumination light;
  const double* gas;
  double* lift;

  LANTERN_INLINE const Layout& layout() const { return cells; }

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& /*tally*/) const {
    const Real volume = reciprocal(cell.load(gas));
    LANTERN_UNROLL
    for (int axis = axis_r; axis <= axis_z; ++axis) {
      const Real speed = cell.load(gas, along_r + axis, cells.size);
      cell.store(lift, volume * light.push(cells, cell, along_r + axis, speed), axis, cells.size);
    }
  }
};

class Lift {
 public:
  static constexpr int components = 2;

  static bool is_needed(const Problem& problem);
  /// Shows itself to the fields' gas.
  Lift(Domain& domain, Fields& fields);

  /// From the current state. Collective.
  void find() const;

 private:
  Domain& domain_;
  const Fields& fields_;
  Array values_;
  Transfer halo_;
  Buffer<Report> quiet_;  // no stop flag holds it back
};

}  // namespace lantern
