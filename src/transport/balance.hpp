// From a sweep's sums to the energy that is not yet accounted for, and the diffusion problem that corrects
// it.
#pragma once

#include "transport/cells.hpp"

namespace lantern::ordinates {

/// What a group's last sweep found. Each array is by cell, and `flux` has three of them.
struct Swept {
  double *energy, *flux;  // E and F / c
  double* incident;       // by slot: the uniform intensity that would bring the same flux
};

/// Reads the sums, and tells the walls what reaches them.
struct ReadSums : GroupView {
  WavefrontLayout order;
  const Count *moments, *arrived;
  double quantum;
  bool with_flux;
  Swept swept;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const bool clear = medium.kind_of(cell) == Kind::clear;
    swept.energy[index] = clear ? moment(cell, 0) : medium(Medium::energy, cell);
    for (int axis = 0; axis < 3 && with_flux; ++axis)
      swept.flux[axis * mesh.layout.box().cells() + index] =
          clear && mesh.moves[axis] ? moment(cell, 1 + axis) : 0;

    const SurfaceSet set = surfaces[index], own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces && (set.faces() | own_walls.faces()) != 0; ++face) {
      const double range = half_range(cell, face);
      if (set.has(face)) swept.incident[set.slot(face)] = value(arrived[set.slot(face)]) / range;
      if (!own_walls.has(face)) continue;
      const double emissivity = walls[own_walls.slot(face)].emissivity;
      WallLight& light = wall_light[own_walls.slot(face)];
      if (clear) {
        light.drive = swept.incident[set.slot(face)] + light.arriving / range;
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

/// Powers over c, by cell. All but the first are added to, group after group.
struct Residuals {
  double* missing;     // what the cell gains and does not pass on
  double* unbalanced;  // the same, with no cancelling between the cell and its surfaces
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
  const double* sent;
  double *energy_step, *sent_step;  // the first may be null

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    residuals.missing[index] = 0;
    if (medium.kind_of(cell) != Kind::clear) return;
    const double volume = mesh.volume(cell), step = swept.energy[index] - medium(Medium::energy, cell);
    double missing = 0, unbalanced = 0,
           traffic = volume * medium(Medium::extinction, cell) * magnitude(swept.energy[index]);
    if (energy_step != nullptr) {
      energy_step[index] = step;
      missing = volume * (medium(Medium::extinction, cell) - sink[index]) * step;
      unbalanced = larger(volume * medium.scattering(cell) * magnitude(step), magnitude(missing));
    }

    const SurfaceSet set = surfaces[index], own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces && set.faces() != 0; ++face) {
      const int slot = set.slot(face);
      if (!set.has(face) || is_mirror[slot] != 0) continue;
      const double range = half_range(cell, face), opening = 0.25 * range * mesh.area(cell, face);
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
      sent_step[slot] = (1 - emissivity) * arriving + emissivity * body - sent[slot];
      missing += opening * sent_step[slot];
      unbalanced += opening * magnitude(sent_step[slot]);
      traffic += opening * magnitude(sent[slot]);
    }
    residuals.missing[index] = missing;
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
    residuals.unbalanced[index] += magnitude(missing);
    residuals.traffic[index] += traffic;
    for (int axis = 0; axis < 3; ++axis) swept.flux[axis * mesh.layout.box().cells() + index] = flux[axis];
  }
};

/// Diffusion through the whole domain, which is how the iteration's slow errors behave. In opaque cells it is
/// exact.
struct MakeDiffusion : GroupView {
  const double* sink;  // may be null
  /// If not null, this group's share of a grey problem, which is added to the matrix.
  const double* share;
  double* matrix;  // the conductances by axis, and then the sink

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const Kind kind = medium.kind_of(cell);
    double row[4] = {};
    for (int axis = 0; axis < 3; ++axis) {
      if (!mesh.moves[axis] || kind == Kind::solid) continue;
      const Cell other = mesh.beyond(cell, 2 * axis);
      const Kind beyond = medium.kind_of(other);
      if (beyond == Kind::solid) continue;
      const double depth = depth_towards(cell, 2 * axis, beyond) + depth_towards(other, 2 * axis + 1, kind);
      row[axis] = mesh.area(cell, 2 * axis) / (3 * depth);
    }

    if (kind != Kind::solid && sink != nullptr) row[3] = mesh.volume(cell) * sink[index];
    const SurfaceSet own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces; ++face) {
      if (!own_walls.has(face)) continue;
      const double kept =
          walls[own_walls.slot(face)].emissivity * (1 - wall_light[own_walls.slot(face)].returned);
      row[3] += 0.25 * mesh.area(cell, face) * in_series(kept, surface_resistance(cell, face));
    }
    for (int n = 0; n < 4; ++n) {
      double& entry = matrix[n * mesh.layout.box().cells() + index];
      entry = share != nullptr ? entry + share[index] * row[n] : row[n];
    }
  }

 private:
  /// In clear gas it is the walls that scatter light, as in Knudsen's flow down a pipe.
  LANTERN_INLINE double depth_towards(const Cell& cell, int face, Kind beyond) const {
    if (medium.kind_of(cell) == Kind::clear)
      return half_depth(cell, face) + 0.5 * mesh.width(cell, face / 2) / mesh.chord;
    return beyond == Kind::clear ? skin_depth(cell, face) : half_depth(cell, face);
  }
};

/// Adds what a group's step hands on to the other groups, by way of the gas.
struct AddHandedOn {
  Mesh mesh;
  const double *sink, *energy_step;
  double* power;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    power[index] += mesh.volume(mesh.cell(index)) * sink[index] * energy_step[index];
  }
};

/// Adds the diffusion problem's solution to the step.
struct AddCorrection : GroupView {
  const double* correction;
  double *energy_step, *sent_step;  // the first may be null

  LANTERN_INLINE void operator()(std::int64_t index) const {
    if (energy_step != nullptr) energy_step[index] += correction[index];
    const SurfaceSet set = surfaces[index], own_walls = wall_sets[index];
    for (int face = 0; face < cell_faces && set.faces() != 0; ++face) {
      if (!set.has(face) || is_mirror[set.slot(face)] != 0) continue;
      const int wall = own_walls.slot(face);
      const double kept = own_walls.has(face) ? walls[wall].emissivity * (1 - wall_light[wall].returned) : 0;
      sent_step[set.slot(face)] += (1 - kept) * correction[index];
    }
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

struct LargestMagnitude {
  const double* values;
  double* peak;

  LANTERN_INLINE void operator()(std::int64_t index) const { atomic_max(peak, magnitude(values[index])); }
};

}  // namespace lantern::ordinates
