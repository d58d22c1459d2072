// Gives each rank its device.
#pragma once

#include <memory>
#include <string>

#include "backend/device.hpp"
#include "parallel/world.hpp"

namespace lantern {

enum class DeviceChoice { automatic, cuda, cpu };

struct Binding {
  std::unique_ptr<Device> device;
  std::string map;  // which rank runs where, for the log
  int gpus = 0;     // different cards, over all ranks
};

/// Call it before MPI starts: UCX and PSM2 choose their network card by the GPU that is current then. It
/// leaves any error for `bind_device` to report.
void select_gpu_early(DeviceChoice choice);

/// Collective. Throws on all ranks if a GPU is unusable, or if only some ranks have one.
Binding bind_device(const World& world, DeviceChoice choice);

/// Whether the MPI library that is running takes device memory, as it is now set up.
bool mpi_is_cuda_aware();

}  // namespace lantern
