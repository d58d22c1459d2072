#include "transport/rays/gauges.hpp"

namespace lantern {
namespace {

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Gauge gauge_at(const Origin& origin, const Vector& normal) {
  Vector tangent = cross(normal, std::abs(normal[axis_theta]) < 0.9 ? Vector{0, 0, 1} : Vector{0, 1, 0});
  const double length = std::hypot(tangent[0], tangent[1], tangent[2]);
  for (double& component : tangent) component /= length;
  return {origin, normal, tangent, cross(normal, tangent), -1, 0, 0};
}

}  // namespace

int layer_index(const Grid& grid, Side side, int layer) {
  return is_upper(side) ? grid.cells(normal_axis(side)) - 1 - layer : layer;
}

double side_position(const Grid& grid, Side side) {
  const std::vector<double>& faces = grid.faces[normal_axis(side)];
  return is_upper(side) ? faces.back() : faces.front();
}

/// Rays of one direction take the same steps from faces in a line along z, or round a ring on an end, so
/// those follow each other.
std::vector<Face> faces_in_line(const Grid& grid, const Box& box, Side side) {
  const Axis along = tangent_axis(side);
  const Axis inner = along == axis_z ? axis_z : axis_theta, outer = along == axis_z ? axis_theta : axis_r;
  std::vector<Face> faces;
  Triple cell{};
  cell[normal_axis(side)] = layer_index(grid, side, 0);
  for (cell[outer] = box.begin[outer]; cell[outer] < box.end[outer]; ++cell[outer]) {
    for (cell[inner] = box.begin[inner]; cell[inner] < box.end[inner]; ++cell[inner]) {
      const int local =
          (cell[axis_theta] - box.begin[axis_theta]) * box.size(along) + cell[along] - box.begin[along];
      faces.push_back({side, cell, FaceNumbering{grid.box().end}(side, cell), local});
    }
  }
  return faces;
}

Gauge face_gauge(const Grid& grid, const Face& face) {
  Origin origin{face.cell, grid.centre(axis_r, face.cell[axis_r]), grid.centre(axis_z, face.cell[axis_z]),
                0.5 * grid.angle_step()};
  (normal_axis(face.side) == axis_r ? origin.r : origin.z) = side_position(grid, face.side);
  Vector normal{};
  normal[normal_axis(face.side)] = inward_sign(face.side);
  return gauge_at(origin, normal);
}

Gauge radiometer_gauge(const Grid& grid, const Radiometer& radiometer) {
  Vector at = radiometer.position;
  const double first = grid.faces[axis_theta].front(), period = grid.extent(axis_theta);
  at[axis_theta] -= period * std::floor((at[axis_theta] - first) / period);
  at[axis_r] = std::max(at[axis_r], 1e-9 * grid.faces[axis_r][1]);  // a ray on the axis has no angle
  Triple cell{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<double>& faces = grid.faces[axis];
    at[axis] = std::clamp(at[axis], faces.front(), faces.back());
    cell[axis] =
        static_cast<int>(std::upper_bound(faces.begin(), faces.end() - 1, at[axis]) - faces.begin()) - 1;
  }
  const double angle = at[axis_theta] - grid.faces[axis_theta][cell[axis_theta]];
  return gauge_at({cell, at[axis_r], at[axis_z], angle}, radiometer.facing);
}

}  // namespace lantern
