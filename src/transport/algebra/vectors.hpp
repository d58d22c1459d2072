// Linear algebra on flat device vectors, of which each rank holds a part.
#pragma once

#include <vector>

#include "backend/atomics.hpp"
#include "state/domain.hpp"

namespace lantern {

template <class T = double>
Buffer<T> zeros(Device& device, std::int64_t size) {
  Buffer<T> buffer(device, size);
  buffer.zero();
  return buffer;
}

/// Ghosts included.
inline void clear(const Domain& domain, const Array& array) {
  domain.device.zero(array[0] - domain.layout.origin,
                     array.components() * domain.layout.size * sizeof(double));
}

inline Array zero_array(const Domain& domain, int components) {
  Array array = domain.array(components);
  clear(domain, array);
  return array;
}

/// Sums that are exact until they are rounded, so that they have the same bits in any order: on any split and
/// thread count. They are NaN if a term is not finite. Several cost one wait for the device, and one message.
class Sums {
 public:
  Sums(Domain& domain, int count);

  /// To the `n`th sum. Each term is a product, if `factors` are given.
  void add(int n, const double* terms, std::int64_t size, const double* factors = nullptr) const;
  void add_magnitudes(int n, const double* terms, std::int64_t size) const;
  /// Over all ranks, and starts again from zero. Collective.
  std::vector<double> take();

 private:
  Domain& domain_;
  Buffer<Count> digits_;
};

/// The same for values on the host. Collective.
double exact_sum(Domain& domain, const std::vector<double>& terms);

/// Values that kernels raise from zero with `atomic_max`.
class Peaks {
 public:
  explicit Peaks(Domain& domain, int count = 1) : domain_(domain), values_(zeros(domain.device, count)) {}

  double* data() const { return values_.data(); }
  /// Over all ranks, and starts again from zero. Collective.
  std::vector<double> take();

 private:
  Domain& domain_;
  Buffer<double> values_;
};

/// Sums are exact and collective.
class Vectors {
 public:
  struct Term {
    double factor;
    const double* vector;
  };

  /// `size` is the length of this rank's part, and may be 0.
  Vectors(Domain& domain, std::int64_t size) : domain_(domain), size_(size), sums_(domain, 1) {}

  std::int64_t size() const { return size_; }
  /// A new vector of zeros.
  Buffer<double> zeros() const { return lantern::zeros(domain_.device, size_); }

  /// to = the sum of the terms, times `weights` if given. `to` may be the first term's vector.
  void combine(double* to, const std::vector<Term>& terms, const double* weights = nullptr) const;

  double sum(const double* a) { return dot(a, nullptr); }
  double sum_of_magnitudes(const double* a);
  double dot(const double* a, const double* b);
  /// Products with vectors of unit length. That bounds their terms, which makes them several times as quick.
  std::vector<double> projections(const double* a, const std::vector<const double*>& units);

 private:
  Domain& domain_;
  std::int64_t size_;
  Sums sums_;
  Buffer<Count> products_;
};

}  // namespace lantern
