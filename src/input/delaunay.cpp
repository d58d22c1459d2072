// The Delaunay simplex round a target q solves a linear programme (Rajan 1994): among weights w >= 0 that add
// up to 1 and have sum w (p - q) = 0, minimise sum w |p - q|^2. The simplex method's dual variables are the
// centre of the circumsphere, and the point to bring in is the one nearest that centre, which a k-d tree
// finds. So the answer does not hang on a count of neighbours, which on a stretched mesh all lie on one line.
#include "input/delaunay.hpp"

#include <algorithm>
#include <cmath>
#include <nanoflann.hpp>

namespace lantern::input {
namespace {

/// The cost of missing the target, per length. It keeps the circumcentre within half this of the target, and
/// so leaves out the slivers that line a convex hull.
constexpr double miss_cost = 1.5;
constexpr int most_pivots = 200;      // ten is usual; any basis gives valid weights, so a limit does no harm
constexpr double rounding = 1e-5;     // of coordinates that were printed to six digits
constexpr double most_margin = 0.06;  // of the points' extent: half a cell of a mesh ten cells wide
constexpr std::size_t least_in_plane = 256;
constexpr double least_between_planes = 1.0 / 256;

double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
Point plus(const Point& a, double factor, const Point& b) {
  return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

/// A column of the programme: a point, by its offset from the target, or a unit step that stands for a miss.
struct Candidate {
  Point offset{};
  double share = 0, cost = miss_cost;
  std::uint32_t point = 0;
};

/// The revised simplex method. Row 3 is the sum of the weights, so column 3 of the inverse holds them.
struct Basis {
  std::array<Candidate, 4> members{};
  std::array<std::array<double, 4>, 4> inverse{};

  /// The gradient and the value at the target of the plane through the members' costs.
  std::pair<Point, double> duals() const {
    std::array<double, 4> y{};
    for (int row = 0; row < 4; ++row) {
      for (int n = 0; n < 4; ++n) y[n] += members[row].cost * inverse[row][n];
    }
    return {{y[0], y[1], y[2]}, y[3]};
  }

  bool pivot(const Candidate& entering) {
    std::array<double, 4> step{};
    int leaving = -1;
    // The small addend prefers the larger pivot among ties, which every regular mesh is full of.
    const auto ratio = [&](int row) { return (std::max(inverse[row][3], 0.0) + 1e-14) / step[row]; };
    for (int row = 0; row < 4; ++row) {
      const auto& line = inverse[row];
      step[row] = dot({line[0], line[1], line[2]}, entering.offset) + line[3] * entering.share;
      if (step[row] > 1e-11 && (leaving < 0 || ratio(row) < ratio(leaving))) leaving = row;
    }
    if (leaving < 0) return false;
    for (double& entry : inverse[leaving]) entry /= step[leaving];
    for (int row = 0; row < 4; ++row) {
      for (int n = 0; row != leaving && n < 4; ++n) inverse[row][n] -= step[row] * inverse[leaving][n];
    }
    members[leaving] = entering;
    return true;
  }
};

}  // namespace

/// The nearest points to some place, nearest first.
struct Delaunay::Found {
  std::array<std::uint32_t, 16> points;
  std::array<double, 16> squared_distances;
  std::size_t count;

  double distance(std::size_t n) const { return std::sqrt(squared_distances[std::min(n, count - 1)]); }
};

/// A k-d tree of a run of the points.
struct Delaunay::Tree {
  Tree(std::span<const Point> run, std::size_t start, int axis) : points(run), first(start), index(3, *this) {
    const auto [least, most] =
        std::ranges::minmax(points, {}, [&](const Point& point) { return point[axis]; });
    low = least[axis];
    high = most[axis];
  }

  std::size_t kdtree_get_point_count() const { return points.size(); }
  double kdtree_get_pt(std::size_t n, std::size_t axis) const { return points[n][axis]; }
  bool kdtree_get_bbox(auto& /*box*/) const { return false; }

