// The sweep's kernel: a batch of directions crosses a cell, adds to its moments, and meets its surfaces.
#pragma once

#include "transport/sweep/linear_cell.hpp"
#include "transport/sweep/sweep_data.hpp"

namespace lantern::ordinates {

/// What a sweep does besides finding E. Each takes in the one before, since a linear source follows the flux.
enum class Extra { none, flux, linear_source };

/// Code for mirrors slows a sweep even where it is never reached.
template <Extra extra, bool has_mirrors>
struct Crossing : SweepData {
  static constexpr bool is_linear = extra == Extra::linear_source;
  static constexpr int cell_doubles = SweptCell::doubles(is_linear);

  /// What holds along a whole leg.
  template <class Real>
  struct Course {
    Real cosecant, cotangent;
    /// In quanta: the weight, and that times the sine and the cosine.
    Real weight, flat_weight, steep_weight;
    double slope_factor[3];  // from the cell's half slope along an axis to the plane's along the light
    int entry[3];            // the face by which light enters, by axis
    int set;                 // of a MirrorStore: the batch and the sense
  };

  struct alignas(16) Plane {
    double before, after;  // Directions::edge at either end of its segment
    double offset;         // of its middle from its cell's, in half widths
    double along_theta;    // the direction's component, over the polar sine
    std::int64_t slice;    // where its cells begin
    unsigned faces;        // those of the cell's faces that it has
    int number;            // within the box
    int segment;           // of the half turn
    int radial_way;        // its place in the MirrorStore of an r side
  };

  /// One (r, z). The areas are over the volume.
  struct Site {
    int r, z, in_slice;
    double entry_area, exit_area, inverse_radius, inverse_dz;
  };

  template <class Real>
  LANTERN_INLINE Course<Real> course(const Leg& leg) const {
    const Real sine = Real::load(polar, 3 * leg.batch), cosine = Real::load(polar, 3 * leg.batch + 1);
    const Real weight = share * scale * Real::load(polar, 3 * leg.batch + 2), cosecant = reciprocal(sine);
    Course<Real> result{cosecant, cosine * cosecant, weight, sine * weight, cosine * weight, {}, {}, {}};
    const bool rises[3] = {leg.outward, leg.up, leg.sense > 0};
    for (int axis = 0; axis < 3; ++axis) {
      result.slope_factor[axis] = (rises[axis] ? 1.0 : -1.0) / (axis == axis_theta ? cut : 1);
      result.entry[axis] = 2 * axis + (rises[axis] ? 0 : 1);
    }
    result.set = leg.batch * senses + (leg.sense < 0 ? 1 : 0);
    return result;
  }

  LANTERN_INLINE Plane plane(const Leg& leg, int index) const {
    const int segment = leg.first_segment + index;
    const int number = ((leg.first_plane + leg.sense * index) % plane_count + plane_count) % plane_count;
    const int part = number % cut;
    const double before = edges[segment], after = edges[segment + 1];
    return {.before = before,
            .after = after,
            .offset = (2.0 * part + 1) / cut - 1,
            .along_theta = senses > 1 ? 0.5 * leg.sense * segment_angle * (before + after) : 0,
            .slice = layout.slice(layout.family(leg.outward, leg.up), number / cut),
            .faces = 0b1111U | (part == 0 ? 0b010000U : 0) | (part == cut - 1 ? 0b100000U : 0),
            .number = number,
            .segment = segment,
            // A mirror at an r side swaps a segment for the one as far from the other end of the half turn.
            .radial_way = 2 * (leg.outward ? segments - 1 - segment : segment) + (leg.up ? 1 : 0)};
  }

  template <class Real>
  LANTERN_INLINE Site site(const Course<Real>& course, int r, int z, int in_slice) const {
    const int entry = course.entry[axis_r];
    return {.r = r,
            .z = z,
            .in_slice = in_slice,
            .entry_area = radial_areas[2 * r + entry],
            .exit_area = radial_areas[2 * r + 1 - entry],
            .inverse_radius = inverse_radius[r],
            .inverse_dz = inverse_dz[z]};
  }

