// The light's update, with faces that hold E and F/c (see physics/linear_light.hpp).
#pragma once

#include "imex/update.hpp"
#include "physics/linear_light.hpp"

namespace lantern {

struct LinearUpdate : Update<LightSystem> {
  template <int axis, class Real>
  LANTERN_INLINE Faces<State<Real, 4>> reconstruct(const State<Real, 4>& below, const State<Real, 4>& own,
                                                   const State<Real, 4>& above) const {
    return linear_light::reconstruct(Light::conserved(below), Light::conserved(own), Light::conserved(above),
                                     method.slope_weight);
  }

  template <int axis, class Site>
  LANTERN_INLINE Faces<Values<Site>> faces(const Site& cell) const {
    const Values<Site> below = read<axis>(cell, -1), own = read(cell), above = read<axis>(cell, 1);
    if constexpr (axis != axis_theta) return reconstruct<axis>(below, own, above);
    const auto result = reconstruct<axis>(geometry.whole_turn.back()(below), own, geometry.whole_turn(above));
    return {geometry.half_turn(result.lower), geometry.half_turn.back()(result.upper)};
  }

  template <int axis, class Site>
  LANTERN_INLINE Values<Site> flux(const Site& cell, const Values<Site>& left,
                                   const Values<Site>& right) const {
    return unless_on_side<axis>(
        cell, linear_light::flux<along_r + axis>(left, right, system.transparency<axis>(geometry, cell)));
  }
};

}  // namespace lantern
