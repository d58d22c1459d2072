// Where the state lives and kernels run: one GPU, or this rank's CPU cores.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace lantern {

/// What a kernel was compiled for.
enum class Target { scalar, avx2, avx512, cuda };
enum class Memory { device, host };  // host memory is pinned where that speeds up copies
/// Work on one stream runs in order. The side stream carries halos past the main one's interior update.
enum class Stream { main, side };
/// Of the next launch to those before it on its stream; see Independent.
enum class Order { after, first_independent, independent };

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual Target target() const = 0;
  /// Model and identity: equal on ranks of one node that share a card.
  virtual std::string description() const = 0;
  virtual std::size_t free_bytes() const = 0;
  bool is_gpu() const { return target() == Target::cuda; }

  /// Filled with NaN bits, so that reading what nothing wrote shows. Throws a system error if there is no
  /// room.
  virtual void* allocate(std::size_t bytes, Memory memory) = 0;
  virtual void release(void* data, Memory memory) noexcept = 0;

  // These, and launches, queue on the current stream.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void zero(void* data, std::size_t bytes) = 0;
  /// Blocks the host until the current stream is idle.
  virtual void wait() = 0;
  /// Makes the current stream wait for what has been queued on `other` so far.
  virtual void follow(Stream /*other*/) {}

  /// Marks a range for profilers.
  virtual void begin_range(const char* /*name*/) {}
  virtual void end_range() {}

  Stream stream = Stream::main;
  Order order = Order::after;
  bool synchronous = false;      // wait after every launch
  std::size_t bytes_in_use = 0;  // of Memory::device
};

/// The widest instruction set that this CPU has, or the one that LANTERN_SIMD names.
std::unique_ptr<Device> open_cpu();
/// 0 only where there is no GPU at all; throws a system error if one is there but unusable.
int count_gpus();
std::unique_ptr<Device> open_gpu(int index);

/// Names its own lifetime on a profiler's timeline.
class ProfilerRange {
 public:
  ProfilerRange(Device& device, const char* name) : device_(device) { device.begin_range(name); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() { device_.end_range(); }

 private:
  Device& device_;
};

/// The launches in its lifetime, all on one stream, touch nothing that another of them writes. From Hopper on
/// they overlap.
class Independent {
 public:
  explicit Independent(Device& device) : device_(device), is_outermost_(device.order == Order::after) {
    if (is_outermost_) device.order = Order::first_independent;
  }
  Independent(const Independent&) = delete;
  Independent& operator=(const Independent&) = delete;
  ~Independent() {
    if (is_outermost_) device_.order = Order::after;
  }

 private:
  Device& device_;
  bool is_outermost_;
};

/// An array that frees itself.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, std::size_t size, Memory memory = Memory::device)
      : data_(size ? static_cast<T*>(device.allocate(size * sizeof(T), memory)) : nullptr,
              Release{&device, memory, size}) {
    if (memory == Memory::device) device.bytes_in_use += size * sizeof(T);
  }
  Buffer(Device& device, const std::vector<T>& values) : Buffer(device, values.size()) { upload(values); }

  T* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? data_.get_deleter().size : 0; }
  std::span<T> span() const { return {data(), size()}; }

  void zero() {
    if (data_) device().zero(data(), size() * sizeof(T));
  }
  void upload(std::span<const T> values) {
    if (values.empty()) return;
    device().copy(data(), values.data(), values.size_bytes());
    device().wait();
  }
  std::vector<T> download() const {
    std::vector<T> values(size());
    if (values.empty()) return values;
    device().copy(values.data(), data(), size() * sizeof(T));
    device().wait();
    return values;
  }

 private:
  struct Release {
    Device* device;
    Memory memory;
    std::size_t size;

    void operator()(T* data) const {
      if (memory == Memory::device) device->bytes_in_use -= size * sizeof(T);
      device->release(data, memory);
    }
  };

  Device& device() const { return *data_.get_deleter().device; }

  std::unique_ptr<T, Release> data_{nullptr, Release{}};
};

}  // namespace lantern
