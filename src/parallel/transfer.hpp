// Moves boxes of cells between ranks, by a plan made once: halos, the far side of the axis, whole rings.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "backend/box_copy.hpp"
#include "parallel/world.hpp"

namespace lantern {

/// Cells that a rank wants. `source` is global, and may wrap round in z and theta.
struct Need {
  Box source;
  Triple destination;  // where its first cell goes in the rank's array
};

/// Some components of one array, to be moved into another or into its own ghosts.
struct Cargo {
  double* from;
  const Layout& from_layout;
  double* to;
  const Layout& to_layout;
  int components;
};

/// Whether messages go straight from device memory, given the case's wish.
bool sends_from_device(const Device& device, std::optional<bool> wish);

class Transfer {
 public:
  struct Pattern {
    Triple cells;                                 // of the whole grid
    std::function<Box(int)> holds;                // by rank
    std::function<std::vector<Need>(int)> needs;  // by rank
  };

  /// `components` is the most that one exchange carries.
  Transfer(const World& world, Device& device, const Pattern& pattern, int components, bool from_device);

  /// The local boxes that arrive by message.
  std::vector<Box> arrivals() const;

  // An exchange is these three in order, all queued on the current stream. Only `deliver` blocks the host.
  void copy_local(const std::vector<Cargo>& cargo) const;
  void pack(const std::vector<Cargo>& cargo) const;
  void deliver(const std::vector<Cargo>& cargo, double& seconds_waited) const;

  void run(const std::vector<Cargo>& cargo, double& seconds_waited) const {
    copy_local(cargo);
    pack(cargo);
    deliver(cargo, seconds_waited);
  }

 private:
  struct Route {
    int peer;
    Box box;  // local
  };

  /// The routes in one direction, sorted by peer, and the memory that their messages pass through.
  struct Mailbox {
    std::vector<Route> routes;
    std::int64_t cells = 0;
    Buffer<double> on_device, staged;

    bool is_staged() const { return staged.size() > 0; }
    double* for_mpi(std::int64_t first) const { return (is_staged() ? staged : on_device).data() + first; }
  };

  /// One message: a stretch of a mailbox, in doubles.
  struct Piece {
    int peer;
    std::int64_t first;
    int count;
  };

  static std::vector<Piece> pieces(const Mailbox& mailbox, int components);
  void copy(const Buffer<double>& to, const Buffer<double>& from, const Piece& piece) const;
  void move(const Mailbox& mailbox, const std::vector<Cargo>& cargo, bool outgoing) const;

  const World& world_;
  Device& device_;
  std::vector<std::pair<Box, Triple>> local_;
  Mailbox outgoing_, incoming_;
};

}  // namespace lantern
