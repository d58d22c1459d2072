// The opacity models. A fit is never evaluated outside its range, where some go negative: its argument is
// held at the nearest end, and its slope is then zero.
#pragma once

#include <cmath>

#include "base/real.hpp"
#include "physics/constants.hpp"
#include "physics/opacity.hpp"

namespace lantern {
namespace opacity_fits {

struct Range {
  double low, high;

  template <class Real>
  LANTERN_INLINE auto holds(const Real& x) const {
    return x >= low && x <= high;
  }
  template <class Real>
  LANTERN_INLINE Real nearest(const Real& x) const {
    return smaller(larger(x, low), high);
  }
};

LANTERN_INLINE Range flame_temperatures() { return {300, 2500}; }
LANTERN_INLINE Range wsgg_temperatures() { return {500, 2400}; }
LANTERN_INLINE Range wsgg_pure_temperatures() { return {300, 2400}; }
LANTERN_INLINE Range wsgg_ratios() { return {0.01, 4}; }  // of H2O to CO2, in the fit for mixtures
/// Both fits were made at 1 atm, and lines broaden with pressure.
LANTERN_INLINE Range fitted_pressures() { return {atmosphere / 3, 3 * atmosphere}; }

/// Coefficients in ascending order.
template <int terms, class Coefficient = double>
struct Polynomial {
  Coefficient c[terms];

  template <class Real>
  LANTERN_INLINE Real operator()(const Real& x) const {
    Real sum = c[terms - 1];
    LANTERN_UNROLL
    for (int i = terms - 2; i >= 0; --i) sum = sum * x + c[i];
    return sum;
  }

