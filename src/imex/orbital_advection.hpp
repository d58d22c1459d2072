// Runs the orbital shift. Where theta is split, the ranks that share rings trade their arcs for whole rings
// over a slice of r, and back, since a ring may turn by any number of cells.
#pragma once

#include <optional>

#include "imex/orbital_shift.hpp"
#include "imex/transpose.hpp"
#include "state/orbit.hpp"

namespace lantern {

class OrbitalAdvection {
 public:
  OrbitalAdvection(Domain& domain, const Orbit& orbit);

  /// Carries a primitive state along the orbit for a time. `spare` is overwritten. Collective.
  void shift_state(Array& state, Array& spare, double duration, bool is_hypersonic, const Monitor& monitor) {
    shift<StateShift>(state, spare, duration, is_hypersonic, monitor);
  }
  /// The same for a change in the conserved state.
  void shift_change(Array& change, Array& spare, double duration, const Monitor& monitor) {
    shift<ChangeShift>(change, spare, duration, false, monitor);
  }

 private:
  template <class Kernel>
  void shift(Array& values, Array& spare, double duration, bool is_hypersonic, Monitor monitor);

  Domain& domain_;
  Geometry rings_;  // those that this rank shifts
  Buffer<double> metric_, speeds_;
  Array gathered_, shifted_;
  std::optional<Transpose> transpose_;
};

}  // namespace lantern
