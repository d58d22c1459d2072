// Light and gas as the sweep sees them: the pointwise physics, joined to the arrays that it reads, and the
// last step of a stage, which turns a conserved state into an admissible primitive one.
#pragma once

#include <initializer_list>

#include "backend/launch.hpp"
#include "grid/geometry.hpp"
#include "physics/gas.hpp"
#include "physics/light.hpp"
#include "state/monitor.hpp"

namespace lantern {

/// A field that has an array only if it varies.
struct Coefficient {
  const double* values = nullptr;
  double uniform = 0;

  template <class Site>
  LANTERN_INLINE typename Site::Real operator()(const Site& cell) const {
    if (values != nullptr) return cell.load(values);
    return uniform;
  }
};

/// A sweep's Reads: the state that it takes fluxes of, the first other state that it blends in, and its
/// system's own.
inline constexpr int state_slot = 0, base_slot = Reads::around;

/// One radiation group.
struct LightSystem {
  using Physics = Light;
  static constexpr int path_slot = Light::count, absorption_slot = base_slot + Light::count,
                       emission_slot = absorption_slot + 1;

  Light physics;
  double slowdown;           // c over the reduced light speed
  const double* free_path;   // 1/(k_F + k_s)
  const double* absorption;  // k_E, where the gas temperature is given; else null
  const double* emission;    // k_P a T^4, where that needs no iteration either; else null
  const double* source;      // over c; may be null
  double path;               // how far light goes in the implicit step

  /// At the cell's lower face.
  template <int axis, class Site>
  LANTERN_INLINE auto transparency(const Geometry& geometry, const Site& cell) const {
    const auto paths =
        cell.fetch(path_slot, free_path) + cell.moved(geometry.layout, axis, -1).fetch(path_slot, free_path);
    const auto distance =
        axis == axis_z ? cell.axial(geometry.spacing[axis]) : cell.radial(geometry.spacing[axis]);
    return physics.transparency(paths, distance);
  }

  template <int axis, class Site, class Values>
  LANTERN_INLINE Values riemann(const Geometry& geometry, const Site& cell, const Values& left,
                                const Values& right) const {
    return physics.flux<along_r + axis>(left, right, transparency<axis>(geometry, cell));
  }

  template <class Site, class Values, class Real>
  LANTERN_INLINE void add_sources(const Geometry& /*geometry*/, const Site& cell, const Values& /*own*/,
                                  Values& change, Tally<Real>& /*tally*/) const {
    if (source != nullptr) change[amount] = change[amount] + cell.load(source);
  }

  void list(Reads& reads) const {
    reads.arrays[path_slot] = free_path;
    reads.arrays[absorption_slot] = emission ? absorption : nullptr;
    reads.arrays[emission_slot] = emission;
  }

  template <class Site>
  LANTERN_INLINE void prefetch(const Site& cell) const {
    for (const double* array : {free_path, absorption, emission}) cell.prefetch(array);
  }

  /// The implicit step in grey gas of given temperature, which is linear.
  template <class Site, class Real>
  LANTERN_INLINE State<Real, 4> settle(const Geometry& geometry, const Monitor& monitor, const Site& cell,
                                       State<Real, 4> held, Tally<Real>& tally) const {
    const Real depth = path * cell.fetch(absorption_slot, absorption), before = held[amount],
               mean_path = cell.fetch(path_slot, free_path);
    held[amount] = (before + path * cell.fetch(emission_slot, emission)) * reciprocal(1.0 + depth);
    // A scheme that overshoots in opaque gas has absorbed too much, and the gas gives it back.
    const auto overdrawn = held[amount] < 0.0 && depth > 1.0;
    if (any(overdrawn)) {
      monitor.count(negative_energy, cell, overdrawn);
      held[amount] = select(overdrawn, 0.0, held[amount]);
    }
    held.scale_vector(mean_path * reciprocal(mean_path + path));
    tally.sum = tally.sum + select(cell.valid(), (held[amount] - before) * geometry.volume(cell), 0.0);
    return admit(geometry, monitor, cell, held);
  }

  /// Counts and books energy that a floor is about to create.
  template <class Site, class Real>
  LANTERN_INLINE void book_floor(const Geometry& geometry, const Monitor& monitor, const Site& cell,
                                 const Real& light_energy) const {
    const auto negative = light_energy < -least_light;
    monitor.count(negative_energy, cell, negative);
    Monitor::book(&monitor.report->floor_energy, cell, negative,
                  -slowdown * light_energy * geometry.volume(cell));
  }

  /// The primitive state, with E > 0 and |F| <= cE.
  template <class Site, class Real>
  LANTERN_INLINE State<Real, 4> admit(const Geometry& geometry, const Monitor& monitor, const Site& cell,
                                      const State<Real, 4>& held) const {
    constexpr double fastest = 1 - 1e-15;
    State<Real, 4> state = held;
    state.scale_vector(reciprocal(held[amount]));
    const auto lit = held[amount] >= least_light && held[amount] < huge;
    const auto realizable = dot(state, state) <= fastest;
    if (!any(cell.valid() && !(lit && realizable))) return state;

    const Real flux_squared = dot(held, held);
    const auto finite = magnitude(held[amount]) < huge && flux_squared < huge * huge;
    monitor.fail(Fault::light_not_finite, cell, !finite, held, State<Real, 5>::zero(), Real(0.0));
    book_floor(geometry, monitor, cell, select(finite, held[amount], 0.0));
    monitor.count(flux_limited, cell, lit && dot(state, state) > 1 + 1e-10);
    State<Real, 4> limited = held;
    limited.scale_vector(select(lit, fastest * inverse_root(flux_squared + tiny), 0.0));
    limited[amount] = select(held[amount] < least_light, least_light, held[amount]);
    state.replace(!(lit && realizable), limited);
    return state;
  }

  /// The least that the axis filter may leave of `margin`, and a cell's weight when it restores angular
  /// momentum.
  template <class Real>
  LANTERN_INLINE static Real least_margin(const State<Real, 4>& /*mean*/, double /*shrinkage*/) {
    return 0.0;
  }
  template <class Real>
  LANTERN_INLINE static Real sturdiness(const State<Real, 4>& mean, const Real& /*least_margin*/) {
    return mean[amount];
  }
};

struct GasSystem {
  using Physics = Gas;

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
    const Real inverse_dz = cell.axial(geometry.inverse_dz),
               crossings = cell.radial(geometry.ring_rate) + inverse_dz;
    Real stiffness = 0.0;
    if (any(light_energy > 0.0))
      stiffness = (4.0 / 9) * smaller(light_energy, light_per_metre * reciprocal(crossings));
    Real rate = physics.sound_speed(state[amount], state[energy], stiffness) * crossings +
                magnitude(state[along_r]) * cell.radial(geometry.face_area[1]) +
                magnitude(state[along_z]) * inverse_dz +
                magnitude(state[along_theta]) * cell.radial(geometry.turn_rate);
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
  LANTERN_INLINE State<Real, 5> settle(const Geometry& geometry, const Monitor& monitor, const Site& cell,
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
  LANTERN_INLINE static Real sturdiness(const State<Real, 5>& /*mean*/, const Real& least_margin) {
    return least_margin;
  }
};

}  // namespace lantern
