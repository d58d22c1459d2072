#include "transport/rays/compact.hpp"

#include <cstring>

#include "transport/rays/aiming.hpp"

namespace lantern::rays {
namespace {

// A source is compact if it lies in these shares of the surfaces or of the volume, about a tenth of the way
// across the domain. Larger ones need few enough directions for the sweep.
constexpr double compact_area = 0.02, compact_volume = 0.001;
/// It must also be this much brighter, on average, than the brightest of the rest, which a smooth peak is
/// not;
constexpr double least_contrast = 2;
/// and have this share of all the power.
constexpr double least_power = 0.01;
/// Every rank keeps the whole list. A source of more cells than this is on a grid far finer than rays
/// resolve.
constexpr double most_emitters = 1 << 20;

/// Unaimed rays are noisy, so they carry half of the light only where they are ten times as dense.
constexpr double preference = 100;

/// How the surfaces' area, or the volume, is shared among the bins of brightness.
class Histogram {
 public:
  /// `unit` is the power if all had a brightness of 1. Collective.
  Histogram(const World& world, std::vector<std::uint64_t> shares, double unit, double compact_share) {
    world.sum(std::span(shares));
    int bin = Brightness::bins - 1;
    const auto power_in = [&](int n) {
      if (shares[n] == 0 || n == 0) return 0.0;
      return unit * share_of(shares[n]) * 0.5 * (Brightness::lowest_in(n) + Brightness::lowest_in(n + 1));
    };
    double share = 0;
    for (; bin > 0 && share + share_of(shares[bin]) <= compact_share; --bin) {
      share += share_of(shares[bin]);
      peak_power_ += power_in(bin);
    }
    level_ = bin > 0 ? Brightness::lowest_in(bin + 1) : 0;
    level_power_ = unit * share * level_;
    for (power = peak_power_; bin > 0; --bin) power += power_in(bin);
  }

  /// The brightness above which light counts as compact, if any does.
  std::optional<double> level(double whole_power) const {
    if (peak_power_ > least_contrast * level_power_ && peak_power_ - level_power_ > least_power * whole_power)
      return level_;
    return std::nullopt;
  }

  double power = 0;

 private:
  double level_ = 0, peak_power_ = 0, level_power_ = 0;
};

double outer_volume(const Grid& grid) {
  return 0.5 * (square(grid.faces[axis_r].back()) - square(grid.faces[axis_r].front())) *
         grid.extent(axis_z) * grid.extent(axis_theta);
}

Histogram bin_gas(const Tracer& tracer, const double* emission) {
  const Domain& domain = tracer.domain;
  const double volume = outer_volume(domain.problem.grid);
  Buffer<Count> shares(domain.device, Brightness::bins);
  shares.zero();
  each_index(domain.device, BinEmission{tracer.space, emission, volume, shares.data()}, tracer.rows());
  const std::vector<Count> own = shares.download();
  return {domain.world, {own.begin(), own.end()}, volume, compact_volume};
}

Histogram bin_surfaces(const Tracer& tracer, const SideValues& shining) {
  const Grid& grid = tracer.domain.problem.grid;
  const double radius = grid.faces[axis_r].back(), bound = 4 * pi * radius * (radius + grid.extent(axis_z));
  std::vector<std::uint64_t> shares(Brightness::bins), whole(1);
  for (const Surface& face : tracer.surfaces) whole[0] += quantised(face.area / bound);
  tracer.domain.world.sum(std::span(whole));
  const double area = bound * share_of(whole[0]);
  for (const Surface& face : tracer.surfaces)
    shares[Brightness::bin(shining[face.side][face.local])] += quantised(face.area / area);
  return {tracer.domain.world, shares, 0.25 * area, compact_area};
}

/// One component of an Array, on the host.
class HostCopy {
 public:
  HostCopy(const Tracer& tracer, const double* values) : space_(tracer.space), values_(space_.layout.size) {
    tracer.domain.device.copy(values_.data(), values - space_.layout.origin, values_.size() * sizeof(double));
    tracer.domain.device.wait();
  }
  double operator[](const Triple& cell) const { return values_[space_.layout.origin + space_.at(cell)]; }

