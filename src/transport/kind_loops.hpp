// The kernels of matter.hpp that sort cells by kind, and deal with the surfaces between the kinds.
#pragma once

#include "transport/cells.hpp"

namespace lantern::ordinates {

struct Fill {
  double* values;
  double value;

  LANTERN_INLINE void operator()(std::int64_t index) const { values[index] = value; }
};

/// Few cells have surfaces, so only those come from the host.
struct SpreadSets {
  struct Entry {
    std::int64_t cell;
    SurfaceSet set;
  };

  const Entry* entries;
  SurfaceSet* sets;

  LANTERN_INLINE void operator()(std::int64_t index) const { sets[entries[index].cell] = entries[index].set; }
};

struct MarkSolids {
  Mesh mesh;
  Medium medium;
  const double* is_solid;  // may be null

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    medium(Medium::kind, cell) =
        static_cast<int>(is_solid != nullptr && cell.load(is_solid) != 0 ? Kind::solid : Kind::clear);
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

/// Sorts cells into clear and opaque, or only looks at what that would give.
struct Classify {
  enum Finding : int { clear, opaque, scatters, misplaced, findings };

  Mesh mesh;
  Medium medium;
  bool all_opaque, commits;
  double slack;   // a cell of the wrong kind is misplaced if it is this many times beyond `opaque_depth`
  double* found;  // each is 1 if it is true of any cell

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const Kind was = medium.kind_of(cell);
    if (was == Kind::solid) return;
    const double narrowest = mesh.narrowest(cell);
    const double scattering = medium.transport_extinction(cell) - medium(Medium::loss, cell);
    const double depth = all_opaque || narrowest == huge ? huge : scattering * narrowest;
    if (was == Kind::clear ? depth > opaque_depth * slack : depth * slack <= opaque_depth)
      atomic_max(found + misplaced, 1);
    if (!commits) return;
    medium(Medium::kind, cell) = static_cast<int>(depth > opaque_depth ? Kind::opaque : Kind::clear);
    atomic_max(found + (depth > opaque_depth ? opaque : clear), 1);
    if (medium.scattering(cell) > 0) atomic_max(found + scatters, 1);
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
    const double power = larger(medium(Medium::extinction, cell) - cell.load(skin_loss), 0.0) *
                         cell.load(direct) * mesh.volume(cell);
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
      if (!own_walls.has(face) && !is_diffuse(set, face)) continue;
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

/// What surfaces send at first: as before, if they were there before, or else a guess from the light beside
/// them.
struct GuessSurfaces : GroupView {
  const SurfaceSet* old_sets;  // may be null
  const double* old_sent;
  double* sent;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const SurfaceSet set = surfaces[index], own_walls = wall_sets[index];
    if (set.faces() == 0) return;
    const SurfaceSet old = old_sets != nullptr ? old_sets[index] : SurfaceSet{};
    const Cell cell = mesh.cell(index);
    for (int face = 0; face < cell_faces; ++face) {
      if (!set.has(face)) continue;
      double emissivity = 0, body = 0;
      if (own_walls.has(face)) {
        emissivity = walls[own_walls.slot(face)].emissivity;
        body = wall_light[own_walls.slot(face)].black_body;
      } else if (is_diffuse(set, face)) {
        emissivity = opaque_emissivity(mesh.beyond(cell, face), face ^ 1);
        body = medium(Medium::energy, mesh.beyond(cell, face));
      }
      sent[set.slot(face)] = old.has(face)
                                 ? old_sent[old.slot(face)]
                                 : (1 - emissivity) * medium(Medium::energy, cell) + emissivity * body;
    }
  }
};

}  // namespace lantern::ordinates
