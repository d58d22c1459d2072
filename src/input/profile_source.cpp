// A field from profiles or a mesh, as a tree: stations in z, each with its own radii, each with its own
// angles.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "input/samples.hpp"

namespace lantern::input {
namespace {

/// The positions on one axis under every node of the level above.
struct Level {
  int axis;
  std::vector<double> positions{};
  std::vector<std::size_t> starts{};  // of each parent's positions, and one past the last
  std::vector<Interval> reaches{};

  Nodes nodes(std::size_t parent) const {
    return {std::span(positions).subspan(starts[parent], starts[parent + 1] - starts[parent]),
            reaches[parent]};
  }
};

/// Angles go all the way round if the gap that closes the circle is about as small as their others.
Interval reach_of_angles(std::span<const double> angles) {
  double widest = 0;
  for (std::size_t n = 1; n < angles.size(); ++n) widest = std::max(widest, angles[n] - angles[n - 1]);
  const bool closed = angles.front() + 2 * pi - angles.back() < 1.5 * widest;
  return {angles.front(), closed ? angles.front() + 2 * pi : angles.back()};
}

class ProfileSource final : public FileSource {
 public:
  ProfileSource(const Samples& samples, const Options& options, const Grid& grid)
      : FileSource(options, grid) {
    variation = samples.axes;
    for (const int axis : nesting) {
      if (variation[axis]) levels_.push_back({axis});
    }
    for (std::size_t n = 0; n < samples.all.size(); ++n) {
      const auto& position = samples.all[n].position;
      bool new_parent = n == 0;
      for (Level& level : levels_) {
        if (new_parent) level.starts.push_back(level.positions.size());
        new_parent =
            new_parent || &level == &levels_.back() || position[level.axis] != level.positions.back();
        if (new_parent) level.positions.push_back(position[level.axis]);
      }
      values_.push_back(samples.all[n].value);
    }
    for (Level& level : levels_) find_reaches(level, samples.crossings);
  }

  std::string explain_gap(const Lattice& point) const override {
    const std::array position{point.r[0], point.z[0], point.theta[0]};
    std::string where;
    std::size_t parent = 0;
    for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
      const Level& level = levels_[depth];
      const Bracket bracket = locate(level.axis, level.nodes(parent), position[level.axis]);
      if (!bracket.covered) return past_the_data(level.axis, level.reaches[parent], where);
      const std::size_t lower = level.starts[parent] + bracket.lower;
      parent =
          std::isnan(value_at(position, depth + 1, lower)) ? lower : level.starts[parent] + bracket.upper;
      where += fmt::format(" at {} = {:.7g}", axis_names[level.axis], level.positions[parent]);
    }
    return "the value is not finite; check `scale`";
  }

 private:
  std::vector<double> evaluate(const Lattice& points) const override {
    return each_point(points,
                      [&](const std::array<double, 3>& position) { return value_at(position, 0, 0); });
  }

  void find_reaches(Level& level, const std::vector<double>& crossings) {
    level.starts.push_back(level.positions.size());
    level.reaches.resize(level.starts.size() - 1);
    for (std::size_t parent = 0; parent < level.reaches.size(); ++parent) {
      const auto positions = level.nodes(parent).positions;
      Interval& reach = level.reaches[parent];
      reach = level.axis == axis_theta ? reach_of_angles(positions)
                                       : Interval{positions.front(), positions.back()};
      if (level.axis != axis_r) continue;
      // A traverse that crosses the axis covers it, with or without a point there.
      const double z = variation[axis_z] ? levels_[0].positions[parent] : 0;
      if (std::ranges::binary_search(crossings, z)) reach.low = 0;
    }
  }

  double value_at(const std::array<double, 3>& position, std::size_t depth, std::size_t node) const {
    if (depth == levels_.size()) return values_[node];
    const Level& level = levels_[depth];
    return resolve(locate(level.axis, level.nodes(node), position[level.axis]), [&](std::size_t child) {
      return value_at(position, depth + 1, level.starts[node] + child);
    });
  }

  std::vector<Level> levels_;
  std::vector<double> values_;
};

/// The part of the grid's radii that one station spans, and its widest step there.
struct Station {
  double low, high, step = 0;
  std::size_t radii = 1;
};

std::vector<Station> stations_of(const Samples& samples, const Grid& grid) {
  std::vector<Station> stations;
  for (std::size_t n = 0; n < samples.all.size(); ++n) {
    const auto [radius, z, theta] = samples.all[n].position;
    const double r = std::clamp(radius, grid.faces[axis_r].front(), grid.faces[axis_r].back());
    if (n == 0 || z != samples.all[n - 1].position[axis_z]) {
      stations.push_back(
          {std::ranges::binary_search(samples.crossings, z) ? grid.faces[axis_r].front() : r, r});
    } else if (radius != samples.all[n - 1].position[axis_r]) {
      Station& station = stations.back();
      station = {station.low, r, std::max(station.step, r - station.high), station.radii + 1};
    }
  }
  return stations;
}

}  // namespace

bool lie_on_profiles(const Samples& samples, const Grid& grid) {
  if (samples.axes.count() == 1) return true;
  if (samples.axes[axis_theta]) {
    // The rings of a mesh or a traverse share their angles.
    std::size_t rings = 0;
    for (std::size_t n = 0; n < samples.all.size(); ++n) {
      const auto &position = samples.all[n].position,
                 &before = samples.all[n - std::min<std::size_t>(n, 1)].position;
      rings += static_cast<int>(n == 0 || position[axis_r] != before[axis_r] ||
                                position[axis_z] != before[axis_z]);
    }
    std::set<double> angles;
    for (const Sample& sample : samples.all) {
      angles.insert(sample.position[axis_theta]);
      if (angles.size() > 2 * samples.all.size() / rings + 2) return false;
    }
  }
  if (!samples.axes[axis_r] || !samples.axes[axis_z]) return true;

  // Measured profiles widen or narrow along z. Stations that only happen to share a height, as in rounded
  // or refined meshes, keep falling short of their neighbours.
  const std::vector<Station> stations = stations_of(samples, grid);
  const double width =
      std::ranges::max(stations, {}, &Station::high).high - std::ranges::min(stations, {}, &Station::low).low;
  double wander = 0;
  int notches = 0;
  for (std::size_t n = 1; n < stations.size(); ++n) {
    const Station &before = stations[n - 1], &here = stations[n],
                  &after = stations[std::min(n + 1, stations.size() - 1)];
    wander += std::abs(here.low - before.low) + std::abs(here.high - before.high);
    const double shortfall =
        std::max(here.low - std::max(before.low, after.low), std::min(before.high, after.high) - here.high);
    notches +=
        static_cast<int>(shortfall > 0.02 * width || here.step > 4 * std::max(before.step, after.step));
  }
  const auto lone = std::ranges::count(stations, 1, &Station::radii);
  const bool one_line = std::ranges::all_of(samples.all, [&](const Sample& sample) {
    return sample.position[axis_r] == samples.all[0].position[axis_r];
  });
  return one_line || (2 * lone <= std::ssize(stations) && wander <= 2.5 * width && notches < 5);
}

std::shared_ptr<FileSource> profile_source(const Samples& samples, const FileSource::Options& options,
                                           const Grid& grid) {
  return std::make_shared<ProfileSource>(samples, options, grid);
}

}  // namespace lantern::input
