// The viscous stress, tau = mu (grad v + grad v^T - 2/3 div v), its work, and conduction.
//
// Differences in theta are weighted to be exact for the first harmonic, so no rigid motion feels any stress,
// even across the axis. The fluxes are summed as the gas's own are, which conserves angular momentum.
#pragma once

#include "imex/boundary.hpp"

namespace lantern {

/// By ring or by layer, ghosts included.
struct DifferenceWeights {
  const double* below;   // the derivative at a centre, from the difference across its lower face
  const double* above;   // and its upper
  const double* across;  // the derivative at the lower face
  const double* share;   // of this cell, in a value there
};

/// out = base + weight x the divergence of the diffusive fluxes of `in`, whose ghosts include edges.
struct ViscousUpdate {
  using Loop = Stencil;
  using Reads = GasSystem::Reads;
  static constexpr int count = Gas::count, flux_count = count, width = count;
  static constexpr bool needs_many_registers = true, reads_edges = true, tallies_sum = true;
  template <class Site>
  using Values = State<typename Site::Real, count>;

  Geometry geometry;
  Monitor monitor;
  Coefficient viscosity, conductivity;
  double specific_heat;
  DifferenceWeights weights[2];  // along r and z
  const double* face_curvature;  // 1/r at each ring's lower face; 0 on the axis
  const double* chunk_share;     // one over the cells in each ring's chunks
  int filtered_rings;
  double per_angle, per_two_angles;  // 1/(2 tan h) and 1/(2 sin 2h)

  const double* in;
  Blend::Term base;
  double weight;
  double* out;
  SideFlux sides[4];  // none, since the ghosts give every flux

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }
  Reads reads() const {
    Reads result;
    for (int n = 0; n < count; ++n) {
      result.nearby[n] = in + n * layout().size;
      result.own[n] = base.values + n * layout().size;
    }
    return result;
  }

  /// Both faces carry the cell's temperature, and the slopes that their stress needs (see `Carried`).
  template <int axis, class Site>
  LANTERN_INLINE Faces<Values<Site>> faces(const Site& cell) const {
    const auto own = read(cell);
    Values<Site> carried;
    carried[temperature] = motion(own)[temperature];
    LANTERN_UNROLL
    for (int n = 0; n < 2; ++n) {
      const int other = across(axis, n);
      carried[shear + n] = slope(cell, own, along_r + axis, other);
      carried[stretch + n] = slope(cell, own, along_r + other, other);
    }
    return {carried, carried};
  }

