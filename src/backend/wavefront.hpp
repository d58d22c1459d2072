// A loop for light that crosses a box in order: along r, along z, and from one plane of theta to the next.
//
// For each cell and plane it calls kernel.cross(..., cell, radial, axial, turn) once the three cells upwind
// are done. The kernel replaces what enters by those faces with what leaves by the opposite ones. What it
// needs besides, it finds once for the leg (`course`), for each plane (`plane`), and for each (r, z)
// (`site`).
#pragma once

#include <span>

#include "backend/launch.hpp"

namespace lantern {

/// The intensity on a face: its mean, and its half slopes along the face's two axes, which are in
/// the order r, z, theta and point the way that the light goes.
template <class Real>
struct LinearFace {
  static constexpr int doubles = 3;
  Real mean, first, second;
};

/// How many directions cross a cell together: a vector register's worth on any CPU, so that ranks agree.
constexpr int directions_at_once(bool gpu) { return gpu ? 4 : 8; }

/// One set of directions' way through some planes of the box. How faces lie in their buffers is the loop's
/// affair.
struct Leg {
  static constexpr int most_segments = 128;  // a GPU keeps its planes in shared memory

  int batch;                    // of polar angles
  int first_segment, segments;  // of the half turn; each lies in one plane
  int first_plane;              // within the box
  int sense;                    // +1 towards larger theta, or -1
  bool outward, up;
  bool has_turned;  // the leg before went the other way along r
  // Faces that come from another leg, and go to one. Each may be null, or else they share a buffer.
  // A GPU always works in `axial_out`.
  const double *radial_in, *axial_in;
  double *radial_out, *axial_out;
  double* turn;  // theta faces over (r, z), which the leg works on in place
};

/// The order in which a loop wants values over (theta, r, z). A GPU's threads lie along z, each a ring behind
/// the last, so there values are kept twice, skewed to make either family of diagonals contiguous.
struct WavefrontLayout {
  int rings, levels, slices;  // cells along r, z and theta
  bool skewed;

  LANTERN_INLINE static int family(bool outward, bool up) { return outward != up ? 1 : 0; }
  LANTERN_INLINE int families() const { return skewed ? 2 : 1; }
  LANTERN_INLINE std::int64_t slice_size() const { return std::int64_t{rings} * levels; }
  LANTERN_INLINE std::int64_t size() const { return families() * slices * slice_size(); }
  LANTERN_INLINE std::int64_t slice(int family, int theta) const {
    return ((skewed ? family * slices : 0) + theta) * slice_size();
  }

  /// How many rows the cells at one z are moved by.
  LANTERN_INLINE int shift(int family, int z) const {
    if (!skewed) return 0;
    return family == 0 ? z % rings : rings - z % rings;
  }
  LANTERN_INLINE int in_slice(int r, int z, int shift) const {
    return (r + shift - (r + shift >= rings ? rings : 0)) * levels + z;
  }
  LANTERN_INLINE std::int64_t at(int family, int r, int z, int theta) const {
    return slice(family, theta) + in_slice(r, z, shift(family, z));
  }

  /// Where the `n`th of a cell's `count` doubles lies. A GPU copies them in pairs, one array for each pair.
  LANTERN_INLINE std::int64_t component(std::int64_t at, int n, int count) const {
    return skewed ? 2 * (n / 2 * size() + at) + n % 2 : at * count + n;
  }
};

template <Target target, class Kernel>
void wavefront_on(Device& device, const Kernel& kernel, std::span<const Leg> legs, int most_segments);

/// The legs must not depend on each other, and the list must be in device memory.
template <class Kernel>
void wavefront(Device& device, const Kernel& kernel, std::span<const Leg> legs, int most_segments) {
  with_target(device, [&](auto target) {
    wavefront_on<decltype(target)::value>(device, kernel, legs, most_segments);
  });
}

}  // namespace lantern
