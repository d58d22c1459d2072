// Scattered rows as a tree: stations in z, each with its own radii, each with its own angles.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "input/file_sources.hpp"

namespace lantern::input {
namespace {

constexpr std::array<int, 3> nesting{axis_z, axis_r, axis_theta};

struct Row {
  std::array<double, 3> position;  // in the order of `nesting`
  double value;
};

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

class CsvSource final : public FileSource {
 public:
  CsvSource(Columns columns, const Options& options, const Grid& grid) : FileSource(options, grid) {
    for (const int axis : nesting) {
      variation[axis] = !columns[axis].empty();
      if (variation[axis]) levels_.push_back({axis});
    }
    std::vector<Row> rows = gather(std::move(columns));
    const bool line = levels_.size() == 1 && variation[axis_z];
    if (line && std::ranges::is_sorted(rows, std::greater(), &Row::position)) std::ranges::reverse(rows);
    const bool ordered = std::ranges::is_sorted(rows, {}, &Row::position);
    // Values take part in the order, so that a mean does not depend on the order of the rows.
    if (!line || !ordered) {
      std::ranges::sort(rows, {}, [](const Row& row) { return std::tie(row.position, row.value); });
    }
    if (line) arrange_jumps(rows, ordered);
    build(rows, line);
  }

  std::vector<double> evaluate(const Lattice& points) const override {
    std::vector<double> values(points.size());
    const std::size_t length = points.z.size();
#pragma omp parallel for if (values.size() >= threaded_points)
    for (std::size_t n = 0; n < values.size(); ++n) {
      const std::size_t row = n / length;
      values[n] = value_at(
          {points.r[row % points.r.size()], points.z[n % length], points.theta[row / points.r.size()]}, 0, 0);
    }
    return values;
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
    return "the scaled value is not finite; check `scale`";
  }

 private:
  std::vector<Row> gather(Columns columns) {
    double first_angle = 0;
    if (variation[axis_theta]) {
      const auto [least, most] = std::ranges::minmax(columns[axis_theta]);
      require_radians(least, most);
      first_angle = least;
    }
    std::vector<Row> rows(columns.back().size());
    for (std::size_t n = 0; n < rows.size(); ++n) {
      const auto coordinate = [&](int axis) { return variation[axis] ? columns[axis][n] : 0.0; };
      const double r = coordinate(axis_r);
      double theta = coordinate(axis_theta);
      if (r < 0) crossings_.push_back(coordinate(axis_z));
      if (r < 0 && variation[axis_theta]) theta += theta < first_angle + pi ? pi : -pi;
      rows[n] = {{coordinate(axis_z), std::abs(r), theta}, options_.scale * columns.back()[n]};
    }
    std::ranges::sort(crossings_);
    return rows;
  }

  /// A table in order says which side of a jump is which. In a shuffled one each value joins its nearer
  /// neighbour.
  void arrange_jumps(std::vector<Row>& rows, bool ordered) const {
    const auto same = [](const Row& a, const Row& b) {
      return a.position == b.position && a.value == b.value;
    };
    rows.erase(std::unique(rows.begin(), rows.end(), same), rows.end());
    for (std::size_t n = 0; n + 1 < rows.size(); ++n) {
      if (rows[n].position != rows[n + 1].position) continue;
      const double z = rows[n].position[0];
      if (n + 2 < rows.size() && rows[n + 2].position == rows[n].position) {
        throw input_error(
            fmt::format("{} has more than two values at z = {}; a jump takes two, and a column of "
                        "radii must be named r or given in `columns`",
                        options_.file, z));
      }
      if (ordered) continue;
      const bool between = n > 0 && n + 2 < rows.size();
      const bool another_follows = n + 3 < rows.size() && rows[n + 2].position == rows[n + 3].position;
      if (!between || another_follows || rows[n - 1].value == rows[n + 2].value) {
        throw input_error(fmt::format(
            "the direction of the jump at z = {} in {} is unclear; sort the rows by z", z, options_.file));
      }
      if (rows[n - 1].value > rows[n + 2].value) std::swap(rows[n], rows[n + 1]);
    }
  }

  void build(const std::vector<Row>& rows, bool keep_repeats) {
    std::size_t repeats = 0;
    for (std::size_t n = 0; n < rows.size(); ++n) {
      bool new_parent = n == 0;
      for (Level& level : levels_) {
        const std::size_t slot = std::ranges::find(nesting, level.axis) - nesting.begin();
        if (new_parent) level.starts.push_back(level.positions.size());
        new_parent = new_parent || keep_repeats || rows[n].position[slot] != rows[n - 1].position[slot];
        if (new_parent) level.positions.push_back(rows[n].position[slot]);
      }
      if (new_parent) {
        values_.push_back(rows[n].value);
        repeats = 1;
      } else {
        values_.back() += (rows[n].value - values_.back()) / static_cast<double>(++repeats);
      }
    }
    for (Level& level : levels_) find_reaches(level);
  }

  void find_reaches(Level& level) {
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
      if (std::ranges::binary_search(crossings_, z)) reach.low = 0;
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
  std::vector<double> crossings_;  // z of the rows with negative radii
};

}  // namespace

std::shared_ptr<Field::Source> csv_source(Columns columns, const FileSource::Options& options,
                                          const Grid& grid) {
  return std::make_shared<CsvSource>(std::move(columns), options, grid);
}

}  // namespace lantern::input
