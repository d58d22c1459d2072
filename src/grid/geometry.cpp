#include "grid/geometry.hpp"

#include <algorithm>
#include <functional>

#include "grid/rings.hpp"

namespace lantern {

Metric::Metric(const Grid& grid, const Box& box, const Layout& layout)
    : layout_(layout), angle_step_(grid.angle_step()) {
  const auto add = [&](Axis axis, const std::function<double(int)>& value) {
    starts_.push_back(table_.size() + ghost_depth);
    const int count = grid.cells(axis);
    for (int i = box.begin[axis] - ghost_depth; i < box.end[axis] + ghost_depth + overrun; ++i) {
      table_.push_back(
          value(axis == axis_z ? (i + ghost_depth * count) % count : std::clamp(i, 0, count - 1)));
    }
  };
  const auto radius = [&](int i) { return grid.centre(axis_r, i); };
  const auto dr = [&](int i) { return grid.width(axis_r, i); };
  const auto dz = [&](int j) { return grid.width(axis_z, j); };
  const bool turns = layout.active[axis_theta];
  const int last_z = grid.cells(axis_z) - 1;

  // In the order of MetricArrays.
  for (const int power : {1, 2}) {
    for (const int face : {0, 1}) {
      add(axis_r, [&](int i) { return std::pow(grid.faces[axis_r][i + face] / radius(i), power) / dr(i); });
    }
  }
  add(axis_r,
      [&](int i) { return (grid.faces[axis_r][i] == 0 ? 1 : grid.faces[axis_r][i] / radius(i)) / dr(i); });
  add(axis_r, [&](int i) { return 1 / radius(i); });
  add(axis_r, [&](int i) { return radius(i) * dr(i) * angle_step_; });
  add(axis_r, [&](int i) { return 0.5 * (dr(i) + dr(std::max(i - 1, 0))); });
  add(axis_z, [&](int j) { return 0.5 * (dz(j) + dz(j > 0 ? j - 1 : last_z)); });
  add(axis_r, [&](int i) { return chunk_width(grid, i); });
  add(axis_r, dr);
  add(axis_z, dz);
  add(axis_z, [&](int j) { return layout.active[axis_z] ? 1 / dz(j) : 0; });
  add(axis_r, [&](int i) { return 1 / (turns ? chunk_width(grid, i) : radius(i)); });
  add(axis_r, [&](int i) { return 1 / dr(i) + (turns ? 1 / chunk_width(grid, i) : 0); });
}

Geometry Metric::geometry(const double* table) const {
  Geometry result{};
  result.layout = layout_;
  for (int n = 0; n < MetricArrays::count; ++n) const_cast<const double*&>(result[n]) = table + starts_[n];

  // Cells half a turn wide cannot follow a vector round, and take the formulas' limit for small angles.
  const bool resolved = angle_step_ < 0.7 * pi;
  const double h = resolved ? angle_step_ / 2 : 0;
  result.half_turn = {std::cos(h), std::sin(h)};
  result.whole_turn = {std::cos(2 * h), std::sin(2 * h)};
  result.turn_scalar = 1 / (resolved ? 2 * std::sin(h) : angle_step_);
  result.turn_r = result.turn_scalar * std::cos(h);
  result.turn_theta = result.turn_scalar / std::cos(h);
  return result;
}

}  // namespace lantern
