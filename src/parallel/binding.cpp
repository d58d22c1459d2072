#include "parallel/binding.hpp"

#include <fmt/core.h>
#include <mpi.h>
#include <unistd.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <set>

namespace lantern {

namespace {

/// This rank's number within its node. Slurm's comes last, since ranks that mpirun starts inherit a stale
/// one.
std::optional<int> launcher_local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    const char* text = std::getenv(name);
    int rank = -1;
    if (text != nullptr) std::from_chars(text, text + std::string_view(text).size(), rank);
    if (rank >= 0) return rank;
  }
  return std::nullopt;
}

/// The launcher's numbers, as long as no two ranks of the node have the same.
int local_rank(const World& world) {
  const World node = world.node();
  const int given = launcher_local_rank().value_or(node.rank());
  const auto all = node.gather(std::to_string(given));
  return std::set(all.begin(), all.end()).size() == all.size() ? given : node.rank();
}

/// Whether the library has a switch of that name, and it is off.
[[maybe_unused]] bool is_switched_off(const char* name) {
  int threading = 0, index = 0, count = 0;
  if (MPI_T_init_thread(MPI_THREAD_FUNNELED, &threading) != MPI_SUCCESS) return false;
  std::int64_t value = 0;  // wide enough for a bool or an int
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  const bool found = MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
                     MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS;
  if (found) {
    MPI_T_cvar_read(handle, &value);
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return found && value == 0;
}

}  // namespace

bool mpi_is_cuda_aware() {
#ifdef MPIX_CUDA_AWARE_SUPPORT
  // Open MPI 4 answers the query by how it was built, whatever the switch says.
  static const bool aware = MPIX_Query_cuda_support() == 1 && !is_switched_off("opal_cuda_support");
  return aware;
#else
  return false;
#endif
}

// The card stays current after its Device has gone.
void select_gpu_early(DeviceChoice choice) {
  try {
    const int gpus = choice == DeviceChoice::cpu ? 0 : count_gpus();
    if (gpus > 0) open_gpu(launcher_local_rank().value_or(0) % gpus);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

Binding bind_device(const World& world, DeviceChoice choice) {
  int gpus = 0;
  world.together([&] {
    if (choice != DeviceChoice::cpu) gpus = count_gpus();
    if (choice == DeviceChoice::cuda && gpus == 0) {
      throw system_error(
          "--device cuda: this build of Lantern finds no GPU; use --device cpu, or a GPU node");
    }
  });
  if (world.min(gpus) == 0 && world.max(gpus) > 0) {
    throw system_error("only some ranks have a GPU; ask for GPUs on every node, or use --device cpu");
  }

  // A rank that sees only its own card takes index 0, and one that sees the node's cards takes its turn.
  Binding binding;
  const int turn = local_rank(world);
  world.together([&] { binding.device = gpus > 0 ? open_gpu(turn % gpus) : open_cpu(); });

  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const auto places = world.gather(fmt::format("{}: {}", host.data(), binding.device->description()));
  for (std::size_t first = 0, last = 0; first < places.size(); first = ++last) {
    while (last + 1 < places.size() && places[last + 1] == places[first]) ++last;
    binding.map += (first == 0 ? "" : "\n") +
                   (first == last ? fmt::format("rank {}", first) : fmt::format("ranks {}-{}", first, last)) +
                   " on " + places[first];
  }
  if (gpus == 0) return binding;
  binding.gpus = static_cast<int>(std::set(places.begin(), places.end()).size());
  if (binding.gpus < world.size()) {
    binding.map += fmt::format("\n{} ranks share {} GPU{}; one rank per GPU is faster", world.size(),
                               binding.gpus, binding.gpus == 1 ? "" : "s");
  }
  if (world.size() > 1)
    binding.map += mpi_is_cuda_aware() ? "\nMPI is CUDA-aware" : "\nMPI is not CUDA-aware";
  return binding;
}

}  // namespace lantern
