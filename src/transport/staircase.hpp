// A solid's surface that does not follow the grid becomes a staircase, whose area is too large on any grid.
#pragma once

#include "problem/problem.hpp"

namespace lantern::ordinates {

/// The true surface's area over the staircase's, at a face between a cell of gas and a solid. The cell is one
/// of the whole grid, and its faces are numbered as in SurfaceSet.
double true_share_of_area(const Problem& problem, const Triple& cell, int face);

}  // namespace lantern::ordinates
