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
    weight = square(depth) * reciprocal(1 + square(depth));
    const double coupled = root(extinction * absorption + tiny);
    if (extinction - coupled <= 1e-14 * extinction) return;  // nothing scatters
    const double decay = 0.5 * std::sqrt(3.0) * coupled * width;
    resistance = 1.5 * (extinction - coupled) * width * (decay > 1e-8 ? std::tanh(decay) / decay : 1);
  }
};

/// The fluxes of energy and momentum that primitive light carries towards `normal`'s positive side alone, per
/// unit of its energy. M1's intensity is isotropic in a frame that moves at `beta`.
LANTERN_INLINE State<double, 4> half_range_flux(const MomentClosure& closure, const State<double, 4>& light,
                                                int normal) {
  State<double, 4> beta = light;
  beta.scale_vector(closure.tensor(light).beamed * inverse_root(larger(dot(light, light), 1)));
  const double beta_squared = dot(beta, beta);
  const double across = root(larger(1 - beta_squared, 0) + square(beta[normal]) + tiny);
  const double toward = beta[normal] * reciprocal(across);
  const double common = across * (1 + toward) * square(1 + toward) * reciprocal(3 + beta_squared);
  State<double, 4> flux = beta;
  flux[amount] = closure.is_m1() ? 0.25 * common * (3 - toward) : 0.25 + 0.5 * light[normal];
  flux.scale_vector(flux[amount]);
  flux[normal] = 0.5 * common * across;
  return flux;
}

/// The flux into a wall whose outward normal is `normal`'s positive direction. `carried` is the F/c that gas
/// takes through an opening, which no resistance holds back. The primitive light `beyond` shines in as well.
LANTERN_INLINE State<double, 4> wall_flux(const Light& light, const State<double, 4>& face, int normal,
                                          const Wall& wall, double resistance, double carried,
                                          State<double, 4> beyond = State<double, 4>::zero()) {
  auto flux = State<double, 4>::zero(), entering = flux;
  if (beyond[amount] != 0) {
    beyond[normal] = -beyond[normal];
    entering.add(beyond[amount], half_range_flux(light.closure, beyond, normal));
  }
  const double held = face[amount] + resistance * carried;
  if (!light.closure.is_m1()) {
    // Marshak's condition, met by the one characteristic that reaches the wall.
    const double per_emissivity = 0.5 / (2 - wall.emissivity), impedance = std::sqrt(3.0) + resistance;
    const double arriving = held + std::sqrt(3.0) * face[amount] * face[normal];
    flux[amount] = per_emissivity * (wall.emissivity * (arriving - wall.black_body) - 4 * entering[amount]) /
                   (1 + per_emissivity * wall.emissivity * impedance);
    flux[normal] = (arriving - impedance * flux[amount]) / 3;
    return flux;
  }

  const State<double, 4> leaving = half_range_flux(light.closure, face, normal);
  const double net =
      (wall.emissivity * (leaving[amount] * held - 0.25 * wall.black_body) - entering[amount]) *
      reciprocal(1 + wall.emissivity * leaving[amount] * resistance);
  flux.add(held - resistance * net, leaving);
  flux.add(-1.0, entering);
  const double radiosity = flux[amount] - net;
  flux[normal] += 2 * entering[normal] + radiosity * (2.0 / 3);
  flux[amount] = net;
  return flux;
}

}  // namespace lantern
