// The ranks of a run: sums over them, and agreeing on failure. MPI is called from the main thread only.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace lantern {

/// The exception being handled, as an Error.
Error current_error();

/// An MPI_Comm; see parallel/mpi.hpp.
struct Communicator;

class World {
 public:
  /// Collective. It talks on its own copy of `ranks`, so no message of the caller's can meet one of its own.
  explicit World(const Communicator& ranks);

  /// This rank by itself, for a grid of which every rank keeps a copy.
  static const World& alone();
  /// Collective. The ranks that share this one's memory.
  World node() const;

  const Communicator& communicator() const { return *ranks_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }

  // Collective, in place.
  void sum(std::span<double> values) const;
  void max(std::span<double> values) const;
  /// Modulo 2^64.
  void sum(std::span<std::uint64_t> values) const;
  double sum(double value) const;
  double max(double value) const;
  double min(double value) const;
  std::string broadcast(std::string text, int from = 0) const;
  /// Every rank's text, on every rank.
  std::vector<std::string> gather(const std::string& text) const;
  /// Sends one value to each rank, and returns the one from each.
  std::vector<int> all_to_all(const std::vector<int>& values) const;
  /// The same for so many items in host memory, which lie end to end in the order of the ranks.
  void all_to_all(const void* outbox, const std::vector<int>& leaving, void* inbox,
                  const std::vector<int>& arriving, int item_bytes) const;

  /// Runs `work`, which must not communicate. If it throws on any rank, all throw the lowest such rank's
  /// error.
  void together(const std::function<void()>& work) const;
  /// The same, with only the first rank at work.
  void on_root(const std::function<void()>& work) const {
    together(is_root() ? work : [] {});
  }
  bool any(bool value) const { return max(value ? 1.0 : 0.0) > 0; }

  /// The last call of a rank that has failed. The run prints one message, and every rank ends with one
  /// status: this returns it if all have failed, and otherwise aborts the job, since the others would wait
  /// for ever.
  Status fail(const Error& error) const;

 private:
  World();

  std::shared_ptr<Communicator> ranks_;
  std::shared_ptr<Communicator> failures_;  // for `fail`, so that it cannot match what healthy ranks wait in
  int rank_ = 0, size_ = 1;
};

}  // namespace lantern
