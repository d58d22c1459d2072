// The transport equation as a fixed point: one sweep of every group, corrected by diffusion, under Anderson's
// acceleration. Everything here is collective.
#pragma once

#include "transport/acceleration.hpp"
#include "transport/algebra/anderson.hpp"
#include "transport/sweeper.hpp"

namespace lantern::ordinates {

class Iteration {
 public:
  using Options = ordinates::Options;

  /// Anderson's depths, for many unknowns and for few.
  static constexpr int short_memory = 8, long_memory = 30;

  /// Powers are over c.
  struct Residual {
    double unbalanced = 0, net = 0;  // the sum of the residuals' magnitudes, and their sum
    double power = 0;                // what they are measured against
    double outflow = 0;              // through the walls
    double misfit = 0;               // the part of the first that is due to gas with no equilibrium
    double sweeps = 0;               // that it took, as a mean over the groups
    bool has_flux = false;           // whether they found F

    double imbalance() const { return unbalanced == 0 ? 0 : unbalanced / power; }
  };

  /// Takes its first guess from the fields. It makes its own enclosure unless it is given one.
  Iteration(Domain& domain, const Fields& fields, const Options& options,
            std::shared_ptr<Enclosure> given = {});

  /// It must have some before the first evaluation.
  void set_directions(const DirectionCount& wanted);
  const Directions& directions() const { return sweeper_.directions(); }
  bool lags() const { return sweeper_.lags(); }
  /// See Sweeper. The last evaluation must have found the flux, and the next must too, before any advance.
  void sweep_changes_in(const Directions& fewer) { sweeper_.sweep_changes_in(fewer); }
  const TrappedLight::Findings& trapped(int group) const { return sweeper_.trapped(group); }
  /// Sorts the cells into clear and opaque again. The last evaluation is then void.
  void classify();

  /// Sweeps from the present unknowns, and finds the next step.
  Residual evaluate(bool with_flux);
  /// Takes that step, accelerated.
  void advance();
  void forget() { anderson_->forget(); }
  /// Multiplies each group's light by a factor.
  void rescale(const std::vector<double>& factors);

  Unknowns unknowns(int group) const { return part_of(unknowns_, group); }

  const std::shared_ptr<Enclosure> enclosure;
  Matter matter;

 private:
  /// The vector holds each group's E, then each group's F, then what each group's surfaces send.
  Unknowns part_of(const Buffer<double>& vector, int group) const;
  void copy_energy(bool into_unknowns) const;
  void balance(int group);
  Residual measure();

  Domain& domain_;
  const std::int64_t cells_;
  const int groups_;
  Sweeper sweeper_;
  std::optional<Acceleration> acceleration_;
  std::optional<Anderson> anderson_;
  Sums sums_;
  std::vector<std::int64_t> first_sent_;  // by group
  Buffer<double> unknowns_, step_, missing_, unbalanced_, net_, traffic_, wall_power_;
  Residual last_;
  double least_unbalanced_ = 0;  // since the problem last changed; 0 before its first evaluation
};

}  // namespace lantern::ordinates
