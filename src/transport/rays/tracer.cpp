#include "transport/rays/tracer.hpp"

#include <numeric>

namespace lantern::rays {
namespace {

/// Calls visit(cell) beside one side of a box, in the order of that side's faces.
template <class Visit>
void each_beside(const Box& box, Side side, const Visit& visit) {
  const Box layer = cells_beside(box, side);
  const Axis along = tangent_axis(side);
  for (Triple cell = layer.begin; cell[axis_theta] < layer.end[axis_theta]; ++cell[axis_theta]) {
    for (cell[along] = layer.begin[along]; cell[along] < layer.end[along]; ++cell[along]) visit(cell);
  }
}

template <class T>
void make_room(Buffer<T>& buffer, Device& device, std::size_t count) {
  if (buffer.size() < count) buffer = Buffer<T>(device, count);
}

}  // namespace

Tracer::Tracer(Domain& own, const double* extinction, const SideLight& sides)
    : domain(own),
      batch_(domain.device.is_gpu() ? 1 << 20 : 1 << 15),
      r_faces_(domain.device, domain.problem.grid.faces[axis_r]),
      z_faces_(domain.device, domain.problem.grid.faces[axis_z]) {
  const Grid& grid = domain.problem.grid;
  const FaceNumbering numbering{grid.box().end};
  std::vector<double> is_surface(numbering.count());
  for (const Side side : all_sides) {
    if (sides[side].empty()) continue;
    int local = 0;
    each_beside(domain.box, side, [&](const Triple& cell) {
      if (sides[side][local++].rule == FaceRule::mirror) return;
      surfaces.push_back(
          {side, cell, local - 1, numbering(side, cell), grid.side_area(side, cell[tangent_axis(side)])});
      is_surface[surfaces.back().number] = 1;
    });
  }
  domain.world.sum(is_surface);

  std::vector<FaceKind> kinds(is_surface.size());
  for (const Side side : all_sides) {
    const FaceKind otherwise =
        domain.problem.periodic(normal_axis(side)) ? FaceKind::periodic : FaceKind::mirror;
    each_beside(grid.box(), side, [&](const Triple& cell) {
      const int face = numbering(side, cell);
      kinds[face] = is_surface[face] != 0 ? FaceKind::surface : otherwise;
      has_[side][static_cast<int>(kinds[face])] = true;
    });
  }
  kinds_ = {domain.device, kinds};

  const double step = grid.angle_step();
  space = {.grid = {r_faces_.data(), z_faces_.data(), grid.box().end, step, std::cos(step), std::sin(step)},
           .box = domain.box,
           .layout = domain.layout,
           .extinction = extinction,
           .kinds = kinds_.data(),
           .longest_path = longest_ray(grid)};
}

std::size_t Tracer::start(std::span<const Launch> launches) {
  make_room(launches_, domain.device, launches.size());
  if (domain.world.size() > 1) make_room(rays_, domain.device, launches.size());
  launches_.upload(launches);
  return launches.size();
}

/// Swaps the rays that leave this rank for those that enter it. False once no rank has any.
bool Tracer::relay(std::size_t& count) {
  const World& world = domain.world;
  if (world.size() == 1) return false;
  std::vector<Ray> rays(count);
  if (count > 0) domain.device.copy(rays.data(), rays_.data(), count * sizeof(Ray));
  domain.device.wait();
  std::erase_if(rays, [](const Ray& ray) { return ray.ended; });

  std::vector<int> leaving(world.size()), places(world.size());
  for (const Ray& ray : rays) ++leaving[domain.split.owner(ray.path.cell)];
  std::exclusive_scan(leaving.begin(), leaving.end(), places.begin(), 0);
  std::vector<Ray> outbox(rays.size());
  for (const Ray& ray : rays) outbox[places[domain.split.owner(ray.path.cell)]++] = ray;

  const std::vector<int> arriving = world.all_to_all(leaving);
  count = std::reduce(arriving.begin(), arriving.end());
  rays.resize(count);
  world.all_to_all(outbox.data(), leaving, rays.data(), arriving, sizeof(Ray));
  make_room(rays_, domain.device, count);
  rays_.upload(rays);
  return world.any(count > 0);
}

}  // namespace lantern::rays
