// The light's physics joined to the arrays that it reads, and the end of a stage, which turns a conserved
// state into an admissible primitive one.
#pragma once

#include <initializer_list>

#include "backend/launch.hpp"
#include "physics/light.hpp"
#include "state/monitor.hpp"

namespace lantern {

struct VaryingOpacity;

/// The light that the gas is in, if any.
struct Illumination {
  const double *state, *free_path;
  int groups;
  double drag;  // the reduced flux that a unit of speed takes away; 0 for light that sees the gas at rest

  /// Its force on a unit volume, from its flux in the frame of gas that moves at `speed` along the `normal`.
  template <class Site, class Real>
  LANTERN_INLINE Real push(const Layout& layout, const Site& cell, int normal, const Real& speed) const {
    Real force = 0.0;
    for (int g = 0; g < groups; ++g) {
      const double* light = state + g * Light::count * layout.size;
      const Real comoving = cell.load(light, normal, layout.size) - drag * speed;
      force = force + cell.load(light) * comoving * stopping(cell.load(free_path, g, layout.size));
    }
    return force;
  }

  /// A vacuum's extinction is only a floor, and would fling the last of its gas away.
  template <class Real>
  LANTERN_INLINE static Real stopping(const Real& path) {
    return select(path < 0.5 * longest_path, reciprocal(path), 0.0);
  }
};

/// One radiation group.
struct LightSystem {
  using Physics = Light;
  static constexpr bool tallies_sum = true;  // what the gas gives it
  static constexpr int side_flux_count = Light::count;
  /// What an update reads ahead of time, besides the states.
  using Reads = lantern::Reads<Light::count, 1, 2>;
  using PathSlot = Nearby<Light::count>;
  using AbsorptionSlot = Own<Light::count>;
  using EmissionSlot = Own<Light::count + 1>;

  Light physics;
  double slowdown;                // c over the reduced light speed
  const double* free_path;        // 1/(k_F + k_s)
  const double* absorption;       // k_E, where the gas temperature is given; else null
  const double* emission;         // k_P a T^4, where that needs no iteration either; else null
  const double* source;           // over c; may be null
  double path;                    // how far light goes in the implicit step
  const VaryingOpacity* varying;  // on the device; null unless the gas's temperature evolves, and changes it
  int group;

  /// At the cell's lower face.
  template <int axis, class Site>
  LANTERN_INLINE auto transparency(const Geometry& geometry, const Site& cell) const {
    const auto paths = cell.fetch(PathSlot{}, free_path) +
                       cell.moved(geometry.layout, axis, -1).fetch(PathSlot{}, free_path);
    const auto distance = geometry.spacing(cell, axis);
    return physics.transparency(paths, distance);
  }

  template <int axis, class Site, class Values>
  LANTERN_INLINE Values riemann(const Geometry& geometry, const Site& cell, const Values& left,
                                const Values& right) const {
    return physics.flux<along_r + axis>(left, right, transparency<axis>(geometry, cell));
  }

  template <class Site, class Values>
  LANTERN_INLINE void add_sources(const Site& cell, Values& change) const {
    if (source != nullptr) change[amount] = change[amount] + cell.load(source);
  }

  void list(Reads& reads) const {
    reads.set(PathSlot{}, free_path);
    reads.set(AbsorptionSlot{}, emission ? absorption : nullptr);
    reads.set(EmissionSlot{}, emission);
  }

  template <class Site>
  LANTERN_INLINE void prefetch(const Site& cell) const {
    for (const double* array : {free_path, absorption, emission}) cell.prefetch(array);
  }

  /// The implicit step in grey gas of given temperature, which is linear.
  template <class Site, class Real>
  LANTERN_INLINE State<Real, 4> complete(const Geometry& geometry, const Monitor& monitor, const Site& cell,
                                         State<Real, 4> held, Tally<Real>& tally) const {
    const Real depth = path * cell.fetch(AbsorptionSlot{}, absorption), before = held[amount],
               mean_path = cell.fetch(PathSlot{}, free_path);
    held[amount] = (before + path * cell.fetch(EmissionSlot{}, emission)) * reciprocal(1.0 + depth);
    // A scheme that overshoots in opaque gas has absorbed too much, and the gas gives it back.
    const auto overdrawn = held[amount] < 0.0 && depth > 1.0;
    if (any(overdrawn)) {
      monitor.count(negative_energy, cell, overdrawn);
      monitor.book_repair(cell, overdrawn, slowdown * held[amount] * geometry.volume(cell));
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
    monitor.book_floor(cell, negative, -slowdown * light_energy * geometry.volume(cell));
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
  LANTERN_INLINE static Real swirl_weight(const State<Real, 4>& mean, const Real& /*least_margin*/) {
    return mean[amount];
  }
};

}  // namespace lantern
