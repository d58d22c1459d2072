// Physical constants in SI units (CODATA 2018).
#pragma once

namespace lantern {

inline constexpr double pi = 3.14159265358979323846;
inline constexpr double light_speed = 299792458.0;
inline constexpr double stefan_boltzmann = 5.670374419e-8;
inline constexpr double radiation_constant = 4 * stefan_boltzmann / light_speed;
inline constexpr double gas_constant = 8.31446261815324;
inline constexpr double atmosphere = 101325.0;

}  // namespace lantern
