#include "imex/sides.hpp"

#include "base/threads.hpp"
#include "state/surfaces.hpp"

namespace lantern {

template <class System>
Sides<System>::Sides(Domain& domain, int groups) : domain_(domain) {
  for (const Side side : all_sides) {
    const bool is_axis = side == r_min && domain.problem.grid.has_axis() && domain.box.begin[axis_r] == 0;
    if (!(is_axis || has_side(domain.problem, domain.box, side)) || !domain.layout.active[normal_axis(side)])
      continue;
    OneSide& own = sides_[side];
    own.faces = cells_beside(domain.box, side).cells();
    const auto size = static_cast<std::size_t>(groups * own.faces);
    own.flux = {domain.device, System::side_flux_count * size + overrun};
    if (is_axis) continue;
    own.changes = depends_on_time(domain.problem.boundaries[side]);
    own.sampled = is_axisymmetric(domain.problem, side) ? domain.box.with(axis_theta, 0, 1) : domain.box;
    if (passes_gas(domain.problem, side)) own.relaxation = relaxation_of(domain.problem, side);
    own.given = {domain.device, static_cast<std::size_t>(groups * cells_beside(own.sampled, side).cells())};
    own.staged = {domain.device, own.given.size(), lantern::Memory::host};
    sample(side, 0);
    if (!own.changes) own.staged = {};
    own.net_flux = {domain.device, size};
    own.lost = {domain.device, size};
    own.lost.zero();
    if (std::is_same_v<System, LightSystem> || !passes_gas(domain.problem, side)) continue;
    for (Buffer<double>& memory : own.memory) {
      memory = {domain.device, size};
      memory.zero();
    }
  }
}

/// Each thread takes a wedge.
template <class System>
void Sides<System>::sample(Side side, double time) {
  OneSide& own = sides_[side];
  const Box all = cells_beside(own.sampled, side);
  const int length = all.size(tangent_axis(side));
  const int wedges =
      std::min({static_cast<int>(all.cells() / 4096) + 1, omp_get_max_threads(), all.size(axis_theta)});
  each_item(wedges, all.cells(), [&](std::size_t n) {
    const Box wedge = all.part(axis_theta, wedges, static_cast<int>(n));
    std::vector<FaceOf<System>> faces;
    if constexpr (std::is_same_v<System, LightSystem>) {
      faces = light_faces(domain_.problem, wedge, side, time);
    } else {
      faces = gas_faces(domain_.problem, wedge, side, time);
      for (GasFace& face : faces) face.relaxation = own.relaxation;
    }
    auto* to = own.staged.data() + std::int64_t{length} * wedge.relative_to(all).begin[axis_theta];
    for (auto group = faces.begin(); group != faces.end(); group += wedge.cells(), to += all.cells())
      std::copy_n(group, wedge.cells(), to);
  });
  own.given.upload(own.staged.span());
}

template <class System>
void Sides<System>::set_time(double time) {
  if (std::exchange(time_, time) == time || domain_.trouble) return;
  for (const Side side : all_sides) {
    if (!sides_[side].changes) continue;
    try {
      sample(side, time);
    } catch (const Error& error) {
      if (error.status() != Status::bad_input) throw;
      domain_.trouble = error.what();
    }
  }
}

template <class System>
SideFaces<System> Sides<System>::faces(Side side, int group) const {
  const OneSide& own = sides_[side];
  if (own.faces == 0) return {};
  const std::int64_t first = own.faces * group;
  const SideFlux flux{.face = is_upper(side) ? domain_.layout.cells[normal_axis(side)] : 0,
                      .spacing = static_cast<int>(own.faces),
                      .values = own.flux.data() + System::side_flux_count * first};
  if (own.given.size() == 0) return {.faces = own.faces, .flux = flux};
  const auto distinct = static_cast<int>(cells_beside(own.sampled, side).cells());
  SideFaces<System> result{own.faces,
                           own.given.data() + std::int64_t{distinct} * group,
                           distinct,
                           flux,
                           own.net_flux.data() + first,
                           own.lost.data() + first};
  for (int n = 0; n < memory_count; ++n) result.memory[n] = own.memory[n].data();
  return result;
}

template <class System>
std::vector<double> Sides<System>::net_flux(Side side, int group) const {
  const std::vector<double> all = sides_[side].net_flux.download();
  if (all.empty()) return {};
  return {all.begin() + group * sides_[side].faces, all.begin() + (group + 1) * sides_[side].faces};
}

template <class System>
double Sides<System>::integrate(Buffer<double> OneSide::*values) const {
  long double total = 0;
  for (const Side side : all_sides) {
    const Axis along = tangent_axis(side);
    const std::vector<double> all = (sides_[side].*values).download();
    const int length = domain_.box.size(along);
    for (int i = 0; i < length && !all.empty(); ++i) {
      double sum = 0;
      for (std::size_t face = i; face < all.size(); face += length) sum += all[face];
      total += sum * domain_.problem.grid.side_area(side, domain_.box.begin[along] + i);
    }
  }
  return static_cast<double>(total);
}

template class Sides<LightSystem>;
template class Sides<GasSystem>;

}  // namespace lantern
