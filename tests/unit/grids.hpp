#pragma once

#include <cmath>
#include <vector>

#include "base/real.hpp"
#include "grid/grid.hpp"

namespace lantern {

inline std::vector<double> faces(double from, double to, int cells, double stretch = 1) {
  std::vector<double> at{0};
  for (int i = 0; i < cells; ++i) at.push_back(at.back() + std::pow(stretch, 1.0 * i / cells));
  for (double& face : at) face = from + (to - from) * face / at.back();
  return at;
}

inline Grid can(int r, int z, int theta = 1) {
  return {{faces(0, 1, r), faces(0, 2, z), faces(0, 2 * pi, theta)}};
}

}  // namespace lantern
