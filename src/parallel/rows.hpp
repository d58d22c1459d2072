// Regroups an array that is split in z into whole rows, which lie end to end in a file.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "grid/decomposition.hpp"
#include "parallel/world.hpp"

namespace lantern {

struct WholeRows {
  std::int64_t first = 0;  // among the rows of the rank's box
  std::vector<double> values;
};

/// `values` holds rows along z of this rank's box. Each of the ranks that differ only in z, which must all
/// call this, gets an equal share of those rows at their full length.
WholeRows join_rows(const World& world, const Decomposition& split, std::span<const double> values);

}  // namespace lantern
