// The solver as the commands see it. Everything that is not const is collective, and throws on all ranks
// alike.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "config/case.hpp"
#include "grid/decomposition.hpp"
#include "parallel/world.hpp"

namespace lantern {

struct Clock {
  double time = 0;
  std::int64_t step = 0;
  double step_size = 0;  // the next full step
  int substeps = 1;      // radiation steps in it
};

/// Named values in a fixed order.
using Readings = std::vector<std::pair<std::string, double>>;

/// Throws an input error if there is none of that name.
double reading(const Readings& readings, const std::string& name);

/// Sums over the whole domain.
struct Totals {
  double mass = 0, gas_energy = 0, radiation_energy = 0, angular_momentum = 0;
  double radiated_power = 0;  // W leaving the domain
  double energy_error = 0;
  Readings counters;
};

/// This rank's part of an array, on the host.
struct OutputArray {
  std::string path;  // in the file: "density", "walls/r_max/net_flux"
  std::string units;
  std::vector<Axis> axes;          // slowest first: (theta, r, z), or two of them on a wall
  std::span<const double> values;  // over the rank's box on those axes; empty if the rank is not on that wall
};

struct SteadyProgress {
  std::int64_t evaluations = 0;  // of the residual, in units of the whole grid
  double imbalance = 0;
  bool converged = false;
  bool stalled = false;         // so that more evaluations would not help
  double signed_imbalance = 0;  // the net power that is not accounted for, on the same scale
};

/// What a run would take. Finding it checks every field's values, and needs no device.
struct Plan {
  double step_size = 0;
  int substeps = 1;
  double bytes_per_rank = 0;  // on the device, for the largest rank
  int snapshot_fields = 0;
};
/// The plan's figure, by arithmetic alone.
double bytes_per_rank(const Case& problem, const Decomposition& split);
Plan make_plan(const Case& problem, const Decomposition& split);

class Simulation {
 public:
  /// All four arguments must outlive it.
  Simulation(const Case& problem, const Decomposition& split, const World& world, Device& device);
  ~Simulation();

  /// Takes up to `steps` steps, landing exactly on `until` if it gets there, then waits for the device. How a
  /// run is cut into calls does not change its bits. Throws a numerics error if any rank raised the stop
  /// flag.
  void advance(std::int64_t steps, double until);

  /// Iterates until converged, out of evaluations, or `carry_on` returns false, which it must do on all ranks
  /// alike.
  SteadyProgress solve_steady(const std::function<bool(const SteadyProgress&)>& carry_on);

  /// Adds `traced_flux` to later captures, until the state changes. Returns the radiometers' readings in
  /// W/m^2.
  Readings trace_rays();

  const Clock& clock() const;
  Totals totals();
  /// Named "<probe>.<field>".
  Readings probes();
  /// The share of the emission that comes from gas outside the range of its opacity model.
  double emission_out_of_range();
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
  void restore(const Readings& ledger,
               const std::function<void(const std::string&, std::span<double>)>& read);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace lantern
