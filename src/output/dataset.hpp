// A global float64 array, and where this rank's values lie in it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "grid/decomposition.hpp"
#include "input/case.hpp"
#include "output/results.hpp"
#include "parallel/world.hpp"

namespace lantern {

/// Values that are consecutive in the flattened global array.
struct Piece {
  std::int64_t first = 0, count = 0;
  const double* values = nullptr;  // null if the dataset generates them
};

struct Dataset {
  std::string path;
  std::vector<std::int64_t> shape;
  std::vector<Piece> pieces;
  /// Fills in the values from index `first` on. It is called from the writing threads.
  std::function<void(std::int64_t first, std::span<double> values)> generate = {};
  std::shared_ptr<const std::vector<double>> storage =
      {};  // what the pieces point into, if not the solver's memory
};

/// The parts of a run that say which rank holds which cells.
struct Share {
  const Case& problem;
  const Decomposition& split;
  const World& world;

  Box box() const { return split.box(world.rank()); }
};

/// Points at the array's values where they are.
Dataset view_dataset(const Grid& grid, const Box& box, const OutputArray& array);

/// Collective. The same, but a split in z is first traded for whole rows, so that every write is long.
std::vector<Dataset> datasets_to_write(const Share& share, const std::vector<OutputArray>& arrays);

/// This rank's share of the dataset's checksum.
std::uint64_t checksum(const Dataset& dataset);

}  // namespace lantern
