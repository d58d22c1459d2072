// Starts kernels. From Hopper on, each is set up while the one before it still runs (programmatic dependent
// launch), which saves a small grid a tenth of its time.
#pragma once

#include <cuda/atomic>

#include "backend/cuda/warp.cuh"

namespace lantern::cuda {

/// A kernel's last argument.
struct Predecessor {
  bool is_awaited;
};

/// Every kernel holds one while it touches global memory. A kernel starts only once the one before has made
/// its own. So one that is independent of that need not wait for it, but must not end before it.
class Turn {
 public:
  __device__ explicit Turn(const Predecessor& predecessor) : predecessor_(predecessor) {
#if __CUDA_ARCH__ >= 900
    predecessor.is_awaited
        ? cudaGridDependencySynchronize()
        : ::cuda::atomic_thread_fence(::cuda::memory_order_acquire, ::cuda::thread_scope_device);
    cudaTriggerProgrammaticLaunchCompletion();
#endif
  }
  __device__ ~Turn() {
#if __CUDA_ARCH__ >= 900
    if (!predecessor_.is_awaited && blockIdx.x + blockIdx.y == 0) cudaGridDependencySynchronize();
#endif
  }

 private:
  const Predecessor& predecessor_;
};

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
  cudaLaunchKernelEx(&launch, function, arguments..., Predecessor{device.order != Order::independent});
  if (device.order == Order::first_independent) device.order = Order::independent;
  check_launch(device);
}

}  // namespace lantern::cuda
