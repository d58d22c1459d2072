// The loops of launch.hpp on CPU threads.
#pragma once

#include "backend/cpu/stencil.hpp"

namespace lantern {
namespace LANTERN_TARGET {

template <class Kernel>
void run(EachCell /*loop*/, const Kernel& shared, const Box& box) {
  const bool along_r = !shared.layout().active[axis_z];
  const int rows = along_r ? 1 : box.size(axis_r), length = box.size(along_r ? axis_r : axis_z);
#pragma omp parallel if (box.cells() > threaded_cells)
  {
    const Kernel kernel = shared;
    ThreadScope<Kernel> scope(shared);
    Tally<Real> tally;
#pragma omp for collapse(2) schedule(static) nowait
    for (int theta = box.begin[axis_theta]; theta < box.end[axis_theta]; ++theta) {
      for (int r = box.begin[axis_r]; r < box.begin[axis_r] + rows; ++r) {
        const Row row{Cell::in(kernel.layout(), r, box.begin[axis_z], theta), length, along_r};
        for (int i = 0; i < length; i += lane_count) kernel(row[i], tally);
      }
    }
    scope.tally = tally;
  }
}

template <int phase, class Kernel>
void run_phases(const Kernel& kernel, const Row& row, Tally<Real>& tally) {
  for (int item = 0; item < kernel.items(row.first.r, phase); ++item) {
    for (int i = 0; i < row.length; i += lane_count) kernel.template phase<phase>(row[i], item, tally);
  }
  if constexpr (phase + 1 < Kernel::phases) run_phases<phase + 1>(kernel, row, tally);
}

template <class Kernel>
void run(EachRing /*loop*/, const Kernel& kernel, const Box& box) {
  constexpr int piece = 64;
#pragma omp parallel if (box.cells() > threaded_cells)
  {
    ThreadScope<Kernel> scope(kernel);
#pragma omp for collapse(2) schedule(dynamic) nowait
    for (int r = box.begin[axis_r]; r < box.end[axis_r]; ++r) {
      for (int z = box.begin[axis_z]; z < box.end[axis_z]; z += piece) {
        run_phases<0>(kernel,
                      {Cell::in(kernel.layout(), r, z, 0), std::min(piece, box.end[axis_z] - z), false},
                      scope.tally);
      }
    }
  }
}

}  // namespace LANTERN_TARGET

template <Target target, class Kernel>
void each_index_on(Device& /*device*/, const Kernel& kernel, std::int64_t count) {
#pragma omp parallel for schedule(guided, 64) if (count > 256)
  for (std::int64_t i = 0; i < count; ++i) {
    if constexpr (requires { kernel.foresee(i); }) kernel.foresee(std::min(i + 8, count - 1));
    kernel(i);
  }
}

template <Target target, class Kernel>
void launch_on(Device& /*device*/, const Kernel& kernel, const Box& box) {
  if (!kernel.monitor.stopped()) LANTERN_TARGET::run(typename Kernel::Loop{}, kernel, box);
}

}  // namespace lantern
