// With one radiation step per gas step, gas and light go through the scheme's stages together. With several,
// the gas's flux divergence at the start of the step acts as a constant forcing inside the substeps, so the
// stiff exchange never sees gas that has moved without it. The last stage then corrects that forcing to
// second order.
#include "imex/stepper.hpp"

namespace lantern {
namespace {

std::vector<Weighted> terms_in(const std::vector<Array>& registers, const Stage& stage) {
  std::vector<Weighted> terms;
  for (const Stage::Term& term : stage.terms)
    terms.push_back({&registers[term.source], term.weight, term.conserved});
  return terms;
}

}  // namespace

Stepper::Stepper(Domain& domain, Fields& fields, Report* report)
    : domain_(domain), fields_(fields), report_(report), plan_(plan_stages(domain.problem)) {
  if (domain.problem.marches_light())
    light.emplace(domain, &fields.free_path, opacity_changes(domain.problem));
  if (domain.problem.gas.evolve == Evolve::flow) gas.emplace(domain, nullptr, false);
  if (gas) terms.emplace(domain, fields, plan_, report);
}

void Stepper::take(double time, double size, int substeps, int place, const RateBand& band) {
  stamp_ = place * stamps_per_step + 1;
  band_ = place > 0 ? band : RateBand{};
  // A scheme that is not convex overshoots where the initial state is not smooth, as beside a lamp in the
  // dark, and by less the shorter the step. So its first is taken in parts that double.
  const int halvings = time > 0 || plan_.is_convex || domain_.problem.time.step ? 0 : 6;
  double done = 0;
  for (int part = halvings; part >= 0; --part) {
    const double reached = std::ldexp(size, -part);
    advance(time + done, reached - done, substeps);
    done = reached;
  }
  stamp_ = 0;
  band_ = {};
}

void Stepper::advance(double time, double size, int substeps) {
  // Balance and dual energy need slopes in both stages, and cooling may bring heat that the corrector's base
  // lacks. PD-ARS then costs no more, and keeps the gas positive.
  if (plan_.stages[0].is_predictor && (fields_.gas_system.is_balanced || domain_.problem.gas.cooling))
    plan_ = plan_stages(Scheme::pd_ars, light.has_value());
  const std::vector<Stage>& stages = plan_.stages;
  const bool evolves = domain_.problem.gas.evolve != Evolve::none;
  if (terms) terms->begin_step(time, size, substeps, monitor(1));
  if (substeps > 1) predict_drift(time, size, size * (1 - correction_share(substeps)));
  for (int substep = 0; substep < substeps; ++substep) {
    if (terms)
      terms->begin_substep(time + size * substep / substeps, size / substeps, substep, substeps, monitor(1));
    for (const Stage& stage : stages) {
      if ((stamp_ + 1) % stamps_per_step != 0) ++stamp_;
      stage_share_ = stage.implicit != 0 ? stage.implicit_share : stage.flux_share / stage.flux;
      const Moment moment{time + size * substep / substeps, size / substeps, substep, substeps,
                          substep + 1 == substeps && &stage == &stages.back()};
      if (exchange_is_linear(domain_.problem)) {
        move_linear_light(stage, moment);
      } else {
        light ? couple(stage, moment) : void(move_gas(stage, moment));
      }
      if (terms) terms->end_stage(stage, moment.size, monitor(1));
    }
    const int result = stages.back().out;
    if (light) std::swap(fields_.light[0], fields_.light[result]);
    if (evolves) std::swap(fields_.gas[0], fields_.gas[result]);
  }
  if (terms) terms->end_step(size, substeps, monitor(1));
}

/// The weight of the late flux divergence, in the rule that integrates it and the first over the step.
double Stepper::correction_share(int substeps) const {
  return 0.5 * substeps / (substeps - 1 + plan_.stages.back().time);
}

Pass<GasSystem> Stepper::gas_pass(int from, double time, double weight, double duration) const {
  Pass<GasSystem> pass;
  pass.systems = {fields_.gas_system};
  pass.in = &fields_.gas[from];
  pass.light = fields_.illumination(from);
  pass.monitor = monitor(duration);
  pass.weight = weight;
  pass.time = time;
  pass.duration = pass.relaxing = duration;
  return pass;
}

void Stepper::predict_drift(double time, double size, double duration) {
  Pass<GasSystem> pass = gas_pass(0, time, size, duration);
  pass.base = {{pass.in, 1, false}};
  pass.out = &fields_.drift;
  terms->add_to(pass, gas->sides);
  gas->apply(pass);
  // The axis filter works on states, so the change is taken only now.
  pass.base = {{pass.out, 1, true}, {pass.in, -1, false}};
  gas->combine(pass);
}

/// Returns the stage's explicit gas state.
std::vector<Weighted> Stepper::move_gas(const Stage& stage, const Moment& moment) {
  std::vector<Weighted> base = terms_in(fields_.gas, stage);
  if (!gas || stage.flux == 0) return base;
  const double time = moment.start + stage.time * moment.size;
  Pass<GasSystem> pass = gas_pass(stage.from, time, stage.flux * moment.size, stage.flux_share * moment.size);
  pass.relaxing = stage.relaxing_share * moment.size;
  if (moment.substeps > 1) {
    const double share = moment.last ? correction_share(moment.substeps) : 0;
    base.push_back({&fields_.drift, stage.flux / moment.substeps - share, true});
    if (!moment.last) return base;
    const double weight = share * moment.size * moment.substeps;
    pass = gas_pass(stage.from, time, weight, weight);
    pass.drifted = 1 - share;
  }
  pass.systems[0].measures = moment.last && !terms->measures();
  pass.systems[0].measures_sides = moment.last;
  pass.is_predictor = stage.is_predictor;
  pass.is_slight = stage.is_slight;
  pass.base = base;
  pass.out = &fields_.gas[stage.star];
  pass.completes = !light;
  terms->add_to(pass, gas->sides);
  gas->apply(pass);
  return {{pass.out, 1, true}};
}

Pass<LightSystem> Stepper::light_pass(const Stage& stage, const Moment& moment) const {
  const double factor = domain_.problem.radiation->speed_factor, path = factor * light_speed * moment.size;
  return {.systems = fields_.light_systems(stage.implicit * path),
          .monitor = monitor(stage.implicit_share / factor),
          .in = &fields_.light[stage.from],
          .base = terms_in(fields_.light, stage),
          .weight = stage.flux * path,
          .out = &fields_.light[stage.star],
          .time = moment.start + stage.time * moment.size,
          .duration = stage.flux_share * moment.size,
          .gas = domain_.problem.gas.evolve != Evolve::none ? &fields_.gas[stage.from] : nullptr,
          .is_predictor = stage.is_predictor};
}

void Stepper::move_linear_light(const Stage& stage, const Moment& moment) {
  Pass<LightSystem> pass = light_pass(stage, moment);
  pass.completes = stage.star == stage.out;
  stage.flux == 0 ? light->combine(pass) : light->apply(pass);
  if (pass.completes) return;
  pass.base = {{pass.out, 1, true}};
  pass.out = &fields_.light[stage.out];
  pass.completes = true;
  light->combine(pass);
}

CoupleArguments Stepper::exchange(double path, const Monitor& monitor) const {
  const Problem& problem = domain_.problem;
  CoupleArguments arguments{};
  arguments.geometry = domain_.geometry;
  arguments.monitor = monitor;
  arguments.opacities = fields_.opacities;
  arguments.light = fields_.light_systems(path)[0];
  arguments.gas = fields_.gas_system;
  arguments.settings = {arguments.light.physics,
                        arguments.gas.physics,
                        path,
                        arguments.light.slowdown,
                        problem.gas.evolve != Evolve::none,
                        problem.gas.evolve == Evolve::flow,
                        problem.radiation->effective_means,
                        problem.solver.newton_tolerance,
                        problem.solver.newton_iterations,
                        fields_.thin_density};
  arguments.free_path = opacity_changes(problem) ? fields_.free_path[0] : nullptr;
  arguments.absorption = fields_.absorption[0];
  return arguments;
}

void Stepper::launch_exchange(const CoupleArguments& arguments) const {
  Device& device = domain_.device;
  const ProfilerRange range(device, "exchange");
  const Box box = domain_.layout.box();
  if (domain_.problem.spectrum() == Spectrum::grey_gases) return launch(device, GroupCouple{arguments}, box);
  if (domain_.problem.spectrum() == Spectrum::picket_fence)
    return launch(device, FenceCouple{arguments}, box);
  const bool fitted =
      arguments.opacities.absorption.is_fitted() || arguments.opacities.scattering.is_fitted();
  fitted ? launch(device, FittedCouple{arguments}, box) : launch(device, GreyCouple{arguments}, box);
}

void Stepper::couple(const Stage& stage, const Moment& moment) {
  Pass<LightSystem> pass = light_pass(stage, moment);
  // Neither explicit part reads what the other writes. Where no messages need the second stream, they
  // overlap.
  Device& device = domain_.device;
  const bool overlaps = gas && domain_.world.size() == 1 && (moment.substeps == 1 || moment.last);
  if (overlaps) {
    device.stream = Stream::side;
    device.follow(Stream::main);
  }
  stage.flux == 0 ? light->combine(pass) : light->apply(pass);
  device.stream = Stream::main;

  CoupleArguments arguments = exchange(pass.systems[0].path, pass.monitor);
  arguments.gas.measures = gas && moment.last;
  arguments.gas_base = blend_of({{&fields_.gas[0], 1, false}});
  if (arguments.settings.heats) {
    arguments.gas_base = blend_of(move_gas(stage, moment));
    if (!gas && fields_.gas_system.driven) arguments.heating_time = stage.flux * moment.size;
    if (stage.star != stage.out) arguments.gas_star = fields_.gas[stage.star][0];
    arguments.gas_out = fields_.gas[stage.out][0];
  }
  arguments.light_in = fields_.light[stage.star][0];
  arguments.light_out = fields_.light[stage.out][0];

  if (overlaps) device.follow(Stream::side);
  launch_exchange(arguments);
}

void Stepper::measure_inflow(double time) {
  Pass<GasSystem> pass = gas_pass(0, time, 0, 0);
  pass.systems[0].measures = true;
  gas->measure(pass);
}

void Stepper::measure_light(double time) {
  Pass<LightSystem> pass;
  pass.systems = fields_.light_systems(0);
  pass.monitor = monitor(0);
  pass.in = &fields_.light[0];
  pass.time = time;
  pass.gas = domain_.problem.gas.evolve != Evolve::none ? &fields_.gas[0] : nullptr;
  light->measure(pass);
}

}  // namespace lantern
