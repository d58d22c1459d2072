#include "imex/step_size.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "state/domain.hpp"

namespace lantern {

double light_rate(const Problem& problem) {
  if (!problem.radiation) return 0;
  const Box box = problem.grid.box();
  const Metric metric(problem.grid, box, layout_of(problem, box));
  const Geometry geometry = metric.on_host();
  const double along_z = *std::max_element(geometry.inverse_dz, geometry.inverse_dz + box.size(axis_z));
  double rate = 0;
  for (int ring = 0; ring < box.size(axis_r); ++ring) {
    // A beam that points outwards drains a cell near the axis through its larger face, and spreads slowly
    // sideways.
    const double all_ways = geometry.ring_rate[ring] + along_z,
                 sideways = all_ways - 1 / geometry.width[axis_r][ring];
    rate = std::max({rate, all_ways, geometry.face_area[1][ring] + 0.36 * sideways});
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
