// What is read from the last evaluation of an iteration. Everything here is collective.
#pragma once

#include "transport/iteration.hpp"

namespace lantern::ordinates {

/// What the light does at the faces of this rank's sides. A side that the rank does not have is empty.
struct WallFluxes {
  SideValues net, incident;  // W/m^2; the first is what leaves the gas
  SideValues temperature;
  std::vector<double> solids;      // W into each, on all ranks
  double power = 0, arriving = 0;  // W through the sides of all ranks, and onto them
};

WallFluxes read_walls(Domain& domain, const Enclosure& enclosure);
/// W/m^2.
std::vector<double> read_radiometers(Domain& domain, const Iteration& iteration);

/// What must stop changing as directions are added.
class Answer {
 public:
  /// `power` is that of the iteration's residual.
  Answer(Domain& domain, const Matter& matter, double power);

  /// The largest of these relative changes: in heating, and in E, over the volume; in the flux over each side
  /// and into each solid; and in any one face's flux, over the peak of all.
  double change_from(const Answer& coarse) const;

 private:
  double change_at_walls(const WallFluxes& coarse) const;

  Domain* domain_;
  const Enclosure* enclosure_;
  Buffer<double> heating_, energy_;  // times the volume, by cell
  WallFluxes walls_;
  double power_;  // W
};

}  // namespace lantern::ordinates
