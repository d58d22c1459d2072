// The sides of the domain. For each face on one, this leaves a value for the slope in the inner ghost cell,
// and the flux through the face in the outer one, where the sweep picks it up.
#pragma once

#include <type_traits>

#include "physics/wall.hpp"
#include "solver/kernels/sweep.hpp"

namespace lantern {

enum class FaceRule : int { mirror, surface, opening, fixed };

/// One side over this rank's faces, laid out (theta, z) or (theta, r).
struct SideFaces {
  /// The rows of `table`. `level` is light's a T^4, or gas's internal energy outside an opening (negative if
  /// free). The two ghost states of a fixed side come last, the inner one first.
  enum Row : int { rule, emissivity, level, outside };

  const double* table = nullptr;  // null where the rank has no such side
  double* net_flux;               // of energy, outwards; in light's units for light
  double* lost;                   // its running integral over time
  std::int64_t faces;

  LANTERN_INLINE double operator()(int row, std::int64_t face) const { return table[row * faces + face]; }
};

/// What lies across the axis from the innermost ring.
enum class AxisRule : int { none, mirror, opposite, between };

template <class System>
struct Boundary : Fluxes<System> {
  using Base = Fluxes<System>;
  using Base::count, Base::geometry, Base::layout, Base::system;
  using Values = State<double, count>;
  static constexpr bool is_light = std::is_same_v<System, LightSystem>;

  double* state;      // the same array as `in`
  double* free_path;  // light's
  const double* gas;  // where it flows, and so carries light out
  SideFaces sides[4];
  AxisRule axis_rule;
  double duration;  // the weight of this stage's flux in `lost`

  /// One for each line of cells that runs from side to side.
  std::int64_t lines() const { return lines_along(axis_r) + lines_along(axis_z); }

  LANTERN_INLINE void operator()(std::int64_t line) const {
    line < lines_along(axis_r) ? close<axis_r>(line) : close<axis_z>(line - lines_along(axis_r));
  }

 private:
  LANTERN_INLINE std::int64_t lines_along(int axis) const {
    const bool bounded =
        sides[2 * axis].table || sides[2 * axis + 1].table || (axis == axis_r && axis_rule != AxisRule::none);
    return bounded ? std::int64_t{layout().cells[axis_theta]} * layout().cells[1 - axis] : 0;
  }

  LANTERN_INLINE Values read(const Cell& cell) const { return load_state<count>(cell, state, layout().size); }
  LANTERN_INLINE void write(const Cell& cell, const Values& values) const {
    store_state(cell, state, layout().size, values);
  }

  /// Both ghosts come before either flux, since a line of one cell needs both for its slope.
  template <int axis>
  LANTERN_INLINE void close(std::int64_t face) const {
    const Cell first = cell_of(layout(), layout().box().with(axis, 0, 1), face);
    const Cell last = first.moved(layout(), axis, layout().cells[axis] - 1);
    if (axis == axis_r && axis_rule != AxisRule::none) cross_axis(first);
    for (int pass = 0; pass < 4; ++pass) {
      const bool upper = pass % 2 == 1;
      const SideFaces& side = sides[2 * axis + pass % 2];
      if (side.table == nullptr) continue;
      if (pass < 2) {
        fill_ghosts(axis, side, face, upper ? last : first, upper ? 1 : -1);
      } else {
        find_flux<axis>(side, face, upper ? last : first, upper ? 1 : -1);
      }
    }
  }

  /// The halo exchange has put the one or two cells that lie opposite into the ghosts. The axis has no area.
  LANTERN_INLINE void cross_axis(const Cell& cell) const {
    const Cell inner = cell.moved(layout(), axis_r, -1), outer = cell.moved(layout(), axis_r, -2);
    Values ghost = read(axis_rule == AxisRule::mirror ? cell : inner);
    if (axis_rule == AxisRule::between) {
      ghost = geometry.half_turn.back()(ghost);
      ghost.add(1.0, geometry.half_turn(read(outer)));
      ghost.scale(0.5);
    }
    write(inner, Rotation{-1, 0}(ghost));
    write(outer, Values::zero());
  }

  LANTERN_INLINE static FaceRule rule_of(const SideFaces& side, std::int64_t face) {
    return static_cast<FaceRule>(static_cast<int>(side(SideFaces::rule, face)));
  }

