// Wall fluxes and radiometer readings, by integrating the transfer equation along rays.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "backend/device.hpp"
#include "grid/decomposition.hpp"
#include "parallel/world.hpp"
#include "problem/problem.hpp"
#include "transport/rays/transfer.hpp"

namespace lantern {

/// One side over this rank's faces, laid out (theta, z) or (theta, r). Empty on the axis, and where the rank
/// is not on that side.
struct RaySide {
  std::vector<FaceKind> kind;
  std::vector<double> emissivity;    // 1 for open and fixed
  std::vector<Vector> reduced_flux;  // F / cE outside a fixed face, else 0
  // By group, in W/m^2. Only the entries of surfaces are read.
  std::vector<std::vector<double>> emissive_power;  // of a black body at the temperature outside
  std::vector<std::vector<double>> net_flux;        // leaving the domain, as the moment solution has it
};

struct RayScene {
  /// Queues a kernel that writes one group's ray_cell() into a device array over the rank's box, dense
  /// (theta, r, z).
  std::function<void(int group, RayCell* cells)> fill;
  std::array<RaySide, 4> sides;
};

struct Traced {
  /// W/m^2 leaving the domain, laid out like RaySide; 0 on mirrored and periodic faces.
  std::array<std::vector<double>, 4> net_flux;
  /// W/m^2 falling on a flat black gauge, in the case's order, on all ranks.
  std::vector<double> radiometers;
};

/// Collective. Reads the case's grid, groups, `output.rays` and radiometers.
Traced trace(const Problem& problem, const Decomposition& split, const World& world, Device& device,
             const RayScene& scene);

}  // namespace lantern
