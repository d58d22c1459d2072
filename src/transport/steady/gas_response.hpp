// The gas as the steady solver sees it.
#pragma once

#include "state/fields.hpp"
#include "transport/steady/steady_gas.hpp"

namespace lantern::m1 {

struct MatterArrays {
  double *free_path, *absorption, *emission, *glow;
};

/// The gas's coefficients. Those that the fields do not hold are kept here.
class GasResponse {
 public:
  GasResponse(Domain& domain, Fields& fields)
      : in_equilibrium(domain.problem.gas.evolve != Evolve::none),
        is_linear(exchange_is_linear(domain.problem)),
        domain_(domain),
        fields_(fields),
        absorption_(domain.array(in_equilibrium ? groups() : 0)),
        emission_(domain.array(is_linear ? 0 : groups())),
        glow_(domain.array(in_equilibrium && groups() > 1 ? groups() : 0)),
        lagging_(domain.array(in_equilibrium && groups() == 1 && opacity_changes(domain.problem) ? 1 : 0)),
        misfit_(domain.array(is_linear ? 0 : 2)) {}

  MatterArrays arrays() const {
    return {fields_.free_path[0], (in_equilibrium ? absorption_ : fields_.absorption)[0],
            (is_linear ? fields_.emission : emission_)[0], glow_[0]};
  }
  double* heat() const { return in_equilibrium ? fields_.gas[0][energy] : nullptr; }
  double* lagging() const { return lagging_[0]; }
  double* misfit() const { return misfit_[0]; }

  void refresh(bool catches_up) const {
    if (is_linear) return;
    const MatterArrays out = arrays();
    each_index(domain_.device,
               Refresh{fields_.view(), heat(), out.free_path, out.absorption, out.emission, out.glow,
                       lagging(), catches_up, misfit()},
               domain_.box.cells());
  }

  const bool in_equilibrium, is_linear;

 private:
  int groups() const { return domain_.problem.groups(); }

  Domain& domain_;
  Fields& fields_;
  const Array absorption_, emission_, glow_, lagging_, misfit_;
};

}  // namespace lantern::m1
