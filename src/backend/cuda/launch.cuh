// Starts kernels. From Hopper on, each is set up while the one before it still runs (programmatic dependent
// launch), which saves a small grid a tenth of its time.
#pragma once

#include <cuda/atomic>

#include "backend/cuda/warp.cuh"

namespace lantern::cuda {

/// Every kernel that `start` launches must call this before it touches what an earlier one may write. It
/// starts only once the one before has got this far, so if it is independent of that one it need not wait.
__device__ inline void follow_previous_kernel(bool is_independent = false) {
#if __CUDA_ARCH__ >= 900
  is_independent ? ::cuda::atomic_thread_fence(::cuda::memory_order_acquire, ::cuda::thread_scope_device)
                 : cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// An independent kernel has one more block, which only waits. It then ends after the one before, as the next
/// expects.
__device__ inline bool is_waiting_block(bool is_independent) {
  return is_independent && blockIdx.x + 1 == gridDim.x;
}

struct Shape {
  dim3 blocks, threads;
  int shared_bytes = 0;
  bool cooperative = false;  // its blocks wait for each other, and so all run at once
};

template <auto function, class... Arguments>
void start(Device& device, const Shape& shape, const Arguments&... arguments) {
  if (static int allowed_bytes = 0; shape.shared_bytes > allowed_bytes) {
    allowed_bytes = shape.shared_bytes;
    cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, allowed_bytes);
  }
  static const bool follows = [&] {
    cudaFuncAttributes compiled{};
    cudaFuncGetAttributes(&compiled, function);
    return compiled.ptxVersion >= 90;
  }();
  cudaLaunchAttribute manner{.id = shape.cooperative ? cudaLaunchAttributeCooperative
                                                     : cudaLaunchAttributeProgrammaticStreamSerialization};
  (shape.cooperative ? manner.val.cooperative : manner.val.programmaticStreamSerializationAllowed) = 1;
  const cudaLaunchConfig_t launch{.gridDim = shape.blocks,
                                  .blockDim = shape.threads,
                                  .dynamicSmemBytes = static_cast<std::size_t>(shape.shared_bytes),
                                  .stream = current_stream(device),
                                  .attrs = &manner,
                                  .numAttrs = shape.cooperative || follows ? 1U : 0U};
  cudaLaunchKernelEx(&launch, function, arguments...);
  check_launch(device);
  if (device.order == Order::first_independent) device.order = Order::independent;
}

/// For a kernel whose last argument is `is_independent`.
template <auto function, class... Arguments>
void start_early(Device& device, Shape shape, const Arguments&... arguments) {
  const bool is_independent = device.order == Order::independent;
  shape.blocks.x += is_independent;
  start<function>(device, shape, arguments..., is_independent);
}

}  // namespace lantern::cuda
