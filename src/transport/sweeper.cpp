#include "transport/sweeper.hpp"

#include "parallel/transfer.hpp"
#include "transport/sweeper_loops.hpp"

namespace lantern::ordinates {
namespace {

/// A run that is given no limit may leave this share of the lag of its first pass.
constexpr double least_lag_left = 0.03;
/// Most lagged light goes round with a phase, and no Krylov method settles it much sooner than plain passes
/// do. But trapped light only creeps towards that of the walls, so it is extrapolated after each burst of
/// passes, from as many earlier ones as this many doubles allow.
constexpr int burst = 8, most_bursts = 8;
constexpr double room_for_bursts = 1 << 26;
/// After this many passes along a mirror at r_max, it is nearly level rays that have yet to settle.
constexpr int creeping_passes = 8;

}  // namespace

Sweeper::Sweeper(Domain& domain, const Matter& matter)
    : domain_(domain),
      matter_(matter),
      groups_(matter.group_count()),
      mail_(domain.world, domain.device,
            sends_from_device(domain.device, domain.problem.parallel.gpu_aware_mpi)),
      brightest_(domain),
      sums_(domain, 2) {}

void Sweeper::set_directions(const DirectionCount& wanted) {
  const Enclosure& enclosure = matter_.enclosure;
  directions_.emplace(domain_.problem.grid, enclosure.symmetry(), wanted);
  sweep_.emplace(domain_, mail_, directions(),
                 matter_.options.only_diffusion ? std::array<bool, 4>{} : enclosure.mirrored());
  half_ranges_ = half_ranges(directions());
  if (enclosure.mesh.traps && lags()) trapped_.emplace(domain_, matter_, directions());
  forget_mirrors();
}

void Sweeper::sweep_changes_in(const Directions& fewer) {
  sweep_.emplace(domain_, mail_, fewer, matter_.enclosure.mirrored());
  fewer_half_ranges_ = half_ranges(fewer);
  rescaled_sent_ = Buffer<double>(domain_.device, arrived_.size());
}

Buffer<double> Sweeper::half_ranges(const Directions& directions) const {
  std::vector<double> ranges;
  for (int theta = domain_.box.begin[axis_theta]; theta <= domain_.box.end[axis_theta]; ++theta) {
    for (const Axis axis : {axis_r, axis_theta}) {
      const double range = directions.half_range(axis, theta % domain_.problem.grid.cells(axis_theta));
      ranges.push_back(range > 0 ? range : 1);
    }
  }
  return {domain_.device, ranges};
}

void Sweeper::fit_surfaces() {
  Device& device = domain_.device;
  domain_.world.together([&] {
    std::int64_t most_slots = 0;
    for (int group = 0; group < std::ssize(groups_); ++group) {
      const std::int64_t slots = matter_.groups[group].surfaces.slots;
      groups_[group].incident = zeros(device, slots);
      most_slots = std::max(most_slots, slots);
    }
    arrived_ = Buffer<Count>(device, most_slots);
    if (!matter_.has_clear || moments_.size() > 0) return;
    const std::int64_t ordered = wavefront_layout(domain_).size();
    cells_ = Buffer<double>(device, SweptCell::doubles(matter_.forward.has_value()) * ordered);
    moments_ = Buffer<Count>(device, Light::count * ordered);
  });
  if (sweep_) forget_mirrors();

  // Beyond a few free paths light diffuses, which is the acceleration's affair.
  constexpr double free_paths = 8, fewest = 2, most = 1000;
  const Enclosure& enclosure = matter_.enclosure;
  for (int group = 0; group < std::ssize(groups_) && std::ranges::count(enclosure.mirrored(), true) > 0;
       ++group) {
    // Walls shorten the mean path, but mirrors keep some rays from them for far longer.
    const double mean_rate = enclosure.volume / matter_.total(Weigh::free_path, group, group + 1);
    const double rate = std::max(mean_rate - 1 / enclosure.mesh.chord, tiny);
    groups_[group].most_passes =
        static_cast<int>(std::clamp(free_paths / (rate * enclosure.loop_length()), fewest, most));
  }
}

void Sweeper::forget_mirrors() {
  if (!lags()) return;
  const double size = domain_.world.sum(static_cast<double>(sweep_->lagged_size()));
  const auto depth =
      static_cast<int>(std::min<double>(room_for_bursts / (size * std::ssize(groups_)), most_bursts));
  // With no wall to creep towards, it pays only if one run's history serves the next.
  const bool extrapolates = trapped_ && depth > 0 &&
                            !(matter_.enclosure.is_closed && matter_.opacity_varies) &&
                            !diffusion_sets_level();
  domain_.world.together([&] {
    entered_ = zeros(domain_.device, sweep_->lagged_size());
    burst_start_ = zeros(domain_.device, extrapolates ? sweep_->lagged_size() : 0);
    const auto faces = [&](Side side) { return cells_beside(domain_.box, side).cells(); };
    mixed_ = Buffer<double>(domain_.device, trapped_ ? 2 * std::max(faces(r_max), faces(z_max)) : 0);
    for (Group& own : groups_) {
      own.lagged = zeros(domain_.device, sweep_->lagged_size());
      own.anderson.reset();
      if (extrapolates) own.anderson.emplace(domain_, sweep_->lagged_size(), depth);
      own.incident.zero();
      for (Buffer<double>* each : {&own.lag, &own.gross_lag})
        *each = zeros(domain_.device, std::ssize(own.incident.span()));
    }
  });
}

Swept Sweeper::swept(int group) const {
  const AllGroups all = matter_.all_groups();
  const Group& own = groups_[group];
  return {.energy = all.swept_energy + group * all.cells(),
          .flux = all.swept_flux + 3 * all.cells() * group,
          .incident = own.incident.data(),
          .lag = own.lag.data(),
          .gross_lag = own.gross_lag.data(),
          .half_range = {half_ranges_.data()}};
}

double Sweeper::run(int group, const Unknowns& now, bool with_flux, double allowed_lag) {
  Device& device = domain_.device;
  Group& own = groups_[group];
  const GroupView view = matter_.view(group);
  const WavefrontLayout order = wavefront_layout(domain_);
  const std::int64_t cells = domain_.box.cells();
  const bool sweeps_changes = fewer_half_ranges_.size() > 0 && matter_.groups[group].has_clear;
  const bool finds_defect = sweeps_changes && own.defect.size() == 0;
  if (finds_defect)
    domain_.world.together([&] { own.defect = Buffer<double>(device, 4 * cells + own.incident.size()); });
  TrappedLight::Tables trapped;
  const auto read_sums = [&](double scale) {
    each_index(device,
               ReadSums{view, order, moments_.data(), arrived_.data(), 1 / scale, with_flux, trapped.energy,
                        swept(group), own.defect.data(), finds_defect},
               cells);
  };
  if (!matter_.groups[group].has_clear) {
    own.trapped = {};
    read_sums(1);
    return 0;
  }
  if (matter_.forward) matter_.forward->make_source(matter_.all_groups(), group, now.flux);
  each_index(device, MakeSources{{view}, order, cells_.data(), now.sent, brightest_.data()}, cells);
  if (sweeps_changes) {
    each_index(device,
               RescaleSent{
                   view, {half_ranges_.data()}, {fewer_half_ranges_.data()}, now.sent, rescaled_sent_.data()},
               cells);
  }
  if (trapped_) std::tie(trapped, own.trapped) = trapped_->find(group, now.sent);
  sweep_->each_lagged_side(view.is_mirror, [&](const MirrorFaces& faces, auto count, auto offset) {
    each_index(device, ShiftMirror{faces, view, own.incident.data(), now.sent, own.lagged.data() + offset},
               count);
  });
  each_index(device, LargestMagnitude{own.lagged.data(), brightest_.data()}, sweep_->lagged_size());
  // Of 63 bits, this leaves 6 spare for long paths and for overshoots.
  int exponent = 0;
  std::frexp(std::max(brightest_.take()[0], least_light) * own.most_passes, &exponent);
  const double scale = std::ldexp(1.0, 57 - exponent);

  // A pass takes light once round a loop of mirrors, so thin gas in a short loop needs many.
  // Creeping rays get passes of their own. An even number leaves the others' light in the buffer that it was
  // in.
  const bool creeps = matter_.enclosure.mirrored()[r_max] && !trapped_ && sweep_->batches() > 1;
  const int extra = creeps ? 2 * sweep_->batches() : 0;
  int passes = 0;
  double work = 0;
  for (int wanted = 1; true; wanted = std::min(wanted + 1 + wanted / 3, own.most_passes)) {
    for (; passes < wanted; ++passes) {
      if (own.anderson && passes % burst == 0) extrapolate(own, passes == 0);
      const double* sent = sweeps_changes ? rescaled_sent_.data() : now.sent;
      for (int n = 0; passes >= creeping_passes && n < extra; ++n, work += 1.0 / sweep_->batches())
        pass(group, sent, trapped, scale, false, true);
      pass(group, sent, trapped, scale, with_flux, false);
    }
    read_sums(scale);
    if (!lags()) return sweep_->directions.crossings() / directions().crossings();
    const double lag = measure_lag(group);
    if (allowed_lag == 0) allowed_lag = least_lag_left * lag;
    if (!(lag > allowed_lag) || passes == own.most_passes) return passes + work;
  }
}

/// Between runs the sources change, but not how the light goes round unless the opacity does.
void Sweeper::extrapolate(Group& own, bool is_first) {
  const Vectors vectors(domain_, sweep_->lagged_size());
  if (is_first) {
    matter_.opacity_varies ? own.anderson->forget() : own.anderson->shift();
    return vectors.combine(burst_start_.data(), {{1, own.lagged.data()}});
  }
  vectors.combine(own.lagged.data(), {{1, own.lagged.data()}, {-1, burst_start_.data()}});
  own.anderson->advance(burst_start_.data(), own.lagged.data());
  vectors.combine(own.lagged.data(), {{1, burst_start_.data()}});
}

void Sweeper::pass(int group, const double* sent, const TrappedLight::Tables& trapped, double scale,
                   bool with_flux, bool only_flattest) {
  Group& own = groups_[group];
  std::swap(own.lagged, entered_);
  domain_.device.zero(moments_.data(),
                      (with_flux ? Light::count : 1) * wavefront_layout(domain_).size() * sizeof(Count));
  arrived_.zero();
  sweep_->run({.cells = cells_.data(),
               .sent = sent,
               .is_mirror = matter_.groups[group].surfaces.is_mirror.data(),
               .lagged = entered_.data(),
               .trapped = trapped.terms,
               .moments = moments_.data(),
               .arrived = arrived_.data(),
               .next_lagged = own.lagged.data(),
               .scale = scale,
               .with_flux = with_flux,
               .has_linear_source = matter_.forward.has_value(),
               .only_flattest = only_flattest});
  if (trapped.mixing != nullptr) mix_trapped_light(group, trapped.mixing);
}

/// It gives back exactly the power that it takes.
void Sweeper::mix_trapped_light(int group, const double* rates) {
  const Group& own = groups_[group];
  const GroupView view = matter_.view(group);
  const Grid& grid = domain_.problem.grid;
  const auto each_side = [&](const auto& visit) {
    sweep_->each_lagged_side(view.is_mirror, [&](const MirrorFaces& faces, auto count, auto offset) {
      // An end is no fair sample of an orbit, so it takes only the steep rays that would be long in reaching
      // r_max.
      const double radius = grid.faces[axis_r].back(), height = grid.extent(axis_z);
      const bool is_end = normal_axis(faces.side) == axis_z;
      const double widest_tangent = is_end && view.mesh.moves[axis_r] ? 0.5 * radius / height : huge;
      visit(MixMirror{faces, view, rates, is_end ? height : 2 * radius, widest_tangent,
                      own.lagged.data() + offset, 0, nullptr, nullptr},
            count);
    });
  };
  each_side([&](MixMirror kernel, std::int64_t count) {
    kernel.taken = mixed_.data();
    kernel.unit = mixed_.data() + count;
    each_index(domain_.device, kernel, count);
    sums_.add(0, kernel.taken, count);
    sums_.add(1, kernel.unit, count);
  });
  const std::vector<double> sums = sums_.take();
  each_side([&](MixMirror kernel, std::int64_t count) {
    kernel.mean = sums[0] / (sums[1] + tiny);
    each_index(domain_.device, kernel, count);
  });
}

double Sweeper::measure_lag(int group) {
  const Group& own = groups_[group];
  const GroupView view = matter_.view(group);
  sweep_->each_lagged_side(view.is_mirror, [&](const MirrorFaces& faces, auto count, auto offset) {
    each_index(domain_.device,
               MeasureLag{faces, entered_.data() + offset, own.lagged.data() + offset, view, swept(group)},
               count);
  });
  sums_.add(0, own.gross_lag.data(), std::ssize(own.gross_lag.span()));
  if (diffusion_sets_level()) sums_.add(1, own.lag.data(), std::ssize(own.lag.span()));
  const std::vector<double> sums = sums_.take();
  return sums[0] - std::abs(sums[1]);
}

/// In a closed box, passes change the light's overall level only as fast as thin gas absorbs. In a step in
/// time the diffusion correction finds that level, so they need not wait for it.
bool Sweeper::diffusion_sets_level() const {
  return matter_.enclosure.is_closed && matter_.options.is_timed();
}

}  // namespace lantern::ordinates
