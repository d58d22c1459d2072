// Finds what a table's rows are: profiles, a mesh or scattered points, with one value at each point.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/real.hpp"
#include "input/file_sources.hpp"
#include "input/samples.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

constexpr double printed_error = 1e-5;  // relative, of a number with six digits
constexpr std::size_t most_pairs = 1000;

/// Gives each cluster of coordinates that differ only by round-off one value. False if there is none.
bool snap(std::vector<Sample>& samples, int axis) {
  std::vector<double> sorted(samples.size());
  std::ranges::transform(samples, sorted.begin(),
                         [&](const Sample& sample) { return sample.position[axis]; });
  std::ranges::sort(sorted);
  const double tolerance = printed_error * std::max(-sorted.front(), sorted.back());
  std::vector<std::array<double, 3>> clusters;  // last, first and middle
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && sorted[last + 1] - sorted[last] <= tolerance) ++last;
    // The fine end of a graded mesh is as close, but not set apart from the rest.
    const double width = sorted[last] - sorted[first];
    const bool apart = width <= 10 * tolerance &&
                       (first == 0 || sorted[first] - sorted[first - 1] > 30 * width) &&
                       (last + 1 == sorted.size() || sorted[last + 1] - sorted[last] > 30 * width);
    if (width > 0 && apart) clusters.push_back({sorted[last], sorted[first], sorted[(first + last) / 2]});
  }
  for (Sample& sample : samples) {
    const auto found = std::ranges::lower_bound(clusters, sample.position[axis], {},
                                                [](const auto& cluster) { return cluster[0]; });
    if (found != clusters.end() && sample.position[axis] >= (*found)[1]) sample.position[axis] = (*found)[2];
  }
  return !clusters.empty();
}

/// Whether a mesh stops short of the grid's outer cells, but by no more than its cell centres would.
bool stops_half_a_cell_short(const Samples& samples, const Grid& grid) {
  if (!samples.axes[axis_r] || !samples.axes[axis_z]) return false;
  bool stops_short = false;
  for (const int axis : {axis_r, axis_z}) {
    for (const double sign : {-1.0, 1.0}) {
      double last = -huge, before_last = -huge;
      for (const Sample& sample : samples.all) {
        const double at = sign * sample.position[axis];
        if (at != last) before_last = std::max(before_last, std::min(at, last));
        last = std::max(last, at);
      }
      const double gap = sign * grid.centre(axis, sign < 0 ? 0 : grid.cells(axis) - 1) - last;
      if (gap <= 1e-6 * grid.extent(axis)) continue;
      if (before_last == -huge || gap > 0.51 * (last - before_last)) return false;
      stops_short = true;
    }
  }
  return stops_short;
}

/// How a column changes between neighbours, against how it varies over the table.
struct Scatter {
  double roughness = 0;  // near 0 for a smooth function of position, and 1 for no function of it
  double kurtosis = 0;   // 1.8 for values that are spread evenly, as a coordinate's are
  bool counts_rows = false;

  explicit Scatter(const std::vector<std::array<double, 2>>& pairs) {
    const auto count = static_cast<double>(pairs.size());
    double mean = 0, variance = 0;
    std::set<double> whole;
    for (const auto& [first, second] : pairs) mean += first / count;
    for (const auto& [first, second] : pairs) {
      variance += std::pow(first - mean, 2) / count;
      kurtosis += std::pow(first - mean, 4) / count;
      roughness += std::pow(first - second, 2) / (2 * count);
      if (first == std::rint(first)) whole.insert(first);
    }
    roughness /= variance;
    kurtosis /= variance * variance;
    counts_rows = whole.size() == pairs.size();
  }
};

bool names_a_coordinate(const std::string& title) {
  constexpr std::string_view names =
      " x y z r radius radial height axial angle azimuth phi theta time x-coordinate y-coordinate "
      "z-coordinate points:0 points:1 points:2 ";
  return names.find(' ' + lower_case(trim(title.substr(0, title.find_first_of("([")))) + ' ') !=
         std::string::npos;
}

