#include "imex/tableau.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <valarray>

namespace lantern {
namespace {

using Rows = std::vector<std::vector<double>>;

/// The last row gives the step's result. Explicit rows stop before the diagonal, and implicit ones on it.
struct Tableau {
  Rows explicit_rows, implicit_rows;
};

Tableau tableau_of(Scheme scheme) {
  const double gamma = 1 - std::sqrt(0.5), delta = 1 - 0.5 / gamma, third = 1.0 / 3;
  switch (scheme) {
    case Scheme::midpoint:  // van Leer's predictor and corrector (Stone and Gardiner 2009)
      return {{{}, {0.5}, {0, 1}}, {{0}, {0, 0.5}, {0, 0, 1}}};
    case Scheme::imex_euler:
      return {{{}, {1}}, {{0}, {0, 1}}};
    case Scheme::ars222:  // Ascher, Ruuth and Spiteri 1997
      return {{{}, {gamma}, {delta, 1 - delta}}, {{0}, {0, gamma}, {0, 1 - gamma, gamma}}};
    case Scheme::ars443:
      return {{{}, {0.5}, {11.0 / 18, 1.0 / 18}, {5.0 / 6, -5.0 / 6, 0.5}, {0.25, 1.75, 0.75, -1.75}},
              {{0}, {0, 0.5}, {0, 1.0 / 6, 0.5}, {0, -0.5, 0.5, 0.5}, {0, 1.5, -1.5, 0.5, 0.5}}};
    case Scheme::ssp2_332:  // Pareschi and Russo 2005
      return {{{}, {0.5}, {0.5, 0.5}, {third, third, third}},
              {{0.25}, {0, 0.25}, {third, third, third}, {third, third, third, 0}}};
    default:  // PD-ARS: Chu, Endeve, Hauck and Mezzacappa 2019
      return {{{}, {1}, {0.5, 0.5}}, {{0}, {0, 1}, {0, 0.5, 0.5}}};
  }
}

/// Weights on the step's start (0), and on each stage's explicit (2i + 1) and solved (2i + 2) state.
using Mix = std::valarray<double>;

/// The weights are rounded so that they sum to exactly 1; otherwise every step would gain or lose the same
/// energy.
std::vector<Stage::Term> terms_of(const Mix& mix) {
  std::vector<Stage::Term> terms;
  double left = 1;
  for (int id = 0; id < static_cast<int>(mix.size()); ++id) {
    if (std::abs(mix[id]) < 1e-12) continue;
    terms.push_back({id, std::ldexp(std::round(std::ldexp(mix[id], 46)), -46), id % 2 == 1});
    left -= terms.back().weight;
  }
  terms.back().weight += left;
  return terms;
}

/// Replaces the stages' state numbers by registers. The last stage overwrites the start, unless it takes
/// fluxes of it.
int assign_registers(std::vector<Stage>& stages, std::size_t states) {
  std::vector<bool> needed(states);
  for (const Stage& stage : stages) {
    for (const Stage::Term& term : stage.terms) needed[term.source] = true;
  }
  std::vector<int> home(states);
  int registers = 1;
  for (Stage& stage : stages) {
    for (Stage::Term& term : stage.terms) term.source = home[term.source];
    stage.from = home[stage.from];
    const bool in_place = &stage == &stages.back() && stage.from != 0;
    const int out = home[stage.out] = in_place ? 0 : registers++;
    stage.star = home[stage.star] = stage.star != stage.out && needed[stage.star] ? registers++ : out;
    stage.out = out;
  }
  return registers;
}

}  // namespace

// No slope is stored: dt L and dt S are differences of stored states. Evaluating a stiff source again would
// multiply the solver's error by its stiffness.
StagePlan plan_stages(Scheme scheme, bool stiff) {
  const auto [explicit_rows, implicit_rows] = tableau_of(scheme);
  const std::size_t count = explicit_rows.size(), states = 2 * count + 1;
  const auto only = [&](int id) {
    Mix mix(states);
    mix[id] = 1;
    return mix;
  };
  std::vector<Mix> flux(count, Mix(states)), source(count, Mix(states));
  const auto counted_fluxes =
      static_cast<double>(std::ranges::count_if(explicit_rows.back(), [](double w) { return w != 0; }));
  StagePlan plan;
  int previous = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Stage stage;
    stage.implicit = stiff ? implicit_rows[i][i] : 0;
    if (i == 0 && stage.implicit == 0) continue;
    stage.out = static_cast<int>(2 * i + 2);
    stage.star = stage.implicit == 0 ? stage.out : stage.out - 1;
    stage.from = previous;
    previous = stage.out;

    Mix mix = only(0);
    for (std::size_t j = 0; j < i; ++j)
      mix += explicit_rows[i][j] * flux[j] + implicit_rows[i][j] * source[j];
    stage.terms = terms_of(mix);
    for (const Stage::Term& term : stage.terms)
      plan.is_convex = plan.is_convex && term.weight > 0 && (term.source == 0 || term.source == stage.from);
    if (i > 0) {
      stage.flux = explicit_rows[i][i - 1];
      stage.flux_share = explicit_rows.back()[i - 1];
      if (stage.flux_share != 0) stage.relaxing_share = 1 / counted_fluxes;
      stage.is_slight = std::abs(stage.flux_share) > 10 * std::abs(stage.flux);
      stage.is_predictor = scheme == Scheme::midpoint && i == 1;
      stage.time = std::accumulate(explicit_rows[i - 1].begin(), explicit_rows[i - 1].end(), 0.0);
      flux[i - 1] = (only(stage.star) - mix) / stage.flux;
    }
    if (stage.implicit != 0) {
      stage.implicit_share = implicit_rows.back()[i] / stage.implicit;
      source[i] = (only(stage.out) - only(i == 0 ? 0 : stage.star)) / stage.implicit;
    }
    plan.stages.push_back(stage);
  }
  plan.registers = assign_registers(plan.stages, states);
  return plan;
}

}  // namespace lantern
