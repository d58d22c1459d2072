// Anisotropic scattering, in the delta-Eddington approximation (Joseph, Wiscombe and Weinman 1976).
//
// Of light scattered with mean cosine g, the share g^2 goes straight on, and the rest has a phase function
// that is linear in the cosine. So to the transport approximation's isotropic coefficient, sigma (1 - g),
// this adds a forward part x = g sigma (1 - g), whose source is x (E + 3 Omega . F / c).
#pragma once

#include "state/fields.hpp"
#include "transport/enclosure.hpp"
#include "transport/matter_loops.hpp"

namespace lantern::ordinates {

/// Everything here is collective. Fluxes are F / c, by axis and cell.
class ForwardScattering {
 public:
  /// What it takes on the device for each group and cell, with F among the unknowns `copies` times.
  static constexpr int components(int copies) { return Medium::forward_components + 3 * copies; }

  ForwardScattering(Domain& domain, const Fields& fields, const Enclosure& enclosure);

  /// For Medium::forward.
  double* values(int group) const { return values_[group * Medium::forward_components]; }

  /// To follow FindCoefficients.
  void add_to_coefficients(const AllGroups& all) const;
  void make_source(const AllGroups& all, int group, const double* flux) const;

 private:
  void sample(const Fields& fields);

  Domain& domain_;
  const Enclosure& enclosure_;
  Array values_, given_;
};

}  // namespace lantern::ordinates
