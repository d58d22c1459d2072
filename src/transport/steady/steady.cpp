#include "transport/steady/steady.hpp"

#include "transport/steady/anderson.hpp"
#include "transport/steady/gas_response.hpp"
#include "transport/steady/multigrid.hpp"

namespace lantern {
namespace {

/// Round-off leaves a residual of about 1e-16 of the traffic. Less power than this share of it counts as this
/// much, so that a box in which next to nothing flows can converge.
constexpr double least_power = 2e-7;

/// What to try, in turn, while the imbalance will not fall. The coarser grids' linear picture fails where
/// light is all but a beam, and there the smoother alone is fast.
enum class Tactic { cycles, wary_cycles, smoothing, count };

/// Judges progress from the imbalance alone.
class Watch {
 public:
  /// `crossing` is the number of iterations in which smoothing alone carries light across the grid.
  explicit Watch(int crossing) : crossing_(crossing) {}

  /// True if the tactic has changed.
  bool note(double imbalance) {
    ++iterations_;
    if (imbalance < 0.5 * mark_) {
      mark_ = imbalance;
      marked_at_ = iterations_;
    }
    if (imbalance < 0.5 * best_) {
      best_ = imbalance;
      failures_ = 0;
    }
    // Near the end the slowest errors are left, and they are worth waiting for.
    const int patience =
        30 + (mark_ < 1e-4 ? (iterations_ - began_) / 2 : 0) + (tactic == Tactic::smoothing ? crossing_ : 0);
    if (iterations_ - marked_at_ < patience && !std::isnan(imbalance)) return false;
    tactic = static_cast<Tactic>((static_cast<int>(tactic) + 1) % static_cast<int>(Tactic::count));
    ++failures_;
    mark_ = huge;
    began_ = marked_at_ = iterations_;
    return true;
  }
  bool has_given_up() const { return failures_ >= 2 * static_cast<int>(Tactic::count); }

  Tactic tactic = Tactic::cycles;

 private:
  int crossing_, iterations_ = 0, began_ = 0, marked_at_ = 0, failures_ = 0;
  double mark_ = huge, best_ = huge;  // under this tactic, and ever
};

class Solver {
 public:
  Solver(Domain& domain, Fields& fields, ExplicitStage<LightSystem>& transport, Report* report,
         double initial_energy)
      : domain_(domain),
        fields_(fields),
        transport_(transport),
        groups_(domain.problem.groups()),
        gas_(domain, fields),
        level_(domain, fields, transport, gas_.arrays(), report),
        anderson_(level_, gas_.lagging()),
        sum_(domain),
        is_closed_(domain.world.max(level_.sides_absorb ? 1.0 : 0.0) == 0),
        total_energy_(initial_energy),
        factors_(groups_, 1.0) {
    gas_.refresh(true);
    if (is_closed_) find_sealed_groups();
    multigrid_.emplace(level_);
    multigrid_->matter_changed();
    measure();
  }

  /// From darkness every correction only adds light, so none runs into a bound. A sealed box keeps its own.
  void start_afresh() {
    if (!level_.is_sealed) level_.rescale(std::vector(groups_, 0.0));
    level_.evaluate();
    level_.nudge();
    anderson_.forget();
    for (int n = 0; n < 2 && !level_.is_sealed; ++n) {
      level_.find_defect();
      if (n == 0) multigrid_->freeze();
      multigrid_->cycle(false);
    }
    refresh_and_measure();
  }

  void iterate(Tactic tactic) {
    if (tactic != Tactic::smoothing) anderson_.begin();
    if (level_.is_sealed) {
      level_.rescale(factors_);
      level_.find_defect();
    }
    if (tactic != Tactic::smoothing) {
      // Near the end, the state changes too little to matter to the coarser grids.
      if (!is_frozen_) multigrid_->freeze();
      is_frozen_ = progress.imbalance < 1e-4 && gas_.is_linear;
      multigrid_->cycle(tactic == Tactic::wary_cycles);
    }
    for (int step = 0; step < 3 && tactic != Tactic::cycles; ++step) {
      level_.evaluate();
      level_.smooth();
    }
    if (tactic != Tactic::smoothing) anderson_.mix();
    refresh_and_measure();
  }

  void change_tactic(Tactic tactic) {
    is_frozen_ = false;
    level_.boldness = tactic == Tactic::cycles ? 1 : 0.8;
    anderson_.forget();
    if (std::isnan(progress.imbalance) && !level_.is_sealed) start_afresh();
  }

  /// Leaves the fields consistent, with no negative E. What that floor costs shows in the signed imbalance.
  void finish() {
    level_.rescale(std::vector(groups_, 1.0));
    gas_.refresh(true);
    level_.matter_changed();
    if (level_.matter().physics.is_linear) {
      SteadyProgress solved = progress;
      measure();
      solved.signed_imbalance = progress.signed_imbalance;
      progress = solved;
    }
    domain_.device.wait();
  }

  SteadyProgress progress;

 private:
  using Sums = Summer<Budget>::Sums;

  /// Over `count` groups from `first`.
  Sums budget(int first, int count) {
    Budget terms{level_.matter(),
                 {},
                 level_.state[Light::count * first],
                 level_.change[Light::count * first],
                 level_.leak[first],
                 fields_.source[first],
                 gas_.heat(),
                 gas_.misfit()};
    terms.groups = count;
    for (const double** array : {&terms.absorption, &terms.emission}) *array += first * domain_.layout.size;
    for (const Side side : all_sides) terms.sides[side] = transport_.sides.faces(side, first);
    return sum_(terms);
  }

