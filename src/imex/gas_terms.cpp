// The shift is split symmetrically round each substep (Strang), so the gas meets everything that does not
// turn with it, light included, where it is in the middle of that. Damping is split round the whole step.
#include "imex/gas_terms.hpp"

#include <algorithm>

#include "backend/box_copy.hpp"

namespace lantern {

double gas_terms_bytes(const Problem& problem, const Decomposition& split, const Box& box) {
  const GasSettings& gas = problem.gas;
  int components = 0;
  Storage counter;
  counter.field = [&](const Field& /*field*/) { return ++components, nullptr; };
  const GasCoefficients coefficients(gas, counter);
  if (coefficients.diffuses) components += Gas::count;
  if (coefficients.cools) components += 2;
  if (!gas.damping.is_zero()) components += energy;
  if (gas.has_moving_mass()) components += 3;
  // Whole rings before and after the shift, and the messages both ways.
  if (split.ranks()[axis_theta] > 1 && !Orbit(problem).speeds.empty()) components += 6 * Gas::count;
  return sizeof(double) * components * static_cast<double>(layout_of(problem, box).size);
}

GasTerms::GasTerms(Domain& domain, Fields& fields, const StagePlan& plan, Report* report)
    : masses(domain, fields.gas_system.gravity),
      domain_(domain),
      fields_(fields),
      plan_(plan),
      report_(report) {
  const GasSettings& gas = domain.problem.gas;
  fields.gas_system.gravity = masses.view();
  Storage storage;
  storage.field = [this](const Field& field) { return store(field); };
  coefficients_ = {gas, storage};
  if (const Orbit orbit(domain.problem); !orbit.speeds.empty()) {
    orbit_.emplace(domain, orbit);
    speeds_ = {domain.device, orbit.speeds_in(domain.box)};
    fields.gas_system.orbit = speeds_.data();
  }
  if (gas.diffuses()) viscosity_.emplace(domain, coefficients_);
  if (gas.cooling) cooled_ = domain.array(2);
  if (gas.damping.is_zero()) return;
  const Layout& layout = domain.layout;
  initial_ = domain.array(energy);
  copy_boxes(domain.device,
             {{View::of(fields.gas[0][0], layout), View::of(initial_[0], layout), layout.cells, energy}});
}

/// With one layer of ghosts, which repeat the cells beside a side.
const double* GasTerms::store(const Field& field) {
  const Problem& problem = domain_.problem;
  const auto centres = [&](Axis axis, const Box& box) {
    const int cells = problem.grid.cells(axis);
    std::vector<double> line;
    for (int i = box.begin[axis]; i < box.end[axis]; ++i)
      line.push_back(problem.grid.centre(
          axis, problem.periodic(axis) ? (i + cells) % cells : std::clamp(i, 0, cells - 1)));
    return line;
  };
  Box grown = domain_.box;
  for (int axis = 0; axis < 3; ++axis)
    if (domain_.layout.active[axis]) grown = grown.with(axis, grown.begin[axis] - 1, grown.end[axis] + 1);
  double* values = stored_.emplace_back(domain_.array(1))[0];
  for (const Box& part : blocks_of(grown)) {
    domain_.upload(field.sample({centres(axis_r, part), centres(axis_z, part), centres(axis_theta, part)}),
                   part.relative_to(domain_.box), values);
  }
  domain_.device.wait();
  domain_.staging = {};
  return values;
}

void GasTerms::begin_step(double time, double size, int substeps, const Monitor& monitor) {
  if (time == 0) set_isothermal(monitor);
  damp(0.5 * size, monitor);
  if (substeps > 1) masses.move(time);
}

void GasTerms::begin_substep(double start, double size, int substep, int substeps, const Monitor& monitor) {
  if (orbit_) shift(substep == 0 ? 0.5 * size : size, substeps > 1, monitor);
  // Earlier substeps feel gravity through the drift.
  if (substep + 1 == substeps) masses.move(start + 0.5 * size);
}

void GasTerms::shift(double duration, bool with_drift, const Monitor& monitor) {
  orbit_->shift_state(fields_.gas[0], fields_.gas[1], duration, fields_.gas_system.is_hypersonic, monitor);
  if (with_drift) orbit_->shift_change(fields_.drift, fields_.gas[1], duration, monitor);
}

Cool GasTerms::cooling(double* state, double elapsed, const Monitor& monitor) const {
  Cool kernel{};
  kernel.geometry = domain_.geometry;
  kernel.monitor = {monitor, report_->cooled, nullptr};
  kernel.temperature = coefficients_.cooling_temperature;
  kernel.time = coefficients_.cooling_time;
  kernel.specific_heat = fields_.gas_system.physics.specific_heat;
  kernel.elapsed = elapsed;
  kernel.state = state;
  kernel.books = true;
  return kernel;
}

void GasTerms::set_isothermal(const Monitor& monitor) const {
  const std::optional<Cooling>& settings = domain_.problem.gas.cooling;
  if (settings && settings->time.constant().value_or(0) == 0)
    launch(domain_.device, cooling(fields_.gas[0][0], 0, monitor), domain_.layout.box());
}

void GasTerms::end_stage(const Stage& stage, double size, const Monitor& monitor) {
  if (!domain_.problem.gas.cooling) return;
  const std::vector<Stage>& stages = plan_.stages;
  const int index = static_cast<int>(&stage - stages.data()), last = static_cast<int>(stages.size()) - 1;
  Cool kernel =
      cooling(fields_.gas[stage.out][0], size * (index < last ? stages[index + 1].time : 1), monitor);
  kernel.cooled = cooled_[0];
  kernel.first_excess = cooled_[1];
  kernel.books = index == last;
  if (index == 0) kernel.start = fields_.gas[0][0];
  for (const Stage::Term& term : stage.terms) {
    if (index > 0 && term.source == stage.from) kernel.inherited = term.weight;
  }
  // Negative weights would magnify a stage's cooling, and turn it into heating. If every state that is still
  // to be blended gets it too, each blend holds it once.
  if (!plan_.is_convex) {
    kernel.inherited = index > 0 ? 1 : 0;
    for (int other = 0; index < last && other <= std::max(stage.out, stage.star); ++other) {
      if (other != stage.out) kernel.others[kernel.followers++] = fields_.gas[other][0];
    }
  }
  launch(domain_.device, kernel, domain_.layout.box());
}

void GasTerms::damp(double duration, const Monitor& monitor) const {
  if (domain_.problem.gas.damping.is_zero()) return;
  launch(domain_.device,
         Damp{.geometry = domain_.geometry,
              .monitor = {monitor, report_->damped, report_->damped_mass},
              .rate = coefficients_.damping,
              .gravity = fields_.gas_system.gravity,
              .duration = duration,
              .state = fields_.gas[0][0],
              .initial = initial_[0]},
         domain_.layout.box());
}

void GasTerms::end_step(double size, int substeps, const Monitor& monitor) {
  const Box all = domain_.layout.box();
  if (orbit_) shift(0.5 * size / substeps, false, monitor);
  if (orbit_) set_isothermal(monitor);
  damp(0.5 * size, monitor);
  if (measures()) launch(domain_.device, MeasureSignals{fields_.view(), monitor, coefficients_}, all);
}

}  // namespace lantern
