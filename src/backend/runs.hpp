// Sums over a box that come out the same every time: each run of cells has its own, and the host adds them
// up.
#pragma once

#include <algorithm>

#include "backend/launch.hpp"

namespace lantern {

/// A CPU's run lies together in memory, and a GPU's runs are interleaved.
struct Runs {
  std::int64_t length, count;
  bool are_interleaved;

  Runs(const Device& device, std::int64_t cells)
      : length(std::max<std::int64_t>(cells / 65536, 32)),
        count((cells + length - 1) / length),
        are_interleaved(device.is_gpu()) {}

  template <class Visit>
  LANTERN_INLINE void each_cell(const Layout& layout, std::int64_t run, const Visit& visit) const {
    const Box box = layout.box();
    for (std::int64_t n = 0; n < length; ++n) {
      const std::int64_t place = are_interleaved ? n * count + run : run * length + n;
      if (place < box.cells()) visit(cell_of(layout, box, place));
    }
  }
};

}  // namespace lantern
