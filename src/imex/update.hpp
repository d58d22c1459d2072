// One stage of a Runge-Kutta step, for light or gas:  out = complete(base + weight L(in)).
// The backend's loop asks for each cell's faces, then each face's flux, adds them up and finishes the cell.
#pragma once

#include "backend/launch.hpp"
#include "state/gas_system.hpp"
#include "state/light_system.hpp"

namespace lantern {

/// A weighted sum of stored states, in conserved form.
struct Blend {
  struct Term {
    const double* values;
    double weight;
    bool conserved;
  };

  int size = 0;
  Term terms[8];

  /// Calls visit(term, state), with each state as it is stored.
  template <int count, class Site, class Visit>
  LANTERN_INLINE void each(const Layout& layout, const Site& cell, const Visit& visit) const {
    if (size > 0) visit(terms[0], fetch_state<count>(cell, Own<0>{}, terms[0].values, layout.size));
    LANTERN_NO_UNROLL
    for (int n = 1; n < size; ++n) visit(terms[n], load_state<count>(cell, terms[n].values, layout.size));
  }

  template <class Physics, class Site>
  LANTERN_INLINE auto sum(const Layout& layout, const Site& cell) const {
    auto total = State<typename Site::Real, Physics::count>::zero();
    each<Physics::count>(layout, cell, [&](const Term& term, auto state) LANTERN_INLINE_LAMBDA {
      if (!term.conserved) state = Physics::conserved(state);
      total.add(term.weight, state);
    });
    return total;
  }
};

/// Fluxes through the faces of one state.
template <class System>
struct Fluxes {
  using Physics = typename System::Physics;
  static constexpr int count = Physics::count;
  template <class Site>
  using Values = State<typename Site::Real, count>;

  Geometry geometry;
  System system;
  Monitor monitor;
  const double* in;
  Reconstruction method;

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }

  /// The state of the cell that is `offset` away along an axis.
  template <int axis = axis_z, class Site>
  LANTERN_INLINE Values<Site> read(const Site& cell, int offset = 0) const {
    return fetch_state<count>(cell.moved(layout(), axis, offset), Nearby<0>{}, in, layout().size);
  }

  /// Half of the limited slope, from the differences across a cell's lower and upper faces.
  template <class Real>
  LANTERN_INLINE State<Real, count> limit(const State<Real, count>& own,
                                          const Faces<State<Real, count>>& steps) const {
    State<Real, count> slope = Physics::smoothness(own);
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n)
      slope[n] = half_slope<Physics::limiter>(steps.lower[n], steps.upper[n], slope[n], method.slope_weight);
    return slope;
  }

  /// The cell's own state as its two faces see it, which along theta is turned.
  template <int axis, class Real>
  LANTERN_INLINE Faces<State<Real, count>> seen_from_faces(const State<Real, count>& own) const {
    if (axis != axis_theta) return {own, own};
    return {geometry.half_turn(own), geometry.half_turn.back()(own)};
  }

  /// Each difference is taken in the frame of the face that it crosses. A uniform wind then has none, and
  /// rotation has the same at every face, so the limiter finds no false extremum in either.
  template <int axis, class Real>
  LANTERN_INLINE Faces<State<Real, count>> differences(const State<Real, count>& below,
                                                       const State<Real, count>& own,
                                                       const State<Real, count>& above) const {
    const auto seen = seen_from_faces<axis>(own);
    Faces<State<Real, count>> steps{seen.lower, seen_from_faces<axis>(above).lower};
    steps.lower.add(-1.0, seen_from_faces<axis>(below).upper);
    steps.upper.add(-1.0, seen.upper);
    return steps;
  }

  /// Along theta the slope follows the arc, which makes the faces exact for rotation and for radial flow.
  template <int axis, class Real>
  LANTERN_INLINE Faces<State<Real, count>> extrapolate(const State<Real, count>& own,
                                                       const State<Real, count>& slope) const {
    auto result = seen_from_faces<axis>(own);
    const Rotation arc{1, geometry.arc_tangent};
    result.lower.add(-1.0, axis == axis_theta ? arc(slope) : slope);
    result.upper.add(1.0, axis == axis_theta ? arc.back()(slope) : slope);
    system.physics.template correct_faces<along_r + axis>(own, slope, result);
    return result;
  }

  template <int axis, class Real>
  LANTERN_INLINE Faces<State<Real, count>> reconstruct(const State<Real, count>& below,
                                                       const State<Real, count>& own,
                                                       const State<Real, count>& above) const {
    State<Real, count> slope = limit(own, differences<axis>(below, own, above));
    system.physics.template keep_positive<along_r + axis>(own, slope, method.headroom,
                                                          geometry.half_turn.sine);
    return extrapolate<axis>(own, slope);
  }

  template <int axis, class Site>
  LANTERN_INLINE Faces<Values<Site>> faces(const Site& cell) const {
    return reconstruct<axis>(read<axis>(cell, -1), read(cell), read<axis>(cell, 1));
  }
};

