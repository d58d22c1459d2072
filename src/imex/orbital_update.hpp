// The gas's update under orbital advection, in the conservative form of Mignone et al. (2012): theta faces
// move with their ring's mean orbit w, so their flux is F - w U. It is found in their own frame, where only
// v' = v_theta - w is left to limit the step. The shift (orbital_shift.hpp) does the rest.
#pragma once

#include "imex/balanced_update.hpp"

namespace lantern {

struct OrbitalUpdate : BalancedUpdate {
  template <int axis, class Site>
  LANTERN_INLINE Faces<Wide<Site>> faces(const Site& cell) const {
    if constexpr (axis != axis_theta) {
      return BalancedUpdate::faces<axis>(cell);
    } else {
      const auto w = orbit(cell);
      const auto residual = [&](int offset) LANTERN_INLINE_LAMBDA {
        Values<Site> state = read<axis>(cell, offset);
        state[along_theta] = state[along_theta] - w;
        return state;
      };
      return balanced_faces<axis>(*this, cell, residual(-1), residual(0), residual(1));
    }
  }

  template <int axis, class Site>
  LANTERN_INLINE void enter(const Site& cell, const Wide<Site>& flux, Wide<Site>& change) const {
    BalancedUpdate::enter<axis>(cell, flux, change);
    if constexpr (axis == axis_theta) carry_orbit(cell, 1, flux, change);
  }
  template <int axis, class Site>
  LANTERN_INLINE void leave(const Site& cell, const Wide<Site>& flux, Wide<Site>& change) const {
    BalancedUpdate::leave<axis>(cell, flux, change);
    if constexpr (axis == axis_theta) carry_orbit(cell, -1, flux, change);
  }

  /// The faces have seen only v', both in the centrifugal force and in the work of gravity along theta.
  template <class Site>
  LANTERN_INLINE void finish(const Site& cell, Wide<Site> change, Tally<typename Site::Real>& tally) const {
    const Values<Site> own = read(cell);
    const auto w = orbit(cell), turning = own[amount] * w * geometry.inverse_radius(cell);
    change[along_r] = change[along_r] + turning * (2.0 * own[along_theta] - w);
    const auto work = system.gravity.work_across(layout(), cell, axis_theta);
    change[work_sum] = change[work_sum] + 0.5 * geometry.turn_scalar * turning * (work.lower + work.upper);
    BalancedUpdate::finish(cell, change, tally);
  }

 private:
  template <class Site>
  LANTERN_INLINE typename Site::Real orbit(const Site& cell) const {
    return cell.located(layout()).radial(system.orbit);
  }

  /// The orbit's momentum and energy, which cross a face along with its flux.
  template <class Site>
  LANTERN_INLINE void carry_orbit(const Site& cell, double inward, const Wide<Site>& flux,
                                  Wide<Site>& change) const {
    const auto w = orbit(cell), weight = inward * geometry.turn_scalar * geometry.inverse_radius(cell) * w;
    change[along_theta] = change[along_theta] + weight * flux[amount];
    change[energy] =
        change[energy] + weight * (flux[along_theta] + flux[wind_stress] + 0.5 * w * flux[amount]);
  }
};

}  // namespace lantern
