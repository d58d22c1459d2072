// The sweep's schedule, played out on ranks that all cross one segment in one unit of time.
#include "transport/sweep/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "grids.hpp"

namespace lantern::ordinates {
namespace {

/// The share of the time in which the ranks work, if messages take none. Zero if they deadlock.
double busy_share(const Triple& cells, const Triple& ranks) {
  const Grid grid = can(cells[axis_r], cells[axis_z], cells[axis_theta]);
  const Directions directions(grid, {.radial = true, .axial = true, .radial_mirror = false}, {16, 64});
  const Decomposition split(cells, ranks);
  const Schedule::Options options{.batches = 1, .legs_at_once = 4, .longest_piped_leg = 8, .mirror = {}};
  struct Rank {
    Schedule schedule;
    std::size_t stage = 0;
    int time = 0;
  };
  std::vector<Rank> all;
  all.reserve(split.rank_count());
  for (int rank = 0; rank < split.rank_count(); ++rank)
    all.push_back({Schedule(directions, split, rank, cells[axis_theta], options)});

  std::map<std::tuple<int, int, std::int64_t>, int> sent_at;  // by sender, receiver and number
  int work = 0, end = 0;
  const auto take_stage = [&](int rank) {
    Rank& own = all[rank];
    if (own.stage == own.schedule.stages.size()) return false;
    const std::vector<Task>& tasks = own.schedule.stages[own.stage];
    int start = own.time, segments = 0;
    for (const Task& task : tasks) {
      segments += task.leg.segments;
      for (const Mail::Address& from : task.from) {
        if (!from) continue;
        const auto message = sent_at.find({from.peer, rank, from.number});
        if (message == sent_at.end()) return false;
        start = std::max(start, message->second);
      }
    }
    own.time = start + segments;
    for (const Task& task : tasks) {
      for (const Mail::Address& to : task.to) sent_at[{rank, to.peer, to.number}] = own.time;
    }
    work += segments;
    end = std::max(end, own.time);
    ++own.stage;
    return true;
  };
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    for (int rank = 0; rank < split.rank_count(); ++rank) has_moved = take_stage(rank) || has_moved;
  }
  const auto is_done = [](const Rank& own) { return own.stage == own.schedule.stages.size(); };
  return std::ranges::all_of(all, is_done) ? 1.0 * work / end / split.rank_count() : 0;
}

TEST(Schedule, PipelinesAlongRAndZFillSoon) {
  EXPECT_GT(busy_share({512, 32, 64}, {16, 1, 1}), 0.94);
  EXPECT_GT(busy_share({32, 512, 64}, {1, 16, 1}), 0.97);
  EXPECT_GT(busy_share({64, 64, 64}, {4, 4, 1}), 0.98);
}

TEST(Schedule, EqualSectorsNeverWait) {
  for (const int ranks : {1, 2, 4, 8, 16})
    EXPECT_EQ(busy_share({32, 32, 64 * ranks}, {1, 1, ranks}), 1) << ranks;
}

TEST(Schedule, UnevenAndMixedSplitsStayBusy) {
  EXPECT_GT(busy_share({32, 32, 100}, {1, 1, 3}), 0.94);
  EXPECT_GT(busy_share({32, 32, 90}, {1, 1, 7}), 0.92);
  EXPECT_GT(busy_share({64, 64, 64}, {2, 2, 4}), 0.86);
  EXPECT_GT(busy_share({64, 64, 8}, {2, 2, 2}), 0.84);
}

}  // namespace
}  // namespace lantern::ordinates
