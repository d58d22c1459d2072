// The surfaces that bound the gas, and the light that they and compact sources send into it.
#pragma once

#include "parallel/transfer.hpp"
#include "state/domain.hpp"
#include "state/surfaces.hpp"
#include "transport/conduction.hpp"
#include "transport/options.hpp"
#include "transport/rays/direct_light.hpp"
#include "transport/sweep/directions.hpp"

namespace lantern::ordinates {

/// The surfaces of one group's clear cells.
struct SurfaceList {
  Buffer<SurfaceSet> sets;  // by cell
  Buffer<char> is_mirror;   // by slot
  std::int64_t slots = 0;
};

/// One may serve many solves in turn, if the sides do not change.
class Enclosure {
 public:
  /// One group's light.
  struct Lighting {
    SideLight sides;  // with fixed faces made into openings
    Beams beams;
    SideLight untraced;  // the same sides, less their compact sources
    std::optional<DirectLight> direct;
    bool traces_gas = true;  // as well as the sides
  };

  /// Sides that do not change in time are taken from an `earlier` one, if there is one. Collective.
  Enclosure(Domain& domain, const Options& options, const Enclosure* earlier = nullptr);

  /// Traces a group's direct light through this gas. Collective.
  void trace(int group, const Medium& medium);
  /// Starts a group's `wall_light` afresh, from the last trace.
  void light_walls(int group) const;
  /// Gives walls with a conductance the temperature that the light on them calls for.
  void settle_walls() const;
  /// `kinds` has its ghosts, or is null if no cell is opaque.
  SurfaceList surfaces(const double* kinds) const;
  /// Fills the ghosts of the first components of an Array. Collective.
  void exchange(double* first, int components) const;

  /// Whether light would carry nothing along an axis if the gas did not vary along it, since it lies between
  /// mirrors and the other sides are uniform. The caller may then clear `mesh.moves`.
  bool may_be_uniform(Axis axis) const { return may_be_uniform_[axis]; }
  /// Whether each side is periodic or has a mirror, on any rank, that light must be sent back from.
  std::array<bool, 4> mirrored() const;
  /// The shortest way across the grid between them, or `huge` if light meets each only once.
  double loop_length() const;
  Symmetry symmetry() const;

  std::int64_t wall_count() const { return std::ssize(walls); }
  /// A wall's place among the faces of its side.
  std::size_t place_on_side(const WallFace& wall) const;
  double area(const WallFace& wall) const { return host_mesh_.area(wall.cell, wall.face); }

  bool is_closed = false;                              // no wall takes any light
  bool conducts = false;                               // some wall has a conductance
  bool is_traced = false;                              // since it was made
  double volume = 0, wall_area = 0, reflectivity = 0;  // of all ranks; the last is a mean
  Mesh mesh{};
  std::vector<Lighting> lighting;
  std::vector<WallFace> walls;  // in the order of their cells
  Buffer<WallFace> device_walls;
  Buffer<SurfaceSet> wall_sets;
  Buffer<WallLight> wall_light;  // one group after another

 private:
  void make_mesh();
  void sample_sides(double time, const Enclosure* earlier);
  void find_mirrors();
  void list_walls(double time);
  void describe(WallFace& wall, double time);
  void open_sides(const Options& options);
  void measure();
  bool sides_vary_along(Axis axis) const;
  int solid_at(const Cell& cell) const;

  Domain& domain_;
  Transfer halo_;
  std::vector<double> host_metric_;
  Buffer<double> metric_;
  Mesh host_mesh_{};
  SideLight sampled_;  // one group after another
  std::array<bool, 4> has_mirror_{};
  std::array<bool, 2> may_be_uniform_{};
  std::vector<int> solids_;        // dense, over the box and one cell round it; empty if there are none
  std::vector<Mixture> mixtures_;  // beside each wall, where its light is shared among grey gases
  Buffer<Mixture> device_mixtures_;
  std::vector<std::uint8_t> wall_faces_, mirror_faces_;  // by cell, a bit for each face
};

}  // namespace lantern::ordinates
