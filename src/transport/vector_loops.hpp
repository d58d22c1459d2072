// The kernels of vectors.hpp.
#pragma once

#include <cstring>

#include "backend/atomics.hpp"
#include "backend/launch.hpp"

namespace lantern {

/// One item's share of a flat vector. A CPU thread takes neighbours; on a GPU, neighbouring threads do.
struct Runs {
  std::int64_t size, items, length;
  bool interleaved;

  static Runs of(const Device& device, std::int64_t size, std::int64_t gpu_length) {
    const std::int64_t length = device.is_gpu() ? gpu_length : 512;
    return {size, (size + length - 1) / length, length, device.is_gpu()};
  }
  LANTERN_INLINE std::int64_t begin(std::int64_t item) const { return interleaved ? item : item * length; }
  LANTERN_INLINE std::int64_t step() const { return interleaved ? items : 1; }
  LANTERN_INLINE std::int64_t end(std::int64_t item) const {
    return interleaved || (item + 1) * length > size ? size : (item + 1) * length;
  }
};

struct LinearCombination {
  static constexpr int most_terms = 8;

  Runs runs;
  double* to;
  const double* weights;
  int terms;
  double factors[most_terms];
  const double* vectors[most_terms];

  LANTERN_INLINE void operator()(std::int64_t item) const {
    for (std::int64_t i = runs.begin(item), end = runs.end(item); i < end; i += runs.step()) {
      double total = 0;
      for (int n = 0; n < terms; ++n) total += factors[n] * vectors[n][i];
      to[i] = weights != nullptr ? weights[i] * total : total;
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
