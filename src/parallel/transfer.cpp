#include "parallel/transfer.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"
#include "parallel/binding.hpp"
#include "parallel/mpi.hpp"

namespace lantern {
namespace {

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
        visit(need, source, destination);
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
                 [&](const Need& need, const Box& source, const Box& destination) {
                   if (peer != self || need.by_message) return outgoing_.routes.push_back({peer, source});
                   local_.emplace_back(source, destination.begin);
                 });
    each_overlap(own_needs, pattern.holds(peer), pattern.cells,
                 [&](const Need& need, const Box& /*source*/, const Box& destination) {
                   if (peer != self || need.by_message) incoming_.routes.push_back({peer, destination});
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

void Transfer::pack(const std::vector<Cargo>& cargo) const {
  move(outgoing_, cargo, true);
  if (outgoing_.staged.size() == 0) return;
  device_.copy(outgoing_.staged.data(), outgoing_.on_device.data(),
               outgoing_.cells * total_components(cargo) * sizeof(double));
}

void Transfer::deliver(const std::vector<Cargo>& cargo, double& seconds_waited) const {
  if (outgoing_.routes.empty() && incoming_.routes.empty()) return;
  // MPI knows nothing of streams: the packing must be over, and so must the last exchange's unpacking.
  device_.wait();
  const Timed timed(seconds_waited);
  const int components = total_components(cargo);
  std::vector<MPI_Request> requests;
  const double* own_message = nullptr;
  for (const Mailbox* mailbox : {&outgoing_, &incoming_}) {
    double* next = mailbox->staged.size() > 0 ? mailbox->staged.data() : mailbox->on_device.data();
    for (auto route = mailbox->routes.begin(); route != mailbox->routes.end();) {
      const int peer = route->peer;
      std::int64_t left = 0;
      for (; route != mailbox->routes.end() && route->peer == peer; ++route)
        left += route->box.cells() * components;
      // Open MPI takes a send to the same rank through the host in small pieces; a gather copies it in place.
      if (peer == world_.rank()) {
        if (mailbox == &outgoing_) own_message = next;
        const auto count = static_cast<int>(left);
        if (mailbox == &incoming_)
          MPI_Gather(own_message, count, MPI_DOUBLE, next, count, MPI_DOUBLE, 0, MPI_COMM_SELF);
        next += std::exchange(left, 0);
      }
      while (left > 0) {
        const auto count = static_cast<int>(std::min<std::int64_t>(left, 1 << 27));
        MPI_Request* request = &requests.emplace_back();
        mailbox == &incoming_ ? MPI_Irecv(next, count, MPI_DOUBLE, peer, 0, comm(world_), request)
                              : MPI_Isend(next, count, MPI_DOUBLE, peer, 0, comm(world_), request);
        next += count;
        left -= count;
      }
    }
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  if (incoming_.staged.size() > 0) {
    device_.copy(incoming_.on_device.data(), incoming_.staged.data(),
                 incoming_.cells * components * sizeof(double));
  }
  move(incoming_, cargo, false);
}

}  // namespace lantern
