// Where to take the gas's heat from its own equation. In cold, fast gas it is a small difference of two
// energies, so truncation error in the motion would become heat. Only the total energy gets a shock right
// (Ryu et al. 1993; Bryan et al. 1995).
#pragma once

#include "physics/gas.hpp"

namespace lantern {

/// Gas counts as hypersonic above this rho v^2/e, which is Mach 6 in air.
inline constexpr double hypersonic_ratio = 20;

/// A veto outweighs both other axes. That of falling gas shows in any sum.
inline constexpr double veto = -3, veto_in_fall = -16;

/// Whether, despite a veto, the heat's own equation is a lower bound, as the second law has it. The total
/// energy would take from the heat the speed of a fall against a floor, and that of gas which leaves an
/// expanding cell faster than the cell's mean. `growth` is the share that the stage adds to the gas's volume.
template <class Real>
LANTERN_INLINE MaskOf<Real> heat_is_bound(const Real& votes, const Real& growth) {
  return votes < 3 * veto || (votes < 0.0 && growth > 0x1p-10);
}

/// Whether a change of velocity across a cell, squared, may cost the total energy a percent of the heat.
template <class Real>
LANTERN_INLINE MaskOf<Real> is_sheared(const State<Real, 5>& own, const Real& shear) {
  return own[amount] * shear > (1.0 / 32) * own[energy];
}

/// A shock is compression with a jump of a third in pressure (Colella and Woodward 1984).
template <class Real>
LANTERN_INLINE MaskOf<Real> is_pressure_jump(const Real& jump, const Real& heat) {
  return 3.0 * jump > heat;
}

/// Whether a jump in heat belongs to the compression beside it, whose steps in velocity are given: it could
/// brake that gas, or has bent its velocity. Otherwise cold gas that converges smoothly would take any warm
/// patch for a shock, whose truncation error would then make the next cell look like one.
template <class Real>
LANTERN_INLINE MaskOf<Real> is_braking(const State<Real, 5>& own, const Real& jump,
                                       const Faces<Real>& steps) {
  const Real closing = larger(square(steps.lower), square(steps.upper));
  return 4.0 * jump > own[amount] * closing || 8.0 * square(steps.upper - steps.lower) > closing;
}

/// One axis's vote: 1 for the heat's own equation, 0 for no view, and a veto in a shock. A cell follows the
/// sum. `steps` are the differences across its faces, less what is in balance, and `slope` is their limited
/// half. Along theta, `turn` is the sine of half a cell.
/// Until some gas `is_hypersonic`, only gas that is `falling` has a view.
template <int normal, class Real>
LANTERN_INLINE Real adiabatic_vote(const State<Real, 5>& own, Faces<State<Real, 5>> steps,
                                   State<Real, 5> slope, double turn, bool is_hypersonic,
                                   const MaskOf<Real>& falling) {
  if constexpr (normal == along_theta) {
    // Turning with the grid is neither shear nor error.
    const State<Real, 5> turning{{0.0, own[along_theta], 0.0, 0.0, 0.0}};
    steps.lower.add(2 * turn, turning);
    steps.upper.add(2 * turn, turning);
    slope.add(turn, turning);
  }
  const Real shear = larger(dot(steps.lower, steps.lower), dot(steps.upper, steps.upper));
  const auto sheared = is_sheared(own, shear);
  const Real jump = larger(magnitude(steps.lower[energy]), magnitude(steps.upper[energy]));
  const auto jumps = is_pressure_jump(jump, own[energy]);
  // Most cells are too smooth for any of what follows.
  if (!any(falling || sheared || jumps ||
           magnitude(steps.lower[amount]) + magnitude(steps.upper[amount]) > 0.5 * own[amount]))
    return 0.0;

  // A node of a hypersonic wave is hypersonic too: count the speed that is reached within 16 cells.
  constexpr double reach = 32 * 32;
  const Real motion = dot(own, own);
  auto cold = falling;
  if (is_hypersonic) {
    cold = cold ||
           (sheared && own[amount] * (motion + reach * dot(slope, slope)) > hypersonic_ratio * own[energy]);
  }

  const auto closes = [&](const Real& step) LANTERN_INLINE_LAMBDA {  // by more than round-off
    return own[amount] * (step * magnitude(step) + 1e-20 * motion) < -1e-20 * own[energy];
  };
  const auto compressed = closes(steps.lower[normal] + steps.upper[normal]);
  // A shock that is carried across the grid is smeared over many cells, but its pressure still answers its
  // compression: dp >= rho c du. This asks for a seventh of that, which coasting gas does not reach.
  const auto resists = sheared && square(jump) > (5.0 / 128) * own[amount] * shear * own[energy];
  const auto braking =
      (jumps || resists) && is_braking(own, jump, {steps.lower[normal], steps.upper[normal]});
  // Beside gas that is three times as dense or as thin, only the total energy bounds the speed.
  const auto edge = larger(steps.upper[amount], -steps.lower[amount]) > 2.0 * own[amount] ||
                    larger(-steps.upper[amount], steps.lower[amount]) > (2.0 / 3) * own[amount];
  // Gas that falls away from a floor has a kink too, but meets nothing.
  const auto parting = falling && !closes(smaller(steps.lower[normal], steps.upper[normal]));
  // A kink of an eighth of the speed is a collision or a slip line whose pressure has not yet risen, and its
  // dissipation is real too.
  steps.upper.add(-1.0, steps.lower);
  const Real kink = dot(steps.upper, steps.upper);
  const auto shocked =
      (compressed && braking) ||
      (!parting && 64.0 * kink > motion + 4.0 * dot(slope, slope) && own[amount] * kink > own[energy]);
  const Real vote = select(shocked || edge, select(falling, Real(+veto_in_fall), Real(+veto)),
                           select(cold, Real(1.0), Real(0.0)));
  return is_hypersonic ? vote : select(falling, vote, Real(0.0));
}

}  // namespace lantern