  std::span<const Point> points;
  std::size_t first;
  double low = 0, high = 0;  // on the last axis
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Tree>, Tree, 3, std::uint32_t>
      index;
};

Delaunay::Found Delaunay::nearest(const Point& place, std::size_t count) const {
  Found found{};
  nanoflann::KNNResultSet<double, std::uint32_t> best(count);
  best.init(found.points.data(), found.squared_distances.data());
  const auto gap = [&](const auto& tree) {
    return std::max({tree->low - place[dimensions_ - 1], place[dimensions_ - 1] - tree->high, 0.0});
  };
  const auto search = [&](const Tree& tree) {
    Found own;
    own.count = tree.index.knnSearch(place.data(), count, own.points.data(), own.squared_distances.data());
    for (std::size_t n = 0; n < own.count; ++n)
      best.addPoint(own.squared_distances[n], tree.first + own.points[n]);
  };
  const auto& closest = *std::ranges::min_element(trees_, {}, gap);
  search(*closest);
  for (const auto& tree : trees_) {
    if (tree != closest && gap(tree) * gap(tree) < best.worstDist()) search(*tree);
  }
  found.count = best.size();
  return found;
}

Delaunay::Delaunay(std::vector<Point> points, int dimensions)
    : points_(std::move(points)), dimensions_(dimensions) {
  // Within one tree, a search from between two planes of points would visit all that are as near sideways.
  const int last = dimensions - 1;
  for (std::size_t first = 0, n = 1; n <= points_.size(); ++n) {
    if (n < points_.size() && (n - first < least_in_plane ||
                               std::abs(points_[n][last] - points_[n - 1][last]) < least_between_planes))
      continue;
    trees_.push_back(std::make_unique<Tree>(std::span(points_).subspan(first, n - first), first, last));
    first = n;
  }
  for (int axis = 0; axis < 3; ++axis) {
    const auto [least, most] =
        std::ranges::minmax(points_, {}, [&](const Point& point) { return point[axis]; });
    const double margin = most_margin * (most[axis] - least[axis]) + rounding;
    low_[axis] = least[axis] - margin;
    high_[axis] = most[axis] + margin;
  }
}

Delaunay::~Delaunay() = default;

Delaunay::Simplex Delaunay::solve(const Point& target, double turn, Found& near) const {
  thread_local std::vector<Candidate> candidates;
  candidates.clear();
  const auto add = [&](const Found& found) {
    for (std::size_t n = 0; n < found.count; ++n) {
      const Point offset = plus(points_[found.points[n]], -1, target);
      candidates.push_back(
          {.offset = offset, .share = 1, .cost = dot(offset, offset), .point = found.points[n]});
    }
  };
  add(near = nearest(target, dimensions_ == 3 ? 16 : 12));

  // The start is the nearest point alone, with the steps that lead from it to the target.
  Basis basis;
  basis.members[3] = candidates[0];
  basis.inverse[3][3] = 1;
  const std::array<Point, 3> axes{
      {{std::cos(turn), std::sin(turn), 0}, {-std::sin(turn), std::cos(turn), 0}, {0, 0, 1}}};
  for (int n = 0; n < dimensions_; ++n) {
    const Point step = plus({}, dot(axes[n], candidates[0].offset) > 0 ? -1 : 1, axes[n]);
    basis.members[n].offset = step;
    basis.inverse[n] = {step[0], step[1], step[2], -dot(step, candidates[0].offset)};
    candidates.push_back({.offset = step});
    candidates.push_back({.offset = plus({}, -1, step)});
  }

  bool searched = false;
  for (int pivots = 0; pivots < most_pivots; ++pivots) {
    const auto [slope, level] = basis.duals();
    const Candidate* best = nullptr;
    double most_gain = 0;
    for (const Candidate& candidate : candidates) {
      const double tilt = dot(slope, candidate.offset),
                   gain = tilt + level * candidate.share - candidate.cost;
      if (gain > most_gain && gain > 1e-11 * (candidate.cost + std::abs(tilt))) {
        most_gain = gain;
        best = &candidate;
      }
    }
    if (best != nullptr && basis.pivot(*best)) {
      searched = false;
      continue;
    }
    // No point that has been seen is inside the circumsphere. Others can be only if it reaches past those.
    const double shift = 0.5 * std::sqrt(dot(slope, slope)),
                 radius = std::sqrt(std::max(level + shift * shift, 0.0));
    if (searched || shift + radius <= near.distance(near.count)) break;
    add(nearest(plus(target, 0.5, slope), 2));
    searched = true;
  }

  Simplex simplex;
  double sum = 0;
  for (int row = 0; row < 4; ++row) {
    const bool is_point = basis.members[row].share > 0;
    simplex.vertices[row] = is_point ? basis.members[row].point : near.points[0];
    sum += simplex.weights[row] = is_point ? std::max(basis.inverse[row][3], 0.0) : 0;
  }
  for (double& weight : simplex.weights) weight /= sum;
  return simplex;
}

/// A wide simplex spans a hole if the points behind its vertices are much closer together. In a coarse or
/// stretched part of a mesh, or between planes of points, the next cells are wide too.
bool Delaunay::is_in_hole(const Point& target, const Simplex& simplex, double clearance) const {
  double share = 0;
  for (int n = 0; n < 4; ++n) {
    const Point &vertex = points_[simplex.vertices[n]], away = plus(vertex, -1, target);
    const auto is_dense_to = [&](double depth) {
      return std::ranges::all_of(std::array{1.0 / 3, 2.0 / 3, 1.0}, [&](double part) {
        return nearest(plus(vertex, part * depth / std::sqrt(dot(away, away)), away), 1).distance(0) <
               depth / 4;
      });
    };
    // The shallower trials are for a thin layer round a large hole.
    if (simplex.weights[n] > 0 &&
        std::ranges::any_of(std::array{clearance, clearance / 2, clearance / 4, clearance / 8}, is_dense_to))
      share += simplex.weights[n];
  }
  return share > 0.75;
}

double Delaunay::depth_along(const Point& direction, std::span<const std::uint32_t> points) const {
  const auto height = [&](std::uint32_t point) { return dot(points_[point], direction); };
  const auto [lowest, highest] = std::ranges::minmax(points, {}, height);
  return height(highest) - height(lowest);
}

bool Delaunay::is_remote(const Point& target) const {
  return std::ranges::any_of(
      std::array{0, 1, 2}, [&](int axis) { return target[axis] < low_[axis] || target[axis] > high_[axis]; });
}

Delaunay::Simplex Delaunay::locate(const Point& target, double turn) const {
  Found near;
  Simplex simplex = solve(target, turn, near);
  const bool all_as_far = near.distance(near.count) < 1.3 * near.distance(0);
  if (is_remote(target) || (all_as_far && is_in_hole(target, simplex, near.distance(0)))) return simplex;

  // A mesh's cell centres stop short of its walls, so the data hold for about one more spacing: the depth of
  // the nearest points towards the target or, if they lie in one layer, half that of the cell behind them.
  Point miss = target;
  for (int n = 0; n < 4; ++n) miss = plus(miss, -simplex.weights[n], points_[simplex.vertices[n]]);
  const double squared = dot(miss, miss);
  simplex.covered = squared <= rounding * rounding ||
                    squared <= depth_along(miss, std::span(near.points).first(near.count)) ||
                    squared <= 0.6 * depth_along(miss, solve(plus(target, -2, miss), turn, near).vertices);
  return simplex;
}

std::pair<std::uint32_t, bool> Delaunay::neighbour(std::uint32_t point) const {
  const Found found = nearest(points_[point], 16);
  const std::uint32_t other = found.points[0] == point && found.count > 1 ? found.points[1] : found.points[0];
  return {other, 1000 * found.distance(1) < found.distance(found.count)};
}

}  // namespace lantern::input
