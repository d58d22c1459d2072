#include "transport/sweep/sweep.hpp"

#include <omp.h>

#include "base/stopwatch.hpp"
#include "parallel/transfer.hpp"

namespace lantern::ordinates {
namespace {

Side opposite(Side side) { return static_cast<Side>(side ^ 1); }

bool touches(const Domain& domain, Side side) {
  return !cells_beside(domain.problem.grid.box(), side).overlap(domain.box).empty();
}

/// A GPU needs a leg for each multiprocessor, of which the largest have about this many, and twice over to
/// hide the ends of the stages. Short columns need more.
int legs_at_once(const Domain& domain) {
  constexpr int multiprocessors = 132;
  const int levels = domain.layout.cells[axis_z];
  const int own = domain.device.is_gpu()
                      ? 2 * multiprocessors * std::clamp(most_levels_at_once / levels, 1, 8)
                      : 4 * omp_get_max_threads();
  return static_cast<int>(domain.world.max(own));
}

}  // namespace

WavefrontLayout wavefront_layout(const Domain& domain) {
  const Triple& cells = domain.layout.cells;
  return {cells[axis_r], cells[axis_z], cells[axis_theta], domain.device.is_gpu()};
}

Sweep::Sweep(Domain& domain, const Directions& directions, const std::array<bool, 4>& mirrored)
    : directions(directions),
      domain_(domain),
      width_(directions_at_once(domain.device.is_gpu())),
      batches_((directions.levels() + width_ - 1) / width_),
      mail_(domain.world, domain.device,
            sends_from_device(domain.device, domain.problem.parallel.gpu_aware_mpi)) {
  Schedule::Options options{.batches = batches_,
                            .legs_at_once = legs_at_once(domain),
                            .longest_piped_leg = domain.device.is_gpu() ? 32 : 8,
                            .mirror = {}};
  if (!domain.problem.periodic(axis_z) && (mirrored[z_min] || mirrored[z_max]))
    options.mirror = mirrored[z_min] ? z_min : z_max;
  domain.world.together([&] {
    schedule_.emplace(directions, domain.split, domain.world.rank(), domain.problem.grid.cells(axis_theta),
                      options);
    std::size_t most_legs = 0;
    for (const std::vector<Task>& stage : schedule_->stages) most_legs = std::max(most_legs, stage.size());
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
  const auto by_ring = [&](const auto& value) { return table(box.begin[axis_r], box.end[axis_r], value); };
  const auto radial_area = [&](int face) {
    return by_ring([&](int r) {
      return grid.faces[axis_r][r + face] / (grid.centre(axis_r, r) * grid.width(axis_r, r));
    });
  };
  // Spare lanes repeat the last angle, with no weight.
  data_.polar = table(0, 3 * width_ * batches_, [&](int n) {
    const int level = n / (3 * width_) * width_ + n % width_, last = directions.levels() - 1,
              row = n / width_ % 3;
    if (row == 2) return level <= last ? directions.weight[level] : 0;
    return (row == 0 ? directions.sine : directions.cosine)[std::min(level, last)];
  });
  data_.edges = table(0, directions.segments + 1, [&](int segment) { return directions.edge(segment); });
  data_.inner_area = radial_area(0);
  data_.outer_area = radial_area(1);
  data_.inverse_radius = by_ring([&](int r) { return 1 / grid.centre(axis_r, r); });
  data_.inverse_dz = table(box.begin[axis_z], box.end[axis_z],
                           [&](int z) { return directions.symmetry.axial ? 1 / grid.width(axis_z, z) : 0; });

  const int cut = directions.cut, count = box.size(axis_theta) * cut, reach = directions.segments;
  std::vector<SweepData::Plane> planes;
  for (int n = -reach; n < count + reach; ++n) {
    const int number = (n % count + count) % count, part = number % cut;
    const unsigned faces = 0b1111U | (part == 0 ? 0b010000U : 0) | (part == cut - 1 ? 0b100000U : 0);
    planes.push_back({number / cut, number, faces, (2.0 * part + 1) / cut - 1});
  }
  planes_ = Buffer<SweepData::Plane>(domain_.device, planes);
  data_.planes = planes_.data() + reach;
  data_.layout = wavefront_layout(domain_);
  data_.segments = directions.segments;
  data_.first_outward = directions.first_outward();
  data_.stride = directions.stride;
  data_.plane_count = count;
  data_.senses = directions.senses();
  data_.share = directions.share();
  data_.cut = cut;
  data_.inverse_cut = 1.0 / cut;
  data_.segment_angle = pi / directions.segments;
}

std::int64_t Sweep::store_size(Side side) const {
  const std::int64_t ways = normal_axis(side) == axis_r
                                ? 2 * std::int64_t{data_.first_outward} * data_.layout.levels
                                : std::int64_t{data_.segments / data_.stride} * data_.layout.rings;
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
  provide(axis_z, own.axial, data_.layout.levels > most_levels_at_once);
  if (auto held = waiting_.extract(task.stream)) {
    own.turn = std::move(held.mapped());
  } else {
    provide(axis_theta, own.turn, true);
  }
  if (leg.turns && data_.layout.skewed) own.turned = mail_.take(own.turn.size());
  leg.radial_in = task.from[axis_r] ? own.radial.data() : nullptr;
  leg.radial_out = task.to[axis_r] ? own.radial.data() : nullptr;
  leg.axial_in = task.from[axis_z] ? own.axial.data() : nullptr;
  leg.axial_out = own.axial.data();
  leg.turn = own.turn.data();
  leg.turn_out = own.turned.size() > 0 ? own.turned.data() : leg.turn;
  return leg;
}

void Sweep::hand_on(const Task& task, Buffers& own) {
  if (own.turned.size() > 0) mail_.give_back(std::exchange(own.turn, std::move(own.turned)));
  if (task.continues) waiting_.emplace(task.stream, std::move(own.turn));
  const std::array buffers{&own.radial, &own.axial, &own.turn};
  for (const Axis axis : {axis_r, axis_z, axis_theta}) {
    if (task.to[axis]) {
      mail_.send(std::move(*buffers[axis]), face_doubles(axis, task.leg.segments), task.to[axis],
                 axis != axis_theta || !task.leg.turns);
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
  data.moments = pass.moments;
  data.arrived = pass.arrived;
  data.scale = pass.scale;
  for (const Side side : all_sides) {
    const std::int64_t offset = lagged_offset_[side];
    data.mirrors[side] = offset < 0 ? MirrorStore{stores_[side].data(), stores_[side].data()}
                                    : MirrorStore{pass.lagged + offset, pass.next_lagged + offset};
  }

  for (const std::vector<Task>& stage : schedule_->stages) {
    std::vector<Buffers> buffers(stage.size());
    std::vector<Leg> legs(stage.size());
    for (std::size_t n = 0; n < stage.size(); ++n) legs[n] = equip(stage[n], buffers[n]);
    {
      const Timed timed(domain_.halo_seconds);
      mail_.receive();
    }
    legs_.upload(legs);
    const std::span<const Leg> listed = legs_.span().first(legs.size());
    if (pass.has_linear_source) {
      wavefront(domain_.device, Crossing<true, true>{data}, listed);
    } else if (pass.with_flux) {
      wavefront(domain_.device, Crossing<true, false>{data}, listed);
    } else {
      wavefront(domain_.device, Crossing<false, false>{data}, listed);
    }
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
