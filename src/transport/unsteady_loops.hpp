// The kernels of unsteady.hpp. Arrays of energies hold the gas's, and then each group's.
#pragma once

#include "transport/matter_loops.hpp"

namespace lantern::ordinates {

/// The energies that an implicit step starts from: the present ones, and a share of their last change.
struct StartStep : StateView {
  const double* last_change;  // components of an Array
  double carried;
  double* start;    // dense
  double* drained;  // a flag, set if that takes half of any cell's heat

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Layout& layout = geometry.layout;
    const Cell cell = cell_of(layout, layout.box(), index);
    for (int n = 0; n <= groups; ++n) {
      const double now = n == 0 ? gas_at(cell)[energy] : light_at(cell, n - 1)[amount];
      const double extra = carried * cell.load(last_change, n, layout.size);
      start[n * layout.box().cells() + index] = now + extra;
      if (n == 0 && extra < -0.5 * now) atomic_max(drained, 1);
    }
  }
};

/// A step that has been solved, and is not yet in the fields.
struct SolvedStep : AllGroups {
  double* last_change;

  LANTERN_INLINE double change(const Cell& cell, std::int64_t index, int n) const {
    if (n > 0)
      return whole_light(cell, index, n - 1, swept_energy[(n - 1) * cells() + index])[amount] -
             light_at(cell, n - 1)[amount];
    if (medium(0).kind_of(cell) == Kind::solid) return 0;
    return gas_system.physics.specific_heat * cell.load(gas) * kelvin[index] - gas_at(cell)[energy];
  }
};

struct MeasureStep : SolvedStep {
  /// Each is over a cell's volume. A surprise is how far a change is from the last one, scaled by `ratio`.
  /// The first pair is of all the energy, and the relative one is of the gas's heat, over that heat.
  enum Term : int {
    surprise,
    changed,
    light_surprise,
    light_changed,
    relative_surprise,
    relative_change,
    heat,
    radiation,
    terms
  };

  double ratio;
  double* out;  // dense, by term
  double* fastest;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    const State<double, 5> state = gas_at(cell);
    const auto unexpected = [&](double own, int n) {
      return own - ratio * cell.load(last_change, n, mesh.layout.size);
    };
    double sums[terms] = {}, of_light = 0;
    for (int n = 1; n <= groups; ++n) {
      const double own = change(cell, index, n);
      of_light += unexpected(own, n);
      sums[light_changed] += magnitude(own);
      sums[radiation] += light_at(cell, n - 1)[amount] + own;
    }
    const double warming = change(cell, index, 0), held = state[energy] + larger(warming, 0.0) + tiny;
    sums[surprise] = magnitude(unexpected(warming, 0) + of_light);
    sums[changed] = magnitude(warming) + sums[light_changed];
    sums[light_surprise] = magnitude(of_light);
    sums[relative_surprise] = magnitude(unexpected(warming, 0)) / held;
    sums[relative_change] = magnitude(warming) / held;
    sums[heat] = state[energy];
    for (int term = 0; term < terms; ++term) out[term * cells() + index] = mesh.volume(cell) * sums[term];
    atomic_max(fastest, std::sqrt(dot(state, state)));
  }
};

/// Notes the change, and gives flowing gas the rest of the light's momentum. Along r and z it has already had
/// the push of the step's start.
struct AcceptStep : SolvedStep {
  double* flowing;  // the gas; null if it is at rest
  double size;
  double* work;  // dense, over a cell's volume

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = mesh.cell(index);
    for (int n = 0; n <= groups; ++n) cell.store(last_change, change(cell, index, n), n, mesh.layout.size);
    if (flowing == nullptr) return;
    const State<double, 5> state = gas_at(cell);
    work[index] = 0;
    for (int axis = 0; axis < 3; ++axis) {
      double push = 0;
      for (int group = 0; group < groups; ++group) {
        const double flux =
            swept_flux[(3 * group + axis) * cells() + index] + direct_moment(cell, group, 1 + axis);
        push += flux * Illumination::stopping(1 / medium(group).transport_extinction(cell));
      }
      if (axis != axis_theta) push -= state[amount] * cell.load(gas_system.lift, axis, mesh.layout.size);
      const double impulse = size * push, kick = impulse / state[amount], before = state[along_r + axis];
      cell.store(flowing, before + kick, along_r + axis, mesh.layout.size);
      work[index] += mesh.volume(cell) * impulse * (before + 0.5 * kick);
    }
  }
};

/// The light may have made the gas's sound faster, and will speed it up during the next step.
struct FindSignalRate : StateView {
  Illumination illumination;
  double* fastest;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Layout& layout = geometry.layout;
    const Cell cell = cell_of(layout, layout.box(), index);
    const State<double, 5> state = gas_at(cell);
    const double gain =
        (magnitude(illumination.push(layout, cell, along_r, 0.0)) * geometry.radial_area(cell, true) +
         magnitude(illumination.push(layout, cell, along_z, 0.0)) * geometry.axial_area(cell)) /
        state[amount];
    atomic_max(fastest, larger(gas_system.signal_rate(geometry, cell, state, 0.0, 0.0), std::sqrt(gain)));
  }
};

}  // namespace lantern::ordinates
