// Diffusion synthetic acceleration: what a sweep leaves unbalanced is spread by a diffusion solve, and the
// result is added to the step. Everything here is collective.
#pragma once

#include <deque>

#include "transport/algebra/diffusion.hpp"
#include "transport/matter.hpp"

namespace lantern::ordinates {

class Acceleration {
 public:
  Acceleration(Domain& domain, const Matter& matter);

  /// Call this when the matter or the walls have changed enough to need new matrices.
  void expire() { is_current_.assign(is_current_.size(), false); }
  /// `missing` is by group and cell, as in Residuals, and is overwritten.
  void correct(double* missing, const std::vector<Unknowns>& steps);

 private:
  void correct_together(double* source, const std::vector<Unknowns>& steps);
  void set_matrix(int problem);
  void solve(int problem, const double* source, bool needs_ghosts);

  Domain& domain_;
  const Matter& matter_;
  const std::int64_t cells_;
  /// One for each group, and then a grey one if the gas passes light between them.
  std::deque<Diffusion> problems_;
  std::vector<bool> is_current_;
  Buffer<double> matrix_;
  Array correction_;
};

}  // namespace lantern::ordinates
