#include "transport/transport.hpp"

#include <algorithm>

namespace lantern::ordinates {
namespace {

constexpr double wanted_angular_error = 0.01;
/// Doubling the directions divides their error by this, so what is left is a third of the change.
constexpr double gain_of_doubling = 4;
/// The first set of directions is solved to this imbalance, and later ones to this share of the angular
/// error, which is far below their differences.
constexpr double rough_tolerance = 2e-4, compared_share = 0.2;
/// A step in time may end at this, if the energy at stake is small.
constexpr double brief_tolerance = 1e-5;
/// Iterations that may pass without halving the imbalance.
constexpr int patience = 60;
/// A step in time whose opacity follows the light can be taken another way, and so has this much less.
constexpr int haste = 6;
/// Above this imbalance, the acceleration of a problem that is not linear starts afresh every few steps.
constexpr double far_imbalance = 0.3;
constexpr int far_memory = 5;
/// Where the opacity follows the light, cells are sorted by kind again once the imbalance is down to this. A
/// cell near `opaque_depth` may be of the wrong kind either way, so that is done only a few times;
constexpr double sorting_imbalance = 1e-2;
constexpr int most_sortings = 2;
/// besides whenever one is this many times beyond it, up to a limit for each set of directions, in case that
/// too goes back and forth.
constexpr double kind_slack = 2;
constexpr int most_reclassifications = 30;
/// If the sources are this small a share of the first guess's power, the answer is darkness, which no
/// relative measure would ever reach.
constexpr double dark_share = 1e-50;

struct DirectionRange {
  DirectionCount first, most;
};

/// On an axisymmetric grid directions are cheap.
DirectionRange direction_range(const Grid& grid, bool is_brief) {
  if (grid.cells(axis_theta) > 1) return {.first = {8, 24}, .most = {128, 192}};
  return {.first = is_brief ? DirectionCount{8, 12} : DirectionCount{16, 24}, .most = {512, 3072}};
}

/// The angular error to aim for, if the next set of directions would cross each cell this many times in all.
/// `roughness` is the sources' second difference, over their size.
double angular_goal(const Problem& problem, double crossings, double roughness) {
  constexpr double cheap_work = 5e7;  // a fraction of a second's worth
  constexpr double fine_error = 1e-3, fine_crossings = 1e4;
  const Grid& grid = problem.grid;
  const auto [fewest, most] = std::minmax({grid.cells(axis_r), grid.cells(axis_z)});
  const double smooth_error = 0.1 / square(most);  // about the grid's own, for a smooth answer
  // A wedge gets the same directions as the whole circle.
  const double wedges = grid.cells(axis_theta) > 1 ? 2 * pi / grid.extent(axis_theta) : 1;
  const double work = crossings * wedges * static_cast<double>(grid.box().cells());
  if (work < cheap_work) return std::min(smooth_error, wanted_angular_error);
  if (grid.cells(axis_theta) > 1) return wanted_angular_error;
  const double goal = crossings < fine_crossings ? fine_error : wanted_angular_error;
  // Directions are of second order too, so they keep up if both their angles are refined with the grid.
  // That work goes as the square of the cells, so larger grids are spared it.
  const bool keeps_up = problem.radiation->closure == Closure::transport &&
                        crossings < 8.0 * square(fewest) && work < 3 * cheap_work;
  return keeps_up ? std::min(std::max(smooth_error, roughness / 24), goal) : goal;
}

}  // namespace

Transport::Transport(Domain& domain, Fields& fields, const Options& options,
                     std::shared_ptr<Enclosure> enclosure)
    : domain_(domain), iteration_(domain, fields, options, std::move(enclosure)) {
  if (!matter().enclosure.is_closed || options.is_timed()) return;
  SealedBox& box = sealed_.emplace(SealedBox{.slowdown = 1 / domain.problem.radiation->speed_factor,
                                             .total = matter().total(Weigh::heat),
                                             .own = {}});
  const bool gives_all_back = options.equilibrium && matter().group_count() == 1;
  for (int group = 0; const double energy : energy_by_group()) {
    // Walls that give back all that they take pass it from group to group.
    const bool absorbs = gives_all_back || (matter().enclosure.conducts
                                                ? matter().total(Weigh::absorption)
                                                : matter().total(Weigh::absorption, group, group + 1)) > 0;
    box.own.push_back(absorbs ? std::nullopt : std::optional(energy));
    box.total += box.slowdown * energy;
    ++group;
  }
}

SteadyProgress Transport::solve(const Listener& carry_on) {
  const ProfilerRange range(domain_.device, "transport");
  // A sealed box would lose track of its energy if it stopped half way.
  carry_on_ = sealed_ ? nullptr : &carry_on;
  const double tolerance = domain_.problem.solver.steady_tolerance;
  progress_.converged = choose_directions(false) && hand_over() && converge(tolerance, true);
  for (int pass = 0; pass < patience && progress_.converged && sealed_; ++pass) {
    const std::vector<double> factors = sealed_->factors(energy_by_group(), matter().total(Weigh::heat));
    if (SealedBox::misfit(factors) <= std::max(tolerance, 1e-13)) break;
    iteration_.rescale(factors);
    evaluate(true);
    progress_.converged = converge(tolerance, true);
  }
  if (!residual_.has_flux) evaluate(true);
  return progress_;
}

SteadyProgress Transport::solve_briefly(const std::optional<DirectionCount>& known, double energy) {
  const ProfilerRange range(domain_.device, "transport");
  if (known) use_directions(*known);
  if (!known && !choose_directions(true)) return progress_;
  const double per_path = matter().options.step.per_path;
  const double allowed =
      per_path > 0 ? std::min(energy * per_path / (residual_.power + tiny), brief_tolerance) : 0;
  progress_.converged = converge(std::max(allowed, domain_.problem.solver.steady_tolerance), true);
  if (!residual_.has_flux) evaluate(true);
  // So that the step conserves energy however soon it ends, the cells take up what is left over.
  if (per_path == 0) return progress_;
  matter().add_energy(std::clamp(residual_.net / per_path, -energy, energy) -
                      matter().total(Weigh::undershoot) / per_path);
  return progress_;
}

/// Solves roughly in the first directions, which settles each cell's kind.
bool Transport::start(const DirectionCount& count, bool is_brief) {
  use_directions(count);
  if (!sealed_ && !matter().options.is_timed() && supply() < dark_share * residual_.power) {
    iteration_.rescale(std::vector(matter().group_count(), 0.0));
    evaluate(false);
  }
  if (!has_way_out()) return stall("heat is put in but has no way out, since no side takes any light");
  for (int group = 0; group < matter().group_count() && !is_brief; ++group) {
    if (iteration_.trapped(group).piles_up)
      return stall(
          "light is put in that has no way out, since mirrors keep it from every wall and no gas absorbs it");
  }
  const double tolerance = domain_.problem.solver.steady_tolerance;
  for (int sorting = 0; sorting < most_sortings && matter().opacity_varies; ++sorting) {
    if (!converge(std::max(sorting_imbalance, tolerance), false)) return false;
    if (iteration_.matter.has_misplaced_cell(1)) reclassify();
  }
  return converge(std::max(rough_tolerance, tolerance), false);
}

/// Doubles the polar angles or the azimuths, whichever last made more difference.
bool Transport::choose_directions(bool is_brief) {
  const Problem& problem = domain_.problem;
  const DirectionRange range = direction_range(problem.grid, is_brief);
  const std::optional<DirectionCount>& given = problem.radiation->directions;
  if (!start(given ? DirectionCount{(given->polar + 1) / 2, (given->azimuth + 1) / 2} : range.first,
             is_brief))
    return false;
  if (!matter().has_clear) return true;
  // The last set takes about as many sweeps as the first, or several times as many if light lags at mirrors.
  const double sweeps =
      crossings_ / iteration_.directions().crossings() * matter().group_count() * (iteration_.lags() ? 4 : 1);

  double tolerance = rough_tolerance;
  Answer last(domain_, matter(), residual_.power);
  const auto refine = [&](const DirectionCount& count, double& error) {
    if (!may_go_on()) return false;
    use_directions(count);
    if (!converge(std::max(tolerance, problem.solver.steady_tolerance), false)) return false;
    const Answer coarse = std::exchange(last, Answer(domain_, matter(), residual_.power));
    error = last.change_from(coarse) / (gain_of_doubling - 1);
    return true;
  };
  if (given) return refine(*given, progress_.angular_error);

  const double roughness = matter().total(Weigh::roughness) / (matter().total(Weigh::gain) + tiny);
  double polar_error = huge, azimuth_error = iteration_.directions().symmetry.radial ? huge : 0;
  while (true) {
    const double goal =
        is_brief ? wanted_angular_error
                 : angular_goal(problem, 2 * iteration_.directions().crossings() * sweeps, roughness);
    const double error = std::hypot(polar_error, azimuth_error);
    // A grid of many cells in theta may have given far more azimuths than the most.
    const auto may_grow = [&](int count, int most, double own) {
      return own == huge || (count < most && own > 0.7 * goal);
    };
    const DirectionCount now = iteration_.directions().count();
    const bool polar = may_grow(now.polar, range.most.polar, polar_error);
    const bool azimuth = may_grow(now.azimuth, range.most.azimuth, azimuth_error);
    if (error <= goal || (!polar && !azimuth)) break;
    tolerance = compared_share * std::min(error, wanted_angular_error);
    const bool carried_on = polar && (!azimuth || polar_error >= azimuth_error)
                                ? refine({2 * now.polar, now.azimuth}, polar_error)
                                : refine({now.polar, 2 * now.azimuth}, azimuth_error);
    if (!carried_on) return false;
  }

  // A set that is to serve many steps gives up a last doubling that it turned out not to need.
  DirectionCount count = iteration_.directions().count();
  const auto halve = [&](int& own, double& error, double other) {
    if (!is_brief || error == 0 || std::hypot(gain_of_doubling * error, other) > wanted_angular_error)
      return false;
    own /= 2;
    error *= gain_of_doubling;
    return true;
  };
  const bool fewer_azimuths = halve(count.azimuth, azimuth_error, polar_error);
  if (halve(count.polar, polar_error, azimuth_error) || fewer_azimuths) use_directions(count);
  progress_.angular_error = std::hypot(polar_error, azimuth_error);
  return true;
}

/// What is left to change is now less than the angular error, so in 3-D the first few directions can sweep
/// it. That conserves energy only while the opacity stays as it is.
bool Transport::hand_over() {
  constexpr double least_saving = 4;
  const Problem& problem = domain_.problem;
  const Directions& all = iteration_.directions();
  const Directions fewer(problem.grid, all.symmetry, direction_range(problem.grid, false).first);
  if (all.axisymmetric || all.crossings() < least_saving * fewer.crossings() ||
      problem.radiation->directions || matter().opacity_varies || iteration_.lags() || sealed_ ||
      progress_.imbalance <= problem.solver.steady_tolerance)
    return true;
  if (!may_go_on()) return false;
  iteration_.advance();
  evaluate(true);
  iteration_.sweep_changes_in(fewer);
  evaluate(true);
  return true;
}

void Transport::use_directions(const DirectionCount& count) {
  reclassifications_ = 0;
  iteration_.set_directions(count);
  evaluate(false);
}

void Transport::reclassify() {
  ++reclassifications_;
  iteration_.classify();
  evaluate(false);
}

void Transport::evaluate(bool with_flux) {
  residual_ = iteration_.evaluate(with_flux);
  const Directions& directions = iteration_.directions();
  crossings_ += residual_.sweeps * directions.crossings();
  ++progress_.evaluations;
  if (matter().has_clear) progress_.directions = directions.count();
  progress_.sweeps = static_cast<std::int64_t>(std::ceil(crossings_ / directions.crossings() - 1e-9));
  progress_.imbalance = residual_.imbalance();
  progress_.signed_imbalance = residual_.net == 0 ? 0 : residual_.net / residual_.power;
}

bool Transport::converge(double tolerance, bool is_final) {
  double best = huge, rate = 1;
  int since_best = 0, far_steps = 0;
  const bool may_lag =
      matter().options.is_timed() && matter().opacity_varies && !matter().options.step.lags_opacity;
  const int hurry = may_lag ? haste : 1;
  while (true) {
    if (matter().opacity_varies && reclassifications_ < most_reclassifications / hurry &&
        iteration_.matter.has_misplaced_cell(kind_slack)) {
      reclassify();
      best = huge;
    }
    const double imbalance = progress_.imbalance;
    if (imbalance <= tolerance) return true;
    since_best = imbalance < 0.5 * best ? 0 : since_best + 1;
    if (since_best == 0) best = imbalance;
    if (since_best >= patience / hurry || std::isnan(imbalance)) return stall(cause_of_stall());
    if (!may_go_on()) return false;
    // A history from far away misleads where the problem is not linear.
    const bool is_far = imbalance > far_imbalance && ++far_steps % far_memory == 0;
    if ((is_far || since_best == patience / 3) && matter().opacity_varies) iteration_.forget();
    iteration_.advance();
    evaluate(is_final && imbalance * rate < 3 * tolerance);
    rate = progress_.imbalance / imbalance;
  }
}

bool Transport::may_go_on() const {
  return progress_.evaluations < domain_.problem.solver.steady_evaluations &&
         (carry_on_ == nullptr || (*carry_on_)(progress_));
}

bool Transport::stall(std::string cause) {
  progress_.stalled = true;
  progress_.cause = std::move(cause);
  return false;
}

std::string Transport::cause_of_stall() const {
  if (std::isnan(progress_.imbalance)) return "the light is no longer finite";
  if (residual_.misfit > 0.5 * residual_.unbalanced)
    return "some gas cannot radiate its gas.heating at any temperature, or absorbs less than that takes from "
           "it";
  if (progress_.imbalance < 1e-9)
    return "that is as low as round-off allows, so raise solver.steady_tolerance";
  if (matter().options.equilibrium && matter().opacity_varies)
    return "the opacity changes so steeply with temperature that the gas may have no steady state; march it "
           "in time";
  return "it has stopped falling, so raise solver.steady_tolerance";
}

/// The power over c that walls, beams, sources and gas of given temperature put in.
double Transport::supply() const {
  const Enclosure& enclosure = matter().enclosure;
  std::vector<double> powers;
  for (const WallLight& light : enclosure.wall_light.download()) {
    const WallFace& wall = enclosure.walls[powers.size() % enclosure.walls.size()];
    // A wall with a conductance only passes on what it is given.
    const double own = wall.conductance < 0 ? 0.25 * wall.emissivity * light.black_body
                                            : wall.conductance * wall.temperature / light_speed;
    powers.push_back(enclosure.area(wall) * (own + 0.25 * light.sent));
  }
  const double from_gas = matter().total(Weigh::emission);
  return from_gas + exact_sum(domain_, powers);
}

bool Transport::has_way_out() const {
  if (!sealed_) return true;
  const auto is_supplied = [&](int first, int last) {
    return std::abs(matter().total(Weigh::supply, first, last)) >
           domain_.problem.solver.steady_tolerance * residual_.power;
  };
  for (int group = 0; group < matter().group_count(); ++group) {
    if (sealed_->own[group] && is_supplied(group, group + 1)) return false;
  }
  return !matter().options.equilibrium || !is_supplied(0, matter().group_count());
}

std::vector<double> Transport::energy_by_group() const {
  std::vector<double> energies;
  for (int group = 0; group < matter().group_count(); ++group)
    energies.push_back(matter().total(Weigh::energy, group, group + 1));
  return energies;
}

double transport_components(const Problem& problem) {
  const bool scatters = !exchange_is_linear(problem) ||
                        problem.radiation->scattering.model != OpacityModel::field ||
                        !problem.radiation->scattering.value.is_zero() ||
                        problem.radiation->absorption.model == OpacityModel::table;
  // The medium, its sink and residual, E and F, and the list of surfaces; two answers to compare, or later
  // the defect of E and F; the sweep's cells and sums, twice over on a GPU, and the residuals.
  const bool forwards = !problem.radiation->asymmetry.is_zero();
  const int copies = 2 + 2 * (Iteration::short_memory + 1);
  const double each_group =
                   int{Medium::components} + 6.5 + 4 + (forwards ? ForwardScattering::components(copies) : 0),
               shared = 2 * (SweptCell::doubles(forwards) + Light::count) + 4.5;
  // The unknowns, the step and Anderson's records; the diffusion problem; and the faces' extinctions.
  const double iterated =
      copies + Diffusion::components(problem.grid) + (opacity_changes(problem) ? cell_faces : 0);
  return problem.groups() * (each_group + (scatters ? iterated : 0)) + shared +
         (scatters ? cell_faces + 5 : 0);
}

}  // namespace lantern::ordinates
