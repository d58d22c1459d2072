// From what a sweep found to the plain iteration's step, and the energy that is not yet accounted for.
#pragma once

#include "transport/cells.hpp"

namespace lantern::ordinates {

/// Powers over c, by cell. The first is one group's; the rest are added to, group after group.
struct Residuals {
  double* missing;     // what the cell gains and does not pass on
  double* unbalanced;  // the same, with no cancelling between the cell and its surfaces
  double* net;         // the same, with what goes to the gas and to other groups
  double* traffic;     // the size of the terms, which sets their round-off
};

struct Balance : GroupView {
  Swept swept;
  Residuals residuals;
  const double* sink;  // by cell: the part of the extinction that does not come back into this group
  /// By face: what passes from a clear cell into the opaque one there. It has ghosts.
  double* uptake;
};

/// The plain iteration's step, in clear cells and on their surfaces.
struct ClearBalance : Balance {
  Unknowns now, step;
  double least_scattering;  // by which a change in E is weighed

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    residuals.missing[index] = 0;
    if (medium.kind_of(cell) != Kind::clear) return;
    const double volume = mesh.volume(cell);
    const double extinction = swept_extinction(cell), scattering = extinction - medium(Medium::loss, cell);
    const double change = step.energy != nullptr ? swept.energy[index] - medium(Medium::energy, cell) : 0;
    if (step.energy != nullptr) step.energy[index] = change;
    const double rescattered = volume * (extinction - sink[index]) * change;
    double missing = 0,
           unbalanced = larger(volume * larger(scattering, least_scattering) * magnitude(change),
                               magnitude(rescattered)),
           traffic = volume * extinction * magnitude(swept.energy[index]);
    // A linear source that has not settled counts too, though it carries no energy.
    for (int axis = 0; axis < 3 && step.flux != nullptr; ++axis) {
      const std::int64_t at = axis * mesh.layout.box().cells() + index;
      step.flux[at] = swept.flux[at] - now.flux[at];
      unbalanced += volume * magnitude(cell.load(medium.forward) * step.flux[at]);
    }

    const SurfaceSet set = surfaces[index], own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces && set.faces() != 0; ++face) {
      if (!set.has(face)) continue;
      const int slot = set.slot(face);
      if (is_mirror[slot] != 0) {
        step.sent[slot] = swept.incident[slot] - now.sent[slot];
        if (swept.lag == nullptr) continue;
        missing += swept.lag[slot];
        unbalanced += swept.gross_lag[slot];
        continue;
      }
      const double range = swept.half_range(cell, face), opening = 0.25 * range * mesh.area(cell, face);
      double arriving = swept.incident[slot], emissivity = 0, body = 0;
      if (own_walls.has(face)) {
        WallLight& light = wall_light[own_walls.slot(face)];
        arriving = light.drive;
        emissivity = walls[own_walls.slot(face)].emissivity;
        body = light.black_body;
        light.incident = range * arriving;
      } else {
        const Cell other = mesh.beyond(cell, face);
        emissivity = opaque_emissivity(other, face ^ 1);
        body = medium(Medium::energy, other);
        const double direct = scattered != nullptr ? scattered[slot] / range : 0;
        arriving += direct;
        cell.store(uptake, opening * (emissivity * (arriving - body) - direct), face, mesh.layout.size);
      }
      step.sent[slot] = (1 - emissivity) * arriving + emissivity * body - now.sent[slot];
      missing += opening * step.sent[slot];
      unbalanced += opening * magnitude(step.sent[slot]);
      traffic += opening * magnitude(now.sent[slot]);
    }
    residuals.missing[index] = missing + rescattered;
    residuals.net[index] += missing + volume * (scattering - per_path) * change;
    residuals.unbalanced[index] += unbalanced;
    residuals.traffic[index] += traffic;
  }
};

/// The residual of diffusion in opaque cells.
struct OpaqueBalance : Balance {
  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    if (medium.kind_of(cell) != Kind::opaque) return;
    const double light = medium(Medium::energy, cell), volume = mesh.volume(cell);
    double missing = volume * (medium(Medium::gain, cell) - medium(Medium::loss, cell) * light);
    double traffic = volume * (magnitude(medium(Medium::gain, cell)) + sink[index] * magnitude(light));
    double flux[3] = {};
    const SurfaceSet own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces; ++face) {
      const int axis = face / 2;
      if (!mesh.moves[axis]) continue;
      const Cell other = mesh.beyond(cell, face);
      const double area = mesh.area(cell, face);
      double outflow = 0;
      if (own_walls.has(face)) {
        WallLight& wall = wall_light[own_walls.slot(face)];
        const double net = wall.transfer * (wall.drive - wall.black_body);
        wall.incident = wall.drive - net * (surface_resistance(cell, face) - 1);
        outflow = 0.25 * area * (net - wall.arriving);
        traffic += 0.25 * area * wall.transfer * magnitude(light);
      } else if (medium.kind_of(other) == Kind::opaque) {
        const double conductance = area / (3 * (half_depth(cell, face) + half_depth(other, face ^ 1)));
        outflow = conductance * (light - medium(Medium::energy, other));
        traffic += conductance * magnitude(light);
      } else if (medium.kind_of(other) == Kind::clear) {
        outflow = -other.load(uptake, face ^ 1, mesh.layout.size);
      }
      missing -= outflow;
      if (area > 0) flux[axis] += (face % 2 == 1 ? 0.5 : -0.5) * outflow / area;
    }
    residuals.missing[index] = missing;
    residuals.net[index] += missing;
    residuals.unbalanced[index] += magnitude(missing);
    residuals.traffic[index] += traffic;
    for (int axis = 0; axis < 3; ++axis) swept.flux[axis * mesh.layout.box().cells() + index] = flux[axis];
  }
};

/// The net power over c into each wall, of all groups.
struct WallPower {
  Mesh mesh;
  const WallFace* walls;
  const WallLight* light;
  std::int64_t count;
  int groups;
  double* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    double net = 0;
    for (int group = 0; group < groups; ++group) net += light[group * count + index].net();
    out[index] = 0.25 * mesh.area(walls[index].cell, walls[index].face) * net;
  }
};

}  // namespace lantern::ordinates
