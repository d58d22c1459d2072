// The loop of backend/wavefront.hpp on the GPU. A block is one leg, and a thread one z. Each thread marches
// along r through a few planes at once, a ring behind the thread upwind. Radial faces stay in its registers,
// and axial ones pass from thread to thread in shared memory.
#pragma once

#include "backend/atomics.hpp"
#include "backend/cuda/warp.cuh"
#include "backend/wavefront.hpp"

namespace lantern {
namespace cuda {

/// What a wavefront kernel needs to know of this target.
struct DirectionLanes {
  using Real = double;
  static constexpr int width = directions_at_once(true), lanes = 1, count = width;
  static constexpr bool skewed = true;

  __device__ static double read(const double* from) { return *from; }
  __device__ static void write(double* to, double value) { *to = value; }
  __device__ static double total(double x) { return x; }
  /// Rounds to a whole number first, so that the order of the terms does not matter.
  __device__ static void add(Count* sum, double term) {
    atomicAdd(sum, static_cast<Count>(__double2ll_rn(term)));
  }
};

/// More would spill their radial faces from the registers.
inline constexpr int planes_at_once = 4;
inline constexpr int wavefront_threads = 256;
using Face = LinearFace<double>;
inline constexpr int face_doubles = Face::doubles * DirectionLanes::count;
/// One ring's axial faces. An odd length spreads the threads over the banks.
inline constexpr int pencil_doubles = planes_at_once * face_doubles + 1;

__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

/// Buffers hold rows of `length` faces, component by component.
__device__ inline void load_faces(Face* to, const double* from, std::int64_t row, int length, int index) {
  if (from != nullptr) from += row * face_doubles * length + index;
#pragma unroll
  for (int n = 0; n < DirectionLanes::count; ++n) {
    to[n] = from == nullptr
                ? Face{}
                : Face{from[3 * n * length], from[(3 * n + 1) * length], from[(3 * n + 2) * length]};
  }
}

__device__ inline void store_faces(const Face* from, double* to, std::int64_t row, int length, int index) {
  if (to == nullptr) return;
  to += row * face_doubles * length + index;
#pragma unroll
  for (int n = 0; n < DirectionLanes::count; ++n) {
    to[3 * n * length] = from[n].mean;
    to[(3 * n + 1) * length] = from[n].first;
    to[(3 * n + 2) * length] = from[n].second;
  }
}

/// Sweeps as many levels of z as there are threads, from `first_level` on.
template <class Kernel>
__device__ __forceinline__ void cross_levels(const Kernel& kernel, const Leg& leg, int first_level,
                                             double* pencils) {
  const WavefrontLayout& layout = kernel.layout;
  const int rings = layout.rings, levels = layout.levels, thread = threadIdx.x;
  const int threads = min(static_cast<int>(blockDim.x), levels - first_level), level = first_level + thread;
  const int z = leg.up ? level : levels - 1 - level, family = layout.family(leg.outward, leg.up);
  const int shift = layout.shift(family, z), groups = (leg.segments + planes_at_once - 1) / planes_at_once;
  const auto angles = kernel.template angles<DirectionLanes>(leg);
  Face radial[planes_at_once][DirectionLanes::count];
  int ring = 0, first = 0, pencil = 0;

  for (int step = 0; step < groups * rings + threads - 1; ++step) {
    if (step >= thread && thread < threads && first < leg.segments) {
      const int r = leg.outward ? ring : rings - 1 - ring, row = layout.row(r, shift);
      const int planes = min(planes_at_once, leg.segments - first);
      const Spot spot{r, z, family * layout.slices * layout.slice_size() + std::int64_t{row} * levels + z};
      Face around[DirectionLanes::count];
      load_faces(around, leg.first_segment + first > 0 ? leg.turn : nullptr, row, levels, z);
      auto* axial = reinterpret_cast<Face*>(pencils + pencil * pencil_doubles);
      auto next = kernel.template load<DirectionLanes>(kernel.ring(leg, first, r), spot);
      if (ring + 1 < rings) {
        const int next_row = layout.row(leg.outward ? r + 1 : r - 1, shift);
        const Spot ahead{r, z, spot.at + std::int64_t{next_row - row} * levels};
#pragma unroll
        for (int n = 0; n < face_doubles; ++n)
          prefetch(leg.turn + (std::int64_t{next_row} * face_doubles + n) * levels + z);
#pragma unroll
        for (int n = 0; n < planes_at_once; ++n) {
          if (n < planes) kernel.each_address(kernel.ring(leg, first + n, r), ahead, prefetch);
        }
      }
      if (ring == 0 || thread == 0) {
#pragma unroll
        for (int n = 0; n < planes_at_once; ++n) {
          if (n >= planes) break;
          if (ring == 0) load_faces(radial[n], leg.radial_in, first + n, levels, z);
          if (thread == 0) {
            load_faces(axial + n * DirectionLanes::count, first_level > 0 ? leg.axial_out : leg.axial_in,
                       std::int64_t{first + n} * rings + r, 1, 0);
          }
        }
      }
#pragma unroll
      for (int n = 0; n < planes_at_once; ++n) {
        if (n >= planes) break;
        const auto cell = next;
        if (n + 1 < planes)
          next = kernel.template load<DirectionLanes>(kernel.ring(leg, first + n + 1, r), spot);
        kernel.cross(DirectionLanes{}, leg, angles, kernel.ring(leg, first + n, r), spot, cell, radial[n],
                     axial + n * DirectionLanes::count, around);
      }
      if (leg.turns && first + planes == leg.segments) {
        store_faces(around, leg.turn_out, layout.row(r, layout.shift(1 - family, z)), levels, z);
      } else {
        store_faces(around, leg.turn, row, levels, z);
      }
      const bool leaves_ring = ring == rings - 1 && leg.radial_out != nullptr;
      const bool leaves_level = thread == threads - 1 && leg.axial_out != nullptr;
      if (leaves_ring || leaves_level) {
#pragma unroll
        for (int n = 0; n < planes_at_once; ++n) {
          if (n >= planes) break;
          if (leaves_ring) store_faces(radial[n], leg.radial_out, first + n, levels, z);
          if (leaves_level)
            store_faces(axial + n * DirectionLanes::count, leg.axial_out, std::int64_t{first + n} * rings + r,
                        1, 0);
        }
      }
      if (++ring == rings) ring = 0, first += planes_at_once;
      if (++pencil == threads) pencil = 0;
    }
    __syncthreads();
  }
}

template <class Kernel>
__global__ void __launch_bounds__(wavefront_threads, 1)
    wavefront_loop(const __grid_constant__ Kernel kernel, const Leg* legs) {
  extern __shared__ double pencils[];
  __shared__ Leg leg;
  if (threadIdx.x == 0) leg = legs[blockIdx.x];
  __syncthreads();
  for (int level = 0; level < kernel.layout.levels; level += blockDim.x)
    cross_levels(kernel, leg, level, pencils);
}

}  // namespace cuda

template <Target target, class Kernel>
void wavefront_on(Device& device, const Kernel& kernel, std::span<const Leg> legs) {
  using namespace cuda;
  static_assert(wavefront_threads == most_levels_at_once);
  const int levels = kernel.layout.levels;
  const int threads = warp_size * pieces(pieces(levels, pieces(levels, wavefront_threads)), warp_size);
  const auto bytes = [](int count) { return static_cast<int>(count * pencil_doubles * sizeof(double)); };
  cudaFuncSetAttribute(wavefront_loop<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       bytes(wavefront_threads));
  wavefront_loop<<<legs.size(), threads, bytes(threads), current_stream(device)>>>(kernel, legs.data());
  check_launch(device);
}

}  // namespace lantern
