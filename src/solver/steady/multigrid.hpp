// Full-approximation multigrid: coarser grids, at first order, remove the error that is smooth on a finer
// one.
#pragma once

#include <deque>

#include "solver/steady/level.hpp"
#include "solver/steady/regrid.hpp"

namespace lantern {

class Multigrid {
 public:
  /// Everything here is collective.
  Multigrid(Level& finest, bool sealed);
  ~Multigrid();

  /// Hands the finest grid's coefficients down.
  void matter_changed();
  /// Replaces the state by one built up from the coarsest grid.
  void start_from_coarse_grids();
  /// One V-cycle. The finest grid's defect must have been found.
  void cycle() { cycle_from(0); }

  /// Of the residual so far, on all grids, in units of the finest.
  double evaluations() const;

  /// Shortens every step and correction, for a problem on which the full ones fail.
  double boldness = 1;

 private:
  struct Coarse;

  Level& level(std::size_t depth) const;
  void cycle_from(std::size_t depth);
  void smooth(std::size_t depth) const;

  Level& finest_;
  std::vector<std::unique_ptr<Coarse>> coarse_;
};

}  // namespace lantern
