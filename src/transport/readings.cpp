#include "transport/readings.hpp"

#include "transport/rays/radiometers.hpp"
#include "transport/readings_loops.hpp"

namespace lantern::ordinates {
namespace {

/// Near equilibrium the net fluxes are noise, beside the light that reaches the walls.
constexpr double least_net_share = 1e-3;
/// Heating, or a solid's power, is judged against at least these shares of the whole power.
constexpr double least_heating = 0.1, least_solid_power = 0.01;
/// On any grid a face in a corner is only of first order, so one face's change counts as its square below
/// this.
constexpr double least_face_change = 3e-3;

/// What one group's light leaves each face of the sides with, but for beams.
SideValues radiosity_of(const Enclosure& enclosure, int group, std::span<const WallLight> light) {
  const Enclosure::Lighting& lighting = enclosure.lighting[group];
  SideValues radiosity;
  for (const Side side : all_sides) radiosity[side].resize(lighting.sides[side].size());
  for (std::size_t n = 0; n < enclosure.walls.size(); ++n) {
    const WallFace& wall = enclosure.walls[n];
    if (wall.solid >= 0) continue;
    const std::size_t face = enclosure.place_on_side(wall);
    const double compact = light[n].sent - lighting.beams.sent[wall.face][face];
    radiosity[wall.face][face] =
        (1 - wall.emissivity) * light[n].incident + wall.emissivity * light[n].black_body + compact;
  }
  return radiosity;
}

}  // namespace

WallFluxes read_walls(Domain& domain, const Enclosure& enclosure) {
  const std::vector<WallLight> light = enclosure.wall_light.download();
  WallFluxes result;
  for (const Side side : all_sides) {
    for (SideValues* values : {&result.net, &result.incident, &result.temperature})
      (*values)[side].resize(enclosure.lighting[0].sides[side].size());
  }
  std::vector<double> powers, arriving;
  std::vector<std::vector<double>> by_solid(domain.problem.solids.size());
  for (std::size_t n = 0; n < enclosure.walls.size(); ++n) {
    const WallFace& wall = enclosure.walls[n];
    double net = 0, incident = 0, black_body = 0;
    for (std::size_t at = n; at < light.size(); at += enclosure.walls.size()) {
      const WallLight& own = light[at];
      net += 0.25 * light_speed * own.net();
      incident += 0.25 * light_speed * std::max(own.incident, 0.0);
      black_body += own.black_body + (own.sent > 0 ? own.sent / wall.emissivity : 0);
    }
    powers.push_back(net * enclosure.area(wall));
    arriving.push_back(incident * enclosure.area(wall));
    if (wall.solid >= 0) {
      by_solid[wall.solid].push_back(powers.back());
      continue;
    }
    const std::size_t face = enclosure.place_on_side(wall);
    result.net[wall.face][face] = net;
    result.incident[wall.face][face] = incident;
    result.temperature[wall.face][face] = radiation_temperature(std::max(black_body, 0.0));
  }
  for (const std::vector<double>& own : by_solid) result.solids.push_back(exact_sum(domain, own));
  result.power = exact_sum(domain, powers);
  result.arriving = exact_sum(domain, arriving);
  return result;
}

std::vector<double> read_radiometers(Domain& domain, const Iteration& iteration) {
  const Enclosure& enclosure = *iteration.enclosure;
  std::vector<double> readings(domain.problem.output.radiometers.size());
  if (readings.empty()) return readings;
  const std::vector<WallLight> light = enclosure.wall_light.download();
  const Array by_face = domain.array(cell_faces), source = domain.array(4);
  for (int group = 0; group < iteration.matter.group_count(); ++group) {
    const GroupView view = iteration.matter.view(group);
    const Medium& medium = view.medium;
    const std::optional<DirectLight>& direct = enclosure.lighting[group].direct;
    each_index(domain.device, SpreadSent{view, iteration.unknowns(group).sent, by_face[0]},
               domain.box.cells());
    enclosure.exchange(by_face[0], cell_faces);
    each_index(domain.device,
               MakeScene{{view}, by_face[0], direct ? direct->emission_change[0] : nullptr, source[0]},
               domain.box.cells());
    const std::vector<double> seen = lantern::read_radiometers(
        domain, {.extinction = medium.component(Medium::extinction),
                 .source = source[0],
                 .linear_source = medium.forward != nullptr ? medium.forward + medium.spacing : nullptr,
                 .energy = medium.component(Medium::energy),
                 .sides = enclosure.lighting[group].untraced,
                 .radiosity =
                     radiosity_of(enclosure, group, std::span(light).subspan(group * enclosure.walls.size())),
                 .slopes = source[1],
                 .trapped = iteration.trapped(group).bands});
    for (std::size_t n = 0; n < readings.size(); ++n)
      readings[n] += seen[n] + (direct ? direct->radiometers[n] : 0);
  }
  return readings;
}

Answer::Answer(Domain& domain, const Matter& matter, double power)
    : domain_(&domain),
      enclosure_(&matter.enclosure),
      heating_(matter.weigh(Weigh::heating)),
      energy_(matter.weigh(Weigh::energy)),
      walls_(read_walls(domain, matter.enclosure)),
      power_(std::max(light_speed * power, least_net_share * walls_.arriving)) {}

double Answer::change_from(const Answer& coarse) const {
  Vectors by_cell(*domain_, domain_->box.cells());
  const Buffer<double> difference = by_cell.zeros();
  const auto change = [&](const Buffer<double>& before, const Buffer<double>& now, double least) {
    by_cell.combine(difference.data(), {{1, before.data()}, {-1, now.data()}});
    const double changed = by_cell.sum_of_magnitudes(difference.data());
    return changed / std::max(by_cell.sum_of_magnitudes(now.data()), least + tiny);
  };
  return std::max({change(coarse.heating_, heating_, least_heating * power_ / light_speed),
                   change(coarse.energy_, energy_, 0), change_at_walls(coarse.walls_)});
}

double Answer::change_at_walls(const WallFluxes& coarse) const {
  const double mean_flux = power_ / (enclosure_->wall_area + tiny);
  double result = 0;
  std::array<double, 2> peak{0, mean_flux + tiny};  // of the change, and of the flux
  for (const Side side : all_sides) {
    std::vector<double> changes, powers, areas;
    for (const WallFace& wall : enclosure_->walls) {
      if (wall.face != side || wall.solid >= 0) continue;
      const std::size_t face = enclosure_->place_on_side(wall);
      const double flux = walls_.net[side][face], change = std::abs(flux - coarse.net[side][face]);
      areas.push_back(enclosure_->area(wall));
      changes.push_back(areas.back() * change);
      powers.push_back(areas.back() * std::abs(flux));
      peak = {std::max(peak[0], change), std::max(peak[1], std::abs(flux))};
    }
    // A side that takes little is judged against the mean flux on all.
    const double least = mean_flux * exact_sum(*domain_, areas), power = exact_sum(*domain_, powers);
    result = std::max(result, exact_sum(*domain_, changes) / std::max(power, least + tiny));
  }
  for (std::size_t n = 0; n < walls_.solids.size(); ++n) {
    const double now = walls_.solids[n];
    result = std::max(result,
                      std::abs(now - coarse.solids[n]) / (std::abs(now) + least_solid_power * power_ + tiny));
  }
  domain_->world.max(peak);
  const double worst = peak[0] / peak[1];
  return std::max(result, worst * std::min(worst / least_face_change, 1.0));
}

}  // namespace lantern::ordinates
