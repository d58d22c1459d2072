// Runs the ring filter. Where theta is split, the ranks that share rings trade their arcs for whole rings
// over a slice of z, and back, so that each ring is summed by one rank in one order.
#pragma once

#include <optional>

#include "imex/ring_filter.hpp"
#include "imex/transpose.hpp"

namespace lantern {

class AxisFilter {
 public:
  /// For states of `count` components.
  AxisFilter(Domain& domain, int count);

  /// How many of the rank's rings it changes, from the innermost.
  int rings() const { return rings_; }

  /// Whether the rings stay in place while they are filtered, so that the same kernel can complete them.
  bool is_local() const { return !transpose_; }

  /// Filters a conserved state in place. Collective.
  template <class System>
  void apply(double* values, const System& system, const Monitor& monitor, bool completes);

 private:
  Domain& domain_;
  int rings_;
  Box whole_;  // the rings that this rank filters, in their own array's indices
  Layout layout_;
  Array gathered_;
  std::optional<Transpose> transpose_;
  Buffer<int> first_chunk_, edges_;
  Buffer<double> weights_, shrinkage_, scratch_;
  Buffer<Rotation> frames_;
};

}  // namespace lantern
