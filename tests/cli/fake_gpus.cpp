// Stand-ins for the cards that CUDA_VISIBLE_DEVICES names. They compute on the CPU, and say when they are
// opened.
#include <fmt/core.h>
#include <mpi.h>

#include <cstdlib>
#include <sstream>

#include "backend/device.hpp"

namespace lantern {
namespace {

std::vector<std::string> visible_cards() {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream names(list != nullptr ? list : "");
  std::vector<std::string> cards;
  for (std::string name; std::getline(names, name, ',');) cards.push_back(name);
  return cards;
}

class FakeGpu final : public Device {
 public:
  explicit FakeGpu(std::string card) : card_(std::move(card)) {}

  Target target() const override { return cpu_->target(); }
  std::string description() const override { return "fake GPU " + card_; }
  std::size_t free_bytes() const override { return cpu_->free_bytes(); }
  void* allocate(std::size_t bytes, Memory memory) override { return cpu_->allocate(bytes, memory); }
  void release(void* data, Memory memory) noexcept override { cpu_->release(data, memory); }
  void copy(void* to, const void* from, std::size_t bytes) override { cpu_->copy(to, from, bytes); }
  void zero(void* data, std::size_t bytes) override { cpu_->zero(data, bytes); }
  void wait() override {}

 private:
  std::string card_;
  std::unique_ptr<Device> cpu_ = open_cpu();
};

}  // namespace

int count_fake_gpus() __asm__("__wrap__ZN7lantern10count_gpusEv");
std::unique_ptr<Device> open_fake_gpu(int index) __asm__("__wrap__ZN7lantern8open_gpuEi");

int count_fake_gpus() { return static_cast<int>(visible_cards().size()); }

std::unique_ptr<Device> open_fake_gpu(int index) {
  int started = 0;
  MPI_Initialized(&started);
  fmt::print(stderr, "opened card {} of {} {} MPI_Init\n", visible_cards().at(index), count_fake_gpus(),
             started != 0 ? "after" : "before");
  return std::make_unique<FakeGpu>(visible_cards().at(index));
}

}  // namespace lantern
