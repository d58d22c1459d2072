// Light crossing one cell: the linear discontinuous scheme, and what happens at the cell's surfaces.
//
// Intensities are in units of energy density, 4 pi I/c, so that a black body's is a T^4.
#pragma once

#include <bit>

#include "backend/atomics.hpp"
#include "backend/wavefront.hpp"

namespace lantern::ordinates {

/// A cell's faces are numbered 2 axis + (1 if upper), so the first four are numbered as the domain's sides.
inline constexpr int cell_faces = 6;

/// Which of a cell's faces are surfaces: walls, mirrors, and the faces of opaque cells. Each has a slot in
/// the arrays over surfaces, and a cell's slots follow each other.
struct SurfaceSet {
  static constexpr std::int64_t most_slots = std::int64_t{1} << (32 - cell_faces);
  unsigned bits;  // the first slot, and then one bit for each face

  LANTERN_INLINE unsigned faces() const { return bits & ((1U << cell_faces) - 1); }
  LANTERN_INLINE bool has(int face) const { return (bits >> face & 1U) != 0; }
  LANTERN_INLINE int slot(int face) const {
    return static_cast<int>(bits >> cell_faces) + std::popcount(bits & ((1U << face) - 1));
  }
};

/// What a sweep reads of a cell.
struct SweptCell {
  /// The linear source is kept only where there is one.
  LANTERN_INLINE static constexpr int doubles(bool is_linear) { return is_linear ? 9 : 6; }
  struct Extras {
    /// 3 in the Galerkin scheme, and 1 if its mass matrix is lumped, which keeps thick cells positive.
    float upwinding;
    SurfaceSet surfaces;
  };

  double extinction;  // negative in a cell that light does not cross
  double source;      // per length
  double slope[3];    // half the source's rise over the cell, by axis
  Extras extras;
  double linear[3];  // the source gains this vector's component along the direction

  /// Skewed cells lie component by component.
  LANTERN_INLINE static SweptCell load(const double* cells, std::int64_t at, bool skewed, std::int64_t size,
                                       bool is_linear) {
    const double* own = cells + (skewed ? at : at * doubles(is_linear));
    const std::int64_t step = skewed ? size : 1;
    return {own[0],
            own[step],
            {own[2 * step], own[3 * step], own[4 * step]},
            std::bit_cast<Extras>(own[5 * step]),
            {is_linear ? own[6 * step] : 0, is_linear ? own[7 * step] : 0, is_linear ? own[8 * step] : 0}};
  }
  LANTERN_INLINE void store(double* cells, std::int64_t at, bool skewed, std::int64_t size,
                            bool is_linear) const {
    const double values[] = {extinction, source,    slope[0],
                             slope[1],   slope[2],  std::bit_cast<double>(extras),
                             linear[0],  linear[1], linear[2]};
    const int count = doubles(is_linear);
    for (int n = 0; n < count; ++n) cells[skewed ? n * size + at : at * count + n] = values[n];
  }
};

/// Where the light that meets a mirror, or a periodic side, waits. It lies by batch, sense, plane, segment,
/// and on r sides by hemisphere; then by face.
struct MirrorStore {
  const double* entering;
  double* leaving;
};

/// What one sweep's kernels share.
struct SweepData {
  struct Plane {
    int theta, number;  // its cell and itself, within the box
    unsigned faces;     // those of the cell's faces that it has
    double offset;      // of its middle from the cell's, in half widths
  };

  WavefrontLayout layout;
  const double* cells;
  const double* sent;     // by slot: the intensity that a surface sends into its cell
  const char* is_mirror;  // by slot
  MirrorStore mirrors[4];

  /// Sums are in whole multiples of 1/`scale`. The mean intensity is followed by the three components of F/c.
  Count *moments, *arrived;
  double scale;

  const double* polar;  // for each batch its sines, its cosines and its weights
  const double* edges;  // see Directions::edge
  const Plane* planes;  // reaching a half turn beyond the box at both ends
  const double *inner_area, *outer_area, *inverse_radius,
      *inverse_dz;  // a face's area over its cell's volume
  int segments, first_outward, stride, plane_count, senses;
  double share, cut, inverse_cut;
  double segment_angle;
};

template <bool with_flux, bool is_linear>
struct Crossing : SweepData {
  template <class Lanes>
  struct Angles {
    typename Lanes::Real sine[Lanes::count], cosine[Lanes::count], weight[Lanes::count];
  };

