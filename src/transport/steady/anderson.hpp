// Anderson acceleration: the next state is the mixture of the last few results whose steps most nearly
// cancel.
#pragma once

#include <deque>

#include "transport/steady/level.hpp"
#include "transport/steady/sums.hpp"

namespace lantern {

class MomentMixer {
 public:
  static constexpr int depth = 6;

  /// `passenger`, if not null, is one more component that is mixed alike, but has no say.
  MomentMixer(FineLevel& level, double* passenger);

  /// Notes the state from which an iteration starts.
  void begin();
  /// Takes the state as that iteration's result, and replaces it by the mixture. Collective.
  void mix();
  void forget() { held_.clear(); }

 private:
  struct Record {
    Array result, step;
  };

  std::vector<double> weights() const;

  FineLevel& level_;
  double* passenger_;
  Summer<Products> sum_;
  std::vector<Record> records_;
  std::deque<int> held_;  // the records in use, newest first
  std::array<std::array<double, Products::count>, Products::count> products_{};  // of their steps
};

}  // namespace lantern
