// The gas's physics joined to the arrays that it reads, and the end of a stage, which turns a conserved
// state into an admissible primitive one.
#pragma once

#include "backend/launch.hpp"
#include "physics/dual_energy.hpp"
#include "state/coefficient.hpp"
#include "state/gravity_view.hpp"
#include "state/monitor.hpp"

namespace lantern {

struct GasSystem {
  using Physics = Gas;
  static constexpr bool tallies_sum = false;
  static constexpr int side_flux_count = Gas::long_flux_count;
  using Reads = lantern::Reads<Gas::count, 0, 0>;

  Gas physics;
  bool driven;  // by heating
  Coefficient heating;
  GravityView gravity;
  const double* lift;                  // the light's push on a unit mass along r and z (lift.hpp); or null
  bool applies_lift;                   // as no exchange does
  bool is_balanced;                    // takes the BalancedUpdate
  bool is_hypersonic;                  // somewhere, now or earlier, so that it uses dual energy too
  double least_density, least_energy;  // the last resort
  bool measures;                       // the signal rate, for the next step
  bool measures_sides;                 // even if the cells are left to a later kernel
  double fall;                         // the most that gravity adds to a signal rate in a second
  double cfl;
  const double* orbit;  // by ring, the speed that orbital advection takes out; or null

  template <int axis, class Site, class Values>
  LANTERN_INLINE Values riemann(const Geometry& /*geometry*/, const Site& /*cell*/, const Values& left,
                                const Values& right) const {
    return physics.flux<along_r + axis>(left, right);
  }

  template <class Site, class Values>
  LANTERN_INLINE void add_sources(const Site& cell, Values& change) const {
    if (driven) change[energy] = change[energy] + heating(cell);
  }

  void list(Reads& /*reads*/) const {}
  template <class Site>
  LANTERN_INLINE void prefetch(const Site& /*cell*/) const {}

  template <class Site, class Values>
  LANTERN_INLINE Values less_orbit(const Site& cell, Values state) const {
    if (orbit != nullptr) state[along_theta] = state[along_theta] - cell.radial(orbit);
    return state;
  }

  /// The light that a cell holds on to. `light_per_metre` is its energy times the extinction.
  template <class Site, class Real>
  LANTERN_INLINE static Real trapped(const Geometry& geometry, const Site& cell, const Real& light_energy,
                                     const Real& light_per_metre) {
    if (!any(light_energy > 0.0)) return 0.0;
    return smaller(light_energy, light_per_metre * reciprocal(geometry.crossing_rate(cell)));
  }

  /// The inverse of the cell's largest stable step. Trapped light stiffens the gas.
  template <class Site, class Real>
  LANTERN_INLINE Real signal_rate(const Geometry& geometry, const Site& cell, const State<Real, 5>& state,
                                  const Real& light_energy, const Real& light_per_metre,
                                  const Real& heat_kept = 1.0) const {
    const Real inverse_dz = geometry.axial_area(cell), crossings = geometry.crossing_rate(cell);
    const Real stiffness = (4.0 / 9) * trapped(geometry, cell, light_energy, light_per_metre);
    const Real moving =
        magnitude(state[along_r]) * geometry.radial_area(cell, true) + magnitude(state[along_z]) * inverse_dz;
    Real rate = physics.sound_speed(state[amount], state[energy], stiffness) * crossings + moving +
                magnitude(state[along_theta]) * geometry.turn_rate(cell);
    if (is_balanced) {
      // Swirl that nothing holds in must not throw gas through its cell in a step. And beside the axis, an
      // outflow drains angular momentum twice as fast as mass.
      const Real swirl = magnitude(state[along_theta]),
                 outwards = smaller(larger(state[along_r], 0.0), 1024.0 * swirl);
      const Real squared =
          geometry.radial_torque(cell, true) * (square(swirl) * geometry.inverse_radius(cell) +
                                                square(outwards) * geometry.radial_torque(cell, true));
      if (const auto spins = squared > square(rate); any(spins))
        rate = select(spins, root(squared + tiny), rate);
    }
    // Gas that has begun to fall may double its speed in the next step, and must not outrun that.
    if (fall > 0)
      rate = larger(rate, cfl * (rate + smaller(moving, rough_quotient(Real(cfl * fall), rate + tiny))));
    if (!driven) return rate;
    // Gas at rest must not outrun the step by what it gains during it, nor be cooled past zero.
    const Real power = heat_kept * heating(cell);
    const Real cubed =
        8 * physics.gamma * (physics.gamma - 1) * power * square(crossings) * reciprocal(state[amount]);
    const auto heated = cubed > rate * square(rate);
    if (any(heated)) rate = select(heated, exponential((1.0 / 3) * logarithm(cubed)), rate);
    return larger(rate, -2.0 * power * reciprocal(state[energy]));
  }

  /// Trapped light counts as heat, since it takes up the gas's errors.
  template <class Site, class Real>
  LANTERN_INLINE static auto outruns_its_heat(const Geometry& geometry, const Site& cell,
                                              const State<Real, 5>& state, const Real& light_energy,
                                              const Real& light_per_metre) {
    return state[amount] * dot(state, state) >
           hypersonic_ratio * (state[energy] + trapped(geometry, cell, light_energy, light_per_metre));
  }

  /// Reports what the next step depends on.
  template <class Site, class Real>
  LANTERN_INLINE void measure(const Geometry& geometry, const Monitor& monitor, const Site& cell,
                              const State<Real, 5>& state, const Real& light_energy,
                              const Real& light_per_metre, Tally<Real>& tally,
                              const Real& heat_kept = 1.0) const {
    const Real rate = signal_rate(geometry, cell, state, light_energy, light_per_metre, heat_kept);
    tally.peak = larger(select(cell.valid(), rate, 0.0), tally.peak);
    watch_for_hypersonic(geometry, monitor, cell, state, light_energy, light_per_metre);
  }

  template <class Site, class Real>
  LANTERN_INLINE void watch_for_hypersonic(const Geometry& geometry, const Monitor& monitor, const Site& cell,
                                           const State<Real, 5>& state, const Real& light_energy,
                                           const Real& light_per_metre) const {
    if (!is_hypersonic &&
        any(cell.valid() && outruns_its_heat(geometry, cell, state, light_energy, light_per_metre)))
      atomic_claim(&monitor.signals().hypersonic, 1);
  }

  template <class Site, class Real>
  LANTERN_INLINE State<Real, 5> complete(const Geometry& geometry, const Monitor& monitor, const Site& cell,
                                         const State<Real, 5>& held, Tally<Real>& tally) const {
    const State<Real, 5> state = admit(geometry, monitor, cell, held);
    if (measures) measure(geometry, monitor, cell, state, Real(0.0), Real(0.0), tally);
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
    monitor.book_repair(cell, finite && slowed && !sound, state[energy] * volume);
    monitor.book_floor(cell, finite && !slowed, (least_energy - held[energy]) * volume);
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
