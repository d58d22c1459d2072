// Parallel light from `fixed` boundaries. A ray traced backwards would never find it, so it is traced
// forwards.
#pragma once

#include "transport/rays/caster.hpp"
#include "transport/rays/gauges.hpp"

namespace lantern {

struct Beam {
  Face face;
  Vector direction;  // of any length
  double flux;       // W/m^2 through the face
};

/// How much of the light that enters a side is parallel, if a share |F| / cE of the energy outside is, and
/// the rest is isotropic.
double beam_share(Side side, const Vector& reduced_flux);

/// Collective. The watts that all ranks' beams bring to each face of the grid, unscattered.
std::vector<double> shine(const std::vector<Beam>& beams, int rays, const Grid& grid, const World& world,
                          Caster& caster);

}  // namespace lantern
