// Like target.hpp, for the kernels of wavefront.hpp.
#pragma once

#ifdef __CUDACC__
#include "backend/cuda/wavefront.cuh"
#else
#include "backend/cpu/wavefront.hpp"
#endif

#define LANTERN_WAVEFRONT_KERNEL(...) \
  template void wavefront_on<Target::LANTERN_TARGET>(Device&, const __VA_ARGS__&, std::span<const Leg>, int)
