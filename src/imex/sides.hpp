// A rank's boundary conditions on the device, for light or for gas, and what has crossed them.
#pragma once

#include "imex/boundary.hpp"
#include "state/domain.hpp"

namespace lantern {

class Sides {
 public:
  Sides(Domain& domain, bool for_light);

  /// Samples again the sides that depend on time.
  void set_time(double time);
  SideFaces faces(Side side, int group) const;

  /// Outwards over the rank's faces, at the last stage or `Transport::measure`; in the sweep's units.
  std::vector<double> net_flux(Side side, int group) const;
  /// The integral of that over this rank's sides, and the same over time since `forget`.
  double power() const { return integrate(&OneSide::net_flux); }
  double energy_lost() const { return integrate(&OneSide::lost); }
  void forget();

 private:
  struct OneSide {
    std::int64_t faces = 0;
    bool changes = false;
    Buffer<double> table, net_flux, lost;
  };

  std::vector<double> sample(Side side, double time) const;
  double integrate(Buffer<double> OneSide::*values) const;

  Domain& domain_;
  bool for_light_;
  int groups_;
  double time_ = 0;
  std::array<OneSide, 4> sides_;
};

}  // namespace lantern
