#include "transport/matter.hpp"

#include <algorithm>

#include "transport/kind_loops.hpp"
#include "transport/rays/tracer.hpp"

namespace lantern::ordinates {
namespace {

/// Gas that would not absorb its own trapped rays before they are given up leaves its light to the sweep.
constexpr double least_traced_depth = 5;

}  // namespace

Matter::Matter(Domain& domain, const Fields& fields, Enclosure& enclosure, const Options& options)
    : enclosure(enclosure),
      options(options),
      is_linear(exchange_is_linear(domain.problem)),
      opacity_varies(
          domain.problem.radiation->effective_means ||
          (options.equilibrium && !options.step.lags_opacity && fields.opacities.follow_temperature())),
      groups(domain.problem.groups()),
      domain_(domain),
      fields_(fields),
      cells_(domain.box.cells()),
      found_(domain, Classify::findings) {
  Device& device = domain.device;
  const Problem& problem = domain.problem;
  domain.world.together([&] {
    const std::int64_t all = group_count() * cells_;
    media_ = zero_array(domain, Medium::components * group_count());
    for (Buffer<double>* each : {&sink_, &energy_}) *each = zeros(device, all);
    flux_ = zeros(device, 3 * all);
    if (!options.equilibrium) return;
    for (Buffer<double>* each : {&kelvin_, &misfit_}) *each = zeros(device, cells_);
    if ((opacity_varies || options.step.lags_opacity) && !problem.radiation->effective_means)
      face_extinction_ = zero_array(domain, cell_faces * group_count());
    if (group_count() == 1) return;
    for (Buffer<double>* each : {&absorption_, &share_}) *each = zeros(device, all);
    kept_ = zeros(device, cells_);
  });
  if (!options.only_diffusion && !problem.radiation->asymmetry.is_zero())
    forward.emplace(domain, fields, enclosure);
  for (const Axis axis : {axis_r, axis_z}) enclosure.mesh.moves[axis] |= enclosure.may_be_uniform(axis);

  for (int group = 0; group < group_count(); ++group) {
    double* beyond = medium(group).component(Medium::kind) - domain.layout.origin;
    each_index(device, Fill{beyond, static_cast<int>(Kind::solid)}, domain.layout.size);
    each_index(device, MarkSolids{enclosure.mesh, medium(group), fields.solid[0]}, cells_);
  }
  // The fields hold direct and diffuse light together, and it takes the opacities to tell them apart.
  const bool traces = !options.only_diffusion && (!enclosure.is_traced || opacity_changes(problem));
  for (Enclosure::Lighting& own : enclosure.lighting) {
    if (traces) own.direct.reset();
  }
  load_guess();
  find_coefficients(true);
  for (int group = 0; group < group_count(); ++group) {
    if (enclosure.mesh.traps) {
      const double extinction = total(Weigh::extinction, group, group + 1) / enclosure.volume;
      enclosure.lighting[group].traces_gas =
          extinction * rays::longest_ray(problem.grid) > least_traced_depth;
    }
    if (traces) enclosure.trace(group, medium(group));
    enclosure.light_walls(group);
  }
  if (has_direct_light()) {
    load_guess();
    if (is_linear) find_coefficients(true);
    if (options.equilibrium && opacity_varies) unforeseen_ = zeros(device, cells_);
  }
  find_face_extinction();
  for (const Axis axis : {axis_r, axis_z}) {
    if (enclosure.may_be_uniform(axis)) enclosure.mesh.moves[axis] = has_direct_light() || varies_along(axis);
  }
}

bool Matter::has_direct_light() const {
  return std::ranges::any_of(enclosure.lighting, [](const auto& own) { return own.direct.has_value(); });
}

bool Matter::varies_along(Axis axis) {
  for (int group = 0; group < group_count(); ++group)
    each_index(domain_.device, FindVariation{enclosure.mesh, medium(group), axis, found_.data()}, cells_);
  return found_.take()[0] > 0;
}

AllGroups Matter::all_groups() const {
  AllGroups all{fields_.view(),
                enclosure.mesh,
                media_[0],
                forward ? forward->values(0) : nullptr,
                {},
                {},
                energy_.data(),
                flux_.data(),
                kelvin_.data(),
                {sink_.data(), absorption_.data(), share_.data(), kept_.data()},
                options.step};
  for (int group = 0; group < group_count(); ++group) {
    const std::optional<DirectLight>& direct = enclosure.lighting[group].direct;
    if (!direct) continue;
    all.direct[group] = direct->moments[0];
    all.emission_change[group] = direct->emission_change[0];
  }
  return all;
}

GroupView Matter::view(int group) const {
  const Group& own = groups[group];
  return {.mesh = enclosure.mesh,
          .medium = medium(group),
          .wall_sets = enclosure.wall_sets.data(),
          .walls = enclosure.device_walls.data(),
          .wall_light = enclosure.wall_light.data() + group * enclosure.wall_count(),
          .surfaces = own.surfaces.sets.data(),
          .is_mirror = own.surfaces.is_mirror.data(),
          .scattered = own.scattered.data(),
          .face_extinction = face_extinction_[group * cell_faces],
          .skin_loss = skin_loss_[0] != nullptr ? skin_loss_[group] : medium(group).component(Medium::loss),
          .per_path = options.step.per_path};
}

void Matter::load_guess() const {
  each_index(domain_.device, LoadState{all_groups(), fields_.last_change[0]}, cells_);
}

void Matter::find_coefficients(bool keeps_temperature) {
  each_index(domain_.device,
             FindCoefficients{all_groups(), keeps_temperature, misfit_.data(), unforeseen_.data()}, cells_);
  if (forward) forward->add_to_coefficients(all_groups());
  for (int group = 0; group < group_count(); ++group)
    enclosure.exchange(medium(group).values, Medium::kind + 1);
}

Surroundings Matter::surroundings() const {
  return {all_groups(), enclosure.wall_sets.data(), enclosure.device_walls.data(),
          enclosure.wall_light.data(), enclosure.wall_count()};
}

void Matter::find_skin_loss() {
  domain_.world.together([&] { skin_loss_ = zero_array(domain_, group_count()); });
  each_index(domain_.device, FindSkinLoss{surroundings(), options.time, skin_loss_[0]}, cells_);
  enclosure.exchange(skin_loss_[0], group_count());
}

void Matter::find_face_extinction() const {
  if (face_extinction_[0] == nullptr) return;
  each_index(domain_.device, FindFaceExtinction{surroundings(), face_extinction_[0]}, cells_);
  for (int group = 0; group < group_count(); ++group)
    enclosure.exchange(face_extinction_[group * cell_faces], cell_faces);
}

void Matter::follow_light() {
  if (is_linear) {
    for (int group = 0; group < group_count() && sources_follow_light; ++group)
      enclosure.exchange(medium(group).component(Medium::energy), 1);
    return;
  }
  find_coefficients(false);
  if (!opacity_varies) return;
  find_face_extinction();
  if (!has_direct_light()) return;
  for (int group = 0; group < group_count(); ++group) {
    enclosure.trace(group, medium(group));
    enclosure.light_walls(group);
  }
  find_coefficients(true);
  share_direct_light();
}

void Matter::share_direct_light() {
  for (int group = 0; group < group_count(); ++group) {
    Group& own = groups[group];
    const std::optional<DirectLight>& direct = enclosure.lighting[group].direct;
    const bool is_needed = direct && (own.has_opaque || !domain_.problem.solids.empty());
    own.scattered = zeros(domain_.device, is_needed ? own.surfaces.slots : 0);
    if (!is_needed) continue;
    each_index(domain_.device, ShareDirectLight{view(group), direct->moments[0], by_face[0]}, cells_);
    enclosure.exchange(by_face[0], cell_faces);
    each_index(domain_.device, TakeDirectLight{view(group), by_face[0], own.scattered.data()}, cells_);
  }
}

bool Matter::has_misplaced_cell(double slack) {
  for (int group = 0; group < group_count(); ++group) {
    each_index(domain_.device,
               Classify{enclosure.mesh, medium(group), options.only_diffusion, false, slack, found_.data()},
               cells_);
  }
  return found_.take()[Classify::misplaced] > 0;
}

std::vector<SurfaceList> Matter::classify() {
  std::vector<SurfaceList> replaced;
  has_clear = false;
  for (int group = 0; group < group_count(); ++group) {
    Group& own = groups[group];
    each_index(domain_.device,
               Classify{enclosure.mesh, medium(group), options.only_diffusion, true, 1, found_.data()},
               cells_);
    const std::vector<double> found = found_.take();
    own.has_opaque = found[Classify::opaque] > 0;
    own.has_clear = found[Classify::clear] > 0;
    has_clear |= own.has_clear;
    sources_follow_light |= found[Classify::scatters] > 0 || own.has_opaque || !is_linear || forward;

    double* kinds = medium(group).component(Medium::kind);
    enclosure.exchange(kinds, 1);
    domain_.world.together([&] {
      replaced.push_back(std::exchange(own.surfaces, enclosure.surfaces(own.has_opaque ? kinds : nullptr)));
      if ((own.has_opaque || !domain_.problem.solids.empty()) && by_face[0] == nullptr)
        by_face = zero_array(domain_, cell_faces);
    });
  }
  if (options.is_timed() && std::ranges::any_of(groups, &Group::has_opaque)) find_skin_loss();
  share_direct_light();
  return replaced;
}

void Matter::make_cold() const {
  each_index(domain_.device, Fill{kelvin_.data(), coldest}, std::ssize(kelvin_.span()));
}

void Matter::add_energy(double energy) const {
  constexpr double most = 1e-4;
  const double heat = total(Weigh::heat), light = total(Weigh::energy);
  const auto add = [&](const Buffer<double>& held, double own) {
    const double share = std::clamp(energy * own / (square(heat) + square(light)), -most, most);
    Vectors(domain_, std::ssize(held.span())).combine(held.data(), {{1 + share, held.data()}});
  };
  add(kelvin_, heat);
  add(energy_, light);
}

void Matter::store() const {
  const bool changes = opacity_changes(domain_.problem);
  each_index(domain_.device,
             StoreState{all_groups(), fields_.light[0][0], changes ? fields_.free_path[0] : nullptr,
                        changes ? fields_.absorption[0] : nullptr,
                        options.equilibrium ? fields_.gas[0][energy] : nullptr},
             cells_);
  domain_.device.wait();
}

Buffer<double> Matter::weigh(Weigh::Quantity quantity, int first, int last) const {
  Buffer<double> terms(domain_.device, cells_);
  each_index(domain_.device,
             Weigh{all_groups(), quantity, first, last < 0 ? group_count() : last, terms.data()}, cells_);
  return terms;
}

double Matter::total(Weigh::Quantity quantity, int first, int last) const {
  return Vectors(domain_, cells_).sum(weigh(quantity, first, last).data());
}

}  // namespace lantern::ordinates
