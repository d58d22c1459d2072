// Linear interpolation between scattered points, on their Delaunay triangulation, which is never built.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace lantern::input {

using Point = std::array<double, 3>;

class Delaunay {
 public:
  /// Weights that are positive and add up to 1. Past the points they lead to the nearest edge.
  struct Simplex {
    std::array<std::uint32_t, 4> vertices{};
    std::array<double, 4> weights{};
    bool covered = false;  // neither in a hole nor further from the points than they are from each other
  };

  /// The points are distinct, and their longest side is about 1. Coordinates past `dimensions` are 0.
  /// Searches are fastest if they are sorted along the last axis.
  Delaunay(std::vector<Point> points, int dimensions);
  ~Delaunay();

  /// The nearest edge is sought along the axes, with the first two turned by `turn`.
  Simplex locate(const Point& target, double turn = 0) const;
  /// Whether the point is so far out that it cannot be covered, which is quick to tell.
  bool is_remote(const Point& target) const;

  /// The nearest other point, and whether only round-off can be what parts the two.
  std::pair<std::uint32_t, bool> neighbour(std::uint32_t point) const;

 private:
  struct Tree;
  struct Found;
  Found nearest(const Point& place, std::size_t count) const;
  Simplex solve(const Point& target, double turn, Found& near) const;
  bool is_in_hole(const Point& target, const Simplex& simplex, double clearance) const;
  double depth_along(const Point& direction, std::span<const std::uint32_t> points) const;

  std::vector<Point> points_;
  int dimensions_;
  std::vector<std::unique_ptr<Tree>> trees_;
  Point low_, high_;
};

}  // namespace lantern::input
