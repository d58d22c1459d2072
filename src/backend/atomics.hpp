// Relaxed atomic updates, on the GPU or among CPU threads.
#pragma once

#include "base/portable.hpp"

namespace lantern {

using Count = unsigned long long;

LANTERN_INLINE void atomic_add(Count* total, Count value) {
#ifdef __CUDA_ARCH__
  atomicAdd(total, value);
#else
  __atomic_fetch_add(total, value, __ATOMIC_RELAXED);
#endif
}

LANTERN_INLINE void atomic_add(double* total, double value) {
#ifdef __CUDA_ARCH__
  atomicAdd(total, value);
#else
#pragma omp atomic
  *total += value;
#endif
}

/// For values that are not negative, which order as their bits do.
LANTERN_INLINE void atomic_max(double* peak, double value) {
#ifdef __CUDA_ARCH__
  if (value > *peak)
    atomicMax(reinterpret_cast<Count*>(peak), static_cast<Count>(__double_as_longlong(value)));
#else
  double seen = 0;
  __atomic_load(peak, &seen, __ATOMIC_RELAXED);
  while (value > seen &&
         !__atomic_compare_exchange(peak, &seen, &value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

/// Sets a slot that is still zero. True for the one caller that did.
LANTERN_INLINE bool atomic_claim(Count* slot, Count value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(slot, 0, value) == 0;
#else
  Count empty = 0;
  return __atomic_compare_exchange_n(slot, &empty, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
#endif
}

}  // namespace lantern
