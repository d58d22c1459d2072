// The order in which a rank sweeps.
//
// A stream is one batch of polar angles, in one hemisphere, on one half turn of one azimuth. It is cut into
// legs where it turns outwards and where it passes to another rank in theta. Each leg has a stage, later than
// those of the legs upwind of it, so ranks that take their stages in order cannot deadlock. A few streams
// start at every stage, which fills the pipeline along r and z (Koch, Baker and Alcouffe 1992) and bounds the
// memory.
#pragma once

#include <optional>
#include <vector>

#include "backend/wavefront.hpp"
#include "grid/decomposition.hpp"
#include "parallel/mail.hpp"
#include "transport/sweep/directions.hpp"

namespace lantern::ordinates {

struct Task {
  Leg leg;  // without its buffers
  int stream;
  bool continues;                         // on this rank
  bool turns;                             // the next leg goes the other way along r
  std::array<Mail::Address, 3> from, to;  // by axis
};

struct Schedule {
  struct Options {
    int batches;
    int legs_at_once;       // that would keep a rank busy
    int longest_piped_leg;  // in segments, where ranks wait for each other along r or z
    /// A mirror whose light comes back within the sweep, since streams towards it go first.
    std::optional<Side> mirror;
  };

  Schedule(const Directions& directions, const Decomposition& split, int rank, int theta_cells,
           const Options& options);

  std::vector<std::vector<Task>> stages;
  int longest_leg = 0;
};

}  // namespace lantern::ordinates
