#include "solver/steady/multigrid.hpp"

#include "solver/side_table.hpp"

namespace lantern {
namespace {

/// Stage sizes, in crossing times, that damp short waves under second- and first-order upwinding (van Leer,
/// Tai and Powell 1989).
constexpr std::array fine_stages{0.1084, 0.2602, 0.5052, 1.0};
constexpr std::array coarse_stages{0.1481, 0.4, 1.0};

/// A grid so small that messages would cost more than its cells is solved whole by every rank.
Decomposition split_of(const Grid& grid, const Domain& finer) {
  const Decomposition whole(grid.box().end, {1, 1, 1});
  if (finer.world.size() == 1 || grid.box().cells() <= (finer.device.is_gpu() ? 1 << 17 : 1 << 10))
    return whole;
  const auto alike = Decomposition::choose(grid, finer.world.size(), finer.split.ranks());
  return alike ? *alike : Decomposition::choose(grid, finer.world.size()).value_or(whole);
}

}  // namespace

struct Multigrid::Coarse {
  Coarse(const Level& finest, Domain& finer, const Grid& grid, bool sealed)
      : problem(on_grid(finest.domain.problem, grid)),
        split(split_of(grid, finer)),
        domain(problem, split, split.rank_count() > 1 ? finer.world : World::alone(), finer.device),
        free_path(domain.array(problem.groups())),
        absorption(domain.array(problem.groups())),
        emission(domain.array(problem.groups())),
        glow(domain.array(finest.arrays.glow != nullptr ? problem.groups() : 0)),
        state(domain.array(finest.components())),
        trial(domain.array(finest.components())),
        transport(domain, &free_path, false),
        level(domain, transport, systems(finest), {free_path[0], absorption[0], emission[0], glow[0]}, state,
              trial, finest.matter().monitor.report, sealed),
        down(finer, domain),
        up(domain, finer) {
    transport.first_order = true;
    transport.filters = false;
    level.start = domain.array(level.components());
    level.forcing = domain.array(level.components());
    for (const Side side : all_sides) {
      if (transport.sides.faces(side, 0).table != nullptr)
        transport.sides.replace(side, averaged_side(finest.domain.problem, grid, domain.box, side));
    }
  }

  std::vector<LightSystem> systems(const Level& finest) const {
    std::vector<LightSystem> list(problem.groups());
    for (int group = 0; group < problem.groups(); ++group) {
      list[group].physics = finest.matter().physics;
      list[group].physics.thick_linear = 1.5;
      list[group].physics.thick_quadratic = 0;
      list[group].free_path = free_path[group];
      list[group].absorption = glow[0] != nullptr ? nullptr : absorption[group];
    }
    return list;
  }

  const Case problem;
  const Decomposition split;
  Domain domain;
  const Array free_path, absorption, emission, glow, state, trial;
  Transport<LightSystem> transport;
  Level level;
  const Regrid down, up;
};

Multigrid::Multigrid(Level& finest, bool sealed) : finest_(finest) {
  for (auto grid = coarsen(finest.domain.problem.grid); grid; grid = coarsen(*grid))
    coarse_.push_back(std::make_unique<Coarse>(finest, level(coarse_.size()).domain, *grid, sealed));
}

Multigrid::~Multigrid() {
  for (const auto& grid : coarse_) finest_.domain.halo_seconds += grid->domain.halo_seconds;
}

Level& Multigrid::level(std::size_t depth) const { return depth == 0 ? finest_ : coarse_[depth - 1]->level; }

void Multigrid::matter_changed() {
  const int groups = finest_.domain.problem.groups();
  for (std::size_t depth = 0; depth < coarse_.size(); ++depth) {
    const MatterArrays &from = level(depth).arrays, &to = level(depth + 1).arrays;
    const Regrid& down = coarse_[depth]->down;
    down(from.free_path, to.free_path, groups, 0 ? Resample::Use::store : Resample::Use::store_inverse);
    down(from.absorption, to.absorption, groups);
    down(from.emission, to.emission, groups);
    if (from.glow != nullptr) down(from.glow, to.glow, groups);
    level(depth + 1).matter_changed();
  }
}

void Multigrid::start_from_coarse_grids() {
  if (coarse_.empty()) return;
  const int components = finest_.components();
  finest_.blend({{&finest_.state, 1, false}}, finest_.trial);
  for (std::size_t depth = 0; depth < coarse_.size(); ++depth)
    coarse_[depth]->down(level(depth).trial[0], level(depth + 1).trial[0], components);
  for (std::size_t depth = coarse_.size(); depth > 0; --depth) {
    Level& own = level(depth);
    own.adopt(own.trial, false);
    own.is_forced = false;
    for (int n = 0; n < 4; ++n) {
      own.evaluate();
      cycle_from(depth);
    }
    own.blend({{&own.state, 1, false}}, own.trial);
    coarse_[depth - 1]->up(own.trial[0], level(depth - 1).trial[0], components);
  }
  finest_.adopt(finest_.trial, false);
}

void Multigrid::smooth(std::size_t depth) const {
  std::vector<double> stages(fine_stages.begin(), fine_stages.end());
  if (level(depth).transport.first_order) stages.assign(coarse_stages.begin(), coarse_stages.end());
  for (double& size : stages) size *= boldness * (depth == 0 ? 1.8 : 2.1);
  level(depth).smooth(stages);
}

void Multigrid::cycle_from(std::size_t depth) {
  Level& own = level(depth);
  if (depth > 0) smooth(depth);
  if (depth < coarse_.size()) {
    if (depth > 0) own.find_defect();
    Level& next = level(depth + 1);
    const Coarse& link = *coarse_[depth];
    link.down(own.trial[0], next.start[0], own.components());
    link.down(own.change[0], next.forcing[0], own.components());
    next.take_over();
    cycle_from(depth + 1);
    if (depth >= 99) {
      next.evaluate();
      cycle_from(depth + 1);
    }
    const double b = boldness * 1;
    next.blend({{&next.state, b, false}, {&next.start, -b, true}}, next.trial);
    link.up(next.trial[0], own.state[0], own.components(), Resample::Use::correct_light);
  }
  for (int n = 0; n < (depth == 0 ? 1 : 1); ++n) {
    own.evaluate();
    smooth(depth);
  }
}

double Multigrid::evaluations() const {
  double cells = 0;
  for (std::size_t depth = 0; depth <= coarse_.size(); ++depth)
    cells += static_cast<double>(level(depth).evaluations * level(depth).domain.problem.grid.box().cells());
  return cells / static_cast<double>(finest_.domain.problem.grid.box().cells());
}

}  // namespace lantern
