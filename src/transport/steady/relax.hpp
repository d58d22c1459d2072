// The steady solver's work in each cell of one grid. Transport leaves its term L(U) in `change`; these add
// the sources S(U), and move the state towards L + S = 0. Rates are per metre that light travels. The finest
// grid holds primitive states, and the coarser ones corrections to conserved states.
#pragma once

#include "imex/boundary.hpp"
#include "physics/opacity.hpp"

namespace lantern {

/// No single step takes E below this share of what it was.
inline constexpr double least_kept = 0.3;

/// The primitive state after as much of a change as leaves E above `kept` times what it was. It keeps |F| <=
/// cE too. Linear light needs neither bound.
template <class Real>
LANTERN_INLINE State<Real, 4> after_change(const Light& light, State<Real, 4> held,
                                           const State<Real, 4>& change, Real kept) {
  if (light.is_linear) {
    held.add(1.0, change);
    return linear_light::primitive(held);
  }
  const Real spare = (1.0 - kept) * held[amount] + tiny;
  held.add(spare * reciprocal(larger(-change[amount], spare)), change);
  held[amount] = larger(held[amount], least_light);
  held.scale_vector(inverse_root(larger(dot(held, held) * (1 + 2e-13), square(held[amount]))));
  return held;
}

/// The matter on one grid. Arrays hold one group after another.
struct Matter {
  Geometry geometry;
  Monitor monitor;
  Light physics;
  int groups;
  const double *free_path, *absorption;
  const double* emission;  // null on coarser grids
  /// Null unless gas in equilibrium gives back what it absorbs, which the groups share in proportion to this.
  const double* glow;

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }
  LANTERN_INLINE void prefetch(const Cell& /*cell*/) const {}
  LANTERN_INLINE bool is_finest() const { return emission != nullptr; }

  template <class Site>
  LANTERN_INLINE auto of_group(const double* values, const Site& cell, int group) const {
    return cell.load(values + group * layout().size);
  }
  template <class Site>
  LANTERN_INLINE auto light(const double* values, const Site& cell, int group) const {
    return load_state<Light::count>(cell, values + group * Light::count * layout().size, layout().size);
  }
  template <class Site, class Real>
  LANTERN_INLINE void put(double* values, const Site& cell, int group, const State<Real, 4>& state) const {
    store_state(cell, values + group * Light::count * layout().size, layout().size, state);
  }

  /// What the gas gives back, per unit of glow.
  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE Real recycled(const double* state, const Site& cell) const {
    if (glow == nullptr) return 0.0;
    Real absorbed = 0.0, total = tiny;
    for (int g = 0; g < groups; ++g) {
      absorbed = absorbed + of_group(absorption, cell, g) * of_group(state, cell, g * Light::count);
      total = total + of_group(glow, cell, g);
    }
    return absorbed * reciprocal(total);
  }

  template <class Site, class Real>
  LANTERN_INLINE State<Real, 4> sources(const Site& cell, int group, const State<Real, 4>& held,
                                        const Real& given_back) const {
    State<Real, 4> result = held;
    result.scale_vector(-reciprocal(of_group(free_path, cell, group)));
    result[amount] = -of_group(absorption, cell, group) * held[amount];
    if (is_finest()) result[amount] = result[amount] + of_group(emission, cell, group);
    if (glow != nullptr) result[amount] = result[amount] + given_back * of_group(glow, cell, group);
    return result;
  }
};

/// The whole residual L + S, in place of L.
struct Defect : Matter {
  using Loop = EachCell;

  const double* state;
  double* change;

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& /*tally*/) const {
    const Real given_back = recycled(state, cell);
    for (int g = 0; g < groups; ++g) {
      const State<Real, 4> own = light(state, cell, g);
      State<Real, 4> defect = light(change, cell, g);
      defect.add(1.0, sources(cell, g, is_finest() ? Light::conserved(own) : own, given_back));
      if (is_finest() && !physics.is_linear) {
        // A push beyond |F| = cE is never answered, and must not be handed to a coarser grid.
        const Real beyond =
            select(dot(own, own) > 0.998, larger(dot(own, defect) - defect[amount], 0.0), 0.0);
        for (int n = along_r; n <= along_theta; ++n) defect[n] = defect[n] - beyond * own[n];
      }
      put(change, cell, g, defect);
    }
  }
};

