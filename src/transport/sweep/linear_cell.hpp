// Light crossing one cell, in the linear discontinuous scheme.
#pragma once

#include "backend/wavefront.hpp"

namespace lantern::ordinates {

/// The intensity has a mean and a half slope d_k along each axis. With a_k and b_k the weights of the faces
/// by which it enters and leaves, I_k what enters, and u the upwinding,
///   extinction mean + sum_k [b_k (mean + d_k) - a_k I_k] = source,
///   [extinction + sum_j a_j + (u - 2) a_k + b_k] d_k = u a_k (mean - I_k) + source_k + sum_j a_j
///   slope_k(I_j).
/// Both are divided by the polar sine, so that all polar angles share the weights of the r and theta faces.
struct LinearCell {
  double extinction, upwinding;
  double source_r, source_z, source_t;  // half slopes, pointing the way that the light goes
  double a_r, b_r, a_t, b_t;

  /// Turns what enters into what leaves, and returns the mean. `source` is already over the sine, and b_z is
  /// a_z.
  template <class Real>
  LANTERN_INLINE Real solve(const Real& cosecant, const Real& a_z, const Real& source,
                            LinearFace<Real>& radial, LinearFace<Real>& axial, LinearFace<Real>& turn) const {
    // The slopes' equations are diagonal_k d_k = pull_k mean + rest_k.
    const double pull_r = upwinding * a_r, pull_t = upwinding * a_t;
    const Real pull_z = upwinding * a_z;
    const Real rest_r = cosecant * source_r - pull_r * radial.mean + a_z * axial.first + a_t * turn.first;
    const Real rest_z = cosecant * source_z + a_r * radial.first - pull_z * axial.mean + a_t * turn.second;
    const Real rest_t = cosecant * source_t + a_r * radial.second + a_z * axial.second - pull_t * turn.mean;
    const Real supply = source + a_r * radial.mean + a_z * axial.mean + a_t * turn.mean;
    const Real in_plane = extinction * cosecant + (a_r + a_t), removal = in_plane + a_z;
    const Real diagonal_r = removal + (b_r + (upwinding - 2) * a_r), diagonal_z = in_plane + pull_z,
               diagonal_t = removal + (b_t + (upwinding - 2) * a_t);

    // One division gives all three inverses. Then d_k = gain_k mean + base_k.
    const Real pair = diagonal_r * diagonal_z, per_product = reciprocal(pair * diagonal_t),
               per_pair = per_product * diagonal_t;
    const Real inverse_r = per_pair * diagonal_z, inverse_z = per_pair * diagonal_r,
               inverse_t = per_product * pair;
    const Real gain_r = pull_r * inverse_r, gain_z = pull_z * inverse_z, gain_t = pull_t * inverse_t;
    const Real base_r = rest_r * inverse_r, base_z = rest_z * inverse_z, base_t = rest_t * inverse_t;
    const Real mean = (supply - b_r * base_r - a_z * base_z - b_t * base_t) *
                      reciprocal(removal + b_r * gain_r + a_z * gain_z + b_t * gain_t);
    const Real d_r = gain_r * mean + base_r, d_z = gain_z * mean + base_z, d_t = gain_t * mean + base_t;
    radial = {mean + d_r, d_z, d_t};
    axial = {mean + d_z, d_r, d_t};
    turn = {mean + d_t, d_r, d_z};
    return mean;
  }
};

}  // namespace lantern::ordinates
