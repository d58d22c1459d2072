#include "transport/drivers.hpp"

#include <cmath>

namespace lantern {
namespace {

/// Fields are watched at this many points along each axis, and this often in the time so far.
constexpr int most_points = 9, looks = 1000;
/// Of a field's largest value up to a little later, so that a pulse's tails do not count.
constexpr double least_event = 0.003, foresight = 1.1;
constexpr int looks_round = 128;

Lattice spread_over(const Grid& grid, const Field& field) {
  const auto along = [&](Axis axis) {
    const int count = field.varies_along(axis) ? std::min(grid.cells(axis), most_points) : 1;
    std::vector<double> places;
    for (int n = 0; n < count; ++n)
      places.push_back(grid.centre(axis, n * (grid.cells(axis) - 1) / std::max(count - 1, 1)));
    return places;
  };
  return {along(axis_r), along(axis_z), along(axis_theta)};
}

}  // namespace

Drivers::Drivers(const Problem& problem) {
  const auto watch = [&](const std::vector<std::optional<Field>>& fields, std::optional<Side> side) {
    for (const std::optional<Field>& field : fields) {
      if (!field || !field->depends_on_time()) continue;
      Lattice points = spread_over(problem.grid, *field);
      if (side) points.flatten(normal_axis(*side), problem.grid.beyond(*side));
      drivers_.push_back({*field, points});
    }
  };
  for (const Solid& solid : problem.solids)
    watch({solid.temperature, solid.emissivity, solid.conductance}, {});
  for (const Side side : all_sides) {
    for (const Patch& patch : problem.boundaries[side]) watch(patch.light.fields(), side);
  }
}

bool Drivers::has_event(double time, double size) const {
  const double end = time + size;
  const int parts = static_cast<int>(std::ceil(looks * size / end));
  return std::ranges::any_of(drivers_, [&](Driver driver) {
    double largest = 0, furthest = 0;
    const auto at = [&](double when) {
      driver.points.time = when;
      std::vector<double> values = driver.field.unchecked(driver.points);
      for (const double value : values) largest = std::max(largest, std::abs(value));
      return values;
    };
    const std::vector<double> first = at(time), last = at(end);
    for (int part = 1; part < parts; ++part) {
      const double share = 1.0 * part / parts;
      const std::vector<double> now = at(time + share * size);
      for (std::size_t n = 0; n < now.size(); ++n)
        furthest = std::max(furthest, std::abs(now[n] - std::lerp(first[n], last[n], share)));
    }
    for (int look = looks_round; look >= 0 && furthest > least_event * largest; --look)
      at(foresight * end * look / looks_round);
    return furthest > least_event * largest;
  });
}

}  // namespace lantern
