// The state of one cell.
//
// Tuning constants in the hot loops are short binary fractions, which the GPU keeps inside an instruction.
#pragma once

#include "base/real.hpp"

namespace lantern {

/// Gas and light share a shape: an amount, a vector (r, z, theta), and for gas an energy.
///
///            primitive (stored)              conserved
///   light    E, f = F/(cE)                   E, F/c
///   gas      density, velocity, internal     density, momentum, total energy
enum Component : int { amount = 0, along_r = 1, along_z = 2, along_theta = 3, energy = 4 };

template <class Real, int count>
struct State {
  static constexpr int size = count;

  Real values[count];

  LANTERN_INLINE Real& operator[](int n) { return values[n]; }
  LANTERN_INLINE const Real& operator[](int n) const { return values[n]; }

  LANTERN_INLINE static State zero() {
    State state;
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n) state[n] = 0.0;
    return state;
  }

  /// this += weight * other
  LANTERN_INLINE void add(Real weight, const State& other) {
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n) values[n] = values[n] + weight * other[n];
  }

  LANTERN_INLINE void scale(Real factor) {
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n) values[n] = values[n] * factor;
  }

  LANTERN_INLINE void scale_vector(Real factor) {
    LANTERN_UNROLL
    for (int n = along_r; n <= along_theta; ++n) values[n] = values[n] * factor;
  }

  LANTERN_INLINE void replace(const MaskOf<Real>& where, const State& other) {
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n) values[n] = select(where, other[n], values[n]);
  }
};

/// The first components of a state, or the state followed by zeros.
template <int size, class Real, int count>
LANTERN_INLINE State<Real, size> resized(const State<Real, count>& state) {
  State<Real, size> result;
  LANTERN_UNROLL
  for (int n = 0; n < size; ++n) result[n] = n < count ? state[n < count ? n : 0] : Real(0.0);
  return result;
}

/// The dot product of two states' vectors.
template <class Real, int m, int n>
LANTERN_INLINE Real dot(const State<Real, m>& a, const State<Real, n>& b) {
  return a[along_r] * b[along_r] + a[along_z] * b[along_z] + a[along_theta] * b[along_theta];
}

template <class Values>
struct Faces {
  Values lower, upper;
};

struct Rotation {
  double cosine, sine;

  LANTERN_INLINE Rotation back() const { return {cosine, -sine}; }

  /// A state given in the frame at theta + angle, in the frame at theta.
  template <class Real, int count>
  LANTERN_INLINE State<Real, count> operator()(const State<Real, count>& state) const {
    State<Real, count> turned = state;
    turned[along_r] = cosine * state[along_r] - sine * state[along_theta];
    turned[along_theta] = sine * state[along_r] + cosine * state[along_theta];
    return turned;
  }
};

}  // namespace lantern
