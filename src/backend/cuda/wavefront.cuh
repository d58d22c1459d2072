// The loop of backend/wavefront.hpp on the GPU.
//
// A block takes one leg, in tiles of z and theta. A thread takes one z and a few planes, and marches along r,
// a step behind the threads upwind of it. Radial faces stay in its registers, and the others pass from thread
// to thread in shared memory. Only those on the edges of a tile go through global memory, whose bandwidth
// would otherwise set the rate. Whatever comes from there is asked for a step ahead.
#pragma once

#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include "backend/atomics.hpp"
#include "backend/cuda/launch.cuh"
#include "backend/cuda/wavefront_tile.cuh"

namespace lantern {
namespace cuda {

/// What a wavefront kernel needs to know of this target.
struct DirectionLanes {
  using Real = DirectionPack;

  __device__ static double total(const Real& weights, const Real& values) { return dot(weights, values); }
  /// Rounds to a whole number first, so that the order of the terms does not matter.
  __device__ static void add(Count* sum, double term) {
    atomicAdd(sum, static_cast<Count>(__double2ll_rn(term)));
  }
};

/// Where a thread is at one step. Rings and levels count the way that the light goes.
struct WavefrontCursor {
  int ring, first, level;  // `first` is a plane of the leg
  int carried = 0;         // planes whose axial faces it hands on, even above the top of the box
  int planes = 0;          // that it crosses
  int r = 0, z, shift;     // always within the box

  __device__ WavefrontCursor(const Leg& leg, const WavefrontLayout& layout, const WavefrontTile& tile)
      : ring(-1 - static_cast<int>(threadIdx.x + threadIdx.y + blockIdx.y * tile.lag)) {
    start(blockIdx.y * tile.levels + threadIdx.x, leg, layout);
  }

  __device__ void advance(const Leg& leg, const WavefrontLayout& layout, const WavefrontTile& tile) {
    if (++ring == tile.period) {
      ring = 0;
      first += tile.groups * planes_at_once;
      if (first - static_cast<int>(threadIdx.y) * planes_at_once >= leg.segments)
        start(level + tile.strands * tile.levels, leg, layout);
    }
    const bool marches =
        ring >= 0 && ring < layout.rings && level - static_cast<int>(threadIdx.x) < layout.levels;
    r = !marches ? 0 : leg.outward ? ring : layout.rings - 1 - ring;
    carried = marches ? min(leg.segments - first, planes_at_once) : 0;
    planes = level < layout.levels ? carried : 0;
  }

  /// Where its planes' faces lie together, in a buffer with `count` places for each plane.
  __device__ int face(int count, int place) const { return first * count + place * carried; }

