// The kernels of acceleration.hpp.
#pragma once

#include "transport/matter_loops.hpp"

namespace lantern::ordinates {

/// One group's part in the error that groups in equilibrium share. Left empty, it stands for a group alone.
struct SlowMode {
  Coupling coupling;
  int group, groups;
  std::int64_t cells;
  double per_path, escape;  // rates of loss per metre, besides absorption

  static SlowMode of(const AllGroups& all, int group) {
    return {all.coupling,      group,
            all.groups,        all.cells(),
            all.step.per_path, all.step.per_path + 1 / all.mesh.chord};
  }
  /// A group holds what the gas gives it for as long as it takes to be absorbed or to escape.
  LANTERN_INLINE double share(std::int64_t index) const {
    if (groups == 0) return 1;
    const auto held = [&](int n) {
      return coupling.share[n * cells + index] / (coupling.absorption[n * cells + index] + escape);
    };
    double total = tiny;
    for (int n = 0; n < groups; ++n) total += held(n);
    return held(group) / total;
  }
  /// What comes back into no group.
  LANTERN_INLINE double sink(std::int64_t index) const {
    return coupling.absorption[group * cells + index] * coupling.kept[index] + per_path;
  }
};

/// How the sweep's errors diffuse.
struct ErrorDiffusion : GroupView {
  /// From a cell's centre to a face that it shares with gas of the kind `beyond`.
  LANTERN_INLINE double depth_towards(const Cell& cell, int face, Kind beyond) const {
    if (medium.kind_of(cell) == Kind::opaque)
      return beyond == Kind::clear ? skin_depth(cell, face) : half_depth(cell, face);
    // In thin gas it is the walls that scatter light, as in Knudsen's flow down a pipe. And however thick a
    // cell is one way, the sweep passes a jump across it as freely as at a depth of about 1. A diffusion that
    // did not would correct such errors many times over.
    const double depth = half_depth(cell, face) + 0.5 * mesh.width(cell, face / 2) / mesh.chord;
    return depth / std::sqrt(1 + square(depth));
  }
  /// The flux over c through a face for each unit of difference in E; 0 if there is no gas beyond.
  LANTERN_INLINE double conductance(const Cell& cell, int face) const {
    if (!mesh.moves[face / 2]) return 0;
    const Cell other = mesh.beyond(cell, face);
    const Kind beyond = medium.kind_of(other);
    if (beyond == Kind::solid) return 0;
    return 1 /
           (3 * (depth_towards(cell, face, beyond) + depth_towards(other, face ^ 1, medium.kind_of(cell))));
  }
  /// The share of any more light that a wall does not send back in the same group.
  LANTERN_INLINE double taken_by(int wall) const {
    return walls[wall].emissivity * (1 - wall_light[wall].returned);
  }
};

struct AddToMatrix : ErrorDiffusion {
  static constexpr int parts = 4;  // the conductances by axis, and then the sink

  const double* sink;  // the group's own
  SlowMode mode;
  double* matrix;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    if (medium.kind_of(cell) == Kind::solid) return;
    double row[parts] = {0, 0, 0, mesh.volume(cell) * (mode.groups > 0 ? mode.sink(index) : sink[index])};
    for (int axis = 0; axis < 3; ++axis) row[axis] = mesh.area(cell, 2 * axis) * conductance(cell, 2 * axis);
    const SurfaceSet own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces && own_walls.faces() != 0; ++face) {
      if (!own_walls.has(face)) continue;
      const double resistance = 0.5 + 0.75 * depth_towards(cell, face, Kind::clear);
      row[3] += 0.25 * mesh.area(cell, face) * in_series(taken_by(own_walls.slot(face)), resistance);
    }
    const double share = mode.share(index);
    for (int n = 0; n < parts; ++n) matrix[n * mesh.layout.box().cells() + index] += share * row[n];
  }
};

/// Adds to one group's source what the gas gives it of the earlier groups' steps.
struct AddHandedOn : AllGroups {
  const double* steps;  // in E, by group and cell
  int group;
  double* source;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    double absorbed = 0;
    for (int n = 0; n < group; ++n)
      absorbed += coupling.absorption[n * cells() + index] * steps[n * cells() + index];
    source[index] += mesh.volume(mesh.cell(index)) * (1 - coupling.kept[index]) *
                     coupling.share[group * cells() + index] * absorbed;
  }
};

/// The rest: what it gives to all groups of the later ones' steps.
struct FindHandedBack : AllGroups {
  const double* steps;
  double* source;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    double sum = 0, earlier = 0;
    for (std::int64_t at = index; at < groups * cells(); at += cells()) {
      sum += earlier * coupling.absorption[at] * steps[at];
      earlier += coupling.share[at];
    }
    source[index] = mesh.volume(mesh.cell(index)) * (1 - coupling.kept[index]) * sum;
  }
};

/// Adds a diffusion problem's solution to the step, with what follows from it at surfaces and in F (Morel
/// 1982).
struct AddCorrection : ErrorDiffusion {
  const double* correction;  // a component of an Array
  SlowMode mode;
  Unknowns step;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const double share = mode.share(index), rise = share * cell.load(correction);
    const auto rise_beyond = [&](int face) { return share * mesh.beyond(cell, face).load(correction); };
    if (step.energy != nullptr) step.energy[index] += rise;

    const SurfaceSet set = surfaces[index], own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces && set.faces() != 0; ++face) {
      if (!set.has(face)) continue;
      double sent = rise;
      if (own_walls.has(face)) {
        sent *= 1 - taken_by(own_walls.slot(face));
      } else if (is_diffuse(set, face)) {
        sent += opaque_emissivity(mesh.beyond(cell, face), face ^ 1) * (rise_beyond(face) - rise);
      }
      step.sent[set.slot(face)] += sent;
    }

    if (step.flux == nullptr || medium.kind_of(cell) != Kind::clear) return;
    for (int axis = 0; axis < 3; ++axis) {
      // The mean over the faces that have gas behind them.
      const double below = conductance(cell, 2 * axis), above = conductance(cell, 2 * axis + 1);
      const double sum = (below > 0 ? below * (rise_beyond(2 * axis) - rise) : 0) +
                         (above > 0 ? above * (rise - rise_beyond(2 * axis + 1)) : 0);
      step.flux[axis * mesh.layout.box().cells() + index] += below > 0 && above > 0 ? 0.5 * sum : sum;
    }
  }
};

}  // namespace lantern::ordinates
