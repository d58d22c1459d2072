// The pointwise physics, against quadratures, closed forms and its own defining equations.
#include <gtest/gtest.h>

#include "draw.hpp"
#include "physics/wall.hpp"
#include "state/reported.hpp"

namespace lantern {
namespace {

TEST(Closure, IsLevermoresAndHasUnitTrace) {
  Draw draw;
  for (int trial = 0; trial < 10000; ++trial) {
    const Four state = draw.light();
    const double f2 = std::min(dot(state, state), 1.0), chi = (3 + 4 * f2) / (5 + 2 * std::sqrt(4 - 3 * f2));
    const auto tensor = m1.closure.tensor(state);
    ASSERT_NEAR(tensor.isotropic + tensor.beamed * f2, chi, 1e-14);
    ASSERT_NEAR(3 * tensor.isotropic + tensor.beamed * f2, 1, 1e-14);
    ASSERT_DOUBLE_EQ(eddington.closure.tensor(state).isotropic, 1.0 / 3);
    ASSERT_EQ(eddington.closure.tensor(state).beamed, 0);
  }
}

TEST(Closure, SpeedBoundCoversEveryWave) {
  Draw draw;
  for (int trial = 0; trial < 100000; ++trial) {
    const Four state = draw.light();
    const double s = m1.closure.isotropy(dot(state, state)), f = std::abs(state[along_r]);
    const double spread = std::sqrt(std::max(2.0 / 3 * (s * s - s) + 2 * f * f * (3 / (2 + s) - 1), 0.0));
    ASSERT_GE(f + MomentClosure::wave_spread(f, s), (f + spread) / s - 1e-7) << s << ' ' << f;
  }
}

TEST(LightFlux, KeepsAFirstOrderStepRealizable) {
  Draw draw;
  for (int trial = 0; trial < 50000; ++trial) {
    std::array<Four, 3> cells{draw.light(), draw.light(), draw.light()};
    for (Four& cell : cells) cell[amount] = draw.decades(-4, 4);
    Four next = Light::conserved(cells[1]);
    next.add(0.99, m1.flux<along_z>(cells[0], cells[1], 1.0));
    next.add(-0.99, m1.flux<along_z>(cells[1], cells[2], 1.0));
    ASSERT_LE(std::sqrt(dot(next, next)), next[amount] * (1 + 1e-6));
  }
}

TEST(Wall, MomentsMatchAQuadratureOfTheM1Intensity) {
  const Four state{{2, 0.3, -0.5, 0.2}};
  const double scale = 3 / (2 + std::sqrt(4 - 3 * dot(state, state)));
  double energy_sum = 0;
  Four outgoing = Four::zero();
  constexpr int steps = 400;
  for (int i = 0; i < steps * steps; ++i) {
    const int ring = i / steps;
    const double mu = 2 * (ring + 0.5) / steps - 1, angle = 2 * pi * (i % steps) / steps;
    const Four direction{
        {1, mu, std::sqrt(1 - mu * mu) * std::cos(angle), std::sqrt(1 - mu * mu) * std::sin(angle)}};
    const double intensity = std::pow(1 - scale * dot(state, direction), -4);
    energy_sum += intensity;
    if (mu > 0) outgoing.add(mu * intensity, direction);
  }
  const Four flux = wall_flux(m1, state, along_r, {1, 0}, 0, 0);
  for (int n = 0; n < 4; ++n) EXPECT_NEAR(flux[n], 2 * outgoing[n] / energy_sum, 2e-5);
}

TEST(Wall, AFixedSideLetsUniformLightThrough) {
  Draw draw;
  for (int trial = 0; trial < 10000; ++trial) {
    const Light& light = draw.one_in(2) ? m1 : eddington;
    Four state = draw.light();
    state.scale_vector(0.999);
    const Four exact = light.flux<along_z>(state, state, 1.0);
    const Four flux = wall_flux(light, state, along_z, {1, 0}, draw.decades(-2, 2), exact[amount], state);
    for (int n = 0; n < 4; ++n) ASSERT_NEAR(flux[n], exact[n], 1e-12) << trial;
  }
}

TEST(GasFlux, IsExactForContactsAndSupersonicFlow) {
  const Five heavy{{10, 0, 3, -1, 2.5}}, thin{{0.1, 0, -2, 5, 2.5}};
  const Five slip = air.flux<along_r>(heavy, thin);
  for (int n = 0; n < 5; ++n) EXPECT_NEAR(slip[n], n == along_r ? 1 : 0, 1e-14);

  const Five fast = air.flux<along_r>(Five{{2, 10, 0, 0, 2.5}}, Five{{1, 9, 0, 0, 5}});
  EXPECT_DOUBLE_EQ(fast[amount], 20);
  EXPECT_DOUBLE_EQ(fast[along_r], 201);
  EXPECT_DOUBLE_EQ(fast[energy], 10 * (100 + 3.5));
}

TEST(Gas, ReportsWhatReadsBackExactly) {
  Draw draw;
  for (int trial = 0; trial < 100000; ++trial) {
    const double density = draw.decades(-10, 10);
    const auto [temperature, pressure] = reported(air, density, draw.decades(-10, 20));
    for (const double heat : {temperature * (air.specific_heat * density), pressure / (air.gamma - 1)}) {
      ASSERT_EQ(reported(air, density, heat).temperature, temperature);
      ASSERT_EQ(reported(air, density, heat).pressure, pressure);
    }
  }
}

TEST(EffectiveMeans, MatchQuadratureAndTheirOwnSlopes) {
  // Planck spectra at M1's direction-dependent temperature, weighted by frequency: I ~ T^4 and kappa I ~ T^5.
  for (const double f : {0.001, 0.3, 0.7, 0.95}) {
    const double beta = 3 * f / (2 + std::sqrt(4 - 3 * f * f));
    std::array<double, 4> sums{};
    constexpr int steps = 200000;
    for (int i = 0; i < steps; ++i) {
      const double mu = 2 * (i + 0.5) / steps - 1, temperature = 1 / (1 - beta * mu),
                   glow = std::pow(temperature, 4) / steps;
      sums = {sums[0] + glow, sums[1] + glow * temperature, sums[2] + mu * glow,
              sums[3] + mu * glow * temperature};
    }
    const Hardening<double> here(m1, f), below(m1, f - 1e-6), above(m1, f + 1e-6);
    const double colour = std::pow(sums[0], 0.25);
    EXPECT_NEAR(here.energy, sums[1] / sums[0] / colour, 1e-6);
    EXPECT_NEAR(here.flux, sums[3] / sums[2] / colour, 1e-6);
    EXPECT_NEAR(here.energy_slope, std::log(above.energy / below.energy) / 2e-6, 1e-6);
    EXPECT_NEAR(here.flux_slope, std::log(above.flux / below.flux) / 2e-6, 1e-6);
  }
}

}  // namespace
}  // namespace lantern
