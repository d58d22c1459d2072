// A case's accelerations and potential, turned into the work between neighbouring cells.
#pragma once

#include "state/domain.hpp"
#include "state/gravity_view.hpp"

namespace lantern {

/// The inverse of the longest step in which gas at rest in a global box could not outrun its cell.
/// Under orbital advection it is at rest in the orbit, whose speed by ring holds up some of the pull.
double gravity_rate(const Problem& problem, const Box& box, const std::vector<double>& orbit);
/// On the device, for a box.
double gravity_bytes(const Problem& problem, const Box& box);

class Gravity {
 public:
  explicit Gravity(Domain& domain);

  const GravityView& view() const { return view_; }

 private:
  Buffer<double> values_;
  GravityView view_;
};

}  // namespace lantern
