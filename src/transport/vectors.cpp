#include "transport/vectors.hpp"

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
    if (kernel.terms == LinearCombination::most_terms) {
      each_index(domain_.device, kernel, kernel.runs.items);
      kernel.terms = 0;
      add({1, to});
    }
    add(term);
  }
  kernel.weights = weights;
  each_index(domain_.device, kernel, kernel.runs.items);
}

std::vector<double> Vectors::reduce(const double* a, const std::vector<const double*>& others,
                                    bool magnitudes) {
  if (others.empty()) return {};
  if (digits_.size() < others.size() * LongSum::slots)
    digits_ = Buffer<Count>(domain_.device, 2 * others.size() * LongSum::slots);
  digits_.zero();
  // Enough threads to fill a GPU, and few enough that their atomic additions cost little.
  const Runs runs = Runs::of(domain_.device, size_, 16 + size_ / 65536);
  for (std::size_t n = 0; n < others.size(); ++n) {
    each_index(domain_.device, LongSum{runs, a, others[n], magnitudes, digits_.data() + n * LongSum::slots},
               runs.items);
  }

  const std::vector<Count> own = digits_.download();
  std::vector<std::uint64_t> digits(own.begin(), own.end());
  const auto number = [&](std::size_t n) {
    return Digits(digits).subspan(n * LongSum::slots, LongSum::slots);
  };
  for (std::size_t n = 0; n < others.size(); ++n) carry(number(n));
  {
    const Timed timed(domain_.reduction_seconds);
    domain_.world.sum(Digits(digits).first(others.size() * LongSum::slots));
  }
  std::vector<double> sums(others.size());
  for (std::size_t n = 0; n < others.size(); ++n) sums[n] = rounded(number(n));
  return sums;
}

}  // namespace lantern
