// The sides of the domain, and the axis. For each face on one, this finds the flux through it, and the ghost
// cell from which the cell beside it takes its slope.
#pragma once

#include <type_traits>

#include "imex/gas_boundary.hpp"
#include "imex/light_boundary.hpp"

namespace lantern {

template <class System>
using FaceOf = std::conditional_t<std::is_same_v<System, LightSystem>, LightFace, GasFace>;

/// One side over this rank's faces, laid out (theta, z) or (theta, r).
template <class System>
struct SideFaces {
  std::int64_t faces = 0;                 // 0 where the rank has no such side
  const FaceOf<System>* given = nullptr;  // null on the axis, as are the last two
  int distinct = 1;                       // of those: all, or the first angle's if the side is axisymmetric
  SideFlux flux{};
  double* net_flux = nullptr;  // of energy, outwards; in light's units for light
  double* lost = nullptr;      // its running integral over time
  double* memory[memory_count] = {};

  LANTERN_INLINE const FaceOf<System>& at(std::int64_t face) const {
    return given[static_cast<int>(face) % distinct];
  }
};

/// What lies across the axis from the innermost ring.
enum class AxisRule : int { none, mirror, opposite, between };

template <class System>
struct Boundary : Fluxes<System> {
  using Base = Fluxes<System>;
  using Base::count, Base::read, Base::geometry, Base::layout, Base::system;
  using Values = State<double, count>;

  double* state;      // the same array as `in`
  const double* gas;  // where it evolves, for the light
  Illumination light;
  SideFaces<System> sides[4];
  AxisRule axis_rule;
  double duration;  // the weight of this stage's flux in `lost`
  double weight;    // and in the stage
  double relaxing;  // see Beside
  bool is_predictor;

  LANTERN_INLINE std::int64_t face_count() const {
    return faces_on(r_min) + faces_on(r_max) + faces_on(z_min) + faces_on(z_max);
  }

  /// The two ends of a row go to neighbouring threads, since one's ghosts share a cache line with the next's.
  LANTERN_INLINE void operator()(std::int64_t index) const {
    if (this->monitor.stopped()) return;
    const std::int64_t radial = faces_on(r_min) + faces_on(r_max);
    if (index < faces_on(r_min) && axis_rule != AxisRule::none) return cross_axis(index);
    if (index < radial) {
      const bool upper = index >= faces_on(r_min);
      return close<axis_r>(upper ? r_max : r_min, upper ? index - faces_on(r_min) : index);
    }
    const auto [side, face] = row_end(index - radial);
    close<axis_z>(side, face);
  }

  /// The cells beside a side lie too far apart for a CPU to see them coming.
  void foresee(std::int64_t index) const {
    index -= faces_on(r_min);
    if (index < 0) return;
    const auto [side, face] = index < faces_on(r_max) ? Face{r_max, index} : row_end(index - faces_on(r_max));
    const Cell cell = beside(side, face);
    cell.prefetch(state, count, layout().size);
    system.prefetch(cell);
    __builtin_prefetch(&sides[side].at(face));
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
  LANTERN_INLINE std::int64_t faces_on(Side side) const { return sides[side].faces; }
  LANTERN_INLINE Cell beside(Side side, std::int64_t face) const {
    const bool radial = side < z_min;
    const int length = layout().cells[radial ? axis_z : axis_r];
    const int layer = is_upper(side) ? layout().cells[radial ? axis_r : axis_z] - 1 : 0;
    const int theta = static_cast<int>(face) / length, along = static_cast<int>(face) % length;
    return Cell::in(layout(), radial ? layer : along, radial ? along : layer, theta);
  }

  LANTERN_INLINE void write(Side side, std::int64_t face, const Cell& ghost,
                            const Closed<System>& result) const {
    store_state(ghost, state, layout().size, result.ghost);
    store_state(Cell{0, 0, 0, face}, sides[side].flux.values, sides[side].flux.spacing, result.flux);
  }

  /// The halo exchange has put the one or two cells that lie opposite into the ghosts.
  LANTERN_INLINE void cross_axis(std::int64_t face) const {
    const Cell cell = beside(r_min, face), inner = cell.moved(layout(), axis_r, -1);
    Values ghost = read(axis_rule == AxisRule::mirror ? cell : inner);
    if (axis_rule == AxisRule::between) {
      ghost = geometry.half_turn.back()(ghost);
      ghost.add(1.0, geometry.half_turn(read(cell.moved(layout(), axis_r, -2))));
      ghost.scale(0.5);
    }
    ghost = Rotation{-1, 0}(ghost);
    const Values next = read(cell.moved(layout(), axis_r, layout().cells[axis_r] > 1 ? 1 : 0));
    write(r_min, face, inner, {ghost, flux_on_axis(*this, ghost, read(cell), next)});
  }

  template <int axis>
  LANTERN_INLINE void close(Side which, std::int64_t face) const {
    const SideFaces<System>& side = sides[which];
    Beside<axis, count> at{
        .cell = beside(which, face), .out = is_upper(which) ? 1 : -1, .is_predictor = is_predictor};
    at.own = at.outwards(read(at.cell));
    at.deeper = at.outwards(read(at.cell.moved(layout(), axis, layout().cells[axis] > 1 ? -at.out : 0)));
    at.relaxing = relaxing;
    at.push = at.out * light.push(layout(), at.cell, at.normal, at.out * at.own[at.normal]);
    const bool remembers = side.memory[0] != nullptr;
    if (remembers) {
      for (int n = 0; n < memory_count; ++n) at.memory[n] = side.memory[n] + face;
      // At most half may return in a stage, so that no scheme's weights can overdraw it.
      const double longest = larger(magnitude(duration), magnitude(weight));
      if (longest > 0) at.returnable = 0.5 * larger(*at.memory[departed_mass], 0) / longest;
    }
    auto [ghost, flux] = close_side(*this, at, side.at(face), gas);
    const double net = energy_leaving(*this, at, flux);
    side.net_flux[face] = net;
    if (duration != 0 && net != 0) side.lost[face] += duration * net;
    if (remembers) *at.memory[departed_mass] += duration * flux[amount];
    flux.scale(at.out);
    write(which, face, at.cell.moved(layout(), axis, at.out), {at.outwards(ghost), at.outwards(flux)});
  }
};

}  // namespace lantern
