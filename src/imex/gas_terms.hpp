// What acts on flowing gas besides its fluxes and the light: orbital advection, moving masses, viscosity and
// conduction, cooling and damping. Each has its own kernels, which run only if the case has it.
#pragma once

#include "imex/orbital_advection.hpp"
#include "imex/relaxation.hpp"
#include "imex/tableau.hpp"
#include "imex/viscosity.hpp"
#include "state/fields.hpp"
#include "state/masses.hpp"

namespace lantern {

/// On the device, for a box.
double gas_terms_bytes(const Problem& problem, const Decomposition& split, const Box& box);

/// The stepper calls these in order. All are collective.
class GasTerms {
 public:
  /// The fields must still hold the initial state. It adds the orbit and the masses to their gas system.
  GasTerms(Domain& domain, Fields& fields, const StagePlan& plan, Report* report);

  /// Whether `end_step` finds the signal rate, so that the last update need not.
  bool measures() const { return orbit_ || viscosity_ || domain_.problem.gas.relaxes(); }

  void begin_step(double time, double size, int substeps, const Monitor& monitor);
  void begin_substep(double start, double size, int substep, int substeps, const Monitor& monitor);
  void add_to(Pass<GasSystem>& pass, Sides<GasSystem>& sides) {
    if (viscosity_) viscosity_->add_to(pass, sides);
  }
  void end_stage(const Stage& stage, double size, const Monitor& monitor);
  void end_step(double size, int substeps, const Monitor& monitor);

  Masses masses;

 private:
  const double* store(const Field& field);
  Cool cooling(double* state, double elapsed, const Monitor& monitor) const;
  void set_isothermal(const Monitor& monitor) const;
  void shift(double duration, bool with_drift, const Monitor& monitor);
  void damp(double duration, const Monitor& monitor) const;

  Domain& domain_;
  Fields& fields_;
  const StagePlan& plan_;
  Report* report_;
  std::deque<Array> stored_;
  GasCoefficients coefficients_;
  Buffer<double> speeds_;
  std::optional<OrbitalAdvection> orbit_;
  std::optional<Viscosity> viscosity_;
  Array cooled_;  // the heat that cooling has given the last stage, and the step's first excess
  Array initial_;
};

}  // namespace lantern
