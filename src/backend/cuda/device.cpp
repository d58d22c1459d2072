#include "backend/device.hpp"

#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backend/cuda/runtime.hpp"
#include "base/error.hpp"

namespace lantern {
namespace {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  throw system_error(fmt::format("CUDA failed to {}: {}", action, cudaGetErrorString(status)));
}

/// Huge pages are pinned five times sooner than those of cudaMallocHost.
void* allocate_pinned(std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t page = bytes < huge_page ? sysconf(_SC_PAGESIZE) : huge_page,
                    pages = (bytes - 1) / page + 1;
  std::unique_ptr<char, decltype(&std::free)> data(static_cast<char*>(std::aligned_alloc(page, pages * page)),
                                                   std::free);
  if (!data) throw std::bad_alloc();
  if (page == huge_page) madvise(data.get(), pages * page, MADV_HUGEPAGE);
#pragma omp parallel for if (page == huge_page)
  for (std::size_t n = 0; n < pages; ++n) std::fill_n(data.get() + n * page, page, 0);
  check(cudaHostRegister(data.get(), pages * page, cudaHostRegisterDefault), "pin host memory");
  return data.release();
}

class Gpu final : public Device {
 public:
  explicit Gpu(int index) {
    check(cudaSetDevice(index), "open the GPU");
    check(cudaGetDeviceProperties(&properties_, index), "describe the GPU");
    int lowest = 0, highest = 0;
    check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "describe the GPU");
    for (const int priority : {lowest, highest}) {
      cudaStream_t created = nullptr;
      check(cudaStreamCreateWithPriority(&created, cudaStreamNonBlocking, priority), "create a stream");
      (streams_[0] ? streams_[1] : streams_[0]).reset(created);
    }
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    event_.reset(event);
  }

  Target target() const override { return Target::cuda; }
  std::string description() const override {
    return fmt::format("{} at PCI {:04x}:{:02x}:{:02x}", static_cast<const char*>(properties_.name),
                       properties_.pciDomainID, properties_.pciBusID, properties_.pciDeviceID);
  }
  std::size_t free_bytes() const override {
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "report its memory");
    return free;
  }

  void* allocate(std::size_t bytes, Memory memory) override {
    if (memory == Memory::host) return allocate_pinned(bytes);
    void* data = nullptr;
    check(cudaMalloc(&data, bytes), "allocate GPU memory (use more ranks or fewer cells)");
    check(cudaMemsetAsync(data, 0xff, bytes, current()), "clear memory");
    wait();
    return data;
  }
  void release(void* data, Memory memory) noexcept override {
    if (memory == Memory::device) return void(cudaFree(data));
    cudaHostUnregister(data);
    std::free(data);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, current()), "copy memory");
  }
  void zero(void* data, std::size_t bytes) override {
    check(cudaMemsetAsync(data, 0, bytes, current()), "clear memory");
  }
  void wait() override { check(cudaStreamSynchronize(current()), "finish its work"); }
  void follow(Stream other) override {
    check(cudaEventRecord(event_.get(), streams_[static_cast<int>(other)].get()), "record an event");
    check(cudaStreamWaitEvent(current(), event_.get(), 0), "order two streams");
  }

  void begin_range(const char* name) override { nvtxRangePushA(name); }
  void end_range() override { nvtxRangePop(); }

  cudaStream_t current() const { return streams_[static_cast<int>(stream)].get(); }
  int multiprocessors() const { return properties_.multiProcessorCount; }
  int shared_bytes() const { return static_cast<int>(properties_.sharedMemPerBlockOptin); }

 private:
  struct Destroy {
    void operator()(cudaStream_t handle) const { cudaStreamDestroy(handle); }
    void operator()(cudaEvent_t handle) const { cudaEventDestroy(handle); }
  };

  cudaDeviceProp properties_{};
  std::array<std::unique_ptr<CUstream_st, Destroy>, 2> streams_;
  std::unique_ptr<CUevent_st, Destroy> event_;
};

}  // namespace

int count_gpus() {
  int count = 0, driver = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice || status == cudaErrorStubLibrary) return 0;
  // CUDA gives the same error for an old driver, which is a fault, and for none, where the version reads
  // zero.
  if (status == cudaErrorInsufficientDriver && cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
    return 0;
  check(status, "find the GPUs (use --device cpu to run without them)");
  return count;
}

std::unique_ptr<Device> open_gpu(int index) { return std::make_unique<Gpu>(index); }

namespace cuda {

cudaStream_t current_stream(const Device& device) { return static_cast<const Gpu&>(device).current(); }
int multiprocessors(const Device& device) { return static_cast<const Gpu&>(device).multiprocessors(); }
int shared_bytes(const Device& device) { return static_cast<const Gpu&>(device).shared_bytes(); }

void check_launch(Device& device) {
  check(cudaGetLastError(), "launch a kernel");
  if (device.synchronous) check(cudaDeviceSynchronize(), "run a kernel");
}

}  // namespace cuda
}  // namespace lantern
