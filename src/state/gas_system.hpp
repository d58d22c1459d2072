// The gas's physics joined to the arrays that it reads, and the end of a stage, which turns a conserved
// state into an admissible primitive one.
#pragma once

#include "backend/launch.hpp"
#include "physics/gas.hpp"
#include "state/coefficient.hpp"
#include "state/monitor.hpp"

namespace lantern {

struct GasSystem {
  using Physics = Gas;
  static constexpr int energy_component = energy;
  using Reads = lantern::Reads<Gas::count, 0, 0>;

  Gas physics;
  bool driven;  // by any of these
  Coefficient gravity_r, gravity_z, heating;
  double least_density, least_energy;  // the last resort
  bool measures;                       // the signal rate, for the next step

  template <int axis, class Site, class Values>
  LANTERN_INLINE Values riemann(const Geometry& /*geometry*/, const Site& /*cell*/, const Values& left,
                                const Values& right) const {
    return physics.flux<along_r + axis>(left, right);
  }

  template <class Site, class Values, class Real>
  LANTERN_INLINE void add_sources(const Geometry& geometry, const Site& cell, const Values& own,
                                  Values& change, Tally<Real>& tally) const {
    if (!driven) return;
    const Real force_r = own[amount] * gravity_r(cell), force_z = own[amount] * gravity_z(cell);
    const Real power = force_r * own[along_r] + force_z * own[along_z];
    change[along_r] = change[along_r] + force_r;
    change[along_z] = change[along_z] + force_z;
    change[energy] = change[energy] + power + heating(cell);
    tally.sum = tally.sum + select(cell.valid(), power * geometry.volume(cell), 0.0);
  }

  void list(Reads& /*reads*/) const {}
  template <class Site>
  LANTERN_INLINE void prefetch(const Site& /*cell*/) const {}

  /// The inverse of the cell's largest stable step. Trapped light stiffens the gas.
  template <class Site, class Real>
  LANTERN_INLINE Real signal_rate(const Geometry& geometry, const Site& cell, const State<Real, 5>& state,
                                  const Real& light_energy, const Real& light_per_metre) const {
    const Real inverse_dz = geometry.axial_area(cell), crossings = geometry.crossing_rate(cell);
    Real stiffness = 0.0;
    if (any(light_energy > 0.0))
      stiffness = (4.0 / 9) * smaller(light_energy, light_per_metre * reciprocal(crossings));
    Real rate = physics.sound_speed(state[amount], state[energy], stiffness) * crossings +
                magnitude(state[along_r]) * geometry.radial_area(cell, true) +
                magnitude(state[along_z]) * inverse_dz +
                magnitude(state[along_theta]) * geometry.turn_rate(cell);
    if (!driven) return rate;
    // Gas at rest must not outrun the step by what it gains during it, nor be cooled past zero.
    rate = larger(rate, root((magnitude(gravity_r(cell)) + magnitude(gravity_z(cell))) * crossings + tiny));
    const Real power = heating(cell);
    const Real cubed =
        8 * physics.gamma * (physics.gamma - 1) * power * square(crossings) * reciprocal(state[amount]);
    const auto heated = cubed > rate * square(rate);
    if (any(heated)) rate = select(heated, exponential((1.0 / 3) * logarithm(cubed)), rate);
    return larger(rate, -2.0 * power * reciprocal(state[energy]));
  }

  template <class Site, class Real>
  LANTERN_INLINE State<Real, 5> complete(const Geometry& geometry, const Monitor& monitor, const Site& cell,
                                         const State<Real, 5>& held, Tally<Real>& tally) const {
    const State<Real, 5> state = admit(geometry, monitor, cell, held);
    if (measures) {
      const Real rate = signal_rate(geometry, cell, state, Real(0.0), Real(0.0));
      tally.peak = larger(select(cell.valid(), rate, 0.0), tally.peak);
    }
    return state;
  }

  /// The primitive state, with positive density and pressure. Slowing the gas makes up missing heat without
  /// changing its mass or energy; only where those themselves are negative do floors create any.
  template <class Site, class Real>
  LANTERN_INLINE State<Real, 5> admit(const Geometry& geometry, const Monitor& monitor, const Site& cell,
                                      const State<Real, 5>& held) const {
    State<Real, 5> state = Gas::primitive(held);
    const auto sound = held[amount] > 0.0 && state[energy] > 0.0 && held[amount] + held[energy] < huge;
    if (!any(cell.valid() && !sound)) return state;

    const auto finite =
        magnitude(held[amount]) + magnitude(held[energy]) < huge && dot(held, held) < huge * huge;
    monitor.fail(Fault::gas_not_finite, cell, !finite, State<Real, 4>::zero(), held, Real(0.0));
    monitor.count(gas_repairs, cell, finite && !sound);
    const auto slowed = held[amount] > 0.0 && held[energy] > 0.0;
    State<Real, 5> repaired = state;
    repaired[energy] = 1e-8 * held[energy];
    repaired.scale_vector(root((held[energy] - repaired[energy]) * reciprocal(held[energy] - state[energy])));
    repaired.replace(
        !slowed, {{select(held[amount] > 0.0, held[amount], least_density), 0.0, 0.0, 0.0, least_energy}});
    const Real volume = geometry.volume(cell);
    Monitor::book(&monitor.report->floor_mass, cell, finite && !slowed,
                  (repaired[amount] - held[amount]) * volume);
    Monitor::book(&monitor.report->floor_energy, cell, finite && !slowed,
                  (least_energy - held[energy]) * volume);
    state.replace(finite && !sound, repaired);
    return state;
  }

  /// Averaging a swirl's momentum over a chunk shrinks it, and passes the lost motion off as heat.
  template <class Real>
  LANTERN_INLINE static Real least_margin(const State<Real, 5>& mean, double shrinkage) {
    const Real apparent = Gas::margin(mean);
    const Real hidden =
        0.5 * shrinkage * (square(mean[along_r]) + square(mean[along_theta])) * reciprocal(mean[amount]);
    return 0.99 * larger(apparent - hidden, 1e-4 * apparent);
  }
  template <class Real>
  LANTERN_INLINE static Real swirl_weight(const State<Real, 5>& /*mean*/, const Real& least_margin) {
    return least_margin;
  }
};

}  // namespace lantern
