#include "state/masses.hpp"

#include <algorithm>

namespace lantern {
namespace {

std::vector<PlacedMass> place(const Problem& problem, const PointMass& mass, double time) {
  const double wedge = problem.grid.extent(axis_theta);
  std::vector<PlacedMass> images(mass.r > 0 ? std::lround(2 * pi / wedge) : 1);
  for (int n = 0; n < std::ssize(images); ++n) {
    const double angle = mass.theta + mass.angular_velocity * time + n * wedge;
    images[n] = {.gm = mass.gm,
                 .x = mass.r * std::cos(angle),
                 .y = mass.r * std::sin(angle),
                 .z = mass.z,
                 .softening = mass.softening};
  }
  return images;
}

}  // namespace

std::vector<PlacedMass> masses_at_first(const Problem& problem, bool with_moving) {
  std::vector<PlacedMass> placed;
  for (const PointMass& mass : problem.gas.masses) {
    if (with_moving || !mass.moves()) std::ranges::copy(place(problem, mass, 0), std::back_inserter(placed));
  }
  return placed;
}

std::vector<double> with_masses(std::vector<double> potential, const std::vector<PlacedMass>& masses,
                                const Lattice& points) {
  for (const PlacedMass& mass : masses) {
    auto value = potential.begin();
    for (const double theta : points.theta) {
      // For a mass on the axis, every plane must round alike.
      const Rotation angle =
          mass.x == 0 && mass.y == 0 ? Rotation{1, 0} : Rotation{std::cos(theta), std::sin(theta)};
      for (const double r : points.r) {
        for (const double z : points.z) *value++ += mass.potential(r, z, angle);
      }
    }
  }
  return potential;
}

Masses::Masses(Domain& domain, const GravityView& still) : domain_(domain), still_(still), all_(still) {
  const Problem& problem = domain.problem;
  if (problem.gas.masses.empty()) return;
  const Grid& grid = problem.grid;
  const auto centres = [&](Axis axis) {
    const int cells = grid.cells(axis);
    const bool wraps = problem.periodic(axis) || !domain.layout.active[axis];
    std::vector<double> line;
    for (int i = domain.box.begin[axis] - ghost_depth; i < domain.box.end[axis] + ghost_depth + overrun;
         ++i) {
      // No work is done across the axis.
      const int least = axis == axis_r && grid.has_axis() ? 0 : -ghost_depth;
      line.push_back(grid.ghost_centre(
          axis, wraps ? (i + 2 * cells) % cells : std::clamp(i, least, cells + ghost_depth)));
    }
    return line;
  };
  r_ = {domain.device, centres(axis_r)};
  z_ = {domain.device, centres(axis_z)};
  std::vector<Rotation> angles;
  for (const double angle : centres(axis_theta)) angles.push_back({std::cos(angle), std::sin(angle)});
  angles_ = {domain.device, angles};
  if (!problem.gas.has_moving_mass()) return;

  work_ = domain.array(3);
  for (int axis = 0; axis < 3; ++axis) all_.work[axis] = domain.layout.active[axis] ? work_[axis] : nullptr;
  all_.shared_plane = 0;
  all_.is_conservative = false;
  quiet_ = {domain.device, 1};
  quiet_.zero();
  move(0);
}

std::vector<MassField> Masses::batches(const std::vector<PlacedMass>& masses) const {
  std::vector<MassField> fields;
  for (const PlacedMass& mass : masses) {
    if (fields.empty() || fields.back().count == MassField::most)
      fields.push_back(
          {0, {}, r_.data() + ghost_depth, z_.data() + ghost_depth, angles_.data() + ghost_depth});
    fields.back().masses[fields.back().count++] = mass;
  }
  return fields;
}

void Masses::move(double time) {
  std::vector<PlacedMass> moving;
  for (const PointMass& mass : domain_.problem.gas.masses) {
    if (mass.moves()) std::ranges::copy(place(domain_.problem, mass, time), std::back_inserter(moving));
  }
  if (moving.empty()) return;
  AddMassWork kernel{domain_.layout, {quiet_.data(), 0, 0}, {}, still_, {}};
  // A stage needs the work across both faces of the first ghost.
  Box box = domain_.layout.box();
  for (int axis = 0; axis < 3; ++axis) {
    if (!domain_.layout.active[axis]) continue;
    box = box.with(axis, -1, box.end[axis] + 2);
    kernel.work[axis] = work_[axis];
  }
  for (const MassField& field : batches(moving)) {
    kernel.field = field;
    launch(domain_.device, kernel, box);
    kernel.other = all_;
  }
}

Masses::Pull Masses::weigh(const double* density, double time) const {
  Pull pull;
  const Runs runs(domain_.device, domain_.box.cells());
  const Buffer<double> parts(domain_.device, 2 * runs.count);
  for (const PointMass& mass : domain_.problem.gas.masses) {
    std::array<double, 2> sums{};
    for (const MassField& field : batches(place(domain_.problem, mass, time))) {
      each_index(domain_.device, WeighGas{domain_.geometry, field, density, runs, parts.data()}, runs.count);
      const std::vector<double> values = parts.download();
      for (std::size_t i = 0; i < values.size(); ++i) sums[i % 2] += values[i];
    }
    domain_.world.sum(sums);
    if (mass.moves()) pull.potential_energy += sums[0];
    pull.torques.push_back(sums[1]);
  }
  return pull;
}

}  // namespace lantern
