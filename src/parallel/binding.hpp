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
};

/// Collective. Throws on all ranks if a GPU is unusable, or if only some ranks have one.
Binding bind_device(const World& world, DeviceChoice choice);

}  // namespace lantern
