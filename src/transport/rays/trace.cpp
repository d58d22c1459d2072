#include "transport/rays/trace.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "transport/rays/beams.hpp"

namespace lantern {
namespace {

/// A radiometer's reading stands alone, and there are few, so each takes as many rays as this many faces.
constexpr int faces_per_radiometer = 16;

/// Reflection between grey walls ends when a bounce changes the radiosity by this share of the first one's
/// change.
constexpr double reflection_tolerance = 1e-6;
constexpr int most_bounces = 10000;
/// Up to this many rays in all are kept, to carry the reflections. Beyond it a coarser set is traced for
/// them.
constexpr std::int64_t kept_rays = 1 << 21;

double largest(const std::vector<double>& values) {
  double size = 0;
  for (const double value : values) size = std::max(size, std::abs(value));
  return size;
}

double minmod(double a, double b) { return a * b <= 0 ? 0 : (std::abs(a) < std::abs(b) ? a : b); }

/// Beside a thick cell that gives back nearly all that it takes, rays have nothing to add to the moment
/// solution: they could only rebuild its flux from a small difference of its energies. This is the weight
/// that its flux gets.
double diffusive_weight(const RayCell& cell, double width) {
  return std::pow(cell.albedo, 8) * std::pow(absorbed_share(cell.extinction * width), 2);
}

/// One cell for each face of the sides.
struct Layer {
  std::vector<RayCell> cells;  // where they are this rank's
  std::vector<double> given;   // the source that does not follow the mean intensity
};

struct WallLight {
  double incident;    // by the moment solution
  double mean, rise;  // as in Gauge
  double diffusive_weight;
};

/// Arrays over all faces are whole on every rank. One rank fills each entry and the rest add zeros, so their
/// bits do not depend on the split.
class Tracer {
 public:
  Tracer(const Problem& problem, const Decomposition& split, const World& world, Device& device,
         const RayScene& scene)
      : problem_(problem),
        grid_(problem.grid),
        split_(split),
        world_(world),
        scene_(scene),
        box_(split.box(world.rank())),
        numbering_{grid_.box().end},
        kinds_(survey()),
        caster_(grid_, split, world, device, kinds_) {}

  /// Adds one group's light.
  void add(int group, Traced& traced) {
    scene_.fill(group, caster_.cells());
    describe_walls(group);
    caster_.set_radiosity(radiosity_);

    std::vector<Gauge> gauges;
    for (const Face& face : surfaces_) gauges.push_back(on_side(face_gauge(grid_, face), face.side));
    const std::vector<double> irradiation = irradiate(group, gauges);
    for (std::size_t i = 0; i < surfaces_.size(); ++i) {
      const Face& face = surfaces_[i];
      traced.net_flux[face.side][face.local] +=
          emissivity(face) * (std::max(irradiation[i], 0.0) - emissive_power(face, group));
    }
    read_radiometers(traced.radiometers);
  }

 private:
  double emissivity(const Face& face) const { return scene_.sides[face.side].emissivity[face.local]; }
  double emissive_power(const Face& face, int group) const {
    return scene_.sides[face.side].emissive_power[group][face.local];
  }
  Vector reduced_flux(const Face& face) const { return scene_.sides[face.side].reduced_flux[face.local]; }
  double radiosity_under(const Face& face, int group, double irradiation) const {
    const double diffuse = (1 - beam_share(face.side, reduced_flux(face))) * emissive_power(face, group);
    return emissivity(face) * diffuse + (1 - emissivity(face)) * irradiation;
  }

  /// Lists this rank's surfaces, and returns the kind of every face.
  std::vector<FaceKind> survey() {
    std::vector<double> codes(numbering_.count());
    for (const Side side : all_sides) {
      if (scene_.sides[side].kind.empty()) continue;
      for (const Face& face : faces_in_line(grid_, box_, side)) {
        const FaceKind kind = scene_.sides[side].kind[face.local];
        codes[face.number] = static_cast<int>(kind);
        if (kind == FaceKind::surface) surfaces_.push_back(face);
      }
    }
    world_.sum(codes);
    std::vector<FaceKind> kinds(codes.size());
    std::ranges::transform(codes, kinds.begin(),
                           [](double code) { return FaceKind(static_cast<int>(code)); });
    return kinds;
  }

