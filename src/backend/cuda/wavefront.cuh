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
#include "backend/cuda/warp.cuh"
#include "backend/pack.hpp"
#include "backend/wavefront.hpp"

namespace lantern {
namespace cuda {

/// What a wavefront kernel needs to know of this target.
struct DirectionLanes {
  using Real = Pack<double, directions_at_once(true)>;

  __device__ static double total(const Real& weights, const Real& values) { return dot(weights, values); }
  /// Rounds to a whole number first, so that the order of the terms does not matter.
  __device__ static void add(Count* sum, double term) {
    atomicAdd(sum, static_cast<Count>(__double2ll_rn(term)));
  }
};

using FaceBundle = LinearFace<DirectionLanes::Real>;
/// Copies go in words of 16 bytes.
using Word = double2;
inline constexpr int face_words = sizeof(FaceBundle) / sizeof(Word);

/// More would spill their radial faces from the registers.
inline constexpr int planes_at_once = 4;
inline constexpr int wavefront_threads = 256;

/// How a leg is shared among threads.
struct WavefrontTile {
  /// Blocks that share a leg wait for each other after this many steps.
  static constexpr int steps_per_meeting = 8;

  int levels, groups;  // of z, a power of two within a warp; and of planes
  int strands;         // blocks, one above the other, so that a few legs can fill the GPU
  int lag;             // steps from a tile to the one above it
  int period;          // steps from one march along r to the next

  WavefrontTile(int own_levels, int own_groups, int own_strands, const WavefrontLayout& layout)
      : levels(own_levels),
        groups(own_groups),
        strands(own_strands),
        lag(levels + 1 + (strands > 1 ? steps_per_meeting : 1)),
        // A march must wait for its faces to come back from the far edges of the last.
        period(std::max({layout.rings, groups + 1, strands * levels < layout.levels ? strands * lag : 0})) {}

  LANTERN_INLINE int steps(int all_levels, int segments) const {
    const int marches = pieces(all_levels, strands * levels) * pieces(segments, groups * planes_at_once);
    return marches * period + (strands - 1) * lag + levels + groups;
  }
};

/// A block's shared memory. Faces stay in one place while the threads that they pass through change, and one
/// place more than there are threads is filled for the next step.
template <class Kernel>
struct WavefrontStore {
  /// An odd number of words spreads the threads over the banks.
  template <int count>
  struct Faces {
    FaceBundle of[count];
    Word padding;
  };
  using Axial = Faces<planes_at_once>;
  using Turn = Faces<1>;
  /// A warp's. Copies into shared memory coalesce only if they are as contiguous there as at their source.
  static constexpr int cell_words = Kernel::cell_doubles / 2;
  using Cells = Word[planes_at_once][cell_words][warp_size];
  using Plane = typename Kernel::Plane;

  int levels, groups;

  LANTERN_INLINE int axial_offset() const { return levels * groups / warp_size * sizeof(Cells); }
  LANTERN_INLINE int turn_offset() const { return axial_offset() + (levels + 1) * groups * sizeof(Axial); }
  LANTERN_INLINE int planes_offset() const { return turn_offset() + (groups + 1) * levels * sizeof(Turn); }
  LANTERN_INLINE int bytes(int segments) const { return planes_offset() + segments * sizeof(Plane); }

  template <class T>
  __device__ static T* at(int offset) {
    extern __shared__ Word wavefront_memory[];
    return reinterpret_cast<T*>(reinterpret_cast<char*>(wavefront_memory) + offset);
  }
  __device__ Word& cell(int thread, int plane, int word) const {
    return at<Cells>(0)[static_cast<unsigned>(thread) / warp_size][plane][word][thread & (warp_size - 1)];
  }
  __device__ FaceBundle* axial(int place) const {
    return at<Axial>(axial_offset())[threadIdx.y * (levels + 1) + place].of;
  }
  __device__ FaceBundle* turn(int place) const {
    return at<Turn>(turn_offset())[place * levels + threadIdx.x].of;
  }
  __device__ Plane* planes() const { return at<Plane>(planes_offset()); }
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

/// The time of a step, in arbitrary units, as fitted on an H100. A warp mostly waits for its own results, so
/// more of them cost little, and least if they are in different blocks and so out of step. A tile's edges
/// cost a little, and so do the walls, which long warps meet more often.
inline double step_time(const WavefrontTile& tile, int warps, int resident_blocks) {
  const double work = 24 + resident_blocks * warps + std::max(warps - 4, 0) + (tile.strands > 1 ? 4 : 0);
  return work * (1 + 0.15 / tile.groups + 1.0 / tile.levels + 0.002 * tile.levels);
}

/// The one that would take the least time.
template <class Kernel>
WavefrontTile choose_tile(const Device& device, const WavefrontLayout& layout, int legs, int segments) {
  constexpr int most_warps = wavefront_threads / warp_size;
  constexpr int reserved_bytes = 2048;  // of each block's shared memory, by CUDA and by the kernel itself
  // Blocks that wait for each other must all run at once.
  const int legs_each = pieces(legs, multiprocessors(device)),
            most_strands = std::max(multiprocessors(device) / legs, 1);
  WavefrontTile best(warp_size, 1, 1, layout);
  double least = huge;
  for (int levels = 4; levels <= warp_size; levels *= 2) {
    const int tiles = pieces(layout.levels, levels);
    for (int warps = 1; warps <= most_warps; ++warps) {
      const int groups = warps * warp_size / levels;
      const int bytes = WavefrontStore<Kernel>{levels, groups}.bytes(segments) + reserved_bytes;
      const int resident = std::min({most_warps / warps, legs_each, shared_bytes(device) / bytes});
      if (resident == 0) break;
      for (const int strands : {1, pieces(tiles, pieces(tiles, most_strands))}) {
        const WavefrontTile tile(levels, groups, strands, layout);
        const double time = pieces(legs_each, resident) * step_time(tile, warps, resident) *
                            tile.steps(layout.levels, segments);
        if (time < least) least = time, best = tile;
      }
    }
  }
  return best;
}

}  // namespace cuda

template <Target target, class Kernel>
void wavefront_on(Device& device, const Kernel& kernel, std::span<const Leg> legs, int most_segments) {
  using namespace cuda;
  const WavefrontTile tile =
      choose_tile<Kernel>(device, kernel.layout, static_cast<int>(legs.size()), most_segments);
  const int bytes = WavefrontStore<Kernel>{tile.levels, tile.groups}.bytes(most_segments);
  cudaFuncSetAttribute(wavefront_loop<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  cudaLaunchAttribute together{.id = cudaLaunchAttributeCooperative};
  together.val.cooperative = tile.strands > 1;
  const cudaLaunchConfig_t launch{.gridDim = dim3(legs.size(), tile.strands),
                                  .blockDim = dim3(tile.levels, tile.groups),
                                  .dynamicSmemBytes = static_cast<std::size_t>(bytes),
                                  .stream = current_stream(device),
                                  .attrs = &together,
                                  .numAttrs = 1};
  cudaLaunchKernelEx(&launch, wavefront_loop<Kernel>, kernel, legs.data(), tile, most_segments);
  check_launch(device);
}

}  // namespace lantern