 private:
  const Space& space_;
  std::vector<double> values_;
};

std::vector<Emitter> from_all_ranks(const World& world, const std::vector<Emitter>& own) {
  std::vector<Emitter> all;
  if (world.sum(static_cast<double>(own.size())) > most_emitters) return all;
  for (const std::string& bytes :
       world.gather({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Emitter)})) {
    if (bytes.empty()) continue;
    all.resize(all.size() + bytes.size() / sizeof(Emitter));
    std::memcpy(all.data() + all.size() - bytes.size() / sizeof(Emitter), bytes.data(), bytes.size());
  }
  std::ranges::sort(all, {}, [](const Emitter& emitter) { return std::pair(emitter.side, emitter.cell); });
  return all;
}

/// Evenly spread over the area between two radii.
double radius_at(const Grid& grid, int cell, double share) {
  return std::sqrt(std::lerp(square(grid.faces[axis_r][cell]), square(grid.faces[axis_r][cell + 1]), share));
}

double height_at(const Grid& grid, int cell, double share) {
  return std::lerp(grid.faces[axis_z][cell], grid.faces[axis_z][cell + 1], share);
}

}  // namespace

CompactSources::CompactSources(const Tracer& tracer, const double* emission, const SideValues& shining,
                               double most_depth, double beam_power)
    : grid_(tracer.domain.problem.grid) {
  const Histogram gas = bin_gas(tracer, emission), surfaces = bin_surfaces(tracer, shining);
  const auto gas_level = gas.level(gas.power + surfaces.power + beam_power);
  const auto surface_level = surfaces.level(gas.power + surfaces.power + beam_power);
  if (!gas_level && !surface_level) return;

  const HostCopy extinction(tracer, tracer.space.extinction), emitted(tracer, emission);
  const auto depth = [&](const Triple& cell) {
    return extinction[cell] * std::min(grid_.width(axis_r, cell[axis_r]), grid_.width(axis_z, cell[axis_z]));
  };
  std::vector<Emitter> own;
  const auto consider = [&](const Triple& cell, int side, double power) {
    if (power > 0 && depth(cell) <= most_depth) own.push_back({cell, side, power});
  };
  for (const Surface& face : tracer.surfaces) {
    if (surface_level)
      consider(face.cell, face.side, 0.25 * face.area * (shining[face.side][face.local] - *surface_level));
  }
  const Box& box = tracer.domain.box;
  for (std::int64_t row = 0; gas_level && row < tracer.rows(); ++row) {
    for (Triple cell = row_start(box, row); cell[axis_z] < box.end[axis_z]; ++cell[axis_z]) {
      const double excess = emitted[cell] / (1 + depth(cell)) - *gas_level;
      // All of a thin cell's excess is traced; of a thick one's, only the skin's counts.
      const double traced = depth(cell) <= 1 ? excess * (1 + depth(cell)) : excess;
      consider(cell, Emitter::gas, traced * grid_.volume(cell[axis_r], cell[axis_z]));
    }
  }
  emitters_ = from_all_ranks(tracer.domain.world, own);
  for (const Emitter& emitter : emitters_) running_power_.push_back(power() + emitter.power);
}

const Emitter& CompactSources::emitter(std::uint32_t index) const {
  const auto found =
      std::lower_bound(running_power_.begin(), running_power_.end() - 1, halton<2>(index) * power());
  return emitters_[found - running_power_.begin()];
}

Origin CompactSources::point(const Emitter& emitter, std::uint32_t index) const {
  const bool on_cylinder = emitter.side == r_min || emitter.side == r_max;
  Origin point{
      .cell = emitter.cell,
      .r = radius_at(grid_, emitter.cell[axis_r], halton<7>(index)),
      .z = height_at(grid_, emitter.cell[axis_z], on_cylinder ? halton<7>(index) : halton<13>(index)),
      .angle = grid_.angle_step() * (grid_.cells(axis_theta) > 1 ? halton<11>(index) : 0)};
  if (emitter.side != Emitter::gas) (on_cylinder ? point.r : point.z) = grid_.beyond(Side(emitter.side));
  return point;
}

