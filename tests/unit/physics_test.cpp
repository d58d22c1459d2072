// The pointwise physics, against quadratures, closed forms and its own defining equations.
#include <gtest/gtest.h>

#include <random>

#include "physics/exchange.hpp"
#include "physics/wall.hpp"
#include "state/reported.hpp"

namespace lantern {
namespace {

using Four = State<double, 4>;
using Five = State<double, 5>;
constexpr Light m1{MomentClosure::m1()}, eddington{MomentClosure::eddington()};
constexpr Gas air{1.4, 717.5};

class Draw {
 public:
  double between(double low, double high) { return std::uniform_real_distribution(low, high)(engine_); }
  double decades(double low, double high) { return std::pow(10.0, between(low, high)); }
  bool one_in(int count) { return between(0, count) < 1; }

  /// Primitive light of unit energy, in any direction, and often at or close to a beam.
  Four light() {
    const double f = one_in(8) ? 1 : one_in(4) ? 1 - decades(-16, 0) : between(0, 1);
    const double mu = between(-1, 1), angle = between(0, 2 * pi), across = std::sqrt(1 - mu * mu);
    return {{1, f * mu, f * across * std::cos(angle), f * across * std::sin(angle)}};
  }

 private:
  std::mt19937_64 engine_{2718};  // NOLINT(cert-msc51-cpp)
};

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

struct PowerLaw {
  double at_start, start, exponent, scatter;

  double planck(double temperature) const {
    return std::min(at_start * std::pow(temperature / start, exponent), longest_path);
  }
  Band<double> absorption(int /*group*/, double temperature) const {
    return {planck(temperature), planck(temperature), 1, exponent, 0};
  }
  double scattering(double /*temperature*/) const { return scatter; }
};

/// Solves random cells, and holds each result to the equations at the top of exchange.hpp.
void sweep_cells(int count, bool moves) {
  Draw draw;
  constexpr std::array exponents{0.0, 0.0, 1.0, 2.0, -0.5, -3.5};
  for (int trial = 0; trial < count; ++trial) {
    const bool heats = moves || !draw.one_in(4), effective = !moves && draw.one_in(2);
    const ExchangeSettings settings{
        draw.one_in(4) ? eddington : m1, air, 1, 1, heats, moves, effective, 1e-11, 50};
    const double temperature = draw.decades(1, 6), density = draw.decades(moves ? -8 : -10, 4);
    Five gas{{density, 0, 0, 0, density * air.specific_heat * temperature}};
    Four light = draw.light();
    light[amount] = gas[energy] * draw.decades(-16, 16);
    if (moves) {
      // The equations hold to first order in v/c, so light may not push the gas past a few percent of c.
      light[amount] = std::min(light[amount], 0.02 * density * square(light_speed));
      for (int n = along_r; n <= along_theta; ++n) gas[n] = draw.between(-1, 1) * draw.decades(0, 6);
    }
    light = Light::conserved(light);
    const PowerLaw law{draw.one_in(16) ? 0 : draw.decades(-12, 12), temperature,
                       effective ? 1 : exponents[trial % 6], draw.one_in(2) ? 0 : draw.decades(-6, 12)};

    const Exchange<double, 1, PowerLaw> exchange(settings, law, gas, &light, true);
    const Four& after = exchange.group[0].after;
    const auto where = [&] {
      return testing::Message() << "trial " << trial << ", heats " << heats << ", effective " << effective
                                << ", T " << temperature << ", E/e " << light[amount] / gas[energy]
                                << ", depth " << law.at_start << ", exponent " << law.exponent
                                << ", scattering " << law.scatter << ", residual " << exchange.residual;
    };
    ASSERT_TRUE(exchange.solved) << where();
    ASSERT_GT(after[amount], 0) << where();
    ASSERT_GT(exchange.gas[energy], 0) << where();
    const Five before = Gas::conserved(gas), held = Gas::conserved(exchange.gas);
    const double total = before[energy] + light[amount];
    if (heats) {
      ASSERT_NEAR(held[energy] + after[amount], total, 1e-14 * total) << where();
    }
    if (moves) {
      const double scale =
          std::sqrt(dot(before, before)) + std::max(light[amount], after[amount]) / light_speed;
      ASSERT_NEAR(held[along_z] + after[along_z] / light_speed,
                  before[along_z] + light[along_z] / light_speed, 1e-6 * scale)
          << where();
      continue;
    }

    const double f = std::sqrt(dot(after, after)) / after[amount],
                 final = exchange.gas[energy] / (density * air.specific_heat);
    ASSERT_LE(f, 1 + 1e-10) << where();
    const Hardening<double> hardening(settings.light, f);
    const double planck = law.planck(final), colour = radiation_temperature(after[amount]) / final;
    const double absorption = planck * (effective ? colour * hardening.energy : 1);
    const double drag = planck * (effective ? colour * hardening.flux : 1) + law.scatter;
    const double tolerance = effective ? 1e-9 / (1.000001 - f) : 1e-9;
    ASSERT_NEAR(
        after[amount] * (1 + absorption) / (light[amount] + planck * radiation_constant * std::pow(final, 4)),
        1, tolerance)
        << where();
    ASSERT_NEAR(after[along_z] * (1 + drag), light[along_z], 1e-5 * std::abs(light[along_z])) << where();
  }
}

TEST(Exchange, SolvesCellsAtRest) { sweep_cells(5000, false); }
TEST(Exchange, SolvesMovingCells) { sweep_cells(5000, true); }
TEST(ExchangeSlow, SolvesAMillionCellsAtRest) { sweep_cells(1000000, false); }
TEST(ExchangeSlow, SolvesManyMovingCells) { sweep_cells(300000, true); }

}  // namespace
}  // namespace lantern
