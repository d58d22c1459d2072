// Cooling and damping, both integrated exactly, and the signal rate of the state that a step leaves.
#pragma once

#include "state/gas_coefficients.hpp"
#include "state/view.hpp"

namespace lantern {

/// A monitor that keeps a kernel's two sums in books of their own.
struct Account {
  Monitor monitor;
  double *first, *second;  // each is one of the Report's rows of slots

  LANTERN_INLINE bool stopped() const { return monitor.stopped(); }
  LANTERN_INLINE void commit(const Tally<double>& tally, unsigned slot) const {
    const unsigned place = slot % Report::slots * Report::slot_spacing;
    if (tally.sum != 0) atomic_add(first + place, tally.sum);
    if (tally.second_sum != 0) atomic_add(second + place, tally.second_sum);
  }
};

/// Ends a stage. The heat above the target's, q, obeys dq/dt = N - q/tau, where N is all else. With N's mean
/// since the step began, q = exp(-x) q_0 + (1 - exp(-x))/x N t for x = t/tau (exponential time differencing).
/// That is second order, and tends to the right lag, q = tau N, however short tau is; a split step would lag
/// by dt.
struct Cool {
  using Loop = EachCell;

  Geometry geometry;
  Account monitor;
  Coefficient temperature, time;
  double specific_heat;
  double elapsed;        // since the step began
  double* state;         // primitive
  const double* start;   // the step's first state, from which to fill `first_excess`; or null
  double* first_excess;  // q_0; null to set only the isothermal cells
  double* cooled;        // all the heat that cooling has given the stage before, and then this one
  double inherited;      // the share of that which the state holds
  bool books;            // it, as the step ends
  int followers = 0;
  double* others[8] = {};  // states that are given the same heat

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& tally) const {
    const std::int64_t spacing = layout().size;
    const Real heat = cell.load(state, energy, spacing), per_mass = specific_heat * temperature(cell);
    const Real target = per_mass * cell.load(state), tau = time(cell);
    Real uncooled = heat, first = 0.0;
    if (inherited != 0) uncooled = uncooled - inherited * cell.load(cooled);
    if (start != nullptr) {
      first = cell.load(start, energy, spacing) - per_mass * cell.load(start);
      cell.store(first_excess, first);
    } else if (first_excess != nullptr) {
      first = cell.load(first_excess);
    }

    Real result = target;
    if (any(tau > 0.0)) {
      const Real x = smaller(elapsed * reciprocal(tau + 1e-200), huge), decay = exponential(-x);
      constexpr double short_time = 1.0 / 64;  // below which the series is exact
      Real series = 1.0;
      LANTERN_UNROLL
      for (int n = 7; n > 1; --n) series = 1.0 - (1.0 / n) * x * series;
      const Real mean_decay =
          select(x < short_time, series, (1.0 - decay) * reciprocal(larger(x, short_time)));
      const Real exact = target + decay * first + mean_decay * (uncooled - target - first);
      // Where hot gas is swept away, a constant N would take more heat than is left.
      const Real least = larger(smaller(target, uncooled), 0x1p-10 * smaller(target, heat));
      result = select(tau > 0.0, select(x > 0.0, larger(exact, least), uncooled), target);
    }
    cell.store(state, result, energy, spacing);
    LANTERN_NO_UNROLL
    for (int n = 0; n < followers; ++n)
      cell.store(others[n], cell.load(others[n], energy, spacing) + (result - heat), energy, spacing);
    if (!books) return cell.store(cooled, result - uncooled);
    tally.sum = tally.sum + select(cell.valid(), (result - uncooled) * geometry.volume(cell), 0.0);
  }
};

/// Relaxes density and velocity to the initial state's, at constant temperature. It tallies energy and mass.
struct Damp {
  using Loop = EachCell;

  Geometry geometry;
  Account monitor;
  Coefficient rate;
  GravityView gravity;
  double duration;
  double* state;          // primitive
  const double* initial;  // the same, without its energy

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& tally) const {
    const Real x = duration * rate(cell);
    const auto damped = cell.valid() && x > 0.0;
    if (!any(damped)) return;
    const Real kept = exponential(-x);
    const State<Real, 5> before = load_state<Gas::count>(cell, state, layout().size);
    State<Real, 5> after = before;
    LANTERN_UNROLL
    for (int n = 0; n < energy; ++n) {
      const Real target = cell.load(initial, n, layout().size);
      after[n] = target + kept * (before[n] - target);
    }
    after[energy] = before[energy] * after[amount] * reciprocal(before[amount]);
    after.replace(!damped, before);
    store_state(cell, state, layout().size, after);

    const Real volume = geometry.volume(cell), mass = volume * (after[amount] - before[amount]);
    Real gain = volume * (Gas::conserved(after)[energy] - Gas::conserved(before)[energy]);
    if (gravity.is_conservative) gain = gain + mass * gravity.potential_at(layout(), cell);
    tally.sum = tally.sum + select(damped, gain, 0.0);
    tally.second_sum = tally.second_sum + select(damped, mass, 0.0);
  }
};

/// With light, the exchange has measured already, and knows better how much heating the gas keeps.
struct MeasureSignals : StateView {
  using Loop = EachCell;

  Monitor monitor;
  GasCoefficients coefficients;

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& tally) const {
    const std::int64_t size = layout().size;
    Real light_energy = 0.0, light_per_metre = 0.0;
    for (int group = 0; group < groups && coefficients.diffuses; ++group) {
      const Real held = cell.load(light, group * Light::count, size);
      light_energy = light_energy + held;
      light_per_metre = light_per_metre + held * reciprocal(cell.load(light_system.free_path, group, size));
    }
    const State<Real, 5> state = load_state<Gas::count>(cell, gas, size);
    const Real rate = coefficients.step_rate(gas_system, geometry, cell, state, light_energy, light_per_metre,
                                             Real(groups > 0 ? 0.0 : 1.0));
    tally.peak = larger(select(cell.valid(), rate, 0.0), tally.peak);
    if (groups == 0)
      gas_system.watch_for_hypersonic(geometry, monitor, cell, state, light_energy, light_per_metre);
  }
};

}  // namespace lantern