class Layout {
 public:
  Layout(Table table, const std::vector<Column>& columns, const FileSource::Options& options,
         const Grid& grid)
      : table_(std::move(table)), options_(options), grid_(grid) {
    for (std::size_t n = 0; n < columns.size(); ++n) {
      if (table_.columns[n].empty()) continue;
      for (double& number : table_.columns[n]) number = columns[n].scale * number + columns[n].offset;
      const auto [least, most] = std::ranges::minmax(table_.columns[n]);
      if (!std::isfinite(most - least))
        throw input_error(fmt::format("{} in {} is too large once scaled; check `scale`",
                                      shown(columns[n].name), table_.name));
      if (n == axis_theta) require_radians({least, most}, table_.name);
      if (n + 1 == columns.size()) {
        values_ = {least, most};
      } else {
        extent_ += (extent_.empty() ? "" : ", ") + span_text(columns[n].axis, {least, most});
      }
    }
  }

  std::shared_ptr<FileSource> source() {
    const std::size_t rows = table_.starts.size();
    const bool cartesian = !table_.columns[column_x].empty();
    Samples samples = cartesian ? from_cartesian() : from_cylindrical();
    table_.columns.clear();
    std::vector<Neighbours> pairs;
    std::shared_ptr<FileSource> source;
    if (auto profiles = cartesian && samples.axes[axis_theta] ? std::nullopt : as_profiles(samples)) {
      if (samples.axes.count() == 1) pairs = along_line(std::move(samples.all));
      source = profile_source(*profiles, options_, grid_);
    } else {
      for (Sample& sample : samples.all) {
        if (samples.axes[axis_r] && sample.position[axis_r] == 0) sample.position[axis_theta] = 0;
      }
      sort(samples);
      merge(samples);
      source = scattered_source(std::move(samples), options_, grid_, most_pairs, pairs);
    }
    require_no_other_coordinate(pairs);
    source->extent = extent_;
    source->table_points = rows;
    source->contents = fmt::format("{} rows, {}", rows, span_text("values", values_));
    return source;
  }

 private:
  static constexpr int column_x = 3, column_y = 4;

  double entry(int column, std::size_t row) const {
    return table_.columns[column].empty() ? 0 : table_.columns[column][row];
  }

  Samples from_cylindrical() const {
    Samples samples{std::vector<Sample>(table_.starts.size()), {}};
    for (const int axis : nesting) samples.axes[axis] = !table_.columns[axis].empty();
    const double first_angle = samples.axes[axis_theta] ? std::ranges::min(table_.columns[axis_theta]) : 0;
    for (std::uint32_t n = 0; n < samples.all.size(); ++n) {
      const double r = entry(axis_r, n);
      double theta = entry(axis_theta, n);
      if (r < 0 && samples.axes[axis_theta]) theta += theta < first_angle + pi ? pi : -pi;
      samples.all[n] = {.position = {std::abs(r), entry(axis_z, n), theta},
                        .value = table_.columns.back()[n],
                        .row = n,
                        .folded = r < 0};
    }
    return samples;
  }

  /// Points on a line along the axis are a profile in z, and points on a half-plane from it a field of r and
  /// z.
  Samples from_cartesian() const {
    Samples samples = from_cylindrical();
    const std::vector<double>&x = table_.columns[column_x], &y = table_.columns[column_y];
    Sample* furthest = samples.all.data();
    for (Sample& sample : samples.all) {
      sample.position[axis_r] = std::hypot(x[sample.row], y[sample.row]);
      sample.position[axis_theta] = std::atan2(y[sample.row], x[sample.row]);
      if (sample.position[axis_r] > furthest->position[axis_r]) furthest = &sample;
    }
    const double radius = furthest->position[axis_r], x0 = x[furthest->row], y0 = y[furthest->row];
    const double slack = 2 * printed_error * std::max(radius, 1e-3 * grid_.faces[axis_r].back());
    bool line = samples.axes[axis_z], plane = true, crosses = false;
    for (std::size_t n = 0; n < x.size(); ++n) {
      line = line && std::abs(x[n] - x0) + std::abs(y[n] - y0) <= slack;
      plane = plane && std::abs(x[n] * y0 - y[n] * x0) <= slack * radius;
      crosses = crosses || x[n] * x0 + y[n] * y0 < -slack * radius;
    }
    if (!line && plane && crosses) {
      throw input_error(
          fmt::format("the points in {} lie on one plane across the axis; to fold its halves into an "
                      "axisymmetric field, name the column that runs across it as r, in `columns`",
                      table_.name));
    }
    samples.axes.set(axis_r, !line).set(axis_theta, !line && !plane);
    for (Sample& sample : samples.all) {
      for (const int axis : nesting) sample.position[axis] *= static_cast<double>(samples.axes[axis]);
    }
    return samples;
  }

