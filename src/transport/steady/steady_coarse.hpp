// Transport on the steady solver's coarser grids: first order, and linear about a frozen F/(cE). A correction
// need not be realizable, so dim cells beside bright ones cannot upset it.
#pragma once

#include "transport/steady/relax.hpp"

namespace lantern {

/// Turns the mean conserved state into its `shape`: M1's s, then F/(cE). It also leaves each side's
/// emissivity and skin resistance in the ghosts of the absorption and the free path.
struct Freeze : Matter {
  const double* emissivity[4];  // as in Leak
  double *shape, *wall_emissivity, *wall_resistance;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_of(layout(), layout().box(), index);
    for (int g = 0; g < groups; ++g) {
      State<double, 4> own = light(shape, cell, g);
      own.scale_vector(physics.is_linear ? 0 : 1 / own[amount]);
      own[amount] = physics.closure.isotropy(dot(own, own));
      put(shape, cell, g, own);
      LANTERN_UNROLL
      for (int side = 0; side < 4; ++side) {
        const int axis = side / 2, upper = side % 2;
        if (emissivity[side] == nullptr || !cell.is_at(axis, upper * (layout().cells[axis] - 1))) continue;
        const Cell ghost = cell.moved(layout(), axis, 2 * upper - 1);
        const Skin skin(1 / of_group(free_path, cell, g), glow != nullptr ? 0 : of_group(absorption, cell, g),
                        geometry.width(cell, axis));
        ghost.store(wall_emissivity + g * layout().size, emissivity[side][face_of(layout(), cell, axis)]);
        ghost.store(wall_resistance + g * layout().size, skin.weight * skin.resistance);
        put(shape, ghost, g, State<double, 4>::zero());
      }
    }
  }
};

/// change = forcing + L(in)
struct LinearTransport : Matter {
  using Loop = EachCell;
  static constexpr int no_side = -1000;
  /// With this, the dissipation between opaque cells is their diffusion: 3/2 of the speed of isotropic waves.
  static constexpr double thick = 0.88;