  LANTERN_INLINE void fill_ghosts(int axis, const SideFaces& side, std::int64_t face, const Cell& cell,
                                  int out) const {
    const FaceRule rule = rule_of(side, face);
    const Cell inner = cell.moved(layout(), axis, out);
    Values ghost = read(cell);
    if (rule == FaceRule::fixed) {
      for (int n = 0; n < count; ++n) ghost[n] = side(SideFaces::outside + count + n, face);
      write(inner.moved(layout(), axis, out), ghost);
      for (int n = 0; n < count; ++n) ghost[n] = side(SideFaces::outside + n, face);
      if constexpr (is_light) inner.store(free_path, cell.load(free_path));
    } else if (rule == FaceRule::mirror) {
      ghost[along_r + axis] = -ghost[along_r + axis];
      if constexpr (!is_light) lean_on_wall(axis, cell, out, ghost);
    } else if constexpr (is_light) {
      // A one-sided slope, held to what keeps E positive at the wall.
      const double own = ghost[amount];
      ghost.scale(2.0);
      ghost.add(-1.0, read(layout().cells[axis] > 1 ? cell.moved(layout(), axis, -out) : cell));
      ghost[amount] = larger(ghost[amount], -0.6 * own);
    }
    write(inner, ghost);
  }

  /// Beyond a wall, gas goes on in balance with gravity and its own swirl, which turns as a solid body. A
  /// plain mirror image would flatten the last cell's slopes, and stir gas that should stay put.
  LANTERN_INLINE void lean_on_wall(int axis, const Cell& cell, int out, Values& ghost) const {
    const double step = out * geometry.width[axis][axis == axis_r ? cell.r : cell.z];
    double pull = axis == axis_r ? system.gravity_r(cell) : system.gravity_z(cell);
    if (axis == axis_r) {
      pull += square(ghost[along_theta]) * geometry.inverse_radius[cell.r];
      ghost[along_theta] *= 1 + step * geometry.inverse_radius[cell.r];
    }
    const double heights = step * pull * ghost[amount] / ((system.physics.gamma - 1) * ghost[energy]);
    const double rise = std::exp(larger(smaller(heights, 1.0), -1.0));
    ghost[amount] *= rise;
    ghost[energy] *= rise;
  }

  template <int axis>
  LANTERN_INLINE void find_flux(const SideFaces& side, std::int64_t face, const Cell& cell, int out) const {
    constexpr int normal = along_r + axis;
    const FaceRule rule = rule_of(side, face);
    const Cell inner = cell.moved(layout(), axis, out);
    const Faces<Values> own = this->template faces<axis>(cell);
    const Values inside = out > 0 ? own.upper : own.lower;

    Values flux;
    if (is_light && (rule == FaceRule::surface || rule == FaceRule::opening)) {
      flux = radiate<axis>(side, face, cell, out, inside);
    } else {
      Values outside = inside;
      if (rule == FaceRule::mirror) outside[normal] = -inside[normal];
      if (rule == FaceRule::fixed) {
        const Faces<Values> ghost = this->template faces<axis>(inner);
        outside = out > 0 ? ghost.lower : ghost.upper;
      }
      if constexpr (!is_light) {
        if (rule == FaceRule::opening && side(SideFaces::level, face) >= 0)
          outside[energy] = side(SideFaces::level, face);
        if (rule != FaceRule::mirror && system.measures) {
          this->monitor.commit(0, system.signal_rate(geometry, cell, outside, 0.0, 0.0), 0);
        }
      }
      flux = system.template riemann<axis>(geometry, out > 0 ? inner : cell, out > 0 ? inside : outside,
                                           out > 0 ? outside : inside);
      for (int n = 0; n < count; ++n) {
        if (rule == FaceRule::mirror && n != normal) flux[n] = 0;
      }
    }
    write(inner.moved(layout(), axis, out), flux);
    side.net_flux[face] = out * flux[is_light ? amount : count - 1];
    if (duration != 0) side.lost[face] += duration * side.net_flux[face];
  }

  template <int axis>
  LANTERN_INLINE Values radiate(const SideFaces& side, std::int64_t face, const Cell& cell, int out,
                                Values at_face) const {
    if constexpr (is_light) {
      constexpr int normal = along_r + axis;
      // Gas that is free to cool sends on what it absorbs, as a scatterer does.
      const Skin skin(1 / cell.load(free_path), system.absorption ? cell.load(system.absorption) : 0,
                      geometry.width[axis][axis == axis_r ? cell.r : cell.z]);
      const double weight = this->first_order ? 1 : skin.weight;
      at_face.scale(1 - weight);
      at_face.add(weight, read(cell));
      double carried = 0;
      if (gas != nullptr && rule_of(side, face) == FaceRule::opening) {
        carried = larger(
            4.0 / 3 * at_face[amount] * out * cell.load(gas + normal * layout().size) / light_speed, 0);
      }
      at_face[normal] *= out;
      at_face = wall_flux(system.physics, at_face, normal,
                          {side(SideFaces::emissivity, face), side(SideFaces::level, face)},
                          weight * skin.resistance, carried);
      at_face.scale(out);
      at_face[normal] *= out;
    }
    return at_face;
  }
};

}  // namespace lantern
