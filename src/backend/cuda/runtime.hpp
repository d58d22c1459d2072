// What launches need of the CUDA device.
#pragma once

#include <cuda_runtime_api.h>

#include "backend/device.hpp"

namespace lantern::cuda {

cudaStream_t current_stream(const Device& device);
int multiprocessors(const Device& device);
/// The most shared memory that a block may ask for.
int shared_bytes(const Device& device);
/// Throws a system error if the launch failed; on a synchronous device, waits for it first.
void check_launch(Device& device);

}  // namespace lantern::cuda
