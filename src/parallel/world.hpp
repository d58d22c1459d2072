// The ranks of a run: sums over them, and agreeing on failure. MPI is called from the main thread only.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace lantern {

class World {
 public:
  /// Starts MPI, and limits OpenMP to this rank's share of the node's cores. One per process.
  World();
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  int rank() const { return rank_; }
  int size() const { return size_; }
  int node_rank() const { return node_rank_; }
  bool is_root() const { return rank_ == 0; }

  // Collective, in place.
  void sum(std::span<double> values) const;
  void max(std::span<double> values) const;
  double sum(double value) const;
  double max(double value) const;
  double min(double value) const;
  std::string broadcast(std::string text, int from = 0) const;
  /// Every rank's text, on every rank.
  std::vector<std::string> gather(const std::string& text) const;

  /// Runs `work`, which must not communicate. If it throws on any rank, all throw the lowest such rank's error.
  void together(const std::function<void()>& work) const;

 private:
  int rank_ = 0, size_ = 1, node_rank_ = 0;
};

}  // namespace lantern
