#include "transport/trapped.hpp"

#include <algorithm>

#include "transport/sweeper_loops.hpp"

namespace lantern::ordinates {
namespace {

/// U fades out between half this optical depth of a chord and all of it. Thicker gas has no need of it.
constexpr double thickest_chord = 1;
/// I - U is nearly uniform on thin orbits, but what is left of it could take any number of passes to settle.
/// So mirrors mix it among those orbits, at the rate by which their extinction falls short of this depth over
/// the domain's length. That changes E only at second order in the depth.
constexpr double mixed_depth = 0.1;

/// The integral of r min(asin(p / r), angle) over r from 0, for rays within `angle` of the radial direction.
double rays_within(double p, double angle, double r) {
  const auto grazing = [&](double at) {
    return 0.5 * (square(at) * std::asin(std::min(p / at, 1.0)) +
                  p * std::sqrt(std::max(square(at) - square(p), 0.0)));
  };
  if (r * std::sin(angle) <= p) return 0.5 * angle * square(r);
  const double corner = p / std::sin(angle);
  return p > 0 ? 0.5 * angle * square(corner) + grazing(r) - grazing(corner) : 0;
}

}  // namespace

TrappedLight::TrappedLight(Domain& domain, const Directions& directions)
    : domain_(domain),
      segments_(directions.segments),
      sums_(domain, WeighRings::terms * domain.problem.grid.cells(axis_r)) {
  const std::vector<double>& radii = domain.problem.grid.faces[axis_r];
  const int inner_bands = radii.front() > 0 ? domain.problem.grid.cells(axis_r) : 0;
  for (int band = 0; band < inner_bands; ++band) edges_.push_back(radii.front() * band / inner_bands);
  edges_.insert(edges_.end(), radii.begin(), radii.end());
  domain.world.together([&] {
    list_overlaps();
    terms_ = Buffer<double>(domain.device, WeighRings::terms * domain.box.cells());
  });
}

/// Only the inward segments, since each outward one is the image of one of those.
void TrappedLight::list_overlaps() {
  const std::vector<double>& radii = domain_.problem.grid.faces[axis_r];
  for (int ring = 0; ring + 1 < std::ssize(radii); ++ring) {
    for (int segment = 0; 2 * segment < segments_; ++segment) {
      const double from = pi * segment / segments_, to = pi * std::min((segment + 1.0) / segments_, 0.5);
      const auto below = [&](double p) {
        const auto up_to = [&](double r) { return rays_within(p, to, r) - rays_within(p, from, r); };
        return (up_to(radii[ring + 1]) - up_to(radii[ring])) /
               (0.5 * (to - from) * (square(radii[ring + 1]) - square(radii[ring])));
      };
      const double highest = radii[ring + 1] * std::sin(to);
      double passed = 0;
      for (auto edge = std::ranges::upper_bound(edges_, radii[ring] * std::sin(from)); passed < 1; ++edge) {
        const double share = *edge < highest ? std::clamp(below(*edge), passed, 1.0) : 1;
        overlaps_.push_back({ring, segment, static_cast<int>(edge - edges_.begin()) - 1, share - passed});
        passed = share;
      }
    }
  }
}

/// The share of all directions in an inward segment and its image.
double TrappedLight::weight(int segment) const {
  return (2 * segment + 1 < segments_ ? 2.0 : 1.0) / segments_;
}

std::vector<TrappedLight::Orbit> TrappedLight::orbits(const std::vector<double>& by_ring) const {
  std::vector<Orbit> result(edges_.size() - 1);
  for (const Overlap& overlap : overlaps_) {
    const double share = weight(overlap.segment) * overlap.share;
    const double* own = &by_ring[WeighRings::terms * overlap.ring];
    result[overlap.band].source += share * own[WeighRings::source];
    result[overlap.band].emission += share * own[WeighRings::emission];
    result[overlap.band].extinction += share * own[WeighRings::extinction];
    result[overlap.band].volume += share * own[WeighRings::volume];
  }
  for (Orbit& orbit : result) {
    orbit.source /= orbit.volume + tiny;
    orbit.extinction /= orbit.volume + tiny;
  }
  return result;
}

TrappedLight::Tables TrappedLight::find(const GroupView& view, const double* sent) {
  const Grid& grid = domain_.problem.grid;
  const Box& box = domain_.box;
  const int rings = grid.cells(axis_r), terms = WeighRings::terms;
  each_index(domain_.device, WeighRings{view, sent, terms_.data()}, box.cells());
  const std::int64_t in_ring = box.cells() / box.size(axis_r);
  for (int n = 0; n < terms * box.size(axis_r); ++n)
    sums_.add(terms * box.begin[axis_r] + n, terms_.data() + n * in_ring, in_ring);
  const std::vector<double> by_ring = sums_.take();

  // The surfaces that reach out to a face are the inner ones of the ring outside it, and the rest of the ring
  // inside.
  const auto reaching = [&](int face, int term) {
    return (face < rings ? by_ring[terms * face + WeighRings::inner + term] : 0) +
           (face > 0 ? by_ring[terms * (face - 1) + WeighRings::other + term] : 0);
  };
  int reach = rings;
  while (reach >= 0 && reaching(reach, WeighRings::area) == 0) --reach;
  if (reach == rings) return {};

  const std::vector<Orbit> means = orbits(by_ring);
  const int bands = static_cast<int>(means.size()), first = reach < 0 ? 0 : bands - rings + reach;
  const double radius = grid.faces[axis_r].back();
  const double least_extinction = mixed_depth / std::max(view.mesh.moves[axis_r] ? 2 * radius : 0,
                                                         view.mesh.moves[axis_z] ? grid.extent(axis_z) : 0);
  std::vector<double> intensity(bands), mixing(bands);
  double thinnest = huge, sum = 0, last = 0;
  bool piles_up = false;
  for (int band = first; band < bands; ++band) {
    const Orbit& own = means[band];
    // Over all polar angles, a ray is pi / 2 times as long as its shadow.
    const double depth = pi * own.extinction * std::sqrt(square(radius) - square(edges_[band]));
    const bool is_vacuum = own.extinction < 2 / longest_path;
    const double source_function = is_vacuum ? 0 : own.source / own.extinction;
    piles_up = piles_up || (is_vacuum && own.emission > 0);
    // What the sweep carries should not jump at the first band from the light that has just left a surface.
    if (band == first) {
      const double surface = reach < 0
                                 ? source_function
                                 : reaching(reach, WeighRings::light) / reaching(reach, WeighRings::area);
      last = std::lerp(source_function, surface, rays::mean_transmittance(depth));
    }
    thinnest = std::min(thinnest, depth);
    sum += std::clamp(2 - 2 * thinnest / thickest_chord, 0.0, 1.0) * (source_function - last);
    last = source_function;
    intensity[band] = sum;
    mixing[band] = std::max(least_extinction - own.extinction, 0.0);
  }
  Tables tables = tabulate(intensity, mixing);
  tables.radius = edges_[first];
  tables.piles_up = piles_up;
  return tables;
}

/// From bands to this rank's rings and segments.
TrappedLight::Tables TrappedLight::tabulate(const std::vector<double>& intensity,
                                            const std::vector<double>& mixing) {
  const int rings = domain_.box.size(axis_r);
  std::vector<double> means(std::size_t{1} * rings * segments_), rates(means.size(), huge), energy(rings);
  for (const Overlap& overlap : overlaps_) {
    const int ring = overlap.ring - domain_.box.begin[axis_r];
    if (ring < 0 || ring >= rings) continue;
    const int in = ring * segments_ + overlap.segment, out = (ring + 1) * segments_ - 1 - overlap.segment;
    means[out] = means[in] += overlap.share * intensity[overlap.band];
    rates[out] = rates[in] = std::min(rates[in], mixing[overlap.band]);
    energy[ring] += weight(overlap.segment) * overlap.share * intensity[overlap.band];
  }
  intensity_ = Buffer<double>(domain_.device, means);
  mixing_ = Buffer<double>(domain_.device, rates);
  energy_ = Buffer<double>(domain_.device, energy);
  return {intensity_.data(), std::ranges::max(mixing) > 0 ? mixing_.data() : nullptr, energy_.data()};
}

}  // namespace lantern::ordinates