  /// One ring of one plane. The areas are over the volume, and times a direction's cosine in the plane.
  struct Ring {
    int segment;
    Plane plane;
    double radial_in, radial_out, turn_in, turn_out;
  };

  template <class Lanes>
  LANTERN_INLINE Angles<Lanes> angles(const Leg& leg) const {
    Angles<Lanes> result;
    const double* own = polar + 3 * Lanes::width * leg.batch;
    LANTERN_UNROLL
    for (int n = 0; n < Lanes::count; ++n) {
      result.sine[n] = Lanes::read(own + n * Lanes::lanes);
      result.cosine[n] = Lanes::read(own + Lanes::width + n * Lanes::lanes);
      result.weight[n] = Lanes::read(own + 2 * Lanes::width + n * Lanes::lanes);
    }
    return result;
  }

  /// These weights keep a uniform intensity uniform (Chui, Raithby and Hughes 1992).
  LANTERN_INLINE Ring ring(const Leg& leg, int index, int r) const {
    const int segment = leg.first_segment + index;
    const double before = edges[segment], after = edges[segment + 1], across = magnitude(after - before);
    return {.segment = segment,
            .plane = planes[leg.first_plane + leg.sense * index],
            .radial_in = across * (leg.outward ? inner_area : outer_area)[r],
            .radial_out = across * (leg.outward ? outer_area : inner_area)[r],
            .turn_in = before * inverse_radius[r],
            .turn_out = after * inverse_radius[r]};
  }

  template <class Lanes>
  LANTERN_INLINE SweptCell load(const Ring& ring, const Spot& spot) const {
    return SweptCell::load(cells, ring.plane.theta * layout.slice_size() + spot.at, Lanes::skewed,
                           layout.size(), is_linear);
  }

  /// Of what `load` would read of skewed cells.
  template <class Visit>
  LANTERN_INLINE void each_address(const Ring& ring, const Spot& spot, const Visit& visit) const {
    for (int n = 0; n < SweptCell::doubles(is_linear); ++n)
      visit(cells + n * layout.size() + ring.plane.theta * layout.slice_size() + spot.at);
  }

