// The transport equation as a fixed point: one sweep of every group, corrected by diffusion.
//
// The unknowns are one vector: each group's E, if any source depends on it; then each group's F, if
// scattering is not isotropic; then what each group's surfaces send; then each group's lagged light at
// mirrors.
#pragma once

#include "state/fields.hpp"
#include "transport/anderson.hpp"
#include "transport/balance.hpp"
#include "transport/diffusion.hpp"
#include "transport/enclosure.hpp"
#include "transport/forward.hpp"
#include "transport/matter.hpp"
#include "transport/sources.hpp"
#include "transport/sweep/sweep.hpp"

namespace lantern::ordinates {

/// Everything here is collective.
class Iteration {
 public:
  /// Anderson's depths, for many unknowns and for few.
  static constexpr int short_memory = 8, long_memory = 30;

  struct Options {
    bool equilibrium = false;     // the gas's temperature follows the light
    bool only_diffusion = false;  // every cell counts as opaque, which is the Eddington closure
    double time = 0;              // at which the sides are sampled
    ImplicitStep step{};
  };

  /// Powers are over c.
  struct Residual {
    double unbalanced, net;  // the sum of the residuals' magnitudes, and their sum
    double power;            // what they are measured against
    double outflow;          // through the walls
    double misfit;           // the part of the first that is due to gas with no equilibrium

    double imbalance() const { return unbalanced == 0 ? 0 : unbalanced / power; }
  };

  /// Takes its first guess from the fields.
  Iteration(Domain& domain, const Fields& fields, const Options& options);

  /// It must have some before the first evaluation.
  void set_directions(const DirectionCount& wanted);
  const Directions& directions() const { return sweep_->directions; }

  /// Sweeps only to bring the light at mirrors into step with the rest, which new directions leave isotropic.
  /// False if there are none.
  bool settle_mirrors();
  /// Sweeps from the present unknowns, and finds the next step.
  Residual evaluate(bool with_flux);
  /// Takes that step, accelerated.
  void advance();
  void forget() { anderson_->forget(); }
  /// Multiplies each group's light by a factor.
  void rescale(const std::vector<double>& factors);
  /// Sorts the cells into clear and opaque again, if any is of the wrong kind: or, if not `strict`, far from
  /// it. True if it did, and the last evaluation is then void.
  bool reclassify(bool strict);

  /// Over the volume and the groups, and never beyond the mean chord.
  double mean_free_path();
  /// Sweeps in an evaluation, as a mean over the groups.
  double passes() const;
  /// The power over c that walls, beams, sources and gas of given temperature put in.
  double supply();

  bool sweeps() const { return has_clear_; }
  bool scatters_forwards() const { return forward_.has_value(); }
  bool is_linear() const { return exchange_is_linear(domain_.problem); }

  /// These two give the last evaluation's results.
  AllGroups all_groups() const;
  void weigh(Weigh::Quantity quantity, int first_group, int last_group, double* out) const;
  GroupView view(int group) const;
  const std::optional<DirectLight>& direct(int group) const { return groups_[group].direct; }
  const SideLight& sides(int group) const { return groups_[group].sides; }
  const double* sent(int group) const { return unknowns_.data() + groups_[group].first_sent; }

  Enclosure enclosure;

 private:
  struct Group {
    SideLight sides;
    std::optional<DirectLight> direct;
    SurfaceList surfaces;
    Buffer<double> incident, scattered;  // by slot
    std::int64_t first_sent = 0, first_lagged = 0;
    std::unique_ptr<Diffusion> diffusion;
    int passes = 1;
    bool has_clear = true, has_opaque = false, matrix_is_current = false;
  };

  int group_count() const { return static_cast<int>(groups_.size()); }
  Medium medium(int group) const {
    return {media_[group * Medium::components], domain_.layout.size,
            forward_ ? forward_->values(group) : nullptr};
  }
  std::int64_t first_flux(int group) const { return (group_count() + 3 * group) * cells_; }
  Swept swept(int group) const;
  void find_coefficients(bool keeps_temperature);
  void trace_direct();
  void share_direct(int group);
  void find_uniform_axes();
  double free_path(int group, double walls);
  void count_passes();
  void list_surfaces();
  void lay_out_unknowns(std::int64_t kept);
  void copy_energy(bool into_unknowns);
  void sweep_group(int group, bool with_flux);
  void balance_group(int group);
  void correct_group(int group);
  void correct_together();
  void add_correction(int group);

  Domain& domain_;
  const Fields& fields_;
  const Options options_;
  const std::int64_t cells_;
  const Layout dense_;
  Vectors by_cell_, by_wall_;
  std::vector<Group> groups_;
  std::optional<Sweep> sweep_;
  std::optional<ForwardScattering> forward_;
  bool follows_light_ = false, has_clear_ = true;

  Array media_, by_face_, face_extinction_;
  Buffer<double> kelvin_, sink_, misfit_, energy_, flux_, half_ranges_, wall_power_;
  Buffer<double> swept_cells_, missing_, unbalanced_, traffic_, matrix_, brightest_;
  Buffer<Count> moments_, arrived_;
  Buffer<double> unknowns_, step_, weights_, entering_;
  Buffer<double> spectrum_, grey_;  // for several groups in equilibrium, as is the next
  std::optional<Diffusion> grey_diffusion_;
  std::optional<Anderson> anderson_;
  double net_ = 0;
};

}  // namespace lantern::ordinates
