// The kernels of forward scattering; see forward.hpp.
#pragma once

#include "transport/matter_loops.hpp"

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

}  // namespace lantern::ordinates
