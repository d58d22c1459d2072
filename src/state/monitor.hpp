// How kernels report: counters, energy books and the stop flag. A kernel never prints or aborts.
#pragma once

#include "backend/atomics.hpp"
#include "backend/cell.hpp"

namespace lantern {

enum Counter : int { negative_energy, flux_limited, newton_failed, gas_repairs, counter_count };
enum class Fault : int { light_not_finite, gas_not_finite, unsolved };

/// Steps are queued in batches, between which the host looks at the report.
inline constexpr int longest_batch = 256;
/// A stage's stamp is its step's place in the batch times this, plus its own place in the step.
inline constexpr Count stamps_per_step = 1 << 20;

/// What a step finds out for the next one.
struct Signals {
  double peak_rate;  // the inverse of the gas's largest stable step
  Count hypersonic;  // set if any gas has just become so
};

/// The signal rates for which the size of a batch's steps is still right.
struct RateBand {
  double least = 0, most = huge;

  LANTERN_INLINE bool holds(const Signals& signals) const {
    return signals.peak_rate >= least && signals.peak_rate <= most && signals.hypersonic == 0;
  }
};

struct Report {
  static constexpr int slots = 32, slot_spacing = 16;

  Count failed_at;  // the stop flag: the stamp of the stage that raised it, else 0
  double floor_energy, floor_mass;
  double repair_energy;  // what floors and repairs have moved or made, whatever its sign
  Count counts[counter_count];

  Fault fault;
  Triple cell;
  State<double, 4> light;  // conserved
  State<double, 5> gas;    // conserved
  double residual;

  Signals signals[longest_batch + 1];  // before each step of the batch, and after the last

  double gained[slots * slot_spacing];     // energy from outside, spread over cache lines to ease the atomics
  double adiabatic[slots * slot_spacing];  // what keeping cold gas on its adiabat has added to the total
  double cooled[slots * slot_spacing], damped[slots * slot_spacing],
      damped_mass[slots * slot_spacing];  // gains
};

struct Monitor {
  Report* report;
  Count stamp;       // counts stages, from 1
  double weight;     // turns this launch's tallied sum into joules
  double share = 1;  // what a change to this stage's state counts for in the step's result
  RateBand band = {};

  /// The stage that fails runs to its end, and later ones leave its state alone. So do the steps after one
  /// that leaves the band: they find no rate, which is outside it too.
  LANTERN_INLINE bool stopped() const {
    const Count failed_at = report->failed_at;
    const Signals before = report->signals[stamp / stamps_per_step];
    return (failed_at != 0 && failed_at < stamp) || !band.holds(before);
  }
  LANTERN_INLINE Signals& signals() const { return report->signals[stamp / stamps_per_step + 1]; }

  LANTERN_INLINE void commit(const Tally<double>& tally, unsigned slot) const {
    const unsigned place = slot % Report::slots * Report::slot_spacing;
    if (tally.sum != 0) atomic_add(&report->gained[place], weight * tally.sum);
    if (tally.second_sum != 0) atomic_add(&report->adiabatic[place], weight * tally.second_sum);
    if (tally.peak > 0) atomic_max(&signals().peak_rate, tally.peak);
  }

  template <class Site, class Mask>
  LANTERN_INLINE void count(Counter counter, const Site& cell, const Mask& mask) const {
    Count cells = 0;
    cell.each_lane(mask, [&](const Cell& /*one*/, int /*index*/) { ++cells; });
    if (cells != 0) atomic_add(&report->counts[counter], cells);
  }

  template <class Site, class Mask, class Real>
  LANTERN_INLINE static void book(double* total, const Site& cell, const Mask& mask, const Real& value) {
    cell.each_lane(mask, [&](const Cell& /*one*/, int index) { atomic_add(total, lane(value, index)); });
  }

  /// Joules that a repair has put where the equations would not have.
  template <class Site, class Mask, class Real>
  LANTERN_INLINE void book_repair(const Site& cell, const Mask& mask, const Real& joules) const {
    book(&report->repair_energy, cell, mask, magnitude(share * joules));
  }
  template <class Site, class Mask, class Real>
  LANTERN_INLINE void book_floor(const Site& cell, const Mask& mask, const Real& joules) const {
    book(&report->floor_energy, cell, mask, share * joules);
    book_repair(cell, mask, joules);
  }

  template <class Site, class Mask, class Real>
  LANTERN_INLINE void fail(Fault fault, const Site& cell, const Mask& mask, const State<Real, 4>& light,
                           const State<Real, 5>& gas, const Real& residual) const {
    cell.each_lane(mask, [&](const Cell& one, int index) {
      if (!atomic_claim(&report->failed_at, stamp)) return;
      report->fault = fault;
      report->cell = {one.r, one.z, one.theta};
      LANTERN_UNROLL
      for (int n = 0; n < 4; ++n) report->light[n] = lane(light[n], index);
      LANTERN_UNROLL
      for (int n = 0; n < 5; ++n) report->gas[n] = lane(gas[n], index);
      report->residual = lane(residual, index);
    });
  }
};

}  // namespace lantern
