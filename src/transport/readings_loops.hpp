// The kernels of readings.hpp: the converged light, as radiometers' rays see it.
#pragma once

#include "transport/sweeper_loops.hpp"

namespace lantern::ordinates {

/// Copies what each clear cell's surfaces send to where the cells behind them can read it.
struct SpreadSent : GroupView {
  const double* sent;
  double* by_face;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const SurfaceSet set = surfaces[index];
    for (int face = 0; face < cell_faces; ++face)
      mesh.cell(index).store(by_face, set.has(face) ? sent[set.slot(face)] : 0, face, mesh.layout.size);
  }
};

/// A ray sees no farther into an opaque cell than its surface, which may be far darker than its centre.
struct MakeScene : SourceSlopes {
  const double* by_face;
  const double* emission_change;  // may be null
  double* source;                 // and then its slopes: see Scene

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const SurfaceSet own_walls = wall_sets[index];
    double radiosity = 0, exposed = 0;
    for (int face = 0; face < cell_faces && medium.kind_of(cell) != Kind::clear; ++face) {
      if (!mesh.moves[face / 2]) continue;
      const Cell other = mesh.beyond(cell, face);
      if (!own_walls.has(face) && medium.kind_of(other) != Kind::clear) continue;
      exposed += mesh.area(cell, face);
      radiosity +=
          mesh.area(cell, face) * (own_walls.has(face) ? wall_light[own_walls.slot(face)].incident
                                                       : other.load(by_face, face ^ 1, mesh.layout.size));
    }
    const double traced = emission_change != nullptr ? cell.load(emission_change) : 0;
    const double volume = medium.source(cell) - traced;
    cell.store(source, exposed > 0 ? medium(Medium::extinction, cell) * radiosity / exposed : volume);
    // A ray sees all of a thin cell, and is quicker without its slope.
    constexpr double least_depth = 0.1;
    for (int axis = 0; axis < 3; ++axis) {
      const bool matters = medium.kind_of(cell) == Kind::clear && mesh.moves[axis] &&
                           medium(Medium::extinction, cell) * mesh.width(cell, axis) > least_depth;
      cell.store(source, matters ? source_slope(cell, axis, own_walls) : 0, 1 + axis, mesh.layout.size);
    }
  }
};

}  // namespace lantern::ordinates
