// Figures for the summary that are gathered over the ranks. Both functions are collective.
#pragma once

#include "output/dataset.hpp"
#include "output/records.hpp"
#include "parallel/binding.hpp"

namespace lantern {

/// `steps` took this rank `seconds`, and `timings` are its own.
Performance measure_performance(const Share& share, const Binding& binding, double steps, double seconds,
                                const Readings& timings);

std::vector<WallReport> measure_walls(const Share& share, const std::vector<OutputArray>& arrays);

}  // namespace lantern
