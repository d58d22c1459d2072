// Transport in time (docs/transport-in-time.md). Everything here is collective.
//
// Each implicit step is a steady problem, in which the gas and the light also draw on what they held before.
// Gas at rest takes steps of BDF2; flowing gas takes one of backward Euler after each of its own.
#pragma once

#include "transport/drivers.hpp"
#include "transport/transport.hpp"

namespace lantern {

class UnsteadyTransport {
 public:
  /// What one step hands to the next, besides the fields. All are doubles, for the checkpoint.
  struct Memory {
    double next_size = 0;  // that the error estimate allows
    double last_size = 0, last_loss = 0, last_changed = 0;
    double share_changed = 0;  // of the energy, by all steps; at most 1
    double polar = 0, azimuth = 0;
    double staleness = 0;  // they are chosen again when this reaches 1
    double sweeps = 0, angular_error = 0;
    std::vector<double> trapped,
        trapped_change;  // see Options::trapped_start; empty if light can cross r_max

    template <class Visit>
    void each(const Visit& visit) {
      visit("transport_next_size", next_size);
      visit("transport_last_size", last_size);
      visit("transport_last_loss", last_loss);
      visit("transport_last_changed", last_changed);
      visit("transport_share_changed", share_changed);
      visit("transport_polar", polar);
      visit("transport_azimuth", azimuth);
      visit("transport_staleness", staleness);
      visit("transport_sweeps", sweeps);
      visit("transport_angular_error", angular_error);
      for (std::size_t n = 0; n < trapped.size(); ++n) {
        visit(("transport_trapped_" + std::to_string(n)).c_str(), trapped[n]);
        visit(("transport_trapped_change_" + std::to_string(n)).c_str(), trapped_change[n]);
      }
    }
  };

  struct Step {
    double size;
    double loss;          // J through the sides, less the work that the light did on the gas
    double gas_rate = 0;  // cells that its signals cross in a second, if it flows
  };

  /// Takes its first step's size from the initial state.
  UnsteadyTransport(Domain& domain, Fields& fields);

  /// For gas at rest: one step of at most `longest`, as the error estimate or `time.step` allows.
  Step advance(double time, double longest);
  /// For gas that has just flowed for this long.
  Step follow(double time, double size);

  /// The last step's light, or else that of the gas as it now is.
  Transport& light(double time);

  Memory memory;

 private:
  /// A solved step.
  struct Attempt {
    double size, carried, implicit_size;
    SteadyProgress progress;
    double error = 0;                       // over what is allowed
    double changed = 0, share_changed = 0;  // J, summed over cells, and over all the energy
  };

  Attempt attempt(double time, double size, bool lags_opacity = false);
  double start_step(double size);
  void measure(double time, Attempt& step);
  void keep_trapped_light();
  Step accept(double time, const Attempt& step);
  [[noreturn]] void stop(double time, const std::string& cause) const;
  double shortest_step() const;
  double output_interval() const;

  Domain& domain_;
  Fields& fields_;
  const bool flows_;
  const std::int64_t cells_;
  const Drivers drivers_;
  Sums sums_;
  Peaks peak_;
  Buffer<double> start_, terms_;
  std::shared_ptr<ordinates::Enclosure> enclosure_;
  std::optional<Transport> transport_;
  double free_path_ = 0;  // in the last solve, as a mean over the volume
};

}  // namespace lantern
