#include "grid/decomposition.hpp"

#include <algorithm>

namespace lantern {
namespace {

/// Cells that one rank sends per stage.
double traffic(const Grid& grid, const Triple& ranks) {
  std::array<double, 3> size{};
  for (int axis = 0; axis < 3; ++axis) size[axis] = std::ceil(1.0 * grid.cells(axis) / ranks[axis]);
  const double volume = size[0] * size[1] * size[2];
  double sent = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const int neighbours = axis == axis_theta && ranks[axis] > 1 ? 2 : std::min(ranks[axis] - 1, 2);
    sent += neighbours * Decomposition::least_cells * volume / size[axis];
  }
  // A split in theta also sends the rings near the axis to be filtered, and back.
  if (ranks[axis_theta] > 1 && grid.has_axis()) {
    sent += 2 * std::min(0.75 / grid.angle_step(), size[axis_r]) * volume / size[axis_r];
  }
  return sent;
}

}  // namespace

std::optional<Decomposition> Decomposition::choose(const Grid& grid, int rank_count, const Triple& wanted) {
  const auto fits = [&](int axis, int ranks) {
    return (wanted[axis] == 0 || wanted[axis] == ranks) &&
           (ranks == 1 || grid.cells(axis) / ranks >= least_cells);
  };
  std::optional<Triple> best;
  // z comes last on a tie, since its halos are strided in memory.
  for (int z = 1; z <= rank_count; ++z) {
    if (rank_count % z != 0 || !fits(axis_z, z)) continue;
    for (int theta = 1; theta <= rank_count / z; ++theta) {
      const Triple ranks{rank_count / z / theta, z, theta};
      if (rank_count / z % theta != 0 || !fits(axis_theta, theta) || !fits(axis_r, ranks[0])) continue;
      if (!best || traffic(grid, ranks) < traffic(grid, *best)) best = ranks;
    }
  }
  if (!best) return std::nullopt;
  return Decomposition(grid.box().end, *best);
}

// Theta runs fastest, so that the ranks that share a ring tend to share a node.
Triple Decomposition::position(int rank) const {
  return {rank / ranks_[2] % ranks_[0], rank / ranks_[2] / ranks_[0], rank % ranks_[2]};
}

int Decomposition::rank_at(const Triple& position) const {
  return (position[1] * ranks_[0] + position[0]) * ranks_[2] + position[2];
}

Box Decomposition::box(int rank) const {
  const Triple at = position(rank);
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = part_begin(cells_[axis], ranks_[axis], at[axis]);
    box.end[axis] = part_begin(cells_[axis], ranks_[axis], at[axis] + 1);
  }
  return box;
}

int Decomposition::owner(const Triple& cell) const {
  Triple at{};
  for (int axis = 0; axis < 3; ++axis) at[axis] = part_holding(cells_[axis], ranks_[axis], cell[axis]);
  return rank_at(at);
}

}  // namespace lantern
