// One rank's part of a grid, on its device.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "backend/device.hpp"
#include "grid/decomposition.hpp"
#include "grid/geometry.hpp"
#include "parallel/world.hpp"
#include "problem/problem.hpp"

namespace lantern {

/// Which axes have ghosts and fluxes.
Layout layout_of(const Problem& problem, const Box& box);

/// Components in a layout, ghosts and all.
class Array {
 public:
  Array() = default;
  Array(Device& device, const Layout& layout, int components)
      : buffer_(device, components * layout.size), origin_(layout.origin), spacing_(layout.size) {}

  /// A component's cell (0, 0, 0); null if there is no array.
  double* operator[](int component) const {
    return buffer_.size() ? buffer_.data() + origin_ + component * spacing_ : nullptr;
  }
  int components() const { return static_cast<int>(buffer_.size() / spacing_); }

 private:
  Buffer<double> buffer_;
  std::int64_t origin_ = 0, spacing_ = 1;
};

struct Domain {
  Domain(const Problem& whole, const Decomposition& ranks, const World& all, Device& own);

  Array array(int components) const { return {device, layout, components}; }
  /// Copies dense host components over a local box into an array's, from `first` on.
  void upload(std::span<const double> values, const Box& part, double* first);

  const Problem& problem;
  const Decomposition& split;
  const World& world;
  Device& device;
  const Box box;  // global
  const Layout layout;
  const Buffer<double> metric;
  const Geometry geometry;

  double halo_seconds = 0, reduction_seconds = 0;
  /// What went wrong on this rank's host in mid-step; the ranks hear of it when they next check the stop
  /// flag.
  std::optional<std::string> trouble;
  Buffer<double> staging;  // of `upload`
};

}  // namespace lantern
