// The grids of the steady solver: their residuals, and the smoother that they share.
#pragma once

#include "imex/explicit_stage.hpp"
#include "state/fields.hpp"
#include "transport/steady/narrow_rings.hpp"

namespace lantern {

/// The arrays of a Matter.
struct MatterArrays {
  double *free_path, *absorption, *emission, *glow;
};

/// Whatever evaluates is collective.
class Level {
 public:
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  virtual ~Level() = default;

  /// To be called when the free path has changed.
  virtual void matter_changed() = 0;
  /// Leaves the state's transport term in `change`.
  void evaluate() { evaluate(state); }
  /// Leaves its whole residual there.
  void find_defect();
  /// One step of several stages, the first of which takes the transport term in `change`.
  void smooth() { smooth_from(change, stages_); }
  /// One plain step, which keeps even the edge of darkness realizable.
  void nudge() { smooth_from(change, {0.9}); }

  Matter matter() const;
  int components() const { return Light::count * domain.problem.groups(); }

  Domain& domain;
  const MatterArrays arrays;
  Array &state, &trial;
  const Array change, leak;
  /// In a sealed box nothing sets the total of E.
  bool is_sealed = false;
  bool sides_absorb = false;  // on this rank
  double boldness = 1;        // shortens the smoother's steps
  std::int64_t evaluations = 0;

 protected:
  /// `problem` is the one on the finest grid.
  Level(const Problem& problem, Domain& grid, const MatterArrays& coefficients, Array& light, Array& spare,
        Report* report);

  virtual void evaluate(const Array& light) = 0;
  void smooth_from(const Array& first_change, const std::vector<double>& stages);
  /// Needs the free path's ghosts.
  void find_leak() const;

  Light physics_;
  Monitor monitor_;
  std::array<Buffer<double>, 4> emissivity_;
  std::vector<double> stages_;
  const double* shape_ = nullptr;

 private:
  Crossings crossings_;
  NarrowRings narrow_;
};

/// The case's own grid, with the time stepper's fluxes.
class FineLevel : public Level {
 public:
  FineLevel(Domain& grid, Fields& fields, ExplicitStage<LightSystem>& transport,
            const MatterArrays& coefficients, Report* report);

  using Level::evaluate;
  void matter_changed() override;
  /// Moves the state towards a conserved one.
  void adopt(const Array& proposed) const;
  /// By group; see Rescale.
  void rescale(const std::vector<double>& factors) const;
  /// Into conserved form.
  void blend(const std::vector<Weighted>& terms, const Array& out) const;

 private:
  void evaluate(const Array& light) override;
  Pass<LightSystem> pass(const Array& out) const;

  ExplicitStage<LightSystem>& transport_;
  std::vector<LightSystem> systems_;
  bool leak_is_stale_ = true;
};

/// What a coarser grid owns, which its Level refers to.
struct CoarseStore {
  CoarseStore(const Level& finest, const Domain& finer, const Grid& grid);

  const Problem problem;
  const Decomposition split;
  Domain part;
  Array free_path, absorption, glow, correction, spare;
  Array shape;    // takes the finer grid's conserved state
  Array forcing;  // takes its defect
};

class CoarseLevel : public CoarseStore, public Level {
 public:
  CoarseLevel(const Level& finest, const Domain& finer, const Grid& grid);

  using Level::evaluate;
  void matter_changed() override;
  /// To be called when `shape` has been filled.
  void freeze();
  /// Smooths, from no correction at all.
  void start();

 private:
  void evaluate(const Array& light) override;
  void exchange(const Array& values) const;

  Transfer halo_;
};

}  // namespace lantern
