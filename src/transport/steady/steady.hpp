// The steady state of the M1 closure in gas at rest, by accelerated marching (docs/steady.md).
#pragma once

#include "imex/explicit_stage.hpp"
#include "state/clock.hpp"
#include "state/fields.hpp"

namespace lantern {

/// Iterates from the fields' state, and leaves the result there. The clock's step counts evaluations of the
/// residual. Collective.
SteadyProgress find_steady_state(Domain& domain, Fields& fields, ExplicitStage<LightSystem>& transport,
                                 Report* report, double initial_energy, Clock& clock,
                                 const std::function<bool(const SteadyProgress&)>& carry_on);

/// What that takes on the device besides the fields, in doubles per cell.
double steady_components(const Problem& problem);

}  // namespace lantern
