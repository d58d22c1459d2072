// The loop of backend/wavefront.hpp on CPU threads: a leg to a thread, and directions in SIMD lanes.
#pragma once

#include <omp.h>

#include <cstring>
#include <vector>

#include "backend/atomics.hpp"
#include "backend/cpu/rows.hpp"
#include "backend/cpu/subnormals.hpp"
#include "backend/wavefront.hpp"

namespace lantern {
namespace LANTERN_TARGET {

/// What a wavefront kernel needs to know of this target.
struct DirectionLanes {
  using Real = LANTERN_TARGET::Real;
  static constexpr int width = directions_at_once(false), lanes = lane_count, count = width / lanes;
  static constexpr bool skewed = false;

  bool alone;  // no other thread adds to the sums

  LANTERN_INLINE static Real read(const double* from) {
    Real value;
    std::memcpy(static_cast<void*>(&value), from, sizeof value);
    return value;
  }
  LANTERN_INLINE static void write(double* to, const Real& value) { std::memcpy(to, &value, sizeof value); }
  LANTERN_INLINE static double total(const Real& x) {
#if LANTERN_LANES == 8
    const auto four = __builtin_shufflevector(x.values, x.values, 0, 1, 2, 3) +
                      __builtin_shufflevector(x.values, x.values, 4, 5, 6, 7);
#elif LANTERN_LANES == 4
    const auto four = x.values;
#endif
#ifdef LANTERN_LANES
    const auto two = __builtin_shufflevector(four, four, 0, 1) + __builtin_shufflevector(four, four, 2, 3);
    return two[0] + two[1];
#else
    return x;
#endif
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

/// One face in all the directions that go together.
struct Bundle {
  LinearFace<Real> of[DirectionLanes::count];
};

/// Planes that are crossed together, so that the theta faces between them never leave the registers.
inline constexpr int planes_at_once = 4;

inline void load_faces(Bundle& to, const double* from, std::int64_t index) {
  if (from == nullptr) {
    std::memset(static_cast<void*>(&to), 0, sizeof to);
  } else {
    to = reinterpret_cast<const Bundle*>(from)[index];
  }
}

inline void store_faces(const Bundle& from, double* to, std::int64_t index) {
  if (to != nullptr) reinterpret_cast<Bundle*>(to)[index] = from;
}

template <class Kernel>
void cross_planes(const Kernel& kernel, const Leg& leg, DirectionLanes lanes, int first, Bundle* radial) {
  const int rings = kernel.layout.rings, levels = kernel.layout.levels;
  const int planes = std::min(planes_at_once, leg.segments - first);
  const auto angles = kernel.template angles<DirectionLanes>(leg);
  auto* turn = reinterpret_cast<Bundle*>(leg.turn);
  for (int n = 0; n < planes * levels; ++n)
    load_faces(radial[n], leg.radial_in, std::int64_t{first} * levels + n);

  for (int ring = 0; ring < rings; ++ring) {
    const int r = leg.outward ? ring : rings - 1 - ring;
    Bundle axial[planes_at_once];
    typename Kernel::Ring here[planes_at_once];
    for (int n = 0; n < planes; ++n) {
      load_faces(axial[n], leg.axial_in, std::int64_t{first + n} * rings + r);
      here[n] = kernel.ring(leg, first + n, r);
    }
    for (int level = 0; level < levels; ++level) {
      const int z = leg.up ? level : levels - 1 - level;
      const Spot spot{r, z, std::int64_t{r} * levels + z};
      Bundle around{};
      if (leg.first_segment + first > 0) around = turn[spot.at];
      for (int n = 0; n < planes; ++n) {
        kernel.cross(lanes, leg, angles, here[n], spot, kernel.template load<DirectionLanes>(here[n], spot),
                     radial[level * planes + n].of, axial[n].of, around.of);
      }
      turn[spot.at] = around;
    }
    for (int n = 0; n < planes; ++n)
      store_faces(axial[n], leg.axial_out, std::int64_t{first + n} * rings + r);
  }
  for (int n = 0; n < planes * levels; ++n)
    store_faces(radial[n], leg.radial_out, std::int64_t{first} * levels + n);
}

}  // namespace LANTERN_TARGET

template <Target target, class Kernel>
void wavefront_on(Device& /*device*/, const Kernel& shared, std::span<const Leg> legs) {
  using namespace LANTERN_TARGET;
#pragma omp parallel if (legs.size() > 1)
  {
    const Kernel kernel = shared;
    [[maybe_unused]] const FlushSubnormals flush;
    std::vector<Bundle> radial(static_cast<std::size_t>(planes_at_once) * kernel.layout.levels);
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