  /// Through the cell's lower face. About a symmetry axis a cell is its own neighbour, and `back` is 0.
  template <int axis, int back = -1, class Site, class Real>
  LANTERN_INLINE Values<Site> flux(const Site& site, const State<Real, count>& left,
                                   const State<Real, count>& right) const {
    constexpr int normal = along_r + axis;
    const auto cell = site.located(layout()), below = cell.moved(layout(), axis, back);
    const Real share = axis == axis_theta ? Real(0.5) : lookup(weights[axis % 2].share, axis, cell);
    const auto between = [&](const Real& lower, const Real& upper)
                             LANTERN_INLINE_LAMBDA { return (1.0 - share) * lower + share * upper; };
    // The two half cells lie in series.
    const auto in_series = [&](const Real& lower, const Real& upper) LANTERN_INLINE_LAMBDA {
      return lower * upper * reciprocal(share * upper + (1.0 - share) * lower + tiny);
    };
    Motion<Real> lower = resized<4>(read(site.moved(layout(), axis, back))), upper = resized<4>(read(site));
    const Real shear_viscosity = in_series(viscosity(below) * lower[amount], viscosity(cell) * upper[amount]);
    lower[temperature] = left[temperature];
    upper[temperature] = right[temperature];

    Motion<Real> face, gradient[3] = {Motion<Real>::zero(), Motion<Real>::zero(), Motion<Real>::zero()};
    LANTERN_UNROLL
    for (int n = 0; n < 4; ++n) {
      face[n] = between(lower[n], upper[n]);
      gradient[axis][n] = upper[n] - lower[n];
    }
    if (axis == axis_theta && back != 0 && cell.r < filtered_rings && cell.theta >= 0)
      gradient[axis] = between_chunks(cell, lower, upper, gradient[axis]);
    gradient[axis].scale(axis == axis_theta ? Real(per_angle) : lookup(weights[axis % 2].across, axis, cell));
    LANTERN_UNROLL
    for (int n = 0; n < 2; ++n) {
      const int other = across(axis, n);
      gradient[other][normal] = between(left[shear + n], right[shear + n]);
      gradient[other][along_r + other] = between(left[stretch + n], right[stretch + n]);
    }
    const Real curvature = axis == axis_r ? cell.radial(face_curvature) : geometry.inverse_radius(cell);
    gradient[axis_theta][along_r] = gradient[axis_theta][along_r] - face[along_theta];
    gradient[axis_theta][along_theta] = gradient[axis_theta][along_theta] + face[along_r];
    gradient[axis_theta].scale(curvature);

    const Real mu = select(curvature > 0.0, shear_viscosity, 0.0);
    const Real expansion =
        gradient[axis_r][along_r] + gradient[axis_z][along_z] + gradient[axis_theta][along_theta];
    Values<Site> result = Values<Site>::zero();
    LANTERN_UNROLL
    for (int other = 0; other < 3; ++other)
      result[along_r + other] = -mu * (gradient[axis][along_r + other] + gradient[other][normal]);
    result[normal] = result[normal] + (2.0 / 3) * mu * expansion;
    result[energy] =
        dot(result, face) - in_series(conductivity(below), conductivity(cell)) * gradient[axis][temperature];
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
  template <class Site>
  LANTERN_INLINE Values<Site> symmetric_change(const Site& cell) const {
    const Values<Site> face = faces<axis_theta>(cell).lower;
    Values<Site> change = Values<Site>::zero();
    change[along_r] = flux<axis_theta, 0>(cell, face, face)[along_theta] * geometry.inverse_radius(cell);
    return change;
  }

  template <class Site, class Real>
  LANTERN_INLINE void finish(const Site& cell, const State<Real, count>& change, Tally<Real>& tally) const {
    // All but what crosses the sides cancels.
    tally.sum = tally.sum + select(cell.valid(), change[energy] * geometry.volume(cell), 0.0);

    State<Real, 5> held = fetch_state<count>(cell, Own<0>{}, base.values, layout().size);
    const Real scale = weight / base.weight;
    if (base.conserved) {
      held.add(scale, change);
    } else {
      State<Real, 5> moved = held;
      LANTERN_UNROLL
      for (int n = along_r; n <= along_theta; ++n)
        moved[n] = held[n] + scale * reciprocal(held[amount]) * change[n];
      moved[energy] =
          held[energy] + scale * (change[energy] - 0.5 * (dot(change, held) + dot(change, moved)));
      held = moved;
    }
    store_state(cell, out, layout().size, held);
  }

 private:
  /// The temperature, in place of an amount, and the velocity.
  template <class Real>
  using Motion = State<Real, 4>;
  static constexpr int temperature = amount;

  /// For each of the two axes across a face's: the slope along it of the normal velocity, and of its own.
  enum Carried : int { shear = 1, stretch = 3 };
  LANTERN_INLINE static constexpr int across(int axis, int which) { return (axis + 1 + which) % 3; }

  template <class Site>
  LANTERN_INLINE Values<Site> read(const Site& cell) const {
    return fetch_state<count>(cell, Nearby<0>{}, in, layout().size);
  }

  template <class Site>
  LANTERN_INLINE static typename Site::Real lookup(const double* table, int axis, Site cell) {
    cell.at = cell.z;
    return axis == axis_r ? cell.radial(table) : cell.load(table);
  }

  template <class Real>
  LANTERN_INLINE Motion<Real> motion(const State<Real, count>& state) const {
    Motion<Real> result = resized<4>(state);
    result[temperature] = state[energy] * reciprocal(specific_heat * state[amount]);
    return result;
  }

  /// Of a component of the velocity; along theta, per radian.
  template <class Site, class Real>
  LANTERN_INLINE Real slope(const Site& cell, const State<Real, count>& own, int n, int axis) const {
    if (!layout().active[axis]) return 0.0;
    const Real lower = read(cell.moved(layout(), axis, -1))[n],
               upper = read(cell.moved(layout(), axis, 1))[n];
    if (axis == axis_theta) return per_two_angles * (upper - lower);
    return lookup(weights[axis].below, axis, cell.located(layout())) * (own[n] - lower) +
           lookup(weights[axis].above, axis, cell.located(layout())) * (upper - own[n]);
  }

  /// The axis filter leaves a step between chunks. Taken across one cell, it would diffuse too fast for the
  /// time step; so whatever the differences on either side do not share is spread over a chunk.
  template <class Site, class Real>
  LANTERN_INLINE Motion<Real> between_chunks(const Site& cell, const Motion<Real>& left,
                                             const Motion<Real>& right, const Motion<Real>& step) const {
    const Real share = cell.radial(chunk_share);
    const auto beyond = [&](int by) LANTERN_INLINE_LAMBDA {
      return motion(load_state<count>(cell.moved(layout(), axis_theta, by), in, layout().size));
    };
    const Motion<Real> before = beyond(-2), after = beyond(1);
    // For the first harmonic, each of those is cos 2h times this one.
    const Real rest = (0.5 / geometry.whole_turn.cosine) * (1.0 - share);
    Motion<Real> result = step;
    LANTERN_UNROLL
    for (int n = 0; n < 4; ++n) {
      const Real spread = share * step[n] + rest * ((left[n] - before[n]) + (after[n] - right[n]));
      result[n] = select(share < 1.0, spread, step[n]);
    }
    return result;
  }
};

/// The ghosts beyond the sides. Walls slip and insulate, and at an opening nothing changes outwards; a fixed
/// side has its own velocity and temperature on the face.
struct ViscousGhosts {
  Layout layout;
  double* state;
  SideFaces<GasSystem> sides[4];
  double radius_ratio[2];  // of the ghost to the cell, at r_min and r_max

