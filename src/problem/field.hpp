// A quantity that varies in space, and on boundaries in time: a number, a formula or a file.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lantern {

/// The points (r[i], z[j], theta[k]) at one time. Values on it are laid out (theta, r, z), z fastest.
struct Lattice {
  std::vector<double> r, z, theta;
  double time = 0;

  std::size_t size() const { return r.size() * z.size() * theta.size(); }
};

class Field {
 public:
  class Source;

  Field(double value = 0);  // NOLINT(google-explicit-constructor)
  explicit Field(std::shared_ptr<const Source> source);

  /// Throws an input error, naming file, line, key and point, for a value that the key does not allow.
  /// Where `used` is given, only points with a non-zero entry are checked: a patch's values need hold on it
  /// alone.
  std::vector<double> sample(const Lattice& points, std::span<const char> used = {}) const;

  /// The value, if it is the same everywhere and always.
  std::optional<double> constant() const;
  bool is_zero() const { return constant() == 0.0; }
  bool depends_on_time() const;

 private:
  std::shared_ptr<const Source> source_;  // none for a constant
  double value_ = 0;
};

}  // namespace lantern
