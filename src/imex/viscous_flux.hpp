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
  using Loop = EachCell;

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

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }
  LANTERN_INLINE void prefetch(const Cell& /*cell*/) const {}

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& tally) const {
    State<Real, 5> change = State<Real, 5>::zero();
    const Centre<Real> own = centre(cell);
    cross<axis_r>(cell, own, change);
    if (layout().active[axis_z]) cross<axis_z>(cell, own, change);
    cross<axis_theta>(cell, own, change);
    // All but what crosses the sides cancels.
    tally.sum = tally.sum + select(cell.valid(), change[energy] * geometry.volume(cell), 0.0);

    State<Real, 5> held = load_state<Gas::count>(cell, base.values, layout().size);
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

  template <class Real>
  struct Centre {
    Motion<Real> motion;
    Motion<Real> slopes[3];  // of the velocity's components; along theta, per radian
    Real shear_viscosity, conductivity;
  };

  /// Along an axis where nothing varies, a cell is its own neighbour.
  template <class Site>
  LANTERN_INLINE Site next(const Site& cell, int axis, int by) const {
    return cell.moved(layout(), axis, layout().active[axis] ? by : 0);
  }

  template <class Site>
  LANTERN_INLINE static typename Site::Real lookup(const double* table, int axis, Site cell) {
    cell.at = cell.z;
    return axis == axis_r ? cell.radial(table) : cell.load(table);
  }

  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE Motion<Real> motion(const Site& cell) const {
    Motion<Real> result = load_state<4>(cell, in, layout().size);
    result[temperature] = cell.load(in, energy, layout().size) * reciprocal(specific_heat * result[amount]);
    return result;
  }

  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE Motion<Real> slope(const Site& cell, const Motion<Real>& own, int axis) const {
    Motion<Real> result = Motion<Real>::zero();
    if (!layout().active[axis]) return result;
    const Site below = cell.moved(layout(), axis, -1), above = cell.moved(layout(), axis, 1);
    LANTERN_UNROLL
    for (int n = along_r; n <= along_theta; ++n) {
      const Real lower = below.load(in, n, layout().size), upper = above.load(in, n, layout().size);
      result[n] = axis == axis_theta ? per_two_angles * (upper - lower)
                                     : lookup(weights[axis % 2].below, axis, cell) * (own[n] - lower) +
                                           lookup(weights[axis % 2].above, axis, cell) * (upper - own[n]);
    }
    return result;
  }

  /// Without the slope along `skipped`, which would reach too far.
  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE Centre<Real> centre(const Site& cell, int skipped = -1) const {
    Centre<Real> result;
    result.motion = motion(cell);
    LANTERN_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      result.slopes[axis] = axis == skipped ? Motion<Real>::zero() : slope(cell, result.motion, axis);
    result.shear_viscosity = viscosity(cell) * cell.load(in);
    result.conductivity = conductivity(cell);
    return result;
  }

  template <int axis, class Site, class Real>
  LANTERN_INLINE void cross(const Site& cell, const Centre<Real>& own, State<Real, 5>& change) const {
    const Site below = next(cell, axis, -1), above = next(cell, axis, 1);
    const State<Real, 5> lower = flux<axis>(cell, centre(below, axis), own);
    add_flux_and_stress<axis, 0>(geometry, cell, lower, change);
    add_flux_and_stress<axis, 1>(geometry, cell, flux<axis>(above, own, centre(above, axis)), change);
  }

  /// Through the cell's lower face.
  template <int axis, class Site, class Real>
  LANTERN_INLINE State<Real, 5> flux(const Site& cell, const Centre<Real>& left,
                                     const Centre<Real>& right) const {
    constexpr int normal = along_r + axis;
    const Real share = axis == axis_theta ? Real(0.5) : lookup(weights[axis % 2].share, axis, cell);
    const auto between = [&](Motion<Real> lower, const Motion<Real>& upper) LANTERN_INLINE_LAMBDA {
      lower.scale(1.0 - share);
      lower.add(share, upper);
      return lower;
    };
    // The two half cells lie in series.
    const auto in_series = [&](const Real& lower, const Real& upper) LANTERN_INLINE_LAMBDA {
      return lower * upper * reciprocal(share * upper + (1.0 - share) * lower + tiny);
    };
    const Motion<Real> face = between(left.motion, right.motion);
    Motion<Real> gradient[3];
    LANTERN_UNROLL
    for (int other = 0; other < 3; ++other)
      gradient[other] = between(left.slopes[other], right.slopes[other]);
    gradient[axis] = right.motion;
    gradient[axis].add(-1.0, left.motion);
    if (axis == axis_theta && cell.r < filtered_rings)
      gradient[axis] = between_chunks(cell, left.motion, right.motion, gradient[axis]);
    gradient[axis].scale(axis == axis_theta ? Real(per_angle) : lookup(weights[axis % 2].across, axis, cell));

    const Real curvature = axis == axis_r ? cell.radial(face_curvature) : geometry.inverse_radius(cell);
    gradient[axis_theta][along_r] = gradient[axis_theta][along_r] - face[along_theta];
    gradient[axis_theta][along_theta] = gradient[axis_theta][along_theta] + face[along_r];
    gradient[axis_theta].scale(curvature);

    const Real mu = select(curvature > 0.0, in_series(left.shear_viscosity, right.shear_viscosity), 0.0);
    const Real expansion =
        gradient[axis_r][along_r] + gradient[axis_z][along_z] + gradient[axis_theta][along_theta];
    State<Real, 5> result = State<Real, 5>::zero();
    LANTERN_UNROLL
    for (int other = 0; other < 3; ++other)
      result[along_r + other] = -mu * (gradient[axis][along_r + other] + gradient[other][normal]);
    result[normal] = result[normal] + (2.0 / 3) * mu * expansion;
    result[energy] =
        dot(result, face) - in_series(left.conductivity, right.conductivity) * gradient[axis][temperature];
    return result;
  }

  /// The axis filter leaves a step between chunks. Taken across one cell, it would diffuse too fast for the
  /// time step; so whatever the differences on either side do not share is spread over a chunk.
  template <class Site, class Real>
  LANTERN_INLINE Motion<Real> between_chunks(const Site& cell, const Motion<Real>& left,
                                             const Motion<Real>& right, const Motion<Real>& step) const {
    const Real share = cell.radial(chunk_share);
    // For the first harmonic, each of those is cos 2h times this one.
    const Motion<Real> before = motion(cell.moved(layout(), axis_theta, -2)),
                       after = motion(cell.moved(layout(), axis_theta, 1));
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