  /// The derivative with respect to ln x.
  template <class Real>
  LANTERN_INLINE Real log_slope(const Real& x) const {
    Real sum = 0.0;
    LANTERN_UNROLL
    for (int i = terms - 1; i > 0; --i) sum = (sum + i * c[i]) * x;
    return sum;
  }
};

/// Means of Rayleigh-limit soot, C0 fv / wavelength with refractive index 1.75 - 1.03i, per unit fv T.
inline constexpr double soot_planck = 1871.8;
inline constexpr double soot_rosseland = soot_planck * 3.60157 / 3.83223;

/// Adds grey soot to a gas whose mean is `gas` and changes by `gas_slope` per unit of ln T.
template <class Real>
LANTERN_INLINE Band<Real> with_soot(const Real& gas, const Real& gas_slope, const Real& soot,
                                    const Real& temperature) {
  const Real load = soot * temperature, planck = gas + soot_planck * load;
  return {planck, gas + soot_rosseland * load, 1.0,
          (gas_slope + soot_planck * load) * reciprocal(planck + tiny), 0.0};
}

/// Polynomials in the ratio of H2O to CO2.
struct GreyGas {
  Polynomial<5> absorption;  // 1/(m atm)
  Polynomial<5> share[5];    // the coefficients of powers of T / 1200 K
};

/// Bordbar et al. (2014), doi:10.1016/j.combustflame.2014.03.013. The clear gas takes what is left.
template <int group>
LANTERN_INLINE constexpr GreyGas grey_gas() {
  if constexpr (group == 1) {
    return {{{0.03404288, 0.06523048, -0.04636852, 0.01386835, -0.001444993}},
            {{{0.7412956, -0.5244441, 0.582286, -0.2096994, 0.02420312}},
             {{-0.9412652, 0.2799577, -0.7672319, 0.3204027, -0.03910174}},
             {{0.8531866, 0.08230754, 0.528943, -0.2468463, 0.03109396}},
             {{-0.3342806, 0.1474987, -0.4160689, 0.1697627, -0.0204066}},
             {{0.04314362, -0.06886217, 0.1109773, -0.04208608, 0.004918817}}}};
  } else if constexpr (group == 2) {
    return {{{0.3509457, 0.7465138, -0.529309, 0.1594423, -0.01663261}},
            {{{0.1552073, -0.4862117, 0.3668088, -0.1055508, 0.01058568}},
             {{0.6755648, 1.409271, -1.383449, 0.457521, -0.0501976}},
             {{-1.125394, -0.5913199, 0.9085441, -0.3334201, 0.03842361}},
             {{0.6040543, -0.05533854, -0.1733014, 0.07916083, -0.009893357}},
             {{-0.1105453, 0.04646634, -0.001612982, -0.003539835, 0.0006121277}}}};
  } else if constexpr (group == 3) {
    return {{{4.57074, 2.168067, -1.498901, 0.4917165, -0.0542999}},
            {{{0.2550242, 0.3805403, -0.4249709, 0.1429446, -0.01574075}},
             {{-0.6065428, 0.3494024, 0.1853509, -0.1013694, 0.01302441}},
             {{0.8123855, -1.102009, 0.4046178, -0.08118223, 0.006298101}},
             {{-0.453229, 0.6784475, -0.3432603, 0.08830883, -0.008415221}},
             {{0.08693093, -0.1306996, 0.07414464, -0.02029294, 0.002010969}}}};
  } else if constexpr (group == 4) {
    return {{{109.8169, -50.92359, 23.43236, -5.163892, 0.4393889}},
            {{{-0.03451994, 0.2656726, -0.1225365, 0.03001508, -0.002820525}},
             {{0.4112046, -0.572835, 0.292449, -0.07980766, 0.007996603}},
             {{-0.5055995, 0.4579559, -0.2616436, 0.07648413, -0.007908356}},
             {{0.2317509, -0.1656759, 0.1052608, -0.03219347, 0.003386965}},
             {{-0.03754908, 0.02295193, -0.01600472, 0.005046318, -0.0005364326}}}};
  } else {
    GreyGas clear{};
    clear.share[0].c[0] = 1;
    const GreyGas others[] = {grey_gas<1>(), grey_gas<2>(), grey_gas<3>(), grey_gas<4>()};
    for (const GreyGas& other : others) {
      for (int j = 0; j < 5; ++j) {
        for (int m = 0; m < 5; ++m) clear.share[j].c[m] -= other.share[j].c[m];
      }
    }
    return clear;
  }
}

struct PureGreyGas {
  double absorption;    // 1/(m atm)
  Polynomial<5> share;  // in T / 1200 K
};

/// Bordbar, Fraga and Hostikka, Int. Commun. Heat Mass Transfer 110, 104400 (2020).
LANTERN_INLINE constexpr PureGreyGas pure_grey_gas(bool steam, int group) {
  const PureGreyGas h2o[] = {{0.07703541, {{0.7129509, -1.378353, 1.555028, -0.6636291, 0.09773674}}},
                             {0.8242941, {{0.1589917, 0.05635578, 0.2666874, -0.2040335, 0.03742408}}},
                             {6.854761, {{-0.1196373, 1.349665, -1.544797, 0.6397595, -0.0915365}}},
                             {65.93653, {{0.307825, -0.6003555, 0.4441261, -0.1468813, 0.01824702}}}};
  const PureGreyGas co2[] = {{0.03388079, {{0.8425766, -1.442229, 1.286974, -0.5202712, 0.07581559}}},
                             {0.4544269, {{-0.03023864, 0.5264245, -0.6209696, 0.2704755, -0.0409069}}},
                             {4.680226, {{0.1070243, -0.1989596, 0.3101602, -0.173723, 0.0308118}}},
                             {103.8439, {{0.03108972, 0.1981489, -0.2543676, 0.1061331, -0.01498231}}}};
  if (group > 0) return (steam ? h2o : co2)[group - 1];
  PureGreyGas clear{0, {{1}}};
  for (const PureGreyGas& other : steam ? h2o : co2) {
    for (int j = 0; j < 5; ++j) clear.share.c[j] -= other.share.c[j];
  }
  return clear;
}

/// How far a ratio of H2O to CO2 lies from the fit for mixtures towards a pure gas: 0 within it, and then
/// linear in the lesser gas's part of the two.
template <class Real>
LANTERN_INLINE Real purity(const Real& ratio) {
  const Range fitted = wsgg_ratios();
  const Real co2 = reciprocal(1.0 + ratio), h2o = ratio * co2;
  return larger(1.0 - smaller(co2 * (1 + fitted.high), h2o * (1 + 1 / fitted.low)), 0.0);
}

/// A place on one axis of a table: `weight` of the way from node `low` to node `high`.
struct Place {
  int low, high;
  double weight;
  double rate;  // of the weight along the axis; 0 past either end
};

LANTERN_INLINE Place locate(const double* nodes, int count, double x) {
  const int last = count - 1;
  if (last == 0 || !(x >= nodes[0])) return {0, 0, 0, 0};
  if (x > nodes[last]) return {last, last, 0, 0};
  // Most tables are evenly spaced, so the guess is right.
  int low = static_cast<int>((x - nodes[0]) / (nodes[last] - nodes[0]) * last);
  if (low >= last || x < nodes[low] || x > nodes[low + 1]) {
    low = 0;
    for (int high = last; high - low > 1;) {
      const int middle = (low + high) / 2;
      (nodes[middle] <= x ? low : high) = middle;
    }
  }
  const double rate = 1 / (nodes[low + 1] - nodes[low]);
  return {low, low + 1, (x - nodes[low]) * rate, rate};
}

/// An axis with one node does not matter, and a state on an end node counts in spite of rounded logarithms.
LANTERN_INLINE bool on_axis(const double* nodes, int count, double x) {
  return count == 1 || Range{nodes[0] - 1e-12, nodes[count - 1] + 1e-12}.holds(std::log(x));
}

LANTERN_INLINE double blend(double low, double high, double weight) { return low + weight * (high - low); }

}  // namespace opacity_fits

/// Planck means fitted to RADCAL by the TNF workshop (Barlow et al., Combust. Flame 127, 2102, 2001), plus
/// soot.
LANTERN_INLINE Band<double> flame_band(const Mixture& mixture, double temperature) {
  using namespace opacity_fits;
  // In 1/(m atm); the first two take 1000 K / T.
  constexpr Polynomial<6> h2o{{-0.23093, -1.1239, 9.4153, -2.9988, 0.51382, -1.8684e-05}};
  constexpr Polynomial<6> co2{{18.741, -121.31, 273.5, -194.05, 56.31, -5.8169}};
  constexpr Polynomial<5> ch4{{6.6334, -0.0035686, 1.6682e-08, 2.5611e-10, -2.6558e-14}};
  constexpr Polynomial<5> cool_co{{4.7869, -0.06953, 0.000295775, -4.25732e-07, 2.02894e-10}};
  constexpr Polynomial<5> hot_co{{10.09, -0.01183, 4.7753e-06, -5.87209e-10, -2.5334e-14}};

  const double t = flame_temperatures().nearest(temperature), inverse = 1000 / t;
  const bool cool = t <= 750;
  const double mean = mixture.h2o * h2o(inverse) + mixture.co2 * co2(inverse) + mixture.ch4 * ch4(t) +
                      mixture.co * (cool ? cool_co(t) : hot_co(t));
  const double slope = mixture.ch4 * ch4.log_slope(t) +
                       mixture.co * (cool ? cool_co.log_slope(t) : hot_co.log_slope(t)) -
                       mixture.h2o * h2o.log_slope(inverse) - mixture.co2 * co2.log_slope(inverse);
  const double atmospheres = mixture.pressure * (1 / atmosphere);
  return with_soot(mean * atmospheres, t == temperature ? slope * atmospheres : 0.0, mixture.soot,
                   temperature);
}

/// A mixture as the weighted sum of grey gases sees it.
template <class Real>
class GreyGases {
 public:
  // Gas with neither species still shares out the light of soot and walls, as an even mixture would.
  LANTERN_INLINE GreyGases(const Real& pressure, const Real& h2o, const Real& co2, const Real& soot)
      : ratio_((h2o + tiny) * reciprocal(co2 + tiny)),
        purity_(opacity_fits::purity(ratio_)),
        atmospheres_((h2o + co2) * pressure * (1 / atmosphere)),
        soot_(soot) {
    ratio_ = opacity_fits::wsgg_ratios().nearest(ratio_);
  }

