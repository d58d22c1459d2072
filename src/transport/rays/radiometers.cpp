#include "transport/rays/radiometers.hpp"

#include "transport/algebra/vectors.hpp"
#include "transport/rays/aiming.hpp"
#include "transport/rays/compact.hpp"

namespace lantern {
namespace {

using namespace rays;

/// A reading has settled once two doublings of its rays in a row change it by less than this share.
constexpr double settled_change = 3e-4;
constexpr std::size_t most_rays = 1 << 21;

/// The view is the square from -1 to 1, which Shirley and Chiu's map lays on the unit disc with equal areas.
using ViewPoint = std::array<double, 2>;

ViewPoint square_to_disc(const ViewPoint& point) {
  const int major = std::abs(point[0]) >= std::abs(point[1]) ? 0 : 1;
  const double angle = point[major] != 0 ? 0.25 * pi * point[1 - major] / point[major] : 0;
  ViewPoint mapped{};
  mapped[major] = point[major] * std::cos(angle);
  mapped[1 - major] = point[major] * std::sin(angle);
  return mapped;
}

ViewPoint disc_to_square(const ViewPoint& point) {
  const int major = std::abs(point[0]) >= std::abs(point[1]) ? 0 : 1;
  if (point[major] == 0) return point;
  ViewPoint mapped{};
  mapped[major] = std::copysign(std::hypot(point[0], point[1]), point[major]);
  mapped[1 - major] = mapped[major] * 4 / pi * std::atan(point[1 - major] / point[major]);
  return mapped;
}

/// Part of the view. Every tile takes the same number of rays.
struct Tile {
  ViewPoint centre;
  double half_width;
};

/// Quarters a tile until few of the bright points lie in it or next to it.
void cut(const Tile& tile, const std::vector<ViewPoint>& bright, std::vector<Tile>& tiles) {
  constexpr double widest = 1.0 / 16, narrowest = 1e-7;
  constexpr std::size_t most_points = 32;
  std::vector<ViewPoint> near;
  for (const ViewPoint& point : bright) {
    if (std::max(std::abs(point[0] - tile.centre[0]), std::abs(point[1] - tile.centre[1])) <
        1.5 * tile.half_width)
      near.push_back(point);
  }
  if (tile.half_width <= widest && (near.size() <= most_points || tile.half_width < narrowest))
    return tiles.push_back(tile);
  const double half = 0.5 * tile.half_width;
  for (const double x : {-half, half}) {
    for (const double y : {-half, half}) cut({{tile.centre[0] + x, tile.centre[1] + y}, half}, near, tiles);
  }
}

/// Points of the compact sources as (r, z, theta), with their images round a wedge and in mirrored ends.
std::vector<Vector> bright_points(const Tracer& tracer, const CompactSources& sources) {
  const Grid& grid = tracer.domain.problem.grid;
  const double period = grid.extent(axis_theta);
  std::vector<Vector> points;
  for (std::uint32_t index = 0; index < 1024 && sources.power() > 0; ++index) {
    const Origin point = sources.point(sources.emitter(index), index);
    const double turn = 2 * pi * halton<3>(index);
    const double angle =
        angle_of(grid, point) + (grid.cells(axis_theta) > 1 ? period * std::floor(turn / period) : turn);
    points.push_back({point.r, point.z, angle});
    for (const Side end : {z_min, z_max}) {
      if (tracer.has(end, FaceKind::mirror))
        points.push_back({point.r, 2 * grid.beyond(end) - point.z, angle});
    }
  }
  return points;
}

class Gauge {
 public:
  Gauge(const Grid& grid, const Radiometer& radiometer, const std::vector<Vector>& bright)
      : origin_(point_at(grid, radiometer.position)), view_(radiometer.facing) {
    std::vector<ViewPoint> seen;
    for (const Vector& point : bright) {
      const Vector way = way_to(grid, origin_, point);
      const double distance = std::sqrt(dot(way, way));
      if (dot(way, view_.normal) > 0)
        seen.push_back(
            disc_to_square({dot(way, view_.x_axis) / distance, dot(way, view_.y_axis) / distance}));
    }
    cut({{0, 0}, 1}, seen, tiles_);
  }

  /// The mean intensity that falls on it, from at least so many rays. Collective.
  double read(Tracer& tracer, Gather job, std::size_t least_rays) const {
    double total = 0, reading = 0;
    std::size_t done = 0, wanted = std::max<std::size_t>(least_rays / tiles_.size(), 4);  // for each tile
    for (int calm = 0; calm < 2 && (done == 0 || wanted * tiles_.size() <= most_rays); wanted *= 2) {
      Vectors vectors(tracer.domain, static_cast<std::int64_t>((wanted - done) * tiles_.size()));
      const Buffer<double> outcomes = vectors.zeros();
      job.outcomes = outcomes.data();
      tracer.follow(job, tracer.space.holds(origin_.cell) ? launches(done, wanted) : std::vector<Launch>());
      total += vectors.sum(outcomes.data());
      done = wanted;
      const double previous = std::exchange(reading, total / static_cast<double>(done));
      calm = std::abs(reading - previous) <= settled_change * reading ? calm + 1 : 0;
    }
    return reading;
  }

 private:
  /// Each tile has its own stretch of the sequence, so that their errors cancel.
  std::vector<Launch> launches(std::size_t from, std::size_t to) const {
    std::vector<Launch> rays;
    for (std::size_t n = 0; n < tiles_.size(); ++n) {
      const auto& [centre, half] = tiles_[n];
      for (std::size_t ray = from; ray < to; ++ray) {
        const auto index = static_cast<std::uint32_t>(from * tiles_.size() + n * (to - from) + ray - from);
        const auto [x, y] = square_to_disc(
            {centre[0] + half * (2 * halton<2>(index) - 1), centre[1] + half * (2 * halton<3>(index) - 1)});
        rays.push_back({origin_, view_.above(x, y), half * half, static_cast<int>(rays.size())});
      }
    }
    return rays;
  }

  Origin origin_;
  Hemisphere view_;
  std::vector<Tile> tiles_;
};

}  // namespace

std::vector<double> read_radiometers(Domain& domain, const Scene& scene) {
  const Problem& problem = domain.problem;
  if (problem.output.radiometers.empty()) return {};
  const ProfilerRange range(domain.device, "radiometers");
  Tracer tracer(domain, scene.extinction, scene.sides);
  std::vector<double> own(tracer.face_count());  // a ray meets a face on the rank that holds it
  for (const Surface& face : tracer.surfaces) own[face.number] = scene.radiosity[face.side][face.local];
  const Buffer<double> radiosity(domain.device, own);
  const std::vector<Vector> bright =
      bright_points(tracer, CompactSources(tracer, scene.source, scene.radiosity, huge));

  const Buffer<Orbits> trapped(domain.device, scene.trapped);
  const Gather job{.source = scene.source,
                   .linear_source = scene.linear_source,
                   .spacing = domain.layout.size,
                   .energy = scene.energy,
                   .radiosity = radiosity.data(),
                   .trapped = trapped.data(),
                   .bands = static_cast<int>(trapped.size()),
                   .outcomes = nullptr,
                   .slopes = scene.slopes,
                   .grid = tracer.space.grid};
  std::vector<double> readings;
  for (const Radiometer& radiometer : problem.output.radiometers)
    readings.push_back(0.25 * light_speed *
                       Gauge(problem.grid, radiometer, bright).read(tracer, job, problem.output.rays));
  return readings;
}

}  // namespace lantern
