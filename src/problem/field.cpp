#include "problem/field.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "grid/box.hpp"
#include "problem/source.hpp"

namespace lantern {
namespace config {

std::string Range::text() const {
  const Range any;
  if (low == any.low) return high == any.high ? "finite" : fmt::format("at most {}", high);
  const std::string from = fmt::format("{} {}", excludes_low ? "above" : "at least", low);
  return high == any.high ? from : fmt::format("{} and at most {}", from, high);
}

std::string Range::complaint(double value) const {
  return fmt::format("{}{} is not allowed; make it {}{}{}",
                     value < 0 && low == 0 ? "the negative value " : "", value, text(),
                     advice.empty() ? "" : ", as ", advice);
}

}  // namespace config

namespace {

/// `points` with one point left on each axis that is not in `variation`.
Lattice reduced(const Lattice& points, config::Variation variation) {
  Lattice fewer = points;
  if (!variation[axis_r]) fewer.r.resize(1);
  if (!variation[axis_z]) fewer.z.resize(1);
  if (!variation[axis_theta]) fewer.theta.resize(1);
  return fewer;
}

/// Repeats values on the lattice `fewer` along the axes where it has one point.
std::vector<double> broadcast(std::vector<double> values, const Lattice& fewer, const Lattice& points) {
  if (values.size() == points.size()) return values;
  std::vector<double> all;
  all.reserve(points.size());
  for (std::size_t k = 0; k < points.theta.size(); ++k) {
    for (std::size_t i = 0; i < points.r.size(); ++i) {
      const double* row =
          &values[(k % fewer.theta.size() * fewer.r.size() + i % fewer.r.size()) * fewer.z.size()];
      if (fewer.z.size() == 1) {
        all.insert(all.end(), points.z.size(), *row);
      } else {
        all.insert(all.end(), row, row + points.z.size());
      }
    }
  }
  return all;
}

Error bad_value(const Field::Source& source, const Lattice& points, std::size_t n, double value) {
  const std::size_t row = n / points.z.size();
  const Lattice point{{points.r[row % points.r.size()]},
                      {points.z[n % points.z.size()]},
                      {points.theta[row / points.r.size()]},
                      points.time};
  std::string place =
      fmt::format("r = {:.6g}, z = {:.6g}, theta = {:.6g}", point.r[0], point.z[0], point.theta[0]);
  if (source.variation[config::with_time]) place += fmt::format(", t = {:.6g}", point.time);
  return input_error(
      fmt::format("{}: at {}: {}", source.label, place,
                  std::isfinite(value) ? source.range.complaint(value) : source.explain_gap(point)));
}

}  // namespace

Field::Field(double value) : value_(value) {}
Field::Field(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

std::vector<double> Field::sample(const Lattice& points, std::span<const char> used) const {
  if (!source_ || points.size() == 0) {
    std::vector<double> uniform(points.size(), value_);
    return uniform;
  }
  const Lattice fewer = reduced(points, source_->variation);
  auto values = broadcast(source_->evaluate(fewer), fewer, points);
  const config::Range range = source_->range;
  for (std::size_t n = 0; n < values.size(); ++n) {
    if (!range.holds(values[n]) && (used.empty() || used[n] != 0))
      throw bad_value(*source_, points, n, values[n]);
  }
  return values;
}

std::optional<double> Field::constant() const { return source_ ? std::nullopt : std::optional(value_); }

bool Field::depends_on_time() const { return source_ && source_->variation[config::with_time]; }

}  // namespace lantern
