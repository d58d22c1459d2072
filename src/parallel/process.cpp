#include "parallel/process.hpp"

#include <mpi.h>
#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>

namespace lantern {
namespace {

/// Alone, Open MPI would spend up to a second on a daemon and a search for networks.
void skip_networks_if_alone() {
  for (const char* launcher : {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"}) {
    if (std::getenv(launcher) != nullptr) return;
  }
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  // Such processes would all share one folder, which the first to end removes under the others.
  setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self", 0);
}

/// 1 for each core that this rank may use.
std::vector<double> usable_cores() {
  std::vector<double> usable(CPU_SETSIZE);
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

}  // namespace

MpiSession::MpiSession() {
  skip_networks_if_alone();
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
}

MpiSession::~MpiSession() { MPI_Finalize(); }

// A core that n ranks may use counts as 1/n for each.
void share_cores(const World& world) {
  const std::vector<double> mine = usable_cores();
  std::vector<double> users = mine;
  world.node().sum(users);
  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) share += mine[core] / std::max(users[core], 1.0);
  if (std::getenv("OMP_NUM_THREADS") == nullptr)
    omp_set_num_threads(std::max(1, static_cast<int>(share + 1e-6)));
}

}  // namespace lantern
