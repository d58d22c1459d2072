// The steady transfer equation, by discrete ordinates (docs/transport.md). Everything here is collective.
#pragma once

#include <functional>

#include "state/clock.hpp"
#include "transport/iteration.hpp"

namespace lantern::ordinates {

/// What the light does at the faces of this rank's sides. A side that the rank does not have is empty.
struct WallFluxes {
  SideValues net, incident;  // W/m^2; the first is what leaves the gas
  SideValues temperature;
  std::vector<double> solids;      // W into each, on all ranks
  double power = 0, arriving = 0;  // W through the sides of all ranks, and onto them
};

class Transport {
 public:
  using Options = Iteration::Options;
  /// Returns false to stop early, which it must do on all ranks alike.
  using Listener = std::function<bool(const SteadyProgress&)>;

  Transport(Domain& domain, Fields& fields, const Options& options);

  /// Iterates, and refines the directions, until the answer has settled or cannot.
  SteadyProgress solve(const Listener& carry_on);

  /// For a run in time: in directions that are known, or else good to 1%, and only as far as the energy
  /// needs.
  SteadyProgress solve_briefly(const std::optional<DirectionCount>& known);

  Iteration& iteration() { return iteration_; }
  /// W through the walls.
  double power() const { return light_speed * residual_.outflow; }
  /// Leaves the light, and the temperature of gas in equilibrium, in the fields.
  void store();
  WallFluxes walls();
  /// W/m^2.
  std::vector<double> radiometers();

 private:
  /// What must stop changing as directions are added.
  struct Answer {
    Buffer<double> heating, energy;  // times the volume, by cell
    WallFluxes walls;
  };

  void settle_mirrors();
  void use_directions(const DirectionCount& count);
  bool choose_directions(double spare_work);
  /// False if it stopped short. The last sweep finds the flux if `is_final`.
  bool converge(double tolerance, bool is_final);
  void evaluate(bool with_flux);
  bool may_go_on() const;
  std::string cause_of_stall() const;

  Answer answer();
  double distance(Answer& coarse, const Answer& fine);

  double total(Weigh::Quantity quantity, int first_group, int last_group);
  bool has_way_out();
  bool keep_sealed_energy();

  Domain& domain_;
  Fields& fields_;
  const Options options_;
  const int groups_;
  Iteration iteration_;
  Vectors by_cell_;
  const Listener* carry_on_ = nullptr;
  SteadyProgress progress_;
  Iteration::Residual residual_{};
  double crossings_ = 0;  // of each cell, by all sweeps so far
  bool has_flux_ = false;
  /// In a closed box: the energy of each group that keeps to itself, or else -1; and that of the rest with
  /// the gas.
  std::vector<double> own_energy_;
  double shared_energy_ = 0;
};

/// What it takes on the device besides the fields, in doubles for each cell.
double transport_components(const Problem& problem);

}  // namespace lantern::ordinates

namespace lantern {

using ordinates::Transport, ordinates::WallFluxes, ordinates::transport_components;

}  // namespace lantern