  /// For every surface, the cell `layer` cells in.
  Layer read_layer(int layer) const {
    std::vector<std::int64_t> places;
    std::vector<int> numbers;
    for (const Side side : all_sides) {
      const int axis = normal_axis(side), index = layer_index(grid_, side, layer);
      if (index < box_.begin[axis] || index >= box_.end[axis]) continue;
      for (Face face : faces_in_line(grid_, box_, side)) {
        if (kinds_[face.number] != FaceKind::surface) continue;
        face.cell[axis] = index;
        places.push_back(index_in(box_, face.cell));
        numbers.push_back(face.number);
      }
    }
    const std::vector<RayCell> cells = caster_.read_cells(places);
    Layer values{std::vector<RayCell>(kinds_.size()), std::vector<double>(kinds_.size())};
    for (std::size_t i = 0; i < cells.size(); ++i) {
      values.cells[numbers[i]] = cells[i];
      values.given[numbers[i]] = cells[i].source - cells[i].albedo * cells[i].mean;
    }
    world_.sum(values.given);
    return values;
  }

  /// How far a quantity rises from the first cell's centre to a side, given it in the first three cells. It
  /// is flat where they do not agree on a slope, as at a jump.
  double rise_to(Side side, const std::array<double, 3>& values) const {
    const Axis axis = normal_axis(side);
    if (grid_.cells(axis) < 3) return 0;
    const auto width = [&](int layer) { return grid_.width(axis, layer_index(grid_, side, layer)); };
    const double slope = minmod((values[0] - values[1]) / (width(0) + width(1)),
                                (values[1] - values[2]) / (width(1) + width(2)));
    return std::clamp(slope * width(0), -std::abs(values[0]), std::abs(values[0]));
  }

  /// What the moment solution says of the light on each surface.
  void describe_walls(int group) {
    const Layer first = read_layer(0);
    const std::vector<double> second = read_layer(1).given, third = read_layer(2).given;
    radiosity_.assign(kinds_.size(), 0);
    walls_.assign(kinds_.size(), {});
    for (const Face& face : surfaces_) {
      const int n = face.number, axis = normal_axis(face.side);
      const double net = scene_.sides[face.side].net_flux[group][face.local];
      const double incident = emissivity(face) > 0
                                  ? std::max(emissive_power(face, group) + net / emissivity(face), 0.0)
                                  : first.cells[n].mean;
      radiosity_[n] = radiosity_under(face, group, incident);
      walls_[n] = {incident, 0.5 * (incident + radiosity_[n]),
                   rise_to(face.side, {first.given[n], second[n], third[n]}),
                   diffusive_weight(first.cells[n], grid_.width(axis, face.cell[axis]))};
    }
    world_.sum(radiosity_);
  }

  Gauge on_side(Gauge gauge, Side side) const {
    const int face = numbering_(side, gauge.origin.cell);
    gauge.side = side;
    gauge.face_mean = walls_[face].mean;
    gauge.face_rise = walls_[face].rise;
    return gauge;
  }

  /// How far each wall's radiosity is from that which goes with the irradiation.
  std::vector<double> radiosity_defect(int group, const std::vector<double>& irradiation) const {
    std::vector<double> defect(kinds_.size());
    for (std::size_t i = 0; i < surfaces_.size(); ++i) {
      const Face& face = surfaces_[i];
      defect[face.number] = radiosity_under(face, group, irradiation[i]) - radiosity_[face.number];
    }
    world_.sum(defect);
    return defect;
  }

  void add_beams(int group, std::vector<double>& irradiation) {
    std::vector<Beam> beams;
    for (const Face& face : surfaces_) {
      const double flux = beam_share(face.side, reduced_flux(face)) * emissive_power(face, group);
      if (flux > 0) beams.push_back({face, reduced_flux(face), flux});
    }
    const std::vector<double> power = shine(beams, problem_.output.rays, grid_, world_, caster_);
    for (std::size_t i = 0; i < surfaces_.size(); ++i) {
      irradiation[i] += power[surfaces_[i].number] / surfaces_[i].area(grid_);
    }
  }

