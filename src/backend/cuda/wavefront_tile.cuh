// How the loop of wavefront.cuh shares a leg among threads, and what that takes of shared memory.
#pragma once

#include "backend/cuda/warp.cuh"
#include "backend/pack.hpp"
#include "backend/wavefront.hpp"

namespace lantern::cuda {

using DirectionPack = Pack<double, directions_at_once(true)>;
using FaceBundle = LinearFace<DirectionPack>;
/// Copies go in words of 16 bytes.
using Word = double2;
inline constexpr int face_words = sizeof(FaceBundle) / sizeof(Word);

/// More would spill their radial faces from the registers.
inline constexpr int planes_at_once = 4;
inline constexpr int wavefront_threads = 256;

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

}  // namespace lantern::cuda
