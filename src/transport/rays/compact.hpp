// Compact sources: the small part of the walls, or of the gas, that is far brighter than the rest.
#pragma once

#include "transport/rays/tracer.hpp"

namespace lantern::rays {

/// A face or a cell, with the power by which it stands out from the rest.
struct Emitter {
  static constexpr int gas = -1;

  Triple cell;
  int side;      // or `gas`
  double power;  // over c, as are all powers of rays
};

/// The same on every rank, and on any split.
class CompactSources {
 public:
  /// `shining` is what leaves each surface. Cells of an optical depth above `most_depth`, and faces beside
  /// them, are left out, as are sources that are faint beside the rest and the beams. Collective.
  CompactSources(const Tracer& tracer, const double* emission, const SideValues& shining, double most_depth,
                 double beam_power = 0);

  const std::vector<Emitter>& emitters() const { return emitters_; }
  double power() const { return running_power_.empty() ? 0 : running_power_.back(); }

  /// An evenly spread sequence of emitters, each as often as its power calls for, and a point in each.
  const Emitter& emitter(std::uint32_t index) const;
  Origin point(const Emitter& emitter, std::uint32_t index) const;

 private:
  const Grid& grid_;
  std::vector<Emitter> emitters_;
  std::vector<double> running_power_;
};

/// Rays from the sources, with weights that add up to nearly one. Most are aimed, the same number at each
/// face of the outer sides, so that the smallest face is lit as smoothly as the largest. The rest go out at
/// random, for faces close to a source. They are weighted by Veach and Guibas's power heuristic.
class SourceRays {
 public:
  SourceRays(const Grid& grid, const CompactSources& sources, unsigned thinning);

  std::uint32_t count() const { return aimed_ + unaimed_; }
  /// Empty if it does not start in this box, or would go behind its face.
  std::optional<Launch> launch(std::uint32_t index, const Box& box) const;

 private:
  Vector target(std::uint32_t index) const;
  double aimed_density(const Origin& origin, const Vector& direction) const;

  const Grid& grid_;
  const CompactSources& sources_;
  std::uint32_t sectors_, per_face_, aimed_, unaimed_;
};

}  // namespace lantern::rays
