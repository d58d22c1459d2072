// Linear algebra on flat device vectors, of which each rank holds a part.
#pragma once

#include <vector>

#include "backend/atomics.hpp"
#include "state/domain.hpp"

namespace lantern {

/// Sums are exact until they are rounded, so they have the same bits in any order: on any split and thread
/// count. They are collective, and NaN if a term is not finite.
class Vectors {
 public:
  struct Term {
    double factor;
    const double* vector;
  };

  /// `size` is the length of this rank's part, and may be 0.
  Vectors(Domain& domain, std::int64_t size) : domain_(domain), size_(size) {}

  std::int64_t size() const { return size_; }
  /// A new vector of zeros.
  Buffer<double> zeros() const;

  /// to = the sum of the terms, times `weights` if given. `to` may be the first term's vector.
  void combine(double* to, const std::vector<Term>& terms, const double* weights = nullptr) const;

  double sum(const double* a) { return reduce(a, nullptr, false); }
  double sum_of_magnitudes(const double* a) { return reduce(a, nullptr, true); }
  double dot(const double* a, const double* b) { return reduce(a, b, false); }
  /// Products with vectors of unit length. That bounds their terms, which makes them several times as quick.
  std::vector<double> projections(const double* a, const std::vector<const double*>& units);

 private:
  double reduce(const double* a, const double* b, bool magnitudes);
  Count* cleared(std::size_t count);
  std::vector<std::uint64_t> downloaded(std::size_t count) const;
  void sum_over_ranks(std::span<std::uint64_t> values) const;

  Domain& domain_;
  std::int64_t size_;
  Buffer<Count> digits_;
};

}  // namespace lantern
