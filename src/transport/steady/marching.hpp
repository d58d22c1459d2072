// The steady M1 solver's work in each cell. The explicit stage leaves its fluxes' term L(U) in `change`;
// these add the sources S(U), and move the state towards L + S = 0. Rates are per metre that light travels.
#pragma once

#include "imex/boundary.hpp"
#include "physics/opacity.hpp"

namespace lantern::m1 {

/// No single step takes E below this share of what it was.
inline constexpr double least_kept = 0.3;

/// The primitive state, with |F| <= cE, after as much of a change as leaves E above `kept` times what it was.
template <class Real>
LANTERN_INLINE State<Real, 4> after_change(State<Real, 4> held, const State<Real, 4>& change, Real kept) {
  const Real spare = (1.0 - kept) * held[amount] + tiny;
  held.add(spare * reciprocal(larger(-change[amount], spare)), change);
  held[amount] = larger(held[amount], least_light);
  held.scale_vector(inverse_root(larger(dot(held, held) * (1 + 2e-13), square(held[amount]))));
  return held;
}

/// A cell's face in a side's arrays, or -1 if it is not on that side of the rank's box.
LANTERN_INLINE std::int64_t face_beside(const Layout& layout, const Cell& cell, int side) {
  const int axis = side / 2;
  if (!cell.is_at(axis, side % 2 * (layout.cells[axis] - 1))) return -1;
  return std::int64_t{cell.theta} * layout.cells[1 - axis] + (axis == axis_r ? cell.z : cell.r);
}

/// Over the cell's volume.
LANTERN_INLINE double area_towards(const Geometry& geometry, const Cell& cell, int side) {
  return side / 2 == axis_r ? geometry.radial_area(cell, side % 2 == 1) : geometry.axial_area(cell);
}

/// Coefficients, one group after another.
struct Matter {
  Geometry geometry;
  Monitor monitor;
  int groups;
  const double *free_path, *absorption, *emission;
  /// Null unless gas in equilibrium gives back what it absorbs, which the groups share in proportion to this.
  const double* glow;
  double radial_share;  // 0 for a single ring between mirrors, where only F_r feels its width
  double least_rate;    // keeps the step finite where nothing varies

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }
  LANTERN_INLINE Cell cell_at(std::int64_t index) const { return cell_of(layout(), layout().box(), index); }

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

  /// Cells crossed per metre. Narrow cells at the axis take short steps, in place of the filter.
  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE Real crossing_rate(const Site& cell, double radial) const {
    const double turning = layout().active[axis_theta] ? geometry.turn_scalar : 0;
    return radial * geometry.radial_area(cell, true) + geometry.axial_area(cell) +
           turning * geometry.inverse_radius(cell) + least_rate;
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

  /// L + S of the energy equation.
  template <class Site, class Real>
  LANTERN_INLINE Real residual(const double* state, const double* change, const Site& cell, int group,
                               const Real& given_back) const {
    const Real own = of_group(change, cell, group * Light::count) + of_group(emission, cell, group) -
                     of_group(absorption, cell, group) * of_group(state, cell, group * Light::count);
    return glow != nullptr ? own + given_back * of_group(glow, cell, group) : own;
  }
};

/// One stage: a step from `state` of `size` times each cell's own crossing time, implicit in the sources.
struct March : Matter {
  using Loop = EachCell;

