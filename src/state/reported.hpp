// The temperature and pressure that users see.
#pragma once

#include <cstdint>
#include <cstring>

#include "physics/gas.hpp"

namespace lantern {

struct Reported {
  double temperature, pressure;
};

/// Rounding the temperature's last four bits away absorbs the errors of converting it and back, so the
/// density with either of the two, as initial data, gives all three again exactly.
LANTERN_INLINE Reported reported(const Gas& gas, double density, double internal) {
  const double capacity = gas.specific_heat * density;
  double temperature = internal / capacity;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &temperature, sizeof bits);
  if (temperature < huge) bits = (bits + 8) & ~std::uint64_t{15};
  std::memcpy(&temperature, &bits, sizeof bits);
  return {temperature, (gas.gamma - 1) * (temperature * capacity)};
}

}  // namespace lantern