  /// Within the fits' ranges every share is positive.
  LANTERN_INLINE Band<Real> operator()(int group, const Real& temperature) const {
    if (group == 0) return band<0>(temperature);
    if (group == 1) return band<1>(temperature);
    if (group == 2) return band<2>(temperature);
    if (group == 3) return band<3>(temperature);
    return band<4>(temperature);
  }

 private:
  template <int group>
  LANTERN_INLINE Band<Real> band(const Real& temperature) const {
    using namespace opacity_fits;
    constexpr GreyGas gas = grey_gas<group>();
    const Polynomial<5, Real> share{{gas.share[0](ratio_), gas.share[1](ratio_), gas.share[2](ratio_),
                                     gas.share[3](ratio_), gas.share[4](ratio_)}};
    const Real reduced = wsgg_temperatures().nearest(temperature) * (1 / 1200.0);
    Real absorption = gas.absorption(ratio_), weight = share(reduced);
    Real slope = select(wsgg_temperatures().holds(temperature), share.log_slope(reduced), 0.0);
    if (any(purity_ > 0.0)) {
      constexpr PureGreyGas h2o = pure_grey_gas(true, group), co2 = pure_grey_gas(false, group);
      const auto wet = ratio_ > 1.0;
      const Real t = wsgg_pure_temperatures().nearest(temperature) * (1 / 1200.0);
      const Real pure_slope = select(wet, h2o.share.log_slope(t), co2.share.log_slope(t));
      absorption =
          absorption + purity_ * (select(wet, Real(h2o.absorption), Real(co2.absorption)) - absorption);
      weight = weight + purity_ * (select(wet, h2o.share(t), co2.share(t)) - weight);
      slope =
          slope + purity_ * (select(wsgg_pure_temperatures().holds(temperature), pure_slope, 0.0) - slope);
    }
    Band<Real> result = with_soot<Real>(absorption * atmospheres_, 0.0, soot_, temperature);
    result.share = weight;
    result.share_slope = slope;
    return result;
  }

