#include "state/gravity.hpp"

#include <algorithm>

#include "state/masses.hpp"
#include "state/sampling.hpp"

namespace lantern {

namespace {

/// The six-point Gauss rule on [0, 1]. Smooth gravity then has a potential to round-off.
constexpr int gauss_points = 6;
constexpr std::array<double, gauss_points> gauss_nodes{0.0337652428984239861, 0.1693953067668677432,
                                                       0.3806904069584015457, 0.6193095930415984543,
                                                       0.8306046932331322568, 0.9662347571015760139};
constexpr std::array<double, gauss_points> gauss_weights{0.0856622461895851725, 0.1803807865240693038,
                                                         0.2339569672863455237, 0.2339569672863455237,
                                                         0.1803807865240693038, 0.0856622461895851725};

const Field& acceleration(const GasSettings& gas, int axis) {
  return axis == axis_r ? gas.gravity_r : gas.gravity_z;
}
bool has_still_mass(const GasSettings& gas, bool off_axis) {
  return std::ranges::any_of(
      gas.masses, [&](const PointMass& mass) { return !mass.moves() && (mass.r > 0 || !off_axis); });
}
bool pulls(const GasSettings& gas, int axis) {
  return has_still_mass(gas, axis == axis_theta) || gas.potential.varies_along(axis) ||
         (axis != axis_theta && !acceleration(gas, axis).is_zero());
}
bool turns(const Problem& problem) {
  const GasSettings& gas = problem.gas;
  return problem.grid.cells(axis_theta) > 1 &&
         (pulls(gas, axis_theta) || gas.gravity_r.varies_along(axis_theta) ||
          gas.gravity_z.varies_along(axis_theta));
}

/// Gravity over the whole (r, z) plane at one theta.
class Plane {
 public:
  Plane(const Problem& problem, int theta, bool with_moving = false)
      : problem_(problem),
        grid_(problem.grid),
        layers_(grid_.cells(axis_z)),
        masses_(masses_at_first(problem, with_moving)) {
    const int angles = grid_.cells(axis_theta), own = (theta + angles) % angles,
              before = (own + angles - 1) % angles;
    centres_ = centres_of(grid_, grid_.box().with(axis_theta, own, own + 1));
    potential = potential_at(centres_);
    for (const Axis axis : {axis_r, axis_z}) integrate(axis);
    Lattice behind = centres_;
    behind.theta = {grid_.centre(axis_theta, before)};
    work_[axis_theta] = potential_at(behind);
    for (std::size_t i = 0; i < potential.size(); ++i) work_[axis_theta][i] -= potential[i];
  }

  /// Into a cell from the one below, which may both be ghosts along that axis.
  double work(int axis, int r, int z) const {
    if (axis == axis_theta) return work_[axis][index(r, z)];
    if (axis == axis_r) return work_[axis][index(r + 1, z)];
    const double* column = &work_[axis][std::size_t{1} * r * (layers_ + 3) + 1];
    if (!problem_.periodic(axis_z)) return column[z];
    return (z + layers_) % layers_ == 0 ? column[layers_] + column[0] : column[(z + layers_) % layers_];
  }

  /// Integrates the work from the first cell, and keeps that as the potential unless it depends on the path.
  /// Returns whether it does not, to round-off.
  bool find_potential() {
    std::vector<double> found(potential.size(), potential[0]);
    double gap = 0, size = tiny;
    for (int r = 0; r < grid_.cells(axis_r); ++r) {
      for (int z = 0; z < layers_; ++z) {
        double& own = found[index(r, z)];
        const double inner = r > 0 ? found[index(r - 1, z)] - work(axis_r, r, z) : own;
        own = z > 0 ? found[index(r, z - 1)] - work(axis_z, r, z) : inner;
        if (r > 0) gap = std::max(gap, std::abs(own - inner));
        size = std::max(size, std::abs(own - found[0]));
      }
    }
    // Coarse cells beside a point mass, or a table's kinks, spoil the quadrature a little.
    if (gap < 1e-3 * size) potential = found;
    for (int r = 0; r < grid_.cells(axis_r) && problem_.periodic(axis_z); ++r)
      gap = std::max(gap, std::abs(found[index(r, layers_ - 1)] - work(axis_z, r, 0) - found[index(r, 0)]));
    return gap < 1e-13 * (size + std::abs(found[0]));
  }