  template <class Lanes, class Face>
  LANTERN_INLINE void cross(const Lanes& lanes, const Leg& leg, const Angles<Lanes>& angles, const Ring& ring,
                            const Spot& spot, const SweptCell& cell, Face* radial, Face* axial,
                            Face* turn) const {
    using Real = typename Lanes::Real;
    if (cell.extinction < 0) return;
    const SurfaceSet surfaces = cell.extras.surfaces;
    const unsigned met = surfaces.faces() & ring.plane.faces;
    const int entry[3] = {leg.outward ? 0 : 1, leg.up ? 2 : 3, leg.sense > 0 ? 4 : 5};
    const auto meets = [&](int face) LANTERN_INLINE_LAMBDA { return (met >> face & 1U) != 0; };
    if (ring.segment == first_outward) {
      LANTERN_UNROLL
      for (int n = 0; n < Lanes::count; ++n) turn[n].first = -turn[n].first;
    }
    if (met != 0) {
      if (meets(entry[0])) enter<Lanes, axis_r>(leg, ring, spot, surfaces, entry[0], radial);
      if (meets(entry[1])) enter<Lanes, axis_z>(leg, ring, spot, surfaces, entry[1], axial);
      if (meets(entry[2])) enter<Lanes, axis_theta>(leg, ring, spot, surfaces, entry[2], turn);
    }

    const Source source{.mean = cell.source + ring.plane.offset * cell.slope[axis_theta],
                        .r = leg.outward ? cell.slope[axis_r] : -cell.slope[axis_r],
                        .z = leg.up ? cell.slope[axis_z] : -cell.slope[axis_z],
                        .theta = (leg.sense > 0 ? inverse_cut : -inverse_cut) * cell.slope[axis_theta]};
    // The direction's components, over its polar sine or cosine.
    const double before = edges[ring.segment], after = edges[ring.segment + 1];
    const double along_r = before - after, along_z = leg.up ? 1 : -1;
    const double along_theta = senses > 1 ? 0.5 * leg.sense * segment_angle * (before + after) : 0;
    const double per_height = inverse_dz[spot.z];
    Real mean = 0.0, flat = 0.0, steep = 0.0;
    LANTERN_UNROLL
    for (int n = 0; n < Lanes::count; ++n) {
      Real emitted = source.mean;
      if constexpr (is_linear) {
        emitted = emitted +
                  angles.sine[n] * (along_r * cell.linear[axis_r] + along_theta * cell.linear[axis_theta]) +
                  angles.cosine[n] * (along_z * cell.linear[axis_z]);
      }
      const Real part = angles.weight[n] * solve(cell, emitted, source, ring, angles.sine[n],
                                                 angles.cosine[n] * per_height, radial[n], axial[n], turn[n]);
      mean = n == 0 ? part : mean + part;
      if constexpr (with_flux) {
        flat = flat + angles.sine[n] * part;
        steep = steep + angles.cosine[n] * part;
      }
    }

    const double unit = share * scale;
    Count* sums = moments + ring.plane.theta * layout.slice_size() + spot.at;
    lanes.add(sums, unit * Lanes::total(mean));
    if constexpr (with_flux) {
      const double in_plane = unit * Lanes::total(flat);
      lanes.add(sums + layout.size(), along_r * in_plane);
      lanes.add(sums + 2 * layout.size(), along_z * unit * Lanes::total(steep));
      if (senses > 1) lanes.add(sums + 3 * layout.size(), along_theta * in_plane);
    }
    if (met != 0) {
      if (meets(entry[0] ^ 1))
        leave<axis_r>(lanes, leg, angles, ring, spot, surfaces, entry[0] ^ 1, radial,
                      unit * magnitude(after - before));
      if (meets(entry[1] ^ 1))
        leave<axis_z>(lanes, leg, angles, ring, spot, surfaces, entry[1] ^ 1, axial, unit);
      if (meets(entry[2] ^ 1))
        leave<axis_theta>(lanes, leg, angles, ring, spot, surfaces, entry[2] ^ 1, turn,
                          unit * cut * segment_angle * after);
    }
  }

 private:
  /// With its half slopes pointing the way that the light goes.
  struct Source {
    double mean, r, z, theta;
  };

  /// The intensity has a mean and a half slope d_k along each axis. With a_k and b_k the weights of the faces
  /// by which it enters and leaves, I_k what enters, and u the upwinding,
  ///   extinction mean + sum_k [b_k (mean + d_k) - a_k I_k] = source,
  ///   [extinction + sum_j a_j + (u - 2) a_k + b_k] d_k = u a_k (mean - I_k) + source_k + sum_j a_j
  ///   slope_k(I_j).
  /// So d_k = gain_k mean + rest_k, and the mean follows.
  template <class Real>
  LANTERN_INLINE static Real solve(const SweptCell& cell, const Real& emitted, const Source& source,
                                   const Ring& ring, const Real& sine, const Real& a_z,
                                   LinearFace<Real>& radial, LinearFace<Real>& axial,
                                   LinearFace<Real>& turn) {
    const double upwinding = cell.extras.upwinding;
    const Real a_r = sine * ring.radial_in, b_r = sine * ring.radial_out;
    const Real a_t = sine * ring.turn_in, b_t = sine * ring.turn_out;
    const Real removal = cell.extinction + a_r + a_t + a_z;
    const Real over_r = removal + b_r + (upwinding - 2) * a_r, over_z = removal + (upwinding - 1) * a_z,
               over_t = removal + b_t + (upwinding - 2) * a_t;
    // One division serves all three.
    const Real over_rz = over_r * over_z, per_all = reciprocal(over_rz * over_t), per_rz = per_all * over_t;
    const Real per_r = per_rz * over_z, per_z = per_rz * over_r, per_t = per_all * over_rz;
    const Real gain_r = upwinding * a_r * per_r, gain_z = upwinding * a_z * per_z,
               gain_t = upwinding * a_t * per_t;
    const Real per_mean = reciprocal(removal + b_r * gain_r + a_z * gain_z + b_t * gain_t);

    const Real rest_r = (source.r + a_z * axial.first + a_t * turn.first) * per_r - gain_r * radial.mean;
    const Real rest_z = (source.z + a_r * radial.first + a_t * turn.second) * per_z - gain_z * axial.mean;
    const Real rest_t =
        (source.theta + a_r * radial.second + a_z * axial.second) * per_t - gain_t * turn.mean;
    const Real mean = (emitted + a_r * radial.mean + a_z * axial.mean + a_t * turn.mean - b_r * rest_r -
                       a_z * rest_z - b_t * rest_t) *
                      per_mean;
    const Real d_r = gain_r * mean + rest_r, d_z = gain_z * mean + rest_z, d_t = gain_t * mean + rest_t;
    radial = {mean + d_r, d_z, d_t};
    axial = {mean + d_z, d_r, d_t};
    turn = {mean + d_t, d_r, d_z};
    return mean;
  }

