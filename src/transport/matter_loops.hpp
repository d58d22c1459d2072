// The kernels of matter.hpp that lead from the temperature, or from the light that sets it, to the Medium.
#pragma once

#include "transport/cells.hpp"
#include "transport/equilibrium.hpp"
#include "transport/options.hpp"

namespace lantern::ordinates {

/// How the gas's sources answer a change in the light, which the acceleration needs. Each is by group and
/// cell.
struct Coupling {
  double* sink;  // the part of the extinction that does not come back into the same group
  // These are null unless the gas passes light between several groups.
  double *absorption, *share;  // the latter of what it gives back
  double* kept;                // by cell: the share of what it absorbs that it does not give back
};

/// The light of all groups. Arrays by cell are dense, and hold one group after another.
struct AllGroups : StateView {
  static constexpr int most_groups = wsgg_groups;

  Mesh mesh;
  double *media, *forward;  // each group's Medium in turn
  /// By group, from DirectLight; they may be null.
  const double *direct[most_groups], *emission_change[most_groups];
  double *swept_energy, *swept_flux;
  double* kelvin;  // by cell, where the gas follows the light; else null
  Coupling coupling;
  ImplicitStep step;

  LANTERN_INLINE std::int64_t cells() const { return mesh.layout.box().cells(); }
  LANTERN_INLINE Medium medium(int group) const {
    return Medium::of(group, media, mesh.layout.size, forward);
  }
  LANTERN_INLINE double direct_moment(const Cell& cell, int group, int n) const {
    return direct[group] != nullptr ? cell.load(direct[group], n, mesh.layout.size) : 0;
  }

  /// The primitive state of diffuse light of this energy and the last sweep's flux, with the direct light.
  LANTERN_INLINE State<double, 4> whole_light(const Cell& cell, std::int64_t index, int group,
                                              double diffuse) const {
    State<double, 4> own;
    own[amount] = larger(diffuse + direct_moment(cell, group, 0), least_light);
    for (int axis = 0; axis < 3; ++axis)
      own[along_r + axis] =
          swept_flux[(3 * group + axis) * cells() + index] + direct_moment(cell, group, 1 + axis);
    own.scale_vector(1 / larger(own[amount], std::sqrt(dot(own, own)) * (1 + 1e-15)));
    return own;
  }
};

/// Takes the fields' state as the first guess.
struct LoadState : AllGroups {
  const double* last_change;  // of the gas's heat, and then of each group's E; null unless there is a trend

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    if (kelvin != nullptr) kelvin[index] = larger(temperature(cell), coldest);
    for (int group = 0; group < groups; ++group) {
      const State<double, 4> own = light_at(cell, group);
      const double drift =
          step.trend > 0 ? step.trend * cell.load(last_change, 1 + group, mesh.layout.size) : 0;
      const double diffuse = own[amount] + larger(drift, -0.5 * own[amount]) - direct_moment(cell, group, 0);
      for (int axis = 0; axis < 3 && forward != nullptr; ++axis)
        swept_flux[(3 * group + axis) * cells() + index] =
            own[amount] * own[along_r + axis] - direct_moment(cell, group, 1 + axis);
      medium(group)(Medium::energy, cell) = swept_energy[group * cells() + index] =
          medium(0).kind_of(cell) == Kind::solid ? 0 : larger(diffuse, 0.0);
    }
  }
};

struct FindCoefficients : AllGroups {
  /// An iterate's E may overshoot to nothing, and an opacity taken there would throw the next one far off. So
  /// the temperature keeps at least this share each time.
  static constexpr double least_kept = 0.5;

