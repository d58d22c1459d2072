// Light from beams, stars and compact sources, traced forwards until it first meets gas or a side. No fixed
// set of directions can carry it. Intensities are energy densities, 4 pi I / c, so a black body's is a T^4.
#pragma once

#include <optional>

#include "state/domain.hpp"
#include "state/surfaces.hpp"
#include "transport/rays/walk.hpp"

namespace lantern {

/// One group's faces of each side, over this rank's box. Empty unless `has_side`.
using SideLight = std::array<std::vector<LightFace>, 4>;
/// A value for each of those faces.
using SideValues = std::array<std::vector<double>, 4>;

struct DirectLight {
  Array moments;  // E, and F / c along r, z and theta
  /// J/m^4, to be emitted isotropically: what compact cells gave up is negative, and light that was trapped
  /// between mirrors is positive.
  Array emission_change;
  SideValues arriving, sent;        // the flux is c / 4 times these
  std::vector<double> radiometers;  // W/m^2 from beams, on all ranks
};

/// What comes in parallel through fixed faces. It does not depend on the gas.
struct Beams {
  std::vector<rays::Launch> launches;  // each has its power over c as its weight
  SideValues sent;
  int thinning = 1;  // of these rays, and of those from compact sources
};

/// Turns one group's fixed faces into openings that emit the diffuse part of their light, and returns the
/// rest. It takes `thinning` times fewer rays than it would for one trace. It does not communicate.
Beams open_fixed_sides(const Domain& domain, int group, double time, int thinning, SideLight& sides);

/// Traces one group. `extinction` (1/m) and `emission` (J/m^4, only what does not follow the radiation) are
/// components of Arrays. A compact patch's black body is lowered in `sides` by what is traced. Empty if there
/// is nothing to trace. Collective.
std::optional<DirectLight> trace_direct_light(Domain& domain, Beams beams, const double* extinction,
                                              const double* emission, SideLight& sides);

}  // namespace lantern
