#include "parallel/world.hpp"

#include <mpi.h>
#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <thread>

namespace lantern {
namespace {

using namespace std::chrono_literals;

/// Used by `fail` alone, so that it cannot match what the healthy ranks are waiting in.
MPI_Comm failures = MPI_COMM_NULL;

/// Alone, Open MPI would spend up to a second on a daemon and a search for networks.
void skip_networks_if_alone() {
  for (const char* launcher : {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"}) {
    if (std::getenv(launcher) != nullptr) return;
  }
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self", 0);
}

/// 1 for each core that this rank may use.
std::vector<int> usable_cores() {
  std::vector<int> usable(CPU_SETSIZE);
  cpu_set_t mask;
  CPU_ZERO(&mask);
  sched_getaffinity(0, sizeof mask, &mask);
  for (int core = 0; core < CPU_SETSIZE; ++core) usable[core] = CPU_ISSET(core, &mask) ? 1 : 0;
  // With OMP_PROC_BIND the main thread is already pinned, and the places hold the mask that it had.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) usable[core % CPU_SETSIZE] = 1;
  }
  return usable;
}

/// A core that n ranks may use counts as 1/n for each.
int share_of_cores(MPI_Comm node) {
  const std::vector<int> mine = usable_cores();
  std::vector<int> users(mine.size());
  MPI_Allreduce(mine.data(), users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, node);
  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) share += mine[core] != 0 ? 1.0 / users[core] : 0;
  return std::max(1, static_cast<int>(share + 1e-6));
}

template <class T>
void reduce(std::span<T> values, MPI_Datatype type, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), type, operation,
                MPI_COMM_WORLD);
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

World::World() {
  skip_networks_if_alone();
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  MPI_Comm_dup(MPI_COMM_WORLD, &failures);

  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &node_rank_);
  MPI_Comm_size(node, &node_size_);
  const int threads = share_of_cores(node);
  MPI_Comm_free(&node);
  if (std::getenv("OMP_NUM_THREADS") == nullptr) omp_set_num_threads(threads);
}

const World& World::alone() {
  static const World world{Alone{}};
  return world;
}

World::~World() {
  if (is_alone_) return;
  MPI_Comm_free(&failures);
  MPI_Finalize();
}

void World::sum(std::span<double> values) const { reduce(values, MPI_DOUBLE, MPI_SUM); }
void World::max(std::span<double> values) const { reduce(values, MPI_DOUBLE, MPI_MAX); }
void World::sum(std::span<std::uint64_t> values) const { reduce(values, MPI_UINT64_T, MPI_SUM); }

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
  MPI_Bcast(&length, 1, MPI_INT, from, MPI_COMM_WORLD);
  text.resize(length);
  MPI_Bcast(text.data(), length, MPI_CHAR, from, MPI_COMM_WORLD);
  return text;
}

std::vector<std::string> World::gather(const std::string& text) const {
  const int length = static_cast<int>(text.size());
  std::vector<int> lengths(size_), starts(size_);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(starts.back() + lengths.back(), ' ');
  MPI_Allgatherv(text.data(), length, MPI_CHAR, joined.data(), lengths.data(), starts.data(), MPI_CHAR,
                 MPI_COMM_WORLD);
  std::vector<std::string> texts(size_);
  for (int rank = 0; rank < size_; ++rank) texts[rank] = joined.substr(starts[rank], lengths[rank]);
  return texts;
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
  MPI_Abort(MPI_COMM_WORLD, status);
  return error.status();
}

}  // namespace lantern
