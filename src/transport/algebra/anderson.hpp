// Anderson acceleration of a fixed-point iteration x <- G(x). On a linear map it is GMRES until its memory
// is full. The differences are kept orthonormal, and the oldest is dropped (truncated Gram-Schmidt).
#pragma once

#include <deque>

#include "transport/algebra/vectors.hpp"

namespace lantern {

class Anderson {
 public:
  /// Takes up to 2 (depth + 1) vectors of this size, as it needs them.
  Anderson(Domain& domain, std::int64_t size, int depth) : vectors_(domain, size), depth_(depth) {}

  /// Given x and step = G(x) - x, replaces x by the next iterate. That minimises the 2-norm of weights *
  /// step. The weights may be null, and must stay the same until `forget`. Collective.
  void advance(double* x, const double* step, const double* weights = nullptr);
  /// Call this when the map has changed.
  void forget();
  /// Call this instead when it has changed by about a constant, so that what was learnt of its slope still
  /// holds.
  void shift();

  /// How far the map may be from one linear map, as a share of a difference. A difference that the history
  /// explains to within this replaces the history, since what is new in it would be mostly that error.
  double inexactness = 0;

 private:
  /// A weighted step and G(x), or a difference of two such.
  struct Pair {
    Buffer<double> step, result;
  };

  Pair spare();
  void drop_basis();
  void remember(Pair difference);
  std::vector<double> projections(const double* step);

  Vectors vectors_;
  int depth_;
  std::optional<Pair> last_;
  std::deque<Pair> basis_;
  std::vector<Pair> spares_;
};

}  // namespace lantern
