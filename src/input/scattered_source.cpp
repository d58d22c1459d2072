// A field from points that lie anywhere in a volume, on a plane or on a cylinder's wall.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "input/delaunay.hpp"
#include "input/samples.hpp"

namespace lantern::input {
namespace {

using Position = std::array<double, 3>;

constexpr double facet_depth = 0.01;  // of the radius: a wall of 24 flat faces or more lies within it
constexpr double askew =
    0.4;  // radians: a k-d tree is slow beside a plane of points that is square to its axes
constexpr double enough_across = 16;  // points; with fewer across the data, z is stretched to even them out

/// The linear function of r, z, theta, x and y that the whole table follows, or else zero. Interpolation
/// holds the edge value past the last points, and is linear in x and y only, so this is carried apart.
class Trend {
 public:
  Trend(const std::vector<Sample>& samples, double first_angle) : first_angle_(first_angle) {
    // Least squares on a few of the samples, by Gram-Schmidt. Terms that the others span are left out.
    std::vector<Terms> rows;
    std::vector<double> rest;
    for (std::size_t n = 0; n < samples.size(); n += samples.size() / 500 + 1) {
      rows.push_back(terms(samples[n].position));
      rest.push_back(samples[n].value);
    }
    std::vector<Terms> basis;
    const auto product = [&](const Terms& a, const auto& value_in) {
      double sum = 0;
      for (std::size_t n = 0; n < rows.size(); ++n) sum += dot(a, rows[n]) * value_in(n);
      return sum;
    };
    const auto inner = [&](const Terms& a, const Terms& b) {
      return product(a, [&](std::size_t n) { return dot(b, rows[n]); });
    };
    for (std::size_t term = 0; term < slopes_.size(); ++term) {
      Terms next{};
      next[term] = 1;
      const double before = inner(next, next);
      for (const Terms& earlier : basis) add(next, -inner(next, earlier) / inner(earlier, earlier), earlier);
      if (inner(next, next) <= 1e-10 * before) continue;
      add(slopes_,
          product(next, [&](std::size_t n) { return rest[n] - dot(slopes_, rows[n]); }) / inner(next, next),
          next);
      basis.push_back(next);
    }
    const auto [least, most] = std::ranges::minmax(samples, {}, &Sample::value);
    const double span = most.value - least.value;
    const auto strays = [&](const Sample& sample) {
      return std::abs(sample.value - at(sample.position)) > 1e-3 * span;
    };
    holds = samples.size() > basis.size() && span > 0 && std::ranges::none_of(samples, strays);
  }

  double at(const Position& position) const { return dot(slopes_, terms(position)); }

  bool holds = false;

 private:
  using Terms = std::array<double, 6>;

  Terms terms(const Position& position) const {
    const auto [r, z, theta] = position;
    return {1, z, r, r * std::cos(theta), r * std::sin(theta), turned_to_follow(first_angle_, theta)};
  }
  static double dot(const Terms& a, const Terms& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }
  static void add(Terms& sum, double factor, const Terms& more) {
    for (std::size_t n = 0; n < sum.size(); ++n) sum[n] += factor * more[n];
  }

  double first_angle_;
  Terms slopes_{};
};

class ScatteredSource final : public FileSource {
 public:
  ScatteredSource(Samples samples, const Options& options, const Grid& grid)
      : FileSource(options, grid), samples_(std::move(samples.all)) {
    variation = spans_ = samples.axes;
    for (const int axis : {axis_r, axis_z}) {
      const auto [least, most] =
          std::ranges::minmax(samples_, {}, [&](const Sample& sample) { return sample.position[axis]; });
      reach_[axis] = {least.position[axis], most.position[axis]};
    }
    const auto [inner, outer] = reach_[axis_r];
    radius_ = variation[axis_r] ? outer : grid.faces[axis_r].back();
    if (reach_[axis_z].high - reach_[axis_z].low <= 1e-5 * (outer - inner)) spans_.reset(axis_z);
    if (variation[axis_theta] && outer - inner <= facet_depth * outer) {
      spans_.reset(axis_r);
      reach_[axis_r].high *= 1 + facet_depth;
    }
    find_middle_angle(grid);
    trend_.emplace(samples_, first_angle_);
    triangulate();
  }

  std::vector<Neighbours> neighbours(std::size_t most) const {
    std::vector<Neighbours> pairs;
    for (std::size_t n = 0; n < samples_.size(); n += samples_.size() / most + 1) {
      const auto [other, coincide] = mesh_->neighbour(n);
      pairs.push_back({samples_[n], samples_[other % samples_.size()], coincide});
    }
    return pairs;
  }

  std::string explain_gap(const Lattice& /*point*/) const override {
    return fmt::format("the grid reaches past the points in {}, or into a hole among them; they have {}; {}",
                       options_.file, extent, mend_the_gap);
  }

  bool misses(const Lattice& points, std::span<const char> used) const override {
    const auto values =
        each_point(points, [&](const Position& position) { return value_at(position, false); });
    std::size_t wanted = 0, covered = 0;
    for (std::size_t n = 0; n < values.size(); ++n) {
      if (!used.empty() && used[n] == 0) continue;
      ++wanted;
      if (!std::isnan(values[n])) ++covered;
    }
    return 10 * covered < wanted;
  }

