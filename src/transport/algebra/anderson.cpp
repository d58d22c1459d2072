#include "transport/algebra/anderson.hpp"

#include <cmath>

namespace lantern {
namespace {

/// A difference with less than this share of its length outside the basis holds mostly round-off.
constexpr double least_novelty = 1e-7;

}  // namespace

void Anderson::advance(double* x, const double* step, const double* weights) {
  Pair now = spare();
  vectors_.combine(now.step.data(), {{1, step}}, weights);
  vectors_.combine(now.result.data(), {{1, x}, {1, step}});
  if (last_) {
    vectors_.combine(last_->step.data(), {{-1, last_->step.data()}, {1, now.step.data()}});
    vectors_.combine(last_->result.data(), {{-1, last_->result.data()}, {1, now.result.data()}});
    remember(std::move(*last_));
  }
  std::vector<Vectors::Term> next{{1, now.result.data()}};
  const std::vector<double> shares = projections(now.step.data());
  for (std::size_t n = 0; n < basis_.size(); ++n) next.push_back({-shares[n], basis_[n].result.data()});
  vectors_.combine(x, next);
  last_ = std::move(now);
}

void Anderson::shift() {
  if (last_) spares_.push_back(std::move(*last_));
  last_.reset();
}

void Anderson::forget() {
  shift();
  drop_basis();
}

void Anderson::drop_basis() {
  for (Pair& pair : basis_) spares_.push_back(std::move(pair));
  basis_.clear();
}

Anderson::Pair Anderson::spare() {
  if (spares_.empty()) return {vectors_.zeros(), vectors_.zeros()};
  Pair pair = std::move(spares_.back());
  spares_.pop_back();
  return pair;
}

void Anderson::remember(Pair difference) {
  if (static_cast<int>(basis_.size()) == depth_) {
    spares_.push_back(std::move(basis_.front()));
    basis_.pop_front();
  }
  double *step = difference.step.data(), *result = difference.result.data();
  if (inexactness > 0) {
    double explained = 0;
    for (const double share : projections(step)) explained += share * share;
    if (explained > (1 - inexactness * inexactness) * vectors_.dot(step, step)) drop_basis();
  }
  double removed = 0, left = 0;  // squared lengths
  // Classical Gram-Schmidt takes few messages, but must be repeated if it removes nearly everything.
  for (int pass = 0; pass < 2 && left <= 1e-4 * removed; ++pass) {
    std::vector<Vectors::Term> steps{{1, step}}, results{{1, result}};
    const std::vector<double> shares = projections(step);
    for (std::size_t n = 0; n < basis_.size(); ++n) {
      steps.push_back({-shares[n], basis_[n].step.data()});
      results.push_back({-shares[n], basis_[n].result.data()});
      removed += shares[n] * shares[n];
    }
    vectors_.combine(step, steps);
    vectors_.combine(result, results);
    left = vectors_.dot(step, step);
  }
  // A basis that spans the steps and has not ended them has the wrong slopes, and could learn no others.
  if (!(left > least_novelty * least_novelty * removed)) {
    drop_basis();
    return spares_.push_back(std::move(difference));
  }
  for (double* vector : {step, result}) vectors_.combine(vector, {{1 / std::sqrt(left), vector}});
  basis_.push_back(std::move(difference));
}

std::vector<double> Anderson::projections(const double* step) {
  std::vector<const double*> steps;
  for (const Pair& pair : basis_) steps.push_back(pair.step.data());
  return vectors_.projections(step, steps);
}

}  // namespace lantern