 private:
  __device__ void start(int new_level, const Leg& leg, const WavefrontLayout& layout) {
    first = threadIdx.y * planes_at_once;
    level = new_level;
    z = level >= layout.levels ? 0 : leg.up ? level : layout.levels - 1 - level;
    shift = layout.shift(layout.family(leg.outward, leg.up), z);
  }
};

__device__ inline Word* words_of(void* faces, int index = 0) {
  return static_cast<Word*>(faces) + std::int64_t{index} * face_words;
}

/// The threads of a group together store the axial faces that have left the top of their tile, and ask for
/// those that are next to enter its bottom, in the same place.
__device__ inline void relay_axial(FaceBundle* place, const Leg& leg, int rings, int levels,
                                   const WavefrontCursor& last, const WavefrontCursor& next) {
  const auto of_top = [&](int value) { return __shfl_sync(~0U, value, levels - 1, levels); };
  const auto of_bottom = [&](int value) { return __shfl_sync(~0U, value, 0, levels); };
  Word* to = words_of(leg.axial_out, of_top(last.face(rings, last.r)));
  const Word* from = words_of(leg.axial_out, of_bottom(next.face(rings, next.r)));
  const int leaving = face_words * of_top(last.carried);
  const int entering = face_words * of_bottom(next.level > 0 || leg.axial_in != nullptr ? next.planes : 0);
#pragma unroll 1
  for (int n = threadIdx.x; n < planes_at_once * face_words; n += levels) {
    Word* word = words_of(place) + n;
    if (n < leaving) __stcg(to + n, *word);
    if (n < entering) __pipeline_memcpy_async(word, from + n, sizeof(Word));
    if (n >= entering) *word = {};
  }
}

/// Starts a copy into shared memory.
__device__ inline void request_face(FaceBundle* to, const Word* from) {
#pragma unroll
  for (int n = 0; n < face_words; ++n) __pipeline_memcpy_async(words_of(to) + n, from + n, sizeof(Word));
}

__device__ inline void store_face(FaceBundle face, Word* to) {
#pragma unroll
  for (int n = 0; n < face_words; ++n) __stcg(to + n, words_of(&face)[n]);
}

template <class Kernel>
__global__ void __launch_bounds__(wavefront_threads, 1)
    wavefront_loop(const __grid_constant__ Kernel kernel, const Leg* legs, const WavefrontTile tile,
                   int most_segments) {
  using Store = WavefrontStore<Kernel>;
  const WavefrontLayout& layout = kernel.layout;
  const Store store{tile.levels, tile.groups};
  __shared__ Leg leg;
  __shared__ typename Kernel::Course<DirectionLanes::Real> course;
  const int thread = threadIdx.y * tile.levels + threadIdx.x;
  follow_previous_kernel();
  if (thread == 0) {
    leg = legs[blockIdx.x];
    course = kernel.template course<DirectionLanes::Real>(leg);
  }
  __syncthreads();
  for (int n = thread; n < leg.segments; n += tile.levels * tile.groups)
    store.planes()[n] = kernel.plane(leg, n);
  __syncthreads();

  const FaceBundle dark{0.0, 0.0, 0.0};
  // Kept in registers, since at the end of a step shared memory is slow to answer.
  const int segments = leg.segments;
  const bool has_turned = leg.has_turned, hands_on = leg.radial_out != nullptr;
  const int in_order = leg.up ? thread : thread ^ (tile.levels - 1);  // of rising z
  FaceBundle radial[planes_at_once];
  WavefrontCursor next(leg, layout, tile), now = next;
  auto site = kernel.site(course, 0, 0, 0);
  int axial_place = tile.levels - threadIdx.x, turn_place = tile.groups - threadIdx.y, relayed = 0;
  for (int steps = tile.steps(layout.levels, tile.strands > 1 ? most_segments : leg.segments); steps > 0;
       --steps) {
    const WavefrontCursor last = now;
    now = next;
    next.advance(leg, layout, tile);
    FaceBundle *axial = store.axial(axial_place), *passed = store.turn(turn_place);
    relay_axial(store.axial(relayed), leg, layout.rings, tile.levels, last, next);
    axial_place = axial_place == tile.levels ? 0 : axial_place + 1;
    relayed = relayed == tile.levels ? 0 : relayed + 1;
    turn_place = turn_place == tile.groups ? 0 : turn_place + 1;

    if (threadIdx.y == 0 && next.planes > 0) {
      if (leg.first_segment + next.first > 0) {
        request_face(store.turn(turn_place), words_of(leg.turn, next.z * layout.rings + next.r));
      } else {
        *store.turn(turn_place) = dark;
      }
    }
    if (now.ring == 0) {
      const auto* entering =
          reinterpret_cast<const FaceBundle*>(leg.radial_in) + now.face(layout.levels, now.z);
#pragma unroll
      for (int n = 0; n < planes_at_once; ++n)
        radial[n] = leg.radial_in != nullptr && n < now.planes ? entering[n] : dark;
    }
    FaceBundle turn = *passed;
    if (now.first == 0 && has_turned) turn.first = 0.0 - turn.first;

    const int next_in_slice = layout.in_slice(next.r, next.z, next.shift);
#pragma unroll
    for (int n = 0; n < planes_at_once; ++n) {
      const std::int64_t next_slice = store.planes()[n < next.planes ? next.first + n : 0].slice;
      Word cell[Store::cell_words];
#pragma unroll
      for (int word = 0; word < Store::cell_words; ++word) cell[word] = store.cell(in_order, n, word);
      const auto plane = store.planes()[n < now.planes ? now.first + n : 0];
      FaceBundle own = axial[n];
      if (n < now.planes) {
        kernel.cross(DirectionLanes{}, course, plane, site, &cell[0].x, radial[n], own, turn);
        axial[n] = own;
      }
      const Word* ahead = reinterpret_cast<const Word*>(kernel.cells) + next_slice + next_in_slice;
#pragma unroll
      for (int word = 0; word < Store::cell_words; ++word, ahead += layout.size()) {
        if (n < next.planes) __pipeline_memcpy_async(&store.cell(in_order, n, word), ahead, sizeof(Word));
      }
      __pipeline_commit();
      __pipeline_wait_prior(planes_at_once - 1);
    }
    site = kernel.site(course, next.r, next.z, next_in_slice);

    if (now.planes > 0) {
      if (threadIdx.y + 1 == tile.groups || now.first + now.planes == segments) {
        store_face(turn, words_of(leg.turn, now.z * layout.rings + now.r));
      } else {
        *passed = turn;
      }
      if (now.ring + 1 == layout.rings && hands_on) {
#pragma unroll
        for (int n = 0; n < planes_at_once; ++n) {
          if (n < now.planes)
            store_face(radial[n], words_of(leg.radial_out, now.face(layout.levels, now.z) + n));
        }
      }
    }
    if (tile.strands > 1 && steps % WavefrontTile::steps_per_meeting == 0)
      cooperative_groups::this_grid().sync();
    __syncthreads();
  }
  __pipeline_wait_prior(0);
}

}  // namespace cuda

template <Target target, class Kernel>
void wavefront_on(Device& device, const Kernel& kernel, std::span<const Leg> legs, int most_segments) {
  using namespace cuda;
  const WavefrontTile tile =
      choose_tile<Kernel>(device, kernel.layout, static_cast<int>(legs.size()), most_segments);
  const int bytes = WavefrontStore<Kernel>{tile.levels, tile.groups}.bytes(most_segments);
  const Shape shape{.blocks = dim3(legs.size(), tile.strands),
                    .threads = dim3(tile.levels, tile.groups),
                    .shared_bytes = bytes,
                    .cooperative = tile.strands > 1};
  start<wavefront_loop<Kernel>>(device, shape, kernel, legs.data(), tile, most_segments);
}

}  // namespace lantern
