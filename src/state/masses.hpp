// Point masses on circular orbits. Those that stand still are part of the static gravity (gravity.hpp).
#pragma once

#include "state/domain.hpp"
#include "state/mass_field.hpp"

namespace lantern {

/// Those that stand still, and perhaps the rest, with their images in the other copies of a wedge.
std::vector<PlacedMass> masses_at_first(const Problem& problem, bool with_moving);
/// A potential on a lattice, plus theirs.
std::vector<double> with_masses(std::vector<double> potential, const std::vector<PlacedMass>& masses,
                                const Lattice& points);

class Masses {
 public:
  /// `still` is the static gravity.
  Masses(Domain& domain, const GravityView& still);

  /// All gravity, as of the last `move`.
  const GravityView& view() const { return all_; }
  void move(double time);

  struct Pull {
    double potential_energy = 0;  // of the gas, from the masses that move
    std::vector<double> torques;  // of the gas on each mass
  };
  /// Collective.
  Pull weigh(const double* density, double time) const;

 private:
  /// As many as a kernel takes at a time.
  std::vector<MassField> batches(const std::vector<PlacedMass>& masses) const;

  Domain& domain_;
  GravityView still_, all_;
  Array work_;
  Buffer<double> r_, z_;
  Buffer<Rotation> angles_;
  Buffer<Report> quiet_;  // no stop flag holds the masses back
};

}  // namespace lantern
