#include "transport/steady/narrow_rings.hpp"

#include <algorithm>

namespace lantern {
namespace {

/// Adds a triangle of the given area to weights by distance round a ring. No wave changes sign under it.
void add_triangle(std::vector<double>& weights, int cells, double half_width, double area) {
  const int width = static_cast<int>(std::min(std::ceil(half_width), 1.0 * cells));
  for (int offset = 1 - width; offset < width; ++offset) {
    const int distance = std::min(std::abs(offset), cells - std::abs(offset));
    weights.resize(std::max<std::size_t>(weights.size(), distance + 1));
    weights[distance] += (distance == 0 ? 1 : 0.5) * area * (width - std::abs(offset)) / square(1.0 * width);
  }
}

/// A wave of k radians a cell crosses n k times faster than the step allows, in cells n times too narrow, and
/// diffuses (n k)^2 times faster. One triangle damps it by the second, and a series of them by the first.
std::array<std::vector<double>, RingSpread::kinds> ring_weights(int cells, double narrowness) {
  std::array<std::vector<double>, RingSpread::kinds> weights;
  const auto add_series = [&](RingSpread::Kind kind, double widest, double narrowest) {
    double area = 1;
    for (; widest * area > 2 * narrowest; area /= 2)
      add_triangle(weights[kind], cells, widest * area, area / 2);
    add_triangle(weights[kind], cells, widest * area, area);
  };
  add_series(RingSpread::thin, 2 * narrowness, 2);
  add_triangle(weights[RingSpread::thick], cells, 3 * narrowness, 1);
  // Its dissipation is as strong as the waves', which a triangle 2 sqrt(n) wide keeps stable.
  add_series(RingSpread::across,
             std::max(2 * narrowness / RingSpread::slower_across, 2 * std::sqrt(narrowness)), 4);
  return weights;
}

}  // namespace

NarrowRings::NarrowRings(Domain& domain, double finest) : domain_(domain) {
  const Grid& grid = domain.problem.grid;
  const int cells = grid.cells(axis_theta);
  const auto narrowness = [&](int ring) {
    return finest * domain.geometry.turn_scalar / grid.centre(axis_r, ring);
  };
  int rings = 0;
  while (cells > 1 && rings < grid.cells(axis_r) && narrowness(rings) > 1) ++rings;
  const auto arcs = [&](int rank) {
    return domain.split.box(rank).overlap(grid.box().with(axis_r, 0, rings));
  };
  const Box own = arcs(domain.world.rank());
  if (own.empty()) return;
  count_ = own.size(axis_r);

  const std::int64_t pitch = count_ + overrun;
  std::vector<double> weights(RingSpread::kinds * pitch * (cells / 2 + 1));
  std::vector<int> reach;
  for (int ring = 0; ring < count_; ++ring) {
    const auto kinds = ring_weights(cells, narrowness(own.begin[axis_r] + ring));
    for (int kind = 0; kind < RingSpread::kinds; ++kind) {
      for (int distance = 0; distance < std::ssize(kinds[kind]); ++distance)
        weights[(RingSpread::kinds * distance + kind) * pitch + ring] = kinds[kind][distance];
    }
    reach.push_back(static_cast<int>(kinds[RingSpread::thick].size()) - 1);
  }

  const int components = Light::count * domain.problem.groups(), margin = reach[0];
  Layout layout({count_, own.size(axis_z), own.size(axis_theta) + 2 * margin}, {});
  layout.origin += margin * layout.stride[axis_theta];
  values_ = {domain.device, static_cast<std::size_t>(components * layout.size)};
  values_.zero();  // SIMD lanes that run along r read as far as their first ring does
  weights_ = {domain.device, weights};
  reach_ = {domain.device, reach};
  spread_ = {layout, values_.data() + layout.origin, weights_.data(), reach_.data(), pitch};

  // Only ranks with the same rings exchange anything, so this rank's reach serves for all.
  const auto margins = [&](int rank) {
    const Box arc = arcs(rank);
    std::vector<Need> needs;
    for (int first = 0; first < count_ && arc.begin[axis_r] == own.begin[axis_r]; first = 2 * first + 1) {
      const Box band =
          arc.with(axis_r, first, std::min(2 * first + 1, count_)).shifted(axis_r, own.begin[axis_r]);
      for (const int from : {arc.begin[axis_theta] - reach[first], arc.end[axis_theta]}) {
        const Box source = band.with(axis_theta, from, from + reach[first]);
        needs.push_back({source, source.relative_to(arc).begin});
      }
    }
    return needs;
  };
  margins_.emplace(domain.world, domain.device, Transfer::Pattern{grid.box().end, arcs, margins}, components,
                   sends_from_device(domain.device, domain.problem.parallel.gpu_aware_mpi));
}

void NarrowRings::extend() const {
  margins_->run({{spread_.values, spread_.layout, spread_.values, spread_.layout,
                  Light::count * domain_.problem.groups()}},
                domain_.halo_seconds);
}

}  // namespace lantern
