#include "state/domain.hpp"

#include <algorithm>

#include "backend/box_copy.hpp"

namespace lantern {
namespace {

/// One cell between mirrors is as good as periodic, unless something moves along z.
bool uniform_along_z(const Problem& problem) {
  if (problem.grid.cells(axis_z) > 1 || !problem.gas.gravity_z.is_zero()) return false;
  if (problem.periodic(axis_z)) return !problem.gas.potential.varies_along(axis_z);
  const auto still = [](const StateFields& state) {
    return state.velocity[axis_z].is_zero() && state.radiation_flux[axis_z].value_or(0).is_zero();
  };
  for (const Side side : all_sides) {
    for (const Patch& patch : problem.boundaries[side]) {
      const bool gas_mirrored = patch.gas.type == BoundaryType::reflect ||
                                patch.gas.type == BoundaryType::wall || problem.gas.evolve != Evolve::flow;
      if (normal_axis(side) == axis_z && (!gas_mirrored || problem.light_crosses(side))) return false;
      if (!still(patch.gas.outside) || !still(patch.light.outside)) return false;
    }
  }
  return still(problem.initial);
}

}  // namespace

Layout layout_of(const Problem& problem, const Box& box) {
  return {box.sizes(), {true, !uniform_along_z(problem), problem.grid.cells(axis_theta) > 1}};
}

Domain::Domain(const Problem& whole, const Decomposition& ranks, const World& all, Device& own)
    : problem(whole),
      split(ranks),
      world(all),
      device(own),
      box(split.box(world.rank())),
      layout(layout_of(problem, box)),
      metric(device, Metric(problem.grid, box, layout, problem.periodic(axis_z)).table()),
      geometry(Metric(problem.grid, box, layout).geometry(metric.data())) {}

void Domain::upload(std::span<const double> values, const Box& part, double* first) {
  if (values.empty()) return;
  const Triple cells = part.sizes();
  auto* from = const_cast<double*>(values.data());
  if (device.is_gpu()) {
    if (staging.size() < values.size()) staging = Buffer<double>(device, values.size());
    staging.upload(values);
    from = staging.data();
  }
  const auto components = static_cast<int>(values.size() / part.cells());
  copy_boxes(device, {{View::of(from, Layout::dense(cells)), View::of(first, layout, part.begin), cells,
                       components}});
}

}  // namespace lantern