/// Adds what a flux through one of a cell's faces does to it. Returns the inward area over the volume.
template <int axis, int upper, class Site, class Real, int count, int width>
LANTERN_INLINE Real add_flux(const Geometry& geometry, const Site& cell, const State<Real, count>& flux,
                             State<Real, width>& change) {
  constexpr double inward = upper ? -1 : 1;
  Real scalar, radial, turning;
  if constexpr (axis == axis_r) {
    scalar = inward * geometry.radial_area(cell, upper);
    radial = upper ? scalar : geometry.lower_force(cell);
    turning = inward * geometry.radial_torque(cell, upper);
  } else if constexpr (axis == axis_z) {
    scalar = radial = turning = inward * geometry.axial_area(cell);
  } else {
    const Real inverse_radius = geometry.inverse_radius(cell);
    scalar = inward * geometry.turn_scalar * inverse_radius;
    radial = inward * geometry.turn_r * inverse_radius;
    turning = inward * geometry.turn_theta * inverse_radius;
  }
  LANTERN_UNROLL
  for (int n = 0; n < count; ++n) {
    change[n] = change[n] + (n == along_r ? radial : n == along_theta ? turning : scalar) * flux[n];
  }
  return scalar;
}

/// The same with the hoop stress, half of which comes from each theta face.
template <int axis, int upper, class Site, class Values>
LANTERN_INLINE void add_flux_and_stress(const Geometry& geometry, const Site& cell, const Values& flux,
                                        Values& change) {
  add_flux<axis, upper>(geometry, cell, flux, change);
  if (axis == axis_theta)
    change[along_r] = change[along_r] + 0.5 * geometry.inverse_radius(cell) * flux[along_theta];
}

template <class System>
struct Update : Fluxes<System> {
  using Loop = Stencil;
  using Base = Fluxes<System>;
  using Base::count, Base::geometry, Base::in, Base::layout, Base::system;
  template <class Site>
  using Values = typename Base::template Values<Site>;
  using Reads = typename System::Reads;
  /// The components of a flux along r or z, and of the other fluxes, faces and changes that the backend
  /// carries. Any beyond `count` in a face describe its cell, and come back to `within`.
  static constexpr int flux_count = count, width = count;
  static constexpr bool tallies_sum = System::tallies_sum;

  Blend base;         // less any term in `in`,
  double own_weight;  // which has this weight
  double weight;
  double* out;
  int first_complete_ring;  // rings inside it are left conserved, for the filter or another kernel
  SideFlux sides[4];

  /// The flux through the cell's lower face.
  template <int axis, class Site>
  LANTERN_INLINE Values<Site> flux(const Site& cell, const Values<Site>& left,
                                   const Values<Site>& right) const {
    return unless_on_side<axis>(cell, system.template riemann<axis>(geometry, cell, left, right));
  }

