#include "measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace lantern {
namespace {

WallLoad load_on(const Share& domain, Side side, std::span<const double> flux) {
  const Box box = domain.box();
  const Axis along = tangent_axis(side);
  double power = 0;
  std::array<double, 2> farthest{};  // above zero, and below
  for (std::size_t i = 0; i < flux.size(); ++i) {
    power += flux[i] *
             domain.problem.grid.side_area(side, box.begin[along] + static_cast<int>(i % box.size(along)));
    farthest = {std::max(farthest[0], flux[i]), std::max(farthest[1], -flux[i])};
  }
  domain.world.max(farthest);
  return {domain.world.sum(power), farthest[0] >= farthest[1] ? farthest[0] : -farthest[1]};
}

}  // namespace

Performance measure_performance(const Share& domain, const Device& device, double steps, double seconds,
                                const Readings& timings) {
  const World& world = domain.world;
  const Box whole = domain.problem.grid.box();
  const auto cells = static_cast<double>(whole.cells());
  Performance performance{
      device.is_gpu() ? "cuda" : "cpu", device.description(), whole.end, domain.split.ranks(), 0, 0, {}};
  performance.cell_steps_per_second = cells * steps / std::max(world.max(seconds), 1e-9);
  performance.bytes_per_cell = world.sum(static_cast<double>(device.bytes_in_use)) / cells;
  for (const auto& [name, spent] : timings) {
    performance.timings.push_back(
        {name, world.min(spent), world.sum(spent) / world.size(), world.max(spent)});
  }
  return performance;
}

std::vector<WallReport> measure_walls(const Share& domain, const std::vector<OutputArray>& arrays) {
  std::vector<WallReport> walls;
  for (const Side side : all_sides) {
    const auto find = [&](const char* name) {
      return std::ranges::find(arrays, fmt::format("walls/{}/{}", side_names[side], name),
                               &OutputArray::path);
    };
    const auto net = find("net_flux"), traced = find("traced_flux");
    if (net == arrays.end()) continue;
    WallReport& wall = walls.emplace_back();
    wall.side = side_names[side];
    wall.moments = load_on(domain, side, net->values);
    if (traced == arrays.end()) continue;
    wall.traced = load_on(domain, side, traced->values);
    double gap = 0;
    for (std::size_t i = 0; i < net->values.size(); ++i)
      gap = std::max(gap, std::abs(net->values[i] - traced->values[i]));
    gap = domain.world.max(gap);
    wall.closure_error = gap > 0 ? gap / std::abs(wall.traced->peak_flux) : 0;
  }
  return walls;
}

}  // namespace lantern
