// What an opacity model takes and gives. The models themselves are in opacity_models.hpp.
#pragma once

namespace lantern {

enum class OpacityModel { field, power_law, flame, wsgg, table };

/// The grey gases of `wsgg`: group 0 is the clear gas.
inline constexpr int wsgg_groups = 5;

/// How the light is divided into groups, each with moments of its own.
enum class Spectrum { grey, picket_fence, grey_gases };
constexpr int group_count(Spectrum spectrum) {
  return spectrum == Spectrum::grey_gases ? wsgg_groups : spectrum == Spectrum::picket_fence ? 2 : 1;
}

/// Pressure in Pa, mole fractions, and the soot volume fraction.
struct Mixture {
  double pressure, h2o, co2, co, ch4, soot;
};

/// Natural logarithms of opacity per mass (m^2/kg), density-major, over increasing ln(kg/m^3) and ln(K).
struct OpacityTableView {
  const double* log_density;
  const double* log_temperature;
  const double* log_planck;
  const double* log_rosseland;
  int densities, temperatures;
  bool is_fenced = false;  // split into the two groups of a picket fence
};

/// One radiation group's coefficients at one state of the gas.
template <class Real>
struct Band {
  Real planck;        // 1/m, for emission and absorption
  Real rosseland;     // 1/m, for the drag on the flux
  Real share;         // of a T^4
  Real planck_slope;  // d ln(planck) / d ln T
  Real share_slope;   // d share / d ln T
};

}  // namespace lantern
