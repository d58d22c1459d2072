// The kernels of sweeper.hpp: from the medium and the present light to what a sweep reads, and back.
#pragma once

#include "transport/cells.hpp"

namespace lantern::ordinates {

struct SourceSlopes : GroupView {
  /// Half the rise of a clear cell's source along an axis.
  LANTERN_INLINE double source_slope(const Cell& cell, int axis, SurfaceSet own_walls) const {
    const double scattering = swept_extinction(cell) - medium(Medium::loss, cell);
    double slope = attenuation(cell) * emission_slope(cell, axis, own_walls);
    if (scattering > 0) slope += scattering * energy_slope(cell, axis, own_walls);
    return slope;
  }

 private:
  LANTERN_INLINE bool is_gas(const Cell& cell) const { return medium.kind_of(cell) != Kind::solid; }

  /// A step's term in the gain follows the light even in a vacuum, where the limiter would jump with its
  /// sign.
  LANTERN_INLINE double attenuation(const Cell& cell) const {
    return medium(Medium::extinction, cell) + per_path;
  }

  /// Of gain over attenuation, limited like monotonized central differences. Beside a wall it is that of the
  /// next cell in.
  LANTERN_INLINE double emission_slope(const Cell& cell, int axis, SurfaceSet own_walls) const {
    const Cell middle = own_walls.has(2 * axis)       ? mesh.beyond(cell, 2 * axis + 1)
                        : own_walls.has(2 * axis + 1) ? mesh.beyond(cell, 2 * axis)
                                                      : cell;
    if (!is_gas(middle)) return 0;
    const Cell below = mesh.beyond(middle, 2 * axis), above = mesh.beyond(middle, 2 * axis + 1);
    if (!is_gas(below) || !is_gas(above)) return 0;
    const auto value = [&](const Cell& at) { return medium(Medium::gain, at) / attenuation(at); };
    const double centre = value(middle), lower = centre - value(below), upper = value(above) - centre;
    if (!(lower * upper > 0)) return 0;
    const double span = mesh.width(below, axis) + 2 * mesh.width(middle, axis) + mesh.width(above, axis);
    const double size =
        smaller(smaller(magnitude(lower + upper) * mesh.width(cell, axis) / span, magnitude(value(cell))),
                smaller(magnitude(lower), magnitude(upper)));
    return lower > 0 ? size : -size;
  }

  /// From values on the faces that make the diffusive flux continuous. It is linear, as the iteration needs.
  LANTERN_INLINE double energy_slope(const Cell& cell, int axis, SurfaceSet own_walls) const {
    const auto depth = [&](const Cell& at) {
      return (medium.transport_extinction(at) + 1 / mesh.chord) * mesh.width(at, axis);
    };
    const auto rise_to = [&](int face) {
      const Cell other = mesh.beyond(cell, face);
      if (!is_gas(other)) return 0.0;
      return (medium(Medium::energy, other) - medium(Medium::energy, cell)) * depth(cell) /
             (depth(cell) + depth(other));
    };
    const bool one_sided = own_walls.has(2 * axis) || own_walls.has(2 * axis + 1);
    return (one_sided ? 1 : 0.5) * (rise_to(2 * axis + 1) - rise_to(2 * axis));
  }
};

/// Fills in the SweptCells.
struct MakeSources : SourceSlopes {
  WavefrontLayout order;
  double* cells;
  const double* sent;
  double* brightest;  // about the largest intensity that these sources can make

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    SweptCell swept{.extinction = -1, .source = 0, .slope = {}, .extras = {3, surfaces[index]}, .linear = {}};
    const bool is_linear = medium.forward != nullptr;
    for (int axis = 0; axis < 3 && is_linear; ++axis)
      swept.linear[axis] = cell.load(medium.forward, 1 + axis, medium.spacing);
    if (medium.kind_of(cell) == Kind::clear) fill(cell, wall_sets[index], swept);
    for (int family = 0; family < order.families(); ++family)
      swept.store(cells, order, order.at(family, cell.r, cell.z, cell.theta), is_linear);
  }

 private:
  LANTERN_INLINE void fill(const Cell& cell, SurfaceSet own_walls, SweptCell& swept) const {
    swept.extinction = swept_extinction(cell);
    swept.source = swept_source(cell);
    double largest = magnitude(swept.source), depth = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (!mesh.moves[axis]) continue;
      swept.slope[axis] = source_slope(cell, axis, own_walls);
      largest += magnitude(swept.slope[axis]);
      if (axis != axis_theta) depth = larger(depth, swept.extinction * mesh.width(cell, axis));
    }
    swept.extras.upwinding = static_cast<float>(1 + 2 / (1 + square(depth)));

    largest /= swept.extinction + 1 / mesh.chord;
    const SurfaceSet set = swept.extras.surfaces;
    for (int slot = set.slot(0); slot < set.slot(cell_faces); ++slot)
      largest = larger(magnitude(sent[slot]), largest);
    atomic_max(brightest, largest);
  }
};

