#include "transport/sweep/schedule.hpp"

#include <algorithm>
#include <map>

namespace lantern::ordinates {
namespace {

/// The legs of one half turn, which are the same for every batch and hemisphere.
struct Piece {
  int first_segment, segments, plane;
  int owner;  // the position of its ranks in theta
  int delay;  // in stages
};

struct HalfTurn {
  int sense;
  std::vector<Piece> pieces;
};

HalfTurn cut_half_turn(const Directions& directions, const Triple& ranks, int theta_cells, int start,
                       int sense, int longest) {
  const int planes = theta_cells * directions.cut;
  HalfTurn result{sense, {}};
  std::vector<Piece>& pieces = result.pieces;
  for (int segment = 0; segment < directions.segments; ++segment) {
    const int plane = ((sense > 0 ? start + segment : start - 1 - segment) % planes + planes) % planes;
    const int owner = part_holding(theta_cells, ranks[axis_theta], plane / directions.cut);
    const bool turns = segment == directions.first_outward();
    if (segment == 0 || turns || owner != pieces.back().owner || pieces.back().segments == longest) {
      const int delay = segment == 0 ? 0 : pieces.back().delay + (turns ? ranks[axis_r] : 1);
      pieces.push_back({segment, 0, plane, owner, delay});
    }
    ++pieces.back().segments;
  }
  return result;
}

/// Takes the streams one by one, in an order that all ranks share, and keeps this rank's legs.
class Planner {
 public:
  Planner(const Directions& directions, const Decomposition& split, int rank)
      : directions_(directions), split_(split), position_(split.position(rank)), box_(split.box(rank)) {}

  void add(const HalfTurn& turn, int batch, bool up, int first_stage) {
    ++stream_;
    const std::vector<Piece>& pieces = turn.pieces;
    for (std::size_t n = 0; n < pieces.size(); ++n) {
      const Piece& piece = pieces[n];
      if (piece.owner != position_[axis_theta]) continue;
      const bool last = n + 1 == pieces.size();
      Task task{};
      task.leg.batch = batch;
      task.leg.first_segment = piece.first_segment;
      task.leg.segments = piece.segments;
      task.leg.first_plane = piece.plane - box_.begin[axis_theta] * directions_.cut;
      task.leg.sense = turn.sense;
      task.leg.outward = piece.first_segment >= directions_.first_outward();
      task.leg.up = up;
      task.leg.has_turned = piece.first_segment == directions_.first_outward();
      task.turns = !last && pieces[n + 1].first_segment == directions_.first_outward();
      task.stream = stream_;
      task.continues = !last && pieces[n + 1].owner == piece.owner;
      if (n > 0) task.from[axis_theta] = address(received_, axis_theta, pieces[n - 1].owner);
      if (!last) task.to[axis_theta] = address(sent_, axis_theta, pieces[n + 1].owner);

      int stage = first_stage + piece.delay;
      for (const Axis axis : {axis_r, axis_z}) {
        const int way = (axis == axis_r ? task.leg.outward : up) ? 1 : -1;
        stage += way > 0 ? position_[axis] : split_.ranks()[axis] - 1 - position_[axis];
        task.from[axis] = address(received_, axis, position_[axis] - way);
        task.to[axis] = address(sent_, axis, position_[axis] + way);
      }
      stages[stage].push_back(task);
    }
  }

  std::map<int, std::vector<Task>> stages;

 private:
  Mail::Address address(std::map<int, std::int64_t>& counts, Axis axis, int place) const {
    if (place < 0 || place >= split_.ranks()[axis] || place == position_[axis]) return {};
    Triple other = position_;
    other[axis] = place;
    const int peer = split_.rank_at(other);
    return {peer, counts[peer]++};
  }

  const Directions& directions_;
  const Decomposition& split_;
  Triple position_;
  Box box_;
  std::map<int, std::int64_t> sent_, received_;  // by peer
  int stream_ = 0;
};

}  // namespace

Schedule::Schedule(const Directions& directions, const Decomposition& split, int rank, int theta_cells,
                   const Options& options) {
  const Triple& ranks = split.ranks();
  const int longest = ranks[axis_r] * ranks[axis_z] > 1 ? options.longest_piped_leg : Leg::most_segments;
  // By the ranks on which they start, so that all of those have work at every stage.
  std::vector<std::vector<HalfTurn>> turns(ranks[axis_theta]);
  std::size_t most_turns = 0, most_pieces = 0;
  // One sense after the other: neighbouring streams are cut alike, which keeps the stages even.
  for (int sense = 0; sense < directions.senses(); ++sense) {
    for (int plane = 0; plane < theta_cells * directions.cut; plane += directions.stride) {
      const int start = plane + sense * directions.stride;
      HalfTurn turn = cut_half_turn(directions, ranks, theta_cells, start, 1 - 2 * sense, longest);
      most_pieces = std::max(most_pieces, turn.pieces.size());
      std::vector<HalfTurn>& own = turns[turn.pieces.front().owner];
      own.push_back(std::move(turn));
      most_turns = std::max(most_turns, own.size());
    }
  }

  const int hemispheres = directions.hemispheres();
  // The fewer start at a stage, the sooner the pipeline fills. One rank has none to fill, and takes each lot
  // of streams to its end before the next.
  const int spacing = ranks == Triple{1, 1, 1} ? static_cast<int>(most_pieces) : 1;
  const int streams_at_once = std::max(options.legs_at_once * spacing / static_cast<int>(most_pieces), 1);
  Planner planner(directions, split, rank);
  for (int n = 0; n < static_cast<int>(most_turns) * options.batches * hemispheres; ++n) {
    const std::size_t turn = n / hemispheres / options.batches;
    // Light that a mirror sends back comes second, and waits for the first to cross all the ranks.
    const bool second = n % hemispheres == 1, up = hemispheres == 1 || second == (options.mirror == z_min);
    const int stage = n / streams_at_once * spacing + (second && options.mirror ? ranks[axis_z] + 1 : 0);
    for (const std::vector<HalfTurn>& own : turns) {
      if (turn < own.size()) planner.add(own[turn], n / hemispheres % options.batches, up, stage);
    }
  }
  for (auto& [number, tasks] : planner.stages) {
    // The longest first, so that threads finish together.
    std::ranges::stable_sort(tasks, std::greater(), [](const Task& task) { return task.leg.segments; });
    longest_leg = std::max(longest_leg, tasks.front().leg.segments);
    stages.push_back(std::move(tasks));
  }
}

}  // namespace lantern::ordinates
