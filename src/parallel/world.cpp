#include "parallel/world.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <optional>
#include <thread>

#include "parallel/mpi.hpp"

namespace lantern {
namespace {

using namespace std::chrono_literals;

/// Takes over the communicator that `make` creates.
std::shared_ptr<Communicator> owned(const std::function<void(MPI_Comm*)>& make) {
  const std::shared_ptr<Communicator> made(new Communicator{}, [](Communicator* old) {
    MPI_Comm_free(&old->handle);
    delete old;
  });
  make(&made->handle);
  return made;
}

template <class T>
void reduce(const World& world, std::span<T> values, MPI_Datatype type, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), type, operation, comm(world));
}

/// Where each part begins when they are laid end to end.
std::vector<int> starts_of(const std::vector<int>& counts) {
  std::vector<int> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  return starts;
}

bool completes_within(MPI_Request& request, std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  int done = 0;
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE),
         done == 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  return done != 0;
}

}  // namespace

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return system_error("out of memory on the host; use more nodes or fewer cells");
  } catch (const std::exception& error) {
    return system_error(error.what());
  }
}

World::World(const Communicator& ranks)
    : ranks_(owned([&](MPI_Comm* copy) { MPI_Comm_dup(ranks.handle, copy); })),
      failures_(owned([&](MPI_Comm* copy) { MPI_Comm_dup(ranks.handle, copy); })) {
  MPI_Comm_rank(ranks.handle, &rank_);
  MPI_Comm_size(ranks.handle, &size_);
}

World::World() : ranks_(std::make_shared<Communicator>(Communicator{MPI_COMM_SELF})), failures_(ranks_) {}

const World& World::alone() {
  static const World world;
  return world;
}

World World::node() const {
  return World(*owned([&](MPI_Comm* part) {
    MPI_Comm_split_type(comm(*this), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, part);
  }));
}

void World::sum(std::span<double> values) const { reduce(*this, values, MPI_DOUBLE, MPI_SUM); }
void World::max(std::span<double> values) const { reduce(*this, values, MPI_DOUBLE, MPI_MAX); }
void World::sum(std::span<std::uint64_t> values) const { reduce(*this, values, MPI_UINT64_T, MPI_SUM); }

double World::sum(double value) const {
  sum(std::span(&value, 1));
  return value;
}

double World::max(double value) const {
  max(std::span(&value, 1));
  return value;
}

double World::min(double value) const { return -max(-value); }

std::string World::broadcast(std::string text, int from) const {
  int length = static_cast<int>(text.size());
  MPI_Bcast(&length, 1, MPI_INT, from, comm(*this));
  text.resize(length);
  MPI_Bcast(text.data(), length, MPI_CHAR, from, comm(*this));
  return text;
}

std::vector<std::string> World::gather(const std::string& text) const {
  const int length = static_cast<int>(text.size());
  std::vector<int> lengths(size_);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm(*this));
  const std::vector<int> starts = starts_of(lengths);
  std::string joined(starts.back() + lengths.back(), ' ');
  MPI_Allgatherv(text.data(), length, MPI_CHAR, joined.data(), lengths.data(), starts.data(), MPI_CHAR,
                 comm(*this));
  std::vector<std::string> texts(size_);
  for (int rank = 0; rank < size_; ++rank) texts[rank] = joined.substr(starts[rank], lengths[rank]);
  return texts;
}

std::vector<int> World::all_to_all(const std::vector<int>& values) const {
  std::vector<int> received(size_);
  MPI_Alltoall(values.data(), 1, MPI_INT, received.data(), 1, MPI_INT, comm(*this));
  return received;
}

void World::all_to_all(const void* outbox, const std::vector<int>& leaving, void* inbox,
                       const std::vector<int>& arriving, int item_bytes) const {
  MPI_Datatype item = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(item_bytes, MPI_BYTE, &item);
  MPI_Type_commit(&item);
  MPI_Alltoallv(outbox, leaving.data(), starts_of(leaving).data(), item, inbox, arriving.data(),
                starts_of(arriving).data(), item, comm(*this));
  MPI_Type_free(&item);
}

void World::together(const std::function<void()>& work) const {
  std::optional<Error> error;
  try {
    work();
  } catch (const std::exception&) {
    error = current_error();
  }
  const int first = static_cast<int>(min(error ? rank_ : size_));
  if (first == size_) return;
  const std::string packed =
      broadcast(error ? static_cast<char>(error->status()) + std::string(error->what()) : "", first);
  throw Error(static_cast<Status>(packed.front()), packed.substr(1));
}

Status World::fail(const Error& error) const {
  MPI_Comm failures = failures_->handle;
  int status = static_cast<int>(error.status());
  int agreed = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(&status, &agreed, 1, MPI_INT, MPI_MAX, failures, &request);
  if (completes_within(request, 2s)) {
    if (is_root()) std::fprintf(stderr, "lantern: error: %s\n", error.what());
    // mpirun ends the job when the first rank leaves.
    MPI_Barrier(failures);
    return static_cast<Status>(agreed);
  }

  // Only some ranks have failed. Each tells those above it, and the one that hears nothing speaks.
  for (int above = rank_ + 1; above < size_; ++above) {
    MPI_Isend(nullptr, 0, MPI_INT, above, 0, failures, &request);
    MPI_Request_free(&request);
  }
  MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, failures, &request);
  if (completes_within(request, 500ms)) std::this_thread::sleep_for(5s);
  std::fprintf(stderr, "lantern: error: rank %d: %s\n", rank_, error.what());
  MPI_Abort(comm(*this), status);
  return error.status();
}

}  // namespace lantern
