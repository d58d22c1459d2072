// Random states, for tests of the pointwise physics.
#pragma once

#include <random>

#include "physics/exchange.hpp"

namespace lantern {

using Four = State<double, 4>;
using Five = State<double, 5>;
inline constexpr Light m1{MomentClosure::m1()}, eddington{MomentClosure::eddington()};
inline constexpr Gas air{1.4, 717.5};

class Draw {
 public:
  double between(double low, double high) { return std::uniform_real_distribution(low, high)(engine_); }
  double decades(double low, double high) { return std::pow(10.0, between(low, high)); }
  bool one_in(int count) { return between(0, count) < 1; }

  /// Primitive light of unit energy, in any direction, and often at or close to a beam.
  Four light() {
    const double f = one_in(8) ? 1 : one_in(4) ? 1 - decades(-16, 0) : between(0, 1);
    const double mu = between(-1, 1), angle = between(0, 2 * pi), across = std::sqrt(1 - mu * mu);
    return {{1, f * mu, f * across * std::cos(angle), f * across * std::sin(angle)}};
  }

 private:
  std::mt19937_64 engine_{2718};  // NOLINT(cert-msc51-cpp)
};

}  // namespace lantern
