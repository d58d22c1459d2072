#include "transport/algebra/vectors.hpp"

#include <algorithm>
#include <cmath>

#include "base/stopwatch.hpp"
#include "transport/algebra/vector_loops.hpp"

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

std::vector<std::uint64_t> take_counts(Buffer<Count>& counts) {
  const std::vector<Count> all = counts.download();
  counts.zero();
  return {all.begin(), all.end()};
}

void sum_over_ranks(Domain& domain, Digits values) {
  const Timed timed(domain.reduction_seconds);
  domain.world.sum(values);
}

/// Of this rank's long accumulators, which lie end to end.
std::vector<double> totals(Domain& domain, std::vector<std::uint64_t> digits) {
  std::vector<double> sums(digits.size() / LongSum::slots);
  const auto own = [&](std::size_t n) { return Digits(digits).subspan(n * LongSum::slots, LongSum::slots); };
  for (std::size_t n = 0; n < sums.size(); ++n) carry(own(n));
  sum_over_ranks(domain, digits);
  for (std::size_t n = 0; n < sums.size(); ++n) sums[n] = rounded(own(n));
  return sums;
}

}  // namespace

Sums::Sums(Domain& domain, int count)
    : domain_(domain), digits_(zeros<Count>(domain.device, std::int64_t{count} * LongSum::slots)) {}

void Sums::add(int n, const double* terms, std::int64_t size, const double* factors) const {
  const Runs runs = summing_runs(domain_.device, size);
  each_index(domain_.device, LongSum{runs, terms, factors, false, &digits_.span()[n * LongSum::slots]},
             runs.items);
}

void Sums::add_magnitudes(int n, const double* terms, std::int64_t size) const {
  const Runs runs = summing_runs(domain_.device, size);
  each_index(domain_.device, LongSum{runs, terms, nullptr, true, &digits_.span()[n * LongSum::slots]},
             runs.items);
}

std::vector<double> Sums::take() { return totals(domain_, take_counts(digits_)); }

double exact_sum(Domain& domain, const std::vector<double>& terms) {
  std::array<Count, LongSum::slots> digits{};
  const Runs all{.size = std::ssize(terms), .items = 1, .length = std::ssize(terms), .interleaved = false};
  LongSum{all, terms.data(), nullptr, false, digits.data()}(0);
  return totals(domain, {digits.begin(), digits.end()})[0];
}

std::vector<double> Peaks::take() {
  std::vector<double> peaks = values_.download();
  values_.zero();
  domain_.world.max(peaks);
  return peaks;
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

double Vectors::sum_of_magnitudes(const double* a) {
  sums_.add_magnitudes(0, a, size_);
  return sums_.take()[0];
}

double Vectors::dot(const double* a, const double* b) {
  sums_.add(0, a, size_, b);
  return sums_.take()[0];
}

std::vector<double> Vectors::projections(const double* a, const std::vector<const double*>& units) {
  if (units.empty()) return {};
  const double length = std::sqrt(dot(a, a));
  std::vector<double> products(units.size(), length);
  if (!(length > 0 && length < INFINITY)) return products;
  if (products_.size() < units.size())
    products_ = lantern::zeros<Count>(domain_.device, 2 * std::ssize(units));
  const double scale = std::ldexp(1, 61 - std::ilogb(length));
  Project kernel{summing_runs(domain_.device, size_), a, scale, 0, {}, products_.data()};
  for (std::size_t first = 0; first < units.size(); first += most_vectors, kernel.sums += kernel.count) {
    kernel.count = static_cast<int>(std::min<std::size_t>(units.size() - first, most_vectors));
    std::copy_n(&units[first], kernel.count, kernel.vectors);
    each_index(domain_.device, kernel, kernel.runs.items);
  }
  std::vector<std::uint64_t> sums = take_counts(products_);
  sum_over_ranks(domain_, sums);
  for (std::size_t n = 0; n < units.size(); ++n)
    products[n] = static_cast<double>(static_cast<std::int64_t>(sums[n])) / scale;
  return products;
}

}  // namespace lantern
