// Messages of device memory between pairs of ranks, for pipelines: a sender does not wait.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "backend/device.hpp"
#include "parallel/world.hpp"

namespace lantern {

class Mail {
 public:
  /// Who a message is to or from. Both ranks must give it the same number, and no other in flight between
  /// them.
  struct Address {
    int peer = -1;
    std::int64_t number = 0;

    explicit operator bool() const { return peer >= 0; }
  };

  /// See `sends_from_device`.
  Mail(const World& world, Device& device, bool from_device);
  ~Mail();

  /// Buffers are reused, so their contents are arbitrary.
  Buffer<double> take(std::size_t size);
  void give_back(Buffer<double> buffer);

  /// Sends the first `count` values once the device has written them, and then takes the buffer back.
  /// `is_awaited` promises that the peer will expect it without waiting for anything later from this rank.
  void send(Buffer<double> buffer, std::size_t count, const Address& to, bool is_awaited = true);
  /// The values are there after the next `receive`.
  void expect(double* values, std::size_t count, const Address& from);
  /// Also sees awaited messages off, since MPI may move them only while their sender is in one of its calls.
  void receive();
  /// Waits until all that was sent has gone.
  void finish();

 private:
  struct Messages;

  Buffer<double> take(std::size_t size, Memory memory);
  void retire(bool all);

  const World& world_;
  Device& device_;
  bool staged_;
  std::multimap<std::size_t, Buffer<double>> spare_, spare_on_host_;
  std::unique_ptr<Messages> messages_;
};

}  // namespace lantern