  const double *shape, *in, *forcing;
  double* change;
  int side_cell[4];  // by Side, the index of the cells beside it
  double shear;      // the share of dissipation kept for F along a face, in isotropic light

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& /*tally*/) const {
    for (int g = 0; g < groups; ++g) {
      const Wave<Real> own = wave(cell, g);
      State<Real, 4> sum = light(forcing, cell, g);
      cross<axis_r>(cell, g, own, sum);
      if (layout().active[axis_z]) cross<axis_z>(cell, g, own, sum);
      if (layout().active[axis_theta]) {
        cross<axis_theta>(cell, g, own, sum);
      } else {
        sum[along_r] =
            sum[along_r] + own.template flux<along_theta>()[along_theta] * geometry.inverse_radius(cell);
      }
      put(change, cell, g, sum);
    }
  }

 private:
  /// A small change of the light, and the change of P that goes with it: isotropic I + f pull + pull f.
  template <class Real>
  struct Wave {
    State<Real, 4> held, f, pull;
    Real isotropic, path;

    template <int normal>
    LANTERN_INLINE State<Real, 4> flux() const {
      State<Real, 4> result;
      result[amount] = held[normal];
      LANTERN_UNROLL
      for (int n = along_r; n <= along_theta; ++n) result[n] = f[normal] * pull[n] + pull[normal] * f[n];
      result[normal] = result[normal] + isotropic;
      return result;
    }
    LANTERN_INLINE Wave turned(const Rotation& turn) const {
      return {turn(held), turn(f), turn(pull), isotropic, path};
    }
  };

  template <class Site, class Real = typename Site::Real>
  LANTERN_INLINE Wave<Real> wave(const Site& cell, int group) const {
    Wave<Real> own;
    own.held = light(in, cell, group);
    own.f = light(shape, cell, group);
    own.path = of_group(free_path, cell, group);
    const Real s = own.f[amount], both = reciprocal(s * (2.0 + s)), light_energy = own.held[amount];
    const Real beamed = 3.0 * s * both;
    own.pull = own.held;
    own.pull.add(-light_energy, own.f);
    const Real sharpening = dot(own.f, own.pull) * (2.0 + s) * both;
    own.isotropic = light_energy * (s - 1.0) * (1.0 / 3) - sharpening;
    own.pull.add(0.5 * (light_energy + beamed * sharpening), own.f);
    own.pull.scale(beamed);
    return own;
  }

  template <int axis, class Site, class Real>
  LANTERN_INLINE void cross(const Site& cell, int group, const Wave<Real>& own, State<Real, 4>& sum) const {
    add_flux<axis, 0>(geometry, cell, face_flux<axis, 0>(cell, group, own), sum);
    add_flux<axis, 1>(geometry, cell, face_flux<axis, 1>(cell, group, own), sum);
  }

  template <int axis, int upper, class Site, class Real>
  LANTERN_INLINE State<Real, 4> face_flux(const Site& cell, int group, Wave<Real> own) const {
    constexpr int normal = along_r + axis, out = 2 * upper - 1;
    const Site next = cell.moved(layout(), axis, out), above = upper ? next : cell;
    Wave<Real> other = wave(next, group);
    if constexpr (axis == axis_theta) {
      const Rotation turn = upper ? geometry.half_turn : geometry.half_turn.back();
      own = own.turned(turn.back());
      other = other.turned(turn);
    }
    const Real drift = larger(magnitude(own.f[normal]), magnitude(other.f[normal]));
    const Real speed = drift + MomentClosure::wave_spread(drift);
    const Real distance = axis == axis_z   ? geometry.spacing(above, axis)
                          : axis == axis_r ? geometry.spacing(above, axis)
                                           : reciprocal(geometry.turn_scalar * geometry.inverse_radius(cell));
    // Between opaque cells this leaves just the diffusive flux.
    const Real paths = own.path + other.path, open = paths * reciprocal(paths + 2 * thick * distance);
    State<Real, 4> jump = own.held, flux = own.template flux<normal>();
    jump.add(-1.0, other.held);
    flux.add(1.0, other.template flux<normal>());
    jump[amount] = jump[amount] * open;
    flux[amount] = flux[amount] * open;
    // Eddies of F feel almost no dissipation on the finest grid, and too much here would leave them
    // uncorrected.
    const Real kept = smaller(shear + dot(own.f, own.f) + dot(other.f, other.f), 1.0);
    for (int n = along_r; n <= along_theta; ++n) {
      if (n != normal && axis != axis_theta) jump[n] = jump[n] * kept;
    }
    flux.add(out * speed, jump);
    flux.scale(0.5);
    if constexpr (axis != axis_theta) {
      const auto closed = cell.is_at(axis, side_cell[2 * axis + upper]);
      if (any(closed))
        flux.replace(closed, side_flux<normal, out>(own, of_group(absorption, next, group), other.path));
    }
    return flux;
  }

  /// What would leave into a vacuum, less what the side sends back.
  template <int normal, int out, class Real>
  LANTERN_INLINE State<Real, 4> side_flux(const Wave<Real>& own, const Real& emissivity,
                                          const Real& resistance) const {
    const Real drift = magnitude(own.f[normal]), speed = drift + MomentClosure::wave_spread(drift);
    State<Real, 4> flux = own.template flux<normal>(), mirrored = State<Real, 4>::zero();
    flux.add(out * speed, own.held);
    mirrored[normal] = flux[normal];
    flux.scale(0.5);
    const Real leaving = out * flux[amount];
    const Real absorbed = emissivity * leaving * reciprocal(1.0 + 0.5 * emissivity * speed * resistance);
    const Real drop = resistance * absorbed, returning = leaving - 0.5 * speed * drop - absorbed;
    flux[amount] = out * absorbed;
    flux[normal] = flux[normal] - drop * (1.0 / 6) + returning * (1 / (3 * MomentClosure::wave_spread(0.0)));
    flux.replace(emissivity < 0.0, mirrored);
    return flux;
  }
};

}  // namespace lantern