  bool keeps_temperature;
  double* misfit;  // by cell: the power over c by which the gas is out of balance; may be null
  /// By cell, where direct light is traced anew for each temperature; else null. First the power over c that
  /// the gas counted on from it, and then the share that it would keep of what the new trace adds.
  double* unforeseen;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    if (misfit != nullptr && !keeps_temperature) misfit[index] = 0;
    if (medium(0).kind_of(cell) == Kind::solid) {
      for (int group = 0; group < groups; ++group) medium(group)(Medium::extinction, cell) = longest_path;
    } else if (light_system.emission != nullptr) {
      for (int group = 0; group < groups; ++group) {
        const Rates given = rates(cell, group);
        put_given(cell, index, group, given.absorption, extinction(cell, group), given.emission);
      }
    } else {
      follow_light(cell, index);
    }
  }

 private:
  LANTERN_INLINE double source(const Cell& cell, int group) const {
    return light_system.source != nullptr ? cell.load(light_system.source, group, mesh.layout.size) : 0;
  }

  /// `gain` leaves out what direct light adds.
  LANTERN_INLINE void put(const Cell& cell, int group, double total, double loss, double gain,
                          double emission) const {
    const Medium own = medium(group);
    own(Medium::extinction, cell) = total;
    own(Medium::loss, cell) = loss;
    own(Medium::emission, cell) = emission;
    if (direct[group] != nullptr)
      gain += (total - loss) * cell.load(direct[group]) + cell.load(emission_change[group]);
    own(Medium::gain, cell) = gain;
  }

  LANTERN_INLINE static double bounded(double total, double absorption) {
    return larger(smaller(larger(total, absorption), longest_path), 1 / longest_path);
  }

  LANTERN_INLINE void put_given(const Cell& cell, std::int64_t index, int group, double absorption,
                                double total, double emission) const {
    // The mean free path has been rounded, and is not infinite in a vacuum.
    const bool scatters = total > absorption * (1 + 1e-14) + 2 / longest_path;
    total = bounded(scatters ? total : 0, absorption);
    coupling.sink[group * cells() + index] = absorption;
    emission += source(cell, group);
    put(cell, group, total, scatters ? absorption : total, emission, emission);
  }

  /// It was traced at this temperature.
  LANTERN_INLINE void note_direct_light(const Cell& cell, double traced_at, Bath& bath) const {
    double energy = 0, crossings = 0;
    for (int group = 0; group < groups; ++group) {
      energy += bath.direct[group] = direct_moment(cell, group, 0);
      bath.traced[group] = bath.optics(group, traced_at).extinction;
      for (int axis = 0; axis < 3; ++axis)
        crossings += magnitude(direct_moment(cell, group, 1 + axis)) / mesh.width(cell, axis);
    }
    bath.path =
        smaller(energy / (crossings + tiny), larger(mesh.width(cell, axis_r), mesh.width(cell, axis_z)));
  }

  LANTERN_INLINE void follow_light(const Cell& cell, std::int64_t index) const {
    Bath bath(*this, cell);
    for (int group = 0; group < groups; ++group) {
      const double diffuse = medium(group)(Medium::energy, cell);
      if (effective) bath.light[group] = whole_light(cell, index, group, diffuse);
      bath.light[group][amount] = larger(diffuse + direct_moment(cell, group, 0), least_light);
    }
    if (kelvin != nullptr) {
      const bool held_back = settle(cell, index, bath);
      return give_back(cell, index, bath, held_back);
    }
    for (int group = 0; group < groups; ++group) {
      const GroupOptics own = bath.optics(group, temperature(cell));
      put_given(cell, index, group, own.absorption, own.extinction, own.emission);
    }
  }

  /// Finds the temperature. True if it had to be held back.
  LANTERN_INLINE bool settle(const Cell& cell, std::int64_t index, Bath& bath) const {
    const bool is_timed = step.per_path > 0;
    if (is_timed) {
      if (!step.heats) bath.heating = 0;
      if (step.lags_opacity) bath.lagged_kelvin = larger(temperature(cell), coldest);
      bath.capacity = step.per_path * gas_system.physics.specific_heat * cell.load(gas);
      bath.start = step.per_path * step.start[index];
    }
    if (keeps_temperature) return false;
    if (unforeseen != nullptr) note_direct_light(cell, kelvin[index], bath);
    const double least_kelvin = is_timed ? 0 : least_kept * kelvin[index];  // a step has its own anchor
    if (!bath.find_equilibrium(kelvin[index])) misfit[index] = magnitude(bath.heating) * mesh.volume(cell);
    if (kelvin[index] >= least_kelvin) return false;
    kelvin[index] = least_kelvin;
    return true;
  }

  /// The gas emits what it absorbs and its heating, exactly; the temperature only says in which groups.
  LANTERN_INLINE void give_back(const Cell& cell, std::int64_t index, const Bath& bath,
                                bool held_back) const {
    const bool is_timed = step.per_path > 0;
    double absorption[most_groups], total[most_groups], emission[most_groups], held[most_groups];
    double absorbed = 0, emitted = 0, lit = 0;
    for (int group = 0; group < groups; ++group) {
      const GroupOptics own = bath.optics(group, kelvin[index]);
      absorption[group] = own.absorption;
      total[group] = bounded(own.extinction, groups == 1 ? 0 : own.absorption);
      held[group] = medium(group)(Medium::energy, cell) + direct_moment(cell, group, 0);
      emitted += emission[group] = own.emission;
      absorbed += own.absorption * held[group];
      if (unforeseen != nullptr)
        lit += mesh.volume(cell) * own.absorption *
               (direct_moment(cell, group, 0) - bath.shaded(group, own.extinction));
    }
    if (held_back) misfit[index] += emitted * mesh.volume(cell);
    // Over a step, the gas keeps a share of any more light that it absorbs (Fleck and Cummings 1971). Its net
    // emission has two forms, and that share weighs them so that the round-off of neither shows.
    const double kept = is_timed ? bath.capacity / (bath.capacity + 4 * emitted / kelvin[index]) : 0;
    if (unforeseen != nullptr) unforeseen[index] = keeps_temperature ? kept * (lit - unforeseen[index]) : lit;
    const double given_up = bath.heating + bath.start - bath.capacity * kelvin[index];
    const double net = kept * (emitted - absorbed) + (1 - kept) * given_up;
    const auto share_of = [&](int group) {
      return groups > 1 && emitted > 0 ? emission[group] / emitted : 1.0 / groups;
    };
    for (int group = 0; group < groups; ++group) {
      const std::int64_t at = group * cells() + index;
      // What a group gives back to itself is left out, since its round-off could swamp the rest.
      double others_absorb = 0, others_share = 0;
      for (int other = 0; other < groups; ++other) {
        others_absorb += other == group ? 0 : absorption[other] * held[other];
        others_share += other == group ? 0 : share_of(other);
      }
      const double share = share_of(group);
      double gain = source(cell, group) + share * (others_absorb + net) -
                    others_share * absorption[group] * held[group];
      if (is_timed) gain += step.per_path * (step.start[cells() + at] - held[group]);
      put(cell, group, total[group], 0, gain,
          source(cell, group) + (groups == 1 && !is_timed ? bath.heating : 0));
      coupling.sink[at] = absorption[group] * (others_share + share * kept) + step.per_path;
      if (groups == 1) return;
      coupling.absorption[at] = absorption[group];
      coupling.share[at] = share;
    }
    coupling.kept[index] = kept;
  }
};