  /// Between mirrors, a group that nothing absorbs keeps the energy that it has. So do the other groups and
  /// gas in equilibrium, together.
  void find_sealed_groups() {
    level_.find_defect();
    for (int group = 0; group < groups_; ++group) {
      const Sums own = budget(group, 1);
      own_energy_.push_back(own[Budget::absorbing] == 0 ? own[Budget::light_energy] : 0);
      level_.is_sealed = level_.is_sealed || gas_.in_equilibrium || own_energy_.back() != 0;
    }
  }

  /// Finds the factors that would restore those totals, and returns how far they are from 1.
  double find_factors() {
    const double slowdown = 1 / domain_.problem.radiation->speed_factor;
    double shared = total_energy_, light = 0, heat = 0, worst = 0;
    for (int group = 0; group < groups_; ++group) {
      const Sums own = budget(group, 1);
      factors_[group] = own_energy_[group] != 0 ? own_energy_[group] / own[Budget::light_energy] : 1;
      shared -= slowdown * own_energy_[group];
      if (own_energy_[group] == 0) light += slowdown * own[Budget::light_energy];
      heat = own[Budget::gas_energy];
    }
    if (gas_.in_equilibrium && light > 0 && shared > 0) {
      // The temperature's factor. Newton's method falls steadily to it from above.
      double x = std::min(std::pow(shared / light, 0.25), shared / heat);
      for (int n = 0; n < 10; ++n)
        x -= (light * square(x * x) + heat * x - shared) / (4 * light * x * x * x + heat);
      for (int group = 0; group < groups_; ++group) {
        if (own_energy_[group] == 0) factors_[group] = square(x * x);
      }
    }
    for (const double factor : factors_) worst = std::max(worst, std::abs(factor - 1));
    return worst;
  }

  /// Leaves the defect ready for a cycle.
  void measure() {
    level_.find_defect();
    const Sums sums = budget(0, groups_);
    const double power =
        std::max({sums[Budget::leaving], sums[Budget::entering], is_closed_ ? sums[Budget::emitted] : 0,
                  least_power * sums[Budget::traffic]});
    progress.imbalance = sums[Budget::unsigned_residual] / power + (level_.is_sealed ? find_factors() : 0);
    progress.signed_imbalance = sums[Budget::signed_residual] / power;
    progress.evaluations = static_cast<std::int64_t>(std::ceil(multigrid_->evaluations()));
    progress.converged = progress.imbalance <= domain_.problem.solver.steady_tolerance;
  }

  void refresh_and_measure() {
    gas_.refresh(false);
    if (!gas_.is_linear) multigrid_->matter_changed();
    measure();
  }

  Domain& domain_;
  Fields& fields_;
  ExplicitStage<LightSystem>& transport_;
  const int groups_;
  const GasResponse gas_;
  FineLevel level_;
  MomentMixer anderson_;
  Summer<Budget> sum_;
  std::optional<Multigrid> multigrid_;
  bool is_frozen_ = false;
  const bool is_closed_;  // no side takes any light
  const double total_energy_;
  std::vector<double> own_energy_, factors_;  // by group; the first is 0 unless the group keeps to itself
};

}  // namespace

SteadyProgress find_steady_state(Domain& domain, Fields& fields, ExplicitStage<LightSystem>& transport,
                                 Report* report, double initial_energy, Clock& clock,
                                 const std::function<bool(const SteadyProgress&)>& carry_on) {
  const ProfilerRange range(domain.device, "steady solve");
  const Problem& problem = domain.problem;
  // Local steps need no filter on the axis, so the answer is that of the unfiltered equations.
  const bool filtered = std::exchange(transport.filters, false);
  Solver solver(domain, fields, transport, report, initial_energy);
  SteadyProgress& progress = solver.progress;
  const std::int64_t earlier = clock.step;
  if (earlier == 0 && !(progress.imbalance < 1e-2)) solver.start_afresh();

  Watch watch(std::ranges::max(problem.grid.box().end) / 4);
  while (!progress.converged && !progress.stalled &&
         progress.evaluations < problem.solver.steady_evaluations) {
    solver.iterate(watch.tactic);
    if (!progress.converged && watch.note(progress.imbalance)) {
      progress.stalled = watch.has_given_up();
      if (!progress.stalled) solver.change_tactic(watch.tactic);
    }
    clock.step = earlier + progress.evaluations;
    if (!progress.converged && !carry_on(progress)) break;
  }
  solver.finish();
  clock.step = earlier + progress.evaluations;
  transport.filters = filtered;
  return progress;
}

double steady_components(const Problem& problem) {
  double coarse_cells = 0;
  for (auto grid = coarsen(problem.grid); grid; grid = coarsen(*grid))
    coarse_cells += static_cast<double>(grid->box().cells());
  // The finest grid's residual and a copy for other ranks, its coefficients, and the records; then six states
  // and the coefficients on each coarser grid.
  const double fine = Light::count * (2 + 2 * MomentMixer::depth) + (exchange_is_linear(problem) ? 1 : 4);
  const double coarse =
      (Light::count * 6 + 4) * coarse_cells / static_cast<double>(problem.grid.box().cells());
  return problem.groups() * (fine + coarse) + (exchange_is_linear(problem) ? 0 : 3 + MomentMixer::depth);
}

}  // namespace lantern
