// Several doubles in one SIMD register, with the arithmetic of base/real.hpp.
#pragma once

#include <immintrin.h>

#include <cstring>

#include "backend/cell.hpp"

// Each instruction set gets types of its own, so that templates over them never collide at link time.
namespace lantern::LANTERN_TARGET {

inline constexpr int lane_count = LANTERN_LANES;
using Doubles = double __attribute__((vector_size(8 * lane_count)));
using Integers = long long __attribute__((vector_size(8 * lane_count)));

struct Lanes {
  mutable Doubles values;  // or GCC would keep a const State in memory, and copy it there in halves

  Lanes() = default;
  LANTERN_INLINE Lanes(Doubles all) : values(all) {}             // NOLINT(google-explicit-constructor)
  LANTERN_INLINE Lanes(double one) : values(one - Doubles{}) {}  // NOLINT(google-explicit-constructor)
};

#if LANTERN_LANES == 8
struct Mask {
  __mmask8 bits;
};
LANTERN_INLINE Mask operator<(Lanes a, Lanes b) {
  return {_mm512_cmp_pd_mask(a.values, b.values, _CMP_LT_OQ)};
}
LANTERN_INLINE Mask operator<=(Lanes a, Lanes b) {
  return {_mm512_cmp_pd_mask(a.values, b.values, _CMP_LE_OQ)};
}
LANTERN_INLINE Mask equal(Lanes a, Lanes b) { return {_mm512_cmp_pd_mask(a.values, b.values, _CMP_EQ_OQ)}; }
LANTERN_INLINE Mask operator&&(Mask a, Mask b) { return {__mmask8(a.bits & b.bits)}; }
LANTERN_INLINE Mask operator||(Mask a, Mask b) { return {__mmask8(a.bits | b.bits)}; }
LANTERN_INLINE Mask operator!(Mask a) { return {__mmask8(~a.bits)}; }
LANTERN_INLINE unsigned lane_bits(Mask mask) { return mask.bits; }
LANTERN_INLINE Lanes select(Mask mask, Lanes yes, Lanes no) {
  return Doubles(_mm512_mask_blend_pd(mask.bits, no.values, yes.values));
}
LANTERN_INLINE void store_where(Mask mask, double* to, Lanes x) {
  _mm512_mask_storeu_pd(to, mask.bits, x.values);
}
// The forms with a full mask are the same instructions, without GCC's false warning of an unset value.
LANTERN_INLINE Lanes larger(Lanes a, Lanes b) {
  return Doubles(_mm512_maskz_max_pd(0xff, a.values, b.values));
}
LANTERN_INLINE Lanes smaller(Lanes a, Lanes b) {
  return Doubles(_mm512_maskz_min_pd(0xff, a.values, b.values));
}
LANTERN_INLINE Lanes root(Lanes x) { return Doubles(_mm512_maskz_sqrt_pd(0xff, x.values)); }

// These correct the hardware's estimates, which are good to 14 bits, by a series in their error.
LANTERN_INLINE Lanes reciprocal(Lanes x) {
  const Doubles y = _mm512_maskz_rcp14_pd(0xff, x.values), error = 1.0 - x.values * y;
  return y + y * ((error * error + error) * error + error);
}
LANTERN_INLINE Lanes rough_quotient(Lanes above, Lanes below) {
  const Doubles y = _mm512_maskz_rcp14_pd(0xff, below.values);
  const Doubles error = 1.0 - below.values * y, estimate = above.values * y;
  return estimate + estimate * (error * error + error);
}
LANTERN_INLINE Lanes inverse_root(Lanes x) {
  const Doubles y = _mm512_maskz_rsqrt14_pd(0xff, x.values), error = 1.0 - x.values * y * y;
  return y + y * error * ((0.3125 * error + 0.375) * error + 0.5);
}
#else
struct Mask {
  Integers bits;
};
LANTERN_INLINE Mask operator<(Lanes a, Lanes b) { return {a.values < b.values}; }
LANTERN_INLINE Mask operator<=(Lanes a, Lanes b) { return {a.values <= b.values}; }
LANTERN_INLINE Mask equal(Lanes a, Lanes b) { return {a.values == b.values}; }
LANTERN_INLINE Mask operator&&(Mask a, Mask b) {
  return {Integers(_mm256_and_pd(Doubles(a.bits), Doubles(b.bits)))};
}
LANTERN_INLINE Mask operator||(Mask a, Mask b) {
  return {Integers(_mm256_or_pd(Doubles(a.bits), Doubles(b.bits)))};
}
LANTERN_INLINE Mask operator!(Mask a) { return {~a.bits}; }
LANTERN_INLINE unsigned lane_bits(Mask mask) { return _mm256_movemask_pd(Doubles(mask.bits)); }
LANTERN_INLINE Lanes select(Mask mask, Lanes yes, Lanes no) { return mask.bits < 0 ? yes.values : no.values; }
LANTERN_INLINE void store_where(Mask mask, double* to, Lanes x) {
  _mm256_maskstore_pd(to, mask.bits, x.values);
}
LANTERN_INLINE Lanes larger(Lanes a, Lanes b) { return Doubles(_mm256_max_pd(a.values, b.values)); }
LANTERN_INLINE Lanes smaller(Lanes a, Lanes b) { return Doubles(_mm256_min_pd(a.values, b.values)); }
LANTERN_INLINE Lanes root(Lanes x) { return Doubles(_mm256_sqrt_pd(x.values)); }
LANTERN_INLINE Lanes reciprocal(Lanes x) { return 1.0 / x.values; }
LANTERN_INLINE Lanes rough_quotient(Lanes above, Lanes below) { return above.values / below.values; }
/// The root and the division need not wait for each other.
LANTERN_INLINE Lanes inverse_root(Lanes x) { return root(x).values * reciprocal(x).values; }
#endif

LANTERN_INLINE bool any(Mask mask) { return lane_bits(mask) != 0; }

LANTERN_INLINE Lanes operator+(Lanes a, Lanes b) { return a.values + b.values; }
LANTERN_INLINE Lanes operator-(Lanes a, Lanes b) { return a.values - b.values; }
LANTERN_INLINE Lanes operator*(Lanes a, Lanes b) { return a.values * b.values; }
LANTERN_INLINE Lanes operator-(Lanes a) { return -a.values; }
LANTERN_INLINE Mask operator>(Lanes a, Lanes b) { return b < a; }
LANTERN_INLINE Mask operator>=(Lanes a, Lanes b) { return b <= a; }

LANTERN_INLINE Lanes magnitude(Lanes x) { return Doubles(Integers(x.values) & 0x7fffffffffffffff); }
LANTERN_INLINE double lane(Lanes x, int index) { return x.values[index]; }
LANTERN_INLINE void set_lane(Lanes& x, int index, double value) { x.values[index] = value; }

/// Adding this leaves the nearest integer in a double's low bits.
inline constexpr double integer_shift = 0x1.8p52;
inline constexpr double log2_high = 0x1.62e42feep-1, log2_low = 0x1.a39ef35793c76p-33;

/// For x > 0: splits off the power of two, and sums the series of 2 atanh((m - 1)/(m + 1)).
LANTERN_INLINE Lanes logarithm(Lanes x) {
  const Integers twos = (Integers(x.values) - 0x3fe6a09e667f3bcd) >> 52;
  const Lanes m = Doubles(Integers(x.values) - (twos << 52));
  const Lanes count = Doubles(twos + Integers(Lanes(integer_shift).values)) - integer_shift;
  const Lanes s = (m - 1.0) * reciprocal(m + 1.0);
  Lanes series = 0.0;
#pragma GCC unroll 11
  for (int n = 21; n >= 1; n -= 2) series = series * (s * s) + 2.0 / n;
  return count * log2_high + (count * log2_low + s * series);
}

LANTERN_INLINE Lanes exponential(Lanes x) {
  x = smaller(700.0, larger(-700.0, x));
  const Lanes shifted = x * (1 / (log2_high + log2_low)) + integer_shift, twos = shifted - integer_shift;
  const Lanes rest = x - twos * log2_high - twos * log2_low;
  Lanes series = 1.0;
#pragma GCC unroll 13
  for (int n = 13; n >= 1; --n) series = series * (rest * (1.0 / n)) + 1.0;
  return series * Doubles((Integers(shifted.values) + 1023) << 52);
}

/// Up to `lane_count` cells that are next to each other in memory: along z, or along r where z has no ghosts.
struct LaneCell {
  using Real = Lanes;

