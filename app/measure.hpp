// Figures for the summary that are gathered over the ranks. Both functions are collective.
#pragma once

#include "backend/device.hpp"
#include "output/dataset.hpp"
#include "output/records.hpp"

namespace lantern {

/// `steps` took this rank `seconds`, and `timings` are its own.
Performance measure_performance(const Share& share, const Device& device, double steps, double seconds,
                                const Readings& timings);

std::vector<WallReport> measure_walls(const Share& share, const std::vector<OutputArray>& arrays);

}  // namespace lantern
