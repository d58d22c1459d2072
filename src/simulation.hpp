// The solver as the commands see it. Everything that is not const is collective, and throws on all ranks
// alike.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "grid/decomposition.hpp"
#include "output/results.hpp"
#include "parallel/world.hpp"
#include "problem/problem.hpp"

namespace lantern {

/// What a run would take. Finding it checks every field's values, and needs no device.
struct Plan {
  double step_size = 0;
  int substeps = 1;
  double bytes_per_rank = 0;  // on the device, for the largest rank
  int snapshot_fields = 0;
};
/// The plan's figure, by arithmetic alone.
double bytes_per_rank(const Problem& problem, const Decomposition& split);
Plan make_plan(const Problem& problem, const Decomposition& split);

struct Tracing {
  std::optional<SteadyProgress> solve;  // if one was needed; nothing is traced unless it converged
  Readings radiometers;                 // W/m^2
};

class Simulation {
 public:
  /// All four arguments must outlive it.
  Simulation(const Problem& problem, const Decomposition& split, const World& world, Device& device);
  ~Simulation();

  /// Takes up to `steps` steps, landing exactly on `until` if it gets there, then waits for the device. How a
  /// run is cut into calls does not change its bits. Throws a numerics error if any rank raised the stop
  /// flag.
  void advance(std::int64_t steps, double until);

  /// Iterates until converged, out of evaluations, or `carry_on` returns false, which it must do on all ranks
  /// alike.
  SteadyProgress solve_steady(const std::function<bool(const SteadyProgress&)>& carry_on);

  /// Reads the radiometers. Under a moment closure it first solves transport through the present gas, which
  /// adds `traced_flux` to later captures, until the state changes.
  Tracing trace_rays();

  /// Of a run in time by transport: its last directions, and all its sweeps.
  std::optional<SteadyProgress> transport_work() const;
  const Clock& clock() const;
  Totals totals();
  /// Named "<probe>.<field>".
  Readings probes();
  /// The share of the emission that comes from gas outside the range of its opacity model.
  double emission_out_of_range();
  /// What is wrong, if a reduced speed of light has come to matter. Ask often, and at the end.
  std::optional<std::string> objection_to_slow_light();
  /// This rank's seconds so far in "compute", "halo_wait" and "reductions".
  Readings timings() const;

  /// A snapshot's arrays, the same list on every rank. They stay valid, for any thread, until the next
  /// capture.
  std::vector<OutputArray> capture();
  /// The same for the exact restart state, which `ledger` completes. It reuses the memory of `capture`.
  std::vector<OutputArray> capture_state();
  /// The clock, counters and energy books, alike on all ranks.
  Readings ledger();
  /// `read` fills this rank's part of one array of `capture_state`, by path; it may communicate.
  void restore(const Readings& ledger, const ArrayReader& read);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace lantern
