#include "transport/rays/direct_light.hpp"

#include <omp.h>

#include "transport/algebra/vectors.hpp"
#include "transport/rays/aiming.hpp"
#include "transport/rays/compact.hpp"
#include "transport/rays/fixed_sides.hpp"

namespace lantern {
namespace {

using namespace rays;

/// In a thicker cell, emission and absorption nearly cancel, and the rays' noise would swamp what is left.
constexpr double thickest_source = 1;

/// A radiometer reads beams by linear interpolation between the cells round it.
struct Reader {
  Tap tap;
  std::size_t radiometer;
  double weight;  // over the cell's volume
};

/// The two cells along an axis that give the value at a position, and the second's weight.
std::tuple<int, int, double> bracket(const Grid& grid, int axis, int cell, double position) {
  const int count = grid.cells(axis);
  if (count == 1) return {0, 0, 0};
  const int below = position < grid.centre(axis, cell) ? cell - 1 : cell;
  if (axis == axis_theta) {
    const double share = (position - grid.centre(axis, cell)) / grid.angle_step() + cell - below;
    return {(below + count) % count, (below + 1) % count, share};
  }
  if (below < 0 && axis == axis_r && grid.has_axis()) return {0, 0, 0};
  const int first = std::clamp(below, 0, count - 2);
  return {first, first + 1,
          (position - grid.centre(axis, first)) / (grid.centre(axis, first + 1) - grid.centre(axis, first))};
}

/// Eight for each radiometer, with no cell unless it is this rank's.
std::vector<Reader> readers_of(const Tracer& tracer) {
  const Problem& problem = tracer.domain.problem;
  std::vector<Reader> readers;
  for (std::size_t n = 0; n < problem.output.radiometers.size(); ++n) {
    const Radiometer& radiometer = problem.output.radiometers[n];
    const Origin point = point_at(problem.grid, radiometer.position);
    const Vector position{point.r, point.z, angle_of(problem.grid, point)};
    for (int corner = 0; corner < 8; ++corner) {
      Triple cell{};
      double weight = 1;
      for (int axis = 0; axis < 3; ++axis) {
        const auto [first, second, share] = bracket(problem.grid, axis, point.cell[axis], position[axis]);
        const bool upper = (corner >> axis & 1) != 0;
        cell[axis] = upper ? second : first;
        weight *= upper ? share : 1 - share;
      }
      readers.push_back({{tracer.space.holds(cell) ? tracer.space.at(cell) : -1, radiometer.facing},
                         n,
                         weight / problem.grid.volume(cell[axis_r], cell[axis_z])});
    }
  }
  return readers;
}

/// What one set of rays leaves in the cells and on the faces.
class Tallies {
 public:
  Tallies(Tracer& tracer, const std::vector<Tap>& taps)
      : tracer_(tracer),
        cells_(tracer.domain.device, Deposit::per_cell * tracer.domain.layout.size),
        faces_(tracer.domain.device, tracer.face_count()),
        tapped_(tracer.domain.device, taps.size()),
        taps_(tracer.domain.device, taps),
        job_{.rarest_extinction = 1 / tracer.space.longest_path,
             .shared = tracer.domain.device.is_gpu() || omp_get_max_threads() > 1,
             .cells = cells_.data(),
             .faces = faces_.data(),
             .tapped = tapped_.data(),
             .taps = taps_.data(),
             .tap_count = static_cast<int>(taps.size())} {
    for (Buffer<Count>* tallies : {&cells_, &faces_, &tapped_}) tallies->zero();
  }

  void follow(std::span<const Launch> launches) { tracer_.follow(job_, launches); }

  /// `power` is that of a unit weight.
  void add_to(DirectLight& light, double power) const {
    each_index(tracer_.domain.device,
               CollectTallies{tracer_.space, job_, power, light.moments[0], light.emission_change[0]},
               tracer_.rows());
    const std::vector<Count> arrived = faces_.download();
    for (const Surface& face : tracer_.surfaces)
      light.arriving[face.side][face.local] += 4 * power * share_of(arrived[face.number]) / face.area;
  }

  /// The weighted length of track in each tap, along its normal.
  std::vector<double> tracks() const {
    std::vector<double> lengths;
    for (const Count tally : tapped_.download()) lengths.push_back(share_of(tally) / job_.rarest_extinction);
    return lengths;
  }

