// Faces that patches share, or across which a patch changes too fast for its centre to stand for it.
#pragma once

#include <utility>

#include "state/surfaces.hpp"

namespace lantern {

/// Calls `visit(patch, mine)`, where `mine` lists the points that the patch takes, if there are any.
void each_patch(const std::vector<Patch>& patches, const Lattice& points, const auto& visit) {
  std::vector<char> free(points.size(), 1);
  for (const Patch& patch : patches) {
    const std::vector<double> where = patch.where.value_or(1).unchecked(points);
    std::vector<std::size_t> mine;
    for (std::size_t i = 0; i < where.size(); ++i) {
      if (where[i] != 0 && std::exchange(free[i], 0) != 0) mine.push_back(i);
    }
    if (!mine.empty()) visit(patch, mine);
  }
}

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
