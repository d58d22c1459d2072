#include "parallel/transfer.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"
#include "parallel/binding.hpp"
#include "parallel/mpi.hpp"

namespace lantern {
namespace {

/// The longest messages, in doubles. MPI counts in int. Through the host, a piece of 1 MiB takes far longer
/// to move than to start, and a large halo has enough of them to overlap.
constexpr std::int64_t longest_direct = 1 << 27, longest_staged = 1 << 17;

/// Calls visit(source, destination), in the two ranks' local indices, for each part of the needs that `held`
/// has.
template <class Visit>
void each_overlap(const std::vector<Need>& needs, const Box& held, const Triple& cells, const Visit& visit) {
  for (const Need& need : needs) {
    for (int z = -ghost_depth; z <= ghost_depth; ++z) {
      for (int theta = -ghost_depth; theta <= ghost_depth; ++theta) {
        const Box wanted =
            need.source.shifted(axis_z, z * cells[axis_z]).shifted(axis_theta, theta * cells[axis_theta]);
        Box source = wanted.overlap(held), destination = source;
        if (source.empty()) continue;
        for (int axis = 0; axis < 3; ++axis) {
          source = source.shifted(axis, -held.begin[axis]);
          destination = destination.shifted(axis, need.destination[axis] - wanted.begin[axis]);
        }
        visit(source, destination);
      }
    }
  }
}

int total_components(const std::vector<Cargo>& cargo) {
  int total = 0;
  for (const Cargo& item : cargo) total += item.components;
  return total;
}

}  // namespace

bool sends_from_device(const Device& device, std::optional<bool> wish) {
  return !device.is_gpu() || (wish ? *wish : mpi_is_cuda_aware());
}

Transfer::Transfer(const World& world, Device& device, const Pattern& pattern, int components,
                   bool from_device)
    : world_(world), device_(device) {
  const int self = world.rank();
  const std::vector<Need> own_needs = pattern.needs(self);
  for (int peer = 0; peer < world.size(); ++peer) {
    each_overlap(pattern.needs(peer), pattern.holds(self), pattern.cells,
                 [&](const Box& source, const Box& destination) {
                   if (peer != self) return outgoing_.routes.push_back({peer, source});
                   local_.emplace_back(source, destination.begin);
                 });
    each_overlap(own_needs, pattern.holds(peer), pattern.cells,
                 [&](const Box& /*source*/, const Box& destination) {
                   if (peer != self) incoming_.routes.push_back({peer, destination});
                 });
  }
  for (Mailbox* mailbox : {&outgoing_, &incoming_}) {
    for (const Route& route : mailbox->routes) mailbox->cells += route.box.cells();
    mailbox->on_device = Buffer<double>(device, mailbox->cells * components);
    if (!from_device) mailbox->staged = Buffer<double>(device, mailbox->cells * components, Memory::host);
  }
}

std::vector<Box> Transfer::arrivals() const {
  std::vector<Box> boxes;
  for (const Route& route : incoming_.routes) boxes.push_back(route.box);
  return boxes;
}

void Transfer::copy_local(const std::vector<Cargo>& cargo) const {
  std::vector<CopyJob> jobs;
  for (const auto& [source, destination] : local_) {
    for (const Cargo& item : cargo) {
      jobs.push_back({View::of(item.from, item.from_layout, source.begin),
                      View::of(item.to, item.to_layout, destination), source.sizes(), item.components});
    }
  }
  copy_boxes(device_, jobs);
}

void Transfer::move(const Mailbox& mailbox, const std::vector<Cargo>& cargo, bool outgoing) const {
  std::vector<CopyJob> jobs;
  double* next = mailbox.on_device.data();
  for (const Route& route : mailbox.routes) {
    const Triple cells = route.box.sizes();
    for (const Cargo& item : cargo) {
      const View packed = View::of(next, Layout::dense(cells));
      jobs.push_back(outgoing ? CopyJob{View::of(item.from, item.from_layout, route.box.begin), packed, cells,
                                        item.components}
                              : CopyJob{packed, View::of(item.to, item.to_layout, route.box.begin), cells,
                                        item.components});
      next += route.box.cells() * item.components;
    }
  }
  copy_boxes(device_, jobs);
}

std::vector<Transfer::Piece> Transfer::pieces(const Mailbox& mailbox, int components) {
  const std::int64_t longest = mailbox.is_staged() ? longest_staged : longest_direct;
  std::vector<Piece> list;
  std::int64_t first = 0, end = 0;
  for (auto route = mailbox.routes.begin(); route != mailbox.routes.end();) {
    const int peer = route->peer;
    for (; route != mailbox.routes.end() && route->peer == peer; ++route)
      end += route->box.cells() * components;
    for (; first < end; first += list.back().count)
      list.push_back({peer, first, static_cast<int>(std::min(end - first, longest))});
  }
  return list;
}

void Transfer::copy(const Buffer<double>& to, const Buffer<double>& from, const Piece& piece) const {
  device_.copy(to.data() + piece.first, from.data() + piece.first, piece.count * sizeof(double));
}

void Transfer::pack(const std::vector<Cargo>& cargo) const {
  move(outgoing_, cargo, true);
  if (outgoing_.is_staged())
    copy(outgoing_.staged, outgoing_.on_device, pieces(outgoing_, total_components(cargo)).front());
}

// Through the host this is a pipeline: while MPI moves one piece, the device copies the next one out, and the
// one before in.
void Transfer::deliver(const std::vector<Cargo>& cargo, double& seconds_waited) const {
  if (outgoing_.routes.empty() && incoming_.routes.empty()) return;
  // MPI knows nothing of streams: the packing must be over, and so must the last exchange's unpacking.
  device_.wait();
  const Timed timed(seconds_waited);
  const int components = total_components(cargo);
  const std::vector<Piece> in = pieces(incoming_, components), out = pieces(outgoing_, components);
  std::vector<MPI_Request> receives(in.size()), sends(out.size());
  for (std::size_t i = 0; i < in.size(); ++i)
    MPI_Irecv(incoming_.for_mpi(in[i].first), in[i].count, MPI_DOUBLE, in[i].peer, 0, comm(world_),
              &receives[i]);

  // MPI_Testany or MPI_Waitany. False if no piece came.
  const auto take_one = [&](bool wait) {
    int index = MPI_UNDEFINED, done = 0;
    const auto count = static_cast<int>(receives.size());
    wait ? MPI_Waitany(count, receives.data(), &index, MPI_STATUS_IGNORE)
         : MPI_Testany(count, receives.data(), &index, &done, MPI_STATUS_IGNORE);
    if (index != MPI_UNDEFINED && incoming_.is_staged())
      copy(incoming_.on_device, incoming_.staged, in[index]);
    return index != MPI_UNDEFINED;
  };
  for (std::size_t i = 0; i < out.size(); ++i) {
    const bool stages_next = outgoing_.is_staged() && i + 1 < out.size();
    if (stages_next) copy(outgoing_.staged, outgoing_.on_device, out[i + 1]);
    MPI_Isend(outgoing_.for_mpi(out[i].first), out[i].count, MPI_DOUBLE, out[i].peer, 0, comm(world_),
              &sends[i]);
    if (!stages_next) continue;
    take_one(false);
    device_.wait();
  }
  while (take_one(true)) {
  }
  MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
  move(incoming_, cargo, false);
}

}  // namespace lantern
