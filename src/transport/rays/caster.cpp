#include "transport/rays/caster.hpp"

#include <numeric>

#include "backend/launch.hpp"

namespace lantern {
namespace {

/// Directions of equal weight in the irradiation of a surface: a Fibonacci spiral on the unit disc, lifted to
/// the hemisphere above it.
std::vector<Vector> hemisphere(int count) {
  const double golden_angle = pi * (3 - std::sqrt(5.0));
  std::vector<Vector> directions(count);
  for (int i = 0; i < count; ++i) {
    const double area = (i + 0.5) / count, sine = std::sqrt(area), azimuth = golden_angle * (i + 0.5);
    directions[i] = {std::sqrt(1 - area), sine * std::cos(azimuth), sine * std::sin(azimuth)};
  }
  return directions;
}

/// A rank's number is linear in its position, so a cell's owner is a sum of one term for each axis.
std::vector<int> owner_terms(const Grid& grid, const Decomposition& split) {
  std::vector<int> terms;
  for (int axis = 0; axis < 3; ++axis) {
    for (Triple cell{}; cell[axis] < grid.cells(axis); ++cell[axis]) terms.push_back(split.owner(cell));
  }
  return terms;
}

double widest_cell(const Grid& grid) {
  double widest = grid.cells(axis_theta) > 1 ? grid.faces[axis_r].back() * grid.angle_step() : 0;
  for (const Axis axis : {axis_r, axis_z}) {
    for (int i = 0; i < grid.cells(axis); ++i) widest = std::max(widest, grid.width(axis, i));
  }
  return widest;
}

/// Makes room for `count` values, dropping the old ones.
template <class T>
T* room(Buffer<T>& buffer, Device& device, std::size_t count, Memory memory = Memory::device) {
  if (buffer.size() < count) {
    buffer = {};
    buffer = Buffer<T>(device, count + count / 4, memory);
  }
  return buffer.data();
}

template <class T>
void copy(Device& device, T* to, const T* from, std::size_t count) {
  if (count > 0) device.copy(to, from, count * sizeof(T));
}

std::vector<int> starts_of(const std::vector<int>& counts) {
  std::vector<int> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

}  // namespace

std::vector<double> Sightlines::respond(const std::vector<double>& radiosity_change) {
  change.upload(radiosity_change);
  return sum(change.data());
}

std::vector<double> Sightlines::sum(const double* radiosity_change) {
  const auto count = static_cast<std::int64_t>(totals.size());
  totals.zero();
  each_index(*device,
             SumRays{outcomes.data(), count, directions, 1.0 / directions, radiosity_change, totals.data()},
             count);
  return totals.download();
}

Caster::Caster(const Grid& grid, const Decomposition& split, const World& world, Device& device,
               const std::vector<FaceKind>& kinds)
    : world_(world),
      device_(device),
      r_faces_(device, grid.faces[axis_r]),
      z_faces_(device, grid.faces[axis_z]),
      radiosity_(device, kinds.size()),
      kinds_(device, kinds),
      owner_terms_(device, owner_terms(grid, split)),
      cells_(device, split.box(world.rank()).cells()) {
  const double step = grid.angle_step();
  // Between two parallel walls, the rays that are longer than this carry 1/64^2 of the flux.
  const double longest_path = 64 * std::hypot(2 * grid.faces[axis_r].back(), grid.extent(axis_z));
  follow_.medium = {{r_faces_.data(), z_faces_.data(), grid.box().end, step, std::cos(step), std::sin(step)},
                    split.box(world.rank()),
                    cells_.data(),
                    kinds_.data(),
                    radiosity_.data(),
                    widest_cell(grid),
                    longest_path};
  follow_.rank = world.rank();
  follow_.owner_terms = owner_terms_.data();
}

std::vector<RayCell> Caster::read_cells(const std::vector<std::int64_t>& places) const {
  const Buffer<std::int64_t> wanted(device_, places);
  const Buffer<RayCell> picked(device_, places.size());
  each_index(device_, Pick<RayCell>{cells_.data(), wanted.data(), picked.data()}, std::ssize(places));
  return picked.download();
}

/// Casts a few directions at a time from all gauges, which keeps all ranks busy. Each batch is added to
/// `totals` and then overwritten; without `totals`, all outcomes are kept and returned.
Buffer<Outcome> Caster::cast_all(const std::vector<Gauge>& gauges, const std::vector<Vector>& directions,
                                 double* totals) {
  // A batch fills the device, and is smaller where whole rays have to be stored for other ranks.
  const int batch_rays = (device_.is_gpu() ? 1 << 18 : 1 << 15) * (world_.size() == 1 ? 32 : 1);
  const std::int64_t count = std::ssize(gauges);
  const int rays = static_cast<int>(directions.size());
  const int most_gauges = std::max(1, static_cast<int>(world_.max(static_cast<double>(count))));
  const int batch = std::clamp(batch_rays / most_gauges, 1, rays);

  const Buffer<Gauge> device_gauges(device_, gauges);
  const Buffer<Vector> device_directions(device_, directions);
  Buffer<Outcome> outcomes(device_, count * (totals != nullptr ? batch : rays));
  FollowRays kernel = follow_;
  kernel.gauges = device_gauges.data();
  kernel.gauge_count = static_cast<int>(count);
  for (int first = 0; first < rays; first += batch) {
    const int taken = std::min(batch, rays - first);
    kernel.directions = device_directions.data() + first;
    kernel.outcomes = outcomes.data() + (totals != nullptr ? 0 : first * count);
    cast(kernel, count * taken);
    if (totals != nullptr) {
      each_index(device_, SumRays{outcomes.data(), count, taken, 1.0 / rays, nullptr, totals}, count);
    }
  }
  device_.wait();
  return outcomes;
}

std::vector<double> Caster::irradiation(const std::vector<Gauge>& gauges, int rays) {
  Buffer<double> totals(device_, gauges.size());
  totals.zero();
  cast_all(gauges, hemisphere(rays), totals.data());
  return totals.download();
}

Sightlines Caster::sightlines(const std::vector<Gauge>& gauges, int rays) {
  return {&device_, rays, cast_all(gauges, hemisphere(rays), nullptr),
          Buffer<double>(device_, radiosity_.size()), Buffer<double>(device_, gauges.size())};
}

std::vector<Outcome> Caster::straight_ahead(const std::vector<Gauge>& gauges) {
  return cast_all(gauges, {Vector{1, 0, 0}}, nullptr).download();
}

/// Runs one batch to its end.
void Caster::cast(FollowRays kernel, std::int64_t count) {
  if (world_.size() == 1) return each_index(device_, kernel, count);
  room(rays_, device_, count);
  do {
    kernel.rays = rays_.data();
    kernel.destinations = room(destinations_, device_, count);
    each_index(device_, kernel, count);
    kernel.gauges = nullptr;
    count = exchange(pack(count));
  } while (world_.max(static_cast<double>(count)) > 0);
}

/// Brings the rays that leave this rank to the outbox, in order of destination. Returns how many go to each.
std::vector<int> Caster::pack(std::int64_t count) {
  int* destinations = room(host_destinations_, device_, count, Memory::host);
  copy(device_, destinations, destinations_.data(), count);
  device_.wait();

  std::vector<int> leaving(world_.size());
  for (std::int64_t i = 0; i < count; ++i) {
    if (destinations[i] >= 0) ++leaving[destinations[i]];
  }
  std::vector<int> next = starts_of(leaving);
  const int total = next.back();
  std::int64_t* places = room(host_places_, device_, total, Memory::host);
  for (std::int64_t i = 0; i < count; ++i) {
    if (destinations[i] >= 0) places[next[destinations[i]]++] = i;
  }

  copy(device_, room(places_, device_, total), places, total);
  each_index(device_, Pick<Ray>{rays_.data(), places_.data(), room(packed_, device_, total)}, total);
  copy(device_, room(outbox_, device_, total, Memory::host), packed_.data(), total);
  device_.wait();
  return leaving;
}

/// Swaps the outbox for the rays that enter this rank, or return to it. Returns their number.
std::int64_t Caster::exchange(const std::vector<int>& leaving) {
  const std::vector<int> arriving = world_.all_to_all(leaving);
  const int total = starts_of(arriving).back();
  world_.all_to_all(outbox_.data(), leaving, room(inbox_, device_, total, Memory::host), arriving,
                    sizeof(Ray));
  copy(device_, room(rays_, device_, total), inbox_.data(), total);
  return total;
}

}  // namespace lantern
