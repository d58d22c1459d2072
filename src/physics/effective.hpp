// Mean opacities of soot, whose spectral coefficient is proportional to frequency, over M1's own intensity:
// sigma_E = sigma_P (T_R / T) G_E(f), and likewise sigma_F.
#pragma once

#include "physics/constants.hpp"
#include "physics/light.hpp"

namespace lantern {

/// Opacities see no lower temperature, in kelvin, so that they may divide by it.
inline constexpr double coldest = 1e-30;

template <class Real>
LANTERN_INLINE Real radiation_temperature(const Real& light_energy) {
  return root(root(light_energy * (1 / radiation_constant)));
}

/// G_E and G_F grow without bound in a beam, so they see no larger f than this.
inline constexpr double hardest_flux = 1 - 1e-6;

template <class Real>
struct Hardening {
  Real energy, flux;              // G_E and G_F
  Real energy_slope, flux_slope;  // their logarithms' derivatives in f

  LANTERN_INLINE Hardening(const Light& light, const Real& reduced_flux) {
    const Real f = light.closure.anisotropy() * smaller(reduced_flux, hardest_flux);
    const Real s = light.closure.isotropy(square(f));
    const Real per_gap =
        (1.0 + s) * reciprocal(3.0 * (1.0 - f) * (1.0 + f));  // 1/(s - 1), without cancellation
    const Real per_root = inverse_root(2.0 + s);
    const Real common = 0.25 * root(root(per_gap)) * per_root;
    energy = (4.0 - s) * (2.0 + s) * common;
    flux = (8.0 + s) * common;
    const Real per_product = reciprocal(s * (4.0 - s) * (8.0 + s));
    const Real ds = -3.0 * f * (4.0 - s) * (8.0 + s) * per_product;
    energy_slope = ds * (0.5 * square(per_root) - s * (8.0 + s) * per_product - 0.25 * per_gap);
    flux_slope = ds * (s * (4.0 - s) * per_product - 0.5 * square(per_root) - 0.25 * per_gap);
  }
};

}  // namespace lantern
