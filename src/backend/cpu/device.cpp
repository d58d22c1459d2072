#include "backend/device.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string_view>

#include "base/error.hpp"

namespace lantern {
namespace {

struct Level {
  Target target;
  std::string_view name;
};

/// What this build has and this CPU can run, widest first.
std::vector<Level> usable_levels() {
  std::vector<Level> levels;
#ifdef LANTERN_HAS_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    levels.push_back({Target::avx512, "avx512"});
  }
#endif
#ifdef LANTERN_HAS_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    levels.push_back({Target::avx2, "avx2"});
#endif
  levels.push_back({Target::scalar, "scalar"});
  return levels;
}

class Cpu final : public Device {
 public:
  explicit Cpu(Level level) : level_(level) {}

  Target target() const override { return level_.target; }
  std::string description() const override {
    const int threads = omp_get_max_threads();
    return fmt::format("CPU, {}, {} thread{}", level_.name, threads, threads == 1 ? "" : "s");
  }
  std::size_t free_bytes() const override {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) - bytes_in_use;
  }

  void* allocate(std::size_t bytes, Memory /*memory*/) override {
    constexpr std::size_t huge_page = 2 << 20;
    void* data = nullptr;
    if (posix_memalign(&data, bytes < 2 * huge_page ? 64 : huge_page, bytes) != 0) {
      throw system_error(fmt::format("out of memory: no room for {} more bytes; use more nodes", bytes));
    }
    if (bytes >= 2 * huge_page) madvise(data, bytes, MADV_HUGEPAGE);
      // All threads touch it first, which spreads the pages over their memory banks.
#pragma omp parallel for if (bytes >= 2 * huge_page)
    for (std::size_t at = 0; at < bytes; at += huge_page) {
      std::memset(static_cast<char*>(data) + at, 0xff, std::min(huge_page, bytes - at));
    }
    return data;
  }
  void release(void* data, Memory /*memory*/) noexcept override { std::free(data); }

  void copy(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void zero(void* data, std::size_t bytes) override { std::memset(data, 0, bytes); }
  void wait() override {}

 private:
  Level level_;
};

}  // namespace

std::unique_ptr<Device> open_cpu() {
  const char* wanted = std::getenv("LANTERN_SIMD");
  std::string names;
  for (const Level& level : usable_levels()) {
    if (wanted == nullptr || level.name == wanted) return std::make_unique<Cpu>(level);
    names += fmt::format(" {}", level.name);
  }
  throw input_error(fmt::format("LANTERN_SIMD={} cannot run here; use one of:{}", wanted, names));
}

#ifndef LANTERN_HAS_CUDA
int count_gpus() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (access("/dev/nvidia0", R_OK) != 0 || (visible != nullptr && *visible == '\0')) return 0;
  throw system_error(
      "there is a GPU, but this Lantern was built without CUDA; build it with nvcc on PATH, or use --device "
      "cpu");
}
std::unique_ptr<Device> open_gpu(int /*index*/) { throw system_error("this build of Lantern has no CUDA"); }
#endif

}  // namespace lantern
