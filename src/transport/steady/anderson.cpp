#include "transport/steady/anderson.hpp"

#include <numeric>

namespace lantern {

MomentMixer::MomentMixer(FineLevel& level, double* passenger)
    : level_(level), passenger_(passenger), sum_(level.domain) {
  for (int n = 0; n < depth; ++n) {
    records_.push_back({level.domain.array(level.components() + (passenger != nullptr ? 1 : 0)),
                        level.domain.array(level.components())});
  }
}

void MomentMixer::begin() {
  held_.push_front(held_.empty() ? 0 : (held_.front() + 1) % static_cast<int>(records_.size()));
  if (held_.size() > records_.size()) held_.pop_back();
  level_.blend({{&level_.state, 1, false}}, records_[held_.front()].step);
}

void MomentMixer::mix() {
  const Domain& domain = level_.domain;
  const Record& newest = records_[held_.front()];
  const int last = level_.components();
  level_.blend({{&level_.state, 1, false}}, newest.result);
  level_.blend({{&newest.result, 1, true}, {&newest.step, -1, true}}, newest.step);
  if (passenger_ != nullptr) {
    copy_boxes(domain.device, {{View::of(passenger_, domain.layout),
                                View::of(newest.result[last], domain.layout), domain.layout.cells, 1}});
  }

  Products terms{domain.geometry, level_.components(), newest.step[0], {}};
  for (const int n : held_) terms.others[n] = records_[n].step[0];
  const auto sums = sum_(terms);
  for (const int n : held_) products_[n][held_.front()] = products_[held_.front()][n] = sums[n];

  std::vector<Weighted> mixture;
  for (const double weight : weights())
    mixture.push_back({&records_[held_[mixture.size()]].result, weight, true});
  if (mixture.size() < 2) return;
  level_.blend(mixture, level_.trial);
  level_.adopt(level_.trial);
  if (passenger_ != nullptr)
    each_index(domain.device, Mix{domain.layout, blend_of(mixture, last), passenger_}, domain.box.cells());
}

/// They sum to one, and are in proportion to the solution of products x = 1. Elimination needs no pivots, and
/// stops at a step that adds nothing to the newer ones.
std::vector<double> MomentMixer::weights() const {
  std::size_t size = held_.size();
  std::vector<std::vector<double>> rows(size);
  for (std::size_t i = 0; i < size; ++i) {
    for (const int n : held_) rows[i].push_back(products_[held_[i]][n]);
    rows[i][i] *= 1 + 1e-8;
  }
  std::vector<double> x(size, 1.0);
  for (std::size_t i = 0; i < size; ++i) {
    if (!(rows[i][i] > tiny)) size = i;
    for (std::size_t k = i + 1; k < size; ++k) {
      const double factor = rows[k][i] / rows[i][i];
      for (std::size_t j = i; j < size; ++j) rows[k][j] -= factor * rows[i][j];
      x[k] -= factor * x[i];
    }
  }
  x.resize(size);
  for (std::size_t i = size; i-- > 0;) {
    for (std::size_t j = i + 1; j < size; ++j) x[i] -= rows[i][j] * x[j];
    x[i] /= rows[i][i];
  }
  const double total = std::accumulate(x.begin(), x.end(), 0.0);
  for (double& weight : x) weight /= total;
  return x;
}

}  // namespace lantern