  std::size_t index(int r, int z) const { return std::size_t{1} * r * layers_ + z; }

  std::vector<double> potential;

 private:
  std::vector<double> potential_at(const Lattice& points, std::span<const char> used = {}) const {
    return with_masses(problem_.gas.potential.sample(points, used), masses_, points);
  }

  /// Over the intervals that end in cells -1 to n + 1.
  void integrate(Axis axis) {
    const int intervals = grid_.cells(axis) + 3;
    const auto centre = [&](int n) {
      // The seam of a periodic axis is two half cells, which end on its faces.
      const bool seam = problem_.periodic(axis) && (n == 1 || n == intervals - 1);
      return seam ? grid_.faces[axis][n == 1 ? 0 : intervals - 3] : grid_.ghost_centre(axis, n - 2);
    };
    const auto length = [&](int n) { return centre(n + 1) - centre(n); };
    const auto interval_of = [&](std::size_t i) {
      return static_cast<int>(axis == axis_r ? i / layers_ : i % intervals);
    };
    Lattice points = centres_;
    std::vector<double>& line = axis == axis_r ? points.r : points.z;
    line.resize(intervals);
    std::vector<char> inside(points.size());
    for (std::size_t i = 0; i < inside.size(); ++i)
      inside[i] = static_cast<char>(interval_of(i) >= 2 && interval_of(i) < intervals - 2);

    std::vector<double>& work = work_[axis];
    work.resize(points.size());
    const auto add = [&](const Field& field, double node, double weight, bool per_length) {
      if (field.is_zero() && (per_length || masses_.empty())) return;
      for (int n = 0; n < intervals; ++n) line[n] = node == 1 ? centre(n + 1) : centre(n) + node * length(n);
      const std::vector<double> values =
          per_length ? field.sample(points, inside) : potential_at(points, inside);
      for (std::size_t i = 0; i < work.size(); ++i)
        work[i] += weight * values[i] * (per_length ? length(interval_of(i)) : 1);
    };
    add(problem_.gas.potential, 0, 1, false);
    add(problem_.gas.potential, 1, -1, false);
    for (int n = 0; n < gauss_points; ++n)
      add(acceleration(problem_.gas, axis), gauss_nodes[n], gauss_weights[n], true);

    // Where a field has no value beyond a side, the last interval's pull goes on.
    const std::ptrdiff_t stride = axis == axis_r ? layers_ : 1;
    for (std::ptrdiff_t i = 0; i < std::ssize(work); ++i) {
      const int n = interval_of(i), last = std::clamp(n, 2, std::max(intervals - 3, 2));
      if (axis == axis_r && grid_.has_axis() && n < 2) work[i] = 0;
      if (!std::isfinite(work[i]))
        work[i] = intervals > 4 ? work[i + (last - n) * stride] * length(n) / length(last) : 0;
    }
  }

