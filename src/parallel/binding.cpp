#include "parallel/binding.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <set>

namespace lantern {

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
  const int turn = world.node().rank();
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
  const std::size_t cards = std::set(places.begin(), places.end()).size();
  if (gpus > 0 && cards < places.size()) {
    binding.map += fmt::format("\n{} ranks share {} GPU{}; one rank per GPU is faster", places.size(), cards,
                               cards == 1 ? "" : "s");
  }
  return binding;
}

}  // namespace lantern
