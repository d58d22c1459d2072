// The state of one cell, and its reconstruction at faces.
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

/// Half of van Albada's slope, from the differences below and above a cell; or, if `sharp`, of a smooth
/// likeness of the monotonized central one. Differences much smaller than sqrt(quiet) pass unlimited, which
/// keeps smooth extrema at second order and lets steady states converge. The result never exceeds 0.61 of the
/// smaller difference (0.92 if sharp) by more than sqrt(quiet), so amounts stay positive.
template <bool sharp = false, class Real>
LANTERN_INLINE Real half_slope(const Real& below, const Real& above, Real quiet, double steepness = 1) {
  const Real agreement = below * above + quiet, twice = agreement + magnitude(agreement);
  const Real trust = rough_quotient(twice, sharp ? (141.0 / 128) * square(above - below) + twice
                                                 : above * above + (below * below + 2.0 * quiet));
  const double quarter = 0.25 * steepness;
  return trust * (sharp ? 2 * quarter - quarter * trust : Real(quarter)) * (below + above);
}

}  // namespace lantern
