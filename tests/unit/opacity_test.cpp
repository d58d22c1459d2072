// The opacity models.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <vector>

#include "physics/opacity_models.hpp"

namespace lantern {
namespace {

/// The derivative with respect to ln T, by central differences.
double log_derivative(const std::function<double(double)>& f, double temperature) {
  return (f(temperature * std::exp(1e-5)) - f(temperature * std::exp(-1e-5))) / 2e-5;
}

void expect_slopes(const std::function<Band<double>(double)>& band, double temperature) {
  const auto log_planck = [&](double t) { return std::log(band(t).planck); };
  const auto share = [&](double t) { return band(t).share; };
  EXPECT_NEAR(band(temperature).planck_slope, log_derivative(log_planck, temperature), 1e-7) << temperature;
  EXPECT_NEAR(band(temperature).share_slope, log_derivative(share, temperature), 1e-7) << temperature;
}

constexpr Mixture sooty{2e5, 0.15, 0.08, 0.02, 0.03, 1e-7};

// The TNF workshop's fits to RADCAL (Barlow et al. 2001), evaluated independently: T, then H2O, CO2, CH4 and
// CO.
TEST(Opacity, FlameMatchesCheckValues) {
  const double rows[][5] = {
      {300, 52.997393, 24.292029, 5.5710212, 0.6963274},   {500, 19.412592, 32.5402, 4.8836244, 3.430025},
      {750, 9.5244273, 36.701224, 4.0659769, 3.6040797},   {1000, 5.5754713, 27.3741, 3.311034, 2.422757},
      {1500, 2.4173406, 12.283877, 2.0479559, 0.97934125}, {2000, 1.2182082, 5.5423469, 1.18688, 0.428184},
      {2500, 0.6471884, 2.9397709, 0.78045937, 0.195875}};
  for (const auto& [t, h2o, co2, ch4, co] : rows) {
    EXPECT_NEAR(flame_band({atmosphere, 1, 0, 0, 0, 0}, t).planck / h2o, 1, 1e-6);
    EXPECT_NEAR(flame_band({atmosphere, 0, 1, 0, 0, 0}, t).planck / co2, 1, 1e-6);
    EXPECT_NEAR(flame_band({atmosphere, 0, 0, 1, 0, 0}, t).planck / co, 1, 1e-6);
    EXPECT_NEAR(flame_band({2 * atmosphere, 0, 0, 0, 0.5, 0}, t).planck / ch4, 1, 1e-6);
  }
}

TEST(Opacity, SootFollowsFromItsRefractiveIndex) {
  const double n = 1.75, k = 1.03, second_radiation_constant = 0.01438776877;
  const double c0 = 36 * pi * n * k / (std::pow(n * n - k * k + 2, 2) + 4 * n * n * k * k);
  const double scale = c0 * 1e-6 * 3000 / second_radiation_constant;
  const Mixture soot{atmosphere, 0, 0, 0, 0, 1e-6};
  for (const Band<double>& band :
       {flame_band(soot, 3000), wsgg_band(soot, 3000, 0), wsgg_band(soot, 3000, 3)}) {
    EXPECT_NEAR(band.planck / scale, 3.83223, 1e-4);
    EXPECT_NEAR(band.rosseland / scale, 3.60157, 1e-4);
  }
}

// Bordbar et al. (2014), evaluated independently: H2O/CO2, T, emissivity at 0.01, 0.3 and 3 atm m, Planck
// mean.
TEST(Opacity, WsggMatchesCheckValues) {
  const double rows[][6] = {{1, 600, 0.08215426, 0.3948275, 0.6768175, 11.12406},
                            {1, 1000, 0.06174263, 0.3319247, 0.6391559, 8.281673},
                            {1, 1500, 0.0369442, 0.2405983, 0.5359379, 4.856945},
                            {1, 2000, 0.02052888, 0.1623199, 0.4252181, 2.637251},
                            {2, 600, 0.08520531, 0.4049195, 0.6594728, 11.1314},
                            {2, 1000, 0.06044062, 0.347756, 0.6320165, 7.758304},
                            {2, 1500, 0.03418978, 0.2547254, 0.5427568, 4.262832},
                            {2, 2000, 0.01827259, 0.172756, 0.4398746, 2.207531}};
  for (const auto& row : rows) {
    const Mixture one_atmosphere{10 * atmosphere / (1 + row[0]), 0.1 * row[0], 0.1, 0, 0, 0};
    const double lengths[] = {0.01, 0.3, 3};
    double sums[4] = {};
    for (int group = 0; group < wsgg_groups; ++group) {
      const Band<double> band = wsgg_band(one_atmosphere, row[1], group);
      for (int i = 0; i < 3; ++i) sums[i] -= band.share * std::expm1(-band.planck * lengths[i]);
      sums[3] += band.share * band.planck;
    }
    for (int i = 0; i < 4; ++i) EXPECT_NEAR(sums[i] / row[i + 2], 1, 1e-6);
  }
}

double emissivity(double h2o, double co2, double temperature, double length) {
  double sum = 0;
  for (int group = 0; group < wsgg_groups; ++group) {
    const Band<double> band = wsgg_band({atmosphere, h2o, co2, 0, 0, 0}, temperature, group);
    sum -= band.share * std::expm1(-band.planck * length);
  }
  return sum;
}

TEST(Opacity, WsggMatchesThePureGases) {
  // Half an atmosphere of steam (1) or CO2 (0), at a temperature, over 0.01, 0.3 and 3 m. From the published
  // coefficients, evaluated apart.
  const double rows[][5] = {
      {1, 350, 0.05317587, 0.2957485, 0.5086231},    {1, 1000, 0.0211852, 0.2431183, 0.5382483},
      {1, 2200, 0.004153461, 0.08897388, 0.3483081}, {0, 350, 0.03016896, 0.1134284, 0.2047179},
      {0, 1000, 0.0318208, 0.1184283, 0.2143635},    {0, 2200, 0.01136924, 0.05992268, 0.120926}};
  for (const auto& row : rows) {
    const double lengths[] = {0.01, 0.3, 3};
    for (int i = 0; i < 3; ++i)
      EXPECT_NEAR(emissivity(row[0] / 2, (1 - row[0]) / 2, row[1], lengths[i]) / row[i + 2], 1, 1e-6);
  }
}

TEST(Opacity, WsggIsContinuousFromPureCo2ToPureSteam) {
  for (const double temperature : {400.0, 1000.0, 2000.0}) {
    for (const double length : {0.01, 1.0, 30.0}) {
      double before = emissivity(0, 1, temperature, length);
      for (int n = 1; n <= 10000; ++n) {
        const double now = emissivity(n * 1e-4, 1 - n * 1e-4, temperature, length);
        ASSERT_NEAR(now / before, 1, 0.01) << n;
        before = now;
      }
    }
  }
}

TEST(Opacity, SharesArePositiveAndSumToOneAnywhere) {
  for (double temperature = 0; temperature < 4000; temperature += 50) {
    for (const double h2o : {0.0, 1e-9, 0.01, 0.1, 0.3, 0.4, 0.9}) {
      for (const double co2 : {0.0, 0.1}) {
        const Mixture mixture{atmosphere, h2o, co2, 0, 0, 0};
        double sum = 0;
        for (int group = 0; group < wsgg_groups; ++group) {
          const Band<double> band = wsgg_band(mixture, temperature, group);
          ASSERT_TRUE(band.share > (h2o > 4 * co2 ? 5e-4 : 0.005) && band.planck >= 0 &&
                      band.planck_slope == 0);
          sum += band.share;
        }
        ASSERT_NEAR(sum, 1, 1e-13);
        ASSERT_GE(flame_band(mixture, temperature).planck, 0);
        ASSERT_TRUE(std::isfinite(flame_band(mixture, temperature).planck_slope));
      }
    }
  }
}

TEST(Opacity, SlopesMatchDifferences) {
  for (const double temperature : {100.0, 400.0, 700.0, 1300.0, 2300.0, 5000.0}) {
    expect_slopes([](double t) { return flame_band(sooty, t); }, temperature);
    for (int group = 0; group < wsgg_groups; ++group) {
      for (const Mixture& mixture :
           {sooty, Mixture{atmosphere, 0.9, 0.1, 0, 0, 1e-7}, Mixture{atmosphere, 0, 0.1, 0, 0, 1e-7}})
        expect_slopes([&](double t) { return wsgg_band(mixture, t, group); }, temperature);
    }
  }
}

TEST(Opacity, FitsAreHeldAtTheEndsOfTheirRanges) {
  const Mixture gas{atmosphere, 0.2, 0.1, 0.1, 0.1, 0}, wet{atmosphere, 0.5, 0, 0, 0, 0};
  EXPECT_EQ(flame_band(gas, 0).planck, flame_band(gas, 300).planck);
  EXPECT_EQ(flame_band(gas, 9000).planck, flame_band(gas, 2500).planck);
  EXPECT_EQ(wsgg_band(gas, 300, 2).share, wsgg_band(gas, 500, 2).share);
  EXPECT_EQ(wsgg_band(wet, 100, 2).share, wsgg_band(wet, 300, 2).share);

  const auto within = [](OpacityModel model, const Mixture& mixture, double temperature) {
    return within_range(model, mixture, {}, 1, temperature);
  };
  EXPECT_TRUE(within(OpacityModel::flame, gas, 2500) && within(OpacityModel::wsgg, gas, 500));
  EXPECT_FALSE(within(OpacityModel::flame, gas, 2501) || within(OpacityModel::wsgg, gas, 499));
  EXPECT_TRUE(within(OpacityModel::wsgg, wet, 300));
  EXPECT_FALSE(within(OpacityModel::wsgg, wet, 299));
  EXPECT_TRUE(within(OpacityModel::flame, {atmosphere, 0, 0, 0, 0, 1e-6}, 9000));
}

TEST(Opacity, TableIsBilinearInLogarithms) {
  // Uneven nodes; a kink at one of them shows whether the right interval was found.
  const std::vector<double> densities{-8, -7, -1, 0}, temperatures{1, 1.5, 2, 6, 9};
  const auto exact = [](double x, double y) {
    return 0.3 * x + std::abs(y - 2) + 0.1 * x * y + std::abs(x + 7);
  };
  std::vector<double> planck, rosseland;
  for (const double x : densities) {
    for (const double y : temperatures) {
      planck.push_back(exact(x, y));
      rosseland.push_back(-exact(x, y));
    }
  }
  OpacityTableView table{densities.data(), temperatures.data(), planck.data(), rosseland.data(), 4, 5};
  for (double x = -9.9; x < 2; x += 0.7) {
    for (double y = 0.15; y < 11; y += 0.6) {
      const double density = std::exp(x), held = exact(std::clamp(x, -8.0, 0.0), std::clamp(y, 1.0, 9.0));
      const auto band = [&](double t) { return table_band(table, density, t); };
      EXPECT_NEAR(std::log(band(std::exp(y)).planck), x + held, 1e-12);
      EXPECT_NEAR(std::log(band(std::exp(y)).rosseland), x - held, 1e-12);
      expect_slopes(band, std::exp(y));
      EXPECT_EQ(within_range(OpacityModel::table, {}, table, density, std::exp(y)),
                x > -8 && x < 0 && y > 1 && y < 9);
    }
  }
  EXPECT_EQ(table_band(table, 0, 0).planck, 0);
  EXPECT_NEAR(table_band(table, 1, std::exp(9.0)).planck, std::exp(exact(0, 9)), 1e-6);
  table.densities = 1;
  EXPECT_NEAR(table_band(table, 1, std::exp(3.0)).planck, std::exp(exact(-8, 3)), 1e-12);
}

}  // namespace
}  // namespace lantern