  /// Values take part in the order, so that nothing depends on the order of the rows.
  static void sort(Samples& samples) {
    std::ranges::sort(samples.all, {}, [](const Sample& sample) {
      return std::tuple_cat(sample.place(), std::tie(sample.folded, sample.value));
    });
  }

  bool differ(const Sample& a, const Sample& b) const {
    return std::abs(a.value - b.value) >
           std::max(printed_error * std::abs(a.value), 1e-4 * (values_.high - values_.low));
  }
  bool clash(const Sample& a, const Sample& b) const {
    return a.place() == b.place() && a.folded == b.folded && differ(a, b);
  }

  std::optional<Samples> as_profiles(const Samples& written) const {
    Samples samples = written;
    bool snapped = false;
    for (const int axis : nesting) snapped |= samples.axes[axis] && snap(samples.all, axis);
    const bool line = samples.axes == Variation().set(axis_z);
    if (line && std::ranges::is_sorted(samples.all, std::greater(), &Sample::place))
      std::ranges::reverse(samples.all);
    const bool ordered = line && std::ranges::is_sorted(samples.all, {}, &Sample::place);
    if (!ordered) sort(samples);

    // A few close rows with different values are a steep step, which the table means as it is written.
    std::size_t clashes = 0;
    for (std::size_t n = 1; n < samples.all.size(); ++n)
      clashes += static_cast<int>(clash(samples.all[n - 1], samples.all[n]));
    if (snapped && clashes > 0 && 5 * clashes < 2 * samples.all.size()) {
      Samples unsnapped = written;
      if (ordered) std::ranges::stable_sort(unsnapped.all, {}, &Sample::place);
      if (!ordered) sort(unsnapped);
      if (!ordered || std::ranges::is_sorted(written.all, {}, &Sample::place)) samples = std::move(unsnapped);
    }
    for (const Sample& sample : samples.all) {
      if (sample.folded && (samples.crossings.empty() || samples.crossings.back() != sample.position[axis_z]))
        samples.crossings.push_back(sample.position[axis_z]);
    }
    if (!lie_on_profiles(samples, grid_)) return std::nullopt;
    // Scattered points hold a little way past their edge, and profiles do not.
    const bool must_cover = !options_.nearest && !options_.outside && samples.crossings.empty();
    if (must_cover && stops_half_a_cell_short(samples, grid_)) return std::nullopt;
    line ? arrange_jumps(samples.all, ordered) : merge(samples);
    return samples;
  }

  /// Averages the two sides of a traverse across the axis, with the odd point of it that was measured twice.
  void merge(Samples& samples) const {
    std::vector<Sample>& all = samples.all;
    for (std::size_t first = 0, end = 1; first < all.size(); first = end++) {
      std::size_t clashes = 0, last = 0;
      for (; end < all.size() && all[end].position[axis_z] == all[first].position[axis_z]; ++end) {
        if (!clash(all[end - 1], all[end])) continue;
        ++clashes;
        last = end;
      }
      if (clashes > 0 && (5 * clashes > end - first ||
                          !std::ranges::binary_search(samples.crossings, all[first].position[axis_z])))
        throw two_values(all[last - 1], all[last]);
    }
    std::size_t kept = 0;
    for (std::size_t n = 0, repeats = 0; n < all.size(); ++n) {
      if (kept == 0 || all[n].place() != all[kept - 1].place()) {
        all[kept++] = all[n];
        repeats = 0;
      }
      all[kept - 1].value += (all[n].value - all[kept - 1].value) / static_cast<double>(++repeats);
    }
    all.resize(kept);
  }

