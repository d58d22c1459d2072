#include "imex/step_size.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backend/cell.hpp"
#include "physics/closure.hpp"
#include "state/domain.hpp"

namespace lantern {

double light_rate(const Problem& problem) {
  if (!problem.marches_light()) return 0;
  const Box box = problem.grid.box();
  const Metric metric(problem.grid, box, layout_of(problem, box));
  const Geometry geometry = metric.on_host();
  Cell cell{};
  const double* dz = geometry.table[Layer::width];
  cell.z = static_cast<int>(std::min_element(dz, dz + box.size(axis_z)) - dz);
  double rate = 0;
  for (; cell.r < box.size(axis_r); ++cell.r) {
    // A beam that points outwards drains a cell near the axis through its larger face, and spreads slowly
    // sideways.
    const double all_ways = geometry.crossing_rate(cell),
                 sideways = all_ways - 1 / geometry.width(cell, axis_r);
    rate = std::max(
        {rate, all_ways, geometry.radial_area(cell, true) + MomentClosure::speed_across_beam * sideways});
  }
  return rate * light_speed * problem.radiation->speed_factor;
}

StepSize choose_step(const Problem& problem, double light_rate, double gas_rate) {
  const TimeSettings& time = problem.time;
  const int most = problem.gas.evolve == Evolve::flow ? time.max_substeps : 1;
  const double largest = 1 / std::max(gas_rate, light_rate / most),
               size = time.step.value_or(time.cfl * largest);
  const double substeps = std::clamp(std::ceil(size * light_rate / time.cfl - 1e-9), 1.0, 1.0 * most);
  return {size, static_cast<int>(substeps), largest};
}

RateBand band_of_step(const Problem& problem, double light_rate, double least_gas_rate, double size) {
  const TimeSettings& time = problem.time;
  constexpr double slack = 0.02;  // what the reconstruction keeps in hand
  const double stable = 1 / size, chosen = time.cfl * stable, least = (1 - slack) * chosen;
  if (time.step) return {.least = tiny, .most = stable};
  const bool is_held_back = std::max(least_gas_rate, light_rate / time.max_substeps) >= least;
  return {.least = is_held_back ? tiny : least, .most = std::min((1 + slack) * chosen, stable)};
}

StepSize first_step(const Problem& problem, double gas_rate) {
  const StepSize step = choose_step(problem, light_rate(problem), gas_rate);
  if (!(step.largest_stable > 0)) {
    throw input_error(
        problem.locate("gas") +
        ": no time step can follow this gas; check the units of its heating, gravity and initial state");
  }
  if (step.size <= step.largest_stable * (1 + 1e-9)) return step;
  throw input_error(
      fmt::format("{}: {:.6g} s is unstable on this grid; use at most {:.4g} s, or time.cfl instead",
                  problem.locate("time.step"), step.size, 0.9995 * step.largest_stable));
}

}  // namespace lantern
