#include "state/shared_faces.hpp"

#include <algorithm>
#include <numeric>

#include "state/cell_means.hpp"
#include "state/sampling.hpp"

namespace lantern {
namespace {

void find_unresolved(const Problem& problem, const Box& box, Side side, Integrand integrand,
                     const CellMeans::Take& take) {
  const Axis normal = normal_axis(side);
  Grid surface = problem.grid;
  surface.faces[normal].assign(2, problem.grid.beyond(side));
  for (const Patch& patch : problem.boundaries[side]) integrand.inputs.push_back(patch.where.value_or(0));
  CellMeans(std::move(surface), std::move(integrand), depends_on_time(problem.boundaries[side]))
      .find(box.with(normal, 0, 1), {}, take);
}

namespace of_light {

/// What adds up over a face's area. A temperature is weighted by its light, whose spectrum it gives.
enum Row : int {
  fixed_share,
  absorbed,  // the emissivity of walls and openings
  emitted,   // that times a T^4
  given,     // a fixed patch's E
  open_share,
  emitted_kelvin,
  given_kelvin,
  given_flux,  // over c; three rows
  rows = given_flux + 3,
  amounts = open_share
};

Rows sample(const Problem& problem, Side side, const Lattice& points) {
  const std::size_t size = points.size();
  Rows row(rows, std::vector<double>(size));
  std::vector<char> free(size, 1);
  for (const Patch& patch : problem.boundaries[side]) {
    const std::vector<char> mine = claim(patch.where, points, free, false);
    if (std::ranges::count(mine, 1) == 0) continue;
    const Condition& condition = patch.light;
    if (condition.type == BoundaryType::fixed) {
      const std::vector<char> no_checks(size);
      const GasSample gas(problem, condition.outside, points, no_checks);
      const std::vector<double> light =
          sample_whole_light(problem, condition.outside, "", gas, points, no_checks);
      for (std::size_t i = 0; i < size; ++i) {
        if (mine[i] == 0) continue;
        row[fixed_share][i] = 1;
        row[given][i] = light[i];
        row[given_kelvin][i] = light[i] * radiation_temperature(light[i]);
        for (int axis = 0; axis < 3; ++axis)
          row[given_flux + axis][i] = light[i] * light[(along_r + axis) * size + i];
      }
    } else if (condition.type != BoundaryType::reflect) {
      const std::vector<double> temperature = condition.temperature.unchecked(points),
                                emissivity = condition.emissivity.unchecked(points);
      for (std::size_t i = 0; i < size; ++i) {
        if (mine[i] == 0) continue;
        row[open_share][i] = condition.type == BoundaryType::open ? 1 : 0;
        row[absorbed][i] = condition.type == BoundaryType::open ? 1 : std::clamp(emissivity[i], 0.0, 1.0);
        row[emitted][i] = row[absorbed][i] * black_body(temperature[i]);
        row[emitted_kelvin][i] = row[emitted][i] * std::abs(temperature[i]);
      }
    }
  }
  return row;
}

LightFace face_of(std::span<const double> mean, double emitted_share, double given_share) {
  const double emissivity = std::min(mean[fixed_share] + mean[absorbed], 1.0);
  LightFace face{.rule = mean[fixed_share] > 0    ? FaceRule::fixed
                         : mean[open_share] > 0.5 ? FaceRule::opening
                                                  : FaceRule::wall,
                 .wall = {emissivity, emitted_share * mean[emitted] / (emissivity + tiny)}};
  if (face.rule != FaceRule::fixed) return face;
  const double* flux = &mean[given_flux];
  const double most = std::max(mean[given], std::hypot(flux[0], flux[1], flux[2]));
  face.outside[0] = face.outside[1] = {
      {std::max(given_share * mean[given], least_light), flux[0] / most, flux[1] / most, flux[2] / most}};
  return face;
}

}  // namespace of_light

namespace of_gas {

/// The fixed gas makes two streams: that of the last patch, and that of all others. Each has its share of the
/// area, and its mass, momentum and heat times that.
enum Row : int {
  inlet_share,
  background_share,
  open_share,
  mass_flow,         // inwards
  surrounded_share,  // of openings with a pressure
  outer_pressure,
  outer_temperature,
  inlet,
  background = inlet + 5,
  rows = background + 5,
  amounts = surrounded_share
};

Rows sample(const Problem& problem, Side side, const Lattice& points) {
  const std::size_t size = points.size();
  const Axis normal = normal_axis(side);
  Lattice ghosts = points;
  ghosts.flatten(normal, problem.grid.beyond(side, 1));
  Rows row(rows, std::vector<double>(size));
  std::vector<char> free(size, 1);
  for (const Patch& patch : problem.boundaries[side]) {
    const std::vector<char> mine = claim(patch.where, points, free, false);
    if (std::ranges::count(mine, 1) == 0) continue;
    if (patch.gas.type == BoundaryType::open) {
      const std::vector<double> pressure = patch.gas.pressure.value_or(0).unchecked(points),
                                temperature = patch.gas.temperature.unchecked(points);
      for (std::size_t i = 0; i < size; ++i) {
        if (mine[i] == 0) continue;
        row[open_share][i] = 1;
        row[surrounded_share][i] = patch.gas.pressure ? 1 : 0;
        row[outer_pressure][i] = pressure[i];
        row[outer_temperature][i] = row[surrounded_share][i] * temperature[i];
      }
    }
    if (patch.gas.type != BoundaryType::fixed) continue;
    const std::vector<double> state =
        GasSample(problem, patch.gas.outside, ghosts, std::vector<char>(size)).state;
    const Row first = patch.where ? inlet : background;
    for (std::size_t i = 0; i < size; ++i) {
      if (mine[i] == 0) continue;
      row[patch.where ? inlet_share : background_share][i] = 1;
      for (int n = 0; n < Gas::count; ++n)
        row[first + n][i] = state[n * size + i] * (n == amount || n == energy ? 1 : state[i]);
      row[mass_flow][i] = (is_upper(side) ? -1 : 1) * row[first + int{along_r} + normal][i];
    }
  }
  for (const int first : {inlet, background})
    make_cartesian(std::span(row).subspan(first + along_r, 3), points);
  return row;
}

/// The primitive state that has a stream's means on its share of the face.
State<double, 5> state_of(std::span<const double> mean, double share, double angle) {
  State<double, 5> state = resized<5>(polar(mean.subspan(along_r), angle));
  state.scale_vector(1 / mean[amount]);
  state[amount] = mean[amount] / share;
  state[energy] = mean[energy] / share;
  return state;
}

/// Nothing if a patch's values do not hold away from the face's centre.
std::optional<SharedFace> face_of(std::size_t face, std::span<const double> mean, double angle) {
  constexpr double sliver = 1e-6;  // of a face, too thin to tell from the quadrature's round-off
  const double fixed = mean[inlet_share] + mean[background_share];
  std::array<double, 5> both{};
  std::ranges::transform(mean.subspan(inlet, 5), mean.subspan(background, 5), both.begin(), std::plus());
  if (!std::isfinite(std::reduce(mean.begin(), mean.end())) || mean[outer_pressure] < 0 ||
      (fixed > sliver && !(both[amount] > 0 && both[energy] > 0)))
    return std::nullopt;
  SharedFace shared{face};
  if (fixed < 1 - sliver) {
    if (fixed > sliver) shared.inlet = {fixed, state_of(both, fixed, angle)};
    if (mean[open_share] > sliver) shared.open_share = std::min(mean[open_share] / (1 - fixed), 1.0);
    if (mean[surrounded_share] > 0.5 * mean[open_share]) {
      shared.pressure = mean[outer_pressure] / mean[surrounded_share];
      shared.temperature = mean[outer_temperature] / mean[surrounded_share];
    }
  } else if (std::min(mean[inlet_share], mean[background_share]) < sliver) {
    shared.background = state_of(both, fixed, angle);
  } else {
    shared.inlet = {mean[inlet_share], state_of(mean.subspan(inlet), mean[inlet_share], angle)};
    shared.background = state_of(mean.subspan(background), mean[background_share], angle);
  }
  return shared;
}

}  // namespace of_gas
}  // namespace

void average_unresolved_faces(const Problem& problem, const Box& box, Side side, double time,
                              std::vector<LightFace>& faces) {
  using namespace of_light;
  const auto values = [&](const Lattice& at, bool /*with_carried*/) {
    return sample(problem, side, {at.r, at.z, at.theta, time});
  };
  Integrand integrand{.inputs = {}, .amounts = amounts, .carries = true, .values = values};
  for (const Patch& patch : problem.boundaries[side]) {
    const StateFields& state = patch.light.outside;
    const auto& light = state.radiation_energy        ? state.radiation_energy
                        : state.radiation_temperature ? state.radiation_temperature
                                                      : state.temperature;
    integrand.inputs.insert(integrand.inputs.end(),
                            {patch.light.temperature, patch.light.emissivity, light.value_or(0)});
  }
  const Lattice beside = centres_of(problem.grid, cells_beside(box, side));
  find_unresolved(problem, box, side, integrand, [&](std::size_t face, std::span<const double> mean) {
    if (!std::isfinite(mean[given_flux] + mean[given_flux + 1] + mean[given_flux + 2])) return;
    const auto shares = [&](Row kelvin, Row weight) {
      return group_shares(problem, beside.point(face), {mean[kelvin] / (mean[weight] + tiny)});
    };
    const std::vector<double> of_wall = shares(emitted_kelvin, emitted),
                              of_fixed = shares(given_kelvin, given);
    for (int group = 0; group < problem.groups(); ++group)
      faces[group * beside.size() + face] = face_of(mean, of_wall[group], of_fixed[group]);
  });
}

std::vector<SharedFace> unresolved_gas_faces(const Problem& problem, const Box& box, Side side, double time) {
  using namespace of_gas;
  const auto values = [&](const Lattice& at, bool /*with_carried*/) {
    return sample(problem, side, {at.r, at.z, at.theta, time});
  };
  Integrand integrand{.inputs = {}, .amounts = amounts, .carries = true, .values = values};
  for (const Patch& patch : problem.boundaries[side]) {
    if (patch.gas.type != BoundaryType::fixed) continue;
    const StateFields& state = patch.gas.outside;
    const Field& speed = state.velocity[normal_axis(side)];
    integrand.inputs.push_back(speed);
    for (const auto& field : {state.density, state.pressure, state.temperature}) {
      if (field && !speed.is_zero()) integrand.inputs.push_back(*field);
    }
  }
  std::vector<SharedFace> shared;
  const Lattice beside = centres_of(problem.grid, cells_beside(box, side));
  find_unresolved(problem, box, side, integrand, [&](std::size_t face, std::span<const double> mean) {
    if (const auto own = face_of(face, mean, beside.point(face).theta[0])) shared.push_back(*own);
  });
  return shared;
}

}  // namespace lantern
