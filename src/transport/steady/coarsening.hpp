// The steady solver's coarser grids. None of this depends on how the grid is split.
#pragma once

#include <optional>
#include <vector>

#include "problem/problem.hpp"

namespace lantern {

/// The width of the narrowest cells that could be merged; in theta, the outermost ones count.
double finest_width(const Grid& grid);
/// Merges neighbours only where they are about that narrow, since only there can a smoother that looks at one
/// cell at a time remove the error that merging hides. Empty for a single cell.
std::optional<Grid> coarsen(const Grid& grid);

/// The weights that make a run of one grid's cells, along an axis, from another's.
struct Taps {
  std::vector<int> first;      // by cell; may wrap round a periodic axis
  std::vector<int> starts{0};  // of each cell's weights, and their end
  std::vector<double> weights;

  /// One past the last cell that is read.
  int end() const;
};

/// Averages by volume, for the cells of `box`.
Taps average(const Grid& from, const Grid& to, const Box& box, int axis);
/// Interpolates linearly between centres.
Taps interpolate(const Grid& from, const Grid& to, const Box& box, int axis, bool periodic);

/// As much of the case as a Domain on another grid needs.
Problem on_grid(const Problem& problem, const Grid& grid);
/// The mean emissivity of each face of `box` on a side of the grid: negative for a mirror or the axis, and
/// empty where the cells go on. It averages the case's own faces, since sampling afresh could miss a small
/// opening.
std::vector<double> side_emissivity(const Problem& problem, const Grid& grid, const Box& box, Side side);

bool only_mirrors(const Problem& problem, Axis axis);

}  // namespace lantern
