// What the transport solver's kernels know of a cell and its neighbours.
//
// Light is counted as energy density, and power over c. In every cell and group
//   div F / c = gain - loss E,   and the source along a ray is gain + (extinction - loss) E.
#pragma once

#include "backend/cell.hpp"
#include "transport/sweep/sweep_data.hpp"

namespace lantern::ordinates {

/// Linear cells have no diffusion limit on this grid. So light diffuses through opaque cells, whose faces the
/// sweep meets as grey walls (Densmore, Urbatsch, Evans and Buksas 2007). Beyond the sides everything is
/// solid.
enum class Kind : int { clear, opaque, solid };

/// The scattering depth, across a cell's narrowest way, beyond which diffusion is the more accurate.
inline constexpr double opaque_depth = 2;

/// The cells of a rank's box, and two more on every side.
struct Mesh {
  Layout layout;
  const double *face_radius, *radius, *dr, *dz;
  double angle_step;
  bool moves[3];  // whether light carries anything along an axis
  double chord;   // the mean length of a ray between walls
  bool traps;     // whether mirrors may keep a ray going for ever

  LANTERN_INLINE Cell cell(std::int64_t index) const { return cell_of(layout, layout.box(), index); }
  LANTERN_INLINE Cell beyond(const Cell& cell, int face) const {
    return cell.moved(layout, face / 2, face % 2 == 1 ? 1 : -1);
  }
  LANTERN_INLINE double width(const Cell& cell, int axis) const {
    return axis == axis_r ? dr[cell.r] : axis == axis_z ? dz[cell.z] : radius[cell.r] * angle_step;
  }
  /// Of the widths in r and z along which light carries anything; `huge` if there is neither.
  LANTERN_INLINE double narrowest(const Cell& cell) const {
    return smaller(moves[axis_r] ? dr[cell.r] : huge, moves[axis_z] ? dz[cell.z] : huge);
  }
  LANTERN_INLINE double volume(const Cell& cell) const {
    return radius[cell.r] * dr[cell.r] * angle_step * dz[cell.z];
  }
  /// The same bits from either side of the face.
  LANTERN_INLINE double area(const Cell& cell, int face) const {
    if (face / 2 == axis_theta) return dr[cell.r] * dz[cell.z];
    if (face / 2 == axis_z) return radius[cell.r] * dr[cell.r] * angle_step;
    return face_radius[cell.r + face] * angle_step * dz[cell.z];
  }
};

/// One group's components of an Array, ghosts and all.
struct Medium {
  /// `emission` is the part of the gain that does not depend on the light.
  enum Component : int { energy, extinction, loss, gain, kind, emission, components };

  static constexpr int forward_components = 4;

  double* values;
  std::int64_t spacing;
  /// The forward part of the extinction, and then the linear source by axis (see forward.hpp). Null where
  /// scattering is isotropic.
  double* forward;

  /// From arrays that hold one group after another.
  LANTERN_INLINE static Medium of(int group, double* all, std::int64_t spacing, double* all_forward) {
    return {all + group * components * spacing, spacing,
            all_forward != nullptr ? all_forward + group * forward_components * spacing : nullptr};
  }

  double* component(Component which) const { return values + which * spacing; }
  LANTERN_INLINE double& operator()(Component component, const Cell& cell) const {
    return values[component * spacing + cell.at];
  }
  LANTERN_INLINE Kind kind_of(const Cell& cell) const {
    return static_cast<Kind>(static_cast<int>((*this)(kind, cell)));
  }
  LANTERN_INLINE double scattering(const Cell& cell) const {
    return (*this)(extinction, cell) - (*this)(loss, cell);
  }
  /// The isotropic part.
  LANTERN_INLINE double source(const Cell& cell) const {
    return (*this)(gain, cell) + scattering(cell) * (*this)(energy, cell);
  }
  /// What resists a flux.
  LANTERN_INLINE double transport_extinction(const Cell& cell) const {
    return (*this)(extinction, cell) - (forward != nullptr ? cell.load(forward) : 0);
  }
};

/// A face between gas and a wall, an opening or a solid.
struct WallFace {
  Cell cell;
  int face;
  int solid;  // which one, or -1 on a side of the domain
  double emissivity = 0;
  double temperature = 0;   // the coolant's, if there is a conductance
  double conductance = -1;  // W/(m^2 K); negative where the temperature is given
};

/// One group's light at such a face. The net flux into it is c/4 (transfer (drive - black_body) - sent).
struct WallLight {
  double black_body;
  double drive, transfer;  // the light that arrives and the emissivity, or the like for an opaque cell's E
  double arriving, sent;   // direct light, which the sweep does not carry
  double scattered;        // direct light that an opaque cell scatters at this face
  double returned;         // d black_body / d drive
  double incident;

