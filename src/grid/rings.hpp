// Near the axis, cells are grouped along theta into chunks about as wide as a radial cell. The chunks, not
// the cells, set the time step (ring averaging: Zhang et al. 2019, J. Comput. Phys. 376).
#pragma once

#include <vector>

#include "grid/grid.hpp"

namespace lantern {

/// How many chunks a ring has; as many as cells where it needs no filter.
int chunk_count(const Grid& grid, int ring);
/// The cell at which a chunk begins, which may lie a turn away. Chunks mirror each other about the first
/// face, so that a symmetric flow stays so, unless an odd number of cells makes an even number of them.
int chunk_begin(int cells, int chunks, int chunk);
/// The rings that need the filter, which are the innermost ones.
int filtered_rings(const Grid& grid);
/// The narrowest chunk's width in metres.
double chunk_width(const Grid& grid, int ring);

/// Two per cell of a ring: its value is its chunk's mean, plus these times the differences from that mean of
/// the chunks before and after. They are exact for a + b cos(theta) + c sin(theta), and sum to zero over a
/// chunk.
std::vector<double> rebuild_weights(const Grid& grid, int ring);

}  // namespace lantern