/// What lies round each cell.
struct Surroundings : AllGroups {
  const SurfaceSet* wall_sets;
  const WallFace* walls;
  const WallLight* wall_light;
  std::int64_t wall_count;

  /// The diffuse E of all groups, or `own` where nothing shines.
  LANTERN_INLINE double light_beyond(const Cell& cell, std::int64_t index, int face, double own) const {
    const Cell other = mesh.beyond(cell, face);
    const int wall = wall_sets[index].slot(face);
    const bool emits = wall_sets[index].has(face) && walls[wall].emissivity > 0;
    if (!emits && medium(0).kind_of(other) == Kind::solid) return own;
    double sum = 0;
    for (int group = 0; group < groups; ++group)
      sum += emits ? wall_light[group * wall_count + wall].black_body : medium(group)(Medium::energy, other);
    return larger(sum, 0.0);
  }
};

/// A heat front could never enter cold matter whose opacity is that of its centre. So each face of an opaque
/// cell takes the opacity at a T^4 that has gone half of the light's way to what lies beyond it.
struct FindFaceExtinction : Surroundings {
  double* by_face;  // components of an Array, group by group

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const CellOpacity<Cell> opacity(opacities, cell, cell.load(gas));
    const double own = radiation_constant * square(square(kelvin[index]));
    double light = 0;
    for (int group = 0; group < groups; ++group) light += medium(group)(Medium::energy, cell);
    light = larger(light, 0.0);
    for (int face = 0; face < cell_faces; ++face) {
      if (!mesh.moves[face / 2]) continue;
      const double step = light_beyond(cell, index, face, light) - light;
      const double rise = larger(share_in_gas(cell, index, face) * step, -own);
      const double halfway = radiation_temperature(own + 0.5 * rise);
      for (int group = 0; group < groups; ++group) {
        const double total = GroupOptics(opacity, group, halfway, nullptr, {}).extinction;
        cell.store(by_face, smaller(total, longest_path), group * cell_faces + face, mesh.layout.size);
      }
    }
  }

 private:
  /// At a wall, the rest of the step in E is Marshak's slip.
  LANTERN_INLINE double share_in_gas(const Cell& cell, std::int64_t index, int face) const {
    if (!wall_sets[index].has(face)) return 1;
    double path = 0;
    for (int group = 0; group < groups; ++group) path += 1 / medium(group).transport_extinction(cell);
    const double emissivity = walls[wall_sets[index].slot(face)].emissivity,
                 diffusion = 0.375 * emissivity * mesh.width(cell, face / 2) * groups / path;
    return diffusion / (diffusion + 1 - 0.5 * emissivity);
  }
};

