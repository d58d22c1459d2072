// The rings whose cells are too narrow in theta for a step of their own, and the memory of their RingSpread.
#pragma once

#include "parallel/transfer.hpp"
#include "state/domain.hpp"
#include "transport/steady/relax.hpp"

namespace lantern {

class NarrowRings {
 public:
  NarrowRings(Domain& domain, double finest);

  /// This rank's; they are its innermost.
  int count() const { return count_; }
  const RingSpread& spread() const { return spread_; }
  /// Fetches the values that lie beyond this rank's arcs. Collective among the ranks that have rings.
  void extend() const;

 private:
  Domain& domain_;
  int count_ = 0;
  RingSpread spread_{};
  Buffer<double> values_, weights_;
  Buffer<int> reach_;
  std::optional<Transfer> margins_;
};

}  // namespace lantern
