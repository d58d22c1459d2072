// Multigrid: coarser grids remove the error that is smooth on a finer one.
#pragma once

#include <deque>

#include "transport/steady/level.hpp"
#include "transport/steady/regrid.hpp"

namespace lantern {

/// Everything here is collective.
class Multigrid {
 public:
  explicit Multigrid(FineLevel& finest);
  Multigrid(const Multigrid&) = delete;
  Multigrid& operator=(const Multigrid&) = delete;
  ~Multigrid();

  /// Hands the finest grid's coefficients down.
  void matter_changed();
  /// Hands its state down, for the coarser grids to be linear about.
  void freeze();
  /// One V-cycle. The finest grid's defect must have been found. A `wary` one changes no cell by much.
  void cycle(bool wary);

  /// Of the residual so far, on all grids, in units of the finest.
  double evaluations() const;

 private:
  struct Coarse {
    Coarse(const Level& finest, Level& above, const Grid& grid)
        : finer(above),
          level(finest, above.domain, grid),
          down(above.domain, level.domain),
          up(level.domain, above.domain) {}

    Level& finer;
    CoarseLevel level;
    const Regrid down, up;
  };

  FineLevel& finest_;
  std::deque<Coarse> coarse_;
};

}  // namespace lantern
