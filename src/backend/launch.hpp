// The loops that kernels run in. A kernel is a struct of plain values and device pointers, and is compiled for
// every target by one line in src/solver/kernels/ (see target.hpp). Launches queue on the device's current stream.
#pragma once

#include <cstdint>

#include "backend/device.hpp"

namespace lantern {

template <Target target, class Kernel>
void each_index_on(Device& device, const Kernel& kernel, std::int64_t count);

/// Calls kernel(i) for 0 <= i < count, in any order, on plain doubles.
template <class Kernel>
void each_index(Device& device, const Kernel& kernel, std::int64_t count) {
  if (count <= 0) return;
#ifdef LANTERN_HAS_CUDA
  if (device.is_gpu()) return each_index_on<Target::cuda>(device, kernel, count);
#endif
  each_index_on<Target::scalar>(device, kernel, count);
}

}  // namespace lantern
