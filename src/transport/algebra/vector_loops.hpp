// The kernels of vectors.hpp.
#pragma once

#include <cstring>

#include "backend/atomics.hpp"
#include "backend/launch.hpp"

namespace lantern {

/// One item's share of a flat vector. A CPU thread takes neighbours; on a GPU, neighbouring threads do.
struct Runs {
  static constexpr int cpu_length = 512;
#ifdef __CUDA_ARCH__
  static constexpr int longest_held = 1;  // of a run that a kernel keeps to itself
#else
  static constexpr int longest_held = cpu_length;
#endif

  std::int64_t size, items, length;
  bool interleaved;

  static Runs of(const Device& device, std::int64_t size, std::int64_t gpu_length) {
    const std::int64_t length = device.is_gpu() ? gpu_length : cpu_length;
    return {size, (size + length - 1) / length, length, device.is_gpu()};
  }
  LANTERN_INLINE std::int64_t begin(std::int64_t item) const { return interleaved ? item : item * length; }
  LANTERN_INLINE std::int64_t step() const { return interleaved ? items : 1; }
  LANTERN_INLINE std::int64_t end(std::int64_t item) const {
    return interleaved || (item + 1) * length > size ? size : (item + 1) * length;
  }
};

/// A few vectors for one launch.
inline constexpr int most_vectors = 16;

/// It goes through a run once for each term, so that a CPU can use its lanes.
struct LinearCombination {
  Runs runs;
  double* to;
  const double* weights;
  int terms;
  double factors[most_vectors];
  const double* vectors[most_vectors];

  LANTERN_INLINE void operator()(std::int64_t item) const {
    const std::int64_t first = runs.begin(item);
    const int count = runs.interleaved ? 1 : static_cast<int>(runs.end(item) - first);
    double total[Runs::longest_held];
    for (int i = 0; i < count; ++i) total[i] = 0;
    for (int n = 0; n < terms; ++n) {
      const double factor = factors[n], *vector = vectors[n] + first;
#ifndef __CUDACC__
#pragma omp simd
#endif
      for (int i = 0; i < count; ++i) total[i] += factor * vector[i];
    }
    for (int i = 0; i < count; ++i)
      to[first + i] = weights != nullptr ? weights[first + i] * total[i] : total[i];
  }
};

/// Adds up products in whole multiples of 1/`scale`.
struct Project {
  Runs runs;
  const double* a;
  double scale;
  int count;
  const double* vectors[most_vectors];
  Count* sums;

  LANTERN_INLINE void operator()(std::int64_t item) const {
    const std::int64_t begin = runs.begin(item), end = runs.end(item), step = runs.step();
    for (int n = 0; n < count; ++n) {
      const double* b = vectors[n];
      Count sum = 0;
      LANTERN_UNROLL
      for (std::int64_t i = begin; i < end; i += step)
        sum += static_cast<Count>(static_cast<long long>(scale * a[i] * b[i]));
      atomic_add(sums + n, sum);
    }
  }
};

/// Adds doubles into a fixed-point number wide enough for any of them (Kulisch's long accumulator). Its
/// digits have 32 bits, and lie in 64, so that carries can wait.
struct LongSum {
  static constexpr int digit_bits = 32;
  static constexpr int lowest_exponent = -1075;  // of the first digit's unit
  static constexpr int digit_count = 68;
  static constexpr int slots = digit_count + 1;  // the last counts the terms that are not finite

  Runs runs;
  const double *a, *b;  // b may be null
  bool magnitudes;
  Count* digits;

  LANTERN_INLINE void operator()(std::int64_t item) const {
    constexpr Count digit_mask = (Count{1} << digit_bits) - 1, hidden_bit = Count{1} << 52;
    Count own[slots] = {};
    for (std::int64_t i = runs.begin(item), end = runs.end(item); i < end; i += runs.step()) {
      const double term = b != nullptr ? a[i] * b[i] : a[i];
      Count bits = 0;
      memcpy(&bits, &term, sizeof bits);
      const int exponent = static_cast<int>(bits >> 52) & 0x7ff;
      if (exponent == 0) continue;  // zero, or too small to be a normal number
      if (exponent == 0x7ff) own[digit_count] = 1;
      const Count mantissa = (bits & (hidden_bit - 1)) | hidden_bit;
      const Count sign = magnitudes ? 1 : 1 - 2 * (bits >> 63);
      const int digit = exponent / digit_bits, shift = exponent % digit_bits;
      const Count upper = mantissa >> (digit_bits - shift);
      own[digit] += sign * ((mantissa << shift) & digit_mask);
      own[digit + 1] += sign * (upper & digit_mask);
      own[digit + 2] += sign * (upper >> digit_bits);
    }
    for (int n = 0; n < slots; ++n) {
      if (own[n] != 0) atomic_add(digits + n, own[n]);
    }
  }
};

}  // namespace lantern
