#include "transport/steady/multigrid.hpp"

namespace lantern {

Multigrid::Multigrid(FineLevel& finest) : finest_(finest) {
  Level* finer = &finest;
  while (const auto grid = coarsen(finer->domain.problem.grid))
    finer = &coarse_.emplace_back(finest, *finer, *grid).level;
}

Multigrid::~Multigrid() {
  for (const Coarse& grid : coarse_) finest_.domain.halo_seconds += grid.level.domain.halo_seconds;
}

// The mean of the free path, not of the opacity: a cell that is partly clear must not pass for opaque, or it
// would answer a small residual with a huge correction.
void Multigrid::matter_changed() {
  finest_.matter_changed();
  for (Coarse& grid : coarse_) {
    for (const auto array : {&MatterArrays::free_path, &MatterArrays::absorption, &MatterArrays::glow}) {
      if (grid.finer.arrays.*array != nullptr)
        grid.down(grid.finer.arrays.*array, grid.level.arrays.*array, finest_.domain.problem.groups());
    }
    grid.level.matter_changed();
  }
}

void Multigrid::freeze() {
  finest_.blend({{&finest_.state, 1, false}}, finest_.trial);
  const Array* finer = &finest_.trial;
  for (Coarse& grid : coarse_)
    grid.down((*std::exchange(finer, &grid.level.shape))[0], grid.level.shape[0], finest_.components());
  for (Coarse& grid : coarse_) grid.level.freeze();
}

void Multigrid::cycle(bool wary) {
  const int components = finest_.components();
  for (Coarse& grid : coarse_) {
    if (&grid.finer != &finest_) grid.finer.find_defect();
    grid.down(grid.finer.change[0], grid.level.forcing[0], components);
    grid.level.start();
  }
  for (auto grid = coarse_.rbegin(); grid != coarse_.rend(); ++grid) {
    grid->level.evaluate();
    grid->level.smooth();
    grid->up(grid->level.state[0], grid->finer.state[0], components,
             &grid->finer == &finest_ ? (wary ? Resample::Use::correct_warily : Resample::Use::correct)
                                      : Resample::Use::add);
  }
  finest_.evaluate();
  finest_.smooth();
}

double Multigrid::evaluations() const {
  const auto cells = [](const Level& level) {
    return static_cast<double>(level.domain.problem.grid.box().cells());
  };
  auto total = static_cast<double>(finest_.evaluations);
  for (const Coarse& grid : coarse_)
    total += static_cast<double>(grid.level.evaluations) * cells(grid.level) / cells(finest_);
  return total;
}

}  // namespace lantern