 private:
  Tracer& tracer_;
  Buffer<Count> cells_, faces_, tapped_;
  Buffer<Tap> taps_;
  Deposit job_;
};

/// `bound` is no less than all the beams' power.
void trace_beams(Tracer& tracer, std::vector<Launch>& launches, double bound, DirectLight& light) {
  const std::vector<Reader> readers = readers_of(tracer);
  std::vector<std::size_t> order;
  for (std::size_t n = 0; n < readers.size(); ++n) {
    if (readers[n].tap.cell >= 0) order.push_back(n);
  }
  std::ranges::sort(order, {}, [&](std::size_t n) { return readers[n].tap.cell; });
  std::vector<Tap> taps;
  for (const std::size_t n : order) taps.push_back(readers[n].tap);

  Tallies tallies(tracer, taps);
  for (Launch& launch : launches) launch.weight /= bound;
  tallies.follow(launches);
  tallies.add_to(light, bound);

  // One rank fills each entry, so that the sum has the same bits on any split.
  std::vector<double> tracks(readers.size());
  for (std::size_t n = 0; const double track : tallies.tracks()) tracks[order[n++]] = track;
  tracer.domain.world.sum(tracks);
  for (std::size_t n = 0; n < readers.size(); ++n)
    light.radiometers[readers[n].radiometer] += light_speed * bound * readers[n].weight * tracks[n];
  for (double& reading : light.radiometers) reading = std::max(reading, 0.0);
}

/// The rays are scaled at the end to carry exactly the sources' power.
void trace_compact(Tracer& tracer, const CompactSources& sources, int thinning, DirectLight& light) {
  constexpr std::uint32_t batch = 1 << 20;
  const SourceRays rays(tracer.domain.problem.grid, sources, thinning);
  Tallies tallies(tracer, {});
  std::uint64_t weight = 0;
  std::vector<Launch> launches;
  for (std::uint32_t first = 0; first < rays.count(); first += batch) {
    launches.clear();
    for (std::uint32_t index = first; index < std::min(first + batch, rays.count()); ++index) {
      if (const auto launch = rays.launch(index, tracer.domain.box)) launches.push_back(*launch);
    }
    for (const Launch& launch : launches) weight += quantised(launch.weight);
    tallies.follow(launches);
  }
  tracer.domain.world.sum(std::span(&weight, 1));
  tallies.add_to(light, sources.power() / share_of(weight));
}

/// Takes the compact sources' power from the faces and cells that it comes from.
void take_over(const Tracer& tracer, const CompactSources& sources, SideLight& sides, DirectLight& light) {
  Domain& domain = tracer.domain;
  const Grid& grid = domain.problem.grid;
  const Layout dense = Layout::dense(domain.box.sizes());
  std::vector<double> change(dense.size);
  for (const Emitter& emitter : sources.emitters()) {
    if (!tracer.space.holds(emitter.cell)) continue;
    const Triple own = Box{emitter.cell, emitter.cell}.relative_to(domain.box).begin;
    if (emitter.side == Emitter::gas) {
      change[dense.at(own[0], own[1], own[2])] =
          -emitter.power / grid.volume(emitter.cell[axis_r], emitter.cell[axis_z]);
      continue;
    }
    const auto side = static_cast<Side>(emitter.side);
    const Axis along = tangent_axis(side);
    const int face = own[axis_theta] * domain.box.size(along) + own[along];
    const double sent = 4 * emitter.power / grid.side_area(side, emitter.cell[along]);
    Wall& wall = sides[side][face].wall;
    light.sent[side][face] += sent;
    wall.black_body = std::max(wall.black_body - sent / wall.emissivity, 0.0);
  }
  domain.upload(change, domain.layout.box(), light.emission_change[0]);
}

}  // namespace

Beams open_fixed_sides(const Domain& domain, int group, double time, int thinning, SideLight& sides) {
  Beams beams;
  beams.thinning = thinning;
  for (const Side side : all_sides) {
    beams.sent[side].resize(sides[side].size());
    open_fixed_faces(domain, side, group, time, thinning, sides[side], beams.launches, beams.sent[side]);
  }
  return beams;
}

std::optional<DirectLight> trace_direct_light(Domain& domain, Beams beams, const double* extinction,
                                              const double* emission, SideLight& sides) {
  const ProfilerRange range(domain.device, "direct light");
  DirectLight light;
  light.sent = std::move(beams.sent);
  SideValues shining;
  for (const Side side : all_sides) {
    light.arriving[side].resize(sides[side].size());
    for (const LightFace& face : sides[side])
      shining[side].push_back(face.wall.emissivity * face.wall.black_body);
  }
  std::vector<double> weights;
  for (const Launch& beam : beams.launches) weights.push_back(beam.weight);
  const double beam_power = exact_sum(domain, weights);

  Tracer tracer(domain, extinction, sides);
  const CompactSources sources(tracer, emission, shining, thickest_source, beam_power);
  if (beam_power == 0 && sources.power() == 0) return std::nullopt;

  light.moments = zero_array(domain, Deposit::moments);
  light.emission_change = zero_array(domain, 1);
  light.radiometers.resize(domain.problem.output.radiometers.size());
  if (sources.power() > 0) {
    take_over(tracer, sources, sides, light);
    trace_compact(tracer, sources, beams.thinning, light);
  }
  if (beam_power > 0) trace_beams(tracer, beams.launches, beam_power, light);
  return light;
}

}  // namespace lantern
