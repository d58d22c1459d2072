// The gas as the transport solver sees it: each group's coefficients, which cells are opaque, and the light
// that was last found in it. Everything here is collective.
#pragma once

#include "state/fields.hpp"
#include "transport/algebra/vectors.hpp"
#include "transport/enclosure.hpp"
#include "transport/forward.hpp"

namespace lantern::ordinates {

class Matter {
 public:
  struct Group {
    SurfaceList surfaces;
    Buffer<double> scattered;  // see GroupView
    bool has_clear = true, has_opaque = false;
  };

  /// Takes its first guess from the fields. It has no surfaces until `classify`.
  Matter(Domain& domain, const Fields& fields, Enclosure& enclosure, const Options& options);

  /// Finds the coefficients that go with the E that is now in each Medium.
  void follow_light();
  /// Whether a cell of the wrong kind is more than `slack` times beyond `opaque_depth`.
  bool has_misplaced_cell(double slack);
  /// Sorts the cells into clear and opaque. Returns the lists of surfaces that this replaces.
  std::vector<SurfaceList> classify();
  /// For a case that ends in darkness.
  void make_cold() const;
  /// Mostly to whichever of the gas and the light holds more, in proportion to what each cell holds, and
  /// never more than a trace of that.
  void add_energy(double energy) const;
  /// Leaves the light, and the temperature of gas in equilibrium, in the fields.
  void store() const;

  int group_count() const { return static_cast<int>(groups.size()); }
  Medium medium(int group) const {
    return Medium::of(group, media_[0], domain_.layout.size, forward ? forward->values(0) : nullptr);
  }
  GroupView view(int group) const;
  AllGroups all_groups() const;
  /// By cell: the power over c by which gas with no equilibrium is out of balance. Null if there can be none.
  const double* misfit() const { return misfit_.data(); }
  /// The same, with its sign, for direct light that has changed since the gas found its temperature.
  const double* unforeseen() const { return unforeseen_.data(); }

  /// Of the groups from `first` up to `last`, or else of all.
  Buffer<double> weigh(Weigh::Quantity quantity, int first = 0, int last = -1) const;
  double total(Weigh::Quantity quantity, int first = 0, int last = -1) const;
  /// Over the volume and the groups, and never beyond the mean chord.
  double mean_free_path() const { return total(Weigh::free_path) / (enclosure.volume * group_count()); }

  Enclosure& enclosure;
  const Options options;
  const bool is_linear;       // the coefficients do not depend on the light
  const bool opacity_varies;  // nor is it only the gas's emission that does
  std::vector<Group> groups;
  std::optional<ForwardScattering> forward;
  bool has_clear = true;
  bool sources_follow_light = false;
  Array by_face;  // to work in, where cells meet opaque ones or solids

 private:
  void load_guess() const;
  void find_coefficients(bool keeps_temperature);
  Surroundings surroundings() const;
  void find_skin_loss();
  void find_face_extinction() const;
  bool has_direct_light() const;
  void share_direct_light();
  bool varies_along(Axis axis);

  Domain& domain_;
  const Fields& fields_;
  const std::int64_t cells_;
  Peaks found_;
  Array media_, face_extinction_, skin_loss_;
  Buffer<double> kelvin_, energy_, flux_, misfit_, unforeseen_, sink_, absorption_, share_, kept_;
};

}  // namespace lantern::ordinates
