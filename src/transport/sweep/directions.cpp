#include "transport/sweep/directions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/real.hpp"

namespace lantern::ordinates {
namespace {

struct Node {
  double position, weight;
};

/// The `n`th of `count` Gauss-Legendre points on (-1, 1), by Newton's method on the polynomials' recurrence.
Node gauss_node(int count, int n) {
  double x = std::cos(pi * (n + 0.75) / (count + 0.5)), slope = 1;
  for (int iteration = 0; iteration < 8; ++iteration) {
    double value = x, lower = 1;
    for (int degree = 2; degree <= count; ++degree)
      lower = std::exchange(value, ((2 * degree - 1) * x * value - (degree - 1) * lower) / degree);
    slope = count * (lower - x * value) / (1 - x * x);
    x -= value / slope;
  }
  return {x, 2 / ((1 - x * x) * slope * slope)};
}

void scale(std::vector<double>& values, double factor) {
  for (double& value : values) value *= factor;
}

}  // namespace

Directions::Directions(const Grid& grid, const Symmetry& symmetry, const DirectionCount& wanted)
    : symmetry(symmetry), axisymmetric(grid.cells(axis_theta) == 1) {
  // Gauss points in the angle itself suit r faces and z faces alike. The scaling makes their fluxes exact.
  const int levels = (wanted.polar + 1) / 2;
  // They crowd towards level and upright rays, which take longest to get out from between mirrors. So there
  // the angle is cut into panels of a few points.
  const int panel = symmetry.loops ? 4 : levels;
  for (int n = 0; n < levels; ++n) {
    const int first = n / panel * panel, count = std::min(panel, levels - first);
    const Node node = gauss_node(count, n - first);
    const double angle = 0.25 * pi * (2 * (levels - first) + count * (node.position - 1)) / levels;
    sine.push_back(std::sin(angle));
    cosine.push_back(std::cos(angle));
    weight.push_back(count * node.weight * sine.back());
  }
  scale(weight, 1 / std::accumulate(weight.begin(), weight.end(), 0.0));
  scale(sine, 0.25 * pi / std::inner_product(weight.begin(), weight.end(), sine.begin(), 0.0));
  scale(cosine, 0.5 / std::inner_product(weight.begin(), weight.end(), cosine.begin(), 0.0));

  const int least_segments = std::max((wanted.azimuth + 1) / 2, 2);
  if (axisymmetric) {
    segments = symmetry.radial ? least_segments : 1;
    return;
  }
  // Planes should fill a half turn exactly. In a wedge that does not divide the circle they only nearly can.
  constexpr double close_enough = 1e-3;
  const double cells = pi / grid.angle_step();
  const auto misfit = [&](int parts) {
    return std::max(std::abs(std::round(parts * cells) / (parts * cells) - 1), close_enough);
  };
  const auto least_cut = static_cast<int>(std::ceil(least_segments / cells - 1e-6));
  cut = std::max(least_cut, 1);
  for (int parts = cut + 1; parts < least_cut + 8; ++parts) {
    if (misfit(parts) < misfit(cut)) cut = parts;
  }
  segments = static_cast<int>(std::round(cut * cells));
  const int common = symmetry.radial_mirror ? 1 : std::gcd(segments, cut * grid.cells(axis_theta));
  for (int step = 2; segments / step >= least_segments; ++step) {
    if (common % step == 0) stride = step;
  }
}

double Directions::edge(int segment) const {
  return std::sin(pi * std::min(segment, segments - segment) / segments) * segments / pi;
}

double Directions::half_range(Axis axis, int theta) const {
  if (axis == axis_z) return 1;
  double sum = 0;
  if (axis == axis_theta) {
    for (int segment = theta * cut % stride; segment < segments; segment += stride) sum += edge(segment);
    return 0.5 * square(pi / segments) * stride * sum;
  }
  // Light of the other sense leaves by the same angles as this enters.
  for (int plane = theta * cut; plane < (theta + 1) * cut; ++plane) {
    for (int segment = plane % stride; segment < segments; segment += stride)
      sum += std::abs(edge(segment + 1) - edge(segment));
  }
  return 0.5 * pi / segments * stride / cut * sum;
}

}  // namespace lantern::ordinates
