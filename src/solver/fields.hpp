// A rank's state and coefficients, which stay on the device.
#pragma once

#include <deque>

#include "solver/domain.hpp"
#include "solver/initial.hpp"
#include "solver/kernels/derive.hpp"
#include "solver/tableau.hpp"

namespace lantern {

/// Whether the mean free path follows the state.
bool opacity_changes(const Case& problem);
/// What `Fields` and the arrays round it will take on the device, for a box.
double device_bytes(const Case& problem, const Box& box);

class Fields {
 public:
  /// Allocates, and fills in the initial state. It does not communicate.
  explicit Fields(Domain& domain);

  /// `path` is how far light goes in the implicit step.
  std::vector<LightSystem> light_systems(double path) const;
  StateView view() const;

  const StagePlan plan;
  /// By register. Gas of given temperature has none, or one that is only read.
  std::vector<Array> light, gas;
  Array drift;  // what transport alone would do to the gas over a step of several substeps
  Array free_path, absorption, emission, source;
  GasSystem gas_system{};
  Opacities opacities{};

  Survey survey;
  /// Of gas that does not evolve, dense on the host. Density and pressure are empty if the case gives
  /// neither.
  std::vector<double> given_temperature, given_density, given_pressure;

 private:
  void take(const InitialSlab& slab);
  Storage device_storage();

  Domain& domain_;
  std::deque<Array> coefficients_;
  std::deque<Buffer<double>> lists_;
};

}  // namespace lantern
