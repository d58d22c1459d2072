// Which cells the case's solids claim.
#pragma once

#include "problem/problem.hpp"

namespace lantern {

/// For each point, the number of the first solid whose `where` holds, or -1.
inline std::vector<int> solids_at(const std::vector<Solid>& solids, const Lattice& points) {
  std::vector<int> owners(points.size(), -1);
  std::vector<char> free(points.size(), 1);
  for (int n = 0; n < std::ssize(solids); ++n) {
    const std::vector<char> claimed = claim(solids[n].where, points, free);
    for (std::size_t i = 0; i < owners.size(); ++i) owners[i] = claimed[i] != 0 ? n : owners[i];
  }
  return owners;
}

}  // namespace lantern
