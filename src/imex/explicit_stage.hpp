// The explicit part of a stage, for light or for gas: ghosts, the update, and the axis filter.
#pragma once

#include <optional>
#include <vector>

#include "imex/axis_filter.hpp"
#include "imex/sides.hpp"

namespace lantern {

/// A weighted sum of arrays, each of which holds all groups.
struct Weighted {
  const Array* array;
  double weight;
  bool conserved;
};
Blend blend_of(const std::vector<Weighted>& terms, int first_component = 0);

/// out = base + weight L(in), made primitive by the system's own implicit step if `completes`, else left
/// conserved.
template <class System>
struct Pass {
  std::vector<System> systems;  // by group
  Monitor monitor{};
  const Array* in = nullptr;
  std::vector<Weighted> base;
  double weight = 0;
  const Array* out = nullptr;
  bool completes = false;
  double time = 0;             // for the boundaries
  double duration = 0;         // the weight of their flux in the energy books
  double relaxing = 0;         // the time for which they relax
  const Array* gas = nullptr;  // where it evolves, for the light at the sides
  Illumination light{};        // for the gas at the sides
  double drifted = 0;          // see BalancedUpdate
  bool is_predictor = false;
  bool is_slight = false;  // see Stage
};

template <class System>
class ExplicitStage {
 public:
  /// `free_path` is the light's, and must be filled by the first pass. Unless it `changes`, its ghosts are
  /// sent once.
  ExplicitStage(Domain& domain, const Array* free_path, bool changes);

  /// Collective.
  void apply(const Pass<System>& pass);
  /// Only finds the flux through the sides. Collective.
  void measure(const Pass<System>& pass);
  /// Only blends, and completes if asked to.
  void combine(const Pass<System>& pass) const { combine(pass, domain_.layout.box()); }
  void resend_free_path() { path_is_stale_ = true; }

  Sides<System> sides;
  bool filters = true;

 private:
  int filtered_rings(const Pass<System>& pass) const {
    return filters && !pass.is_slight ? filter_.rings() : 0;
  }
  static constexpr int count = System::Physics::count;

  int halo_components() const { return free_path_ ? (count + 1) * domain_.problem.groups() : count; }
  const Transfer& halo_for(const Pass<System>& pass) const { return pass.is_predictor ? *thin_halo_ : halo_; }
  std::vector<Cargo> cargo(const Pass<System>& pass);
  Fluxes<System> fluxes(const Pass<System>& pass, int group) const;
  void close_sides(const Pass<System>& pass, bool with_sides, bool with_axis) const;
  void update(const Pass<System>& pass, const Box& box) const;
  void update_shell(const Pass<System>& pass) const;
  void filter(const Pass<System>& pass);
  void update_behind_messages(const Pass<System>& pass, const std::vector<Cargo>& halo) const;
  void combine(const Pass<System>& pass, const Box& box) const;

  Domain& domain_;
  const Array* free_path_;
  bool path_changes_, path_is_stale_ = true;
  Transfer halo_;
  std::optional<Transfer> thin_halo_;  // one cell deep, which is all that a predictor reads
  AxisFilter filter_;
  AxisRule axis_rule_;
  bool axis_is_remote_ = false;
  Box interior_;  // the cells that need no message
};

}  // namespace lantern
