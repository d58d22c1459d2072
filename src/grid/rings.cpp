#include "grid/rings.hpp"

#include <algorithm>

namespace lantern {
namespace {

/// Narrower chunks would limit the step; wider ones than the outermost cells would waste the grid.
double target_width(const Grid& grid) {
  // Round a wide hole, as in a disc, the inner rings are worth resolving and cost the step little.
  if (grid.faces[axis_r].front() >= 0.1 * grid.faces[axis_r].back()) return 0;
  const int rings = grid.cells(axis_r);
  double width = grid.centre(axis_r, rings - 1) * grid.angle_step();
  for (int ring = 0; ring < rings; ++ring) width = std::min(width, 0.75 * grid.width(axis_r, ring));
  return width;
}

}  // namespace

int chunk_count(const Grid& grid, int ring) {
  const int cells = grid.cells(axis_theta);
  const double wanted =
      std::ceil(target_width(grid) / (grid.centre(axis_r, ring) * grid.angle_step()) - 1e-9);
  const double quarter_turn = std::floor(0.5 * pi / grid.angle_step() + 1e-9);
  return cells / static_cast<int>(std::clamp(std::min(wanted, quarter_turn), 1.0, 1.0 * cells));
}

int chunk_begin(int cells, int chunks, int chunk) {
  if (chunk < 0) return chunk_begin(cells, chunks, chunk + chunks) - cells;
  if (chunk >= chunks) return chunk_begin(cells, chunks, chunk - chunks) + cells;
  if (2 * chunk > chunks) return cells - chunk_begin(cells, chunks, chunks - chunk);
  return (part_begin(2 * cells, chunks, chunk) + 1) / 2;
}

int filtered_rings(const Grid& grid) {
  int rings = 0;
  while (rings < grid.cells(axis_r) && chunk_count(grid, rings) < grid.cells(axis_theta)) ++rings;
  return rings;
}

double chunk_width(const Grid& grid, int ring) {
  const int chunks = chunk_count(grid, ring), narrowest = grid.cells(axis_theta) / chunks;
  const double width = grid.centre(axis_r, ring) * grid.angle_step() * narrowest;
  // What leaves a ring of one chunk comes straight back in, however thin the wedge.
  return chunks == 1 ? std::max(width, grid.width(axis_r, ring)) : width;
}

std::vector<double> rebuild_weights(const Grid& grid, int ring) {
  const int cells = grid.cells(axis_theta), chunks = chunk_count(grid, ring);
  const auto edge = [&](int chunk) { return chunk_begin(cells, chunks, chunk); };
  std::vector<double> weights;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    // Means of sin and of 1 - cos about the chunk's middle, which do not cancel in a narrow chunk.
    const double middle = 0.5 * (edge(chunk) + edge(chunk + 1));
    const auto mean = [&](int from, int to) {
      std::array<double, 2> sums{};
      for (int cell = from; cell < to; ++cell) {
        const double angle = (cell + 0.5 - middle) * grid.angle_step();
        sums[0] += std::sin(angle) / (to - from);
        sums[1] += 2 * std::pow(std::sin(angle / 2), 2) / (to - from);
      }
      return sums;
    };
    const auto own = mean(edge(chunk), edge(chunk + 1));
    const auto offset = [&](int from, int to) {
      const auto other = mean(from, to);
      return std::array{other[0] - own[0], other[1] - own[1]};
    };
    const auto before = offset(edge(chunk - 1), edge(chunk)),
               after = offset(edge(chunk + 1), edge(chunk + 2));
    const double determinant = before[0] * after[1] - before[1] * after[0];
    for (int cell = edge(chunk); cell < edge(chunk + 1); ++cell) {
      const auto here = offset(cell, cell + 1);
      weights.push_back((here[0] * after[1] - here[1] * after[0]) / determinant);
      weights.push_back((before[0] * here[1] - before[1] * here[0]) / determinant);
    }
  }
  return weights;
}

}  // namespace lantern
