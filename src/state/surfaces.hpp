// A side's patches, sampled over a box's faces into the rows of a SideFaces table.
#pragma once

#include <vector>

#include "imex/boundary.hpp"
#include "problem/problem.hpp"

namespace lantern {

/// Whether a global box touches a side that is neither the axis nor periodic.
bool has_side(const Problem& problem, const Box& box, Side side);
bool depends_on_time(const std::vector<Patch>& patches);

std::vector<double> gas_table(const Problem& problem, const Box& box, Side side, double time);
/// One table after another, by group.
std::vector<double> light_table(const Problem& problem, const Box& box, Side side, double time);

}  // namespace lantern
