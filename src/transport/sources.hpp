// From the medium and the present light to what a sweep reads.
#pragma once

#include "transport/cells.hpp"

namespace lantern::ordinates {

struct Fill {
  double* values;
  double value;

  LANTERN_INLINE void operator()(std::int64_t index) const { values[index] = value; }
};

struct MarkCells {
  Layout layout;
  const double* is_solid;  // may be null
  double* kinds;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_of(layout, layout.box(), index);
    cell.store(kinds,
               static_cast<int>(is_solid != nullptr && cell.load(is_solid) != 0 ? Kind::solid : Kind::clear));
  }
};

/// Sets a flag if any cell differs from the one below it along an axis.
struct FindVariation {
  Mesh mesh;
  Medium medium;
  Axis axis;
  double* found;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index), other = mesh.beyond(cell, 2 * axis);
    if (medium.kind_of(cell) == Kind::solid) atomic_max(found, 1);
    if (medium.kind_of(other) == Kind::solid) return;
    for (const Medium::Component component : {Medium::extinction, Medium::loss, Medium::gain}) {
      if (medium(component, cell) != medium(component, other)) atomic_max(found, 1);
    }
  }
};

/// The mean free path times the volume, by cell.
struct WeighFreePath {
  Mesh mesh;
  Medium medium;
  double walls;  // as an extinction
  double* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    out[index] = mesh.volume(cell) / (medium.transport_extinction(cell) + walls);
  }
};

/// Sorts cells into clear and opaque.
struct Classify {
  /// Where opacity follows the light, cells keep their kind until one is this many times beyond
  /// `opaque_depth`.
  static constexpr double slack = 2;

  Mesh mesh;
  Medium medium;
  bool all_opaque, commits;
  enum Finding : int { clear, opaque, scatters, misplaced, changed, findings };
  double* found;  // each is 1 if it is true of any cell

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const Kind was = medium.kind_of(cell);
    if (was == Kind::solid) return;
    const double narrowest = mesh.narrowest(cell);
    const double scattering = medium.transport_extinction(cell) - medium(Medium::loss, cell);
    const double depth = all_opaque || narrowest == huge ? huge : scattering * narrowest;
    const Kind now = depth > opaque_depth ? Kind::opaque : Kind::clear;
    atomic_max(found + (now == Kind::opaque ? opaque : clear), 1);
    if (medium.scattering(cell) > 0) atomic_max(found + scatters, 1);
    if (now == was) return;
    atomic_max(found + changed, 1);
    if (depth > opaque_depth * slack || depth < opaque_depth / slack) atomic_max(found + misplaced, 1);
    if (commits) medium(Medium::kind, cell) = static_cast<int>(now);
  }
};

/// Direct light that an opaque cell scatters never gets to its centre. This shares it among the faces that
/// are lit, as a flux onto each.
struct ShareDirectLight : GroupView {
  const double* direct;  // E and F / c
  double* by_face;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    if (medium.kind_of(cell) == Kind::clear) return;
    const SurfaceSet own_walls = wall_sets[index];
    double facing[cell_faces] = {}, total = 0;
    for (int face = 0; face < cell_faces; ++face) {
      if (!mesh.moves[face / 2]) continue;
      const bool exposed =
          own_walls.has(face) || medium.kind_of(mesh.beyond(cell, face)) < medium.kind_of(cell);
      const double flux = cell.load(direct, 1 + face / 2, mesh.layout.size);
      // Light that comes equally from two sides has no flux.
      if (exposed) facing[face] = larger(face % 2 == 1 ? -flux : flux, 1e-9 * cell.load(direct));
      total += facing[face] * mesh.area(cell, face);
    }
    const double power = medium.scattering(cell) * cell.load(direct) * mesh.volume(cell);
    for (int face = 0; face < cell_faces; ++face)
      cell.store(by_face, total > 0 ? 4 * power * (facing[face] / total) : 0, face, mesh.layout.size);
  }
};

/// Hands those shares to the surfaces, which may be on another rank.
struct TakeDirectLight : GroupView {
  const double* by_face;
  double* by_slot;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const SurfaceSet set = surfaces[index], own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces; ++face) {
      if (!own_walls.has(face) && (!set.has(face) || is_mirror[set.slot(face)] != 0)) continue;
      const double beyond = mesh.beyond(cell, face).load(by_face, face ^ 1, mesh.layout.size);
      if (!own_walls.has(face)) {
        by_slot[set.slot(face)] = beyond;
        continue;
      }
      WallLight& light = wall_light[own_walls.slot(face)];
      light.scattered = set.has(face) ? 0 : cell.load(by_face, face, mesh.layout.size);
      if (walls[own_walls.slot(face)].solid >= 0) light.arriving = beyond;
    }
  }
};

/// A first guess at what surfaces send, from the light beside them.
struct GuessSurfaces : GroupView {
  double* sent;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const SurfaceSet set = surfaces[index], own_walls = wall_sets[index];
    if (set.faces() == 0) return;
    const Cell cell = mesh.cell(index);
    const double light = medium(Medium::energy, cell);
    for (int face = 0; face < cell_faces; ++face) {
      if (!set.has(face) || is_mirror[set.slot(face)] != 0) continue;
      const Cell other = mesh.beyond(cell, face);
      const bool wall = own_walls.has(face);
      const double emissivity =
          wall ? walls[own_walls.slot(face)].emissivity : opaque_emissivity(other, face ^ 1);
      const double body = wall ? wall_light[own_walls.slot(face)].black_body : medium(Medium::energy, other);
      sent[set.slot(face)] = (1 - emissivity) * light + emissivity * body;
    }
  }
};

/// Fills in the SweptCells.
struct MakeSources : GroupView {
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
      swept.store(cells, order.at(family, cell.r, cell.z, cell.theta), order.skewed, order.size(), is_linear);
  }

 private:
  LANTERN_INLINE void fill(const Cell& cell, SurfaceSet own_walls, SweptCell& swept) const {
    const double scattering = medium.scattering(cell);
    swept.extinction = medium(Medium::extinction, cell);
    swept.source = medium.source(cell);
    double largest = magnitude(swept.source), depth = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (!mesh.moves[axis]) continue;
      swept.slope[axis] = swept.extinction * emission_slope(cell, axis, own_walls);
      if (scattering > 0) swept.slope[axis] += scattering * energy_slope(cell, axis, own_walls);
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

  LANTERN_INLINE bool is_gas(const Cell& cell) const { return medium.kind_of(cell) != Kind::solid; }

  /// Of gain over extinction, limited like monotonized central differences. Beside a wall it is that of the
  /// next cell in.
  LANTERN_INLINE double emission_slope(const Cell& cell, int axis, SurfaceSet own_walls) const {
    const Cell middle = own_walls.has(2 * axis)       ? mesh.beyond(cell, 2 * axis + 1)
                        : own_walls.has(2 * axis + 1) ? mesh.beyond(cell, 2 * axis)
                                                      : cell;
    if (!is_gas(middle)) return 0;
    const Cell below = mesh.beyond(middle, 2 * axis), above = mesh.beyond(middle, 2 * axis + 1);
    if (!is_gas(below) || !is_gas(above)) return 0;
    const auto value = [&](const Cell& at) {
      return medium(Medium::gain, at) / medium(Medium::extinction, at);
    };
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

}  // namespace lantern::ordinates
