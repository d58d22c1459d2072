#pragma once

#include "backend/launch.hpp"

namespace lantern {

template <Target target, class Kernel>
void each_index_on(Device& /*device*/, const Kernel& kernel, std::int64_t count) {
#pragma omp parallel for schedule(guided, 64) if (count > 256)
  for (std::int64_t i = 0; i < count; ++i) kernel(i);
}

}  // namespace lantern
