#include "transport/transport.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "transport/rays/radiometers.hpp"
#include "transport/scene.hpp"

namespace lantern::ordinates {
namespace {

constexpr double wanted_angular_error = 0.01;
/// Within this many crossings of a cell, a fraction of a second's worth, they are added until the grid's own
/// error is the larger.
constexpr double cheap_work = 5e7;
/// Doubling the directions quarters their error, so what is left is a third of the change.
constexpr double error_per_change = 1.0 / 3;
/// Sets of directions are compared at this imbalance, which is far below their differences.
constexpr double rough_tolerance = 2e-4;
/// Iterations that may pass without halving the imbalance.
constexpr int patience = 60;
/// Above this imbalance, the acceleration of a problem that is not linear starts afresh every few steps.
constexpr double far_imbalance = 0.3;
constexpr int far_memory = 5;
/// After this many, cells keep their kind, in case they would change back and forth for ever.
constexpr int most_reclassifications = 30;
/// If the sources are this small a share of the first guess's power, the answer is darkness,
/// which no relative measure would ever reach.
constexpr double dark_share = 1e-50;

struct DirectionRange {
  DirectionCount first, most;
};

/// On an axisymmetric grid directions are cheap.
DirectionRange direction_range(const Grid& grid, bool is_brief) {
  if (grid.cells(axis_theta) > 1) return {.first = {8, 24}, .most = {128, 192}};
  return {.first = is_brief ? DirectionCount{8, 12} : DirectionCount{16, 24}, .most = {512, 768}};
}

/// About the error of a smooth answer on this grid.
double spatial_error(const Grid& grid) {
  return 0.1 / square(std::max(grid.cells(axis_r), grid.cells(axis_z)));
}

}  // namespace

Transport::Transport(Domain& domain, Fields& fields, const Iteration::Options& options)
    : domain_(domain),
      fields_(fields),
      options_(options),
      groups_(domain.problem.groups()),
      iteration_(domain, fields, options),
      by_cell_(domain, domain.box.cells()) {
  if (!iteration_.enclosure.is_closed || options.step.per_path > 0) return;
  const double slowdown = 1 / domain.problem.radiation->speed_factor;
  if (options.equilibrium) shared_energy_ = total(Weigh::heat, 0, 0);
  for (int group = 0; group < groups_; ++group) {
    const double energy = total(Weigh::energy, group, group + 1);
    const bool is_alone =
        total(Weigh::absorption, group, group + 1) == 0 && !(options.equilibrium && groups_ == 1);
    own_energy_.push_back(is_alone ? energy : -1);
    if (!is_alone) shared_energy_ += slowdown * energy;
  }
}

SteadyProgress Transport::solve(const Listener& carry_on) {
  const ProfilerRange range(domain_.device, "transport");
  // A closed box would lose track of its energy if it stopped half way.
  carry_on_ = iteration_.enclosure.is_closed ? nullptr : &carry_on;
  progress_ = {};
  crossings_ = 0;
  const double tolerance = domain_.problem.solver.steady_tolerance;
  progress_.converged = choose_directions(cheap_work) && converge(tolerance, true);
  for (int pass = 0; pass < patience && progress_.converged && !keep_sealed_energy(); ++pass) {
    evaluate(true);
    progress_.converged = converge(tolerance, true);
  }
  if (!has_flux_) evaluate(true);
  return progress_;
}

SteadyProgress Transport::solve_briefly(const std::optional<DirectionCount>& known) {
  const ProfilerRange range(domain_.device, "transport");
  if (known) use_directions(*known);
  if (!known && !choose_directions(0)) return progress_;
  // A hundred steps together may lose the tolerance's share of the energy, if each is then still near its
  // answer.
  constexpr double steps = 100, loosest = 1e-5;
  double tolerance = domain_.problem.solver.steady_tolerance;
  if (options_.step.per_path > 0) {
    const double allowed =
        tolerance * options_.step.per_path * total(Weigh::heat, 0, 0) / (steps * residual_.power);
    tolerance = std::max(std::min(allowed, loosest), tolerance);
  }
  progress_.converged = converge(tolerance, true);
  if (!has_flux_) evaluate(true);
  return progress_;
}

void Transport::use_directions(const DirectionCount& count) {
  iteration_.set_directions(count);
  if (iteration_.sweeps()) progress_.directions = iteration_.directions().count();
  if (progress_.evaluations > 0) settle_mirrors();
  evaluate(false);
}

void Transport::settle_mirrors() {
  for (int n = 0; n < 2 && iteration_.settle_mirrors(); ++n)
    crossings_ += iteration_.passes() * iteration_.directions().crossings();
}

/// Doubles the polar angles or the azimuths, whichever last made more difference.
bool Transport::choose_directions(double spare_work) {
  const Problem& problem = domain_.problem;
  const DirectionRange range = direction_range(problem.grid, spare_work == 0);
  const std::optional<DirectionCount>& given = problem.radiation->directions;
  double tolerance = std::max(rough_tolerance, problem.solver.steady_tolerance);
  use_directions(given ? DirectionCount{(given->polar + 1) / 2, (given->azimuth + 1) / 2} : range.first);
  if (!iteration_.enclosure.is_closed && options_.step.per_path == 0 &&
      iteration_.supply() < dark_share * residual_.power) {
    iteration_.rescale(std::vector(groups_, 0.0));
    evaluate(false);
  }
  if (!has_way_out() || !converge(tolerance, false)) return false;
  if (!iteration_.sweeps()) return true;
  // The last set takes about as many sweeps as the first.
  const double work_per_crossing = crossings_ / iteration_.directions().crossings() * groups_ *
                                   static_cast<double>(problem.grid.box().cells());

  Answer last = answer();
  const auto refine = [&](const DirectionCount& count, double& error) {
    if (!may_go_on()) return false;
    use_directions(count);
    if (!converge(tolerance, false)) return false;
    Answer now = answer();
    error = error_per_change * distance(last, now);
    last = std::move(now);
    return true;
  };
  if (given) return refine(*given, progress_.angular_error);

  double polar_error = huge, azimuth_error = iteration_.enclosure.symmetry.radial ? huge : 0;
  while (true) {
    const bool is_cheap = 2 * iteration_.directions().crossings() * work_per_crossing < spare_work;
    const double goal =
        is_cheap ? std::min(spatial_error(problem.grid), wanted_angular_error) : wanted_angular_error;
    const double error = std::hypot(polar_error, azimuth_error);
    // A grid of many cells in theta may have given far more azimuths than the most.
    const auto may_grow = [&](int count, int most, double own) {
      return own == huge || (count < most && own > 0.7 * goal);
    };
    const DirectionCount now = iteration_.directions().count();
    const bool polar = may_grow(now.polar, range.most.polar, polar_error);
    const bool azimuth = may_grow(now.azimuth, range.most.azimuth, azimuth_error);
    if (error <= goal || (!polar && !azimuth)) {
      progress_.angular_error = error;
      return true;
    }
    tolerance = std::max(std::min(tolerance, 0.02 * error), problem.solver.steady_tolerance);
    const bool carried_on = polar && (!azimuth || polar_error >= azimuth_error)
                                ? refine({2 * now.polar, now.azimuth}, polar_error)
                                : refine({now.polar, 2 * now.azimuth}, azimuth_error);
    if (!carried_on) return false;
  }
}

void Transport::evaluate(bool with_flux) {
  // Effective means and forward scattering need the flux at every iteration.
  has_flux_ = with_flux || domain_.problem.radiation->effective_means || iteration_.scatters_forwards() ||
              !iteration_.sweeps();
  residual_ = iteration_.evaluate(has_flux_);
  crossings_ += iteration_.passes() * iteration_.directions().crossings();
  ++progress_.evaluations;
  progress_.sweeps =
      static_cast<std::int64_t>(std::ceil(crossings_ / iteration_.directions().crossings() - 1e-9));
  progress_.imbalance = residual_.imbalance();
  progress_.signed_imbalance = residual_.net == 0 ? 0 : residual_.net / residual_.power;
}

bool Transport::converge(double tolerance, bool is_final) {
  double best = huge, rate = 1;
  int since_best = 0, far_steps = 0, reclassifications = 0;
  while (true) {
    const double imbalance = progress_.imbalance;
    const bool is_balanced = imbalance <= tolerance;
    if (!iteration_.is_linear() && reclassifications < most_reclassifications &&
        iteration_.reclassify(is_balanced && !is_final && reclassifications < most_reclassifications / 2)) {
      ++reclassifications;
      best = huge;
      settle_mirrors();
      evaluate(false);
      continue;
    }
    if (is_balanced) return true;

    since_best = imbalance < 0.5 * best ? 0 : since_best + 1;
    if (since_best == 0) best = imbalance;
    if (since_best >= patience || std::isnan(imbalance)) {
      progress_.stalled = true;
      progress_.cause = cause_of_stall();
      return false;
    }
    if (!may_go_on()) return false;
    // A history from far away misleads where the problem is not linear.
    const bool is_far = imbalance > far_imbalance && ++far_steps % far_memory == 0;
    if ((is_far || since_best == patience / 3) && opacity_changes(domain_.problem)) iteration_.forget();
    iteration_.advance();
    evaluate(is_final && imbalance * rate < 3 * tolerance);
    rate = progress_.imbalance / imbalance;
  }
}

bool Transport::may_go_on() const {
  return progress_.evaluations < domain_.problem.solver.steady_evaluations &&
         (carry_on_ == nullptr || (*carry_on_)(progress_));
}

std::string Transport::cause_of_stall() const {
  if (std::isnan(progress_.imbalance)) return "the light is no longer finite";
  if (residual_.misfit > 0.5 * residual_.unbalanced)
    return "some gas cannot radiate its gas.heating at any temperature, or absorbs less than that takes from "
           "it";
  if (progress_.imbalance < 1e-9)
    return "that is as low as round-off allows, so raise solver.steady_tolerance";
  if (options_.equilibrium && opacity_changes(domain_.problem))
    return "the opacity changes so steeply with temperature that the gas may have no steady state; march it "
           "in time";
  return "it has stopped falling, so raise solver.steady_tolerance";
}

Transport::Answer Transport::answer() {
  Answer result{by_cell_.zeros(), by_cell_.zeros(), walls()};
  iteration_.weigh(Weigh::heating, 0, groups_, result.heating.data());
  iteration_.weigh(Weigh::energy, 0, groups_, result.energy.data());
  return result;
}

/// The largest of these relative changes: in heating, and in E, over the volume; in the flux over each side;
/// and in any one face's flux, over the peak of all.
double Transport::distance(Answer& coarse, const Answer& fine) {
  const auto change = [&](Vectors& space, double* before, const double* now, double scale) {
    space.combine(before, {{1, before}, {-1, now}});
    return space.sum_of_magnitudes(before) / std::max(space.sum_of_magnitudes(now), scale + tiny);
  };
  // Near equilibrium the net fluxes are noise, beside the light that reaches the walls.
  constexpr double least_net_share = 1e-3;
  const double power = std::max(residual_.power, least_net_share * fine.walls.arriving / light_speed);
  double result = std::max(change(by_cell_, coarse.heating.data(), fine.heating.data(), 0.1 * power),
                           change(by_cell_, coarse.energy.data(), fine.energy.data(), 0));

  const Enclosure& enclosure = iteration_.enclosure;
  const double mean_flux = light_speed * power / (enclosure.wall_area + tiny);
  std::array<double, 2> peak{0, mean_flux + tiny};
  for (const Side side : all_sides) {
    std::vector<double> before, now, areas;
    for (const WallFace& wall : enclosure.walls) {
      if (wall.face != side || wall.solid >= 0) continue;
      const std::size_t face = enclosure.place_on_side(wall);
      const double flux = fine.walls.net[side][face], area = enclosure.area(wall);
      before.push_back(area * coarse.walls.net[side][face]);
      now.push_back(area * flux);
      areas.push_back(area);
      peak = {std::max(peak[0], std::abs(flux - coarse.walls.net[side][face])),
              std::max(peak[1], std::abs(flux))};
    }
    // A side that takes little is judged against the mean flux on all.
    Vectors faces(domain_, std::ssize(now));
    const auto on_device = [&](const std::vector<double>& values) {
      return Buffer<double>(domain_.device, values);
    };
    const double scale = mean_flux * faces.sum(on_device(areas).data());
    result = std::max(result, change(faces, on_device(before).data(), on_device(now).data(), scale));
  }
  for (std::size_t n = 0; n < fine.walls.solids.size(); ++n) {
    const double now = fine.walls.solids[n];
    result = std::max(result, std::abs(now - coarse.walls.solids[n]) /
                                  (std::abs(now) + 0.01 * mean_flux * enclosure.wall_area + tiny));
  }
  domain_.world.max(peak);
  return std::max(result, peak[0] / peak[1]);
}

double Transport::total(Weigh::Quantity quantity, int first_group, int last_group) {
  const Buffer<double> terms = by_cell_.zeros();
  iteration_.weigh(quantity, first_group, last_group, terms.data());
  return by_cell_.sum(terms.data());
}

bool Transport::has_way_out() {
  if (own_energy_.empty()) return true;
  const auto is_supplied = [&](int first_group, int last_group) {
    return std::abs(total(Weigh::supply, first_group, last_group)) >
           domain_.problem.solver.steady_tolerance * residual_.power;
  };
  progress_.stalled = options_.equilibrium && is_supplied(0, groups_);
  for (int group = 0; group < groups_; ++group)
    progress_.stalled = progress_.stalled || (own_energy_[group] >= 0 && is_supplied(group, group + 1));
  if (progress_.stalled) progress_.cause = "heat is put in but has no way out, since no side takes any light";
  return !progress_.stalled;
}

/// Light that cannot leave is steady at any level, and keeps the energy that it began with. True if it has
/// that.
bool Transport::keep_sealed_energy() {
  if (own_energy_.empty()) return true;
  std::vector<double> factors(groups_, 1.0);
  double light = 0;
  for (int group = 0; group < groups_; ++group) {
    const double energy = total(Weigh::energy, group, group + 1);
    if (own_energy_[group] < 0) light += energy / domain_.problem.radiation->speed_factor;
    if (own_energy_[group] >= 0 && energy > 0) factors[group] = own_energy_[group] / energy;
  }
  if (options_.equilibrium && light > 0) {
    const double x = warming_to_hold(shared_energy_, light, total(Weigh::heat, 0, 0));
    for (int group = 0; group < groups_; ++group) {
      if (own_energy_[group] < 0) factors[group] = square(x * x);
    }
  }
  const double tolerance = std::max(domain_.problem.solver.steady_tolerance, 1e-13);
  if (std::ranges::all_of(factors, [&](double factor) { return std::abs(factor - 1) <= tolerance; }))
    return true;
  iteration_.rescale(factors);
  return false;
}

void Transport::store() {
  const bool changes = opacity_changes(domain_.problem);
  each_index(domain_.device,
             StoreState{iteration_.all_groups(), fields_.light[0][0],
                        changes ? fields_.free_path[0] : nullptr, changes ? fields_.absorption[0] : nullptr,
                        options_.equilibrium ? fields_.gas[0][energy] : nullptr, options_.step.per_path == 0},
             domain_.box.cells());
  domain_.device.wait();
}

WallFluxes Transport::walls() {
  const Enclosure& enclosure = iteration_.enclosure;
  const std::vector<WallLight> light = enclosure.wall_light.download();
  WallFluxes result;
  for (const Side side : all_sides) {
    for (SideValues* values : {&result.net, &result.incident, &result.temperature})
      (*values)[side].resize(iteration_.sides(0)[side].size());
  }
  std::vector<double> powers, arriving;
  for (std::size_t n = 0; n < enclosure.walls.size(); ++n) {
    const WallFace& wall = enclosure.walls[n];
    double net = 0, incident = 0, black_body = 0;
    for (int group = 0; group < groups_; ++group) {
      const WallLight& own = light[group * enclosure.walls.size() + n];
      net += 0.25 * light_speed * own.net();
      incident += 0.25 * light_speed * std::max(own.incident, 0.0);
      black_body += own.black_body + (own.sent > 0 ? own.sent / wall.emissivity : 0);
    }
    powers.push_back(net * enclosure.area(wall));
    arriving.push_back(incident * enclosure.area(wall));
    if (wall.solid >= 0) continue;
    const std::size_t face = enclosure.place_on_side(wall);
    result.net[wall.face][face] = net;
    result.incident[wall.face][face] = incident;
    result.temperature[wall.face][face] = radiation_temperature(std::max(black_body, 0.0));
  }
  for (int solid = 0; solid < std::ssize(domain_.problem.solids); ++solid) {
    std::vector<double> own = powers;
    for (std::size_t n = 0; n < own.size(); ++n) own[n] = enclosure.walls[n].solid == solid ? own[n] : 0;
    result.solids.push_back(
        Vectors(domain_, enclosure.wall_count()).sum(Buffer<double>(domain_.device, own).data()));
  }
  Vectors over_walls(domain_, enclosure.wall_count());
  result.power = over_walls.sum(Buffer<double>(domain_.device, powers).data());
  result.arriving = over_walls.sum(Buffer<double>(domain_.device, arriving).data());
  return result;
}

std::vector<double> Transport::radiometers() {
  const Enclosure& enclosure = iteration_.enclosure;
  std::vector<double> readings(domain_.problem.output.radiometers.size());
  if (readings.empty()) return readings;
  const std::vector<WallLight> light = enclosure.wall_light.download();
  const SideLight rules = enclosure.sample(options_.time).front();
  const Array by_face = domain_.array(cell_faces), source = domain_.array(1);
  for (int group = 0; group < groups_; ++group) {
    const GroupView view = iteration_.view(group);
    const std::optional<DirectLight>& direct = iteration_.direct(group);
    each_index(domain_.device, SpreadSent{view, iteration_.sent(group), by_face[0]}, domain_.box.cells());
    enclosure.exchange(by_face[0], cell_faces);
    each_index(domain_.device,
               MakeScene{view, by_face[0], direct ? direct->emission_change[0] : nullptr, source[0]},
               domain_.box.cells());

    SideValues radiosity;
    for (const Side side : all_sides) radiosity[side].resize(rules[side].size());
    for (std::size_t n = 0; n < enclosure.walls.size(); ++n) {
      const WallFace& wall = enclosure.walls[n];
      if (wall.solid >= 0) continue;
      const WallLight& own = light[group * enclosure.walls.size() + n];
      const std::size_t face = enclosure.place_on_side(wall);

      const double compact = rules[wall.face][face].rule == FaceRule::fixed ? 0 : own.sent;
      radiosity[wall.face][face] =
          (1 - wall.emissivity) * own.incident + wall.emissivity * own.black_body + compact;
    }
    const double* first = view.medium.values;
    const std::vector<double> seen = read_radiometers(
        domain_, {.extinction = first + Medium::extinction * view.medium.spacing,
                  .source = source[0],
                  .linear_source =
                      view.medium.forward != nullptr ? view.medium.forward + view.medium.spacing : nullptr,
                  .energy = first + Medium::energy * view.medium.spacing,
                  .sides = iteration_.sides(group),
                  .radiosity = radiosity});
    for (std::size_t n = 0; n < readings.size(); ++n)
      readings[n] += seen[n] + (direct ? direct->radiometers[n] : 0);
  }
  return readings;
}

double transport_components(const Problem& problem) {
  const bool scatters = !exchange_is_linear(problem) ||
                        problem.radiation->scattering.model != OpacityModel::field ||
                        !problem.radiation->scattering.value.is_zero() ||
                        problem.radiation->absorption.model == OpacityModel::table;
  // The medium, its sink, E and F, and the list of surfaces; the sweep's cells and sums, twice over on a GPU,
  // and the residuals; and two answers to compare.
  const bool forwards = !problem.radiation->asymmetry.is_zero();
  const int copies = 2 + 2 * (Iteration::short_memory + 1);
  const double each_group =
                   int{Medium::components} + 5.5 + (forwards ? ForwardScattering::components(copies) : 0),
               shared = 2 * (SweptCell::doubles(forwards) + Light::count) + 4.5 + 4;
  // The unknowns, the step and Anderson's records; and the diffusion problem.
  const double iterated = copies + Diffusion::components(problem.grid);
  return problem.groups() * (each_group + (scatters ? iterated : 0)) + shared +
         (scatters ? cell_faces + 5 : 0);
}

}  // namespace lantern::ordinates