/// Crossings per metre of travel, which set each cell's own pseudo-time step.
struct Crossings {
  double radial_share;  // 0 for a single ring between mirrors, where only F_r feels its width
  double finest;        // cells narrower than this in theta count as this wide; see RingSpread
  double least;         // for the flux, so that its step is finite

  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE Real turning(const Geometry& geometry, const Site& cell) const {
    return (geometry.layout.active[axis_theta] ? geometry.turn_scalar : 0) * geometry.inverse_radius(cell);
  }
  /// By component of the flux; the amount's place holds their sum.
  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE State<Real, 4> operator()(const Geometry& geometry, const Site& cell) const {
    State<Real, 4> rate{{0.0, radial_share * geometry.radial_area(cell, true), geometry.axial_area(cell),
                         smaller(turning(geometry, cell), 1 / finest)}};
    rate[amount] = rate[along_r] + rate[along_z] + rate[along_theta] + least;
    return rate;
  }
};

/// A cell's face on a side, in that side's table.
LANTERN_INLINE std::int64_t face_of(const Layout& layout, const Cell& cell, int axis) {
  return std::int64_t{cell.theta} * layout.cells[1 - axis] + (axis == axis_r ? cell.z : cell.r);
}

/// The crossings that E feels, which are fewer where opaque cells or shiny walls hold it in.
struct Leak : Matter {
  Crossings crossings;
  const double* emissivity[4];  // by side and face; null where the cells go on, and negative for a mirror
  double least;
  double thick;  // a face between opaque cells is 1/(1 + thick tau) open
  double* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_of(layout(), layout().box(), index);
    const State<double, 4> rates = crossings(geometry, cell);
    for (int g = 0; g < groups; ++g) {
      double sum = least;
      LANTERN_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        const double rate = rates[along_r + axis];
        if (rate != 0)
          sum += 0.5 * rate * (openness(cell, g, axis, 0, rate) + openness(cell, g, axis, 1, rate));
      }
      cell.store(out + g * layout().size, sum);
    }
  }

 private:
  LANTERN_INLINE double openness(const Cell& cell, int group, int axis, int upper, double rate) const {
    const double own = of_group(free_path, cell, group);
    const double width = axis == axis_theta ? 1 / rate : geometry.width(cell, axis);
    if (axis != axis_theta && cell.is_at(axis, upper * (layout().cells[axis] - 1)) &&
        emissivity[2 * axis + upper] != nullptr) {
      const double absorbed = layout().cells[axis] > 1
                                  ? 1
                                  : larger(emissivity[2 * axis + upper][face_of(layout(), cell, axis)], 0);
      return absorbed * own / (own + absorbed * 0.6 * width);
    }
    const double paths = own + of_group(free_path, cell.moved(layout(), axis, 2 * upper - 1), group);
    return paths / (paths + 2 * thick * width);
  }
};

/// Near the axis, a cell's own step would be as short as the cell is narrow, and r and z would hardly be
/// smoothed. There each wave round the ring gets the step that suits it: the cell takes its own short one,
/// and the rest of a full step is spread along the ring.
struct RingSpread {
  /// For waves, for diffusion, and for F_r and F_z, which only drift round the ring.
  enum Kind : int { thin, thick, across, kinds };
  static constexpr double slower_across = 8;  // how much slower than waves that drift must be

  Layout layout;  // of `values`, whose rings reach past the rank's own cells
  double* values = nullptr;
  const double* weights;  // (distance, kind, ring)
  const int* reach;       // by ring, never rising
  std::int64_t pitch;

