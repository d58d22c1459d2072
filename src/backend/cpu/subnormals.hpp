// Subnormal numbers, which a decaying flux reaches, are slow on a CPU.
#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace lantern::LANTERN_TARGET {

/// They count as zero on this thread while this lives.
class FlushSubnormals {
#ifdef __SSE2__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | 0x8040); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace lantern::LANTERN_TARGET
