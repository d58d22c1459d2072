// The loops of launch.hpp on the GPU.
#pragma once

#include "backend/cuda/stencil.cuh"

namespace lantern {
namespace cuda {

inline constexpr int block_threads = 128;

template <class Kernel>
__global__ void __launch_bounds__(block_threads)
    index_loop(const __grid_constant__ Kernel kernel, std::int64_t count, bool is_independent) {
  follow_previous_kernel(is_independent && !is_waiting_block(is_independent));
  const std::int64_t index = std::int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (index < count) kernel(index);
}

template <class Kernel>
__global__ void __launch_bounds__(block_threads, NeedsManyRegisters<Kernel> ? 2 : 4)
    cell_loop(const __grid_constant__ Kernel kernel, const Box box) {
  const unsigned columns = box.size(axis_z), index = blockIdx.x * block_threads + threadIdx.x;
  const int r = box.begin[axis_r] + index / columns, z = box.begin[axis_z] + index % columns;
  const Box slab = box.part(axis_theta, gridDim.y, blockIdx.y);
  const int begin = slab.begin[axis_theta], end = r < box.end[axis_r] ? slab.end[axis_theta] : begin;
  follow_previous_kernel();
  if (kernel.monitor.stopped()) return;
  Tally<double> tally;
#pragma unroll 1
  for (int theta = begin; theta < end; ++theta) {
    if constexpr (requires { kernel.foresee(Cell{}); }) {
      if (theta + 1 < end) kernel.foresee(Cell::in(kernel.layout(), r, z, theta + 1));
    }
    kernel(Cell::in(kernel.layout(), r, z, theta), tally);
  }
  commit(kernel, tally);
}

template <class Kernel>
void run(EachCell /*loop*/, Device& device, const Kernel& kernel, const Box& box) {
  const int plane = pieces(box.cells() / box.size(axis_theta), block_threads);
  const dim3 blocks(plane, std::min(box.size(axis_theta), pieces(64 * multiprocessors(device), plane)));
  start<cell_loop<Kernel>>(device, {blocks, block_threads}, kernel, box);
}

inline constexpr int ring_threads = 512;

template <int phase, class Kernel>
__device__ void run_phases(const Kernel& kernel, const Cell& cell, bool inside, Tally<double>& tally) {
  if (inside) {
    const int items = kernel.items(cell.r, phase);
    for (int item = threadIdx.y; item < items; item += blockDim.y)
      kernel.template phase<phase>(cell, item, tally);
  }
  if constexpr (phase + 1 < Kernel::phases) {
    __syncthreads();
    run_phases<phase + 1>(kernel, cell, inside, tally);
  }
}

template <class Kernel>
__global__ void __launch_bounds__(ring_threads)
    ring_loop(const __grid_constant__ Kernel kernel, const Box box) {
  follow_previous_kernel();
  if (kernel.monitor.stopped()) return;
  Tally<double> tally;
  const int z = box.begin[axis_z] + blockIdx.x * blockDim.x + threadIdx.x;
  run_phases<0>(kernel, Cell::in(kernel.layout(), box.begin[axis_r] + blockIdx.y, z, 0), z < box.end[axis_z],
                tally);
  commit(kernel, tally);
}

template <class Kernel>
void run(EachRing /*loop*/, Device& device, const Kernel& kernel, const Box& box) {
  const int columns = box.size(axis_z) > 8 ? 16 : box.size(axis_z) > 1 ? 4 : 1;
  const dim3 blocks(pieces(box.size(axis_z), columns), box.size(axis_r)),
      threads(columns, ring_threads / columns);
  start<ring_loop<Kernel>>(device, {blocks, threads}, kernel, box);
}

}  // namespace cuda

template <Target target, class Kernel>
void each_index_on(Device& device, const Kernel& kernel, std::int64_t count) {
  const dim3 blocks(cuda::pieces(count, cuda::block_threads));
  cuda::start_early<cuda::index_loop<Kernel>>(device, {blocks, cuda::block_threads}, kernel, count);
}

template <Target target, class Kernel>
void launch_on(Device& device, const Kernel& kernel, const Box& box) {
  cuda::run(typename Kernel::Loop{}, device, kernel, box);
}

}  // namespace lantern
