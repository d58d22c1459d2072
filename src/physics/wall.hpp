// Light at a grey, diffuse wall, in units where its speed is 1.
#pragma once

#include "physics/light.hpp"

namespace lantern {

struct Wall {
  double emissivity;
  double black_body;  // a T^4, or a group's share of it
};

/// The cell beside a wall. Where it is opaque its slope says nothing of the wall's boundary layer, which is
/// then replaced by a resistance in series.
struct Skin {
  double weight = 0;      // of the resistance, against the slope
  double resistance = 0;  // the drop in E per unit of F/c

  LANTERN_INLINE Skin(double extinction, double absorption, double width) {
    const double depth = extinction * width;
    weight = square(depth) / (1 + square(depth));
    const double coupled = std::sqrt(extinction * absorption);
    if (extinction - coupled <= 1e-14 * extinction) return;  // nothing scatters
    const double decay = 0.5 * std::sqrt(3.0) * coupled * width;
    resistance = 1.5 * (extinction - coupled) * width * (decay > 1e-8 ? std::tanh(decay) / decay : 1);
  }
};

/// The flux into a wall whose outward normal is `normal`'s positive direction. `carried` is the F/c that gas
/// takes through an opening, which no resistance holds back.
LANTERN_INLINE State<double, 4> wall_flux(const Light& light, const State<double, 4>& face, int normal,
                                          const Wall& wall, double resistance, double carried) {
  auto flux = State<double, 4>::zero();
  const double held = face[amount] + resistance * carried;
  if (!light.closure.is_m1()) {
    // Marshak's condition, met by the one characteristic that reaches the wall.
    const double conductance = wall.emissivity / (2 * (2 - wall.emissivity));
    const double impedance = std::sqrt(3.0) + resistance;
    const double arriving = held + std::sqrt(3.0) * face[amount] * face[normal];
    flux[amount] = conductance * (arriving - wall.black_body) / (1 + conductance * impedance);
    flux[normal] = (arriving - impedance * flux[amount]) / 3;
    return flux;
  }

  // M1's intensity is isotropic in a frame moving at `beta`; these are its moments over the outgoing half.
  const double f_squared = dot(face, face);
  State<double, 4> beta = face;
  beta.scale_vector(light.closure.tensor(face).beamed / std::sqrt(larger(f_squared, 1)));
  const double beta_squared = dot(beta, beta);
  const double across = std::sqrt(larger(1 - beta_squared, 0) + square(beta[normal]) + tiny);
  const double toward = beta[normal] / across;
  const double common = across * (1 + toward) * square(1 + toward) / (3 + beta_squared);
  const double outgoing = 0.25 * common * (3 - toward), pushing = 0.5 * common * across;

  flux[amount] = wall.emissivity * (outgoing * held - 0.25 * wall.black_body) /
                 (1 + wall.emissivity * outgoing * resistance);
  const double at_wall = held - resistance * flux[amount];
  const double radiosity = outgoing * at_wall - flux[amount];
  for (int n = along_r; n <= along_theta; ++n) flux[n] = outgoing * at_wall * beta[n];
  flux[normal] = pushing * at_wall + radiosity * (2.0 / 3);
  return flux;
}

}  // namespace lantern
