// Adds viscosity and conduction to a stage of the gas.
#pragma once

#include <deque>

#include "imex/explicit_stage.hpp"
#include "imex/viscous_flux.hpp"
#include "state/gas_coefficients.hpp"

namespace lantern {

class Viscosity {
 public:
  /// The coefficients need one layer of ghosts.
  Viscosity(Domain& domain, const GasCoefficients& coefficients);

  /// Replaces one state of the pass's base by a copy that holds their effect, so that the update, the axis
  /// filter and dual energy need not know of them. Collective.
  void add_to(Pass<GasSystem>& pass, Sides<GasSystem>& sides);

 private:
  const double* keep(const std::vector<double>& table);
  DifferenceWeights weights_along(Axis axis);

  Domain& domain_;
  Transfer halo_;
  Array diffused_;
  std::deque<Buffer<double>> tables_;
  ViscousUpdate kernel_{};
};

}  // namespace lantern
