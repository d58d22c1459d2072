#include "state/lift.hpp"

#include <algorithm>

namespace lantern {
namespace {

/// Beyond a side, the ghosts repeat the last cell.
Transfer::Pattern ghosts_of(const Domain& domain) {
  const Problem& problem = domain.problem;
  const auto needs = [&](int rank) {
    const Box box = domain.split.box(rank);
    std::vector<Need> all;
    for (const Axis axis : {axis_r, axis_z}) {
      for (int depth = 1; depth <= ghost_depth && domain.layout.active[axis]; ++depth) {
        for (const int ghost : {box.begin[axis] - depth, box.end[axis] - 1 + depth}) {
          const int source =
              problem.periodic(axis) ? ghost : std::clamp(ghost, 0, problem.grid.cells(axis) - 1);
          all.push_back(
              {box.with(axis, source, source + 1), box.with(axis, ghost, ghost + 1).relative_to(box).begin});
        }
      }
    }
    return all;
  };
  return {problem.grid.box().end, [&](int rank) { return domain.split.box(rank); }, needs};
}

}  // namespace

bool Lift::is_needed(const Problem& problem) {
  return problem.gas.evolve == Evolve::flow && problem.radiation &&
         (problem.gas.has_gravity() || problem.steps_by_transport());
}

Lift::Lift(Domain& domain, Fields& fields)
    : domain_(domain),
      fields_(fields),
      values_(domain.array(components)),
      halo_(domain.world, domain.device, ghosts_of(domain), components,
            sends_from_device(domain.device, domain.problem.parallel.gpu_aware_mpi)),
      quiet_(domain.device, 1) {
  quiet_.zero();
  fields.gas_system.lift = values_[0];
  fields.gas_system.applies_lift = domain.problem.steps_by_transport();
}

void Lift::find() const {
  const Layout& layout = domain_.layout;
  const Illumination light = fields_.illumination(0);
  launch(domain_.device, FindLift{layout, {quiet_.data(), 0, 0}, light, fields_.gas[0][0], values_[0]},
         layout.box());
  halo_.run({{values_[0], layout, values_[0], layout, components}}, domain_.halo_seconds);
}

}  // namespace lantern
