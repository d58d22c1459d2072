#include "problem/field.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/error.hpp"

namespace lantern {

std::string Field::Range::text() const {
  const Range any;
  if (low == any.low) return high == any.high ? "finite" : fmt::format("at most {}", high);
  const std::string from = fmt::format("{} {}", excludes_low ? "above" : "at least", low);
  return high == any.high ? from : fmt::format("{} and at most {}", from, high);
}

std::string Field::Range::complaint(double value) const {
  return fmt::format("{}{} is not allowed; make it {}{}{}",
                     value < 0 && low == 0 ? "the negative value " : "", value, text(),
                     advice.empty() ? "" : ", as ", advice);
}

std::vector<double> Field::Source::values(const Lattice& points) const {
  Lattice fewer = points;
  if (!variation[axis_r]) fewer.r.resize(1);
  if (!variation[axis_z]) fewer.z.resize(1);
  if (!variation[axis_theta]) fewer.theta.resize(1);
  std::vector<double> values = evaluate(fewer);
  if (values.size() == points.size()) return values;
  std::vector<double> all;
  all.reserve(points.size());
  for (std::size_t k = 0; k < points.theta.size(); ++k) {
    for (std::size_t i = 0; i < points.r.size(); ++i) {
      const double* row = &values[row_start(points, i, k)];
      if (fewer.z.size() == 1) {
        all.insert(all.end(), points.z.size(), *row);
      } else {
        all.insert(all.end(), row, row + points.z.size());
      }
    }
  }
  return all;
}

std::vector<double> Field::unchecked(const Lattice& points) const {
  return source_ && points.size() > 0 ? source_->values(points) : std::vector(points.size(), value_);
}

std::vector<double> Field::sample(const Lattice& points, std::span<const char> used) const {
  std::vector<double> values = unchecked(points);
  if (!source_) return values;
  const Range range = source_->range;
  for (std::size_t n = 0; n < values.size(); ++n) {
    if (range.holds(values[n]) || (!used.empty() && used[n] == 0)) continue;
    const Lattice point = points.point(n);
    throw input_error(fmt::format(
        "{}: at r = {:.6g}, z = {:.6g}, theta = {:.6g}{}: {}", source_->label, point.r[0], point.z[0],
        point.theta[0], depends_on_time() ? fmt::format(", t = {:.6g}", point.time) : "",
        std::isfinite(values[n]) ? range.complaint(values[n]) : source_->explain_gap(point)));
  }
  return values;
}

std::size_t Field::table_points() const { return source_ ? source_->table_points : 0; }

bool Field::varies_along(int axis) const { return source_ && source_->variation[axis]; }

std::vector<char> claim(const std::optional<Field>& where, const Lattice& points, std::vector<char>& free,
                        bool checked) {
  if (!where) return std::exchange(free, std::vector<char>(free.size()));
  const std::vector<double> holds = checked ? where->sample(points, free) : where->unchecked(points);
  std::vector<char> taken(holds.size());
  for (std::size_t n = 0; n < holds.size(); ++n) {
    if (holds[n] != 0) std::swap(taken[n], free[n]);
  }
  return taken;
}

}  // namespace lantern
