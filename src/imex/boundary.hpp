// The sides of the domain. For each face on one, this leaves a value for the slope in the inner ghost cell,
// and the flux through the face in the outer one, where the sweep picks it up.
#pragma once

#include <type_traits>

#include "imex/update.hpp"
#include "physics/linear_light.hpp"
#include "physics/wall.hpp"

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
  std::int64_t faces = 0;

  LANTERN_INLINE double operator()(int row, std::int64_t face) const { return table[row * faces + face]; }
};

/// What lies across the axis from the innermost ring.
enum class AxisRule : int { none, mirror, opposite, between };

template <class System>
struct Boundary : Fluxes<System> {
  using Base = Fluxes<System>;
  using Base::count, Base::read, Base::geometry, Base::layout, Base::system;
  using Values = State<double, count>;
  static constexpr bool is_light = std::is_same_v<System, LightSystem>;

  double* state;      // the same array as `in`
  const double* gas;  // where it flows, and so carries light out
  SideFaces sides[4];
  AxisRule axis_rule;
  double duration;  // the weight of this stage's flux in `lost`

  LANTERN_INLINE std::int64_t face_count() const {
    return faces_on(r_min) + faces_on(r_max) + faces_on(z_min) + faces_on(z_max);
  }

  /// The two ends of a row go to neighbouring threads, since one's ghosts share a cache line with the next's.
  LANTERN_INLINE void operator()(std::int64_t index) const {
    const std::int64_t radial = faces_on(r_min) + faces_on(r_max);
    if (index < faces_on(r_min) && axis_rule != AxisRule::none) return cross_axis(beside(r_min, index));
    if (index < radial) {
      const bool upper = index >= faces_on(r_min);
      return close<axis_r>(upper ? r_max : r_min, upper ? index - faces_on(r_min) : index);
    }
    const auto [side, face] = row_end(index - radial);
    close<axis_z>(side, face);
  }

  /// The cells beside a side lie too far apart for a CPU to see them coming.
  LANTERN_INLINE void foresee(std::int64_t index) const {
    index -= faces_on(r_min);
    if (index < 0) return;
    const auto [side, face] = index < faces_on(r_max) ? Face{r_max, index} : row_end(index - faces_on(r_max));
    const Cell cell = beside(side, face);
    cell.prefetch(state, count, layout().size);
    system.prefetch(cell);
  }

 private:
  struct Face {
    Side side;
    std::int64_t face;
  };

  LANTERN_INLINE Face row_end(std::int64_t index) const {
    const bool both = faces_on(z_min) > 0 && faces_on(z_max) > 0;
    return {(both ? index % 2 == 1 : faces_on(z_max) > 0) ? z_max : z_min, both ? index / 2 : index};
  }
  LANTERN_INLINE std::int64_t faces_on(Side side) const {
    if (side != r_min || axis_rule == AxisRule::none) return sides[side].faces;
    return std::int64_t{layout().cells[axis_theta]} * layout().cells[axis_z];
  }
  LANTERN_INLINE Cell beside(Side side, std::int64_t face) const {
    const bool radial = side < z_min;
    const int length = layout().cells[radial ? axis_z : axis_r];
    const int layer = is_upper(side) ? layout().cells[radial ? axis_r : axis_z] - 1 : 0;
    const auto theta = static_cast<int>(face / length),
               along = static_cast<int>(face - std::int64_t{theta} * length);
    return Cell::in(layout(), radial ? layer : along, radial ? along : layer, theta);
  }

  LANTERN_INLINE void write(const Cell& cell, const Values& values) const {
    store_state(cell, state, layout().size, values);
  }

  /// Linear light is worked on in conserved form, and all else as it is stored.
  LANTERN_INLINE Values working(const Values& stored) const {
    if constexpr (is_light) {
      if (system.physics.is_linear) return Light::conserved(stored);
    }
    return stored;
  }
  LANTERN_INLINE Values to_store(const Values& values) const {
    if constexpr (is_light) {
      if (system.physics.is_linear) return linear_light::primitive(values);
    }
    return values;
  }
  template <int axis>
  LANTERN_INLINE Faces<Values> slopes(const Values& below, const Values& own, const Values& above) const {
    if constexpr (is_light) {
      if (system.physics.is_linear) return linear_light::reconstruct(below, own, above, this->steepness);
    }
    return this->template reconstruct<axis>(below, own, above);
  }

  /// The halo exchange has put the one or two cells that lie opposite into the ghosts.
  LANTERN_INLINE void cross_axis(const Cell& cell) const {
    const Cell inner = cell.moved(layout(), axis_r, -1), outer = cell.moved(layout(), axis_r, -2);
    Values ghost = read(axis_rule == AxisRule::mirror ? cell : inner);
    if (axis_rule == AxisRule::between) {
      ghost = geometry.half_turn.back()(working(ghost));
      ghost.add(1.0, geometry.half_turn(working(read(outer))));
      ghost.scale(0.5);
      ghost = to_store(ghost);
    }
    ghost = Rotation{-1, 0}(ghost);
    Values flux = Values::zero();
    if constexpr (!is_light) {
      // With no face there to solve a Riemann problem at, cold gas would pile up on the axis without a shock.
      // Whatever closing speed the slope does not explain gives a ram pressure.
      const Values own = read(cell);
      const Values next = read(cell.moved(layout(), axis_r, layout().cells[axis_r] > 1 ? 1 : 0));
      const double change = own[along_r] - ghost[along_r];
      const double closing =
          2 * half_slope<true>(change, next[along_r] - own[along_r], tiny, this->steepness) - change;
      if (change < 0 && closing > 0)
        flux[along_r] = 0.5 * smaller(own[amount], ghost[amount]) * square(closing);
    }
    write(inner, ghost);
    write(outer, flux);
  }