  double size;
  const double *state, *change;
  double* out;

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& /*tally*/) const {
    const Real rate = crossing_rate(cell, radial_share) * (1 / size),
               radial_rate = crossing_rate(cell, 1) * (1 / size);
    Real given_back = recycled(state, cell);
    if (glow != nullptr) {
      // The groups are joined by a matrix of rank one.
      Real absorbed = 0.0, escaping = tiny;
      for (int g = 0; g < groups; ++g) {
        const Real length = reciprocal(rate + of_group(absorption, cell, g));
        absorbed =
            absorbed + of_group(absorption, cell, g) * length * residual(state, change, cell, g, given_back);
        escaping = escaping + of_group(glow, cell, g) * length * rate;
      }
      given_back = given_back + absorbed * reciprocal(escaping);
    }

    for (int g = 0; g < groups; ++g) {
      const State<Real, 4> held = Light::conserved(light(state, cell, g));
      const Real length = reciprocal(rate + of_group(absorption, cell, g));
      const Real drag = reciprocal(of_group(free_path, cell, g));
      State<Real, 4> move = light(change, cell, g);
      move[amount] = length * residual(state, change, cell, g, given_back);
      for (int n = along_r; n <= along_theta; ++n)
        move[n] = (move[n] - drag * held[n]) * reciprocal((n == along_r ? radial_rate : rate) + drag);
      put(out, cell, g, after_change(held, move, least_kept * length * rate));
    }
  }
};

/// What some groups leave unbalanced in each cell, and what that is compared with. Arrays are dense.
struct Budget : Matter {
  enum Term : int { unsigned_residual, signed_residual, leaving, entering, emitted, traffic, terms };

  SideFaces<LightSystem> sides[4];  // the first group's
  const double *state, *change;
  const double* source;  // may be null
  const double* misfit;  // the residual that lagging coefficients hide, then the gas's emission; may be null
  double* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_at(index);
    auto sums = State<double, terms>::zero();
    const double given_back = recycled(state, cell), rate = crossing_rate(cell, radial_share);
    for (int g = 0; g < groups; ++g) {
      const double own = residual(state, change, cell, g, given_back),
                   held = of_group(state, cell, g * Light::count);
      const double supply = magnitude(of_group(emission, cell, g)) +
                            (source != nullptr ? magnitude(of_group(source, cell, g)) : 0);
      const double path = of_group(free_path, cell, g);
      sums[unsigned_residual] += magnitude(own);
      sums[signed_residual] += own;
      sums[emitted] += supply;
      // Every term of the residual is rounded in proportion to this. Light that is all but none counts as
      // none.
      sums[traffic] +=
          supply + (held + 1e-70) * (of_group(absorption, cell, g) + rate * path / (path + 1 / rate));
    }
    if (misfit != nullptr) {
      sums[unsigned_residual] += cell.load(misfit);
      sums[emitted] += cell.load(misfit + layout().size);
    }
    LANTERN_UNROLL
    for (int side = 0; side < 4; ++side) {
      const std::int64_t face = face_beside(layout(), cell, side);
      for (int g = 0; g < groups && face >= 0 && sides[side].given != nullptr; ++g) {
        const double power =
            area_towards(geometry, cell, side) * sides[side].net_flux[g * sides[side].faces + face];
        sums[leaving] += larger(power, 0);
        sums[entering] += larger(-power, 0);
      }
    }
    for (int n = 0; n < terms; ++n) out[n * layout().box().cells() + index] = geometry.volume(cell) * sums[n];
  }
};

/// Marching is slow wherever light diffuses. So E is corrected by the diffusion that its residual would
/// drive, in `count` groups from `first` together, which keep their shares.
struct Correction : Matter {
  enum Part : int { sink = 3, source, parts };  // after the three conductances

  int first, count;
  double* state;
  double* system;  // dense

  LANTERN_INLINE double& part(int n, std::int64_t index) const {
    return system[n * layout().box().cells() + index];
  }
  LANTERN_INLINE double total_energy(const Cell& cell) const {
    double total = 0;
    for (int g = first; g < first + count; ++g) total += of_group(state, cell, g * Light::count);
    return total;
  }
};

