// Faces that patches share, or across which a patch changes too fast for its centre to stand for it.
#pragma once

#include "state/surfaces.hpp"

namespace lantern {

/// Gives such faces their means over area, so that each patch keeps its power. `faces` is as light_faces has
/// it.
void average_unresolved_faces(const Problem& problem, const Box& box, Side side, double time,
                              std::vector<LightFace>& faces);

/// What the gas meets at such a face, so that each patch keeps its mass flow or its area.
struct SharedFace {
  std::size_t face;
  Inlet inlet{};
  std::optional<State<double, 5>> background{};  // fixed, on all the rest
  double open_share = 0;                         // of the rest
  double pressure = 0, temperature = 0;          // of that opening's surroundings, if it has any
};
std::vector<SharedFace> unresolved_gas_faces(const Problem& problem, const Box& box, Side side, double time);

}  // namespace lantern
