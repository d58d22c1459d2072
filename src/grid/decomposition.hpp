// The split of the grid into one box per rank.
#pragma once

#include <optional>

#include "grid/grid.hpp"

namespace lantern {

class Decomposition {
 public:
  /// A split axis leaves each rank at least the stencil's reach.
  static constexpr int least_cells = 2;

  Decomposition(const Triple& cells, const Triple& ranks) : cells_(cells), ranks_(ranks) {}

  /// The split with the least traffic. A non-zero entry of `wanted` fixes that axis. Empty if none fits.
  static std::optional<Decomposition> choose(const Grid& grid, int rank_count, const Triple& wanted = {});

  const Triple& ranks() const { return ranks_; }
  int rank_count() const { return ranks_[0] * ranks_[1] * ranks_[2]; }
  Triple position(int rank) const;
  int rank_at(const Triple& position) const;
  /// In global indices.
  Box box(int rank) const;
  int owner(const Triple& cell) const;

 private:
  Triple cells_, ranks_;
};

}  // namespace lantern