  template <int axis, class Site, class Flux>
  LANTERN_INLINE Flux unless_on_side(const Site& cell, Flux result) const {
    if constexpr (axis != axis_theta) {
      constexpr auto lower = static_cast<Side>(2 * axis), upper = static_cast<Side>(2 * axis + 1);
      const auto first = cell.is_at(axis, sides[lower].face), last = cell.is_at(axis, sides[upper].face);
      const auto given = [&](Side side) LANTERN_INLINE_LAMBDA {
        Flux flux;
        LANTERN_UNROLL
        for (int n = 0; n < Flux::size; ++n) flux[n] = cell.on_side(sides[side], layout(), side, n);
        return flux;
      };
      if (any(first || last)) {
        if (any(first)) result.replace(first, given(lower));
        if (any(last)) result.replace(last, given(upper));
      }
    }
    return result;
  }

  template <int axis, class Change>
  LANTERN_INLINE static void within(const Change& /*face*/, Change& /*change*/) {}
  template <int axis, class Site>
  LANTERN_INLINE void enter(const Site& cell, const Values<Site>& flux, Values<Site>& change) const {
    add_flux_and_stress<axis, 0>(geometry, cell, flux, change);
  }
  template <int axis, class Site>
  LANTERN_INLINE void leave(const Site& cell, const Values<Site>& flux, Values<Site>& change) const {
    add_flux_and_stress<axis, 1>(geometry, cell, flux, change);
  }

  /// All that is left of the theta fluxes about a symmetry axis.
  template <class Site>
  LANTERN_INLINE Values<Site> symmetric_change(const Site& cell) const {
    Values<Site> change = Values<Site>::zero();
    change[along_r] = system.physics.hoop_stress(this->read(cell)) * geometry.inverse_radius(cell);
    return change;
  }

  template <class Site>
  LANTERN_INLINE void finish(const Site& cell, Values<Site> change, Tally<typename Site::Real>& tally) const {
    Values<Site> held = base.template sum<typename System::Physics>(layout(), cell);
    held.add(own_weight, System::Physics::conserved(this->read(cell)));
    system.add_sources(cell, change);
    held.add(weight, change);
    store(cell, held, tally);
  }

  template <class Site>
  LANTERN_INLINE void store(const Site& cell, Values<Site> held, Tally<typename Site::Real>& tally) const {
    if (cell.r >= first_complete_ring) held = system.complete(geometry, this->monitor, cell, held, tally);
    store_state(cell, out, layout().size, held);
  }

  /// Prefetches what a CPU first touches at a cell, where it reads so many planes ahead.
  LANTERN_INLINE void foresee(const Cell& cell, int planes = ghost_depth) const {
    const bool turns = layout().active[axis_theta];
    cell.moved(layout(), turns ? axis_theta : axis_r, planes).prefetch(in, count, layout().size);
    cell.prefetch(out, count, layout().size);
    system.prefetch(cell);
  }

  Reads reads() const {
    Reads result;
    for (int n = 0; n < count; ++n) {
      result.nearby[n] = in + n * layout().size;
      if (base.size > 0) result.own[n] = base.terms[0].values + n * layout().size;
    }
    system.list(result);
    return result;
  }
};

/// The same with no slopes: the half step of van Leer's predictor and corrector.
template <class System>
struct Predictor : Update<System> {
  template <int axis, class Site>
  LANTERN_INLINE auto faces(const Site& cell) const {
    return this->template seen_from_faces<axis>(this->read(cell));
  }

  LANTERN_INLINE void foresee(const Cell& cell) const { Update<System>::foresee(cell, 1); }
};

/// A stage without fluxes:  out = complete(base), or just base.
template <class System>
struct Combine {
  using Loop = EachCell;

  Geometry geometry;
  System system;
  Monitor monitor;
  Blend base;
  double* out;
  bool completes;

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }

  template <class Site>
  LANTERN_INLINE void operator()(const Site& cell, Tally<typename Site::Real>& tally) const {
    auto held = base.sum<typename System::Physics>(layout(), cell);
    if (completes) held = system.complete(geometry, monitor, cell, held, tally);
    store_state(cell, out, layout().size, held);
  }
};

}  // namespace lantern
