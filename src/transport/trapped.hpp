// Light that a mirror at r_max and mirrored or periodic ends keep going for ever (docs/transport.md).
//
// A ray keeps its impact parameter p, the distance at which it passes the axis. If no surface lies beyond p
// it is trapped, and in thin gas it carries the mean of the source function along its orbit. The sweep smears
// p a little on each pass, which would outweigh such gas. So it carries only I - U(p), with U close to that
// mean. Any U(p) streams without change, so the split is exact: the sweep's source only loses extinction U.
#pragma once

#include "transport/matter.hpp"
#include "transport/sweep/directions.hpp"

namespace lantern::ordinates {

/// Everything here is collective.
class TrappedLight {
 public:
  /// Any device pointers are null if no light is trapped. See SweepData and MixMirror for the first two.
  struct Tables {
    const double *intensity = nullptr, *mixing = nullptr;  // by ring and segment
    const double* energy = nullptr;                        // U's part of E, by ring
    double radius = huge;                                  // beyond which there is no surface
    bool piles_up = false;                                 // some is emitted on an orbit through a vacuum
  };

  TrappedLight(Domain& domain, const Directions& directions);

  /// From a group's present sources. The tables last until the next call.
  Tables find(const GroupView& view, const double* sent);

 private:
  /// The rays of one segment in one ring that lie in one band of p.
  struct Overlap {
    int ring, segment, band;
    double share;  // of that segment's rays in that ring
  };
  /// Means along the orbits of a band.
  struct Orbit {
    double source = 0, emission = 0, extinction = 0, volume = 0;
  };

  void list_overlaps();
  std::vector<Orbit> orbits(const std::vector<double>& by_ring) const;
  double weight(int segment) const;
  Tables tabulate(const std::vector<double>& intensity, const std::vector<double>& mixing);

  Domain& domain_;
  const int segments_;
  std::vector<double> edges_;  // of the bands: the rings' faces, after as many again within an annulus
  std::vector<Overlap> overlaps_;
  Sums sums_;
  Buffer<double> terms_, intensity_, mixing_, energy_;
};

}  // namespace lantern::ordinates