struct PoseCorrection : Correction {
  SideFaces<LightSystem> sides[4];
  const double* change;
  double longest;  // mean free path
  double leak;     // per metre, from a sealed box

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_at(index);
    const double volume = geometry.volume(cell), total = total_energy(cell),
                 given_back = recycled(state, cell);
    auto sums = State<double, parts>::zero();
    sums[sink] = leak;
    for (int g = first; g < first + count; ++g) {
      const double share = of_group(state, cell, g * Light::count) / total,
                   path = of_group(free_path, cell, g);
      sums[source] += residual(state, change, cell, g, given_back);
      if (glow == nullptr) sums[sink] += share * of_group(absorption, cell, g);
      for (int axis = 0; axis < 3; ++axis) {
        if (!layout().active[axis]) continue;
        // The mean of the paths, as in the fluxes' transparency.
        const double beyond = of_group(free_path, cell.moved(layout(), axis, -1), g);
        const double turning = geometry.turn_scalar * geometry.inverse_radius(cell);
        const double nearness = axis == axis_theta
                                    ? square(turning)
                                    : area_towards(geometry, cell, 2 * axis) / geometry.spacing(cell, axis);
        sums[axis] += share * nearness * smaller(0.5 * (path + beyond), longest) / 3;
      }
      LANTERN_UNROLL
      for (int side = 0; side < 4; ++side) {
        const std::int64_t face = face_beside(layout(), cell, side);
        if (face < 0 || sides[side].given == nullptr) continue;
        // Marshak's condition and half of the cell, in series.
        const LightFace& given = sides[side].at(face);
        const double taken = given.rule == FaceRule::mirror  ? 0
                             : given.rule == FaceRule::fixed ? 1
                                                             : given.wall.emissivity;
        const double resistance = 4 + taken * (1.5 * geometry.width(cell, side / 2) / path - 2);
        sums[sink] += share * area_towards(geometry, cell, side) * taken / resistance;
      }
    }
    for (int n = 0; n < parts; ++n) part(n, index) = volume * sums[n];
  }
};

/// It fades out in beams and in thin gas, where light does not diffuse.
struct ApplyCorrection : Correction {
  double thin;  // mean free path

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_at(index);
    const double rise = larger(part(source, index) / total_energy(cell), least_kept - 1);
    for (int g = first; g < first + count; ++g) {
      State<double, 4> own = light(state, cell, g);
      const double factor =
          1 + rise * (1 - dot(own, own)) / (1 + square(of_group(free_path, cell, g) / thin));
      own[amount] = larger(own[amount] * factor, least_light);
      if (factor > 2) own.scale_vector(2 / factor);
      put(state, cell, g, own);
    }
  }
};

/// Between the stored light and a flat vector of E and F / c, with the lagging opacity last if there is one.
struct Flatten : Matter {
  enum class Way { gather, weigh, adopt };

  Way way;
  double *state, *lagging, *flat;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_at(index), dense{0, 0, 0, index};
    const std::int64_t cells = layout().box().cells();
    for (int g = 0; g < groups; ++g) {
      double* own = flat + g * Light::count * cells;
      const State<double, 4> held = Light::conserved(light(state, cell, g));
      if (way == Way::adopt) {
        State<double, 4> change = load_state<Light::count>(dense, own, cells);
        change.add(-1.0, held);
        put(state, cell, g, after_change(held, change, least_kept));
      } else {
        const double weight = root(geometry.volume(cell) * crossing_rate(cell, radial_share));
        store_state(dense, own, cells,
                    way == Way::gather ? held : State<double, 4>{{weight, weight, weight, weight}});
      }
    }
    if (lagging == nullptr) return;
    double& last = flat[groups * Light::count * cells + index];
    way == Way::adopt ? cell.store(lagging, last) : void(last = way == Way::gather ? cell.load(lagging) : 0);
  }
};

struct Rescale : Matter {
  double factors[wsgg_groups];
  double* state;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_at(index);
    for (int g = 0; g < groups; ++g) {
      State<double, 4> own = light(state, cell, g);
      own[amount] *= factors[g];
      put(state, cell, g, own[amount] >= least_light ? own : State<double, 4>{{least_light, 0, 0, 0}});
    }
  }
};

/// An array times the cells' volumes, dense.
struct Contents : Matter {
  const double* density;
  double* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_at(index);
    out[index] = cell.load(density) * geometry.volume(cell);
  }
};

}  // namespace lantern::m1
