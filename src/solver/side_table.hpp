// A side's patches, sampled over a box's faces into the rows of a SideFaces table.
#pragma once

#include <vector>

#include "config/case.hpp"
#include "solver/kernels/boundary.hpp"

namespace lantern {

/// Whether a global box touches a side that is neither the axis nor periodic.
bool has_side(const Case& problem, const Box& box, Side side);
bool depends_on_time(const std::vector<Patch>& patches);

std::vector<double> gas_table(const Case& problem, const Box& box, Side side, double time);
/// One table after another, by group.
std::vector<double> light_table(const Case& problem, const Box& box, Side side, double time);

}  // namespace lantern
