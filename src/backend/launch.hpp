// The loops that kernels run in. A kernel is a struct of plain values and device pointers, and is compiled
// for every target by one line in a *_kernels.cpp (see target.hpp). Launches queue on the device's
// current stream.
#pragma once

#include <cstdint>
#include <type_traits>

#include "backend/cell.hpp"
#include "backend/device.hpp"
#include "grid/layout.hpp"

namespace lantern {

/// Calls kernel(cell, tally) on every cell of the box, in SIMD lanes on the CPU. A GPU calls
/// kernel.foresee(cell), if there is one, a little earlier.
struct EachCell {};
/// The fused finite-volume update of the box: kernel.faces, flux, within, enter, leave and finish (see
/// imex/update.hpp). Only a kernel that sets `reads_edges` may fetch across its faces' axis in `faces`.
struct Stencil {};
/// Calls kernel.phase<p>(cell, item, tally) for each (r, z) of the box and item < kernel.items(r, p), one
/// phase after another.
struct EachRing {};

/// The arrays that a Stencil kernel reads through Cell::fetch; the GPU copies them to shared memory ahead of
/// time. Each list begins with a state of `count` components. Either part of `own` may be null.
template <int count, int nearby_coefficients, int own_coefficients>
struct Reads {
  static constexpr int nearby_count = count + nearby_coefficients, own_count = count + own_coefficients;

  const double* nearby[nearby_count] = {};
  const double* own[own_count] = {};

  template <int place>
  void set(Nearby<place> /*slot*/, const double* array) {
    static_assert(place >= count && place < nearby_count);
    nearby[place] = array;
  }
  template <int place>
  void set(Own<place> /*slot*/, const double* array) {
    static_assert(place >= count && place < own_count);
    own[place] = array;
  }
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

/// Calls call(target), with the device's target as a compile-time constant.
template <class Call>
void with_target(const Device& device, const Call& call) {
  switch (device.target()) {
#ifdef LANTERN_HAS_CUDA
    case Target::cuda:
      return call(std::integral_constant<Target, Target::cuda>{});
#endif
#ifdef LANTERN_HAS_AVX512
    case Target::avx512:
      return call(std::integral_constant<Target, Target::avx512>{});
#endif
#ifdef LANTERN_HAS_AVX2
    case Target::avx2:
      return call(std::integral_constant<Target, Target::avx2>{});
#endif
    default:
      return call(std::integral_constant<Target, Target::scalar>{});
  }
}

/// Runs the loop that `Kernel::Loop` names over a box of `kernel.layout()`.
template <class Kernel>
void launch(Device& device, const Kernel& kernel, const Box& box) {
  if (box.empty()) return;
  with_target(device, [&](auto target) { launch_on<decltype(target)::value>(device, kernel, box); });
}

}  // namespace lantern
