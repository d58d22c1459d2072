// The implicit exchange in random cells, held to the equations at the top of exchange.hpp.
#include <gtest/gtest.h>

#include "draw.hpp"
#include "physics/opacity_models.hpp"

namespace lantern {
namespace {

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

/// A table whose Planck mean passes its Rosseland mean at some temperature.
struct Fence : PowerLaw {
  double rosseland;

  Band<double> absorption(int group, double temperature) const {
    return picket_band({planck(temperature), rosseland, 1, exponent, 0}, 0, group);
  }
};

struct Furnace : PowerLaw {
  Band<double> absorption(int group, double temperature) const {
    return wsgg_band({1e5 * at_start, 0.2, 0.1, 0, 0, exponent > 0 ? 1e-7 * at_start : 0}, temperature,
                     group);
  }
};

/// One group's two equations. The light travels a path of 1.
void check_group(const Light& light, const Four& before, const Four& after, const Four& beta, double emission,
                 double absorption, double extinction, double tolerance) {
  // The second equation gives G0 without the cancellation of G - (E + P) beta in opaque cells.
  Four drag = before;
  drag.add(-1.0, after);
  const double gift = extinction > 0 ? 2 * absorption / extinction - 1 : 0,
               gain = after[amount] - before[amount];
  const double work = gift * (dot(beta, drag) + dot(beta, beta) * gain) / (1 + gift * dot(beta, beta));
  const double supplied = before[amount] + emission;
  const double largest = std::max(before[amount], after[amount]), speed = std::sqrt(dot(beta, beta));
  ASSERT_NEAR(after[amount] * (1 + absorption), supplied + work,
              tolerance * supplied + 1e-9 * speed * largest);

  Four f = after;
  f.scale_vector(1 / std::max(after[amount], std::sqrt(dot(after, after))));
  const EddingtonTensor<double> tensor = light.closure.tensor(f);
  for (int n = along_r; n <= along_theta; ++n) {
    const double advected =
        after[amount] * ((1 + tensor.isotropic) * beta[n] + tensor.beamed * f[n] * dot(f, beta));
    const double pushed = before[n] + beta[n] * (gain - work);
    // P is that of the flux before the gas has moved it, which is right to first order in v/c.
    const double slack = 1e-5 * (std::abs(pushed) + extinction * std::abs(advected)) / (1 + extinction) +
                         10 * square(speed) * largest;
    ASSERT_NEAR(after[n], (pushed + extinction * advected) / (1 + extinction),
                slack + 1e-12 * speed * largest);
  }
}

template <int groups, class Medium>
void check_cell(const ExchangeSettings& settings, const Medium& medium, const Five& gas, const Four* light) {
  const Exchange<double, groups, Medium> exchange(settings, medium, gas, light, true);
  ASSERT_TRUE(exchange.solved) << exchange.residual;
  ASSERT_GT(exchange.gas[energy], 0);
  const double temperature = exchange.gas[energy] / (gas[amount] * air.specific_heat);
  Four beta{{0, exchange.gas[along_r], exchange.gas[along_z], exchange.gas[along_theta]}};
  beta.scale(1 / light_speed);

  Five before = Gas::conserved(gas), after = Gas::conserved(exchange.gas);
  double momentum = std::sqrt(dot(before, before));
  for (int g = 0; g < groups; ++g) {
    const Four& result = exchange.group[g].after;
    ASSERT_GT(result[amount], 0);
    const double f = std::sqrt(dot(result, result)) / result[amount];
    before[energy] += settings.slowdown * light[g][amount];
    after[energy] += settings.slowdown * result[amount];
    momentum += settings.slowdown * std::max(light[g][amount], result[amount]) / light_speed;
    for (int n = along_r; n <= along_theta; ++n) {
      before[n] += settings.slowdown * light[g][n] / light_speed;
      after[n] += settings.slowdown * result[n] / light_speed;
    }

    const Band<double> band = medium.absorption(g, temperature);
    // Soot absorbs a little more than it drags.
    ASSERT_TRUE(settings.moves || band.planck > band.rosseland || f <= 1 + 1e-10) << f;
    const Hardening<double> hardening(settings.light, f);
    const double colour = radiation_temperature(result[amount]) / temperature;
    const bool effective = settings.effective;
    ASSERT_NO_FATAL_FAILURE(check_group(
        settings.light, light[g], result, beta,
        band.planck * band.share * radiation_constant * std::pow(temperature, 4),
        band.planck * (effective ? colour * hardening.energy : 1),
        band.rosseland * (effective ? colour * hardening.flux : 1) + medium.scattering(temperature),
        effective ? 1e-9 / (1.000001 - f) : 1e-9));
  }
  ASSERT_TRUE(!settings.heats || std::abs(after[energy] / before[energy] - 1) < 1e-14);
  for (int n = along_r; n <= along_theta && settings.moves; ++n)
    ASSERT_NEAR(after[n], before[n], (groups == 1 ? 1e-6 : 1e-4) * momentum);
}

void check_random_cells(int count, Spectrum spectrum, bool moves) {
  Draw draw;
  constexpr std::array exponents{0.0, 0.0, 1.0, 2.0, -0.5, -3.5};
  for (int trial = 0; trial < count; ++trial) {
    const bool effective = spectrum == Spectrum::grey && !moves && draw.one_in(2);
    const ExchangeSettings settings{.light = draw.one_in(4) ? eddington : m1,
                                    .gas = air,
                                    .path = 1,
                                    .slowdown = draw.one_in(4) ? draw.decades(0, 2) : 1,
                                    .heats = moves || !draw.one_in(4),
                                    .moves = moves,
                                    .effective = effective,
                                    .tolerance = 1e-11,
                                    .iterations = 50};
    const double temperature = draw.decades(1, 6), density = draw.decades(moves ? -8 : -10, 4);
    Five gas{{density, 0, 0, 0, density * air.specific_heat * temperature}};
    for (int n = along_r; n <= along_theta && moves; ++n) gas[n] = draw.between(-1, 1) * draw.decades(0, 6);
    // The equations hold to first order in v/c, so light may not push the gas past a few percent of c.
    const double brightest = moves ? 0.02 * density * square(light_speed) / settings.slowdown : huge;
    const double brightness = std::min(gas[energy] * draw.decades(-16, 16), brightest);
    std::array<Four, wsgg_groups> light;
    for (Four& group : light) {
      group = draw.light();
      group[amount] = brightness * draw.decades(-3, 0);
      group = Light::conserved(group);
    }
    const PowerLaw law{draw.one_in(16) ? 0 : draw.decades(-12, 12), temperature,
                       effective ? 1 : exponents[trial % 6], draw.one_in(2) ? 0 : draw.decades(-6, 12)};

    if (spectrum == Spectrum::grey) {
      check_cell<1>(settings, law, gas, light.data());
    } else if (spectrum == Spectrum::picket_fence) {
      check_cell<2>(settings, Fence{law, law.at_start * draw.decades(-3, 1)}, gas, light.data());
    } else {
      check_cell<wsgg_groups>(settings, Furnace{law}, gas, light.data());
    }
    ASSERT_FALSE(testing::Test::HasFailure())
        << "trial " << trial << ", heats " << settings.heats << ", effective " << effective << ", T "
        << temperature << ", E/e " << brightness / gas[energy] << ", depth " << law.at_start << ", exponent "
        << law.exponent << ", scattering " << law.scatter;
  }
}

TEST(Exchange, SolvesCellsAtRest) { check_random_cells(5000, Spectrum::grey, false); }
TEST(Exchange, SolvesMovingCells) { check_random_cells(5000, Spectrum::grey, true); }
TEST(Exchange, SolvesGroupsAtRestAndMoving) {
  for (const Spectrum spectrum : {Spectrum::picket_fence, Spectrum::grey_gases}) {
    for (const bool moves : {false, true}) check_random_cells(2000, spectrum, moves);
  }
}
TEST(ExchangeSlow, SolvesManyCellsAtRest) { check_random_cells(1000000, Spectrum::grey, false); }
TEST(ExchangeSlow, SolvesManyMovingCells) { check_random_cells(300000, Spectrum::grey, true); }
TEST(ExchangeSlow, SolvesManyGroups) {
  for (const Spectrum spectrum : {Spectrum::picket_fence, Spectrum::grey_gases}) {
    for (const bool moves : {false, true}) check_random_cells(50000, spectrum, moves);
  }
}

}  // namespace
}  // namespace lantern
