#include "state/shared_faces.hpp"

#include <algorithm>

#include "state/cell_means.hpp"
#include "state/sampling.hpp"

namespace lantern {
namespace {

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
  deciding_rows = open_share
};

std::vector<double> sample_rows(const Problem& problem, Side side, const Lattice& points) {
  const std::size_t size = points.size();
  const std::vector<char> no_checks(size);
  std::vector<double> values(rows * size);
  const auto row = [&](int which, std::size_t i) -> double& { return values[which * size + i]; };
  std::vector<char> free(size, 1);
  for (const Patch& patch : problem.boundaries[side]) {
    const Condition& condition = patch.light;
    const bool is_fixed = condition.type == BoundaryType::fixed,
               is_open = condition.type == BoundaryType::open;
    const std::vector<double> where = unchecked(patch.where.value_or(1), points);
    const std::vector<double> temperature = unchecked(condition.temperature, points);
    const std::vector<double> emissivity = unchecked(
        condition.type == BoundaryType::wall ? condition.emissivity : Field(is_open ? 1 : 0), points);
    std::vector<double> light;
    if (is_fixed) {
      const GasSample gas(problem, condition.outside, points, no_checks);
      light = sample_whole_light(problem, condition.outside, "", gas, points, no_checks);
    }
    for (std::size_t i = 0; i < size; ++i) {
      if (where[i] == 0 || std::exchange(free[i], 0) == 0) continue;
      row(open_share, i) = is_open ? 1 : 0;
      row(absorbed, i) = std::clamp(emissivity[i], 0.0, 1.0);
      row(emitted, i) = row(absorbed, i) * black_body(temperature[i]);
      row(emitted_kelvin, i) = row(emitted, i) * std::abs(temperature[i]);
      if (!is_fixed) continue;
      row(fixed_share, i) = 1;
      row(given, i) = light[i];
      row(given_kelvin, i) = light[i] * radiation_temperature(light[i]);
      for (int axis = 0; axis < 3; ++axis)
        row(given_flux + axis, i) = light[i] * light[(along_r + axis) * size + i];
    }
  }
  return values;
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

}  // namespace

void average_unresolved_faces(const Problem& problem, const Box& box, Side side, double time,
                              std::vector<LightFace>& faces) {
  const Axis normal = normal_axis(side);
  Grid surface = problem.grid;
  surface.faces[normal].assign(2,
                               is_upper(side) ? surface.faces[normal].back() : surface.faces[normal].front());
  const auto some_rows = [&](int first, int last) {
    return [&problem, side, time, first, last](Lattice points) {
      points.time = time;
      const std::vector<double> all = sample_rows(problem, side, points);
      return std::vector(all.data() + first * points.size(), all.data() + last * points.size());
    };
  };
  Integrand integrand{
      .inputs = {}, .amounts = some_rows(0, deciding_rows), .carried = some_rows(deciding_rows, rows)};
  for (const Patch& patch : problem.boundaries[side]) {
    const StateFields& state = patch.light.outside;
    const bool gives_light = state.radiation_energy || state.radiation_temperature;
    for (const std::optional<Field>& field : {patch.where,
                                              {patch.light.temperature},
                                              {patch.light.emissivity},
                                              state.radiation_energy,
                                              state.radiation_temperature,
                                              gives_light ? std::nullopt : state.temperature})
      integrand.inputs.push_back(field.value_or(0));
  }

  const Box layer = cells_beside(box, side);
  const Lattice beside = centres_of(problem.grid, layer);
  const CellMeans means(std::move(surface), std::move(integrand), depends_on_time(problem.boundaries[side]));
  means.find(layer.with(normal, 0, 1), {}, [&](std::size_t face, std::span<const double> mean) {
    if (!std::isfinite(mean[given_flux] + mean[given_flux + 1] + mean[given_flux + 2])) return;
    const auto shares = [&](Row kelvin, Row weight) {
      return group_shares(problem, beside.point(face), {mean[kelvin] / (mean[weight] + tiny)});
    };
    const std::vector<double> of_wall = shares(emitted_kelvin, emitted),
                              of_light = shares(given_kelvin, given);
    for (int group = 0; group < problem.groups(); ++group)
      faces[group * beside.size() + face] = face_of(mean, of_wall[group], of_light[group]);
  });
}

}  // namespace lantern
