// The mean orbit that orbital advection takes out of the fluxes, and the limits on the step that remain.
#pragma once

#include <vector>

#include "problem/problem.hpp"

namespace lantern {

/// It follows from the case alone, so every rank, and a resumed run, finds the same.
struct Orbit {
  explicit Orbit(const Problem& problem);

  /// The speeds of a global box's rings, padded for SIMD lanes.
  std::vector<double> speeds_in(const Box& box) const;

  std::vector<double> speeds;  // m/s by ring; empty without orbital advection
  double rate = 0;             // the inverse of the longest step that it allows
};

}  // namespace lantern
