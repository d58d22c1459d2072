// A rank's boundary conditions on the device, for light or for gas, and what has crossed them.
#pragma once

#include "imex/boundary.hpp"
#include "state/domain.hpp"

namespace lantern {

template <class System>
class Sides {
 public:
  Sides(Domain& domain, int groups);

  /// Samples again the sides that depend on time.
  void set_time(double time);
  /// The axis counts as r_min.
  SideFaces<System> faces(Side side, int group) const;

  /// Outwards over the rank's faces, at the last stage or `ExplicitStage::measure`; in the update's units.
  std::vector<double> net_flux(Side side, int group) const;
  /// The integral of that over this rank's sides, and the same over time.
  double power() const { return integrate(&OneSide::net_flux); }
  double energy_lost() const { return integrate(&OneSide::lost); }
  /// For checkpoints; empty unless the side `passes_gas`.
  Buffer<double>& memory(Side side, int which) { return sides_[side].memory[which]; }

 private:
  struct OneSide {
    std::int64_t faces = 0;
    bool changes = false;
    Box sampled;
    Relaxation relaxation{};
    Buffer<FaceOf<System>> given, staged;
    Buffer<double> flux, net_flux, lost, memory[memory_count];
  };

  void sample(Side side, double time);
  double integrate(Buffer<double> OneSide::*values) const;

  Domain& domain_;
  double time_ = 0;
  std::array<OneSide, 4> sides_;
};

}  // namespace lantern
