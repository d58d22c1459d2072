#include "transport/sweep/sweep.hpp"

#include <omp.h>

#include "base/stopwatch.hpp"
#include "transport/sweep/crossing.hpp"

namespace lantern::ordinates {
namespace {

Side opposite(Side side) { return static_cast<Side>(side ^ 1); }

bool touches(const Domain& domain, Side side) {
  return !cells_beside(domain.problem.grid.box(), side).overlap(domain.box).empty();
}

/// A GPU needs a leg for each multiprocessor, of which the largest have about this many, and twice over to
/// hide the ends of the stages. Small planes need more, since their legs have fewer threads.
int legs_at_once(const Domain& domain, int width) {
  constexpr int multiprocessors = 132, large_plane = 1 << 15;
  const std::int64_t plane = wavefront_layout(domain).slice_size();
  std::int64_t own = 4 * std::int64_t{omp_get_max_threads()};
  if (domain.device.is_gpu()) {
    // Their theta faces may take half of the memory that is left.
    const std::size_t room = domain.device.free_bytes() / (2 * plane * width * sizeof(LinearFace<double>));
    own = std::min<std::int64_t>(2 * multiprocessors * std::clamp<std::int64_t>(large_plane / plane, 1, 4),
                                 room);
  }
  return static_cast<int>(-domain.world.max(-static_cast<double>(own)));
}

/// Runs the leanest kernel that does what the pass needs.
void cross(Device& device, const SweepData& data, const Sweep::Pass& pass, bool has_mirrors,
           std::span<const Leg> legs, int longest) {
  const auto run = [&](const auto& kernel) { wavefront(device, kernel, legs, longest); };
  if (pass.has_linear_source) {
    run(Crossing<Extra::linear_source, true>{data});
  } else if (pass.with_flux) {
    has_mirrors ? run(Crossing<Extra::flux, true>{data}) : run(Crossing<Extra::flux, false>{data});
  } else {
    has_mirrors ? run(Crossing<Extra::none, true>{data}) : run(Crossing<Extra::none, false>{data});
  }
}

}  // namespace

WavefrontLayout wavefront_layout(const Domain& domain) {
  const Triple& cells = domain.layout.cells;
  return {cells[axis_r], cells[axis_z], cells[axis_theta], domain.device.is_gpu()};
}

Sweep::Sweep(Domain& domain, Mail& mail, const Directions& directions, const std::array<bool, 4>& mirrored)
    : directions(directions),
      domain_(domain),
      width_(directions_at_once(domain.device.is_gpu())),
      batches_((directions.levels() + width_ - 1) / width_),
      has_mirrors_(std::ranges::count(mirrored, true) > 0),
      mail_(mail) {
  Schedule::Options options{.batches = batches_,
                            .legs_at_once = legs_at_once(domain, width_),
                            .longest_piped_leg = domain.device.is_gpu() ? 32 : 8,
                            .mirror = {}};
  if (!domain.problem.periodic(axis_z) && (mirrored[z_min] || mirrored[z_max]))
    options.mirror = mirrored[z_min] ? z_min : z_max;
  domain.world.together([&] {
    std::size_t most_legs = 0;
    const auto plan = [&](std::optional<Schedule>& own) {
      own.emplace(directions, domain.split, domain.world.rank(), domain.problem.grid.cells(axis_theta),
                  options);
      for (const std::vector<Task>& stage : own->stages) most_legs = std::max(most_legs, stage.size());
    };
    plan(schedule_);
    options.batches = 1;
    if (mirrored[r_max]) plan(flattest_);
    legs_ = Buffer<Leg>(domain.device, most_legs);
    make_tables();
    make_stores(mirrored, options.mirror);
  });
}

void Sweep::make_tables() {
  const Grid& grid = domain_.problem.grid;
  const Box& box = domain_.box;
  const auto table = [&](int from, int to, const auto& value) {
    std::vector<double> values;
    for (int n = from; n < to; ++n) values.push_back(value(n));
    return tables_.emplace_back(domain_.device, values).data();
  };
  // Spare lanes repeat the last angle, with no weight.
  data_.polar = table(0, 3 * width_ * batches_, [&](int n) {
    const int level = n / (3 * width_) * width_ + n % width_, last = directions.levels() - 1,
              row = n / width_ % 3;
    if (row == 2) return level <= last ? directions.weight[level] : 0;
    return (row == 0 ? directions.sine : directions.cosine)[std::min(level, last)];
  });
  data_.edges = table(0, directions.segments + 1, [&](int segment) { return directions.edge(segment); });
  data_.radial_areas = table(2 * box.begin[axis_r], 2 * box.end[axis_r], [&](int n) {
    return grid.faces[axis_r][(n + 1) / 2] / (grid.centre(axis_r, n / 2) * grid.width(axis_r, n / 2));
  });
  data_.inverse_radius =
      table(box.begin[axis_r], box.end[axis_r], [&](int r) { return 1 / grid.centre(axis_r, r); });
  data_.inverse_dz = table(box.begin[axis_z], box.end[axis_z],
                           [&](int z) { return directions.symmetry.axial ? 1 / grid.width(axis_z, z) : 0; });

  data_.layout = wavefront_layout(domain_);
  data_.segments = directions.segments;
  data_.first_outward = directions.first_outward();
  data_.stride = directions.stride;
  data_.cut = directions.cut;
  data_.plane_count = box.size(axis_theta) * directions.cut;
  data_.senses = directions.senses();
  data_.axial_ways = directions.segments / directions.stride;
  data_.share = directions.share();
  data_.segment_angle = pi / directions.segments;
}

std::int64_t Sweep::store_size(Side side) const {
  const std::int64_t ways = normal_axis(side) == axis_r
                                ? 2 * std::int64_t{data_.first_outward} * data_.layout.levels
                                : std::int64_t{data_.axial_ways} * data_.layout.rings;
  return ways * batches_ * data_.senses * data_.plane_count * LinearFace<double>::doubles * width_;
}

void Sweep::make_stores(const std::array<bool, 4>& mirrored, std::optional<Side> first_mirror) {
  for (const Side side : all_sides) {
    if (!mirrored[side]) continue;
    // With one azimuth, what the inner wall reflects goes on in the same stream.
    const bool in_order = side == first_mirror || (side == r_min && directions.axisymmetric);
    lags_ = lags_ || !in_order;
    if (!touches(domain_, side)) continue;
    if (in_order) {
      stores_[side] = Buffer<double>(domain_.device, store_size(side));
    } else {
      lagged_offset_[side] = std::exchange(lagged_size_, lagged_size_ + store_size(side));
    }
  }
}

std::size_t Sweep::face_doubles(Axis axis, int segments) const {
  const WavefrontLayout& layout = data_.layout;
  const std::size_t faces = axis == axis_theta
                                ? layout.slice_size()
                                : std::int64_t{segments} * (axis == axis_r ? layout.levels : layout.rings);
  return faces * LinearFace<double>::doubles * width_;
}

Leg Sweep::equip(const Task& task, Buffers& own) {
  Leg leg = task.leg;
  const auto provide = [&](Axis axis, Buffer<double>& buffer, bool needed) {
    if (needed || task.from[axis] || task.to[axis])
      buffer = mail_.take(face_doubles(axis, schedule_->longest_leg));
    if (task.from[axis]) mail_.expect(buffer.data(), face_doubles(axis, leg.segments), task.from[axis]);
  };
  provide(axis_r, own.radial, false);
  provide(axis_z, own.axial, domain_.device.is_gpu());
  if (auto held = waiting_.extract(task.stream)) {
    own.turn = std::move(held.mapped());
  } else {
    provide(axis_theta, own.turn, true);
  }
  leg.radial_in = task.from[axis_r] ? own.radial.data() : nullptr;
  leg.radial_out = task.to[axis_r] ? own.radial.data() : nullptr;
  leg.axial_in = task.from[axis_z] ? own.axial.data() : nullptr;
  leg.axial_out = own.axial.data();
  leg.turn = own.turn.data();
  return leg;
}

void Sweep::hand_on(const Task& task, Buffers& own) {
  if (task.continues) waiting_.emplace(task.stream, std::move(own.turn));
  const std::array buffers{&own.radial, &own.axial, &own.turn};
  for (const Axis axis : {axis_r, axis_z, axis_theta}) {
    if (task.to[axis]) {
      mail_.send(std::move(*buffers[axis]), face_doubles(axis, task.leg.segments), task.to[axis],
                 axis != axis_theta || !task.turns);
    } else {
      mail_.give_back(std::move(*buffers[axis]));
    }
  }
}

void Sweep::run(const Pass& pass) {
  const ProfilerRange range(domain_.device, "sweep");
  SweepData data = data_;
  data.cells = pass.cells;
  data.sent = pass.sent;
  data.is_mirror = pass.is_mirror;
  data.trapped = pass.trapped;
  data.moments = pass.moments;
  data.arrived = pass.arrived;
  data.scale = pass.scale;
  for (const Side side : all_sides) {
    const std::int64_t offset = lagged_offset_[side];
    data.mirrors[side] = offset < 0 ? MirrorStore{stores_[side].data(), stores_[side].data()}
                                    : MirrorStore{pass.lagged + offset, pass.next_lagged + offset};
  }

  for (const std::vector<Task>& stage : (pass.only_flattest ? flattest_ : schedule_)->stages) {
    std::vector<Buffers> buffers(stage.size());
    std::vector<Leg> legs(stage.size());
    for (std::size_t n = 0; n < stage.size(); ++n) legs[n] = equip(stage[n], buffers[n]);
    {
      const Timed timed(domain_.halo_seconds);
      mail_.receive();
    }
    legs_.upload(legs);
    cross(domain_.device, data, pass, has_mirrors_, legs_.span().first(legs.size()), legs.front().segments);
    for (std::size_t n = 0; n < stage.size(); ++n) hand_on(stage[n], buffers[n]);
  }
  const Timed timed(domain_.halo_seconds);
  mail_.finish();
  if (domain_.problem.periodic(axis_z) && directions.symmetry.axial) wrap_periodic_light(pass.next_lagged);
}

/// What left by one end is to enter by the other.
void Sweep::wrap_periodic_light(double* next_lagged) {
  const auto size = static_cast<std::size_t>(store_size(z_min));
  std::array<Buffer<double>, 4> left;
  for (const Side side : {z_min, z_max}) {
    if (lagged_offset_[side] < 0) continue;
    left[side] = mail_.take(size);
    domain_.device.copy(left[side].data(), next_lagged + lagged_offset_[side], size * sizeof(double));
  }
  for (const Side side : {z_min, z_max}) {
    if (lagged_offset_[side] < 0) continue;
    Triple far = domain_.split.position(domain_.world.rank());
    far[axis_z] = domain_.split.ranks()[axis_z] - 1 - far[axis_z];
    const int peer = domain_.split.rank_at(far);
    if (peer == domain_.world.rank()) {
      domain_.device.copy(next_lagged + lagged_offset_[opposite(side)], left[side].data(),
                          size * sizeof(double));
      mail_.give_back(std::move(left[side]));
    } else {
      mail_.send(std::move(left[side]), size, {peer, 0});
      mail_.expect(next_lagged + lagged_offset_[side], size, {peer, 0});
    }
  }
  mail_.receive();
  mail_.finish();
}

}  // namespace lantern::ordinates
