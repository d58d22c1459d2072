// The ranks of a run: sums over them, and agreeing on failure. MPI is called from the main thread only.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace lantern {

/// The exception being handled, as an Error.
Error current_error();

class World {
 public:
  /// Starts MPI, and limits OpenMP to this rank's share of the node's cores. One per process.
  World();
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  /// This rank by itself, for a grid of which every rank keeps a copy. It has no collective calls.
  static const World& alone();

  int rank() const { return rank_; }
  int size() const { return size_; }
  int node_rank() const { return node_rank_; }
  int node_size() const { return node_size_; }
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

  /// Runs `work`, which must not communicate. If it throws on any rank, all throw the lowest such rank's
  /// error.
  void together(const std::function<void()>& work) const;

  /// The last call of a rank that has failed. The run prints one message, and every rank ends with one
  /// status: this returns it if all have failed, and otherwise aborts the job, since the others would wait
  /// for ever.
  Status fail(const Error& error) const;

 private:
  struct Alone {};
  explicit World(Alone /*tag*/) : is_alone_(true) {}

  int rank_ = 0, size_ = 1, node_rank_ = 0, node_size_ = 1;
  bool is_alone_ = false;
};

}  // namespace lantern
