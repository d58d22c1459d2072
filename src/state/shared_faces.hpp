// Faces that patches share, or across which a patch's light changes too fast for its centre to stand for it.
#pragma once

#include "state/surfaces.hpp"

namespace lantern {

/// Gives such faces their means over area, so that each patch keeps its power. `faces` is as light_faces has
/// it.
void average_unresolved_faces(const Problem& problem, const Box& box, Side side, double time,
                              std::vector<LightFace>& faces);

}  // namespace lantern