  int r, z, theta;
  std::int64_t at;
  int count;  // the lanes beyond read harmless values, and write nothing
  bool along_r;

  LANTERN_INLINE LaneCell moved(const Layout& layout, int axis, int by) const {
    const Cell first = Cell{r, z, theta, at}.moved(layout, axis, by);
    return {first.r, first.z, first.theta, first.at, count, along_r};
  }

  LANTERN_INLINE static Lanes read(const double* from) {
    Doubles values;
    std::memcpy(&values, from, sizeof values);
    return values;
  }
  LANTERN_INLINE static Lanes numbers() {
    static constexpr double counting[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    return read(counting);
  }

  LANTERN_INLINE Lanes load(const double* first, int n = 0, std::int64_t spacing = 0) const {
    return read(first + n * spacing + at);
  }
  template <class Slot>
  LANTERN_INLINE Lanes fetch(Slot /*slot*/, const double* first, int n = 0, std::int64_t spacing = 0) const {
    return load(first, n, spacing);
  }
  LANTERN_INLINE void store(double* first, Lanes value, int n = 0, std::int64_t spacing = 0) const {
    double* field = first + n * spacing;
    using Unaligned = double __attribute__((vector_size(8 * lane_count), aligned(8)));
    if (count == lane_count) {
      *reinterpret_cast<Unaligned*>(field + at) = value.values;
    } else {
      store_where(valid(), field + at, value);
    }
  }
  LANTERN_INLINE Lanes radial(const double* values) const {
    return along_r ? read(values + r) : Lanes(values[r]);
  }
  LANTERN_INLINE Lanes radial(const MetricTable& table, Ring column) const { return radial(table[column]); }
  LANTERN_INLINE Lanes axial(const MetricTable& table, Layer column) const { return read(table[column] + z); }
  LANTERN_INLINE Lanes on_side(const SideFlux& flux, const Layout& layout, Side side, int n) const {
    const double* first = flux.at(layout, normal_axis(side), r, z, theta, n);
    return normal_axis(side) == axis_r && !along_r ? read(first) : Lanes(*first);
  }
  LANTERN_INLINE LaneCell located(const Layout& /*layout*/) const { return *this; }

  LANTERN_INLINE void prefetch(const double* first) const { Cell{r, z, theta, at}.prefetch(first); }

  LANTERN_INLINE Mask is_at(int axis, int index) const {
    const Lanes offsets = (axis == axis_r) == along_r ? numbers() : Lanes(0.0);
    return equal(offsets, 1.0 * (index - (axis == axis_r ? r : z)));
  }
  LANTERN_INLINE Mask valid() const { return numbers() < 1.0 * count; }

  template <class Visit>
  LANTERN_INLINE void each_lane(Mask mask, const Visit& visit) const {
    for (unsigned bits = lane_bits(mask && valid()); bits != 0; bits &= bits - 1) {
      const int index = __builtin_ctz(bits);
      visit(Cell{r + (along_r ? index : 0), z + (along_r ? 0 : index), theta, at + index}, index);
    }
  }
};

}  // namespace lantern::LANTERN_TARGET