 private:
  /// An axisymmetric grid takes a thin wedge's field from the wedge, wherever that lies.
  void find_middle_angle(const Grid& grid) {
    double x = 0, y = 0, r = 0;
    for (std::size_t n = 0; n < samples_.size(); n += samples_.size() / 10'000 + 1) {
      const Position& at = samples_[n].position;
      const double weight = variation[axis_r] ? at[axis_r] : 1;
      x += weight * std::cos(at[axis_theta]);
      y += weight * std::sin(at[axis_theta]);
      r += weight;
    }
    first_angle_ = std::atan2(y, x) - pi;
    constexpr double thin = 0.98;  // the mean cosine over 40 degrees
    is_wedge_ = variation[axis_z] && grid.cells(axis_theta) == 1 && std::hypot(x, y) > thin * r;
  }

  /// Where a position lies in the space that is triangulated. A wall is unrolled.
  Point embedded(const Position& position) const {
    const auto [r, z, theta] = position;
    Point point{};
    int used = 0;
    if (spans_[axis_r]) point[used++] = spans_[axis_theta] ? r * std::cos(theta + askew) : r;
    if (spans_[axis_theta])
      point[used++] =
          spans_[axis_r] ? r * std::sin(theta + askew) : radius_ * turned_to_follow(first_angle_, theta);
    for (int n = 0; n < used; ++n) point[n] *= per_width_;
    if (spans_[axis_z]) point[used] = (z - reach_[axis_z].low) * per_height_;
    return point;
  }

  void triangulate() {
    std::vector<Point> points;
    points.reserve(samples_.size());
    for (const Sample& sample : samples_) points.push_back(embedded(sample.position));
    const int dimensions = static_cast<int>(spans_.count()),
              across = dimensions - static_cast<int>(spans_[axis_z]);
    double width = 0, height = spans_[axis_z] ? reach_[axis_z].high - reach_[axis_z].low : 0;
    for (int axis = 0; axis < across; ++axis) {
      const auto [least, most] =
          std::ranges::minmax(points, {}, [&](const Point& point) { return point[axis]; });
      width = std::max(width, most[axis] - least[axis]);
    }
    double stretch = 1;
    if (width > 0 && height > 0) {
      const double aspect = height / width,
                   cube = static_cast<double>(samples_.size()) / std::pow(enough_across, dimensions);
      stretch = cube <= 1 ? 1 / aspect : std::clamp(aspect, std::pow(cube, -1.0 / across), cube) / aspect;
    }
    const double size = std::max(width, stretch * height);
    per_width_ = size > 0 ? 1 / size : 1;
    per_height_ = stretch * per_width_;
    for (Point& point : points) {
      for (int axis = 0; axis < dimensions; ++axis) point[axis] *= axis < across ? per_width_ : per_height_;
    }
    if (spans_[axis_theta] && !spans_[axis_r]) {
      for (const double turn : {-2 * pi, 2 * pi}) {
        for (std::size_t n = 0; n < samples_.size(); ++n)
          points.push_back({points[n][0] + turn * radius_ * per_width_, points[n][1], 0});
      }
    }
    mesh_.emplace(std::move(points), dimensions);
  }

  std::vector<double> evaluate(const Lattice& points) const override {
    return each_point(points, [&](const Position& position) { return value_at(position, options_.nearest); });
  }

  double value_at(Position position, bool nearest) const {
    if (is_wedge_) position[axis_theta] = first_angle_ + pi;
    const double fallback = options_.outside.value_or(not_a_number),
                 turn = spans_[axis_r] && spans_[axis_theta] ? position[axis_theta] + askew : 0;
    Position inside = position;  // the centre of the cell next to a face or a ghost cell
    bool reached = true;
    for (const int axis : {axis_r, axis_z}) {
      inside[axis] = std::clamp(position[axis], centres_[axis].low, centres_[axis].high);
      if (variation[axis] && !spans_[axis]) reached = reached && reaches(axis, reach_[axis], position[axis]);
    }
    if (!nearest && (!reached || (mesh_->is_remote(embedded(position)) && inside == position)))
      return fallback;
    const Delaunay::Simplex simplex = mesh_->locate(embedded(position), turn);
    if (!simplex.covered && !nearest &&
        (inside == position || !mesh_->locate(embedded(inside), turn).covered))
      return fallback;

    double value = 0, drift = 0;
    Interval bounds{range.high, range.low};
    for (int n = 0; n < 4; ++n) {
      const Sample& sample = samples_[simplex.vertices[n] % samples_.size()];
      value += simplex.weights[n] * sample.value;
      bounds = {std::min(bounds.low, sample.value), std::max(bounds.high, sample.value)};
      if (trend_->holds) drift += simplex.weights[n] * (trend_->at(position) - trend_->at(sample.position));
    }
    value = std::clamp(value, bounds.low, bounds.high);
    return simplex.covered && reached && range.holds(value + drift) ? value + drift : value;
  }

  std::vector<Sample> samples_;
  Variation spans_;  // the axes along which the samples are spread
  std::array<Interval, 2> reach_{};
  double radius_ = 0, first_angle_ = 0, per_width_ = 1, per_height_ = 1;
  bool is_wedge_ = false;
  std::optional<Trend> trend_;
  std::optional<Delaunay> mesh_;
};

}  // namespace

std::shared_ptr<FileSource> scattered_source(Samples samples, const FileSource::Options& options,
                                             const Grid& grid, std::size_t most,
                                             std::vector<Neighbours>& pairs) {
  const auto source = std::make_shared<ScatteredSource>(std::move(samples), options, grid);
  pairs = source->neighbours(most);
  return source;
}

}  // namespace lantern::input