  /// A table in order says which side of a jump is which. In a shuffled one each value joins its nearer
  /// neighbour.
  void arrange_jumps(std::vector<Sample>& rows, bool ordered) const {
    const auto repeated = [&](std::size_t n) {
      return n + 1 < rows.size() && rows[n].place() == rows[n + 1].place();
    };
    const auto same = [](const Sample& a, const Sample& b) {
      return a.place() == b.place() && a.value == b.value;
    };
    rows.erase(std::unique(rows.begin(), rows.end(), same), rows.end());
    std::size_t jumps = 0;
    for (std::size_t n = 0; n < rows.size(); ++n) jumps += static_cast<int>(repeated(n));
    for (std::size_t n = 0; n < rows.size(); ++n) {
      if (!repeated(n)) continue;
      // Even a staircase has one value at each of its ends.
      if (repeated(n + 1) || (2 * jumps + 2 > rows.size() && differ(rows[n], rows[n + 1])))
        throw two_values(rows[n], rows[n + 1]);
      if (ordered || !differ(rows[n], rows[n + 1])) continue;
      if (n == 0 || n + 2 == rows.size() || repeated(n + 2) || rows[n - 1].value == rows[n + 2].value) {
        if (!table_.unused.empty())
          throw two_values(rows[n], rows[n + 1], ", or if this is a jump, sort the rows by z");
        throw input_error(
            fmt::format("the direction of the jump at z = {} in {} is unclear; sort the rows by z",
                        rows[n].position[axis_z], table_.name));
      }
      if (rows[n - 1].value > rows[n + 2].value) std::swap(rows[n], rows[n + 1]);
    }
  }

  Error two_values(const Sample& a, const Sample& b, std::string_view more = "") const {
    std::vector<std::string> apart;
    for (const auto& [place, title] : table_.unused) {
      if (table_.cell(a.row, place) != table_.cell(b.row, place))
        apart.insert(names_a_coordinate(title) ? apart.begin() : apart.end(), shown(title));
    }
    return input_error(fmt::format(
        "{}: lines {} and {} give one point two values, {:.7g} and {:.7g}{}{}", table_.name,
        table_.line(std::min(a.row, b.row)), table_.line(std::max(a.row, b.row)), a.value, b.value,
        apart.empty() ? "; keep one, or write the coordinates with more digits"
                      : ", and differ in " + listed(apart) +
                            "; name a coordinate in `columns`, or keep the rows of one time or case",
        more));
  }

  static std::vector<Neighbours> along_line(std::vector<Sample> samples) {
    std::ranges::sort(samples, {}, [](const Sample& sample) {
      return std::tuple(sample.folded, sample.place(), sample.row);
    });
    std::vector<Neighbours> pairs;
    for (std::size_t n = 1; n < samples.size(); n += samples.size() / most_pairs + 1) {
      if (samples[n - 1].folded == samples[n].folded) pairs.push_back({samples[n - 1], samples[n]});
    }
    return pairs;
  }

  /// Without one of its coordinates a scattered table repeats no point, but its values leap from each point
  /// to the next, and so does that column.
  void require_no_other_coordinate(const std::vector<Neighbours>& pairs) const {
    const auto doubled = [&](const Neighbours& pair) {
      return pair.coincide && differ(pair.first, pair.second);
    };
    if (4 * std::ranges::count_if(pairs, doubled) > std::ssize(pairs)) {
      const Neighbours& pair = *std::ranges::find_if(pairs, doubled);
      throw two_values(pair.first, pair.second);
    }
    std::vector<std::array<double, 2>> numbers;
    for (const Neighbours& pair : pairs) numbers.push_back({pair.first.value, pair.second.value});
    const double roughness = Scatter(numbers).roughness;
    for (const auto& [place, title] : table_.unused) {
      const bool named = names_a_coordinate(title);
      if (!(named ? pairs.size() >= 8 && roughness > 0.02 : pairs.size() >= 50 && roughness > 0.1)) continue;
      const auto number = [&, at = place](const Sample& sample) {
        const std::string_view cell = table_.cell(sample.row, at);
        return parse_number(cell, cell.find(',') != std::string::npos ? ',' : '.').value_or(std::nan(""));
      };
      std::ranges::transform(pairs, numbers.begin(), [&](const Neighbours& pair) {
        return std::array{number(pair.first), number(pair.second)};
      });
      const Scatter other(numbers);
      if (named ? other.roughness > 0.3 && other.kurtosis < 4
                : other.roughness > 0.6 && other.kurtosis < 2.2 && !other.counts_rows) {
        throw input_error(fmt::format(
            "{}: the values leap between neighbouring points, and so does the column {}; if it is a "
            "coordinate, name it in `columns`, and otherwise keep the rows of one time or case, or delete it",
            table_.name, shown(title)));
      }
    }
  }

  Table table_;
  const FileSource::Options& options_;
  const Grid& grid_;
  Interval values_{};
  std::string extent_;
};

}  // namespace

std::shared_ptr<FileSource> csv_source(const std::vector<Column>& columns, const FileSource::Options& options,
                                       const Grid& grid) {
  return Layout(read_csv(options.file, columns), columns, options, grid).source();
}

}  // namespace lantern::input
