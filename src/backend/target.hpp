// Each *_kernels.cpp is compiled once per target, and names its kernels with these macros.
#pragma once

#ifdef __CUDACC__
#include "backend/cuda/loops.cuh"
#else
#include "backend/cpu/loops.hpp"
#endif

#ifdef LANTERN_LANES
#define LANTERN_INDEX_KERNEL(Kernel) static_assert(true)
#else
#define LANTERN_INDEX_KERNEL(Kernel) \
  template void each_index_on<Target::LANTERN_TARGET>(Device&, const Kernel&, std::int64_t)
#endif

#define LANTERN_BOX_KERNEL(Kernel) \
  template void launch_on<Target::LANTERN_TARGET>(Device&, const Kernel&, const Box&)
