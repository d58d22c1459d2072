#include "transport/steady/coarsening.hpp"

#include <algorithm>

#include "state/surfaces.hpp"

namespace lantern {
namespace {

constexpr double widest_merged = 2.1;  // over the finest width

/// The mean width of cells i and i + 1.
double pair_width(const Grid& grid, int axis, int i) {
  if (axis == axis_theta) return grid.faces[axis_r].back() * grid.angle_step();
  return 0.5 * (grid.faces[axis][i + 2] - grid.faces[axis][i]);
}

/// Each run of narrow cells is cut into pairs, with one triple if it is odd.
std::vector<double> merged_faces(const Grid& grid, int axis, double widest) {
  const std::vector<double>& faces = grid.faces[axis];
  std::vector<double> kept{faces.front()};
  for (int begin = 0, end = 0; begin < grid.cells(axis); begin = end) {
    for (end = begin + 1; end < grid.cells(axis) && pair_width(grid, axis, end - 1) <= widest;) ++end;
    const int parts = std::max((end - begin) / 2, 1);
    for (int part = 1; part <= parts; ++part)
      kept.push_back(faces[begin + part_begin(end - begin, parts, part)]);
  }
  return kept;
}

/// Theta must stay even, so an odd count gives cells that do not nest.
std::vector<double> halved_angles(const Grid& grid) {
  const double extent = grid.extent(axis_theta);
  int cells = (grid.cells(axis_theta) + 1) / 2;
  if (extent / cells > 0.67 * pi) cells = 1;
  std::vector<double> faces;
  for (int k = 0; k < cells; ++k) faces.push_back(grid.faces[axis_theta].front() + extent * k / cells);
  faces.push_back(grid.faces[axis_theta].back());
  return faces;
}

}  // namespace

double finest_width(const Grid& grid) {
  double finest = huge;
  for (int axis = 0; axis < 3; ++axis) {
    for (int i = 0; i + 1 < grid.cells(axis); ++i) finest = std::min(finest, pair_width(grid, axis, i));
  }
  return finest;
}

std::optional<Grid> coarsen(const Grid& grid) {
  if (grid.box().cells() == 1) return std::nullopt;
  const double widest = widest_merged * finest_width(grid);
  const bool turns = pair_width(grid, axis_theta, 0) <= widest;
  return Grid{{merged_faces(grid, axis_r, widest), merged_faces(grid, axis_z, widest),
               turns ? halved_angles(grid) : grid.faces[axis_theta]}};
}

int Taps::end() const {
  int last = 0;
  for (std::size_t i = 0; i < first.size(); ++i) last = std::max(last, first[i] + starts[i + 1] - starts[i]);
  return last;
}

Taps average(const Grid& from, const Grid& to, const Box& box, int axis) {
  const std::vector<double>& faces = from.faces[axis];
  const auto measure = [&](double low, double high) {
    return (high - low) * (axis == axis_r ? high + low : 1);
  };
  Taps taps;
  for (int cell = box.begin[axis]; cell < box.end[axis]; ++cell) {
    const double low = to.faces[axis][cell], high = to.faces[axis][cell + 1];
    // Faces in theta that should coincide may differ by round-off.
    const double slack = axis == axis_theta ? 1e-6 * from.angle_step() : 0;
    auto i = std::ranges::upper_bound(faces, low + slack) - faces.begin() - 1;
    taps.first.push_back(static_cast<int>(i));
    for (; faces[i] < high - slack; ++i)
      taps.weights.push_back(measure(std::max(faces[i], low), std::min(faces[i + 1], high)) /
                             measure(low, high));
    taps.starts.push_back(static_cast<int>(taps.weights.size()));
  }
  return taps;
}

Taps interpolate(const Grid& from, const Grid& to, const Box& box, int axis, bool periodic) {
  const int cells = from.cells(axis);
  const auto centre = [&](int i) {
    const int turns = i < 0 ? -1 : i / cells;
    return from.centre(axis, i - turns * cells) + turns * from.extent(axis);
  };
  Taps taps;
  for (int cell = box.begin[axis]; cell < box.end[axis]; ++cell) {
    const double x = to.centre(axis, cell);
    const auto own =
        static_cast<int>(std::ranges::upper_bound(from.faces[axis], x) - from.faces[axis].begin() - 1);
    const int below = x < centre(own) ? own - 1 : own;
    if (cells == 1 || x == centre(own) || (!periodic && (below < 0 || below + 1 == cells))) {
      taps.first.push_back(own);
      taps.weights.push_back(1);
    } else {
      const double share = (x - centre(below)) / (centre(below + 1) - centre(below));
      taps.first.push_back(below);
      taps.weights.insert(taps.weights.end(), {1 - share, share});
    }
    taps.starts.push_back(static_cast<int>(taps.weights.size()));
  }
  return taps;
}

bool only_mirrors(const Problem& problem, Axis axis) {
  return std::ranges::all_of(
      all_sides, [&](Side side) { return normal_axis(side) != axis || !problem.light_crosses(side); });
}

Problem on_grid(const Problem& problem, const Grid& grid) {
  Problem coarse;
  coarse.grid = grid;
  coarse.parallel.gpu_aware_mpi = problem.parallel.gpu_aware_mpi;
  coarse.radiation.emplace().absorption.model = problem.radiation->absorption.model;
  for (const Side side : all_sides) {
    if (problem.boundaries[side].empty()) continue;
    Condition condition;
    condition.type = problem.periodic(normal_axis(side))        ? BoundaryType::periodic
                     : only_mirrors(problem, normal_axis(side)) ? BoundaryType::reflect
                                                                : BoundaryType::wall;
    coarse.boundaries[side] = {{std::nullopt, condition, condition}};
  }
  return coarse;
}

std::vector<double> side_emissivity(const Problem& problem, const Grid& grid, const Box& box, Side side) {
  const Axis along = tangent_axis(side);
  if (cells_beside(grid.box(), side).overlap(box).empty() || problem.periodic(normal_axis(side))) return {};
  std::vector<double> means(cells_beside(box, side).cells(), -1);
  if (problem.boundaries[side].empty()) return means;

  const Taps line = average(problem.grid, grid, box, along),
             turn = average(problem.grid, grid, box, axis_theta);
  const Box covered =
      problem.grid.box().with(along, line.first[0], line.end()).with(axis_theta, turn.first[0], turn.end());
  const std::vector<LightFace> table = light_faces(problem, covered, side, 0);
  for (std::int64_t face = 0; face < std::ssize(means); ++face) {
    const std::int64_t k = face / box.size(along), i = face % box.size(along);
    for (int m = 0; m < turn.starts[k + 1] - turn.starts[k]; ++m) {
      const std::int64_t first = std::int64_t{turn.first[k] - turn.first[0] + m} * covered.size(along) +
                                 line.first[i] - line.first[0];
      for (int n = 0; n < line.starts[i + 1] - line.starts[i]; ++n) {
        const auto rule = table[first + n].rule;
        if (rule == FaceRule::mirror) continue;
        means[face] =
            std::max(means[face], 0.0) + turn.weights[turn.starts[k] + m] * line.weights[line.starts[i] + n] *
                                             (rule == FaceRule::fixed ? 1 : table[first + n].wall.emissivity);
      }
    }
  }
  return means;
}

}  // namespace lantern