  template <class Site>
  LANTERN_INLINE Site place(Site cell, int turned) const {
    cell.at = layout.at(cell.r, cell.z, cell.theta + turned);
    return cell;
  }
  LANTERN_INLINE double* group(int g) const { return values + g * Light::count * layout.size; }

  template <class Site, class Real>
  LANTERN_INLINE State<Real, 4> operator()(const Site& cell, int g, const Real& thinness,
                                           const Real& stillness) const {
    auto sum = State<Real, 4>::zero();
    for (int turned = -reach[cell.r]; turned <= reach[cell.r]; ++turned) {
      const double* row = weights + kinds * pitch * (turned < 0 ? -turned : turned);
      const Real wave = cell.radial(row + thin * pitch), diffusion = cell.radial(row + thick * pitch);
      const Real drift = wave + stillness * (cell.radial(row + across * pitch) - wave);
      const auto other = load_state<Light::count>(place(cell, turned), group(g), layout.size);
      sum[amount] = sum[amount] + (diffusion + thinness * (wave - diffusion)) * other[amount];
      sum[along_r] = sum[along_r] + drift * other[along_r];
      sum[along_z] = sum[along_z] + drift * other[along_z];
      sum[along_theta] = sum[along_theta] + wave * other[along_theta];
    }
    return sum;
  }
};

/// One stage of the smoother: a step from `state` of `size` crossing times, implicit in the sources.
struct Relax : Matter {
  using Loop = EachCell;
  enum class Part { wide_rings, before_spreading, narrow_rings };

