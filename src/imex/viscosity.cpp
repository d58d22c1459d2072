#include "imex/viscosity.hpp"

#include <algorithm>

#include "grid/rings.hpp"

namespace lantern {
namespace {

/// A global box with its ghosts beyond the sides, which it passes on to its neighbours as if they were cells.
Box with_sides(const Domain& domain, Box box) {
  for (const Axis axis : {axis_r, axis_z}) {
    if (!domain.layout.active[axis] || domain.problem.periodic(axis)) continue;
    if (box.begin[axis] == 0) --box.begin[axis];
    if (box.end[axis] == domain.problem.grid.cells(axis)) ++box.end[axis];
  }
  return box;
}

/// Each axis's slabs span those of the axes before it, and so take in the edges.
std::vector<Need> ghosts_of(const Domain& domain, const Box& box) {
  std::vector<Need> needs;
  Box filled = with_sides(domain, box);
  const auto want = [&](const Box& slab) { needs.push_back({slab, slab.relative_to(box).begin}); };
  for (const Axis axis : {axis_r, axis_z, axis_theta}) {
    if (!domain.layout.active[axis]) continue;
    const int depth = axis == axis_theta ? ghost_depth : 1, begin = box.begin[axis], end = box.end[axis];
    if (filled.begin[axis] == begin) want(filled.with(axis, begin - depth, begin));
    if (filled.end[axis] == end) want(filled.with(axis, end, end + depth));
    filled = filled.with(axis, begin - depth, end + depth);
  }
  return needs;
}

Transfer halo_of(const Domain& domain) {
  Triple period = domain.problem.grid.box().end;
  if (!domain.problem.periodic(axis_z)) period[axis_z] += 2;  // so that nothing wraps
  const Transfer::Pattern pattern{period,
                                  [&](int rank) { return with_sides(domain, domain.split.box(rank)); },
                                  [&](int rank) { return ghosts_of(domain, domain.split.box(rank)); }};
  return {domain.world, domain.device, pattern, Gas::count,
          sends_from_device(domain.device, domain.problem.parallel.gpu_aware_mpi)};
}

}  // namespace

Viscosity::Viscosity(Domain& domain, const GasCoefficients& coefficients)
    : domain_(domain), halo_(halo_of(domain)), diffused_(domain.array(Gas::count)) {
  const Grid& grid = domain.problem.grid;
  std::vector<double> curvature, chunk_share;
  for (int ring = domain.box.begin[axis_r] - 1; ring <= domain.box.end[axis_r] + overrun; ++ring) {
    const double radius = grid.faces[axis_r][std::clamp(ring, 0, grid.cells(axis_r))];
    const int cells = grid.cells(axis_theta) / chunk_count(grid, std::clamp(ring, 0, grid.cells(axis_r) - 1));
    curvature.push_back(radius > 0 ? 1 / radius : 0);
    chunk_share.push_back(1.0 / cells);
  }
  const Geometry& geometry = domain.geometry;
  kernel_.geometry = geometry;
  kernel_.viscosity = coefficients.viscosity;
  kernel_.conductivity = coefficients.conductivity;
  kernel_.specific_heat = gas_of(domain.problem).specific_heat;
  kernel_.weights[axis_r] = weights_along(axis_r);
  kernel_.weights[axis_z] = weights_along(axis_z);
  kernel_.face_curvature = keep(curvature);
  kernel_.chunk_share = keep(chunk_share);
  kernel_.filtered_rings = filtered_rings(grid) - domain.box.begin[axis_r];
  kernel_.per_angle = geometry.turn_r;
  kernel_.per_two_angles = 0.5 * geometry.turn_theta;
  kernel_.out = diffused_[0];
}

/// The table begins at the first ghost.
const double* Viscosity::keep(const std::vector<double>& table) {
  return tables_.emplace_back(domain_.device, table).data() + 1;
}

DifferenceWeights Viscosity::weights_along(Axis axis) {
  const Grid& grid = domain_.problem.grid;
  const int cells = grid.cells(axis);
  const auto width = [&](int i) {
    return grid.width(axis,
                      domain_.problem.periodic(axis) ? (i + 2 * cells) % cells : std::clamp(i, 0, cells - 1));
  };
  std::vector<double> below, above, across, share;
  for (int i = domain_.box.begin[axis] - 1; i <= domain_.box.end[axis] + overrun; ++i) {
    const double lower = 0.5 * (width(i - 1) + width(i)), upper = 0.5 * (width(i) + width(i + 1));
    // Beside the axis the derivative is one-sided; elsewhere it is that of the parabola through three
    // centres.
    const double from_below = axis == axis_r && i == 0 && grid.has_axis() ? 0 : upper / (lower + upper);
    below.push_back(from_below / lower);
    above.push_back((1 - from_below) / upper);
    across.push_back(1 / lower);
    share.push_back(0.5 * width(i - 1) / lower);
  }
  return {.below = keep(below), .above = keep(above), .across = keep(across), .share = keep(share)};
}

void Viscosity::add_to(Pass<GasSystem>& pass, Sides<GasSystem>& sides) {
  Device& device = domain_.device;
  const ProfilerRange range(device, "viscosity");
  const Layout& layout = domain_.layout;
  const Grid& grid = domain_.problem.grid;
  double* state = (*pass.in)[0];

  sides.set_time(pass.time);
  const auto mirrored = [&](double face, int ring) { return 2 * face / grid.centre(axis_r, ring) - 1; };
  ViscousGhosts ghosts{.layout = layout,
                       .state = state,
                       .sides = {},
                       .radius_ratio = {mirrored(grid.faces[axis_r].front(), 0),
                                        mirrored(grid.faces[axis_r].back(), grid.cells(axis_r) - 1)}};
  std::int64_t faces = 0;
  for (const Side side : all_sides) faces += (ghosts.sides[side] = sides.faces(side, 0)).faces;
  each_index(device, ghosts, faces);
  const Triple first = with_sides(domain_, domain_.box).relative_to(domain_.box).begin;
  halo_.run({{state + layout.at(first[axis_r], first[axis_z], 0), layout, state, layout, Gas::count}},
            domain_.halo_seconds);

  // A drift is no state. Of the others, the heaviest is changed least.
  const auto states = std::span(pass.base).first(pass.base.size() - (pass.drifted != 0 ? 1 : 0));
  Weighted& term =
      *std::ranges::max_element(states, {}, [](const Weighted& one) { return std::abs(one.weight); });
  kernel_.monitor = pass.monitor;
  kernel_.in = state;
  kernel_.base = {(*term.array)[0], term.weight, term.conserved};
  kernel_.weight = pass.weight;
  launch(device, kernel_, layout.box());
  term.array = &diffused_;
}

}  // namespace lantern
