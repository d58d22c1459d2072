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

  template <class Physics, class Site>
  LANTERN_INLINE auto sum(const Layout& layout, const Site& cell) const {
    auto total = State<typename Site::Real, Physics::count>::zero();
    const auto add = [&](const Term& term, auto state) LANTERN_INLINE_LAMBDA {
      if (!term.conserved) state = Physics::conserved(state);
      total.add(term.weight, state);
    };
    if (size > 0) add(terms[0], fetch_state<Physics::count>(cell, Own<0>{}, terms[0].values, layout.size));
    LANTERN_NO_UNROLL
    for (int n = 1; n < size; ++n)
      add(terms[n], load_state<Physics::count>(cell, terms[n].values, layout.size));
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

  template <int axis, class Real>
  LANTERN_INLINE Faces<State<Real, count>> reconstruct(const State<Real, count>& below,
                                                       const State<Real, count>& own,
                                                       const State<Real, count>& above) const {
    State<Real, count> slope = Physics::smoothness(own);
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n)
      slope[n] =
          half_slope<Physics::limiter>(own[n] - below[n], above[n] - own[n], slope[n], method.slope_weight);
    system.physics.template keep_positive<along_r + axis>(own, slope, method.headroom,
                                                          0.5 * geometry.whole_turn.sine);
    const State<Real, count> centre = system.physics.template centre<along_r + axis>(own, slope);
    Faces<State<Real, count>> result{centre, centre};
    result.lower.add(-1.0, slope);
    result.upper.add(1.0, slope);
    return result;
  }

  template <int axis, class Site>
  LANTERN_INLINE Faces<Values<Site>> faces(const Site& cell) const {
    return faces_by<axis>(*this, cell);
  }

  /// Along theta, neighbours are turned into the cell's frame before limiting, and face states into the
  /// face's.
  template <int axis, class Slopes, class Site>
  LANTERN_INLINE Faces<Values<Site>> faces_by(const Slopes& slopes, const Site& cell) const {
    const Values<Site> below = read<axis>(cell, -1), own = read(cell), above = read<axis>(cell, 1);
    if constexpr (axis != axis_theta) return slopes.template reconstruct<axis>(below, own, above);
    const auto result =
        slopes.template reconstruct<axis>(geometry.whole_turn.back()(below), own, geometry.whole_turn(above));
    return {geometry.half_turn(result.lower), geometry.half_turn.back()(result.upper)};
  }
};

/// Adds what a flux through one of a cell's faces does to it.
template <int axis, int upper, class Site, class Real, int count>
LANTERN_INLINE void add_flux(const Geometry& geometry, const Site& cell, const State<Real, count>& flux,
                             State<Real, count>& change) {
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
    change[along_r] = change[along_r] + 0.5 * inverse_radius * flux[along_theta];
  }
  LANTERN_UNROLL
  for (int n = 0; n < count; ++n) {
    change[n] = change[n] + (n == along_r ? radial : n == along_theta ? turning : scalar) * flux[n];
  }
}

/// The fluxes through a side of the domain, which Boundary has found.
struct SideFlux {
  static constexpr int none = -1000;

  int face = none;  // its index along the normal
  int spacing = 0;  // from one component to the next
  double* values = nullptr;
};

template <class System>
struct Update : Fluxes<System> {
  using Loop = Stencil;
  using Base = Fluxes<System>;
  using Base::count, Base::geometry, Base::in, Base::layout, Base::system;
  template <class Site>
  using Values = typename Base::template Values<Site>;
  using Reads = typename System::Reads;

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

  template <int axis, class Site>
  LANTERN_INLINE Values<Site> unless_on_side(const Site& cell, Values<Site> result) const {
    if constexpr (axis != axis_theta) {
      const auto first = cell.is_at(axis, sides[2 * axis].face),
                 last = cell.is_at(axis, sides[2 * axis + 1].face);
      const auto given = [&](const SideFlux& side) LANTERN_INLINE_LAMBDA {
        Values<Site> flux;
        LANTERN_UNROLL
        for (int n = 0; n < count; ++n)
          flux[n] = cell.on_side(side.values + n * side.spacing, layout(), axis);
        return flux;
      };
      if (any(first || last)) {
        if (any(first)) result.replace(first, given(sides[2 * axis]));
        if (any(last)) result.replace(last, given(sides[2 * axis + 1]));
      }
    }
    return result;
  }

  template <int axis, class Site>
  LANTERN_INLINE void enter(const Site& cell, const Values<Site>& flux, Values<Site>& change) const {
    add_flux<axis, 0>(geometry, cell, flux, change);
  }
  template <int axis, class Site>
  LANTERN_INLINE void leave(const Site& cell, const Values<Site>& flux, Values<Site>& change) const {
    add_flux<axis, 1>(geometry, cell, flux, change);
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
    const Values<Site> own = this->read(cell);
    held.add(own_weight, System::Physics::conserved(own));
    system.add_sources(geometry, cell, own, change, tally);
    held.add(weight, change);
    if (cell.r >= first_complete_ring) held = system.complete(geometry, this->monitor, cell, held, tally);
    store_state(cell, out, layout().size, held);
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
  LANTERN_INLINE void prefetch(const Cell& /*cell*/) const {}

  template <class Site>
  LANTERN_INLINE void operator()(const Site& cell, Tally<typename Site::Real>& tally) const {
    auto held = base.sum<typename System::Physics>(layout(), cell);
    if (completes) held = system.complete(geometry, monitor, cell, held, tally);
    store_state(cell, out, layout().size, held);
  }
};

}  // namespace lantern
