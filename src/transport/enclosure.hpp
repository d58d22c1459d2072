// The surfaces that bound the gas: their lists, on the host and on the device.
#pragma once

#include "parallel/transfer.hpp"
#include "state/domain.hpp"
#include "state/surfaces.hpp"
#include "transport/conduction.hpp"
#include "transport/rays/direct_light.hpp"
#include "transport/sweep/directions.hpp"

namespace lantern::ordinates {

/// The surfaces of one group's clear cells.
struct SurfaceList {
  Buffer<SurfaceSet> sets;  // by cell
  Buffer<char> is_mirror;   // by slot
  std::int64_t slots = 0;
};

class Enclosure {
 public:
  /// Collective.
  Enclosure(Domain& domain, double time);

  /// Samples the sides, by group.
  std::vector<SideLight> sample(double time) const;
  /// Takes a group's emission and emissivities, and its direct light if it has any.
  void set_light(int group, const SideLight& sides, const DirectLight* direct);
  /// Fills in every cell's kind, ghosts and all, as clear or solid.
  void mark_solids(const double* is_solid, double* kinds) const;
  /// Gives walls with a conductance the temperature that the light on them calls for.
  void settle_walls() const;
  /// `kinds` has its ghosts, or is null if no cell is opaque.
  SurfaceList surfaces(const double* kinds) const;
  /// Fills the ghosts of the first components of an Array. Collective.
  void exchange(double* first, int components) const;

  /// Whether an axis has mirrors, or periodic sides, that would do nothing if nothing varied along it.
  bool may_be_uniform(Axis axis) const;
  /// Whether the faces differ anywhere on either side that runs along an axis. Collective.
  bool varies_along(Axis axis, const SideLight& sides) const;
  void make_uniform(Axis axis);
  /// The shortest way round between mirrors, or `huge` if there is none.
  double loop_length() const;

  std::int64_t wall_count() const { return static_cast<std::int64_t>(walls.size()); }
  /// A wall's place among the faces of its side.
  std::size_t place_on_side(const WallFace& wall) const;
  double area(const WallFace& wall) const;

  Symmetry symmetry{};
  std::array<bool, 4> mirrored{};  // whether a side is periodic or has a mirror, on any rank
  bool is_closed = false;          // no wall takes any light
  double volume = 0, wall_area = 0, reflectivity = 0;  // of all ranks; the last is a mean
  bool conducts = false;                               // some wall has a conductance
  Mesh mesh{};
  std::vector<WallFace> walls;  // in the order of their cells
  Buffer<WallFace> device_walls;
  Buffer<SurfaceSet> wall_sets;
  Buffer<WallLight> wall_light;  // one group after another

 private:
  void find_symmetry(const SideLight& sides);
  void make_mesh();
  void list_walls(const SideLight& sides, double time);
  void describe(WallFace& wall, double time);
  int solid_at(const Cell& cell) const;
  void measure();

  Domain& domain_;
  Transfer halo_;
  Buffer<double> metric_;
  std::vector<int> solids_;        // dense, over the box and one cell round it; empty if there are none
  std::vector<Mixture> mixtures_;  // beside each wall, where its light is shared among grey gases
  Buffer<Mixture> device_mixtures_;
  std::vector<std::uint8_t> wall_faces_, mirror_faces_;  // by cell, a bit for each face
};

}  // namespace lantern::ordinates
