#include "grid/geometry.hpp"

#include <algorithm>
#include <utility>

#include "grid/rings.hpp"

namespace lantern {

namespace {

double tabulate(const Grid& grid, Ring column, int ring) {
  const int i = std::clamp(ring, 0, grid.cells(axis_r) - 1);
  const double below = grid.ghost_centre(axis_r, ring - 1), here = grid.ghost_centre(axis_r, ring);
  const double r = grid.centre(axis_r, i), dr = grid.width(axis_r, i);
  const double lower = grid.faces[axis_r][i] / r, upper = grid.faces[axis_r][i + 1] / r;
  const bool turns = grid.cells(axis_theta) > 1;
  switch (column) {
    case Ring::lower_area:
      return lower / dr;
    case Ring::upper_area:
      return upper / dr;
    case Ring::lower_torque:
      return square(lower) / dr;
    case Ring::upper_torque:
      return square(upper) / dr;
    case Ring::lower_force:
      return (lower == 0 ? 1 : lower) / dr;
    case Ring::inverse_radius:
      return 1 / r;
    case Ring::base_area:
      return r * dr * grid.angle_step();
    case Ring::spacing:
      return 0.5 * (dr + grid.width(axis_r, std::clamp(ring - 1, 0, grid.cells(axis_r) - 1)));
    case Ring::log_spacing:
      return below > 0 ? std::log(here / below) : 0;
    case Ring::chunk_width:
      return chunk_width(grid, i);
    case Ring::width:
      return dr;
    case Ring::turn_rate:
      if (!turns) return 1 / r;
      // Swirl that crossed a whole chunk in a step would outgrow the damping of the narrow cells' fluxes.
      return std::min(2 / chunk_width(grid, i), 1 / std::min(r * grid.angle_step(), chunk_width(grid, i)));
    default:
      return 1 / dr + (turns ? 1 / chunk_width(grid, i) : 0);
  }
}

double tabulate(const Grid& grid, const Layout& layout, Layer column, int layer, bool periodic) {
  const int layers = grid.cells(axis_z);
  const auto dz = [&](int j) {
    return grid.width(axis_z, periodic ? (j % layers + layers) % layers : std::clamp(j, 0, layers - 1));
  };
  if (column == Layer::spacing) return 0.5 * (dz(layer) + dz(layer - 1));
  return column == Layer::width ? dz(layer) : layout.active[axis_z] ? 1 / dz(layer) : 0;
}

int column_length(const Layout& layout, Axis axis) { return layout.cells[axis] + 2 * ghost_depth + overrun; }

}  // namespace

Metric::Metric(const Grid& grid, const Box& box, const Layout& layout, bool periodic_z)
    : layout_(layout), angle_step_(grid.angle_step()) {
  for (int column = 0; column < MetricTable::ring_columns; ++column) {
    for (int n = 0, i = box.begin[axis_r] - ghost_depth; n < column_length(layout, axis_r); ++n, ++i)
      table_.push_back(tabulate(grid, static_cast<Ring>(column), std::min(i, grid.cells(axis_r) + 1)));
  }
  for (int column = 0; column < MetricTable::layer_columns; ++column) {
    for (int n = 0, j = box.begin[axis_z] - ghost_depth; n < column_length(layout, axis_z); ++n, ++j)
      table_.push_back(tabulate(grid, layout, static_cast<Layer>(column), j, periodic_z));
  }
}

Geometry Metric::geometry(const double* table) const {
  Geometry result{};
  result.layout = layout_;
  table += ghost_depth;
  for (auto& column : result.table.rings)
    column = std::exchange(table, table + column_length(layout_, axis_r));
  for (auto& column : result.table.layers)
    column = std::exchange(table, table + column_length(layout_, axis_z));

  // Cells half a turn wide cannot follow a vector round, and take the formulas' limit for small angles.
  const bool resolved = angle_step_ < 0.7 * pi;
  const double h = resolved ? angle_step_ / 2 : 0;
  result.half_turn = {std::cos(h), std::sin(h)};
  result.whole_turn = {std::cos(2 * h), std::sin(2 * h)};
  result.arc_tangent = std::tan(h / 2);
  result.half_secant = 1 / std::cos(h);
  result.wind_weight = 0.25 / (std::cos(h) * (1 + std::cos(h)));
  result.turn_scalar = 1 / (resolved ? 2 * std::sin(h) : angle_step_);
  result.turn_r = result.turn_scalar * std::cos(h);
  result.turn_theta = result.turn_scalar / std::cos(h);
  return result;
}

}  // namespace lantern