  Real ratio_, purity_, atmospheres_, soot_;
};

LANTERN_INLINE Band<double> wsgg_band(const Mixture& mixture, double temperature, int group) {
  return GreyGases<double>(mixture.pressure, mixture.h2o, mixture.co2, mixture.soot)(group, temperature);
}

/// One grey equation whose Planck mean is above its Rosseland mean can outshine a black body. Two grey groups
/// cannot (Chandrasekhar's picket fence), and with half of the spectrum each and coefficients of
/// k_P (1 +- sqrt(1 - k_R/k_P)) they have both means. Group 0 is the clear one.
LANTERN_INLINE Band<double> picket_band(const Band<double>& means, double rosseland_slope, int group) {
  const double ratio = means.rosseland / means.planck;
  if (!(ratio < 1)) return {means.planck, means.rosseland, 0.5, means.planck_slope, 0};
  const double contrast = std::sqrt(1 - ratio), ratio_slope = rosseland_slope - means.planck_slope;
  // The slope is infinite where the means meet, and only guides Newton's method.
  const double slope = -0.5 * ratio * ratio_slope / (larger(contrast, 1e-3) * (1 + contrast));
  const double opacity = group == 0 ? means.rosseland / (1 + contrast) : means.planck * (1 + contrast);
  return {opacity, opacity, 0.5, group == 0 ? rosseland_slope - slope : means.planck_slope + slope, 0};
}

/// Bilinear in the logarithms.
LANTERN_INLINE Band<double> table_band(const OpacityTableView& table, double density, double temperature,
                                       int group = 0) {
  using namespace opacity_fits;
  const Place row = locate(table.log_density, table.densities, std::log(density));
  const Place column = locate(table.log_temperature, table.temperatures, std::log(temperature));
  const int thin = row.low * table.temperatures, dense = row.high * table.temperatures;
  struct Mean {
    double value, slope;
  };
  const auto mean = [&](const double* values) {
    const double cool = blend(values[thin + column.low], values[dense + column.low], row.weight);
    const double hot = blend(values[thin + column.high], values[dense + column.high], row.weight);
    return Mean{density * std::exp(blend(cool, hot, column.weight)), (hot - cool) * column.rate};
  };
  const Mean planck = mean(table.log_planck), rosseland = mean(table.log_rosseland);
  const Band<double> means{planck.value, rosseland.value, 1, planck.slope, 0};
  return table.is_fenced ? picket_band(means, rosseland.slope, group) : means;
}

/// False where a model's value comes from the end of its range, or is scaled far in pressure. Soot and empty
/// gas need no fit.
LANTERN_INLINE bool within_range(OpacityModel model, const Mixture& mixture, const OpacityTableView& table,
                                 double density, double temperature) {
  using namespace opacity_fits;
  if (model == OpacityModel::flame) {
    return mixture.h2o + mixture.co2 + mixture.co + mixture.ch4 == 0 ||
           (flame_temperatures().holds(temperature) && fitted_pressures().holds(mixture.pressure));
  }
  if (model == OpacityModel::wsgg) {
    if (mixture.h2o + mixture.co2 == 0) return true;
    const bool pure = purity((mixture.h2o + tiny) / (mixture.co2 + tiny)) > 0.99;
    return (pure ? wsgg_pure_temperatures() : wsgg_temperatures()).holds(temperature) &&
           fitted_pressures().holds(mixture.pressure);
  }
  return model != OpacityModel::table || (on_axis(table.log_density, table.densities, density) &&
                                          on_axis(table.log_temperature, table.temperatures, temperature));
}

}  // namespace lantern
