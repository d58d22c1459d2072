// Gas in balance with gravity and its own swirl, between the centres of two cells.
//
// Along the polytrope through both cells, p_R - p_L = rho W, where W is the work of the forces on a unit mass
// and rho = L(p_L, p_R)/L(T_L, T_R), with the logarithmic mean L. That is exact for every polytrope,
// isothermal and uniform gas included, and for swirl that is any power of r; otherwise it is second order.
// Reconstructing only the departure from it makes the scheme well balanced (after Kaeppeli and Mishra 2016),
// with no equilibrium to name.
#pragma once

#include "physics/gas.hpp"

namespace lantern {

/// (a - b)/ln(a/b), as a fraction. Where `matters` is false it is rough for values far apart.
template <class Real>
struct LogarithmicMean {
  Real above, below;

  LANTERN_INLINE LogarithmicMean(const Real& a, const Real& b, const MaskOf<Real>& matters) {
    // The continued fraction of u/atanh(u), to 1e-10 or better up to the limit.
    const Real x = square(rough_quotient(a - b, a + b));
    above = (a + b) * (472.5 + x * (112.5 * x - 525.0));
    below = 945.0 + x * (64.0 * x - 735.0);
    const auto apart = x > 1.0 / 32 && matters;
    if (!any(apart)) return;
    above = select(apart, a - b, above);
    below = select(apart, logarithm(select(apart, a * reciprocal(b), 1.0)), below);
  }
};

/// From one cell's centre to the next.
template <class Real>
struct Interval {
  Real gravity_work;  // per unit mass, with that of any light that bears the weight
  Real log_ratio;     // of the radii; 0 along z
  Real left_length, right_length;
};

/// Of the centrifugal force, per unit mass. The two states are primitive.
template <class Real>
LANTERN_INLINE Real swirl_work(const State<Real, 5>& left, const State<Real, 5>& right,
                               const Real& log_ratio) {
  const Real a = square(left[along_theta]), b = square(right[along_theta]), least = 1e-100 * (a + b) + tiny;
  constexpr double negligible = 1e-12;  // of the heat
  const LogarithmicMean<Real> mean(a + least, b + least, left[amount] * (a + b) > negligible * left[energy]);
  return log_ratio * mean.above * reciprocal(mean.below);
}

/// Pressures are in units of internal energy.
template <class Real>
struct Balance {
  /// 1 near balance. Far from it, as in free fall or a shock, there is no profile worth following, and it is
  /// 0.
  Real weight;
  /// The rise in pressure that the forces hold up, times the weight, in the two half cells. It is shared by
  /// mass.
  Real left, right;
  Real left_density, right_density;  // the same in density, at each cell's temperature
  /// 1 wherever the forces nearly cancel, however cold the gas. There the interval's own work must stand for
  /// them, profile or none: a force that jumped with the weight would pump epicycles.
  Real support;
  Real work;  // of all the forces, on a unit mass
};

template <int normal, class Real>
LANTERN_INLINE Balance<Real> balance(const Gas& gas, const State<Real, 5>& left, const State<Real, 5>& right,
                                     const Interval<Real>& interval) {
  // Both weights vanish where the pressure rises by seven times what the forces could hold.
  const Real rise = right[energy] - left[energy];
  Real most_work = magnitude(interval.gravity_work);
  if (normal == along_r)
    most_work =
        most_work + 0.5 * interval.log_ratio * (square(left[along_theta]) + square(right[along_theta]));
  const auto may_hold =
      (gas.gamma - 1) * magnitude(rise) < 7.0 * larger(left[amount], right[amount]) * most_work;
  if (!any(may_hold)) return {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};

  const Real left_coldness = left[amount] * reciprocal(left[energy]),
             right_coldness = right[amount] * reciprocal(right[energy]);
  const LogarithmicMean<Real> pressure(left[energy], right[energy], may_hold);
  const LogarithmicMean<Real> coldness(left_coldness, right_coldness, may_hold);
  // L(1/a, 1/b) = L(a, b)/(a b)
  const Real density = 1 / (gas.gamma - 1) * (left_coldness * pressure.above) *
                       (right_coldness * coldness.below * reciprocal(pressure.below * coldness.above));
  Real work = interval.gravity_work;
  if (normal == along_r) work = work + swirl_work(left, right, interval.log_ratio);

  // The weights fall from 1 to 0 as the departure grows from a quarter to three quarters of the terms, or to
  // half of the mean pressure. A narrower range, or the lesser of two pressures, would be a switch too stiff
  // for the step. So they do as the flow through the face passes Mach 1, where the profile would let it empty
  // a cell.
  const Real held = density * work, excess = 4.0 * magnitude(rise - held);
  const Real terms = magnitude(rise) + density * larger(magnitude(interval.gravity_work), magnitude(work));
  const Real left_ram = left_coldness * square(left[normal]),
             right_ram = right_coldness * square(right[normal]);
  const double sonic_ram = gas.gamma * (gas.gamma - 1);
  const auto is_close = may_hold && 2.0 * excess < terms && 2.0 * excess < left[energy] &&
                        2.0 * excess < right[energy] && left_ram + right_ram < 0.5 * sonic_ram;
  Real support = 1.0, weight = 1.0;
  if (any(!is_close)) {
    const Real mach_squared = 1 / sonic_ram * larger(left_ram, right_ram);
    const Real departure = larger(rough_quotient(excess * pressure.below, pressure.above), mach_squared);
    support =
        select(may_hold, smaller(larger(1.5 - 0.5 * rough_quotient(excess, terms + tiny), 0.0), 1.0), 0.0);
    weight = smaller(larger(2.0 - departure, 0.0), support);
    // This keeps the faces positive.
    const Real most = magnitude(rise) + 0.25 * smaller(left[energy], right[energy]);
    if (const auto over = weight * magnitude(held) > most; any(over))
      weight = select(over, most * reciprocal(magnitude(held) + tiny), weight);
  }
  const Real left_mass = left[amount] * interval.left_length,
             right_mass = right[amount] * interval.right_length;
  const Real per_mass = weight * held * reciprocal(left_mass + right_mass);
  const Real left_rise = left_mass * per_mass, right_rise = right_mass * per_mass;
  return {weight,  left_rise, right_rise, left_rise * left_coldness, right_rise * right_coldness,
          support, work};
}

}  // namespace lantern