SourceRays::SourceRays(const Grid& grid, const CompactSources& sources, unsigned thinning)
    : grid_(grid),
      sources_(sources),
      sectors_(grid.cells(axis_theta) > 1 ? std::lround(2 * pi / grid.angle_step()) : 1) {
  // About half a million in all, which leaves well under 1% of noise in a face's flux.
  const std::uint32_t faces = sectors_ * (2 * grid.cells(axis_r) + grid.cells(axis_z));
  per_face_ = std::clamp((1U << 19) / faces, 32U, 1024U) / thinning;
  aimed_ = faces * per_face_;
  unaimed_ = std::max(aimed_ / 4, (1U << 16) / thinning);
}

/// As (r, z, theta).
Vector SourceRays::target(std::uint32_t index) const {
  const std::uint32_t face = index / per_face_;
  const int ring = static_cast<int>(face / sectors_), nr = grid_.cells(axis_r);
  const double angle =
      grid_.faces[axis_theta].front() + 2 * pi * (face % sectors_ + halton<5>(index)) / sectors_;
  if (ring >= 2 * nr) return {grid_.beyond(r_max), height_at(grid_, ring - 2 * nr, halton<3>(index)), angle};
  return {radius_at(grid_, ring % nr, halton<3>(index)), grid_.beyond(ring < nr ? z_min : z_max), angle};
}

/// Aimed rays per steradian.
double SourceRays::aimed_density(const Origin& origin, const Vector& direction) const {
  const Exit exit = exit_of(grid_, origin.r, origin.z, direction);
  if (exit.r < grid_.faces[axis_r].front()) return 0;
  const int along =
      exit.side == r_max ? cell_holding(grid_, axis_z, exit.z) : cell_holding(grid_, axis_r, exit.r);
  const double ring_area = grid_.side_area(exit.side, along) * 2 * pi / grid_.angle_step();
  return per_face_ * sectors_ * square(exit.distance) / (ring_area * exit.cosine + tiny);
}

std::optional<Launch> SourceRays::launch(std::uint32_t index, const Box& box) const {
  const Emitter& emitter = sources_.emitter(index);
  for (int axis = 0; axis < 3; ++axis) {
    if (emitter.cell[axis] < box.begin[axis] || emitter.cell[axis] >= box.end[axis]) return std::nullopt;
  }
  const Origin origin = sources_.point(emitter, index);
  const bool in_gas = emitter.side == Emitter::gas;
  const Vector normal = in_gas ? Vector{0, 1, 0} : inward_normal(Side(emitter.side));

  Vector direction{};
  if (index < aimed_) {
    direction = way_to(grid_, origin, target(index));
    const double distance = std::sqrt(dot(direction, direction)) + tiny;
    for (double& component : direction) component /= distance;
  } else {
    const double share = halton<3>(index), azimuth = 2 * pi * halton<5>(index);
    const double sine = in_gas ? 2 * std::sqrt(share * (1 - share)) : std::sqrt(share);
    direction = Hemisphere(normal).above(sine * std::cos(azimuth), sine * std::sin(azimuth));
    if (in_gas && share > 0.5) direction[axis_z] = -direction[axis_z];
  }

  const double intensity = in_gas ? 0.25 / pi : dot(direction, normal) / pi;  // per steradian
  if (intensity <= 0) return std::nullopt;
  const double aimed = aimed_density(origin, direction), unaimed = unaimed_ * intensity;
  const double weight = intensity * (index < aimed_ ? preference * aimed : unaimed) /
                        (preference * square(aimed) + square(unaimed));
  return Launch{origin, direction, weight};
}

}  // namespace lantern::rays