  /// The light that falls on each surface. The moment solution's radiosity is corrected until each grey wall
  /// reflects the light that was traced to it; the correction is small and smooth, so few rays can carry it.
  std::vector<double> irradiate(int group, const std::vector<Gauge>& gauges) {
    const int rays = problem_.output.rays;
    const std::int64_t faces = std::ranges::count(kinds_, FaceKind::surface);
    std::optional<Sightlines> sightlines;
    if (faces * rays <= kept_rays) sightlines = caster_.sightlines(gauges, rays);
    std::vector<double> irradiation =
        sightlines ? sightlines->irradiation() : caster_.irradiation(gauges, rays);
    add_beams(group, irradiation);
    const auto wall = [&](std::size_t i) { return walls_[surfaces_[i].number]; };
    for (std::size_t i = 0; i < surfaces_.size(); ++i) {
      irradiation[i] = std::lerp(irradiation[i], wall(i).incident, wall(i).diffusive_weight);
    }

    std::vector<double> change = radiosity_defect(group, irradiation);
    // The second bound is above the noise that ending rays early leaves.
    const double enough = std::max(reflection_tolerance * largest(change), 1e-10 * largest(radiosity_));
    for (int bounce = 0; bounce < most_bounces && largest(change) > enough; ++bounce) {
      if (!sightlines) {
        sightlines = caster_.sightlines(gauges, std::clamp(static_cast<int>(4 * kept_rays / faces), 32, 256));
      }
      const std::vector<double> response = sightlines->respond(change);
      for (std::size_t i = 0; i < response.size(); ++i) {
        irradiation[i] += (1 - wall(i).diffusive_weight) * response[i];
      }
      for (std::size_t n = 0; n < change.size(); ++n) radiosity_[n] += change[n];
      change = radiosity_defect(group, irradiation);
    }
    caster_.set_radiosity(radiosity_);
    return irradiation;
  }

  /// A radiometer on a wall sees the gas beside it as the wall does.
  Gauge mount(const Gauge& gauge) const {
    for (const Side side : all_sides) {
      const Axis axis = normal_axis(side);
      const double gap = (axis == axis_r ? gauge.origin.r : gauge.origin.z) - side_position(grid_, side);
      const bool touches = std::abs(gap) < 1e-6 * grid_.width(axis, layer_index(grid_, side, 0));
      if (touches && kinds_[numbering_(side, gauge.origin.cell)] == FaceKind::surface)
        return on_side(gauge, side);
    }
    return gauge;
  }

  void read_radiometers(std::vector<double>& readings) {
    if (readings.empty()) return;
    std::vector<Gauge> gauges;
    std::vector<std::size_t> mine;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      const Gauge gauge = radiometer_gauge(grid_, problem_.output.radiometers[i]);
      if (split_.owner(gauge.origin.cell) != world_.rank()) continue;
      gauges.push_back(mount(gauge));
      mine.push_back(i);
    }
    const int rays =
        std::max(problem_.output.rays, std::min(problem_.output.rays, 1 << 14) * faces_per_radiometer);
    const std::vector<double> irradiation = caster_.irradiation(gauges, rays);
    for (std::size_t i = 0; i < mine.size(); ++i) readings[mine[i]] += std::max(irradiation[i], 0.0);
  }

  const Problem& problem_;
  const Grid& grid_;
  const Decomposition& split_;
  const World& world_;
  const RayScene& scene_;
  Box box_;
  FaceNumbering numbering_;
  std::vector<Face> surfaces_;  // this rank's
  std::vector<FaceKind> kinds_;
  Caster caster_;
  std::vector<double> radiosity_;
  std::vector<WallLight> walls_;  // filled for this rank's faces only
};

}  // namespace

Traced trace(const Problem& problem, const Decomposition& split, const World& world, Device& device,
             const RayScene& scene) {
  Traced traced;
  for (const Side side : all_sides) traced.net_flux[side].resize(scene.sides[side].kind.size());
  traced.radiometers.resize(problem.output.radiometers.size());
  Tracer tracer(problem, split, world, device, scene);
  for (int group = 0; group < problem.groups(); ++group) tracer.add(group, traced);
  world.sum(traced.radiometers);
  return traced;
}

}  // namespace lantern
