// Sweeps one group at a time from its present sources, and keeps the light that lags at mirrors.
#pragma once

#include "transport/algebra/anderson.hpp"
#include "transport/matter.hpp"
#include "transport/sweep/sweep.hpp"
#include "transport/trapped.hpp"

namespace lantern::ordinates {

/// Everything here is collective.
class Sweeper {
 public:
  Sweeper(Domain& domain, const Matter& matter);

  /// It must have some before the first run.
  void set_directions(const DirectionCount& wanted);
  const Directions& directions() const { return *directions_; }
  /// From here on only the change in the light is swept, in these fewer directions (defect correction). The
  /// last run must have found the flux, and the next must be the same again. No light may lag.
  void sweep_changes_in(const Directions& fewer);
  /// Call this when the matter has new surfaces.
  void fit_surfaces();
  /// Leaves the light at mirrors isotropic.
  void forget_mirrors();

  /// Fills in `swept(group)`, and tells the walls what reaches them. Mirrors may be left with this much
  /// `gross_lag`, or if that is 0 a small share of what they began with. Returns the work, in passes in all
  /// the directions.
  double run(int group, const Unknowns& now, bool with_flux, double allowed_lag);
  Swept swept(int group) const;

  /// Whether some mirror's light goes on from one run to the next.
  bool lags() const { return sweep_->lags(); }
  /// As of the last run.
  const TrappedLight::Findings& trapped(int group) const { return groups_[group].trapped; }

 private:
  struct Group {
    Buffer<double> incident, lag, gross_lag;  // see Swept
    Buffer<double> lagged;                    // see Sweep::Pass
    Buffer<double> defect;                    // see ReadSums
    int most_passes = 1;
    TrappedLight::Findings trapped;
    std::optional<Anderson> anderson;  // of the lagged light, where some may be trapped
  };

  Buffer<double> half_ranges(const Directions& directions) const;
  void pass(int group, const double* sent, const TrappedLight::Tables& trapped, double scale, bool with_flux,
            bool only_flattest);
  void mix_trapped_light(int group, const double* rates);
  void extrapolate(Group& own, bool is_first);
  double measure_lag(int group);
  bool diffusion_sets_level() const;

  Domain& domain_;
  const Matter& matter_;
  std::vector<Group> groups_;
  Mail mail_;
  std::optional<Directions> directions_;
  std::optional<Sweep> sweep_;
  std::optional<TrappedLight> trapped_;
  Peaks brightest_;
  Sums sums_;
  Buffer<double> half_ranges_, cells_, entered_, burst_start_, mixed_;
  Buffer<double> fewer_half_ranges_, rescaled_sent_;  // empty unless only changes are swept
  Buffer<Count> moments_, arrived_;
};

}  // namespace lantern::ordinates
