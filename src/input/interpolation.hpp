// Linear interpolation along one coordinate of a file's data.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>

#include "grid/grid.hpp"
#include "problem/field.hpp"

namespace lantern::input {

struct Interval {
  double low, high;
};

/// The two data points round a position. On a point, or past the ends, both are the same.
struct Bracket {
  std::size_t lower = 0, upper = 0;
  double weight = 0;
  bool covered = true;

  /// Gives a data point's own bits on that point, and never leaves the range of the two values.
  double blend(auto value_at) const {
    return lower == upper ? value_at(lower) : std::lerp(value_at(lower), value_at(upper), weight);
  }
};

/// Increasing positions, and how far their values are taken to hold.
struct Nodes {
  std::span<const double> positions;
  Interval reach;
};

/// A `{file: ...}` field: the parts that CSV and HDF5 share.
class FileSource : public Field::Source {
 public:
  struct Options {
    std::string file;
    double scale = 1;
    bool nearest = false;
    std::optional<double> outside;
  };

  FileSource(Options options, const Grid& grid);

 protected:
  /// A face or ghost cell counts as covered if the data reach the cell next to it. Theta wraps round.
  Bracket locate(int axis, const Nodes& nodes, double position) const;

  /// The scaled value, or for a point that is not covered the `outside` value, which is NaN if there is none.
  double resolve(const Bracket& bracket, auto value_at) const {
    if (bracket.covered || options_.nearest) return bracket.blend(value_at);
    return options_.outside.value_or(not_a_number);
  }

  void require_radians(double least, double most) const;
  std::string past_the_data(int axis, const Interval& reach, const std::string& where = "") const;

  Options options_;

 private:
  std::array<Interval, 2> centres_{};  // the first and last of the grid, in r and z
};

}  // namespace lantern::input
