#include "transport/steady/steady.hpp"

#include "transport/algebra/anderson.hpp"
#include "transport/algebra/diffusion.hpp"
#include "transport/sealed_box.hpp"
#include "transport/steady/gas_response.hpp"
#include "transport/steady/marching.hpp"

namespace lantern {
namespace {

using namespace m1;

/// Round-off leaves a residual of about 1e-16 of the traffic. Less power than this share of it counts as this
/// much, so that a box in which next to nothing flows can converge.
constexpr double least_power = 2e-7;
constexpr int anderson_depth = 10;
/// Stage sizes, in crossing times, that damp short waves under upwinding (van Leer, Tai and Powell 1989).
constexpr std::array stages{0.1084, 0.2602, 0.5052, 1.0};
constexpr double step_size = 2;

/// Judges progress from the imbalance alone. Acceleration fails where light is all but a beam, and there
/// marching alone is fast, so the two take turns while the imbalance will not fall.
class Watch {
 public:
  /// True if the turn has changed.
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
    const int patience = 20 + (mark_ < 1e-4 ? (iterations_ - began_) / 2 : 0);
    const bool past_transient = !accelerates && imbalance < 0.01 * stalled_at_;
    if (iterations_ - marked_at_ < patience && !past_transient && !std::isnan(imbalance)) return false;
    stalled_at_ = imbalance;
    accelerates = !accelerates;
    ++failures_;
    mark_ = huge;
    began_ = marked_at_ = iterations_;
    return true;
  }
  bool has_given_up() const { return failures_ >= 6; }

  bool accelerates = true;

 private:
  int iterations_ = 0, began_ = 0, marked_at_ = 0, failures_ = 0;
  double stalled_at_ = 0;             // when the last turn ended
  double mark_ = huge, best_ = huge;  // in this turn, and ever
};

/// Whether any of the sides takes light.
bool has_way_out(const Domain& domain) {
  bool takes = false;
  for (const Side side : all_sides) {
    if (!has_side(domain.problem, domain.box, side)) continue;
    for (const LightFace& face : light_faces(domain.problem, domain.box, side, 0))
      takes = takes || face.rule == FaceRule::fixed ||
              (face.rule != FaceRule::mirror && face.wall.emissivity > 0);
  }
  return domain.world.any(takes);
}

class Solver {
 public:
  Solver(Domain& domain, Fields& fields, ExplicitStage<LightSystem>& transport, Report* report,
         double initial_energy)
      : domain_(domain),
        fields_(fields),
        transport_(transport),
        groups_(domain.problem.groups()),
        cells_(domain, domain.box.cells()),
        unknowns_(domain, cells_.size() * (Light::count * groups_ + 1)),
        sums_(domain, Budget::terms),
        gas_(domain, fields),
        change_(domain.array(Light::count * groups_)),
        scratch_(domain.device, Budget::terms * cells_.size()),
        start_(unknowns_.zeros()),
        step_(unknowns_.zeros()),
        weights_(unknowns_.zeros()),
        diffusion_(domain, Layout::dense(domain.box.sizes())),
        anderson_(domain, unknowns_.size(), anderson_depth),
        is_closed_(!has_way_out(domain)),
        factors_(groups_, 1.0) {
    const Problem& problem = domain.problem;
    const Grid& grid = problem.grid;
    const bool confined =
        grid.cells(axis_r) == 1 && !problem.light_crosses(r_min) && !problem.light_crosses(r_max);
    const MatterArrays arrays = gas_.arrays();
    size_ = std::max(grid.faces[axis_r].back(), grid.extent(axis_z));
    matter_ = {.geometry = domain.geometry,
               .monitor = {report, 0, 0},
               .groups = groups_,
               .free_path = arrays.free_path,
               .absorption = arrays.absorption,
               .emission = arrays.emission,
               .glow = arrays.glow,
               .radial_share = confined ? 0.0 : 1.0,
               .least_rate = 0.1 / size_};
    // Acceleration works best on a map that carries light a good part of the way across the grid.
    steps_ = std::max(grid.cells(axis_r), grid.cells(axis_z)) / 16 + 2;
    gas_.refresh(true);
    transport_.resend_free_path();
    flatten(Flatten::Way::weigh, weights_);
    if (is_closed_) find_sealed_groups(initial_energy);
    measure();
  }

