// Helpers for whole warps.
#pragma once

#include "backend/cell.hpp"
#include "backend/cuda/real.cuh"
#include "backend/cuda/runtime.hpp"
#include "backend/launch.hpp"

namespace lantern::cuda {

inline constexpr int warp_size = 32;

template <class Kernel>
concept NeedsManyRegisters = Kernel::needs_many_registers;
template <class Kernel>
concept ReadsEdges = Kernel::reads_edges;

constexpr int pieces(std::int64_t count, int most) { return static_cast<int>((count + most - 1) / most); }

/// Hands a warp's tallies to the monitor. Every lane must call it.
template <class Kernel>
__device__ void commit(const Kernel& kernel, Tally<double> tally) {
  if (!__any_sync(~0U, tally.sum != 0 || tally.second_sum != 0 || tally.peak != 0)) return;
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    tally.sum += __shfl_down_sync(~0U, tally.sum, distance);
    tally.second_sum += __shfl_down_sync(~0U, tally.second_sum, distance);
    tally.peak = larger(__shfl_down_sync(~0U, tally.peak, distance), tally.peak);
  }
  if ((threadIdx.y * blockDim.x + threadIdx.x) % warp_size == 0)
    kernel.monitor.commit(tally, blockIdx.x + blockIdx.y);
}

}  // namespace lantern::cuda
