// A rank's state and coefficients, which stay on the device.
#pragma once

#include <deque>

#include "state/domain.hpp"
#include "state/gravity.hpp"
#include "state/initial.hpp"
#include "state/view.hpp"

namespace lantern {

/// Whether the mean free path follows the state.
bool opacity_changes(const Problem& problem);
/// What `Fields` and the arrays round it will take on the device, for a box.
double device_bytes(const Problem& problem, const Box& box, int registers);

class Fields {
 public:
  /// Allocates, and fills in the initial state. It does not communicate.
  Fields(Domain& domain, int registers);

  /// `path` is how far light goes in the implicit step.
  std::vector<LightSystem> light_systems(double path) const;
  /// Of register `from`, if light is marched through the stages.
  Illumination illumination(int from) const;
  StateView view() const;

  /// Steps swap the registers about. This says which arrays hold the state, so that steps can be taken back.
  struct Current {
    const double *light, *gas;
  };
  Current current() const;
  void make_current(const Current& current);

  /// By register. Gas of given temperature has none, or one that is only read.
  std::vector<Array> light, gas;
  Array drift;  // what its fluxes alone would do to the gas over a step of several substeps
  Array free_path, absorption, emission, source, heating;
  Array solid;        // 1 in solid cells, if there are any
  Array last_change;  // of the gas's heat and of each group's E, in the last step by transport
  GasSystem gas_system{};
  Opacities opacities{};
  double thin_density = 0;  // see ExchangeSettings

  Survey survey;
  /// Of gas that does not evolve, dense on the host. Density and pressure are empty if the case gives
  /// neither.
  std::vector<double> given_temperature, given_density, given_pressure;

 private:
  void take(const InitialBlock& block);
  Storage device_storage();

  Domain& domain_;
  Gravity gravity_;
  Buffer<VaryingOpacity> varying_;
  std::deque<Array> coefficients_;
  std::deque<Buffer<double>> lists_;
};

}  // namespace lantern
