// The loop of backend/wavefront.hpp on CPU threads: a leg to a thread, and directions in SIMD lanes.
#pragma once

#include <omp.h>

#include <vector>

#include "backend/atomics.hpp"
#include "backend/cpu/rows.hpp"
#include "backend/cpu/subnormals.hpp"
#include "backend/pack.hpp"
#include "backend/wavefront.hpp"

namespace lantern {
namespace LANTERN_TARGET {

/// What a wavefront kernel needs to know of this target.
struct DirectionLanes {
  /// Every 64-bit CPU has registers of two.
  static constexpr int lanes = std::max(lane_count, 2);
  using Register = double __attribute__((vector_size(8 * lanes)));
  using Real = Pack<Register, directions_at_once(false) / lanes>;

  bool alone;  // no other thread adds to the sums

  LANTERN_INLINE static double total(const Real& weights, const Real& values) {
    const Register x = dot(weights, values);
#if LANTERN_LANES == 8
    const auto four = __builtin_shufflevector(x, x, 0, 1, 2, 3) + __builtin_shufflevector(x, x, 4, 5, 6, 7);
#else
    const Register four = x;
#endif
#ifdef LANTERN_LANES
    const auto two = __builtin_shufflevector(four, four, 0, 1) + __builtin_shufflevector(four, four, 2, 3);
#else
    const Register two = four;
#endif
    return two[0] + two[1];
  }
  /// Rounds to a whole number first, so that the order of the terms does not matter.
  LANTERN_INLINE void add(Count* sum, double term) const {
    const auto whole = static_cast<Count>(__builtin_llrint(term));
    if (alone) {
      *sum += whole;
    } else {
      atomic_add(sum, whole);
    }
  }
};

using FaceBundle = LinearFace<DirectionLanes::Real>;

/// Null stands for darkness.
LANTERN_INLINE FaceBundle load_face(const double* from, int index) {
  return from != nullptr ? reinterpret_cast<const FaceBundle*>(from)[index] : FaceBundle{0.0, 0.0, 0.0};
}

LANTERN_INLINE void store_face(const FaceBundle& face, double* to, int index) {
  if (to != nullptr) reinterpret_cast<FaceBundle*>(to)[index] = face;
}

/// Planes that are crossed together, so that the theta faces between them never leave the registers.
inline constexpr int planes_at_once = 4;

template <class Kernel>
void cross_planes(const Kernel& kernel, const Leg& leg, DirectionLanes lanes, int first, FaceBundle* radial) {
  const int rings = kernel.layout.rings, levels = kernel.layout.levels;
  const int count = std::min(planes_at_once, leg.segments - first);
  const auto course = kernel.template course<DirectionLanes::Real>(leg);
  typename Kernel::Plane planes[planes_at_once];
  for (int n = 0; n < count; ++n) planes[n] = kernel.plane(leg, first + n);
  const double* entering = leg.first_segment + first > 0 ? leg.turn : nullptr;
  const bool has_turned = first == 0 && leg.has_turned;
  for (int n = 0; n < count * levels; ++n) radial[n] = load_face(leg.radial_in, first * levels + n);

  for (int ring = 0; ring < rings; ++ring) {
    const int r = leg.outward ? ring : rings - 1 - ring;
    FaceBundle axial[planes_at_once];
    for (int n = 0; n < count; ++n) axial[n] = load_face(leg.axial_in, (first + n) * rings + r);
    for (int level = 0; level < levels; ++level) {
      const int z = leg.up ? level : levels - 1 - level;
      const auto site = kernel.site(course, r, z, r * levels + z);
      FaceBundle turn = load_face(entering, site.in_slice);
      if (has_turned) turn.first = 0.0 - turn.first;
      for (int n = 0; n < count; ++n) {
        const double* cell = kernel.cells + (planes[n].slice + site.in_slice) * Kernel::cell_doubles;
        kernel.cross(lanes, course, planes[n], site, cell, radial[level * count + n], axial[n], turn);
      }
      store_face(turn, leg.turn, site.in_slice);
    }
    for (int n = 0; n < count; ++n) store_face(axial[n], leg.axial_out, (first + n) * rings + r);
  }
  for (int n = 0; n < count * levels; ++n) store_face(radial[n], leg.radial_out, first * levels + n);
}

}  // namespace LANTERN_TARGET

template <Target target, class Kernel>
void wavefront_on(Device& /*device*/, const Kernel& shared, std::span<const Leg> legs, int most_segments) {
  using namespace LANTERN_TARGET;
  constexpr std::int64_t worth_threads = 1 << 13;  // crossings, which take about 100 microseconds
  const std::int64_t crossings = std::ssize(legs) * most_segments * shared.layout.slice_size();
#pragma omp parallel if (legs.size() > 1 && crossings > worth_threads)
  {
    const Kernel kernel = shared;
    [[maybe_unused]] const FlushSubnormals flush;
    std::vector<FaceBundle> radial(static_cast<std::size_t>(planes_at_once) * kernel.layout.levels);
    const DirectionLanes lanes{.alone = omp_get_num_threads() == 1};
#pragma omp for schedule(dynamic) nowait
    for (std::size_t n = 0; n < legs.size(); ++n) {
      const Leg leg = legs[n];
      for (int first = 0; first < leg.segments; first += planes_at_once)
        cross_planes(kernel, leg, lanes, first, radial.data());
    }
  }
}

}  // namespace lantern
