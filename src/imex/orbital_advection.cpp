#include "imex/orbital_advection.hpp"

#include <algorithm>

namespace lantern {

OrbitalAdvection::OrbitalAdvection(Domain& domain, const Orbit& orbit) : domain_(domain) {
  const Problem& problem = domain.problem;
  const Decomposition& split = domain.split;
  const auto arcs = [&](int rank) { return split.box(rank); };
  const auto slice = [&](int rank) {
    return arcs(rank)
        .with(axis_theta, 0, problem.grid.cells(axis_theta))
        .part(axis_r, split.ranks()[axis_theta], split.position(rank)[axis_theta]);
  };
  const Box own = slice(domain.world.rank());
  const Layout layout = layout_of(problem, own);
  const Metric metric(problem.grid, own, layout);
  metric_ = {domain.device, metric.table()};
  rings_ = metric.geometry(metric_.data());
  speeds_ = {domain.device, orbit.speeds_in(own)};
  if (split.ranks()[axis_theta] == 1) return;

  gathered_ = Array(domain.device, layout, Gas::count);
  shifted_ = Array(domain.device, layout, Gas::count);
  transpose_.emplace(domain, arcs, slice, Gas::count);
}

template <class Kernel>
void OrbitalAdvection::shift(Array& values, Array& spare, double duration, bool is_hypersonic,
                             Monitor monitor) {
  Device& device = domain_.device;
  const ProfilerRange range(device, "orbital shift");
  const Layout &arcs = domain_.layout, &rings = rings_.layout;
  // Each run repeats one cell's work, but a GPU needs many threads, and a CPU's cache holds only a few
  // planes.
  constexpr std::int64_t busy_threads = 1 << 17;
  const auto run_length = static_cast<int>(
      device.is_gpu() ? std::clamp<std::int64_t>(rings.box().cells() / busy_threads, 1, 16) : 8);
  // It runs even after a failure in its own step, so that the failed state is not lost in the swap.
  monitor.stamp -= monitor.stamp % stamps_per_step;
  const Kernel kernel{.geometry = rings_,
                      .monitor = monitor,
                      .in = transpose_ ? gathered_[0] : values[0],
                      .out = transpose_ ? shifted_[0] : spare[0],
                      .orbit = speeds_.data(),
                      .reach = duration / domain_.problem.grid.angle_step(),
                      .run_length = run_length,
                      .is_hypersonic = is_hypersonic};
  if (transpose_)
    transpose_->gather.run({{values[0], arcs, gathered_[0], rings, Gas::count}}, domain_.halo_seconds);
  launch(device, kernel, rings.box().with(axis_theta, 0, (rings.cells[axis_theta] - 1) / run_length + 1));
  if (transpose_)
    transpose_->scatter.run({{shifted_[0], rings, spare[0], arcs, Gas::count}}, domain_.halo_seconds);
  std::swap(values, spare);
}

template void OrbitalAdvection::shift<StateShift>(Array&, Array&, double, bool, Monitor);
template void OrbitalAdvection::shift<ChangeShift>(Array&, Array&, double, bool, Monitor);

}  // namespace lantern
