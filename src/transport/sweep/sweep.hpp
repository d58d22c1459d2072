// One pass of light through the whole grid, in every direction of a set, from given sources.
#pragma once

#include "state/domain.hpp"
#include "transport/sweep/mirrors.hpp"
#include "transport/sweep/schedule.hpp"

namespace lantern::ordinates {

WavefrontLayout wavefront_layout(const Domain& domain);

class Sweep {
 public:
  /// One group's light, on the device.
  struct Pass {
    const double* cells;  // SweptCell
    const double* sent;
    const char* is_mirror;
    /// Light that goes round a loop of mirrors cannot be followed in one pass. This is what the last left.
    const double* lagged;
    const TrappedTerms* trapped;  // see SweepData

    // The sums must start from zero.
    Count *moments, *arrived;
    double* next_lagged;
    double scale;
    bool with_flux, has_linear_source;
    bool only_flattest = false;  // of the batches; the others' `next_lagged` is left as it is
  };

  /// `mirrored` says which sides are periodic, or have a mirror anywhere. `mail` keeps the buffers, which the
  /// next set of directions can use again. Collective.
  Sweep(Domain& domain, Mail& mail, const Directions& directions, const std::array<bool, 4>& mirrored);

  /// Collective.
  void run(const Pass& pass);

  /// Of polar angles, from the most nearly level.
  int batches() const { return batches_; }
  /// This rank's doubles of lagged light.
  std::int64_t lagged_size() const { return lagged_size_; }
  /// Whether any rank has some.
  bool lags() const { return lags_; }
  /// Calls visit(faces, count, offset into the lagged light) for each side that has some.
  template <class Visit>
  void each_lagged_side(const char* is_mirror, const Visit& visit) const {
    for (const Side side : all_sides) {
      if (lagged_offset_[side] < 0) continue;
      MirrorFaces faces{data_,    side,   Layout::dense(domain_.layout.cells),
                        batches_, width_, directions.hemispheres()};
      faces.sweep.is_mirror = is_mirror;
      visit(faces, cells_beside(domain_.box, side).cells(), lagged_offset_[side]);
    }
  }

  const Directions directions;

 private:
  struct Buffers {
    Buffer<double> radial, axial, turn;
  };

  void make_tables();
  void make_stores(const std::array<bool, 4>& mirrored, std::optional<Side> first_mirror);
  std::int64_t store_size(Side side) const;
  std::size_t face_doubles(Axis axis, int segments) const;
  Leg equip(const Task& task, Buffers& own);
  void hand_on(const Task& task, Buffers& own);
  void wrap_periodic_light(double* next_lagged);

  Domain& domain_;
  const int width_, batches_;
  const bool has_mirrors_;  // on any rank, so that all run the same kernel and round alike
  std::optional<Schedule> schedule_, flattest_;
  Mail& mail_;
  SweepData data_{};
  std::vector<Buffer<double>> tables_;
  Buffer<Leg> legs_;
  std::map<int, Buffer<double>> waiting_;  // theta faces between legs, by stream

  /// By side, of mirrors that are written and then read within a pass.
  std::array<Buffer<double>, 4> stores_;
  std::array<std::int64_t, 4> lagged_offset_{-1, -1, -1, -1};
  std::int64_t lagged_size_ = 0;
  bool lags_ = false;
};

}  // namespace lantern::ordinates
