// The kernels of the ray tracer: what rays do as they cross a cell, arrive at a surface, or fade away.
#pragma once

#include <bit>

#include "backend/atomics.hpp"
#include "transport/rays/walk.hpp"

namespace lantern::rays {

/// Backwards: gathers the light that reaches a ray's origin.
struct Gather {
  const double *source, *linear_source;  // see Scene
  std::int64_t spacing;
  const double* energy;
  const double* radiosity;  // of all faces
  const Orbits* trapped;
  int bands;                       // of those
  double* outcomes;                // by slot
  const double* slopes = nullptr;  // see Scene
  RayGrid grid{};

  LANTERN_INLINE void cross(Ray& ray, const Chord& chord) const {
    double emitted = source[chord.cell];
    for (int axis = 0; axis < 3 && slopes != nullptr; ++axis) {
      const double slope = slopes[axis * spacing + chord.cell];
      if (slope != 0) emitted += slope * ray.path.place_in_cell(grid, axis, chord.centroid());
    }
    if (linear_source != nullptr) {
      const Vector back = ray.path.direction_after(0.5 * chord.length);
      for (int axis = 0; axis < 3; ++axis) emitted -= linear_source[axis * spacing + chord.cell] * back[axis];
    }
    ray.gathered += emitted * chord.effective_length;
  }
  LANTERN_INLINE void arrive(const Ray& ray, int face) const { end(ray, radiosity[face]); }
  LANTERN_INLINE void fade(const Ray& ray, std::int64_t cell) const {
    double beyond = energy[cell];
    for (int n = 0; n < bands && ray.path.impact > trapped[n].impact; ++n) beyond = trapped[n].brightness;
    end(ray, beyond);
  }
  LANTERN_INLINE void end(const Ray& ray, double beyond) const {
    outcomes[ray.slot] = ray.weight * (ray.gathered + ray.transmittance * beyond);
  }
};

/// Shares of one are added up in whole numbers of this, so that their order does not matter.
inline constexpr double quantum = 0x1p-60;
LANTERN_INLINE Count quantised(double share) {
  return static_cast<Count>(static_cast<long long>(share * (1 / quantum)));
}
LANTERN_INLINE double share_of(Count quanta) {
  return quantum * static_cast<double>(static_cast<long long>(quanta));
}

/// A cell beside a radiometer, in which the flux on it is estimated.
struct Tap {
  std::int64_t cell;
  Vector facing;
};

/// Forwards: tallies track lengths. The rays' weights add up to about one, or less.
struct Deposit {
  static constexpr int moments = 4, faded = moments, per_cell = moments + 1;

  double rarest_extinction;  // one over the longest path
  bool shared;               // whether other threads add to the same tallies
  Count *cells, *faces, *tapped;
  const Tap* taps;  // in the order of their cells
  int tap_count;

  /// Effective lengths are tallied times this, which keeps them below the weight.
  LANTERN_INLINE double scale(double extinction) const { return extinction + rarest_extinction; }

  LANTERN_INLINE void add(Count* tally, double share) const {
    if (shared) return atomic_add(tally, quantised(share));
    *tally += quantised(share);
  }

  LANTERN_INLINE void cross(const Ray& ray, const Chord& chord) const {
    const Vector direction = ray.path.direction_after(0.5 * chord.length);
    const double track = ray.weight * chord.effective_length, share = track * scale(chord.extinction);
    add(cells + per_cell * chord.cell, share);
    for (int axis = 0; axis < 3; ++axis)
      add(cells + per_cell * chord.cell + 1 + axis, share * direction[axis]);

    int first = 0;
    for (int last = tap_count; first < last;) {
      const int middle = (first + last) / 2;
      taps[middle].cell < chord.cell ? first = middle + 1 : last = middle;
    }
    for (int n = first; n < tap_count && taps[n].cell == chord.cell; ++n)
      add(tapped + n, track * rarest_extinction * std::max(-dot(direction, taps[n].facing), 0.0));
  }
  LANTERN_INLINE void arrive(const Ray& ray, int face) const {
    add(faces + face, ray.weight * ray.transmittance);
  }
  LANTERN_INLINE void fade(const Ray& ray, std::int64_t cell) const {
    add(cells + per_cell * cell + faded, ray.weight * ray.transmittance);
  }
};

/// The first cell of one of a box's rows along z.
LANTERN_INLINE Triple row_start(const Box& box, std::int64_t row) {
  return {box.begin[axis_r] + static_cast<int>(row % box.size(axis_r)), box.begin[axis_z],
          box.begin[axis_theta] + static_cast<int>(row / box.size(axis_r))};
}

/// Adds the tallies of rays that carried `power` (over c) to the moments and the emission. An item is a row.
struct CollectTallies {
  Space space;
  Deposit tallies;
  double power;
  double *moments, *emission;

  LANTERN_INLINE void operator()(std::int64_t row) const {
    for (Triple cell = row_start(space.box, row); cell[axis_z] < space.box.end[axis_z]; ++cell[axis_z]) {
      const std::int64_t i = space.at(cell);
      const Count* own = tallies.cells + Deposit::per_cell * i;
      const double density = power / space.grid.volume(cell);
      for (int n = 0; n < Deposit::moments; ++n)
        moments[n * space.layout.size + i] += density * share_of(own[n]) / tallies.scale(space.extinction[i]);
      emission[i] += density * share_of(own[Deposit::faded]);
    }
  }
};

/// Sorts positive numbers into bins, four to a doubling. Bin 0 holds zero.
struct Brightness {
  static constexpr int dropped_bits = 50, bins = 1 << (63 - dropped_bits);

  static LANTERN_INLINE int bin(double value) {
    return value > 0 ? static_cast<int>(std::bit_cast<Count>(value) >> dropped_bits) : 0;
  }
  static double lowest_in(int bin) { return std::bit_cast<double>(static_cast<Count>(bin) << dropped_bits); }
};

/// The share of the volume in each bin of the emission that escapes from its cell. An item is a row.
struct BinEmission {
  Space space;
  const double* emission;
  double whole_volume;
  Count* shares;

  LANTERN_INLINE void operator()(std::int64_t row) const {
    int open = 0;
    Count held = 0;  // neighbours mostly fall in one bin, and go in together
    for (Triple cell = row_start(space.box, row); cell[axis_z] < space.box.end[axis_z]; ++cell[axis_z]) {
      const std::int64_t i = space.at(cell);
      const int bin = Brightness::bin(emission[i] / (1 + space.extinction[i] * space.grid.least_width(cell)));
      if (bin != open) {
        atomic_add(shares + open, held);
        open = bin;
        held = 0;
      }
      held += quantised(space.grid.volume(cell) / whole_volume);
    }
    atomic_add(shares + open, held);
  }
};

}  // namespace lantern::rays
