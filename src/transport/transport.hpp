// The steady transfer equation, by discrete ordinates (docs/transport.md). Everything here is collective.
#pragma once

#include <functional>

#include "state/clock.hpp"
#include "transport/readings.hpp"
#include "transport/sealed_box.hpp"

namespace lantern::ordinates {

class Transport {
 public:
  using Options = ordinates::Options;
  /// Returns false to stop early, which it must do on all ranks alike.
  using Listener = std::function<bool(const SteadyProgress&)>;

  /// It makes its own enclosure unless it is given one.
  Transport(Domain& domain, Fields& fields, const Options& options,
            std::shared_ptr<Enclosure> enclosure = {});

  /// Iterates, and refines the directions, until the answer has settled or cannot.
  SteadyProgress solve(const Listener& carry_on);
  /// For a run in time: in directions that are known, or else the fewest that are good to 1%, and only until
  /// no more than this `energy` is unbalanced over the step.
  SteadyProgress solve_briefly(const std::optional<DirectionCount>& known, double energy);

  const Matter& matter() const { return iteration_.matter; }
  const TrappedLight::Findings& trapped(int group) const { return iteration_.trapped(group); }
  /// W through the walls.
  double power() const { return light_speed * residual_.outflow; }
  void store() const { matter().store(); }
  WallFluxes walls() const { return read_walls(domain_, matter().enclosure); }
  std::vector<double> radiometers() const { return read_radiometers(domain_, iteration_); }

 private:
  // Those that return a bool return false if the solve cannot go on.
  bool start(const DirectionCount& count, bool is_brief);
  bool choose_directions(bool is_brief);
  bool hand_over();
  void use_directions(const DirectionCount& count);
  /// The last sweep finds the flux if `is_final`.
  bool converge(double tolerance, bool is_final);
  void reclassify();
  void evaluate(bool with_flux);
  bool may_go_on() const;
  bool stall(std::string cause);
  std::string cause_of_stall() const;

  double supply() const;
  bool has_way_out() const;
  std::vector<double> energy_by_group() const;

  Domain& domain_;
  Iteration iteration_;
  const Listener* carry_on_ = nullptr;
  std::optional<SealedBox> sealed_;
  SteadyProgress progress_;
  Iteration::Residual residual_;
  double crossings_ = 0;  // of each cell, by all sweeps so far
  int reclassifications_ = 0;
};

/// What it takes on the device besides the fields, in doubles for each cell.
double transport_components(const Problem& problem);

}  // namespace lantern::ordinates

namespace lantern {

using ordinates::Transport, ordinates::WallFluxes, ordinates::transport_components;

}  // namespace lantern