  /// `values` are a SweptCell's.
  template <class Lanes, class Real>
  LANTERN_INLINE void cross(const Lanes& lanes, const Course<Real>& course, const Plane& plane,
                            const Site& site, const double* values, LinearFace<Real>& radial,
                            LinearFace<Real>& axial, LinearFace<Real>& turn) const {
    const SweptCell cell = SweptCell::load<is_linear>(values);
    const Surfaces<Lanes, Real> surfaces{*this, lanes, course, plane, site, cell.extras.surfaces};
    // One branch for both, which a GPU would otherwise wait for in turn.
    const bool is_special = (cell.extinction < 0) | ((surfaces.set.faces() & plane.faces) != 0);
    if (is_special) [[unlikely]] {
      if (cell.extinction < 0) return;
      surfaces.enter(axis_r, radial);
      surfaces.enter(axis_z, axial);
      surfaces.enter(axis_theta, turn);
    }

    // These weights keep a uniform intensity uniform (Chui, Raithby and Hughes 1992).
    const double along_r = plane.before - plane.after, across = magnitude(along_r);
    const LinearCell equations{.extinction = cell.extinction,
                               .upwinding = cell.extras.upwinding,
                               .source_r = course.slope_factor[axis_r] * cell.slope[axis_r],
                               .source_z = course.slope_factor[axis_z] * cell.slope[axis_z],
                               .source_t = course.slope_factor[axis_theta] * cell.slope[axis_theta],
                               .a_r = across * site.entry_area,
                               .b_r = across * site.exit_area,
                               .a_t = plane.before * site.inverse_radius,
                               .b_t = plane.after * site.inverse_radius};
    double isotropic = cell.source + plane.offset * cell.slope[axis_theta];
    if (has_mirrors && trapped != nullptr) {
      const TrappedTerms& own = trapped[site.r * segments + plane.segment];
      isotropic = isotropic + own.source - cell.extinction * own.intensity;
    }
    Real source = course.cosecant * isotropic;
    if constexpr (is_linear) {
      source = source + (along_r * cell.linear[axis_r] + plane.along_theta * cell.linear[axis_theta]) +
               course.cotangent * (course.slope_factor[axis_z] * cell.linear[axis_z]);
    }
    const Real mean =
        equations.solve(course.cosecant, course.cotangent * site.inverse_dz, source, radial, axial, turn);

    Count* sums = moments + plane.slice + site.in_slice;
    lanes.add(sums, Lanes::total(course.weight, mean));
    if constexpr (extra != Extra::none) {
      const double in_plane = Lanes::total(course.flat_weight, mean);
      lanes.add(sums + layout.size(), along_r * in_plane);
      lanes.add(sums + 2 * layout.size(),
                course.slope_factor[axis_z] * Lanes::total(course.steep_weight, mean));
      if (senses > 1) lanes.add(sums + 3 * layout.size(), plane.along_theta * in_plane);
    }
    if (is_special) [[unlikely]] {
      surfaces.leave(axis_r, radial, across);
      surfaces.leave(axis_z, axial, 1);
      surfaces.leave(axis_theta, turn, cut * segment_angle * plane.after);
    }
  }

 private:
  /// Those of one cell, as the light of one leg meets them.
  template <class Lanes, class Real>
  struct Surfaces {
    const SweepData& sweep;
    const Lanes& lanes;
    const Course<Real>& course;
    const Plane& plane;
    const Site& site;
    SurfaceSet set;

    LANTERN_INLINE void enter(Axis axis, LinearFace<Real>& light) const {
      const int face = course.entry[axis];
      if (!meets(face)) return;
      const int slot = set.slot(face);
      if (has_mirrors && axis != axis_theta && sweep.mirrors[face].entering != nullptr &&
          sweep.is_mirror[slot] != 0) {
        const double* store = sweep.mirrors[face].entering;
        const std::int64_t first = LinearFace<Real>::doubles * mirror_index(axis);
        light = {Real::load(store, first), Real::load(store, first + 1), Real::load(store, first + 2)};
        return;
      }
      light = {sweep.sent[slot], 0.0, 0.0};
    }

    /// `slant` is the direction's component along the face's normal, over its polar sine or cosine.
    LANTERN_INLINE void leave(Axis axis, const LinearFace<Real>& light, double slant) const {
      const int face = course.entry[axis] ^ 1;
      if (!meets(face)) return;
      const int slot = set.slot(face);
      if (has_mirrors && axis != axis_theta && sweep.mirrors[face].leaving != nullptr &&
          sweep.is_mirror[slot] != 0) {
        double* store = sweep.mirrors[face].leaving;
        const std::int64_t first = LinearFace<Real>::doubles * mirror_index(axis);
        light.mean.store(store, first);
        light.first.store(store, first + 1);
        // The slope in theta is partly one in alpha, which an r side reverses.
        (axis == axis_z ? light.second : Real(0.0)).store(store, first + 2);
      }
      const Real& weight = axis == axis_z ? course.steep_weight : course.flat_weight;
      lanes.add(sweep.arrived + slot, 4 * slant * Lanes::total(weight, light.mean));
    }

    LANTERN_INLINE bool meets(int face) const { return SurfaceSet{set.bits & plane.faces}.has(face); }

    LANTERN_INLINE std::int64_t mirror_index(Axis axis) const {
      const std::int64_t row = std::int64_t{course.set} * sweep.plane_count + plane.number;
      if (axis == axis_z)
        return (row * sweep.axial_ways + plane.segment / sweep.stride) * sweep.layout.rings + site.r;
      return (row * 2 * sweep.first_outward + plane.radial_way) * sweep.layout.levels + site.z;
    }
  };
};

}  // namespace lantern::ordinates
