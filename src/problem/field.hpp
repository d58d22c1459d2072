// A quantity that varies in space, and on boundaries in time: a number, a formula or a file.
#pragma once

#include <algorithm>
#include <bitset>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "grid/box.hpp"

namespace lantern {

/// The points (r[i], z[j], theta[k]) at one time. Values on it are laid out (theta, r, z), z fastest.
struct Lattice {
  std::vector<double> r, z, theta;
  double time = 0;

  std::size_t size() const { return r.size() * z.size() * theta.size(); }
  /// Moves it onto one surface of constant r or z.
  void flatten(Axis axis, double position) { (axis == axis_r ? r : z).assign(1, position); }
  /// The lattice of the n-th point alone.
  Lattice point(std::size_t n) const {
    return {{r[n / z.size() % r.size()]}, {z[n % z.size()]}, {theta[n / z.size() / r.size()]}, time};
  }
};

/// Which of r, z, theta and time something varies with.
using Variation = std::bitset<4>;
inline constexpr int with_time = 3;

class Field {
 public:
  class Source;

  /// The values that a key allows. NaN and infinity are never among them.
  struct Range {
    double low = std::numeric_limits<double>::lowest(), high = std::numeric_limits<double>::max();
    bool excludes_low = false;
    std::string_view advice{};  // the usual cause of a value out of range

    bool holds(double value) const { return (excludes_low ? value > low : value >= low) && value <= high; }
    std::string text() const;
    std::string complaint(double value) const;
  };

  Field(double value = 0) : value_(value) {}  // NOLINT(google-explicit-constructor)
  explicit Field(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  /// Throws an input error, naming file, line, key and point, for a value that the key does not allow.
  /// Where `used` is given, only points with a non-zero entry are checked: a patch's values need hold on it
  /// alone.
  std::vector<double> sample(const Lattice& points, std::span<const char> used = {}) const;

  std::vector<double> unchecked(const Lattice& points) const;

  /// The value, if it is the same everywhere and always.
  std::optional<double> constant() const { return source_ ? std::nullopt : std::optional(value_); }
  bool is_zero() const { return constant() == 0.0; }
  bool varies_along(int axis) const;
  /// The number of values in its file, or 0 if it has none.
  std::size_t table_points() const;
  bool depends_on_time() const { return varies_along(with_time); }

 private:
  std::shared_ptr<const Source> source_;  // none for a constant
  double value_ = 0;
};

/// What stands behind a Field: something that gives values, and the rule that they must meet.
class Field::Source {
 public:
  static constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

  virtual ~Source() = default;

  /// Unchecked values.
  std::vector<double> values(const Lattice& points) const;

  /// Why the value at this single point is not a finite number, and what to do.
  virtual std::string explain_gap(const Lattice& point) const = 0;

  Variation variation;
  std::size_t table_points = 0;
  Range range;
  std::string label;  // "file:line: key"

 protected:
  /// Of the points along r, z and theta at which it is evaluated: only the first, where it does not vary.
  std::array<std::size_t, 3> counts(const Lattice& points) const {
    return {variation[axis_r] ? points.r.size() : 1, variation[axis_z] ? points.z.size() : 1,
            variation[axis_theta] ? points.theta.size() : 1};
  }
  /// Where the values for the lattice's ring `i` and angle `k` begin among those.
  std::size_t row_start(const Lattice& points, std::size_t i, std::size_t k) const {
    const auto [rings, layers, angles] = counts(points);
    return (std::min(k, angles - 1) * rings + std::min(i, rings - 1)) * layers;
  }

 private:
  /// The same, on a lattice with one point on each axis that is not in `variation`.
  virtual std::vector<double> evaluate(const Lattice& points) const = 0;
};

/// Takes from `free` the points at which `where` holds, or all of them if there is none, and marks those.
/// Between a grid's own points, a formula need not be `checked`.
std::vector<char> claim(const std::optional<Field>& where, const Lattice& points, std::vector<char>& free,
                        bool checked = true);

/// For each point, the number of the first patch or solid whose `where` holds, or -1.
template <class Claimant>
std::vector<int> owners_at(const std::vector<Claimant>& claimants, const Lattice& points,
                           bool checked = true) {
  std::vector<int> owners(points.size(), -1);
  std::vector<char> free(points.size(), 1);
  for (int n = 0; n < std::ssize(claimants); ++n) {
    const std::vector<char> taken = claim(claimants[n].where, points, free, checked);
    for (std::size_t i = 0; i < owners.size(); ++i) owners[i] = taken[i] != 0 ? n : owners[i];
  }
  return owners;
}

}  // namespace lantern
