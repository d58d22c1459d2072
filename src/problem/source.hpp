// What stands behind a Field: something that gives values, and the rule that they must meet.
#pragma once

#include <bitset>
#include <limits>
#include <string>
#include <string_view>

#include "problem/field.hpp"

namespace lantern {
namespace config {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The values that a key allows. NaN and infinity are never among them.
struct Range {
  double low = std::numeric_limits<double>::lowest(), high = std::numeric_limits<double>::max();
  bool excludes_low = false;
  std::string_view advice{};  // the usual cause of a value out of range

  bool holds(double value) const { return (excludes_low ? value > low : value >= low) && value <= high; }
  std::string text() const;
  std::string complaint(double value) const;
};

/// Which of r, z, theta and time something varies with.
using Variation = std::bitset<4>;
inline constexpr int with_time = 3;

/// Smaller lattices are not worth waking threads for.
inline constexpr std::size_t threaded_points = 20'000;

}  // namespace config

class Field::Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Unchecked values, on a lattice with one point on each axis that is not in `variation`.
  virtual std::vector<double> evaluate(const Lattice& points) const = 0;

  /// Why the value at this single point is not a finite number, and what to do.
  virtual std::string explain_gap(const Lattice& point) const = 0;

  config::Variation variation;
  config::Range range;
  std::string label;  // "file:line: key"
};

}  // namespace lantern
