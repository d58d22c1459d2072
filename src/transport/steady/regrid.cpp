#include "transport/steady/regrid.hpp"

#include <algorithm>

#include "state/sampling.hpp"

namespace lantern {

Regrid::Regrid(Domain& from, Domain& to) : from_(from), to_(to), layout_(from.layout) {
  const Grid &source = from.problem.grid, &target = to.problem.grid;
  const auto taps = [&](const Box& box, int axis) {
    if (target.box().cells() < source.box().cells()) return average(source, target, box, axis);
    return interpolate(source, target, box, axis, from.problem.periodic(static_cast<Axis>(axis)));
  };
  // By rank of the source's world. A grid that is not split is the same on all of them.
  std::vector<Box> reads(from.world.size());
  bool at_hand = true;
  for (int rank = 0; rank < from.world.size(); ++rank) {
    const Box box = to.world.size() > 1 && from.world.size() > 1 ? to.split.box(rank) : to.box;
    for (int axis = 0; axis < 3; ++axis) {
      const Taps own = taps(box, axis);
      reads[rank] = reads[rank].with(axis, std::ranges::min(own.first), own.end());
    }
    at_hand = at_hand && reads[rank].overlap(from.split.box(rank)).cells() == reads[rank].cells();
  }

  const Box held = at_hand ? from.box : reads[from.world.rank()];
  if (!at_hand) {
    const int components = Light::count * from.problem.groups();
    layout_ = Layout::dense(held.sizes());
    fetched_ = Array(from.device, layout_, components);
    fetch_.emplace(from.world, from.device,
                   Transfer::Pattern{source.box().end, [&](int rank) { return from.split.box(rank); },
                                     [&](int rank) {
                                       return std::vector{Need{reads[rank], {}}};
                                     }},
                   components, sends_from_device(from.device, from.problem.parallel.gpu_aware_mpi));
  }
  for (int axis = 0; axis < 3; ++axis) {
    Taps own = taps(to.box, axis);
    for (int& cell : own.first) cell -= held.begin[axis];
    first_[axis] = {to.device, own.first};
    starts_[axis] = {to.device, own.starts};
    weights_[axis] = {to.device, own.weights};
  }
}

void Regrid::operator()(double* from, double* to, int components, Resample::Use use) const {
  if (fetch_) fetch_->run({{from, from_.layout, fetched_[0], layout_, components}}, from_.halo_seconds);
  Resample kernel{layout_, to_.layout, {},  fetch_ ? fetched_[0] : from,
                  to,      components, use, light_of(to_.problem)};
  for (int axis = 0; axis < 3; ++axis)
    kernel.taps[axis] = {first_[axis].data(), starts_[axis].data(), weights_[axis].data()};
  each_index(to_.device, kernel, to_.box.cells());
}

}  // namespace lantern