/// What TrappedLight adds up over each ring. The terms lie by ring, then by term, and then by cell.
struct WeighRings : GroupView {
  /// Those up to `volume` are over it. The gas's own leave out the terms of a step in time. Then come those
  /// of the inner face, and of the others.
  enum Term : int {
    source,
    extinction,
    gas_source,
    gas_extinction,
    emission,
    old_energy,
    volume,
    inner,
    other = inner + 2,
    terms = other + 2
  };
  enum OfSurfaces : int { area, light };

  const double* sent;
  const double *start, *direct;  // a step's E by cell, and an Array's component; they may be null
  double* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    double own[terms] = {};
    if (medium.kind_of(cell) == Kind::clear) {
      const double held = medium(Medium::energy, cell) + (direct != nullptr ? cell.load(direct) : 0);
      own[old_energy] = start != nullptr ? start[index] : 0;
      own[source] = swept_source(cell);
      own[extinction] = swept_extinction(cell);
      own[gas_source] = medium.source(cell) - per_path * (own[old_energy] - held);
      own[gas_extinction] = medium(Medium::extinction, cell);
      own[emission] = magnitude(medium(Medium::emission, cell));
      own[volume] = 1;
      for (int term = 0; term <= volume; ++term) own[term] *= mesh.volume(cell);
    }
    const SurfaceSet set = surfaces[index];
    for (int face = 0; face < cell_faces; ++face) {
      if (!is_diffuse(set, face)) continue;
      double* sums = own + (face == r_min ? inner : other);
      sums[area] += mesh.area(cell, face);
      sums[light] += mesh.area(cell, face) * sent[set.slot(face)];
    }
    const Triple& cells = mesh.layout.cells;
    for (int term = 0; term < terms; ++term)
      out[((std::int64_t{cell.r} * terms + term) * cells[axis_theta] + cell.theta) * cells[axis_z] + cell.z] =
          own[term];
  }
};

/// Makes surfaces send the same power in other directions, whose flux of a uniform intensity differs a
/// little.
struct RescaleSent : GroupView {
  HalfRanges own, other;
  const double* sent;
  double* rescaled;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const SurfaceSet set = surfaces[index];
    for (int face = 0; face < cell_faces && set.faces() != 0; ++face) {
      if (!set.has(face)) continue;
      const Cell cell = mesh.cell(index);
      rescaled[set.slot(face)] = sent[set.slot(face)] * own(cell, face) / other(cell, face);
    }
  }
};

/// Reads the sums, and tells the walls what reaches them.
struct ReadSums : GroupView {
  WavefrontLayout order;
  const Count *moments, *arrived;
  double quantum;
  bool with_flux;
  const double* trapped;  // by ring: the part of E that the sweep does not carry; may be null
  Swept swept;
  /// What more directions would add: E and F by cell, and then the incident light by slot. It may be null, or
  /// else is first found from what they left in `swept`.
  double* defect;
  bool finds_defect;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const std::int64_t cells = mesh.layout.box().cells();
    const bool clear = medium.kind_of(cell) == Kind::clear;
    const double unswept = trapped != nullptr ? trapped[cell.r] : 0;
    put(swept.energy[index], index, clear ? moment(cell, 0) + unswept : medium(Medium::energy, cell));
    for (int axis = 0; axis < 3 && with_flux; ++axis) {
      double& flux = swept.flux[axis * cells + index];
      if (!clear) flux = 0;
      put(flux, (1 + axis) * cells + index, clear && mesh.moves[axis] ? moment(cell, 1 + axis) : 0);
    }

    const SurfaceSet set = surfaces[index], own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces && (set.faces() | own_walls.faces()) != 0; ++face) {
      const double range = swept.half_range(cell, face);
      const int slot = set.slot(face);
      if (set.has(face)) put(swept.incident[slot], 4 * cells + slot, value(arrived[slot]) / range);
      if (!own_walls.has(face)) continue;
      const double emissivity = walls[own_walls.slot(face)].emissivity;
      WallLight& light = wall_light[own_walls.slot(face)];
      if (clear) {
        light.drive = swept.incident[slot] + light.arriving / range;
        light.transfer = emissivity * range;
      } else {
        const double resistance = surface_resistance(cell, face);
        light.drive =
            medium(Medium::energy, cell) + resistance * light.arriving + (resistance - 1) * light.scattered;
        light.transfer = in_series(emissivity, resistance);
      }
    }
  }

 private:
  LANTERN_INLINE void put(double& result, std::int64_t at, double found) const {
    if (finds_defect) defect[at] = result - found;
    result = defect != nullptr ? found + defect[at] : found;
  }
  LANTERN_INLINE double value(Count sum) const {
    return quantum * static_cast<double>(static_cast<long long>(sum));
  }
  LANTERN_INLINE double moment(const Cell& cell, int n) const {
    Count sum = 0;
    for (int family = 0; family < order.families(); ++family)
      sum += moments[n * order.size() + order.at(family, cell.r, cell.z, cell.theta)];
    return value(sum);
  }
};

struct LargestMagnitude {
  const double* values;
  double* peak;

  LANTERN_INLINE void operator()(std::int64_t index) const { atomic_max(peak, magnitude(values[index])); }
};

}  // namespace lantern::ordinates
