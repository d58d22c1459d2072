// Carries arrays from one grid to another, however the two are split.
#pragma once

#include <functional>

#include "parallel/transfer.hpp"
#include "state/domain.hpp"
#include "transport/steady/coarsening.hpp"
#include "transport/steady/steady_grids.hpp"

namespace lantern {

class Regrid {
 public:
  /// Averages where `to` is coarser, and interpolates where it is finer.
  Regrid(Domain& from, Domain& to);

  /// Collective.
  void operator()(double* from, double* to, int components, Resample::Use use = Resample::Use::store) const;

 private:
  Domain &from_, &to_;
  Layout layout_;  // of what the kernel reads
  Array fetched_;  // unless every rank holds all that it reads
  std::optional<Transfer> fetch_;
  std::array<Buffer<int>, 3> first_, starts_;
  std::array<Buffer<double>, 3> weights_;
};

}  // namespace lantern
