// The loops that kernels run in. A kernel is a struct of plain values and device pointers, and is compiled
// for every target by one line in a *_kernels.cpp (see target.hpp). Launches queue on the device's
// current stream.
#pragma once

#include <cstdint>

#include "backend/device.hpp"
#include "grid/layout.hpp"

namespace lantern {

/// Calls kernel(cell, tally) on every cell of the box, in SIMD lanes on the CPU.
struct EachCell {};
/// The fused finite-volume update of the box: kernel.faces, flux, enter, leave and finish (see
/// imex/update.hpp).
struct Stencil {};
/// Calls kernel.phase<p>(cell, item, tally) for each (r, z) of the box and item < kernel.items(r, p), one
/// phase after another.
struct EachRing {};

/// The arrays that a sweep reads through Cell::fetch, by slot; the GPU copies them to shared memory ahead of
/// time. The first few are read around a cell. The rest are read at the cell alone, in two sets (a state, and
/// coefficients), each of which may be null.
struct Reads {
  static constexpr int around = 5;
  static constexpr int own(int components) { return components == around ? components : components + 2; }

  const double* arrays[around + 6] = {};
};

template <Target target, class Kernel>
void each_index_on(Device& device, const Kernel& kernel, std::int64_t count);
template <Target target, class Kernel>
void launch_on(Device& device, const Kernel& kernel, const Box& box);

/// Calls kernel(i) for 0 <= i < count, in any order, on plain doubles. A CPU calls kernel.foresee(i), if
/// there is one, a little earlier.
template <class Kernel>
void each_index(Device& device, const Kernel& kernel, std::int64_t count) {
  if (count <= 0) return;
#ifdef LANTERN_HAS_CUDA
  if (device.is_gpu()) return each_index_on<Target::cuda>(device, kernel, count);
#endif
  each_index_on<Target::scalar>(device, kernel, count);
}

/// Runs the loop that `Kernel::Loop` names over a box of `kernel.layout()`.
template <class Kernel>
void launch(Device& device, const Kernel& kernel, const Box& box) {
  if (box.empty()) return;
  switch (device.target()) {
#ifdef LANTERN_HAS_CUDA
    case Target::cuda:
      return launch_on<Target::cuda>(device, kernel, box);
#endif
#ifdef LANTERN_HAS_AVX512
    case Target::avx512:
      return launch_on<Target::avx512>(device, kernel, box);
#endif
#ifdef LANTERN_HAS_AVX2
    case Target::avx2:
      return launch_on<Target::avx2>(device, kernel, box);
#endif
    default:
      return launch_on<Target::scalar>(device, kernel, box);
  }
}

}  // namespace lantern
