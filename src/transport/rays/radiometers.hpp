// What radiometers read, by rays traced backwards through a converged solution.
#pragma once

#include "transport/rays/direct_light.hpp"

namespace lantern {

/// One group's light, as energy densities. It includes compact sources, and leaves out only beams.
struct Scene {
  const double* extinction;     // 1/m; this and the next three are components of Arrays
  const double* source;         // J/m^4: all that is emitted and scattered
  const double* linear_source;  // by axis: its part that is linear in the direction; may be null
  const double* energy;         // E, which a ray sees at last if mirrors keep it long from a surface
  const SideLight& sides;       // only their rules are read
  const SideValues& radiosity;
  const double* slopes = nullptr;       // by axis: half the source's rise over a cell
  std::vector<rays::Orbits> trapped{};  // from the innermost: what their rays see instead of E
};

/// W/m^2 on each of the case's radiometers, on all ranks. Collective.
std::vector<double> read_radiometers(Domain& domain, const Scene& scene);

}  // namespace lantern
