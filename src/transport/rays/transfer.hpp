// The transfer equation along one ray, followed backwards from where its light is measured.
//
// Each cell has one source function. That alone would be wrong in optically thick cells, where a ray sees
// only a skin, so each cell's entry adds what the source's rise towards that face gives: see `skin`.
#pragma once

#include <cstdint>

#include "transport/rays/cell.hpp"
#include "transport/rays/path.hpp"

namespace lantern {

enum class FaceKind : char { mirror, periodic, surface };

/// Numbers the faces of all four sides of the whole grid, each side laid out (theta, z) or (theta, r).
struct FaceNumbering {
  Triple cells;

  LANTERN_INLINE int count() const { return 2 * (cells[axis_r] + cells[axis_z]) * cells[axis_theta]; }

  /// The face of `side` that lies in line with a cell.
  LANTERN_INLINE int operator()(Side side, const Triple& cell) const {
    const int ring = side % 2 * cells[axis_theta] + cell[axis_theta];
    if (normal_axis(side) == axis_r) return ring * cells[axis_z] + cell[axis_z];
    return 2 * cells[axis_theta] * cells[axis_z] + ring * cells[axis_r] + cell[axis_r];
  }
};

LANTERN_INLINE int inward_sign(Side side) { return is_upper(side) ? -1 : 1; }

/// The place of a cell in an array over a box.
LANTERN_INLINE std::int64_t index_in(const Box& box, const Triple& cell) {
  const int row =
      (cell[axis_theta] - box.begin[axis_theta]) * box.size(axis_r) + cell[axis_r] - box.begin[axis_r];
  return std::int64_t{row} * box.size(axis_z) + (cell[axis_z] - box.begin[axis_z]);
}

/// A flat surface element whose irradiation is wanted.
struct Gauge {
  Origin origin;
  Vector normal, tangent, bitangent;
  // Where it lies on a side that light can cross; otherwise `side` is -1.
  int side;
  double face_mean;  // the mean intensity on the face
  double face_rise;  // of the source that does not follow the mean, from the cell's centre to the face
};

/// What a ray has gathered, and where it ended.
struct Outcome {
  double intensity;
  float transmittance;  // from the face that it ended on
  int face;             // -1 if none
};

struct Ray {
  static constexpr int no_axis = -1, ended = -2;

  Path path;
  double intensity, transmittance;
  double behind_mean, behind_extinction, behind_width;  // of the cell that it has just left
  int entered;  // the axis that it has just crossed, or one of the above
  int turns;    // at mirrored and periodic sides
  int face;
  int home;  // the rank that sent it out
  std::int64_t slot;
};

/// 1 - exp(-depth), to a relative 1e-11 however thin.
LANTERN_INLINE double absorbed_share(double depth) {
  if (depth > 0.04) return 1 - std::exp(-depth);
  const double x = depth;
  return x * (1 - x * (1.0 / 2 - x * (1.0 / 6 - x * (1.0 / 24 - x * (1.0 / 120 - x * (1.0 / 720))))));
}

/// coth y - 1/y. A ray into cells of optical depth 2y along it, whose source falls linearly, gathers more
/// than their mean sources give: this times the fall over half a cell.
LANTERN_INLINE double langevin(double y) {
  if (y < 0.02) return y * (1.0 / 3 - y * y * (1.0 / 45));
  return 2 / absorbed_share(2 * y) - 1 - 1 / y;
}

/// What a ray gains on entering a cell, per unit of source on the face above the cell's own. That excess
/// falls linearly where the gas only scatters, and within the thermalisation depth 1/k where it also absorbs.
/// `depth` is the cell's optical depth across the face, and `cosine` the ray's to the face's normal.
LANTERN_INLINE double skin(double depth, double cosine, double albedo) {
  const double slant = depth / std::max(cosine, 1e-100);
  const double k = std::sqrt(3 * std::max(1 - albedo, 0.0));
  return langevin(0.5 * slant) * absorbed_share(slant) / (1 + cosine * k * langevin(0.5 * k * depth));
}

/// One rank's view of what rays pass through.
struct Medium {
  /// Light from beyond this transmittance is taken to be the local mean.
  static constexpr double least_transmittance = 1e-9;
  /// A cell that scatters less than this has no skin worth adding.
  static constexpr double least_skin_depth = 0.03;
  static constexpr int most_turns = 1 << 20;

  RayGrid grid;
  Box box;
  const RayCell* cells;     // over the box
  const FaceKind* kinds;    // of all faces
  const double* radiosity;  // of all faces
  double widest_cell;
  double longest_path;  // ends a ray that is trapped between mirrors

  LANTERN_INLINE bool holds(const Triple& cell) const {
    const auto within = [&](int axis) {
      return static_cast<unsigned>(cell[axis] - box.begin[axis]) < static_cast<unsigned>(box.size(axis));
    };
    return within(axis_r) && within(axis_z) && within(axis_theta);
  }