  /// Works in a frame whose normal points outwards, so that both ends of an axis are treated alike.
  template <int axis>
  LANTERN_INLINE void close(Side which, std::int64_t face) const {
    constexpr int normal = along_r + axis;
    const int out = is_upper(which) ? 1 : -1;
    const auto turned = [&](Values values) {
      values[normal] *= out;
      return values;
    };
    const auto outwards = [&](const Values& stored) { return working(turned(stored)); };
    const SideFaces& side = sides[which];
    const auto rule = static_cast<FaceRule>(static_cast<int>(side(SideFaces::rule, face)));
    const auto given = [&](int layer) {
      return outwards(load_state<count>(
          Cell{0, 0, 0, face}, side.table + (SideFaces::outside + layer * count) * side.faces, side.faces));
    };
    const Cell cell = beside(which, face), inner = cell.moved(layout(), axis, out);
    const Values own = outwards(read(cell));
    const Values deeper = outwards(read(cell.moved(layout(), axis, layout().cells[axis] > 1 ? -out : 0)));
    const bool radiates = is_light && (rule == FaceRule::surface || rule == FaceRule::opening);

    Values ghost = rule == FaceRule::fixed ? given(0) : own;
    if (rule == FaceRule::mirror) {
      ghost[normal] = -own[normal];
      if constexpr (!is_light) lean_on_wall(axis, cell, out, ghost);
    }
    if (radiates) {
      // A one-sided slope, held to what keeps E positive at the wall.
      ghost.scale(2.0);
      ghost.add(-1.0, deeper);
      ghost[amount] = larger(ghost[amount], -0.6 * magnitude(own[amount]));
    }
    const Values inside = slopes<axis>(deeper, own, ghost).upper;

    Values outside = inside;
    if (rule == FaceRule::mirror) outside[normal] = -inside[normal];
    if (rule == FaceRule::fixed) outside = slopes<axis>(own, ghost, given(1)).lower;
    Values flux;
    if constexpr (is_light) {
      const double width = geometry.width[axis][axis == axis_r ? cell.r : cell.z],
                   path = cell.load(system.free_path);
      if (radiates) {
        flux = radiate<normal>(side, face, cell, own, inside, rule == FaceRule::opening ? out : 0, width);
      } else {
        const double open = system.physics.transparency(2 * path, width);
        flux = system.physics.is_linear ? linear_light::flux<normal>(inside, outside, open)
                                        : system.physics.template flux<normal>(inside, outside, open);
      }
    } else {
      if (rule == FaceRule::opening && side(SideFaces::level, face) >= 0)
        outside[energy] = side(SideFaces::level, face);
      if (rule != FaceRule::mirror && system.measures) {
        this->monitor.commit(0, system.signal_rate(geometry, cell, outside, 0.0, 0.0), 0);
      }
      flux = system.physics.template flux<normal>(inside, outside);
    }
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n) {
      if (rule == FaceRule::mirror && n != normal) flux[n] = 0;
    }

    const double net = flux[is_light ? amount : count - 1];
    side.net_flux[face] = net;
    if (duration != 0 && net != 0) side.lost[face] += duration * net;
    flux.scale(out);
    write(inner, to_store(turned(ghost)));
    write(inner.moved(layout(), axis, out), turned(flux));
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
    const double rise = heights == 0 ? 1 : std::exp(larger(smaller(heights, 1.0), -1.0));
    ghost[amount] *= rise;
    ghost[energy] *= rise;
  }

  /// `opens` is the outward direction where gas may carry light out, and otherwise 0.
  template <int normal>
  LANTERN_INLINE Values radiate(const SideFaces& side, std::int64_t face, const Cell& cell, const Values& own,
                                Values at_face, int opens, double width) const {
    // Gas that is free to cool sends on what it absorbs, as a scatterer does.
    const Skin skin(reciprocal(cell.load(system.free_path)),
                    system.absorption ? cell.load(system.absorption) : 0, width);
    const double weight = this->steepness == 0 ? 1 : skin.weight;
    at_face.scale(1 - weight);
    at_face.add(weight, own);
    double carried = 0;
    if (gas != nullptr && opens != 0) {
      carried =
          larger(4 / (3 * light_speed) * at_face[amount] * opens * cell.load(gas, normal, layout().size), 0);
    }
    return wall_flux(system.physics, to_store(at_face), normal,
                     {side(SideFaces::emissivity, face), side(SideFaces::level, face)},
                     weight * skin.resistance, carried);
  }
};

}  // namespace lantern
