#include "input/interpolation.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace lantern::input {
namespace {

/// Allows for coordinates that were rounded to single precision or six digits.
bool reaches(const Interval& reach, double low, double high) {
  const double slack = 1e-6 * (reach.high - reach.low) + 1e-7 * std::abs(reach.high);
  return high >= reach.low - slack && low <= reach.high + slack;
}

Bracket clamped(std::span<const double> positions, double position) {
  const std::size_t upper = std::ranges::upper_bound(positions, position) - positions.begin();
  if (upper == 0) return {};
  const std::size_t lower = upper - 1;
  if (upper == positions.size() || positions[lower] == position) return {lower, lower};
  return {lower, upper, (position - positions[lower]) / (positions[upper] - positions[lower])};
}

Bracket round_the_circle(const Nodes& nodes, double angle) {
  const std::span<const double> angles = nodes.positions;
  if (angles.size() == 1) return {};
  const auto turned_to_follow = [&](double start) {
    return angle - 2 * pi * std::floor((angle - start) / (2 * pi));
  };
  if (nodes.reach.high - nodes.reach.low < 2 * pi * (1 - 1e-6)) {
    angle = turned_to_follow(0.5 * (nodes.reach.low + nodes.reach.high) - pi);
    Bracket bracket = clamped(angles, angle);
    bracket.covered = reaches(nodes.reach, angle, angle);
    return bracket;
  }
  angle = turned_to_follow(angles.front());
  if (angle <= angles.back()) return clamped(angles, angle);
  return {angles.size() - 1, 0, (angle - angles.back()) / (angles.front() + 2 * pi - angles.back())};
}

}  // namespace

FileSource::FileSource(Options options, const Grid& grid) : options_(std::move(options)) {
  for (const int axis : {axis_r, axis_z})
    centres_[axis] = {grid.centre(axis, 0), grid.centre(axis, grid.cells(axis) - 1)};
}

Bracket FileSource::locate(int axis, const Nodes& nodes, double position) const {
  if (axis == axis_theta) return round_the_circle(nodes, position);
  Bracket bracket = clamped(nodes.positions, position);
  const double inside = std::clamp(position, centres_[axis].low, centres_[axis].high);
  bracket.covered = reaches(nodes.reach, std::min(position, inside), std::max(position, inside));
  return bracket;
}

void FileSource::require_radians(double least, double most) const {
  if (most - least <= 2 * pi + 1e-3 && std::max(-least, most) <= 4 * pi) return;
  throw input_error(fmt::format("theta in {} runs from {} to {}; give angles in radians, not degrees",
                                options_.file, least, most));
}

std::string FileSource::past_the_data(int axis, const Interval& reach, const std::string& where) const {
  return fmt::format(
      "the grid reaches past the data in {}, which cover {} from {:.7g} to {:.7g}{}; shrink the grid, or add "
      "`outside: nearest` or `outside: NUMBER`",
      options_.file, axis_names[axis], reach.low, reach.high, where);
}

}  // namespace lantern::input
