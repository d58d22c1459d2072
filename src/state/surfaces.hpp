// A side's patches, sampled over a box's faces. Faces are laid out (theta, z) or (theta, r).
#pragma once

#include <vector>

#include "physics/wall.hpp"
#include "problem/problem.hpp"

namespace lantern {

enum class FaceRule { mirror, wall, opening, fixed };

/// What one group of light meets at a face. Where patches share one, it holds their means over its area: a
/// fixed face then has a wall too, whose emissivity counts the fixed part as black, and `outside` is diluted.
struct LightFace {
  FaceRule rule = FaceRule::mirror;
  Wall wall{};  // or an opening's surroundings; cold and black on a fixed side
  State<double, Light::count>
      outside[2]{};  // primitive, in the two ghost cells of a fixed side; the inner first
};

/// The part of a face that a fixed patch has, where the rest follows another rule or state.
struct Inlet {
  double share = 0;
  State<double, 5> outside{};
};

/// The share of a wave that an opening or a fixed inflow takes away, to hold its pressure or its flow. A
/// whole side only cuts the domain off, and lets waves pass. A vent or a nozzle is a real one: the smaller it
/// is, the more firmly it holds.
struct Relaxation {
  double open = 0, fixed = 0;
};

struct GasFace {
  FaceRule rule = FaceRule::mirror;  // a wall is one too
  bool has_surroundings = false;
  double walled = 0;         // the share of an opening that walls have, where the inlet is not
  Inlet inlet{};             // up to its share, all that a mirror reads lies in one cache line
  double venting_speed = 0;  // outwards, of the initial gas once it is at the surroundings' pressure
  Relaxation relaxation{};
  State<double, 5> outside[2]{};  // as for light; the first is also an opening's surroundings, or initial gas
  double mass_flux = 0;           // along the axis, on a fixed face itself
  State<double, 5> surface{};     // there too, for viscosity and conduction
};

LANTERN_INLINE double mass_flux(const State<double, 5>& state, int axis) {
  return state[amount] * state[along_r + axis];
}

/// Whether a global box touches a side that is neither the axis nor periodic.
bool has_side(const Problem& problem, const Box& box, Side side);
/// Whether gas flows, and the side has an open or a fixed patch.
bool passes_gas(const Problem& problem, Side side);
bool depends_on_time(const std::vector<Patch>& patches);
/// Whether the faces of one angle can stand for all.
bool is_axisymmetric(const Problem& problem, Side side);

Relaxation relaxation_of(const Problem& problem, Side side);

/// Their relaxation is left to the caller, since it does not change.
std::vector<GasFace> gas_faces(const Problem& problem, const Box& box, Side side, double time);
/// One group after another.
std::vector<LightFace> light_faces(const Problem& problem, const Box& box, Side side, double time);

}  // namespace lantern
