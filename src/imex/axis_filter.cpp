#include "imex/axis_filter.hpp"

#include <algorithm>

#include "grid/rings.hpp"

namespace lantern {

AxisFilter::AxisFilter(Domain& domain, int count) : domain_(domain), layout_(domain.layout) {
  const Grid& grid = domain.problem.grid;
  const Decomposition& split = domain.split;
  const int filtered = filtered_rings(grid), cells = grid.cells(axis_theta);
  const auto arcs = [&](int rank) { return split.box(rank).overlap(grid.box().with(axis_r, 0, filtered)); };
  const auto slice = [&](int rank) {
    return arcs(rank)
        .with(axis_theta, 0, cells)
        .part(axis_z, split.ranks()[axis_theta], split.position(rank)[axis_theta]);
  };
  rings_ = std::max(arcs(domain.world.rank()).size(axis_r), 0);
  if (rings_ == 0) return;
  whole_ = {{}, slice(domain.world.rank()).sizes()};

  if (split.ranks()[axis_theta] > 1) {
    layout_ = Layout(whole_.end, {});
    gathered_ = Array(domain.device, layout_, count);
    transpose_.emplace(domain, arcs, slice, count);
  }

  std::vector<int> first_chunk{0}, edges;
  std::vector<double> weights, shrinkage;
  for (int ring = domain.box.begin[axis_r]; ring < domain.box.begin[axis_r] + rings_; ++ring) {
    const int chunks = chunk_count(grid, ring), widest = (cells + chunks - 1) / chunks;
    first_chunk.push_back(first_chunk.back() + chunks);
    for (int chunk = 0; chunk <= chunks; ++chunk) edges.push_back(chunk_begin(cells, chunks, chunk));
    std::ranges::copy(rebuild_weights(grid, ring), std::back_inserter(weights));
    const double h = grid.angle_step() / 2;
    shrinkage.push_back(square(widest * std::sin(h) / std::sin(widest * h)) - 1);
  }
  std::vector<Rotation> frames;
  for (int theta = 0; theta < cells; ++theta) {
    const double angle = (theta + 0.5) * grid.angle_step();
    frames.push_back({std::cos(angle), std::sin(angle)});
  }
  Device& device = domain.device;
  first_chunk_ = {device, first_chunk};
  edges_ = {device, edges};
  weights_ = {device, weights};
  shrinkage_ = {device, shrinkage};
  frames_ = {device, frames};
  scratch_ = {device,
              std::size_t(count + ring_scratch_rows) * first_chunk.back() * whole_.size(axis_z) + overrun};
}

template <class System>
void AxisFilter::apply(double* values, const System& system, const Monitor& monitor, bool completes) {
  if (rings_ == 0) return;
  const ProfilerRange range(domain_.device, "axis filter");
  constexpr int count = System::Physics::count;
  const Grid& grid = domain_.problem.grid;
  const double angle = grid.full_circle() ? 0 : grid.extent(axis_theta);
  const RingFilter<System> filter{layout_,
                                  monitor,
                                  transpose_ ? gathered_[0] : values,
                                  scratch_.data(),
                                  first_chunk_.data(),
                                  edges_.data(),
                                  weights_.data(),
                                  shrinkage_.data(),
                                  frames_.data(),
                                  {std::cos(angle), std::sin(angle)},
                                  completes,
                                  domain_.geometry,
                                  system};
  if (transpose_)
    transpose_->gather.run({{values, domain_.layout, gathered_[0], layout_, count}}, domain_.halo_seconds);
  launch(domain_.device, filter, whole_);
  if (transpose_)
    transpose_->scatter.run({{gathered_[0], layout_, values, domain_.layout, count}}, domain_.halo_seconds);
}

template void AxisFilter::apply(double*, const LightSystem&, const Monitor&, bool);
template void AxisFilter::apply(double*, const GasSystem&, const Monitor&, bool);

}  // namespace lantern
