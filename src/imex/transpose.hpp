// Where theta is split, ranks trade their arcs of many rings for fewer whole rings, and back.
#pragma once

#include "parallel/transfer.hpp"
#include "state/domain.hpp"

namespace lantern {

struct Transpose {
  /// `arcs` and `rings` give each rank's global box before and after.
  template <class Arcs, class Rings>
  Transpose(const Domain& domain, const Arcs& arcs, const Rings& rings, int components)
      : gather(between(domain, arcs, rings, components)), scatter(between(domain, rings, arcs, components)) {}

  Transfer gather, scatter;

 private:
  template <class From, class To>
  static Transfer between(const Domain& domain, const From& from, const To& to, int components) {
    const auto needs = [&](int rank) { return std::vector{Need{to(rank), {}}}; };
    return {domain.world,
            domain.device,
            {domain.problem.grid.box().end, from, needs},
            components,
            sends_from_device(domain.device, domain.problem.parallel.gpu_aware_mpi)};
  }
};

}  // namespace lantern
