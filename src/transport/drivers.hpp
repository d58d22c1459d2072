// The fields of sides and solids that change in time. An implicit step sees them only at its end, so its
// error estimate cannot tell what it has stepped over.
#pragma once

#include "problem/problem.hpp"

namespace lantern {

class Drivers {
 public:
  explicit Drivers(const Problem& problem);

  bool empty() const { return drivers_.empty(); }
  /// Whether any strays from the straight line between a step's ends. The same on all ranks.
  bool has_event(double time, double size) const;

 private:
  struct Driver {
    Field field;
    Lattice points;
  };

  std::vector<Driver> drivers_;
};

}  // namespace lantern
