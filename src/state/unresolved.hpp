// The fields of a case that keep their integrals where the cells do not resolve them: sources, and the
// initial gas and light. For the sides, see surfaces.hpp.
#pragma once

#include "state/cell_means.hpp"
#include "state/sampling.hpp"

namespace lantern {

/// A power per volume, over any global box.
class PowerSampler {
 public:
  PowerSampler(const Grid& grid, const Field& power);
  std::vector<double> operator()(const Box& box) const;

 private:
  const Grid& grid_;
  Field power_;
  CellMeans means_;
};

/// The initial state over any global box, with the mass, momentum and heat of the gas and the energy of the
/// light.
class InitialSampler {
 public:
  explicit InitialSampler(const Problem& problem);

  GasSample gas(const Box& box) const;
  /// The primitive state of each group in turn.
  std::vector<double> light(const Box& box, const GasSample& gas) const;

 private:
  const Problem& problem_;
  std::optional<CellMeans> gas_, light_;
};

}  // namespace lantern
