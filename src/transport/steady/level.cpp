#include "transport/steady/level.hpp"

#include <algorithm>

#include "transport/steady/coarsening.hpp"
#include "transport/steady/steady_coarse.hpp"

namespace lantern {
namespace {

/// Stage sizes, in crossing times, that damp short waves under first- or second-order upwinding (van Leer,
/// Tai and Powell 1989).
std::vector<double> stages_of(bool first_order) {
  std::vector<double> stages =
      first_order ? std::vector{0.1481, 0.4, 1.0} : std::vector{0.1084, 0.2602, 0.5052, 1.0};
  for (double& size : stages) size *= first_order ? 2.1 : 2.0;
  return stages;
}

Crossings crossings_of(const Problem& problem) {
  const Grid& grid = problem.grid;
  const bool confined = grid.cells(axis_r) == 1 && only_mirrors(problem, axis_r);
  return {confined ? 0.0 : 1.0, finest_width(grid),
          0.1 / std::max(grid.faces[axis_r].back(), grid.extent(axis_z))};
}

/// A grid so small that messages would cost more than its cells is solved whole by every rank.
Decomposition split_of(const Grid& grid, const Domain& finer) {
  const Decomposition whole(grid.box().end, {1, 1, 1});
  if (finer.world.size() == 1 || grid.box().cells() <= (finer.device.is_gpu() ? 1 << 17 : 1 << 10))
    return whole;
  const auto alike = Decomposition::choose(grid, finer.world.size(), finer.split.ranks());
  return alike ? *alike : Decomposition::choose(grid, finer.world.size()).value_or(whole);
}

/// One layer of cells.
Transfer halo_of(const Domain& domain, int components) {
  const Box all = domain.problem.grid.box();
  const auto layers = [&](int rank) {
    const Box box = domain.split.box(rank);
    std::vector<Need> needs;
    for (const Axis axis : {axis_r, axis_z, axis_theta}) {
      for (const int at : {box.begin[axis] - 1, box.end[axis]}) {
        const Box layer = box.with(axis, at, at + 1);
        if (domain.layout.active[axis] && (domain.problem.periodic(axis) || !layer.overlap(all).empty()))
          needs.push_back({layer, layer.relative_to(box).begin});
      }
    }
    return needs;
  };
  return {domain.world,
          domain.device,
          {all.end, [&](int rank) { return domain.split.box(rank); }, layers},
          components,
          sends_from_device(domain.device, domain.problem.parallel.gpu_aware_mpi)};
}

}  // namespace

Level::Level(const Problem& problem, Domain& grid, const MatterArrays& coefficients, Array& light,
             Array& spare, Report* report)
    : domain(grid),
      arrays(coefficients),
      state(light),
      trial(spare),
      change(domain.array(components())),
      leak(domain.array(domain.problem.groups())),
      physics_(light_of(problem)),
      monitor_{report, 0, 0},
      crossings_(crossings_of(domain.problem)),
      narrow_(domain, crossings_.finest) {
  for (const Side side : all_sides) {
    if (!domain.layout.active[normal_axis(side)]) continue;
    const std::vector<double> faces = side_emissivity(problem, domain.problem.grid, domain.box, side);
    sides_absorb = sides_absorb || std::ranges::any_of(faces, [](double share) { return share > 0; });
    emissivity_[side] = {domain.device, faces};
  }
}

Matter Level::matter() const {
  return {domain.geometry,  monitor_,          physics_,        domain.problem.groups(),
          arrays.free_path, arrays.absorption, arrays.emission, arrays.glow};
}

void Level::find_leak() const {
  Leak kernel{matter(),
              crossings_,
              {},
              crossings_.least * (is_sealed ? 1 : 1e-20),
              shape_ != nullptr ? LinearTransport::thick : 1,
              leak[0]};
  for (const Side side : all_sides) kernel.emissivity[side] = emissivity_[side].data();
  each_index(domain.device, kernel, domain.box.cells());
}

void Level::find_defect() {
  evaluate();
  launch(domain.device, Defect{matter(), state[0], change[0]}, domain.layout.box());
}

void Level::smooth_from(const Array& first_change, const std::vector<double>& stages) {
  const Box all = domain.layout.box(), narrow = all.with(axis_r, 0, narrow_.count());
  for (const double& size : stages) {
    const bool first = &size == &stages.front();
    if (!first) evaluate(trial);
    const auto relax = [&](Relax::Part part, const Box& box) {
      launch(domain.device,
             Relax{matter(), part, crossings_, narrow_.spread(), boldness * size, leak[0], state[0],
                   (first ? first_change : change)[0], shape_ ? shape_ : state[0], trial[0]},
             box);
    };
    if (!narrow.empty()) {
      relax(Relax::Part::before_spreading, narrow);
      narrow_.extend();
      relax(Relax::Part::narrow_rings, narrow);
    }
    relax(Relax::Part::wide_rings, all.with(axis_r, narrow_.count(), all.end[axis_r]));
  }
  std::swap(state, trial);
}

FineLevel::FineLevel(Domain& grid, Fields& fields, ExplicitStage<LightSystem>& transport,
                     const MatterArrays& coefficients, Report* report)
    : Level(grid.problem, grid, coefficients, fields.light[0], fields.light[1], report),
      transport_(transport),
      systems_(fields.light_systems(0)) {
  stages_ = stages_of(physics_.first_order != 0);
}

Pass<LightSystem> FineLevel::pass(const Array& out) const {
  Pass<LightSystem> result;
  result.systems = systems_;
  result.monitor = monitor_;
  result.out = &out;
  return result;
}

void FineLevel::matter_changed() {
  transport_.resend_free_path();
  leak_is_stale_ = true;
}

void FineLevel::evaluate(const Array& light) {
  Pass<LightSystem> sweep = pass(change);
  sweep.in = &light;
  sweep.weight = 1;
  transport_.apply(sweep);
  ++evaluations;
  if (std::exchange(leak_is_stale_, false)) find_leak();
}

void FineLevel::adopt(const Array& proposed) const {
  launch(domain.device, Adopt{matter(), proposed[0], state[0]}, domain.layout.box());
}

void FineLevel::rescale(const std::vector<double>& factors) const {
  Rescale kernel{matter(), {}, state[0]};
  std::ranges::copy(factors, kernel.factors);
  launch(domain.device, kernel, domain.layout.box());
}

void FineLevel::blend(const std::vector<Weighted>& terms, const Array& out) const {
  Pass<LightSystem> sum = pass(out);
  sum.base = terms;
  transport_.combine(sum);
}

CoarseStore::CoarseStore(const Level& finest, const Domain& finer, const Grid& grid)
    : problem(on_grid(finest.domain.problem, grid)),
      split(split_of(grid, finer)),
      part(problem, split, split.rank_count() > 1 ? finer.world : World::alone(), finer.device),
      free_path(part.array(problem.groups())),
      absorption(part.array(problem.groups())),
      glow(part.array(finest.arrays.glow != nullptr ? problem.groups() : 0)),
      correction(part.array(finest.components())),
      spare(part.array(finest.components())),
      shape(part.array(finest.components())),
      forcing(part.array(finest.components())) {}

CoarseLevel::CoarseLevel(const Level& finest, const Domain& finer, const Grid& grid)
    : CoarseStore(finest, finer, grid),
      Level(finest.domain.problem, part, {free_path[0], absorption[0], nullptr, glow[0]}, correction, spare,
            finest.matter().monitor.report),
      halo_(halo_of(part, components())) {
  is_sealed = finest.is_sealed;
  stages_ = stages_of(true);
  shape_ = shape[0];
}

void CoarseLevel::exchange(const Array& values) const {
  halo_.run({{values[0], domain.layout, values[0], domain.layout, values.components()}}, domain.halo_seconds);
}

void CoarseLevel::matter_changed() {
  exchange(free_path);
  find_leak();
}

void CoarseLevel::freeze() {
  Freeze kernel{matter(), {}, shape[0], absorption[0], free_path[0]};
  for (const Side side : all_sides) kernel.emissivity[side] = emissivity_[side].data();
  each_index(domain.device, kernel, domain.box.cells());
  exchange(shape);
}

void CoarseLevel::start() {
  domain.device.zero(correction[0] - domain.layout.origin,
                     components() * domain.layout.size * sizeof(double));
  smooth_from(forcing, stages_);
}

void CoarseLevel::evaluate(const Array& light) {
  exchange(light);
  // The coarsest grids are too rough a likeness to do without their full dissipation.
  const bool resolves_eddies = std::int64_t{problem.grid.cells(axis_r)} * problem.grid.cells(axis_z) > 300;
  LinearTransport kernel{matter(), shape[0], light[0], forcing[0], change[0], {}, resolves_eddies ? 0.2 : 1};
  for (const Side side : all_sides) {
    kernel.side_cell[side] = emissivity_[side].size() == 0
                                 ? kernel.no_side
                                 : cells_beside(domain.layout.box(), side).begin[normal_axis(side)];
  }
  launch(domain.device, kernel, domain.layout.box());
  ++evaluations;
}

}  // namespace lantern