  /// From darkness every step only adds light, so none runs into a bound. A sealed box keeps its own.
  void start_afresh() {
    if (!sealed_) rescale(std::vector(groups_, 0.0));
    anderson_.forget();
  }

  void iterate(bool accelerates) {
    flatten(Flatten::Way::gather, start_);
    if (sealed_) rescale(factors_);
    march();
    if (accelerates) correct();
    march();
    if (accelerates) {
      flatten(Flatten::Way::gather, step_);
      unknowns_.combine(step_.data(), {{1, step_.data()}, {-1, start_.data()}});
      anderson_.advance(start_.data(), step_.data(), weights_.data());
      flatten(Flatten::Way::adopt, start_);
    } else {
      anderson_.forget();
    }
    refresh();
    measure();
  }

  /// Leaves the gas consistent with the light.
  void finish() {
    gas_.refresh(true);
    transport_.resend_free_path();
    domain_.device.wait();
  }

  SteadyProgress progress;

 private:
  double* state() const { return fields_.light[0][0]; }

  template <class Kernel>
  void each_cell(const Kernel& kernel) const {
    each_index(domain_.device, kernel, cells_.size());
  }
  void flatten(Flatten::Way way, const Buffer<double>& flat) const {
    each_cell(Flatten{matter_, way, state(), gas_.lagging(), flat.data()});
  }
  void rescale(const std::vector<double>& factors) const {
    Rescale kernel{matter_, {}, state()};
    std::ranges::copy(factors, kernel.factors);
    each_cell(kernel);
  }
  double integral(const double* density) {
    each_cell(Contents{matter_, density, scratch_.data()});
    return cells_.sum(scratch_.data());
  }
  void refresh() {
    if (gas_.is_linear) return;
    gas_.refresh(false);
    transport_.resend_free_path();
    matrix_is_stale_ = true;
  }

  /// The production step's fluxes, into `change_`.
  void evaluate(const Array& light) {
    Pass<LightSystem> pass;
    pass.systems = fields_.light_systems(0);
    pass.monitor = matter_.monitor;
    pass.in = &light;
    pass.weight = 1;
    pass.out = &change_;
    transport_.apply(pass);
    ++progress.evaluations;
  }

  void march() {
    for (int step = 0; step < steps_; ++step) {
      for (const double& stage : stages) {
        evaluate(fields_.light[&stage == &stages.front() ? 0 : 1]);
        launch(domain_.device, March{matter_, step_size * stage, state(), change_[0], fields_.light[1][0]},
               domain_.layout.box());
      }
      std::swap(fields_.light[0], fields_.light[1]);
    }
  }

  /// Gas in equilibrium ties the groups together, so that they diffuse as one.
  void correct() {
    evaluate(fields_.light[0]);
    const int together = gas_.in_equilibrium ? groups_ : 1;
    const auto part = [&](int n) { return scratch_.data() + n * cells_.size(); };
    for (int first = 0; first < groups_; first += together) {
      const Correction correction{matter_, first, together, state(), scratch_.data()};
      PoseCorrection pose{correction, {}, change_[0], size_, sealed_ ? 1e-3 / size_ : 0};
      for (const Side side : all_sides) pose.sides[side] = transport_.sides.faces(side, first);
      each_cell(pose);
      if (std::exchange(matrix_is_stale_, groups_ > 1))
        diffusion_.set({{part(axis_r), part(axis_z), part(axis_theta)}, part(Correction::sink)});
      diffusion_.solve(part(Correction::source), part(Correction::source), 1e-2);
      each_cell(ApplyCorrection{correction, size_ / 3});
    }
  }

  void find_sealed_groups(double energy) {
    SealedBox box{.slowdown = 1 / domain_.problem.radiation->speed_factor, .total = energy, .own = {}};
    const bool glows =
        gas_.in_equilibrium && groups_ == 1 && integral(gas_.misfit() + domain_.layout.size) > 0;
    for (int group = 0; group < groups_; ++group) {
      const bool absorbs = glows || integral(matter_.absorption + group * domain_.layout.size) > 0;
      box.own.push_back(absorbs ? std::nullopt
                                : std::optional(integral(fields_.light[0][Light::count * group])));
    }
    if (gas_.in_equilibrium || std::ranges::count(box.own, std::optional<double>()) < groups_) sealed_ = box;
  }

