// Light that a mirror at r_max and mirrored or periodic ends keep going for ever (docs/transport.md).
//
// A ray keeps its impact parameter p, the distance at which it passes the axis. If no surface lies beyond p
// it is trapped, and in thin gas it carries the mean of the source function along its orbit. The sweep smears
// p a little on each pass, which would outweigh such gas. So it carries only I - U(p), with U close to that
// mean. Any U(p) streams without change, so the split is exact: the sweep's source only loses extinction U.
//
// Such light may outlast many steps in time, so each band of p takes the step from its own brightness.
#pragma once

#include "transport/matter.hpp"
#include "transport/rays/path.hpp"
#include "transport/sweep/directions.hpp"

namespace lantern::ordinates {

/// Everything here is collective.
class TrappedLight {
 public:
  /// On the device, and null if no light is trapped. See SweepData and MixMirror for the first two.
  struct Tables {
    const TrappedTerms* terms = nullptr;  // by ring and segment
    const double* mixing = nullptr;       // the same
    const double* energy = nullptr;       // U's part of E, by ring
  };
  struct Findings {
    bool piles_up = false;            // some is emitted on an orbit through a vacuum
    std::vector<rays::Orbits> bands;  // that are trapped, which are the outermost
    std::vector<double> changes;      // of each one's brightness, over a step in time
  };

  TrappedLight(Domain& domain, const Matter& matter, const Directions& directions);

  /// Of the bands: the rings' faces, after as many again within an annulus.
  static std::vector<double> edges(const Grid& grid);

  /// From a group's present sources. The tables last until the next call.
  std::pair<Tables, Findings> find(int group, const double* sent);

 private:
  /// The rays of one segment in one ring that lie in one band of p.
  struct Overlap {
    int ring, segment, band;
    double share;  // of that segment's rays in that ring
  };

  void list_overlaps();
  void weigh_rings(int group, const double* sent);
  double ring_mean(int ring, int term) const;
  template <class Value>
  std::vector<double> along_orbits(const Value& of_overlap) const;
  std::vector<double> orbit_means(int term) const;
  double depth(int band, double extinction) const;
  std::vector<double> step_sources(int group, int first, Findings& found) const;
  double weight(int segment) const;
  Tables tabulate(const std::vector<double>& intensity, const std::vector<double>& sources,
                  const std::vector<double>& mixing);

  Domain& domain_;
  const Matter& matter_;
  const int segments_;
  const std::vector<double> edges_;
  std::vector<Overlap> overlaps_;
  Sums sums_;
  std::vector<double> by_ring_;  // the sums of WeighRings
  Buffer<double> by_cell_, mixing_, energy_;
  Buffer<TrappedTerms> terms_;
};

}  // namespace lantern::ordinates
