// Sums over the whole grid, with the same bits on any split.
#pragma once

#include <algorithm>
#include <bit>

#include "base/stopwatch.hpp"
#include "state/domain.hpp"
#include "transport/steady/steady_grids.hpp"

namespace lantern {

template <class Terms>
class Summer {
 public:
  using Kernel = ExactSum<Terms>;
  using Sums = std::array<double, Kernel::count>;

  explicit Summer(Domain& domain)
      : domain_(domain),
        peaks_(domain.device, Kernel::slots * Kernel::count),
        totals_(domain.device, peaks_.size()) {}

  /// Collective. A sum with a term that is not finite comes out as NaN.
  Sums operator()(const Terms& terms) {
    const int lanes = domain_.device.is_gpu() ? 32 : 1;
    const auto runs =
        static_cast<int>(std::min<std::int64_t>(domain_.box.cells() / domain_.box.size(axis_z), 4096));
    Kernel kernel{terms, runs, lanes, true, {}, peaks_.data(), totals_.data()};
    peaks_.zero();
    totals_.zero();
    each_index(domain_.device, kernel, std::int64_t{runs} * lanes);
    Sums peaks{};
    for (std::size_t i = 0; const double peak : peaks_.download()) {
      double& most = peaks[i++ % Kernel::count];
      most = std::max(most, peak);
    }
    reduce([&] { domain_.world.max(peaks); });

    const int bits =
        62 - static_cast<int>(std::bit_width(static_cast<Count>(domain_.problem.grid.box().cells())));
    for (int n = 0; n < Kernel::count; ++n)
      kernel.scales[n] = std::ldexp(1, bits - std::ilogb(peaks[n] + 1e-280) - 1);
    kernel.finds_peaks = false;
    each_index(domain_.device, kernel, std::int64_t{runs} * lanes);
    std::array<std::uint64_t, Kernel::count> totals{};
    for (std::size_t i = 0; const Count part : totals_.download()) totals[i++ % Kernel::count] += part;
    reduce([&] { domain_.world.sum(std::span<std::uint64_t>(totals)); });

    Sums sums{};
    for (int n = 0; n < Kernel::count; ++n)
      sums[n] = peaks[n] < huge ? static_cast<double>(static_cast<std::int64_t>(totals[n])) / kernel.scales[n]
                                : NAN;
    return sums;
  }

 private:
  template <class Call>
  void reduce(const Call& call) const {
    const Timed timed(domain_.reduction_seconds);
    call();
  }

  Domain& domain_;
  Buffer<double> peaks_;
  Buffer<Count> totals_;
};

}  // namespace lantern
