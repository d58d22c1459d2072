#include "measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace lantern {
namespace {

WallLoad load_on(const Share& share, Side side, std::span<const double> flux) {
  const Box box = share.box();
  const Axis along = tangent_axis(side);
  double power = 0;
  std::array<double, 2> farthest{};  // above zero, and below
  for (std::size_t i = 0; i < flux.size(); ++i) {
    power += flux[i] *
             share.problem.grid.side_area(side, box.begin[along] + static_cast<int>(i % box.size(along)));
    farthest = {std::max(farthest[0], flux[i]), std::max(farthest[1], -flux[i])};
  }
  share.world.max(farthest);
  return {share.world.sum(power), farthest[0] >= farthest[1] ? farthest[0] : -farthest[1]};
}

}  // namespace

Performance measure_performance(const Share& share, const Binding& binding, double steps, double seconds,
                                const Readings& timings) {
  const World& world = share.world;
  const Box whole = share.problem.grid.box();
  const auto cells = static_cast<double>(whole.cells());
  const Device& device = *binding.device;
  Performance performance{.device = device.is_gpu() ? "cuda" : "cpu",
                          .hardware = device.description(),
                          .gpus = binding.gpus,
                          .cells = whole.end,
                          .split = share.split.ranks()};
  performance.cell_steps_per_second = cells * steps / std::max(world.max(seconds), 1e-9);
  performance.bytes_per_cell = world.sum(static_cast<double>(device.bytes_in_use)) / cells;
  for (const auto& [name, spent] : timings) {
    performance.timings.push_back(
        {name, world.min(spent), world.sum(spent) / world.size(), world.max(spent)});
  }
  return performance;
}

std::vector<WallReport> measure_walls(const Share& share, const std::vector<OutputArray>& arrays) {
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
    wall.moments = load_on(share, side, net->values);
    if (traced == arrays.end()) continue;
    wall.traced = load_on(share, side, traced->values);
    double gap = 0;
    for (std::size_t i = 0; i < net->values.size(); ++i)
      gap = std::max(gap, std::abs(net->values[i] - traced->values[i]));
    gap = share.world.max(gap);
    wall.closure_error = gap > 0 ? gap / std::abs(wall.traced->peak_flux) : 0;
  }
  return walls;
}

}  // namespace lantern
