// One IMEX step of gas and light together.
#pragma once

#include <optional>

#include "imex/couple.hpp"
#include "imex/explicit_stage.hpp"
#include "imex/gas_terms.hpp"
#include "imex/tableau.hpp"
#include "state/fields.hpp"

namespace lantern {

class Stepper {
 public:
  Stepper(Domain& domain, Fields& fields, Report* report);

  /// Queues the step at a place in its batch; it does nothing unless the one before has stayed in the band.
  /// This never waits for the device, unless messages or boundary values need it to.
  void take(double time, double size, int substeps, int place = 0, const RateBand& band = {});
  /// Brings the light's boundary flux up to date with the state.
  void measure_light(double time);
  /// Reports the signal rate of the gas outside the sides at a time.
  void measure_inflow(double time);

  std::optional<ExplicitStage<LightSystem>> light;
  std::optional<ExplicitStage<GasSystem>> gas;
  std::optional<GasTerms> terms;  // with `gas`

 private:
  /// Where a stage stands in its step.
  struct Moment {
    double start, size;  // of the substep
    int substep, substeps;
    bool last;  // stage of the last substep
  };

  Monitor monitor(double weight) const { return {report_, stamp_, weight, stage_share_, band_}; }
  void advance(double time, double size, int substeps);
  Pass<GasSystem> gas_pass(int from, double time, double weight, double duration) const;
  void predict_drift(double time, double size, double duration);
  std::vector<Weighted> move_gas(const Stage& stage, const Moment& moment);
  Pass<LightSystem> light_pass(const Stage& stage, const Moment& moment) const;
  void move_linear_light(const Stage& stage, const Moment& moment);
  /// The implicit exchange over `path`, with everything but its gas base and its outputs filled in.
  CoupleArguments exchange(double path, const Monitor& monitor) const;
  void launch_exchange(const CoupleArguments& arguments) const;
  /// A whole stage: gas, light and their exchange.
  void couple(const Stage& stage, const Moment& moment);
  double correction_share(int substeps) const;

  Domain& domain_;
  Fields& fields_;
  Report* report_;
  StagePlan plan_;
  Count stamp_ = 0;  // 0 between steps
  RateBand band_;
  double stage_share_ = 1;
};

}  // namespace lantern
