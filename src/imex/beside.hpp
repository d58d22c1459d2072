// What a boundary condition takes and gives. Its normal points outwards, so that both ends of an axis are
// alike.
#pragma once

#include "imex/update.hpp"
#include "state/surfaces.hpp"

namespace lantern {

/// What a side that gas crosses remembers of each face: the mass that has left, two means (gas_opening.hpp),
/// and the compression of two fixed streams (gas_inflow.hpp).
enum Remembered : int {
  departed_mass,
  incoming_wave,
  gained_speed,
  fixed_compression,
  inlet_compression,
  memory_count
};

/// The cell beside a face, and the next one inwards.
template <int axis, int count>
struct Beside {
  static constexpr int normal = along_r + axis;

  Cell cell;
  int out;  // the outward direction along the axis
  bool is_predictor;
  double push = 0;  // the light's outward force on a unit volume of the gas
  State<double, count> own{}, deeper{};
  double returnable = 0;  // the largest mass flux that may come back through an opening
  double* memory[memory_count] = {};
  double relaxing = 0;  // the time by which the memory advances; 0 if this flux does not count in the step

  /// Between the grid's components and outward ones, either way.
  template <class Values>
  LANTERN_INLINE Values outwards(Values state) const {
    state[normal] *= out;
    return state;
  }
};

template <class System>
struct Closed {
  State<double, System::Physics::count> ghost;
  State<double, System::side_flux_count> flux;
};

}  // namespace lantern
