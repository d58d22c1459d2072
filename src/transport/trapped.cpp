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

double thinness(double depth) { return std::clamp(2 - 2 * depth / thickest_chord, 0.0, 1.0); }

}  // namespace

TrappedLight::TrappedLight(Domain& domain, const Matter& matter, const Directions& directions)
    : domain_(domain),
      matter_(matter),
      segments_(directions.segments),
      edges_(edges(domain.problem.grid)),
      sums_(domain, WeighRings::terms * domain.problem.grid.cells(axis_r)) {
  domain.world.together([&] {
    list_overlaps();
    const std::int64_t rings = domain.box.size(axis_r);
    by_cell_ = Buffer<double>(domain.device, WeighRings::terms * domain.box.cells());
    terms_ = Buffer<TrappedTerms>(domain.device, rings * segments_);
    mixing_ = Buffer<double>(domain.device, rings * segments_);
    energy_ = Buffer<double>(domain.device, rings);
  });
}

std::vector<double> TrappedLight::edges(const Grid& grid) {
  const std::vector<double>& radii = grid.faces[axis_r];
  const int inner_bands = radii.front() > 0 ? grid.cells(axis_r) : 0;
  std::vector<double> result;
  for (int band = 0; band < inner_bands; ++band) result.push_back(radii.front() * band / inner_bands);
  result.insert(result.end(), radii.begin(), radii.end());
  return result;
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

void TrappedLight::weigh_rings(int group, const double* sent) {
  const Box& box = domain_.box;
  const AllGroups all = matter_.all_groups();
  const double* start = all.step.start != nullptr ? all.step.start + (1 + group) * box.cells() : nullptr;
  each_index(domain_.device, WeighRings{matter_.view(group), sent, start, all.direct[group], by_cell_.data()},
             box.cells());
  const std::int64_t in_ring = box.cells() / box.size(axis_r);
  for (int n = 0; n < WeighRings::terms * box.size(axis_r); ++n)
    sums_.add(WeighRings::terms * box.begin[axis_r] + n, by_cell_.data() + n * in_ring, in_ring);
  by_ring_ = sums_.take();
}

double TrappedLight::ring_mean(int ring, int term) const {
  const double* own = &by_ring_[std::size_t{WeighRings::terms} * ring];
  return own[term] / (own[WeighRings::volume] + tiny);
}

/// The mean for each band, of a value for each index into the overlaps.
template <class Value>
std::vector<double> TrappedLight::along_orbits(const Value& of_overlap) const {
  std::vector<double> means(edges_.size() - 1), volumes(means.size(), tiny);
  for (std::size_t n = 0; n < overlaps_.size(); ++n) {
    const auto [ring, segment, band, share] = overlaps_[n];
    const double volume = weight(segment) * share * by_ring_[WeighRings::terms * ring + WeighRings::volume];
    means[band] += volume * of_overlap(n);
    volumes[band] += volume;
  }
  for (std::size_t band = 0; band < means.size(); ++band) means[band] /= volumes[band];
  return means;
}

std::vector<double> TrappedLight::orbit_means(int term) const {
  return along_orbits([&](std::size_t n) { return ring_mean(overlaps_[n].ring, term); });
}

/// Of a chord. Over all polar angles, a ray is pi / 2 times as long as its shadow.
double TrappedLight::depth(int band, double extinction) const {
  return pi * extinction * std::sqrt(square(edges_.back()) - square(edges_[band]));
}

/// Takes backward Euler's step on each orbit from the `first`. Returns the source, by overlap, that swaps the
/// cells' isotropic terms for a thin orbit's own. The other rays make up the difference in each ring.
std::vector<double> TrappedLight::step_sources(int group, int first, Findings& found) const {
  const double per_path = matter_.options.step.per_path;
  const std::vector<double> source = orbit_means(WeighRings::gas_source),
                            extinction = orbit_means(WeighRings::gas_extinction),
                            isotropic = orbit_means(WeighRings::old_energy);
  const int bands = static_cast<int>(source.size());
  std::vector<double> thin(bands), brightness(bands), change(bands);
  for (int band = first; band < bands; ++band) {
    const double known = matter_.options.trapped_start[group * bands + band];
    const double start = known > 0 ? known : isotropic[band];
    change[band] = (source[band] - extinction[band] * start) / (extinction[band] + per_path);
    brightness[band] = std::max(start + change[band], least_light);
    found.bands.push_back({edges_[band], brightness[band]});
    found.changes.push_back(change[band]);
    thin[band] = thinness(depth(band, extinction[band]));
  }

  // Where all rays are on thin orbits, they make it up alike.
  const auto freedom = [&](int band) { return 1 - thin[band] + 1e-9; };
  std::vector<double> sources, surplus(domain_.problem.grid.cells(axis_r)), others(surplus.size());
  for (const auto& [ring, segment, band, share] : overlaps_) {
    const double scattering =
        ring_mean(ring, WeighRings::extinction) - ring_mean(ring, WeighRings::gas_extinction);
    const double of_cells = ring_mean(ring, WeighRings::source) - ring_mean(ring, WeighRings::gas_source);
    sources.push_back(thin[band] * (scattering * brightness[band] - per_path * change[band] - of_cells));
    surplus[ring] += weight(segment) * share * sources.back();
    others[ring] += weight(segment) * share * freedom(band);
  }
  for (std::size_t n = 0; n < overlaps_.size(); ++n)
    sources[n] -= surplus[overlaps_[n].ring] * freedom(overlaps_[n].band) / others[overlaps_[n].ring];
  return sources;
}

std::pair<TrappedLight::Tables, TrappedLight::Findings> TrappedLight::find(int group, const double* sent) {
  const Grid& grid = domain_.problem.grid;
  const int rings = grid.cells(axis_r), terms = WeighRings::terms;
  weigh_rings(group, sent);

  // The surfaces that reach out to a face are the inner ones of the ring outside it, and the rest of the ring
  // inside.
  const auto reaching = [&](int face, int term) {
    return (face < rings ? by_ring_[terms * face + WeighRings::inner + term] : 0) +
           (face > 0 ? by_ring_[terms * (face - 1) + WeighRings::other + term] : 0);
  };
  int reach = rings;
  while (reach >= 0 && reaching(reach, WeighRings::area) == 0) --reach;
  if (reach == rings) return {};

  const int bands = static_cast<int>(edges_.size()) - 1, first = reach < 0 ? 0 : bands - rings + reach;
  const bool is_timed = matter_.options.is_timed();
  Findings found;
  const std::vector<double> added =
      is_timed ? step_sources(group, first, found) : std::vector<double>(overlaps_.size());
  const std::vector<double> source = orbit_means(WeighRings::source),
                            emission = orbit_means(WeighRings::emission),
                            extinction = orbit_means(WeighRings::extinction),
                            of_gas = orbit_means(WeighRings::gas_extinction),
                            excess = along_orbits([&](std::size_t n) { return added[n]; });
  const Mesh& mesh = matter_.enclosure.mesh;
  const double least_extinction = mixed_depth / std::max(mesh.moves[axis_r] ? 2 * edges_.back() : 0,
                                                         mesh.moves[axis_z] ? grid.extent(axis_z) : 0);
  std::vector<double> intensity(bands), mixing(bands);
  double thinnest = huge, sum = 0, last = 0;
  for (int band = first; band < bands; ++band) {
    const double own_depth = depth(band, of_gas[band]);
    const bool is_vacuum = extinction[band] < 2 / longest_path;
    const double source_function = is_vacuum ? 0 : (source[band] + excess[band]) / extinction[band];
    found.piles_up = found.piles_up || (is_vacuum && emission[band] > 0);
    if (!is_timed) found.bands.push_back({edges_[band], source_function});
    // What the sweep carries should not jump at the first band from the light that has just left a surface.
    if (band == first) {
      const double surface = reach < 0
                                 ? source_function
                                 : reaching(reach, WeighRings::light) / reaching(reach, WeighRings::area);
      last = std::lerp(source_function, surface, rays::mean_transmittance(own_depth));
    }
    thinnest = std::min(thinnest, own_depth);
    sum += thinness(thinnest) * (source_function - last);
    last = source_function;
    intensity[band] = sum;
    mixing[band] = std::max(least_extinction - extinction[band], 0.0);
  }
  return {tabulate(intensity, added, mixing), found};
}

/// From bands, and `sources` from overlaps, to this rank's rings and segments.
TrappedLight::Tables TrappedLight::tabulate(const std::vector<double>& intensity,
                                            const std::vector<double>& sources,
                                            const std::vector<double>& mixing) {
  std::vector<TrappedTerms> terms(terms_.size());
  std::vector<double> rates(mixing_.size(), huge), energy(energy_.size());
  for (std::size_t n = 0; n < overlaps_.size(); ++n) {
    const Overlap& overlap = overlaps_[n];
    const int ring = overlap.ring - domain_.box.begin[axis_r];
    if (ring < 0 || ring >= std::ssize(energy)) continue;
    const int in = ring * segments_ + overlap.segment, out = (ring + 1) * segments_ - 1 - overlap.segment;
    terms[in].intensity += overlap.share * intensity[overlap.band];
    terms[in].source += overlap.share * sources[n];
    terms[out] = terms[in];
    rates[out] = rates[in] = std::min(rates[in], mixing[overlap.band]);
    energy[ring] += weight(overlap.segment) * overlap.share * intensity[overlap.band];
  }
  terms_.upload(terms);
  mixing_.upload(rates);
  energy_.upload(energy);
  return {terms_.data(), std::ranges::max(mixing) > 0 ? mixing_.data() : nullptr, energy_.data()};
}

}  // namespace lantern::ordinates
