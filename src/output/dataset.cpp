#include "output/dataset.hpp"

#include "output/checksum.hpp"
#include "parallel/rows.hpp"

namespace lantern {
namespace {

/// Long enough for any file system, and short enough to share between threads.
constexpr std::int64_t longest_piece = 1 << 20;

/// `array.values` are the rows of `box` along the last axis, from `first_row` on.
Dataset view_rows(const Grid& grid, const Box& box, const OutputArray& array, std::int64_t first_row) {
  Dataset dataset{array.path, {}, {}};
  for (const Axis axis : array.axes) dataset.shape.push_back(grid.cells(axis));
  const std::int64_t length = box.size(array.axes.back());
  for (std::int64_t row = 0; row < std::ssize(array.values) / length; ++row) {
    std::int64_t rest = (first_row + row) * length, first = 0, stride = 1;
    for (auto axis = array.axes.rbegin(); axis != array.axes.rend(); ++axis) {
      first += (box.begin[*axis] + rest % box.size(*axis)) * stride;
      rest /= box.size(*axis);
      stride *= grid.cells(*axis);
    }
    Piece* last = dataset.pieces.empty() ? nullptr : &dataset.pieces.back();
    if (last != nullptr && last->first + last->count == first && last->count < longest_piece) {
      last->count += length;
    } else {
      dataset.pieces.push_back({first, length, &array.values[row * length]});
    }
  }
  return dataset;
}

}  // namespace

Dataset view_dataset(const Grid& grid, const Box& box, const OutputArray& array) {
  return view_rows(grid, box, array, 0);
}

std::vector<Dataset> datasets_to_write(const Share& share, const std::vector<OutputArray>& arrays) {
  const Grid& grid = share.problem.grid;
  std::vector<Dataset> datasets;
  for (OutputArray array : arrays) {
    if (share.split.ranks()[axis_z] == 1 || array.axes.back() != axis_z || array.values.empty()) {
      datasets.push_back(view_dataset(grid, share.box(), array));
      continue;
    }
    WholeRows rows = join_rows(share.world, share.split, array.values);
    const auto storage = std::make_shared<const std::vector<double>>(std::move(rows.values));
    array.values = *storage;
    datasets.push_back(view_rows(grid, share.box().with(axis_z, 0, grid.cells(axis_z)), array, rows.first));
    datasets.back().storage = storage;
  }
  return datasets;
}

std::uint64_t checksum(const Dataset& dataset) {
  std::uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (const Piece& piece : dataset.pieces) {
    sum += checksum(std::as_bytes(std::span(piece.values, piece.count)), piece.first);
  }
  return sum;
}

}  // namespace lantern