  const Problem& problem_;
  const Grid& grid_;
  int layers_;
  std::vector<PlacedMass> masses_;
  Lattice centres_;
  std::array<std::vector<double>, 3> work_;
};

Layout storage_of(const Problem& problem, const Box& box) {
  const Layout layout = layout_of(problem, box);
  return turns(problem)
             ? layout
             : Layout({layout.cells[axis_r], layout.cells[axis_z], 1}, {true, layout.active[axis_z], false});
}

/// The work along each axis, and the potential.
constexpr int arrays = 4;

}  // namespace

double gravity_rate(const Problem& problem, const Box& box, const std::vector<double>& orbit) {
  if (!problem.gas.has_gravity()) return 0;
  const Layout layout = layout_of(problem, box);
  const Metric metric(problem.grid, box, layout);
  const Geometry geometry = metric.on_host();
  double squared = 0;
  const bool varies = turns(problem) || problem.gas.has_moving_mass();
  std::optional<Plane> next(std::in_place, problem, box.begin[axis_theta], true);
  for (int theta = 0; theta < (varies ? box.size(axis_theta) : 1); ++theta) {
    const Plane plane = std::move(*next);
    if (varies) next.emplace(problem, box.begin[axis_theta] + theta + 1, true);
    for (Cell cell{}; cell.r < box.size(axis_r); ++cell.r) {
      for (cell.z = 0; cell.z < box.size(axis_z); ++cell.z) {
        const int r = box.begin[axis_r] + cell.r, z = box.begin[axis_z] + cell.z;
        const double swirl = orbit.empty() ? 0 : 2 * square(orbit[r]) * geometry.inverse_radius(cell);
        const double around = varies ? plane.work(axis_theta, r, z) + next->work(axis_theta, r, z) : 0;
        const double pull =
            std::abs((plane.work(axis_r, r, z) + plane.work(axis_r, r + 1, z)) /
                         geometry.width(cell, axis_r) +
                     swirl) +
            std::abs(plane.work(axis_z, r, z) + plane.work(axis_z, r, z + 1)) * geometry.axial_area(cell) +
            std::abs(around) * geometry.turn_scalar * geometry.inverse_radius(cell);
        squared = std::max(squared, 0.5 * pull * geometry.crossing_rate(cell));
      }
    }
  }
  return std::sqrt(squared);
}

double gravity_bytes(const Problem& problem, const Box& box) {
  return problem.gas.has_gravity()
             ? arrays * sizeof(double) * static_cast<double>(storage_of(problem, box).size)
             : 0;
}

Gravity::Gravity(Domain& domain) {
  const Problem& problem = domain.problem;
  if (!problem.gas.has_gravity()) return;
  const Box& box = domain.box;
  const Layout layout = storage_of(problem, box);
  std::vector<double> values(arrays * layout.size);
  const auto place = [&](int array, int r, int z, int theta) -> double& {
    return values[array * layout.size + layout.origin + layout.at(r, z, theta)];
  };
  // A stage reconstructs the first ghost cell on either side, which needs the work across both of its faces.
  const auto reach = [&](int axis, int along) { return axis == along && layout.active[axis] ? 1 : 0; };
  const int beyond = reach(axis_theta, axis_theta);
  for (int theta = -beyond; theta < layout.cells[axis_theta] + 2 * beyond; ++theta) {
    Plane plane(problem, box.begin[axis_theta] + theta);
    view_.is_conservative = !turns(problem) && plane.find_potential();
    for (int array = 0; array < arrays; ++array) {
      for (int r = -reach(axis_r, array); r < layout.cells[axis_r] + 2 * reach(axis_r, array); ++r) {
        for (int z = -reach(axis_z, array); z < layout.cells[axis_z] + 2 * reach(axis_z, array); ++z) {
          const int ring = box.begin[axis_r] + r, layer = box.begin[axis_z] + z;
          place(array, r, z, theta) =
              array < 3 ? plane.work(array, ring, layer) : plane.potential[plane.index(ring, layer)];
        }
      }
    }
  }
  values_ = {domain.device, values};
  const auto first = [&](int array) { return values_.data() + array * layout.size + layout.origin; };
  for (int axis = 0; axis < 3; ++axis)
    view_.work[axis] = pulls(problem.gas, axis) && domain.layout.active[axis] ? first(axis) : nullptr;
  view_.potential = first(3);
  view_.shared_plane = view_.shared_potential = turns(problem) ? 0 : domain.layout.stride[axis_theta];
}

}  // namespace lantern
