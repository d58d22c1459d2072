// The opacities of a case, over arrays on the device or on the host.
#pragma once

#include "physics/effective.hpp"
#include "physics/opacity_models.hpp"
#include "state/coefficient.hpp"

namespace lantern {

struct OpacityLaw {
  OpacityModel model;
  Coefficient value;  // the field itself, or a power law's coefficient
  Power of_density, of_temperature;
  Coefficient pressure, h2o, co2, co, ch4, soot;
  OpacityTableView table;

  LANTERN_INLINE bool is_fitted() const {
    return model != OpacityModel::field && model != OpacityModel::power_law;
  }
  bool follows_temperature() const { return is_fitted() || of_temperature.exponent() != 0; }
  /// Whether gas of no density would still be opaque.
  bool outlasts_density() const {
    if (is_fitted()) return model != OpacityModel::table;
    return of_density.exponent() < 1 && (value.values != nullptr || value.uniform != 0);
  }
  LANTERN_INLINE Mixture mixture(const Cell& cell) const {
    return {pressure(cell), h2o(cell), co2(cell), co(cell), ch4(cell), soot(cell)};
  }
};

LANTERN_OUTLINE Band<double> fitted_band(const OpacityLaw& law, Cell cell, int group, double density,
                                         double temperature) {
  if (law.model == OpacityModel::table) return table_band(law.table, density, temperature, group);
  if (law.model == OpacityModel::flame) return flame_band(law.mixture(cell), temperature);
  return wsgg_band(law.mixture(cell), temperature, group);
}

struct Opacities {
  OpacityLaw absorption, scattering;
  Coefficient asymmetry;

  bool follow_temperature() const {
    return absorption.follows_temperature() || scattering.follows_temperature();
  }
};

/// What it takes to find the opacity of evolving gas at other temperatures than its own.
struct VaryingOpacity {
  Opacities laws;
  double specific_heat;
};

/// A cell's opacities as functions of its temperature alone. Without `fitted`, only for fields and power
/// laws.
template <class Site, bool fitted = true>
class CellOpacity {
 public:
  using Real = typename Site::Real;

  LANTERN_INLINE CellOpacity(const Opacities& laws, const Site& cell, const Real& density)
      : laws_(laws),
        cell_(cell),
        density_(density),
        absorbing_(cold_part(laws.absorption)),
        scattering_(cold_part(laws.scattering)) {}

  LANTERN_INLINE Band<Real> absorption(int group, const Real& temperature) const {
    return band(laws_.absorption, absorbing_, group, temperature);
  }
  /// The share that goes straight on counts as not scattered, and the rest as isotropic: the transport
  /// approximation, which keeps the mean cosine.
  LANTERN_INLINE Real scattering(const Real& temperature) const {
    return (1.0 - laws_.asymmetry(cell_)) * band(laws_.scattering, scattering_, 0, temperature).rosseland;
  }

 private:
  LANTERN_INLINE Real cold_part(const OpacityLaw& law) const {
    if (law.of_density.exponent() == 0) return law.value(cell_);
    return law.value(cell_) * law.of_density(density_);
  }

  LANTERN_INLINE Band<Real> band(const OpacityLaw& law, Real opacity, int group,
                                 const Real& temperature) const {
    if (law.of_temperature.exponent() != 0)
      opacity = smaller(opacity * law.of_temperature(temperature), longest_path);
    Band<Real> result{opacity, opacity, 1.0, law.of_temperature.exponent(), 0.0};
    if (fitted && law.is_fitted()) {
      cell_.each_lane(cell_.valid(), [&](const Cell& one, int i) {
        const Band<double> own = fitted_band(law, one, group, lane(density_, i), lane(temperature, i));
        set_lane(result.planck, i, own.planck);
        set_lane(result.rosseland, i, own.rosseland);
        set_lane(result.share, i, own.share);
        set_lane(result.planck_slope, i, own.planck_slope);
        set_lane(result.share_slope, i, own.share_slope);
      });
    }
    return result;
  }

  const Opacities& laws_;
  const Site& cell_;
  Real density_, absorbing_, scattering_;
};

/// The same where absorption is known to be `wsgg`, which can then stay in registers and SIMD lanes.
template <class Site>
class GreyGasOpacity : public CellOpacity<Site> {
 public:
  using Real = typename Site::Real;

  LANTERN_INLINE GreyGasOpacity(const Opacities& laws, const Site& cell, const Real& density)
      : CellOpacity<Site>(laws, cell, density),
        absorption(laws.absorption.pressure(cell), laws.absorption.h2o(cell), laws.absorption.co2(cell),
                   laws.absorption.soot(cell)) {}

  GreyGases<Real> absorption;
};

template <class Real>
LANTERN_INLINE Real free_path_of(const Real& extinction) {
  return reciprocal(larger(extinction, 1 / longest_path));
}

/// One group's coefficients in a cell, outside any implicit step.
struct GroupOptics {
  double absorption, extinction, emission, share;

  /// `light` is primitive; only effective means read it.
  LANTERN_INLINE GroupOptics(const CellOpacity<Cell>& medium, int group, double temperature,
                             const Light* effective, const State<double, 4>& light) {
    temperature = larger(temperature, coldest);
    const Band<double> band = medium.absorption(group, temperature);
    share = band.share;
    emission = band.planck * share * radiation_constant * square(square(temperature));
    absorption = band.planck;
    extinction = band.rosseland;
    if (effective != nullptr) {
      const Hardening<double> hardening(*effective, std::sqrt(dot(light, light)));
      const double common = band.planck * radiation_temperature(light[amount]) / temperature;
      absorption = common * hardening.energy;
      extinction = common * hardening.flux;
    }
    extinction += medium.scattering(temperature);
  }
};

}  // namespace lantern
