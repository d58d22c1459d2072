#include "transport/staircase.hpp"

#include <algorithm>
#include <cmath>

#include "base/real.hpp"

namespace lantern::ordinates {
namespace {

using Point = std::array<double, 3>;

/// The surface is found to so many halvings of a cell. Its tilt is then found on a circle of this many cells'
/// radius, to so many halvings of a right angle.
constexpr int place_halvings = 24, tilt_halvings = 11;
constexpr double probe_radius = 1e-3;

bool is_solid(const Problem& problem, Point point) {
  for (const Axis axis : {axis_z, axis_theta}) {
    const double first = problem.grid.faces[axis].front(), period = problem.grid.extent(axis);
    if (problem.periodic(axis)) point[axis] -= period * std::floor((point[axis] - first) / period);
  }
  return owners_at(problem.solids, {{point[axis_r]}, {point[axis_z]}, {point[axis_theta]}}, false)[0] >= 0;
}

/// Where `holds` first does, on the way from `fails` to `end`.
template <class Test>
double bisect(double fails, double end, int halvings, const Test& holds) {
  for (int n = 0; n < halvings; ++n) {
    const double middle = 0.5 * (fails + end);
    (holds(middle) ? end : fails) = middle;
  }
  return 0.5 * (fails + end);
}

}  // namespace

double true_share_of_area(const Problem& problem, const Triple& cell, int face) {
  const Grid& grid = problem.grid;
  const int normal = face / 2, way = face % 2 == 1 ? 1 : -1, count = grid.cells(normal);
  Point surface{};
  for (int axis = 0; axis < 3; ++axis) surface[axis] = grid.centre(axis, cell[axis]);
  const double beyond = grid.faces[normal][cell[normal] + face % 2] +
                        0.5 * way * grid.width(normal, (cell[normal] + way + count) % count);
  surface[normal] = bisect(surface[normal], beyond, place_halvings, [&](double place) {
    Point point = surface;
    point[normal] = place;
    return is_solid(problem, point);
  });

  // With n its normal, a staircase has |n_r| + |n_z| + |n_theta| times a surface's area.
  double sum = 1, squares = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (axis == normal || (axis == axis_theta && grid.cells(axis) == 1)) continue;
    const auto is_behind = [&](int side, double angle) {
      Point point = surface;
      point[normal] += way * probe_radius * grid.width(normal, cell[normal]) * std::sin(angle);
      point[axis] += side * probe_radius * grid.width(axis, cell[axis]) * std::cos(angle);
      return is_solid(problem, point);
    };
    // The less of the two sides', since the point may lie on an edge.
    const auto tilt = [&](int side) {
      constexpr double level = pi / (1 << tilt_halvings);
      if (is_behind(side, level) && !is_behind(side, -level)) return 0.0;
      return std::abs(
          bisect(-pi / 2, pi / 2, tilt_halvings, [&](double angle) { return is_behind(side, angle); }));
    };
    const auto length = [&](int own) {
      return grid.width(own, cell[own]) * (own == axis_theta ? surface[axis_r] : 1);
    };
    const double slope = std::tan(std::min(tilt(-1), tilt(1))) * length(normal) / length(axis);
    sum += slope;
    squares += square(slope);
  }
  return std::sqrt(squares) / sum;
}

}  // namespace lantern::ordinates
