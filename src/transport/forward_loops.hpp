// The kernels of forward scattering; see forward.hpp.
#pragma once

#include "transport/matter.hpp"

namespace lantern::ordinates {

/// Turns the transport approximation, which FindCoefficients leaves, into the delta-Eddington one.
struct AddForwardPart : AllGroups {
  /// Below this asymmetry, the linear phase function would be negative straight ahead.
  static constexpr double least_asymmetry = -0.25;

  const double* given;  // what `part` gave, where the laws are not on the device; else null

  LANTERN_INLINE static double part(const Opacities& laws, const Cell& cell, double density, double kelvin) {
    return larger(laws.asymmetry(cell), least_asymmetry) *
           CellOpacity<Cell>(laws, cell, density).scattering(larger(kelvin, coldest));
  }

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    if (medium(0).kind_of(cell) == Kind::solid) return;
    const double whole = given != nullptr ? cell.load(given)
                                          : part(opacities, cell, cell.load(gas),
                                                 kelvin != nullptr ? kelvin[index] : temperature(cell));
    for (int group = 0; group < groups; ++group) {
      const Medium own = medium(group);
      // It must not make the cell too thick for the sweep. Diffusion has no use for it.
      const double scattering = own.scattering(cell);
      const double room = larger(opaque_depth / mesh.narrowest(cell) - scattering, 0.0);
      const double most = smaller(room, scattering);
      const double added = larger(smaller(whole, most), least_asymmetry * most);
      cell.store(own.forward, added);
      own(Medium::extinction, cell) += added;
      own(Medium::gain, cell) += added * direct_moment(cell, group, 0);
    }
  }
};

/// The part of the source that is linear in the direction. It adds up to nothing over the sphere, so energy
/// is conserved whatever it is. It is limited to the isotropic part, so that a beam leaves no negative light
/// behind it.
struct MakeLinearSource : AllGroups {
  int group;
  const double* flux;  // by axis and cell: the diffuse F / c

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const Medium own = medium(group);
    const double factor = own.kind_of(cell) == Kind::clear ? 3 * cell.load(own.forward) : 0;
    double vector[3], squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      vector[axis] = mesh.moves[axis]
                         ? factor * (flux[axis * cells() + index] + direct_moment(cell, group, 1 + axis))
                         : 0;
      squared += square(vector[axis]);
    }
    const double size = std::sqrt(squared), most = larger(own.source(cell), 0.0);
    for (int axis = 0; axis < 3; ++axis)
      cell.store(own.forward, size > most ? vector[axis] * (most / size) : vector[axis], 1 + axis,
                 own.spacing);
  }
};

/// The step in F: to what the sweep found, and on by the flux of the diffusion problem's correction to E
/// (Morel 1982).
struct StepFlux : GroupView {
  const double *flux, *swept;  // by axis and cell, as is `step`
  const double* correction;    // with ghosts
  double* step;
  double* unbalanced;  // by cell; an unsettled source counts, though it carries no energy

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    if (medium.kind_of(cell) != Kind::clear) return;
    for (int axis = 0; axis < 3; ++axis) {
      if (!mesh.moves[axis]) continue;
      const std::int64_t at = axis * mesh.layout.box().cells() + index;
      const double change = swept[at] - flux[at];
      unbalanced[index] += mesh.volume(cell) * magnitude(cell.load(medium.forward) * change);
      step[at] = change + diffusive_flux(cell, axis);
    }
  }

 private:
  /// The mean over the faces that have gas behind them.
  LANTERN_INLINE double diffusive_flux(const Cell& cell, int axis) const {
    const auto depth = [&](const Cell& at) {
      return (medium.transport_extinction(at) + 1 / mesh.chord) * mesh.width(at, axis);
    };
    double sum = 0, faces = 0;
    for (int face = 2 * axis; face < 2 * axis + 2; ++face) {
      const Cell other = mesh.beyond(cell, face);
      if (medium.kind_of(other) == Kind::solid) continue;
      const double rise = other.load(correction) - cell.load(correction);
      sum += (face % 2 == 1 ? -rise : rise) / (1.5 * (depth(cell) + depth(other)));
      faces += 1;
    }
    return sum / larger(faces, 1.0);
  }
};

}  // namespace lantern::ordinates
