// Starts kernels. From Hopper on, each is set up while the one before it still runs (programmatic dependent
// launch), which saves a small grid a tenth of its time.
#pragma once

#include "backend/cuda/warp.cuh"

namespace lantern::cuda {

/// Every kernel that `start` launches must call this before it touches global memory.
__device__ inline void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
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
}

}  // namespace lantern::cuda