  Part part;
  Crossings crossings;
  RingSpread spread;
  double size;
  const double *leak, *state, *change;
  const double* shape;  // F/(cE) for the wave speeds, ghosts and all
  double* out;

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& /*tally*/) const {
    const Real given_back = recycled(state, cell);
    Real more_given_back = 0.0;
    if (glow != nullptr && part != Part::before_spreading) {
      // The groups are joined by a matrix of rank one.
      Real absorbed = 0.0, escaping = tiny;
      for (int g = 0; g < groups; ++g) {
        const Step<Real> own = step(cell, g, given_back);
        absorbed = absorbed + of_group(absorption, cell, g) * own.length[amount] * own.residual[amount];
        escaping = escaping + of_group(glow, cell, g) * own.length[amount] * own.outflow;
      }
      more_given_back = absorbed * reciprocal(escaping);
    }

    for (int g = 0; g < groups; ++g) {
      Step<Real> own = step(cell, g, given_back);
      if (part == Part::before_spreading) {
        for (int n = 0; n < Light::count; ++n) own.residual[n] = own.residual[n] * own.root_of_rest[n];
        store_state(spread.place(cell, 0), spread.group(g), spread.layout.size, own.residual);
        continue;
      }
      if (glow != nullptr)
        own.residual[amount] = own.residual[amount] + more_given_back * of_group(glow, cell, g);
      State<Real, 4> move = part == Part::narrow_rings ? spread(cell, g, own.thinness, stillness(cell, g))
                                                       : State<Real, 4>::zero();
      for (int n = 0; n < Light::count; ++n)
        move[n] = own.root_of_rest[n] * move[n] + own.length[n] * own.residual[n];
      if (is_finest()) {
        move = after_change(physics, own.held, move, least_kept * own.length[amount] * own.outflow);
      } else {
        move.add(1.0, own.held);
      }
      put(out, cell, g, move);
    }
  }

 private:
  template <class Real>
  struct Step {
    State<Real, 4> held, residual, length, root_of_rest;
    Real outflow, thinness;  // 1/length without the sources, for E; and that over the same for the flux
  };

  /// 1 where F_r and F_z drift round the ring slowly enough for RingSpread::across, and 0 at the speed of
  /// waves.
  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE Real stillness(const Site& cell, int group) const {
    const State<Real, 4> f = light(shape, cell, group);
    const Real drift = physics.closure.anisotropy() * (magnitude(f[along_theta]) + dot(f, f)) + 1e-3;
    return larger(smaller((MomentClosure::wave_spread(0.0) * reciprocal(drift) - 1.0) *
                              (1 / (RingSpread::slower_across - 1)),
                          1.0),
                  0.0);
  }

  template <class Site, class Real>
  LANTERN_INLINE Step<Real> step(const Site& cell, int group, const Real& given_back) const {
    Step<Real> own;
    const State<Real, 4> stored = light(state, cell, group), rate = crossings(geometry, cell);
    own.held = is_finest() ? Light::conserved(stored) : stored;
    own.residual = light(change, cell, group);
    own.residual.add(1.0, sources(cell, group, own.held, given_back));

    Real waves = crossings.least, drift = 0.0;
    LANTERN_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const double* f = shape + (Light::count * group + along_r + axis) * layout().size;
      const std::int64_t next = layout().active[axis] ? layout().step(axis) : 0;
      const Real along = smaller(larger(magnitude(cell.load(f)), larger(magnitude(cell.load(f - next)),
                                                                        magnitude(cell.load(f + next)))),
                                 physics.closure.anisotropy());
      waves = waves + rate[along_r + axis] * (along + MomentClosure::wave_spread(along));
      drift = drift + rate[along_r + axis] * along;
    }
    own.thinness = (drift + (waves - drift) * of_group(leak, cell, group) * reciprocal(rate[amount])) *
                   reciprocal(waves);
    own.outflow = own.thinness * waves * (1 / size);
    const Real drag = reciprocal(of_group(free_path, cell, group)) + waves * (1 / size);
    State<Real, 4> stiffness{{own.outflow + of_group(absorption, cell, group), drag, drag, drag}};
    stiffness[along_r] = drag + (1 - crossings.radial_share) / size * geometry.radial_area(cell, true);

    own.root_of_rest = State<Real, 4>::zero();
    if (part == Part::wide_rings) {
      for (int n = 0; n < Light::count; ++n) own.length[n] = reciprocal(stiffness[n]);
      return own;
    }
    const Real turning = crossings.turning(geometry, cell), narrowness = turning * crossings.finest;
    const Real extra =
        larger(turning - 1 / crossings.finest, 0.0) * (2 / size) * waves * reciprocal(rate[amount]);
    const Real open = smaller(own.thinness, 1.0) * narrowness;
    const Real extra_outflow = extra * open * reciprocal(1.0 + open - smaller(own.thinness, 1.0));
    own.outflow = own.outflow + extra_outflow;
    for (int n = 0; n < Light::count; ++n) {
      const Real added = n == amount ? extra_outflow : extra;
      own.length[n] = reciprocal(stiffness[n] + added);
      own.root_of_rest[n] = root(added * own.length[n] * reciprocal(stiffness[n]) + tiny);
    }
    return own;
  }
};

/// Moves the finest grid's state towards a proposed conserved one.
struct Adopt : Matter {
  using Loop = EachCell;

  const double* proposed;
  double* state;

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& /*tally*/) const {
    for (int g = 0; g < groups; ++g) {
      const State<Real, 4> held = Light::conserved(light(state, cell, g));
      State<Real, 4> change = light(proposed, cell, g);
      change.add(-1.0, held);
      put(state, cell, g, after_change(physics, held, change, Real(least_kept)));
    }
  }
};

/// Multiplies each group's light by a factor. Where none is left the cell is dark, and a negative E is
/// floored.
struct Rescale : Matter {
  using Loop = EachCell;

  double factors[wsgg_groups];
  double* state;

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& /*tally*/) const {
    for (int g = 0; g < groups; ++g) {
      State<Real, 4> own = light(state, cell, g);
      own[amount] = own[amount] * factors[g];
      const auto negative = own[amount] < 0.0;
      State<Real, 4> floored = own;
      floored.scale_vector(own[amount] * (1 / least_light));
      floored[amount] = least_light;
      monitor.count(negative_energy, cell, negative);
      own.replace(!(own[amount] >= least_light), {{least_light, 0.0, 0.0, 0.0}});
      own.replace(negative, floored);
      put(state, cell, g, own);
    }
  }
};

}  // namespace lantern