  LANTERN_INLINE double net() const { return transfer * (drive - black_body) - sent; }
};

/// One group, as every kernel of the iteration sees it. Arrays by cell are dense.
struct GroupView {
  Mesh mesh;
  Medium medium;
  const SurfaceSet* wall_sets;  // by cell: its entries in the next two
  const WallFace* walls;
  WallLight* wall_light;
  const SurfaceSet* surfaces;     // by cell; only clear cells have any
  const char* is_mirror;          // by slot
  const double* scattered;        // by slot, as in WallLight; may be null
  const double* face_extinction;  // see FindFaceExtinction; may be null
  const double* skin_loss;        // the medium's own loss, or else see FindSkinLoss
  double per_path;                // see ImplicitStep

  /// A step's term in the gain is isotropic, and a trapped ray in a vacuum would gather it without end. So it
  /// is scattered at the step's rate, which TrappedLight makes up for.
  LANTERN_INLINE double swept_extinction(const Cell& cell) const {
    return larger(medium(Medium::extinction, cell), mesh.traps ? per_path : 0);
  }
  LANTERN_INLINE double swept_source(const Cell& cell) const {
    return medium(Medium::gain, cell) +
           (swept_extinction(cell) - medium(Medium::loss, cell)) * medium(Medium::energy, cell);
  }

  /// Whether a face is a surface that sends diffuse light into its clear cell.
  LANTERN_INLINE bool is_diffuse(SurfaceSet set, int face) const {
    return set.has(face) && is_mirror[set.slot(face)] == 0;
  }

  /// The optical depth from a cell's centre to one of its faces.
  LANTERN_INLINE double half_depth(const Cell& cell, int face) const {
    constexpr double least_depth = 1e-6;  // of the domain; any less and differences in E would be round-off
    const bool by_face = face_extinction != nullptr && medium.kind_of(cell) == Kind::opaque;
    const double extinction =
        by_face ? cell.load(face_extinction, face, mesh.layout.size) : medium.transport_extinction(cell);
    return 0.5 * mesh.width(cell, face / 2) * larger(extinction, least_depth / mesh.chord);
  }
  /// Only the part within reach of a surface, since absorption restores E to the cell's own value beyond
  /// that. This makes the flux from a uniform half-space exact on cells of any depth.
  LANTERN_INLINE double skin_depth(const Cell& cell, int face) const {
    const double depth = half_depth(cell, face);
    const double decay = std::sqrt(1.5 * mesh.width(cell, face / 2) * cell.load(skin_loss) * depth);
    const double hypotenuse = std::sqrt(1 + square(decay));
    return depth * (1 + 1 / (decay + hypotenuse)) / (1 + hypotenuse);
  }
  /// Marshak's condition and diffusion to the centre, in series.
  LANTERN_INLINE double surface_resistance(const Cell& cell, int face) const {
    return 0.5 + 0.75 * skin_depth(cell, face);
  }
  LANTERN_INLINE double opaque_emissivity(const Cell& cell, int face) const {
    return 1 / larger(surface_resistance(cell, face), 1.0);
  }
  /// Of two grey surfaces that face each other.
  LANTERN_INLINE static double in_series(double emissivity, double resistance) {
    return emissivity / (1 + emissivity * (resistance - 1));
  }
};

/// One group's share of the unknowns, or of a step in them.
struct Unknowns {
  double* energy;  // by cell; null if no source depends on it
  double* flux;    // F / c, by axis and cell; null where scattering is isotropic
  double* sent;    // by slot: the intensity that a surface sends, or a mirror's mean
};

/// Directions::half_range, for any face.
struct HalfRanges {
  const double* by_theta;  // for r, and then for theta

  LANTERN_INLINE double operator()(const Cell& cell, int face) const {
    if (face / 2 == axis_z) return 1;
    return by_theta[face / 2 == axis_r ? 2 * cell.theta : 2 * (cell.theta + face % 2) + 1];
  }
};

/// What a group's last sweep found.
struct Swept {
  double *energy, *flux;  // E and F / c by cell, the latter for one axis after another
  double* incident;       // by slot: the uniform intensity that would bring the same flux
  /// By slot, of mirrors whose light lags: the power over c that has left and not yet come back, and the same
  /// with no cancelling between directions. Null if there are none.
  double *lag, *gross_lag;
  HalfRanges half_range;
};

}  // namespace lantern::ordinates