  /// Finds the factors that would restore a sealed box's energies, and returns how far they are from 1.
  double find_factors() {
    std::vector<double> light;
    for (int group = 0; group < groups_; ++group)
      light.push_back(integral(fields_.light[0][Light::count * group]));
    factors_ = sealed_->factors(light, gas_.in_equilibrium ? integral(gas_.heat()) : 0);
    return SealedBox::misfit(factors_);
  }

  void measure() {
    evaluate(fields_.light[0]);
    Budget budget{matter_, {}, state(), change_[0], fields_.source[0], gas_.misfit(), scratch_.data()};
    for (const Side side : all_sides) budget.sides[side] = transport_.sides.faces(side, 0);
    each_cell(budget);
    for (int n = 0; n < Budget::terms; ++n) sums_.add(n, scratch_.data() + n * cells_.size(), cells_.size());
    const std::vector<double> sums = sums_.take();
    const double power =
        std::max({sums[Budget::leaving], sums[Budget::entering], is_closed_ ? sums[Budget::emitted] : 0,
                  least_power * sums[Budget::traffic]});
    progress.imbalance = sums[Budget::unsigned_residual] / power + (sealed_ ? find_factors() : 0);
    progress.signed_imbalance = sums[Budget::signed_residual] / power;
    progress.converged = progress.imbalance <= domain_.problem.solver.steady_tolerance;
  }

  Domain& domain_;
  Fields& fields_;
  ExplicitStage<LightSystem>& transport_;
  const int groups_;
  Vectors cells_, unknowns_;
  Sums sums_;
  const GasResponse gas_;
  const Array change_;
  const Buffer<double> scratch_, start_, step_, weights_;
  Diffusion diffusion_;
  Anderson anderson_;
  Matter matter_{};
  double size_ = 0;  // of the domain
  int steps_ = 0;    // before and after each correction
  bool matrix_is_stale_ = true;

  const bool is_closed_;             // no side takes any light
  std::optional<SealedBox> sealed_;  // if the gas does not take all of it for good either
  std::vector<double> factors_;      // by group
};

}  // namespace

SteadyProgress find_steady_state(Domain& domain, Fields& fields, ExplicitStage<LightSystem>& transport,
                                 Report* report, double initial_energy, Clock& clock,
                                 const std::function<bool(const SteadyProgress&)>& carry_on) {
  const ProfilerRange range(domain.device, "steady solve");
  // Local steps need no filter on the axis, so the answer is that of the unfiltered equations.
  const bool filtered = std::exchange(transport.filters, false);
  Solver solver(domain, fields, transport, report, initial_energy);
  SteadyProgress& progress = solver.progress;
  const std::int64_t earlier = clock.step;
  if (earlier == 0 && !(progress.imbalance < 1e-2) && !progress.converged) solver.start_afresh();

  Watch watch;
  while (!progress.converged && !progress.stalled &&
         progress.evaluations < domain.problem.solver.steady_evaluations) {
    solver.iterate(watch.accelerates);
    if (!progress.converged && watch.note(progress.imbalance)) progress.stalled = watch.has_given_up();
    if (std::isnan(progress.imbalance) && !progress.stalled) solver.start_afresh();
    clock.step = earlier + progress.evaluations;
    if (!progress.converged && !carry_on(progress)) break;
  }
  if (progress.stalled) {
    progress.cause =
        "it has stopped falling. The m1 closure may have no steady state where light from several sides "
        "meets: use "
        "radiation.closure: transport. Otherwise raise the tolerance, or check that the heat has a way out";
  } else if (!progress.converged) {
    progress.cause =
        "use radiation.closure: transport, which is quicker and exact, or raise solver.steady_evaluations";
  }
  solver.finish();
  clock.step = earlier + progress.evaluations;
  transport.filters = filtered;
  return progress;
}

double steady_components(const Problem& problem) {
  // The change, three flat vectors and Anderson's; then the budget, the diffusion solve and the gas's arrays.
  const int unknowns = Light::count * problem.groups() + 1;
  return unknowns * (4 + 2 * (anderson_depth + 2)) + static_cast<int>(Budget::terms) +
         Diffusion::components(problem.grid) + (exchange_is_linear(problem) ? 0 : 3 * problem.groups() + 3);
}

}  // namespace lantern
