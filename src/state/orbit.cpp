#include "state/orbit.hpp"

#include <algorithm>

#include "state/domain.hpp"
#include "state/gas_coefficients.hpp"

namespace lantern {
namespace {

/// The shifts add up to half to the cost of a step.
constexpr double least_gain = 1.5;
/// Two-stage schemes amplify an epicycle by (kappa dt)^4/8 a step. This keeps that under 1.5% an orbit.
constexpr double steps_per_epicyclic_radian = 3;

/// Evenly spread indices below `count`.
std::vector<int> thinned(int count, int most) {
  const int kept = std::min(count, most);
  std::vector<int> indices(kept);
  for (int n = 0; n < kept; ++n) indices[n] = part_begin(count, 2 * kept, 2 * n + 1);
  return indices;
}

/// Every ring, at a few heights and angles.
class Sample {
 public:
  explicit Sample(const Problem& problem)
      : problem_(problem),
        grid_(problem.grid),
        layout_(layout_of(problem, grid_.box())),
        metric_(grid_, grid_.box(), layout_),
        layers_(thinned(grid_.cells(axis_z), 16)),
        angles_(thinned(grid_.cells(axis_theta), 16)),
        points_(centres_of(grid_, grid_.box())) {
    points_.z.clear();
    for (const int z : layers_) points_.z.push_back(grid_.centre(axis_z, z));
  }

  /// Midway between the fastest and the slowest layer, which leaves the least.
  std::vector<double> mean_swirl() const {
    const std::size_t layers = layers_.size();
    std::vector<double> means(points_.r.size() * layers), speeds;
    for (const int theta : angles_) {
      const std::vector<double> values = problem_.initial.velocity[axis_theta].sample(plane(theta));
      for (std::size_t i = 0; i < means.size(); ++i)
        means[i] += values[i] / static_cast<double>(angles_.size());
    }
    for (std::size_t first = 0; first < means.size(); first += layers) {
      const auto [slowest, fastest] = std::ranges::minmax(std::span(means).subspan(first, layers));
      speeds.push_back(0.5 * (slowest + fastest));
    }
    return speeds;
  }

  /// The initial gas's limit on the step, without and with orbital advection.
  std::array<double, 2> gas_rates(const std::vector<double>& speeds) const {
    const Geometry geometry = metric_.on_host();
    std::array<double, 2> rates{};
    for (const int theta : angles_) {
      const Lattice points = plane(theta);
      const HostStorage storage(points);
      const GasCoefficients coefficients(problem_.gas, storage);
      GasSystem gas{};
      gas.physics = gas_of(problem_);
      const GasSample initial(problem_, problem_.initial, points);
      const auto size = static_cast<std::int64_t>(points.size()), layers = std::ssize(layers_);
      for (std::int64_t i = 0; i < 2 * size; ++i) {
        const Cell cell{static_cast<int>(i / 2 / layers), layers_[i / 2 % layers], theta, i / 2};
        const auto state = load_state<Gas::count>(cell, initial.state.data(), size);
        gas.orbit = i % 2 == 1 ? speeds.data() : nullptr;
        rates[i % 2] = std::max(rates[i % 2], coefficients.step_rate(gas, geometry, cell, state, 0.0, 0.0));
      }
    }
    return rates;
  }

