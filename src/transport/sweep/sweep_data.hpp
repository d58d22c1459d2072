// What a sweep reads and writes on the device.
//
// Intensities are in units of energy density, 4 pi I/c, so that a black body's is a T^4.
#pragma once

#include <bit>

#include "backend/atomics.hpp"
#include "backend/wavefront.hpp"

namespace lantern::ordinates {

/// A cell's faces are numbered 2 axis + (1 if upper), so the first four are numbered as the domain's sides.
inline constexpr int cell_faces = 6;

/// Which of a cell's faces are surfaces: walls, mirrors, and the faces of opaque cells. Each has a slot in
/// the arrays over surfaces, and a cell's slots follow each other.
struct SurfaceSet {
  static constexpr std::int64_t most_slots = std::int64_t{1} << (32 - cell_faces);
  unsigned bits;  // the first slot, and then one bit for each face

  LANTERN_INLINE unsigned faces() const { return bits & ((1U << cell_faces) - 1); }
  LANTERN_INLINE bool has(int face) const { return (bits >> face & 1U) != 0; }
  LANTERN_INLINE int slot(int face) const {
    return static_cast<int>(bits >> cell_faces) + std::popcount(bits & ((1U << face) - 1));
  }
};

/// What a sweep reads of a cell.
struct SweptCell {
  /// The linear source is kept only where there is one. The count is even.
  LANTERN_INLINE static constexpr int doubles(bool is_linear) { return is_linear ? 10 : 6; }
  struct Extras {
    /// 3 in the Galerkin scheme, and 1 if its mass matrix is lumped, which keeps thick cells positive.
    float upwinding;
    SurfaceSet surfaces;
  };

  double extinction;  // negative in a cell that light does not cross
  double source;      // per length
  double slope[3];    // half the source's rise over the cell, by axis
  Extras extras;
  double linear[3];  // the source gains this vector's component along the direction

  template <bool is_linear>
  LANTERN_INLINE static SweptCell load(const double* values) {
    SweptCell cell{
        values[0], values[1], {values[2], values[3], values[4]}, std::bit_cast<Extras>(values[5]), {}};
    for (int axis = 0; axis < 3 && is_linear; ++axis) cell.linear[axis] = values[6 + axis];
    return cell;
  }
  LANTERN_INLINE void store(double* cells, const WavefrontLayout& layout, std::int64_t at,
                            bool is_linear) const {
    const double values[] = {
        extinction, source,    slope[0],  slope[1], slope[2], std::bit_cast<double>(extras),
        linear[0],  linear[1], linear[2], 0};
    LANTERN_UNROLL
    for (int n = 0; n < doubles(true); n += 2) {
      if (n >= doubles(is_linear)) break;
      *reinterpret_cast<Pair*>(cells + layout.component(at, n, doubles(is_linear))) = {values[n],
                                                                                       values[n + 1]};
    }
  }

 private:
  struct alignas(16) Pair {
    double first, second;
  };
};

/// Where the light that meets a mirror, or a periodic side, waits. It lies by batch, sense, plane, segment,
/// and on r sides by hemisphere; then by face.
struct MirrorStore {
  const double* entering;
  double* leaving;
};

/// Of one segment in one ring: see TrappedLight.
struct TrappedTerms {
  double intensity;  // that the sweep leaves out
  double source;     // that it adds, whose mean over the segments is 0
};

/// What one sweep's kernels share.
struct SweepData {
  WavefrontLayout layout;
  const double* cells;
  const double* sent;     // by slot: the intensity that a surface sends into its cell
  const char* is_mirror;  // by slot
  MirrorStore mirrors[4];
  const TrappedTerms* trapped;  // by ring and segment; may be null

  /// Sums are in whole multiples of 1/`scale`. The mean intensity is followed by the three components of F/c.
  Count *moments, *arrived;
  double scale;

  const double* polar;  // for each batch its sines, its cosines and its weights
  const double* edges;  // see Directions::edge
  /// A face's area over its cell's volume, by ring or by level. A ring's inner face comes before its outer.
  const double *radial_areas, *inverse_radius, *inverse_dz;
  int segments, first_outward, stride, cut, plane_count, senses;  // see Directions
  int axial_ways;                                                 // segments / stride
  double share, segment_angle;
};

}  // namespace lantern::ordinates
