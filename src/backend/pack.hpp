// A few numbers that go through the same arithmetic, one operation at a time, so that none waits for its own
// last result.
#pragma once

#include <cstdint>
#include <type_traits>

#include "base/real.hpp"

namespace lantern {

/// `Part` is a double, or a GCC vector of them.
template <class Part, int count>
struct alignas(sizeof(Part) < 16 ? 16 : sizeof(Part)) Pack {
  Part parts[count];

  Pack() = default;
  LANTERN_INLINE Pack(double all) {  // NOLINT(google-explicit-constructor)
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n) parts[n] = all - Part{};
  }

  template <class Make>
  LANTERN_INLINE static Pack from(const Make& make) {
    Pack result;
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n) result.parts[n] = make(n);
    return result;
  }

  /// The `index`th of an array that need not be aligned.
  LANTERN_INLINE static Pack load(const double* array, std::int64_t index) {
    return from([&](int n) LANTERN_INLINE_LAMBDA {
      return reinterpret_cast<const Loose*>(array)[index * count + n].part;
    });
  }
  LANTERN_INLINE void store(double* array, std::int64_t index) const {
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n) reinterpret_cast<Loose*>(array)[index * count + n].part = parts[n];
  }

  friend LANTERN_INLINE Pack operator+(const Pack& a, const Pack& b) {
    return from([&](int n) LANTERN_INLINE_LAMBDA { return a.parts[n] + b.parts[n]; });
  }
  friend LANTERN_INLINE Pack operator-(const Pack& a, const Pack& b) {
    return from([&](int n) LANTERN_INLINE_LAMBDA { return a.parts[n] - b.parts[n]; });
  }
  friend LANTERN_INLINE Pack operator*(const Pack& a, const Pack& b) {
    return from([&](int n) LANTERN_INLINE_LAMBDA { return a.parts[n] * b.parts[n]; });
  }
  friend LANTERN_INLINE Pack reciprocal(const Pack& a) {
    // On a CPU, the divider works beside the other units.
    return from([&](int n) LANTERN_INLINE_LAMBDA {
      if constexpr (std::is_same_v<Part, double>) {
        return lantern::reciprocal(a.parts[n]);
      } else {
        return 1.0 / a.parts[n];
      }
    });
  }

  /// The sum of the parts' products.
  friend LANTERN_INLINE Part dot(const Pack& a, const Pack& b) {
    Part sum = a.parts[0] * b.parts[0];
    LANTERN_UNROLL
    for (int n = 1; n < count; ++n) sum = sum + a.parts[n] * b.parts[n];
    return sum;
  }

 private:
  struct __attribute__((packed, aligned(8), may_alias)) Loose {
    Part part;
  };
};

}  // namespace lantern
