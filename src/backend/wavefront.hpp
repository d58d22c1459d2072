// A loop for light that crosses a box in order: along r, along z, and from one plane of theta to the next.
//
// For each cell and plane it calls kernel.cross(leg, kernel.load(leg, ...), radial, axial, turn) once the
// three cells upwind are done. The kernel replaces what enters by those faces with what leaves by the
// opposite ones.
#pragma once

#include <span>

#include "backend/launch.hpp"

namespace lantern {

/// One direction's intensity on a face: its mean, and its half slopes along the face's two axes, which are in
/// the order r, z, theta and point the way that the light goes.
template <class Real>
struct LinearFace {
  static constexpr int doubles = 3;
  Real mean, first, second;
};

/// How many directions cross a cell together: a vector register's worth on any CPU, so that ranks agree.
constexpr int directions_at_once(bool gpu) { return gpu ? 4 : 8; }

/// With more cells than this along z, every leg needs an `axial_out`, in which a GPU keeps faces between
/// passes.
inline constexpr int most_levels_at_once = 256;

/// One set of directions' way through some planes of the box. How faces lie in their buffers is the loop's
/// affair.
struct Leg {
  int batch;                    // of polar angles
  int first_segment, segments;  // of the half turn; each lies in one plane
  int first_plane;              // within the box
  int sense;                    // +1 towards larger theta, or -1
  bool outward, up;
  bool turns;  // the next leg goes the other way along r
  // Faces that come from another leg, and go to one. Each may be null.
  const double *radial_in, *axial_in;
  double *radial_out, *axial_out;
  /// Theta faces over (r, z), which the leg works on in place. It leaves them in `turn_out`, which is the
  /// same array unless the leg turns and cells are skewed.
  double *turn, *turn_out;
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

  /// How many rows the cells at one z are moved by.
  LANTERN_INLINE int shift(int family, int z) const {
    if (!skewed) return 0;
    return family == 0 ? z % rings : rings - z % rings;
  }
  LANTERN_INLINE int row(int r, int shift) const { return r + shift - (r + shift >= rings ? rings : 0); }
  LANTERN_INLINE std::int64_t at(int family, int r, int z, int theta) const {
    return (family * slices + theta) * slice_size() + std::int64_t{row(r, shift(family, z))} * levels + z;
  }
};

/// A cell of the (r, z) plane, and its index in the first slice of the leg's family.
struct Spot {
  int r, z;
  std::int64_t at;
};

template <Target target, class Kernel>
void wavefront_on(Device& device, const Kernel& kernel, std::span<const Leg> legs);

/// The legs must not depend on each other, and the list must be in device memory.
template <class Kernel>
void wavefront(Device& device, const Kernel& kernel, std::span<const Leg> legs) {
  with_target(device, [&](auto target) { wavefront_on<decltype(target)::value>(device, kernel, legs); });
}

}  // namespace lantern