/// An opaque cell's surface is black until its skin has warmed or cooled, and resists as diffusion to the
/// centre only once that change has got there. This is the loss per metre that gives a half-space's flux
/// meanwhile.
struct FindSkinLoss : Surroundings {
  double time;       // since the start
  double* by_group;  // components of an Array

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const CellOpacity<Cell> opacity(opacities, cell, cell.load(gas));
    const double own = radiation_constant * square(square(kelvin[index]));
    double outside = 0;
    for (int face = 0; face < cell_faces; ++face) {
      if (mesh.moves[face / 2]) outside = larger(outside, light_beyond(cell, index, face, own));
    }
    for (int group = 0; group < groups; ++group)
      outside +=
          4 * direct_moment(cell, group, 0) * medium(group)(Medium::extinction, cell) * mesh.narrowest(cell);
    const double brightest = larger(own, outside) + tiny;
    const double capacity = gas_system.physics.specific_heat * cell.load(gas);
    const double reach =
        4 * pi * light_speed * time * brightest / (capacity * radiation_temperature(brightest));
    for (int group = 0; group < groups; ++group) {
      const double absorption = GroupOptics(opacity, group, kelvin[index], nullptr, {}).absorption;
      cell.store(by_group, absorption / (1 + absorption * reach), group, mesh.layout.size);
    }
  }
};

/// Leaves the answer in the fields. Linear cells may undershoot at the edge of a shadow, and E is then
/// floored.
struct StoreState : AllGroups {
  double *new_light, *free_path, *absorption, *heat;  // all but the first may be null

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const std::int64_t size = mesh.layout.size;
    const bool solid = medium(0).kind_of(cell) == Kind::solid;
    for (int group = 0; group < groups; ++group) {
      const State<double, 4> own = whole_light(cell, index, group, swept_energy[group * cells() + index]);
      store_state(cell, new_light + group * Light::count * size, size, own);
      if (free_path != nullptr)
        cell.store(free_path, 1 / medium(group).transport_extinction(cell), group, size);
      if (absorption != nullptr) cell.store(absorption, medium(group)(Medium::loss, cell), group, size);
    }
    if (heat == nullptr || solid) return;
    // Gas that is too thin to matter to the light may still have been held back.
    double settled = kelvin[index];
    if (step.per_path == 0) {
      Bath bath(*this, cell);
      for (int group = 0; group < groups; ++group) bath.light[group] = light_at(cell, group);
      bath.find_equilibrium(settled);
    }
    cell.store(heat, gas_system.physics.specific_heat * cell.load(gas) * settled);
  }
};

/// One quantity times the volume, by cell, summed over a range of groups.
struct Weigh : AllGroups {
  /// `undershoot` is the power over c that a step in time makes by flooring E. `gain` is a magnitude, and
  /// `roughness` that of its second differences in r and z.
  enum Quantity : int {
    energy,
    heating,
    supply,
    emission,
    absorption,
    extinction,
    heat,
    free_path,
    undershoot,
    gain,
    roughness
  };

  Quantity quantity;
  int first_group, last_group;
  double* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    double sum = quantity == heat && kelvin != nullptr
                     ? gas_system.physics.specific_heat * cell.load(gas) * kelvin[index]
                     : 0;
    if (quantity == emission && kelvin != nullptr && groups > 1)
      sum = magnitude(gas_system.heating(cell)) / light_speed;
    for (int group = first_group; group < last_group; ++group) {
      const Medium own = medium(group);
      const double light = swept_energy[group * cells() + index];
      if (quantity == energy) sum += light + direct_moment(cell, group, 0);
      if (quantity == heating) sum += own(Medium::loss, cell) * light - own(Medium::gain, cell);
      if (quantity == supply) sum += own(Medium::gain, cell);
      if (quantity == emission) sum += magnitude(own(Medium::emission, cell));
      if (quantity == absorption) sum += coupling.sink[group * cells() + index];
      if (quantity == extinction) sum += own(Medium::extinction, cell);
      if (quantity == undershoot) {
        const std::int64_t at = group * cells() + index;
        const double sink =
            groups == 1 ? coupling.sink[at] : coupling.absorption[at] * coupling.kept[index] + step.per_path;
        sum += sink * larger(-light - direct_moment(cell, group, 0), 0.0);
      }
      if (quantity == gain) sum += magnitude(own(Medium::gain, cell));
      for (int axis = 0; axis < 2 && quantity == roughness; ++axis) {
        const Cell below = mesh.beyond(cell, 2 * axis), above = mesh.beyond(cell, 2 * axis + 1);
        if (!mesh.moves[axis] || own.kind_of(below) == Kind::solid || own.kind_of(above) == Kind::solid)
          continue;
        sum += magnitude(own(Medium::gain, below) - 2 * own(Medium::gain, cell) + own(Medium::gain, above));
      }
      if (quantity == free_path) sum += 1 / (own.transport_extinction(cell) + 1 / mesh.chord);
    }
    out[index] = medium(0).kind_of(cell) == Kind::solid ? 0 : sum * mesh.volume(cell);
  }
};

}  // namespace lantern::ordinates
