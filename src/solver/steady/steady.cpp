#include "solver/steady/steady.hpp"

#include "solver/kernels/steady_gas.hpp"
#include "solver/steady/anderson.hpp"
#include "solver/steady/multigrid.hpp"

namespace lantern {
namespace {

/// The coefficients on the finest grid. Those that the fields do not hold are kept here.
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

}  // namespace

SteadyProgress find_steady_state(Domain& domain, Fields& fields, Transport<LightSystem>& transport,
                                 Books& books, Clock& clock,
                                 const std::function<bool(const SteadyProgress&)>& carry_on) {
  const Case& problem = domain.problem;
  const GasResponse gas(domain, fields);
  transport.filters = false;
  const bool mirrored = only_mirrors(problem, axis_r) && only_mirrors(problem, axis_z);
  const bool sealed = mirrored && gas.in_equilibrium;
  Level level(domain, transport, fields.light_systems(0), gas.arrays(), fields.light[0], fields.light[1],
              books.report(), sealed);
  Multigrid multigrid(level, sealed);
  Anderson anderson(level, gas.lagging());
  Summer<Budget> sum(domain);
  SteadyProgress progress;
  const auto measure = [&] {
    level.find_defect();
    Budget terms{level.matter(), {},         level.state[0], level.change[0],
                 level.leak[0],  gas.heat(), gas.misfit()};
    for (const Side side : all_sides) terms.sides[side] = transport.sides.faces(side, 0);
    const auto sums = sum(terms);
    const double power =
        mirrored ? sums[Budget::emitted] : std::max(sums[Budget::leaving], sums[Budget::entering]);
    progress.imbalance = sums[Budget::unsigned_residual] / std::max(power, 2e-7 * sums[Budget::traffic]);
    progress.evaluations = static_cast<std::int64_t>(std::ceil(multigrid.evaluations()));
    progress.converged = progress.imbalance <= problem.solver.steady_tolerance;
  };
  const auto refresh = [&](bool catches_up) {
    gas.refresh(catches_up);
    level.matter_changed();
    multigrid.matter_changed();
  };
  refresh(true);
  measure();
  if (clock.step == 0 && progress.imbalance > 1e-2) {
    multigrid.start_from_coarse_grids();
    if (!gas.is_linear) refresh(false);
    measure();
  }
  while (!progress.converged && progress.evaluations < problem.solver.steady_evaluations &&
         carry_on(progress)) {
    anderson.begin();
    for (int n = 0; n < 3; ++n) {
      if (n > 0) level.find_defect();
      multigrid.cycle();
    }
    anderson.mix();
    if (!gas.is_linear) refresh(false);
    measure();
  }
  gas.refresh(true);
  transport.resend_free_path();
  transport.filters = true;
  clock.step += progress.evaluations;
  domain.device.wait();
  return progress;
}

}  // namespace lantern
