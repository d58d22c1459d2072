// Follows rays through a rank's box, cell by cell and through mirrored and periodic sides. What a ray does on
// its way is up to a `Job` (see jobs.hpp).
#pragma once

#include "grid/layout.hpp"
#include "transport/rays/path.hpp"

namespace lantern::rays {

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

struct Launch {
  Origin origin;
  Vector direction;
  double weight;
  int slot = 0;  // for the job
};

struct Ray {
  Path path;
  double weight, transmittance, gathered;
  int slot, turns;
  bool ended;
};

/// (1 - exp(-depth)) / depth, to a relative 1e-11 however thin.
LANTERN_INLINE double mean_transmittance(double depth) {
  if (depth > 0.04) return (1 - std::exp(-depth)) / depth;
  const double x = depth;
  return 1 - x * (1.0 / 2 - x * (1.0 / 6 - x * (1.0 / 24 - x * (1.0 / 120 - x * (1.0 / 720)))));
}

/// A ray's way through one cell.
struct Chord {
  std::int64_t cell;  // in the layout
  double extinction;
  double length, effective_length;  // the latter is the integral of the ray's transmittance

  /// The mean distance along it, weighted by that transmittance.
  LANTERN_INLINE double centroid() const {
    const double depth = extinction * length;
    return length * (depth > 1e-4 ? 1 / depth - 1 / std::expm1(smaller(depth, 100.0)) : 0.5);
  }
};

/// One rank's view of what rays pass through.
struct Space {
  static constexpr double least_transmittance = 1e-12;
  static constexpr int most_turns = 1 << 20;  // ends a ray that creeps round a mirror

  RayGrid grid;
  Box box;
  Layout layout;
  const double* extinction;
  const FaceKind* kinds;  // of all faces
  double longest_path;    // ends a ray that is trapped between mirrors

  LANTERN_INLINE bool holds(const Triple& cell) const {
    const auto within = [&](int axis) {
      return static_cast<unsigned>(cell[axis] - box.begin[axis]) < static_cast<unsigned>(box.size(axis));
    };
    return within(axis_r) && within(axis_z) && within(axis_theta);
  }
  LANTERN_INLINE std::int64_t at(const Triple& cell) const {
    return layout.at(cell[0] - box.begin[0], cell[1] - box.begin[1], cell[2] - box.begin[2]);
  }

  /// Until the ray ends or leaves the box.
  template <class Job>
  LANTERN_INLINE void follow(Ray& ray, const Job& job) const {
    Path& path = ray.path;
    while (!ray.ended && holds(path.cell)) {
      const double next = std::min(path.next_r, std::min(path.next_z, path.next_theta));
      const std::int64_t cell = at(path.cell);
      const double length = std::max(next - path.length, 0.0), kappa = extinction[cell];
      const Chord chord{cell, kappa, length, ray.transmittance * length * mean_transmittance(kappa * length)};
      job.cross(ray, chord);
      ray.transmittance = std::max(ray.transmittance - kappa * chord.effective_length, 0.0);
      path.length += length;

      if (ray.transmittance < least_transmittance || path.length > longest_path || ray.turns > most_turns) {
        job.fade(ray, cell);
        ray.ended = true;
      } else if (next == path.next_z) {
        cross_z(ray, job);
      } else if (next == path.next_r) {
        cross_r(ray, job);
      } else {
        cross_theta(path);
      }
    }
  }

  /// The kind of face that a ray has reached on a side. The ray may end there.
  template <class Job>
  LANTERN_INLINE FaceKind meet(Ray& ray, Side side, const Job& job) const {
    const int face = FaceNumbering{grid.cells}(side, ray.path.cell);
    ++ray.turns;
    ray.ended = kinds[face] == FaceKind::surface;
    if (ray.ended) job.arrive(ray, face);
    return kinds[face];
  }

  template <class Job>
  LANTERN_INLINE void cross_z(Ray& ray, const Job& job) const {
    int &j = ray.path.cell[axis_z], &step = ray.path.step[axis_z];
    if (j + step >= 0 && j + step < grid.cells[axis_z]) {
      j += step;
    } else if (meet(ray, step > 0 ? z_max : z_min, job) == FaceKind::periodic) {
      j = grid.cells[axis_z] - 1 - j;
    } else {
      step = -step;
    }
    ray.path.aim_z(grid);
  }

  template <class Job>
  LANTERN_INLINE void cross_r(Ray& ray, const Job& job) const {
    int &i = ray.path.cell[axis_r], &step = ray.path.step[axis_r];
    if (i + step >= 0 && i + step < grid.cells[axis_r]) {
      i += step;
    } else {
      meet(ray, step > 0 ? r_max : r_min, job);
      ray.path.reflect_r(grid);
    }
    ray.path.aim_r(grid);
  }

  LANTERN_INLINE void cross_theta(Path& path) const {
    const int k = path.cell[axis_theta] + path.step[axis_theta], count = grid.cells[axis_theta];
    path.cell[axis_theta] = k < 0 ? count - 1 : (k == count ? 0 : k);
    path.aim_theta(grid.cos_step, grid.sin_step);
  }
};

/// Follows new rays or, without launches, those that have come from other ranks. It is one kernel so that a
/// ray's arithmetic does not depend on where it changes rank.
template <class Job>
struct FollowRays {
  Space space;
  Job job;
  const Launch* launches;
  Ray* rays;  // as they end or leave the box; null on one rank

  LANTERN_INLINE Ray start(const Launch& launch) const {
    return {Path(space.grid, launch.origin, launch.direction), launch.weight, 1, 0, launch.slot, 0, false};
  }

  LANTERN_INLINE void operator()(std::int64_t i) const {
    Ray ray = launches != nullptr ? start(launches[i]) : rays[i];
    space.follow(ray, job);
    if (rays != nullptr) rays[i] = ray;
  }
};

}  // namespace lantern::rays
