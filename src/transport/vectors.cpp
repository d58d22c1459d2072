#include "transport/vectors.hpp"

#include <algorithm>
#include <cmath>

#include "base/stopwatch.hpp"
#include "transport/vector_loops.hpp"

namespace lantern {
namespace {

using Digits = std::span<std::uint64_t>;

/// Leaves every digit in range but the highest, which has the sign.
void carry(Digits digits) {
  for (int n = 0; n + 1 < LongSum::digit_count; ++n) {
    const auto over = static_cast<std::uint64_t>(static_cast<std::int64_t>(digits[n]) >> LongSum::digit_bits);
    digits[n] -= over << LongSum::digit_bits;
    digits[n + 1] += over;
  }
}

double rounded(Digits digits) {
  if (digits[LongSum::digit_count] != 0) return NAN;
  carry(digits);
  const bool negative = static_cast<std::int64_t>(digits[LongSum::digit_count - 1]) < 0;
  if (negative) {
    for (std::uint64_t& digit : digits) digit = -digit;
    carry(digits);
  }
  double total = 0;
  for (int n = 0; n < LongSum::digit_count; ++n) {
    if (digits[n] == 0) continue;
    total += std::ldexp(static_cast<double>(digits[n]), LongSum::lowest_exponent + n * LongSum::digit_bits);
  }
  return negative ? -total : total;
}

/// Enough threads to fill a GPU, and few enough that their atomic additions cost little.
Runs summing_runs(const Device& device, std::int64_t size) {
  return Runs::of(device, size, 16 + size / 65536);
}

}  // namespace

Buffer<double> Vectors::zeros() const {
  Buffer<double> vector(domain_.device, size_);
  vector.zero();
  return vector;
}

void Vectors::combine(double* to, const std::vector<Term>& terms, const double* weights) const {
  LinearCombination kernel{Runs::of(domain_.device, size_, 1), to, nullptr, 0, {}, {}};
  const auto add = [&](const Term& term) {
    kernel.factors[kernel.terms] = term.factor;
    kernel.vectors[kernel.terms++] = term.vector;
  };
  for (const Term& term : terms) {
    if (kernel.terms == most_vectors) {
      each_index(domain_.device, kernel, kernel.runs.items);
      kernel.terms = 0;
      add({1, to});
    }
    add(term);
  }
  kernel.weights = weights;
  each_index(domain_.device, kernel, kernel.runs.items);
}

Count* Vectors::cleared(std::size_t count) {
  if (digits_.size() < count) digits_ = Buffer<Count>(domain_.device, count);
  digits_.zero();
  return digits_.data();
}

std::vector<std::uint64_t> Vectors::downloaded(std::size_t count) const {
  const std::vector<Count> all = digits_.download();
  return {all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count)};
}

void Vectors::sum_over_ranks(std::span<std::uint64_t> values) const {
  const Timed timed(domain_.reduction_seconds);
  domain_.world.sum(values);
}

double Vectors::reduce(const double* a, const double* b, bool magnitudes) {
  const Runs runs = summing_runs(domain_.device, size_);
  each_index(domain_.device, LongSum{runs, a, b, magnitudes, cleared(LongSum::slots)}, runs.items);
  std::vector<std::uint64_t> digits = downloaded(LongSum::slots);
  carry(digits);
  sum_over_ranks(digits);
  return rounded(digits);
}

std::vector<double> Vectors::projections(const double* a, const std::vector<const double*>& units) {
  if (units.empty()) return {};
  const double length = std::sqrt(dot(a, a));
  std::vector<double> products(units.size(), length);
  if (!(length > 0 && length < INFINITY)) return products;
  Project kernel{summing_runs(domain_.device, size_),
                 a,
                 std::ldexp(1, 61 - std::ilogb(length)),
                 0,
                 {},
                 cleared(units.size())};
  for (std::size_t first = 0; first < units.size(); first += most_vectors, kernel.sums += kernel.count) {
    kernel.count = static_cast<int>(std::min<std::size_t>(units.size() - first, most_vectors));
    std::copy_n(&units[first], kernel.count, kernel.vectors);
    each_index(domain_.device, kernel, kernel.runs.items);
  }
  std::vector<std::uint64_t> sums = downloaded(units.size());
  sum_over_ranks(sums);
  for (std::size_t n = 0; n < units.size(); ++n)
    products[n] = static_cast<double>(static_cast<std::int64_t>(sums[n])) / kernel.scale;
  return products;
}

}  // namespace lantern
