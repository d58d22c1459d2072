// What all fields from files share: linear interpolation along one coordinate, and the edge of the data.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>

#include "base/threads.hpp"
#include "grid/grid.hpp"
#include "problem/field.hpp"

namespace lantern::input {

struct Interval {
  double low, high;
};

/// "name from low to high", as messages give it.
std::string span_text(std::string_view name, const Interval& span);
void require_radians(const Interval& angles, const std::string& file);

/// The same direction, from `start` to a turn past it.
inline double turned_to_follow(double start, double angle) {
  return angle - 2 * pi * std::floor((angle - start) / (2 * pi));
}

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
    bool nearest = false;
    std::optional<double> outside;
  };

  FileSource(Options options, const Grid& grid);

  /// The file, where its data lie and what they hold, for a user to set beside the grid.
  std::string summary() const { return options_.file + ": " + extent + "; " + describe_values(); }

  /// Whether the data are scattered, and cover under a tenth of the points that are `used` (all, if empty).
  virtual bool misses(const Lattice& /*points*/, std::span<const char> /*used*/) const { return false; }

  std::string extent, contents;

 protected:
  /// A way out such as `outside` is not named, since it would hide a wrong unit or axis just as well.
  static constexpr std::string_view mend_the_gap =
      "check the coordinates' units and the axis, or fit the grid to the data";

  virtual std::string describe_values() const { return contents; }

  static std::vector<double> each_point(const Lattice& points, const auto& value_at) {
    std::vector<double> values(points.size());
    each_item(values.size(), 8, [&](std::size_t n) {
      const std::size_t row = n / points.z.size();
      values[n] = value_at(std::array{points.r[row % points.r.size()], points.z[n % points.z.size()],
                                      points.theta[row / points.r.size()]});
    });
    return values;
  }

  /// A face or ghost cell counts as reached if the cell next to it is.
  bool reaches(int axis, const Interval& reach, double position) const;
  /// Theta wraps round.
  Bracket locate(int axis, const Nodes& nodes, double position) const;

  /// The value, or for a point that is not covered the `outside` value, which is NaN if there is none.
  double resolve(const Bracket& bracket, auto value_at) const {
    if (bracket.covered || options_.nearest) return bracket.blend(value_at);
    return options_.outside.value_or(not_a_number);
  }

  std::string past_the_data(int axis, const Interval& reach, const std::string& where = "") const;

  Options options_;
  std::array<Interval, 2> centres_{};  // the first and last of the grid, in r and z
};

}  // namespace lantern::input
