#include "imex/sides.hpp"

#include "state/surfaces.hpp"

namespace lantern {

Sides::Sides(Domain& domain, bool for_light)
    : domain_(domain), for_light_(for_light), groups_(for_light ? domain.problem.groups() : 1) {
  for (const Side side : all_sides) {
    if (!has_side(domain.problem, domain.box, side) || !domain.layout.active[normal_axis(side)]) continue;
    const std::int64_t faces = cells_beside(domain.box, side).cells();
    const auto size = static_cast<std::size_t>(groups_ * faces);
    sides_[side] = {faces,
                    depends_on_time(domain.problem.boundaries[side]),
                    {domain.device, sample(side, 0)},
                    {domain.device, size},
                    {domain.device, size}};
  }
  forget();
}

std::vector<double> Sides::sample(Side side, double time) const {
  return (for_light_ ? light_table : gas_table)(domain_.problem, domain_.box, side, time);
}

void Sides::set_time(double time) {
  if (std::exchange(time_, time) == time || domain_.trouble) return;
  for (const Side side : all_sides) {
    if (!sides_[side].changes) continue;
    try {
      sides_[side].table.upload(sample(side, time));
    } catch (const Error& error) {
      if (error.status() != Status::bad_input) throw;
      domain_.trouble = error.what();
    }
  }
}

SideFaces Sides::faces(Side side, int group) const {
  const OneSide& own = sides_[side];
  if (own.faces == 0) return {};
  return {own.table.data() + own.table.size() / groups_ * group, own.net_flux.data() + own.faces * group,
          own.lost.data() + own.faces * group, own.faces};
}

std::vector<double> Sides::net_flux(Side side, int group) const {
  const std::vector<double> all = sides_[side].net_flux.download();
  return {all.begin() + group * sides_[side].faces, all.begin() + (group + 1) * sides_[side].faces};
}

double Sides::integrate(Buffer<double> OneSide::*values) const {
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

void Sides::forget() {
  for (OneSide& side : sides_) side.lost.zero();
}

}  // namespace lantern
