// The first-order stencil loop on the GPU. A thread marches one (r, z) through theta, and keeps the theta
// flux in registers. Fluxes along z pass between a warp's lanes; those along r are found twice, which costs
// less than shared memory and barriers would.
#pragma once

#include "backend/cuda/launch.cuh"

namespace lantern::cuda {

/// A block's warps lie side by side along r, so that they find their neighbours in the L1 cache.
inline constexpr int column_warps = 8, column_blocks = 2;
/// A warp's last lane only finds the flux above the one before it.
inline constexpr int column_lanes = warp_size - 1;

template <int axis, class Kernel>
__device__ auto flux_below(const Kernel& kernel, const Cell& cell) {
  return kernel.template flux<axis>(cell,
                                    kernel.template faces<axis>(cell.moved(kernel.layout(), axis, -1)).upper,
                                    kernel.template faces<axis>(cell).lower);
}

/// `turns` is whether theta has more than one cell.
template <bool turns, class Kernel>
__global__ void __launch_bounds__(column_warps* warp_size, column_blocks)
    march_columns(const __grid_constant__ Kernel kernel, const Box box) {
  using Values = State<double, Kernel::width>;
  follow_previous_kernel();
  if (kernel.monitor.stopped()) return;
  const Layout& layout = kernel.layout();
  const bool has_z = layout.active[axis_z];
  const unsigned lane = threadIdx.x % warp_size, faces = box.size(axis_z) + 1,
                 place = blockIdx.x * column_lanes + lane;
  const int r = box.begin[axis_r] + (has_z ? place / faces * column_warps + threadIdx.x / warp_size
                                           : blockIdx.x * blockDim.x + threadIdx.x);
  const int z = box.begin[axis_z] + (has_z ? place % faces : 0);
  if (__all_sync(~0U, r >= box.end[axis_r])) return;
  const bool owner = r < box.end[axis_r] && z < box.end[axis_z] && (lane < column_lanes || !has_z);

  // One pass before the first plane only finds the flux into it.
  const Box slab = box.part(axis_theta, gridDim.y, blockIdx.y);
  Cell cell = Cell::in(layout, min(r, box.end[axis_r] - 1), z, slab.begin[axis_theta] - (turns ? 1 : 0));
  Values change = turns ? Values::zero() : kernel.symmetric_change(cell);
  Tally<double> tally;
#pragma unroll 1
  for (; cell.theta < slab.end[axis_theta]; cell = cell.moved(layout, axis_theta, 1)) {
    const Cell next = cell.moved(layout, axis_theta, 1);
    Values ahead;
    if constexpr (turns) {
      if (next.theta < slab.end[axis_theta]) kernel.prefetch(next.moved(layout, axis_theta, 1));
      ahead = flux_below<axis_theta>(kernel, next);
      kernel.template leave<axis_theta>(cell, ahead, change);
    }
    if (cell.theta >= slab.begin[axis_theta]) {
      kernel.template enter<axis_r>(cell, flux_below<axis_r>(kernel, cell), change);
      kernel.template leave<axis_r>(cell, flux_below<axis_r>(kernel, cell.moved(layout, axis_r, 1)), change);
      if (has_z) {
        Values flux = flux_below<axis_z>(kernel, cell);
        kernel.template enter<axis_z>(cell, flux, change);
        for (int n = 0; n < Values::size; ++n) flux[n] = __shfl_down_sync(~0U, flux[n], 1);
        kernel.template leave<axis_z>(cell, flux, change);
      }
      if (owner) kernel.finish(cell, change, tally);
    }
    if constexpr (!turns) break;
    change = Values::zero();
    kernel.template enter<axis_theta>(next, ahead, change);
  }
  commit(kernel, tally);
}

template <class Kernel>
void run(FirstOrderStencil /*loop*/, Device& device, const Kernel& kernel, const Box& box) {
  const Layout& layout = kernel.layout();
  constexpr int threads = column_warps * warp_size;
  const int plane =
      layout.active[axis_z]
          ? pieces(std::int64_t{pieces(box.size(axis_r), column_warps)} * (box.size(axis_z) + 1),
                   column_lanes)
          : pieces(box.size(axis_r), threads);
  const int length = march_length(plane, box.size(axis_theta), column_blocks * multiprocessors(device));
  const Shape grid{.blocks = dim3(plane, pieces(box.size(axis_theta), length)), .threads = threads};
  layout.active[axis_theta] ? start<march_columns<true, Kernel>>(device, grid, kernel, box)
                            : start<march_columns<false, Kernel>>(device, grid, kernel, box);
}

}  // namespace lantern::cuda
