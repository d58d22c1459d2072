#include "imex/explicit_stage.hpp"

#include <algorithm>

#include "imex/orbital_update.hpp"
#include "state/sampling.hpp"

namespace lantern {
namespace {

AxisRule axis_rule_of(const Grid& grid, const Box& box) {
  if (!grid.has_axis() || box.begin[axis_r] > 0) return AxisRule::none;
  if (!grid.full_circle() || grid.cells(axis_theta) == 1) return AxisRule::mirror;
  return grid.cells(axis_theta) % 2 == 0 ? AxisRule::opposite : AxisRule::between;
}

std::vector<Need> ghosts_of(const Problem& problem, const Layout& layout, const Box& box, int depth) {
  std::vector<Need> needs;
  const auto want = [&](const Box& source, const Box& place) {
    needs.push_back({source, place.relative_to(box).begin});
  };
  for (const Axis axis : {axis_r, axis_z, axis_theta}) {
    if (!layout.active[axis]) continue;
    const Box below = box.with(axis, box.begin[axis] - depth, box.begin[axis]);
    const Box above = box.with(axis, box.end[axis], box.end[axis] + depth);
    if (problem.periodic(axis) || box.begin[axis] > 0) want(below, below);
    if (problem.periodic(axis) || box.end[axis] < problem.grid.cells(axis)) want(above, above);
  }
  const AxisRule rule = axis_rule_of(problem.grid, box);
  const Box opposite = box.with(axis_r, 0, 1).shifted(axis_theta, problem.grid.cells(axis_theta) / 2);
  if (rule >= AxisRule::opposite) want(opposite, box.with(axis_r, -1, 0));
  if (rule == AxisRule::between) want(opposite.shifted(axis_theta, 1), box.with(axis_r, -2, -1));
  return needs;
}

Transfer halo_of(const Domain& domain, int components, int depth) {
  const Transfer::Pattern pattern{
      domain.problem.grid.box().end, [&](int rank) { return domain.split.box(rank); },
      [&](int rank) { return ghosts_of(domain.problem, domain.layout, domain.split.box(rank), depth); }};
  return {domain.world, domain.device, pattern, components,
          sends_from_device(domain.device, domain.problem.parallel.gpu_aware_mpi)};
}

template <class System>
void launch_update(Device& device, const Update<System>& kernel, const Pass<System>& pass, const Box& box) {
  if (pass.is_predictor) return launch(device, Predictor<System>{kernel}, box);
  if constexpr (std::is_same_v<System, GasSystem>) {
    const BalancedUpdate balanced{kernel, pass.drifted};
    if (kernel.system.orbit) return launch(device, OrbitalUpdate{balanced}, box);
    if (kernel.system.is_balanced) return launch(device, balanced, box);
  }
  launch(device, kernel, box);
}

}  // namespace

Blend blend_of(const std::vector<Weighted>& terms, int first_component) {
  Blend blend{};
  for (const Weighted& term : terms)
    blend.terms[blend.size++] = {(*term.array)[first_component], term.weight, term.conserved};
  return blend;
}

template <class System>
ExplicitStage<System>::ExplicitStage(Domain& domain, const Array* free_path, bool changes)
    : sides(domain, free_path ? domain.problem.groups() : 1),
      domain_(domain),
      free_path_(free_path),
      path_changes_(changes),
      halo_(halo_of(domain, halo_components(), ghost_depth)),
      filter_(domain, count),
      axis_rule_(axis_rule_of(domain.problem.grid, domain.box)),
      interior_(domain.layout.box()) {
  if (domain.problem.time.scheme == Scheme::midpoint)
    thin_halo_.emplace(halo_of(domain, halo_components(), 1));
  // The shell is whole tiles thick, since thinner ones would waste most of their threads.
  constexpr Triple thickness{8, 32, 16};
  const Triple& cells = domain.layout.cells;
  for (const Box& arrival : halo_.arrivals()) {
    for (int axis = 0; axis < 3; ++axis) {
      const int shell = std::max(std::min(thickness[axis], cells[axis] / 4), ghost_depth);
      if (arrival.begin[axis] < 0) interior_.begin[axis] = shell;
      if (arrival.end[axis] > cells[axis]) interior_.end[axis] = cells[axis] - shell;
    }
    axis_is_remote_ = axis_is_remote_ || (axis_rule_ != AxisRule::none && arrival.begin[axis_r] < 0);
  }
}

template <class System>
std::vector<Cargo> ExplicitStage<System>::cargo(const Pass<System>& pass) {
  const Layout& layout = domain_.layout;
  const auto groups = static_cast<int>(pass.systems.size());
  std::vector<Cargo> items{{(*pass.in)[0], layout, (*pass.in)[0], layout, count * groups}};
  if (free_path_ != nullptr && std::exchange(path_is_stale_, path_changes_)) {
    items.push_back({(*free_path_)[0], layout, (*free_path_)[0], layout, groups});
  }
  return items;
}

template <class System>
Fluxes<System> ExplicitStage<System>::fluxes(const Pass<System>& pass, int group) const {
  return {.geometry = domain_.geometry,
          .system = pass.systems[group],
          .monitor = pass.monitor,
          .in = (*pass.in)[count * group],
          .method = reconstruction_of(domain_.problem)};
}

template <class System>
void ExplicitStage<System>::close_sides(const Pass<System>& pass, bool with_sides, bool with_axis) const {
  const Independent groups(domain_.device);
  for (int group = 0; group < std::ssize(pass.systems); ++group) {
    Boundary<System> kernel{fluxes(pass, group),
                            (*pass.in)[count * group],
                            pass.gas ? (*pass.gas)[0] : nullptr,
                            pass.light,
                            {},
                            axis_rule_,
                            pass.duration,
                            pass.weight,
                            pass.relaxing,
                            pass.is_predictor};
    for (const Side side : all_sides)
      if (side == r_min && axis_rule_ != AxisRule::none ? with_axis : with_sides)
        kernel.sides[side] = sides.faces(side, group);
    each_index(domain_.device, kernel, kernel.face_count());
  }
}

template <class System>
void ExplicitStage<System>::update(const Pass<System>& pass, const Box& box) const {
  const Layout& layout = domain_.layout;
  const int incomplete = !pass.completes ? layout.cells[axis_r] : filtered_rings(pass);
  std::vector<Weighted> others;
  double own_weight = 0;
  for (const Weighted& term : pass.base) {
    if (term.array == pass.in) {
      own_weight += term.weight;
    } else {
      others.push_back(term);
    }
  }
  const Independent groups(domain_.device);
  for (int group = 0; group < std::ssize(pass.systems); ++group) {
    Update<System> kernel{fluxes(pass, group),
                          blend_of(others, count * group),
                          own_weight,
                          pass.weight,
                          (*pass.out)[count * group],
                          incomplete,
                          {}};
    for (const Side side : all_sides) kernel.sides[side] = sides.faces(side, group).flux;
    // SIMD lanes that run along r must all complete, or none.
    const int cut = layout.active[axis_z] ? box.begin[axis_r]
                                          : std::clamp(incomplete, box.begin[axis_r], box.end[axis_r]);
    for (const Box& part :
         {box.with(axis_r, box.begin[axis_r], cut), box.with(axis_r, cut, box.end[axis_r])}) {
      launch_update(domain_.device, kernel, pass, part);
    }
  }
}

template <class System>
void ExplicitStage<System>::update_shell(const Pass<System>& pass) const {
  const Independent slabs(domain_.device);
  Box rest = domain_.layout.box();
  for (const Axis axis : {axis_r, axis_z, axis_theta}) {
    update(pass, rest.with(axis, rest.begin[axis], interior_.begin[axis]));
    update(pass, rest.with(axis, interior_.end[axis], rest.end[axis]));
    rest = rest.with(axis, interior_.begin[axis], interior_.end[axis]);
  }
}

/// The interior runs on the main stream while the side stream carries the halos, then updates the shell.
template <class System>
void ExplicitStage<System>::update_behind_messages(const Pass<System>& pass,
                                                   const std::vector<Cargo>& halo) const {
  Device& device = domain_.device;
  halo_for(pass).copy_local(halo);
  close_sides(pass, true, !axis_is_remote_);
  device.stream = Stream::side;
  device.follow(Stream::main);
  halo_for(pass).pack(halo);
  device.stream = Stream::main;
  update(pass, interior_);

  device.stream = Stream::side;
  halo_for(pass).deliver(halo, domain_.halo_seconds);
  if (axis_is_remote_) close_sides(pass, false, true);
  update_shell(pass);
  device.stream = Stream::main;
  device.follow(Stream::side);
}

template <class System>
void ExplicitStage<System>::apply(const Pass<System>& pass) {
  const ProfilerRange range(domain_.device, free_path_ ? "light fluxes" : "gas fluxes");
  const Box all = domain_.layout.box();
  if (domain_.device.is_gpu() && !interior_.empty() && interior_.cells() < all.cells()) {
    sides.set_time(pass.time);
    update_behind_messages(pass, cargo(pass));
  } else {
    measure(pass);
    update(pass, all);
  }
  if (filtered_rings(pass) > 0) filter(pass);
}

template <class System>
void ExplicitStage<System>::filter(const Pass<System>& pass) {
  const bool completes = pass.completes && filter_.is_local();
  for (int group = 0; group < std::ssize(pass.systems); ++group)
    filter_.apply((*pass.out)[count * group], pass.systems[group], pass.monitor, completes);
  if (completes || !pass.completes) return;
  Pass<System> inner = pass;
  inner.base = {{pass.out, 1, true}};
  combine(inner, domain_.layout.box().with(axis_r, 0, filter_.rings()));
}

template <class System>
void ExplicitStage<System>::measure(const Pass<System>& pass) {
  sides.set_time(pass.time);
  halo_for(pass).run(cargo(pass), domain_.halo_seconds);
  close_sides(pass, true, true);
}

template <class System>
void ExplicitStage<System>::combine(const Pass<System>& pass, const Box& box) const {
  for (int group = 0; group < std::ssize(pass.systems); ++group) {
    launch(domain_.device,
           Combine<System>{domain_.geometry, pass.systems[group], pass.monitor,
                           blend_of(pass.base, count * group), (*pass.out)[count * group], pass.completes},
           box);
  }
}

template class ExplicitStage<LightSystem>;
template class ExplicitStage<GasSystem>;

}  // namespace lantern
