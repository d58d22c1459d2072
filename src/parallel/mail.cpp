#include "parallel/mail.hpp"

#include <list>

#include "parallel/mpi.hpp"

namespace lantern {
namespace {

/// MPI promises tags up to 32,767, and halos have 0. Messages with one tag arrive in order.
int tag_of(const Mail::Address& address) { return 1 + static_cast<int>(address.number % 32767); }

}  // namespace

struct Mail::Messages {
  struct Outgoing {
    Buffer<double> values;
    MPI_Request request = MPI_REQUEST_NULL;
    bool is_awaited = false;
  };
  struct Incoming {
    Buffer<double> staged;
    double* values;
    std::size_t count;
  };

  std::list<Outgoing> outgoing;
  std::vector<Incoming> incoming;
  std::vector<MPI_Request> arrivals;
};

Mail::Mail(const World& world, Device& device, bool from_device)
    : world_(world), device_(device), staged_(!from_device), messages_(std::make_unique<Messages>()) {}

Mail::~Mail() = default;

Buffer<double> Mail::take(std::size_t size) { return take(size, Memory::device); }

Buffer<double> Mail::take(std::size_t size, Memory memory) {
  auto node = (memory == Memory::device ? spare_ : spare_on_host_).extract(size);
  return node ? std::move(node.mapped()) : Buffer<double>(device_, size, memory);
}

void Mail::give_back(Buffer<double> buffer) {
  const std::size_t size = buffer.size();
  if (size > 0) spare_.emplace(size, std::move(buffer));
}

void Mail::send(Buffer<double> buffer, std::size_t count, const Address& to, bool is_awaited) {
  if (staged_) {
    Buffer<double> copy = take(buffer.size(), Memory::host);
    device_.copy(copy.data(), buffer.data(), count * sizeof(double));
    give_back(std::exchange(buffer, std::move(copy)));
  }
  device_.wait();  // MPI knows nothing of streams
  Messages::Outgoing& message = messages_->outgoing.emplace_back();
  message.values = std::move(buffer);
  message.is_awaited = is_awaited;
  MPI_Isend(message.values.data(), static_cast<int>(count), MPI_DOUBLE, to.peer, tag_of(to), comm(world_),
            &message.request);
}

void Mail::expect(double* values, std::size_t count, const Address& from) {
  device_.wait();  // a kernel may still be reading what was there
  if (staged_) {
    messages_->incoming.push_back({take(count, Memory::host), values, count});
    values = messages_->incoming.back().staged.data();
  }
  MPI_Irecv(values, static_cast<int>(count), MPI_DOUBLE, from.peer, tag_of(from), comm(world_),
            &messages_->arrivals.emplace_back());
}

void Mail::receive() {
  std::vector<MPI_Request> arrivals = std::exchange(messages_->arrivals, {});
  if (!arrivals.empty()) MPI_Waitall(static_cast<int>(arrivals.size()), arrivals.data(), MPI_STATUSES_IGNORE);
  for (Messages::Incoming& message : std::exchange(messages_->incoming, {})) {
    device_.copy(message.values, message.staged.data(), message.count * sizeof(double));
    spare_on_host_.emplace(message.count, std::move(message.staged));
  }
  retire(false);
}

void Mail::finish() { retire(true); }

void Mail::retire(bool all) {
  std::list<Messages::Outgoing>& outgoing = messages_->outgoing;
  for (auto message = outgoing.begin(); message != outgoing.end();) {
    int gone = 1;
    all || message->is_awaited ? MPI_Wait(&message->request, MPI_STATUS_IGNORE)
                               : MPI_Test(&message->request, &gone, MPI_STATUS_IGNORE);
    if (gone == 0) {
      ++message;
      continue;
    }
    const std::size_t size = message->values.size();
    (staged_ ? spare_on_host_ : spare_).emplace(size, std::move(message->values));
    message = outgoing.erase(message);
  }
}

}  // namespace lantern
