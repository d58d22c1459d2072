#include "input/interpolation.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace lantern::input {
namespace {

/// Allows for coordinates that were rounded to single precision or six digits.
bool overlaps(const Interval& reach, double low, double high) {
  const double width = reach.high - reach.low, size = std::max(-reach.low, reach.high);
  const double slack = 1e-6 * width + 1e-7 * size + std::min(5e-6 * size, 1e-3 * width);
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
  if (nodes.reach.high - nodes.reach.low < 2 * pi * (1 - 1e-6)) {
    angle = turned_to_follow(0.5 * (nodes.reach.low + nodes.reach.high) - pi, angle);
    Bracket bracket = clamped(angles, angle);
    bracket.covered = overlaps(nodes.reach, angle, angle);
    return bracket;
  }
  angle = turned_to_follow(angles.front(), angle);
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
  bracket.covered = reaches(axis, nodes.reach, position);
  return bracket;
}

bool FileSource::reaches(int axis, const Interval& reach, double position) const {
  const double inside = std::clamp(position, centres_[axis].low, centres_[axis].high);
  return overlaps(reach, std::min(position, inside), std::max(position, inside));
}

std::string FileSource::past_the_data(int axis, const Interval& reach, const std::string& where) const {
  return fmt::format("the grid reaches past the data in {}, which cover {}{}; {}", options_.file,
                     span_text(axis_names[axis], reach), where, mend_the_gap);
}

std::string span_text(std::string_view name, const Interval& span) {
  const bool round_off = std::abs(span.low) < 1e-15 * span.high && name != "values";
  return fmt::format("{} from {:.7g} to {:.7g}", name, round_off ? 0 : span.low, span.high);
}

void require_radians(const Interval& angles, const std::string& file) {
  if (angles.high - angles.low <= 2 * pi + 1e-3 && std::max(-angles.low, angles.high) <= 4 * pi) return;
  throw input_error(fmt::format(
      "{} has {}; give angles in radians, not degrees, or add columns: {{theta: {{scale: pi/180}}}}", file,
      span_text("theta", angles)));
}

}  // namespace lantern::input
