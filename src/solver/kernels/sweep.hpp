// One stage of a Runge-Kutta step, for light or gas:  out = settle(base + weight L(in)).
// The backend's loop asks for each cell's faces, then each face's flux, adds them up and finishes the cell.
#pragma once

#include "backend/launch.hpp"
#include "solver/kernels/systems.hpp"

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
    for (int n = 0; n < size; ++n) {
      auto term = load_state<Physics::count>(cell, terms[n].values, layout.size);
      if (!terms[n].conserved) term = Physics::conserved(term);
      total.add(terms[n].weight, term);
    }
    return total;
  }

  LANTERN_INLINE void prefetch(const Layout& layout, const Cell& cell, int count,
                               const double* except) const {
    for (int n = 0; n < size; ++n) {
      if (terms[n].values != except) cell.prefetch(terms[n].values, count, layout.size);
    }
  }
};

template <class Values>
struct Faces {
  Values lower, upper;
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
  bool first_order;
  double room;  // 1/cfl - 1

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }

  /// Along theta, neighbours are turned into the cell's frame before limiting, and face states into the
  /// face's.
  template <int axis, class Site>
  LANTERN_INLINE Faces<Values<Site>> faces(const Site& cell) const {
    const Values<Site> own = load_state<count>(cell, in, layout().size);
    Faces<Values<Site>> result{own, own};
    if (!first_order) {
      Values<Site> below = load_state<count>(cell, in - layout().step(axis), layout().size);
      Values<Site> above = load_state<count>(cell, in + layout().step(axis), layout().size);
      if (axis == axis_theta) {
        below = geometry.whole_turn.back()(below);
        above = geometry.whole_turn(above);
      }
      Values<Site> slope = Physics::quiet(own);
      LANTERN_UNROLL
      for (int n = 0; n < count; ++n)
        slope[n] = half_slope<Physics::sharp_slopes>(own[n] - below[n], above[n] - own[n], slope[n]);
      system.physics.template restrain<along_r + axis>(own, slope, room);
      result.lower = result.upper = system.physics.template middle<along_r + axis>(own, slope);
      result.lower.add(-1.0, slope);
      result.upper.add(1.0, slope);
    }
    if (axis == axis_theta)
      return {geometry.half_turn(result.lower), geometry.half_turn.back()(result.upper)};
    return result;
  }
};

template <class System>
struct Sweep : Fluxes<System> {
  using Loop = Stencil;
  using Base = Fluxes<System>;
  using Base::count, Base::geometry, Base::in, Base::layout, Base::system;
  template <class Site>
  using Values = typename Base::template Values<Site>;
  static constexpr int no_side = -1000;

  Blend base;
  double weight;
  double* out;
  int first_settled_ring;  // rings inside it are left conserved, for the filter or another kernel
  int side_face[4];        // by Side, the index of the face on it; its flux waits in the outer ghost cell

  /// The flux through the cell's lower face.
  template <int axis, class Site>
  LANTERN_INLINE Values<Site> flux(const Site& cell, const Values<Site>& left,
                                   const Values<Site>& right) const {
    Values<Site> result = system.template riemann<axis>(geometry, cell, left, right);
    if constexpr (axis != axis_theta) {
      const auto first = cell.is_at(axis, side_face[2 * axis]),
                 last = cell.is_at(axis, side_face[2 * axis + 1]);
      if (any(first))
        result.replace(first, load_state<count>(cell, in - 2 * layout().step(axis), layout().size));
      if (any(last)) result.replace(last, load_state<count>(cell, in + layout().step(axis), layout().size));
    }
    return result;
  }

  template <int axis, class Site>
  LANTERN_INLINE void enter(const Site& cell, const Values<Site>& flux, Values<Site>& change) const {
    cross<axis, 0>(cell, flux, change);
  }
  template <int axis, class Site>
  LANTERN_INLINE void leave(const Site& cell, const Values<Site>& flux, Values<Site>& change) const {
    cross<axis, 1>(cell, flux, change);
  }

  /// All that is left of the theta fluxes about a symmetry axis.
  template <class Site>
  LANTERN_INLINE Values<Site> symmetric_change(const Site& cell) const {
    Values<Site> change = Values<Site>::zero();
    change[along_r] = system.physics.hoop_stress(load_state<count>(cell, in, layout().size)) *
                      cell.radial(geometry.inverse_radius);
    return change;
  }

  template <class Site>
  LANTERN_INLINE void finish(const Site& cell, Values<Site> change, Tally<typename Site::Real>& tally) const {
    Values<Site> held = base.template sum<typename System::Physics>(layout(), cell);
    system.add_sources(geometry, cell, in, change, tally);
    held.add(weight, change);
    if (cell.r >= first_settled_ring) held = system.settle(geometry, this->monitor, cell, held, tally);
    store_state(cell, out, layout().size, held);
  }

  LANTERN_INLINE void prefetch(const Cell& cell) const {
    const Cell next = cell.moved(layout(), axis_theta, 1), ahead = cell.moved(layout(), axis_theta, 3);
    ahead.prefetch(in, count, layout().size);
    base.prefetch(layout(), next, count, in);
    system.prefetch(next, ahead);
  }

 private:
  template <int axis, int upper, class Site>
  LANTERN_INLINE void cross(const Site& cell, const Values<Site>& flux, Values<Site>& change) const {
    using Real = typename Site::Real;
    constexpr double inward = upper ? -1 : 1;
    Real scalar, radial, turning;
    if constexpr (axis == axis_r) {
      scalar = radial = inward * cell.radial(geometry.face_area[upper]);
      turning = inward * cell.radial(geometry.face_torque[upper]);
    } else if constexpr (axis == axis_z) {
      scalar = radial = turning = inward * cell.axial(geometry.inverse_dz);
    } else {
      const Real inverse_radius = cell.radial(geometry.inverse_radius);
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
};

/// A stage without transport:  out = settle(base), or just base.
template <class System>
struct Settle {
  using Loop = EachCell;

  Geometry geometry;
  System system;
  Monitor monitor;
  Blend base;
  double* out;
  bool settles;

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }
  LANTERN_INLINE void prefetch(const Cell& /*cell*/) const {}

  template <class Site>
  LANTERN_INLINE void operator()(const Site& cell, Tally<typename Site::Real>& tally) const {
    auto held = base.sum<typename System::Physics>(layout(), cell);
    if (settles) held = system.settle(geometry, monitor, cell, held, tally);
    store_state(cell, out, layout().size, held);
  }
};

}  // namespace lantern