  /// A mirror at an r side swaps a segment for the one as far from the other end of the half turn.
  template <class Lanes, Axis axis>
  LANTERN_INLINE std::int64_t mirror_index(const Leg& leg, const Ring& ring, const Spot& spot) const {
    std::int64_t index =
        std::int64_t{leg.batch * senses + (leg.sense < 0 ? 1 : 0)} * plane_count + ring.plane.number;
    if constexpr (axis == axis_r) {
      index = index * first_outward + (leg.outward ? segments - 1 - ring.segment : ring.segment);
      index = (2 * index + (leg.up ? 1 : 0)) * layout.levels + spot.z;
    } else {
      index = (index * (segments / stride) + ring.segment / stride) * layout.rings + spot.r;
    }
    return index * LinearFace<double>::doubles * Lanes::width;
  }

  template <class Lanes, Axis axis, class Face>
  LANTERN_INLINE void enter(const Leg& leg, const Ring& ring, const Spot& spot, SurfaceSet surfaces, int face,
                            Face* light) const {
    const int slot = surfaces.slot(face);
    if constexpr (axis != axis_theta) {
      if (mirrors[face].entering != nullptr && is_mirror[slot] != 0) {
        const double* from = mirrors[face].entering + mirror_index<Lanes, axis>(leg, ring, spot);
        LANTERN_UNROLL
        for (int n = 0; n < Lanes::count; ++n, from += Lanes::lanes)
          light[n] = {Lanes::read(from), Lanes::read(from + Lanes::width),
                      Lanes::read(from + 2 * Lanes::width)};
        return;
      }
    }
    const double diffuse = sent[slot];
    LANTERN_UNROLL
    for (int n = 0; n < Lanes::count; ++n) light[n] = Face{diffuse, 0.0, 0.0};
  }

  template <Axis axis, class Lanes, class Face>
  LANTERN_INLINE void leave(const Lanes& lanes, const Leg& leg, const Angles<Lanes>& angles, const Ring& ring,
                            const Spot& spot, SurfaceSet surfaces, int face, const Face* light,
                            double unit) const {
    const int slot = surfaces.slot(face);
    if constexpr (axis != axis_theta) {
      if (mirrors[face].leaving != nullptr && is_mirror[slot] != 0) {
        double* to = mirrors[face].leaving + mirror_index<Lanes, axis>(leg, ring, spot);
        LANTERN_UNROLL
        for (int n = 0; n < Lanes::count; ++n, to += Lanes::lanes) {
          Lanes::write(to, light[n].mean);
          Lanes::write(to + Lanes::width, light[n].first);
          // The slope in theta is partly one in alpha, which an r side reverses.
          Lanes::write(to + 2 * Lanes::width, axis == axis_z ? light[n].second : 0.0);
        }
      }
    }
    typename Lanes::Real flux = 0.0;
    LANTERN_UNROLL
    for (int n = 0; n < Lanes::count; ++n)
      flux = flux + angles.weight[n] * (axis == axis_z ? angles.cosine[n] : angles.sine[n]) * light[n].mean;
    lanes.add(arrived + slot, 4 * unit * Lanes::total(flux));
  }
};

}  // namespace lantern::ordinates