  /// The gas feels what stands still at one angle in each step, so it must not pass a feature of that in less
  /// than two. A feature's width is the field's range round the ring over its steepest slope.
  double passing_rate(const std::vector<double>& speeds) const {
    const GasSettings& gas = problem_.gas;
    double rate = 0;
    const auto pass = [&](const std::optional<Field>& field, const Lattice& points, int first_ring) {
      if (!field || !field->varies_along(axis_theta)) return;
      const std::vector<double> values = field->unchecked(points);
      const std::size_t plane = points.r.size() * points.z.size();
      for (std::size_t first = 0; first < plane; ++first) {
        double least = values[first], most = least, steepest = 0;
        for (std::size_t i = first; i < values.size(); i += plane) {
          least = std::min(least, values[i]);
          most = std::max(most, values[i]);
          steepest = std::max(steepest, std::abs(values[i] - values[(i + plane) % values.size()]));
        }
        constexpr double noise = 1e-9;  // sqrt(x^2 + y^2) varies with theta by round-off
        const int ring = first_ring + static_cast<int>(first / points.z.size());
        const double cells = std::abs(speeds[ring]) / (grid_.centre(axis_r, ring) * grid_.angle_step());
        if (most - least > noise * std::abs(most))
          rate = std::max(rate, 2 * cells * steepest / (most - least));
      }
    };
    for (const Field& field : {gas.gravity_r, gas.gravity_z, gas.potential, gas.heating, gas.viscosity,
                               gas.conductivity, gas.damping})
      pass(field, points_, 0);
    if (gas.cooling) {
      pass(gas.cooling->temperature, points_, 0);
      pass(gas.cooling->time, points_, 0);
    }
    for (const Side side : all_sides) {
      const Box cells = cells_beside(grid_.box(), side);
      Lattice faces = centres_of(grid_, cells);
      faces.flatten(normal_axis(side), grid_.beyond(side));
      for (const Patch& patch : problem_.boundaries[side]) {
        const StateFields& outside = patch.gas.outside;
        const bool shut = std::ranges::all_of(problem_.boundaries[side], [](const Patch& other) {
          return other.gas.type != BoundaryType::open && other.gas.type != BoundaryType::fixed;
        });
        for (const auto& field : std::vector<std::optional<Field>>{
                 shut ? std::nullopt : patch.where, patch.gas.pressure, outside.temperature, outside.density,
                 outside.pressure, outside.velocity[0], outside.velocity[1], outside.velocity[2]})
          pass(field, faces, cells.begin[axis_r]);
      }
    }
    return rate;
  }

  /// Light allows only so many substeps.
  double light_rate() const {
    if (!problem_.radiation) return 0;
    const Geometry geometry = metric_.on_host();
    double crossings = 0;
    for (int r = 0; r < grid_.cells(axis_r); ++r) {
      for (const int z : layers_) crossings = std::max(crossings, geometry.crossing_rate(Cell{r, z, 0, 0}));
    }
    return crossings * light_speed * problem_.radiation->speed_factor / problem_.time.max_substeps;
  }

 private:
  Lattice plane(int theta) const { return {points_.r, points_.z, {grid_.centre(axis_theta, theta)}}; }

  const Problem& problem_;
  const Grid& grid_;
  Layout layout_;
  Metric metric_;
  std::vector<int> layers_, angles_;
  Lattice points_;
};

/// Neighbouring rings must not slide by more than a cell in a step (Masset 2000), and epicycles must be
/// followed.
double orbital_rate(const Problem& problem, const std::vector<double>& speeds) {
  const Grid& grid = problem.grid;
  double rate = 0;
  for (int ring = 0; ring < grid.cells(axis_r); ++ring) {
    const int inner = std::max(ring - 1, 0);
    const double r = grid.centre(axis_r, ring), below = grid.centre(axis_r, inner);
    const double omega = speeds[ring] / r, shear = omega - speeds[inner] / below;
    const double kappa = std::sqrt(std::abs(4 * square(omega) + 2 * omega * r * shear / (r - below + tiny)));
    rate = std::max(
        {rate, std::abs(shear) / grid.angle_step(), inner < ring ? steps_per_epicyclic_radian * kappa : 0});
  }
  return rate;
}

}  // namespace

Orbit::Orbit(const Problem& problem) {
  const TimeSettings& time = problem.time;
  if (problem.gas.evolve != Evolve::flow || time.orbital_advection == false ||
      problem.grid.cells(axis_theta) == 1 || problem.initial.velocity[axis_theta].is_zero())
    return;
  const Sample sample(problem);
  std::vector<double> mean = sample.mean_swirl();
  const double limit = std::max(orbital_rate(problem, mean), sample.passing_rate(mean));
  if (!time.orbital_advection) {
    const auto [without, with] = sample.gas_rates(mean);
    const bool lengthens = time.step ? *time.step * without > time.cfl && std::max(with, limit) < without
                                     : without > least_gain * std::max({with, limit, sample.light_rate()});
    if (!lengthens) return;
  }
  speeds = std::move(mean);
  rate = limit;
}

std::vector<double> Orbit::speeds_in(const Box& box) const {
  if (speeds.empty()) return {};
  std::vector<double> own(speeds.begin() + box.begin[axis_r], speeds.begin() + box.end[axis_r]);
  own.resize(own.size() + overrun);
  return own;
}

}  // namespace lantern
