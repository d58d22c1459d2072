#include "solver/steady/level.hpp"

#include "solver/steady/coarsening.hpp"

namespace lantern {
namespace {

Crossings crossings_of(const Case& problem) {
  const Grid& grid = problem.grid;
  const bool confined = grid.cells(axis_r) == 1 && only_mirrors(problem, axis_r);
  return {confined ? 0.0 : 1.0, finest_width(grid),
          0.1 / std::max(grid.faces[axis_r].back(), grid.extent(axis_z))};
}

}  // namespace

Level::Level(Domain& grid, Transport<LightSystem>& sweep, std::vector<LightSystem> systems,
             const MatterArrays& coefficients, const Array& light, const Array& spare, Report* report,
             bool sealed)
    : domain(grid),
      transport(sweep),
      arrays(coefficients),
      state(light),
      trial(spare),
      change(domain.array(components())),
      leak(domain.array(domain.problem.groups())),
      systems_(std::move(systems)),
      monitor_{report, 0, 0},
      crossings_(crossings_of(domain.problem)),
      narrow_(domain, crossings_.finest),
      sealed_(sealed) {}

Matter Level::matter() const {
  return {domain.geometry,  monitor_,          systems_[0].physics, domain.problem.groups(),
          arrays.free_path, arrays.absorption, arrays.emission,     arrays.glow};
}

Pass<LightSystem> Level::pass(const Array& out) const {
  Pass<LightSystem> result;
  result.systems = systems_;
  result.monitor = monitor_;
  result.out = &out;
  return result;
}

void Level::matter_changed() {
  transport.resend_free_path();
  leak_is_stale_ = true;
}

void Level::evaluate(const Array& light) {
  Pass<LightSystem> sweep = pass(change);
  sweep.in = &light;
  sweep.weight = 1;
  if (is_forced) sweep.base = {{&forcing, 1, true}};
  transport.apply(sweep);
  ++evaluations;
  if (!std::exchange(leak_is_stale_, false)) return;

  // The sweep has just fetched the free path's ghosts.
  Leak kernel{matter(), crossings_, {}, crossings_.least * (sealed_ ? 1 : 1e-20), 1, 0.6, leak[0]};
  for (const Side side : all_sides) kernel.sides[side] = transport.sides.faces(side, 0);
  each_index(domain.device, kernel, domain.box.cells());
}

void Level::find_defect() {
  evaluate();
  launch(domain.device, Defect{matter(), state[0], change[0], trial[0]}, domain.layout.box());
}

void Level::take_over() {
  adopt(start, false);
  is_forced = false;
  evaluate();
  launch(domain.device, Force{matter(), state[0], change[0], forcing[0], start[0]}, domain.layout.box());
  is_forced = true;
}

void Level::smooth(std::span<const double> stages) {
  const Box all = domain.layout.box(), narrow = all.with(axis_r, 0, narrow_.count());
  for (const double& size : stages) {
    if (&size != &stages.front()) evaluate(trial);
    const auto relax = [&](Relax::Part part, const Box& box) {
      launch(domain.device,
             Relax{matter(), part, crossings_, narrow_.spread(), size, leak[0], state[0], change[0],
                   &size == &stages.back() ? state[0] : trial[0]},
             box);
    };
    if (!narrow.empty()) {
      relax(Relax::Part::before_spreading, narrow);
      narrow_.extend();
      relax(Relax::Part::narrow_rings, narrow);
    }
    relax(Relax::Part::wide_rings, all.with(axis_r, narrow_.count(), all.end[axis_r]));
  }
}

void Level::adopt(const Array& proposed, bool guards) const {
  launch(domain.device, Adopt{matter(), proposed[0], state[0], guards}, domain.layout.box());
}

void Level::blend(const std::vector<Weighted>& terms, const Array& out) const {
  Pass<LightSystem> sum = pass(out);
  sum.base = terms;
  transport.combine(sum);
}

}  // namespace lantern