  /// `local` is the direction along the gauge's normal, tangent and bitangent.
  LANTERN_INLINE Ray start(const Gauge& gauge, const Vector& local) const {
    const auto along = [&](int axis) {
      return local[0] * gauge.normal[axis] + local[1] * gauge.tangent[axis] +
             local[2] * gauge.bitangent[axis];
    };
    const Vector direction{along(axis_r), along(axis_z), along(axis_theta)};
    Ray ray{Path(grid, gauge.origin, direction), 0, 1, gauge.face_mean, 0, 0, Ray::no_axis, 0, -1, 0, 0};
    if (gauge.side < 0) return ray;

    const auto side = static_cast<Side>(gauge.side);
    const int axis = normal_axis(side);
    const double inwards = inward_sign(side) * (axis == axis_r ? direction[axis_r] : direction[axis_z]);
    if (inwards <= 0) return ray;
    const double depth = cells[index_in(box, ray.path.cell)].extinction * ray.path.width(grid, axis);
    ray.intensity = gauge.face_rise * langevin(0.5 * depth / inwards);
    ray.entered = axis;
    return ray;
  }

  /// Follows a ray until it ends or leaves the box.
  LANTERN_INLINE void follow(Ray& ray) const {
    Path& path = ray.path;
    while (ray.entered != Ray::ended && holds(path.cell)) {
      const RayCell cell = cells[index_in(box, path.cell)];
      if (cell.albedo * cell.extinction * widest_cell > least_skin_depth) add_skin(ray, cell);

      const double next = std::min(path.next_r, std::min(path.next_z, path.next_theta));
      const double reached = std::max(next, path.length);
      const double taken = ray.transmittance * absorbed_share(cell.extinction * (reached - path.length));
      ray.intensity += taken * cell.source;
      ray.transmittance -= taken;
      ray.behind_mean = cell.mean;
      ray.behind_extinction = cell.extinction;
      path.length = reached;

      if (ray.transmittance < least_transmittance) {
        end(ray, cell.mean);
      } else if (next == path.next_z) {
        cross_z(ray);
      } else if (next == path.next_r) {
        cross_r(ray);
      } else {
        cross_theta(ray);
      }
    }
  }

  /// The mean intensity on a face is the one that sends the same diffusive flux through both half cells.
  LANTERN_INLINE void add_skin(Ray& ray, const RayCell& cell) const {
    if (ray.entered == Ray::no_axis) return;
    const double width = ray.path.width(grid, ray.entered), depth = cell.extinction * width;
    if (cell.albedo * depth < least_skin_depth) return;
    const double behind = ray.behind_extinction * (ray.entered == axis_theta ? width : ray.behind_width);
    const double excess = cell.albedo * (ray.behind_mean - cell.mean) * depth / (depth + behind);
    ray.intensity += ray.transmittance * excess * skin(depth, ray.path.cosine(ray.entered), cell.albedo);
  }

  LANTERN_INLINE static void end(Ray& ray, double intensity_beyond) {
    ray.intensity += ray.transmittance * intensity_beyond;
    ray.entered = Ray::ended;
  }

  /// The kind of face that a ray has reached on a side. The ray may end there.
  LANTERN_INLINE FaceKind meet(Ray& ray, Side side) const {
    const int face = FaceNumbering{grid.cells}(side, ray.path.cell);
    const FaceKind kind = kinds[face];
    if (kind == FaceKind::surface) {
      ray.face = face;
      end(ray, radiosity[face]);
    } else if (++ray.turns > most_turns || ray.path.length > longest_path) {
      end(ray, ray.behind_mean);
    }
    return kind;
  }

  LANTERN_INLINE void cross_z(Ray& ray) const {
    int &j = ray.path.cell[axis_z], &step = ray.path.step[axis_z];
    ray.entered = axis_z;
    ray.behind_width = grid.z_width(j);
    if (j + step >= 0 && j + step < grid.cells[axis_z]) {
      j += step;
    } else if (meet(ray, step > 0 ? z_max : z_min) == FaceKind::periodic) {
      j = grid.cells[axis_z] - 1 - j;
    } else {
      step = -step;
    }
    ray.path.aim_z(grid);
  }

  LANTERN_INLINE void cross_r(Ray& ray) const {
    int &i = ray.path.cell[axis_r], &step = ray.path.step[axis_r];
    ray.entered = axis_r;
    ray.behind_width = grid.r_width(i);
    if (i + step >= 0 && i + step < grid.cells[axis_r]) {
      i += step;
    } else {
      meet(ray, step > 0 ? r_max : r_min);
      ray.path.reflect_r(grid);
    }
    ray.path.aim_r(grid);
  }

  LANTERN_INLINE void cross_theta(Ray& ray) const {
    const int k = ray.path.cell[axis_theta] + ray.path.step[axis_theta], count = grid.cells[axis_theta];
    ray.entered = axis_theta;
    ray.path.cell[axis_theta] = k < 0 ? count - 1 : (k == count ? 0 : k);
    ray.path.aim_theta(grid.cos_step, grid.sin_step);
  }
};

}  // namespace lantern
