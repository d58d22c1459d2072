// Refuses runs that cannot work for their size, with input errors.
#pragma once

#include "input/case.hpp"
#include "simulation.hpp"

namespace lantern {

Decomposition choose_split(const Case& problem, int ranks);

/// What a checkpoint holds.
double state_bytes_per_cell(const Case& problem);
/// What the largest rank keeps on the host besides the solver's arrays: mostly the copy that is being
/// written.
double host_bytes(const Case& problem, const Decomposition& split);
double machine_bytes();
/// `where` ends the sentence "... but there are only N GB".
void require_memory(const Case& problem, double needed, double available, const std::string& where);

/// Collective. `require_memory` for the device, and for the node that the ranks share.
void require_room(const Case& problem, const Decomposition& split, const World& world, const Device& device);

/// The steps from `clock` to the end at its step size.
double steps_left(const Case& problem, const Clock& clock);
/// Refuses 1e12 or more.
void require_feasible_steps(const Case& problem, const Clock& clock);

}  // namespace lantern