  LANTERN_INLINE void operator()(std::int64_t face) const {
    int side = 0;
    while (face >= sides[side].faces) face -= sides[side++].faces;
    const int along = side < z_min ? axis_z : axis_r, length = layout.cells[along];
    const auto theta = static_cast<int>(face / length), place = static_cast<int>(face % length);
    const int layer = side % 2 == 1 ? layout.cells[1 - along] - 1 : 0;
    const Cell cell =
        Cell::in(layout, along == axis_z ? layer : place, along == axis_z ? place : layer, theta);
    const State<double, 5> ghost = beyond(cell, side);
    store_state(outside(cell, side), state, layout.size, ghost);

    // An edge's ghost continues both of those beside it.
    for (int end = z_min; end <= z_max && along == axis_z; ++end) {
      if (sides[end].faces == 0 || place != (end == z_max ? length - 1 : 0)) continue;
      State<double, 5> edge = beyond(cell, end);
      edge.add(1.0, ghost);
      edge.add(-1.0, load_state<Gas::count>(cell, state, layout.size));
      store_state(outside(outside(cell, side), end), state, layout.size, edge);
    }
  }

 private:
  LANTERN_INLINE Cell outside(const Cell& cell, int side) const {
    return cell.moved(layout, side / 2, side % 2 == 1 ? 1 : -1);
  }

  LANTERN_INLINE State<double, 5> beyond(const Cell& cell, int side) const {
    State<double, 5> ghost = load_state<Gas::count>(cell, state, layout.size);
    if (sides[side].given == nullptr) return ghost;  // on the axis, where it has no weight
    const bool radial = side < z_min;
    const GasFace& face = sides[side].at(std::int64_t{cell.theta} * layout.cells[radial ? axis_z : axis_r] +
                                         (radial ? cell.z : cell.r));
    if (face.rule == FaceRule::fixed) {
      for (int n = along_r; n <= along_theta; ++n) ghost[n] = 2 * face.surface[n] - ghost[n];
      ghost[energy] = 2 * ghost[amount] * face.surface[energy] / face.surface[amount] - ghost[energy];
      return ghost;
    }
    if (radial) ghost[along_theta] *= radius_ratio[side];
    if (face.rule == FaceRule::mirror) ghost[radial ? along_r : along_z] *= -1;
    return ghost;
  }
};

}  // namespace lantern
