#include "transport/iteration.hpp"

#include <algorithm>

#include "backend/box_copy.hpp"

namespace lantern::ordinates {
namespace {

/// Round-off leaves a residual of a few times 1e-16 of the traffic. Less power than this share of it counts
/// as this much, so that a box in which next to nothing flows can converge.
constexpr double least_power = 1e-6;
/// The diffusion solve need only be somewhat better than diffusion is as a model.
constexpr double diffusion_tolerance = 1e-2, opaque_tolerance = 1e-4;
/// Where walls reflect less than this and nothing scatters, the plain iteration is as quick.
constexpr double slow_reflectivity = 0.5;

template <class T>
Buffer<T> zeros(Device& device, std::int64_t size) {
  Buffer<T> buffer(device, size);
  buffer.zero();
  return buffer;
}

Array zero_array(const Domain& domain, int components) {
  Array array = domain.array(components);
  domain.device.zero(array[0] - domain.layout.origin, components * domain.layout.size * sizeof(double));
  return array;
}

bool opacity_follows_light(const Problem& problem) {
  const auto varies = [](const Opacity& law) {
    return law.model > OpacityModel::power_law || law.temperature_exponent != 0;
  };
  const RadiationSettings& radiation = *problem.radiation;
  return radiation.effective_means || varies(radiation.absorption) || varies(radiation.scattering);
}

/// Eddington's closure sees the light outside a fixed side through Marshak's condition.
void open_fixed_faces(SideLight& sides) {
  for (const Side side : all_sides) {
    for (LightFace& face : sides[side]) {
      if (face.rule != FaceRule::fixed) continue;
      const double outwards = (is_upper(side) ? 1 : -1) * face.outside[0][along_r + int{normal_axis(side)}];
      face.wall.black_body += face.outside[0][amount] * (1 - 2 * outwards) / face.wall.emissivity;
    }
  }
}

}  // namespace

Iteration::Iteration(Domain& domain, const Fields& fields, const Options& options)
    : enclosure(domain, options.time),
      domain_(domain),
      fields_(fields),
      options_(options),
      cells_(domain.box.cells()),
      dense_(Layout::dense(domain.layout.cells)),
      by_cell_(domain, cells_),
      by_wall_(domain, enclosure.wall_count()),
      groups_(domain.problem.groups()) {
  Device& device = domain.device;
  domain.world.together([&] {
    media_ = zero_array(domain, Medium::components * group_count());
    kelvin_ = zeros<double>(device, options.equilibrium ? cells_ : 0);
    for (Buffer<double>* each : {&sink_, &energy_}) *each = zeros<double>(device, group_count() * cells_);
    for (Buffer<double>* each : {&misfit_, &missing_, &unbalanced_, &traffic_}) *each = by_cell_.zeros();
    flux_ = zeros<double>(device, 3 * group_count() * cells_);
    if (options.equilibrium && group_count() > 1 && options.step.per_path == 0) {
      spectrum_ = zeros<double>(device, group_count() * cells_);
      grey_ = by_cell_.zeros();
      grey_diffusion_.emplace(domain, dense_);
    }
    wall_power_ = by_wall_.zeros();
    brightest_ = Buffer<double>(device, 1);
  });
  if (!options.only_diffusion && !domain.problem.radiation->asymmetry.is_zero()) {
    forward_.emplace(domain, fields, enclosure);
    follows_light_ = true;
  }
  for (int group = 0; group < group_count(); ++group)
    enclosure.mark_solids(fields.solid[0], media_[group * Medium::components + Medium::kind]);
  each_index(device, LoadState{all_groups()}, cells_);
  find_coefficients(true);
  trace_direct();
  const Problem& problem = domain.problem;
  if (options.step.per_path > 0 && opacity_follows_light(problem) && !problem.radiation->effective_means)
    domain.world.together([&] { face_extinction_ = zero_array(domain, cell_faces * group_count()); });
  each_index(device, LoadState{all_groups()}, cells_);
  find_coefficients(true);
  find_uniform_axes();
  if (!reclassify(true)) list_surfaces();
}

/// Between mirrors, light carries nothing along an axis on which nothing varies, and need not be sent round.
void Iteration::find_uniform_axes() {
  for (const Axis axis : {axis_r, axis_z}) {
    if (!enclosure.may_be_uniform(axis)) continue;
    brightest_.zero();
    bool varies = false;
    for (int group = 0; group < group_count(); ++group) {
      each_index(domain_.device, FindVariation{enclosure.mesh, medium(group), axis, brightest_.data()},
                 cells_);
      varies = enclosure.varies_along(axis, groups_[group].sides) || varies || groups_[group].direct;
    }
    if (domain_.world.max(brightest_.download()[0]) == 0 && !varies) enclosure.make_uniform(axis);
  }
}

double Iteration::free_path(int group, double walls) {
  each_index(domain_.device, WeighFreePath{enclosure.mesh, medium(group), walls, missing_.data()}, cells_);
  return by_cell_.sum(missing_.data()) / enclosure.volume;
}

double Iteration::mean_free_path() {
  double sum = 0;
  for (int group = 0; group < group_count(); ++group) sum += free_path(group, 1 / enclosure.mesh.chord);
  return sum / group_count();
}

/// A sweep takes light once round a loop of mirrors, so thin gas in a short loop needs many.
void Iteration::count_passes() {
  constexpr double free_paths = 4, most_passes = 200;
  for (int group = 0; group < group_count() && enclosure.loop_length() < huge; ++group) {
    const double walls = enclosure.wall_area > 0 ? 1 / enclosure.mesh.chord : 0;
    const double path = free_path(group, walls);
    groups_[group].passes =
        static_cast<int>(std::clamp(free_paths * path / enclosure.loop_length(), 1.0, most_passes));
  }
}

double Iteration::passes() const {
  double sum = 0;
  for (const Group& own : groups_) sum += own.has_clear ? own.passes : 0;
  return sum / group_count();
}

AllGroups Iteration::all_groups() const {
  AllGroups result{fields_.view(), enclosure.mesh, media_[0],     medium(0).forward, {}, {},
                   energy_.data(), flux_.data(),   kelvin_.data()};
  for (int group = 0; group < group_count(); ++group) {
    const std::optional<DirectLight>& direct = groups_[group].direct;
    if (!direct) continue;
    result.direct[group] = direct->moments[0];
    result.emission_change[group] = direct->emission_change[0];
  }
  return result;
}

GroupView Iteration::view(int group) const {
  const Group& own = groups_[group];
  return {.mesh = enclosure.mesh,
          .medium = medium(group),
          .wall_sets = enclosure.wall_sets.data(),
          .walls = enclosure.device_walls.data(),
          .wall_light = enclosure.wall_light.data() + group * enclosure.wall_count(),
          .surfaces = own.surfaces.sets.data(),
          .is_mirror = own.surfaces.is_mirror.data(),
          .scattered = own.scattered.data(),
          .half_ranges = half_ranges_.data(),
          .face_extinction = face_extinction_[group * cell_faces]};
}

Swept Iteration::swept(int group) const {
  return {energy_.data() + group * cells_, flux_.data() + 3 * group * cells_, groups_[group].incident.data()};
}

void Iteration::weigh(Weigh::Quantity quantity, int first_group, int last_group, double* out) const {
  each_index(domain_.device, Weigh{all_groups(), quantity, first_group, last_group, sink_.data(), out},
             cells_);
}

double Iteration::supply() {
  weigh(Weigh::emission, 0, group_count(), missing_.data());
  const std::vector<WallLight> light = enclosure.wall_light.download();
  std::vector<double> powers;
  for (std::size_t n = 0; n < light.size(); ++n) {
    const WallFace& wall = enclosure.walls[n % enclosure.walls.size()];
    powers.push_back(0.25 * enclosure.area(wall) * (wall.emissivity * light[n].black_body + light[n].sent));
  }
  return by_cell_.sum(missing_.data()) +
         Vectors(domain_, std::ssize(powers)).sum(Buffer<double>(domain_.device, powers).data());
}

void Iteration::find_coefficients(bool keeps_temperature) {
  each_index(domain_.device,
             FindCoefficients{all_groups(), options_.step, keeps_temperature, sink_.data(), spectrum_.data(),
                              misfit_.data()},
             cells_);
  if (forward_) forward_->add_to_coefficients(all_groups());
  for (int group = 0; group < group_count(); ++group) {
    enclosure.exchange(medium(group).values, Medium::kind + 1);
    if (opacity_follows_light(domain_.problem) || options_.step.per_path > 0)
      groups_[group].matrix_is_current = false;
  }
  if (face_extinction_[0] == nullptr) return;
  each_index(domain_.device,
             FindFaceExtinction{all_groups(), enclosure.wall_sets.data(), enclosure.device_walls.data(),
                                enclosure.wall_light.data(), enclosure.wall_count(), face_extinction_[0]},
             cells_);
  for (int group = 0; group < group_count(); ++group)
    enclosure.exchange(face_extinction_[group * cell_faces], cell_faces);
}

void Iteration::trace_direct() {
  std::vector<SideLight> sampled;
  domain_.world.together([&] { sampled = enclosure.sample(options_.time); });
  for (int group = 0; group < group_count(); ++group) {
    Group& own = groups_[group];
    own.sides = std::move(sampled[group]);
    const int first = group * Medium::components;
    if (options_.only_diffusion) {
      open_fixed_faces(own.sides);
    } else {
      own.direct = trace_direct_light(domain_, group, options_.time, media_[first + Medium::extinction],
                                      media_[first + Medium::emission], own.sides);
    }
    enclosure.set_light(group, own.sides, own.direct ? &*own.direct : nullptr);
  }
}

void Iteration::share_direct(int group) {
  Group& own = groups_[group];
  own.scattered = {};
  if (!own.direct || (!own.has_opaque && domain_.problem.solids.empty())) return;
  own.scattered = zeros<double>(domain_.device, own.surfaces.slots);
  each_index(domain_.device, ShareDirectLight{view(group), own.direct->moments[0], by_face_[0]}, cells_);
  enclosure.exchange(by_face_[0], cell_faces);
  each_index(domain_.device, TakeDirectLight{view(group), by_face_[0], own.scattered.data()}, cells_);
}

bool Iteration::reclassify(bool strict) {
  const auto classify = [&](int group, bool commits) {
    const Buffer<double> found = zeros<double>(domain_.device, Classify::findings);
    each_index(domain_.device,
               Classify{enclosure.mesh, medium(group), options_.only_diffusion, commits, found.data()},
               cells_);
    std::vector<double> all = found.download();
    domain_.world.max(all);
    return all;
  };
  bool needed = false;
  for (int group = 0; group < group_count(); ++group) {
    const std::vector<double> found = classify(group, false);
    needed = needed || found[strict ? Classify::changed : Classify::misplaced] > 0;
    follows_light_ =
        follows_light_ || found[Classify::scatters] > 0 || found[Classify::opaque] > 0 || !is_linear();
  }
  if (!needed) return false;
  has_clear_ = false;
  for (int group = 0; group < group_count(); ++group) {
    const std::vector<double> found = classify(group, true);
    groups_[group].has_opaque = found[Classify::opaque] > 0;
    groups_[group].has_clear = found[Classify::clear] > 0;
    has_clear_ = has_clear_ || groups_[group].has_clear;
    enclosure.exchange(media_[group * Medium::components + Medium::kind], 1);
  }
  list_surfaces();
  return true;
}

void Iteration::list_surfaces() {
  std::int64_t size = follows_light_ ? (forward_ ? 4 : 1) * group_count() * cells_ : 0, most_slots = 0;
  domain_.world.together([&] {
    for (int group = 0; group < group_count(); ++group) {
      Group& own = groups_[group];
      own.surfaces =
          enclosure.surfaces(own.has_opaque ? media_[group * Medium::components + Medium::kind] : nullptr);
      own.incident = Buffer<double>(domain_.device, own.surfaces.slots);
      own.first_sent = std::exchange(size, size + own.surfaces.slots);
      own.matrix_is_current = false;
      most_slots = std::max(most_slots, own.surfaces.slots);
      if ((own.has_opaque || !domain_.problem.solids.empty()) && by_face_[0] == nullptr)
        by_face_ = zero_array(domain_, cell_faces);
    }
    arrived_ = Buffer<Count>(domain_.device, most_slots);
    unknowns_ = zeros<double>(domain_.device, size);
    if (has_clear_ && moments_.size() == 0) {
      const std::int64_t ordered = wavefront_layout(domain_).size();
      swept_cells_ = Buffer<double>(domain_.device, SweptCell::doubles(scatters_forwards()) * ordered);
      moments_ = Buffer<Count>(domain_.device, Light::count * ordered);
    }
  });
  copy_energy(true);
  if (forward_)
    domain_.device.copy(unknowns_.data() + first_flux(0), flux_.data(), flux_.size() * sizeof(double));
  count_passes();
  for (int group = 0; group < group_count(); ++group) {
    share_direct(group);
    each_index(domain_.device, GuessSurfaces{view(group), unknowns_.data() + groups_[group].first_sent},
               cells_);
  }
  if (sweep_) lay_out_unknowns(size);
}

void Iteration::set_directions(const DirectionCount& wanted) {
  const Directions chosen(domain_.problem.grid, enclosure.symmetry, wanted);
  sweep_.emplace(domain_, chosen, options_.only_diffusion ? std::array<bool, 4>{} : enclosure.mirrored);
  std::vector<double> ranges;
  for (int theta = domain_.box.begin[axis_theta]; theta <= domain_.box.end[axis_theta]; ++theta) {
    for (const Axis axis : {axis_r, axis_theta}) {
      const double range = chosen.half_range(axis, theta % domain_.problem.grid.cells(axis_theta));
      ranges.push_back(range > 0 ? range : 1);
    }
  }
  half_ranges_ = Buffer<double>(domain_.device, ranges);
  if (anderson_ && !sweep_->lags()) return anderson_->shift();
  lay_out_unknowns(groups_.back().first_sent + groups_.back().surfaces.slots);
}

/// Keeps the first unknowns, and makes the lagged light isotropic.
void Iteration::lay_out_unknowns(std::int64_t kept) {
  Device& device = domain_.device;
  const std::int64_t size = kept + group_count() * sweep_->lagged_size();
  // A short vector can afford a long memory, which light that bounces many times needs.
  const Triple cells = domain_.problem.grid.box().end;
  double unknowns = follows_light_ ? (forward_ ? 4.0 : 1.0) * cells[axis_r] * cells[axis_z] : 0;
  for (const Side side : all_sides)
    unknowns +=
        enclosure.mirrored[side] && sweep_->lags() ? cells[tangent_axis(side)] * directions().crossings() : 0;
  const bool is_long = unknowns * cells[axis_theta] * group_count() > 1 << 20;
  anderson_.emplace(domain_, size, is_long ? short_memory : long_memory);
  domain_.world.together([&] {
    const Buffer<double> before = std::exchange(unknowns_, zeros<double>(device, size));
    if (kept > 0) device.copy(unknowns_.data(), before.data(), kept * sizeof(double));
    device.wait();
    step_ = zeros<double>(device, size);
    entering_ = Buffer<double>(device, group_count() * sweep_->lagged_size());
    weights_ = zeros<double>(device, sweep_->lags() ? size : 0);
  });
  if (sweep_->lags()) each_index(device, Fill{weights_.data(), 1}, kept);
  for (int group = 0; group < group_count(); ++group) {
    Group& own = groups_[group];
    own.first_lagged = kept + group * sweep_->lagged_size();
    sweep_->each_lagged_side(
        own.surfaces.is_mirror.data(), [&](const MirrorFaces& faces, auto count, auto offset) {
          double* store = unknowns_.data() + own.first_lagged + offset;
          each_index(device, AddToMirror{faces, swept(group).energy, own.surfaces.sets.data(), store}, count);
        });
  }
}

bool Iteration::settle_mirrors() {
  if (!sweep_->lags() || !has_clear_) return false;
  for (int group = 0; group < group_count(); ++group) {
    if (!groups_[group].has_clear) continue;
    sweep_group(group, false);
    const std::int64_t first = groups_[group].first_lagged;
    Vectors(domain_, sweep_->lagged_size()).combine(unknowns_.data() + first, {{1, step_.data() + first}});
  }
  return true;
}

void Iteration::copy_energy(bool into_unknowns) {
  for (int group = 0; group < group_count() && follows_light_; ++group) {
    const View listed = View::of(unknowns_.data() + group * cells_, dense_),
               held = View::of(medium(group).values, domain_.layout);
    copy_boxes(domain_.device,
               {{into_unknowns ? held : listed, into_unknowns ? listed : held, dense_.cells, 1}});
  }
}

Iteration::Residual Iteration::evaluate(bool with_flux) {
  copy_energy(false);
  if (is_linear()) {
    for (int group = 0; group < group_count() && follows_light_; ++group)
      enclosure.exchange(medium(group).values, 1);
  } else {
    find_coefficients(false);
    const bool has_direct =
        std::ranges::any_of(groups_, [](const Group& own) { return own.direct.has_value(); });
    if (has_direct && opacity_follows_light(domain_.problem)) {
      trace_direct();
      find_coefficients(true);
      for (int group = 0; group < group_count(); ++group) share_direct(group);
    }
  }

  step_.zero();
  traffic_.zero();
  by_cell_.combine(unbalanced_.data(), {{1, misfit_.data()}});
  net_ = 0;
  for (int group = 0; group < group_count(); ++group) sweep_group(group, with_flux || forward_);
  enclosure.settle_walls();
  for (int group = 0; group < group_count(); ++group) {
    balance_group(group);
    correct_group(group);
    if (!forward_) continue;
    forward_->find_step(view(group), unknowns_.data() + first_flux(group), swept(group).flux, missing_.data(),
                        step_.data() + first_flux(group), unbalanced_.data());
  }
  if (grey_diffusion_) correct_together();

  each_index(domain_.device,
             WallPower{enclosure.mesh, enclosure.device_walls.data(), enclosure.wall_light.data(),
                       enclosure.wall_count(), group_count(), wall_power_.data()},
             enclosure.wall_count());
  const double outflow = by_wall_.sum(wall_power_.data());
  // The more of what leaves and what enters.
  const double crossing = 0.5 * (by_wall_.sum_of_magnitudes(wall_power_.data()) + std::abs(outflow));
  const double traffic = by_cell_.sum(traffic_.data());
  return {.unbalanced = by_cell_.sum(unbalanced_.data()),
          .net = net_,
          .power = std::max(crossing, (enclosure.is_closed ? 1e3 : 1) * least_power * traffic),
          .outflow = outflow,
          .misfit = options_.equilibrium ? by_cell_.sum(misfit_.data()) : 0};
}

void Iteration::sweep_group(int group, bool with_flux) {
  Device& device = domain_.device;
  const Group& own = groups_[group];
  const WavefrontLayout order = wavefront_layout(domain_);
  const std::int64_t lagged = sweep_->lagged_size();
  double *entering = entering_.data() + group * lagged, *leaving = step_.data() + own.first_lagged, scale = 1;
  brightest_.zero();
  if (forward_) forward_->make_source(all_groups(), group, unknowns_.data() + first_flux(group));
  if (own.has_clear)
    each_index(device, MakeSources{view(group), order, swept_cells_.data(), sent(group), brightest_.data()},
               cells_);
  for (int pass = 0; pass < own.passes; ++pass) {
    if (lagged > 0)
      device.copy(entering, pass == 0 ? unknowns_.data() + own.first_lagged : leaving,
                  lagged * sizeof(double));
    if (!own.has_clear) break;
    const bool is_last = pass + 1 == own.passes;
    if (is_last) {
      each_index(device, LargestMagnitude{entering, brightest_.data()}, lagged);
      // Of 63 bits, this leaves 6 spare for long paths and for overshoots.
      int exponent = 0;
      std::frexp(std::max(domain_.world.max(brightest_.download()[0]), least_light), &exponent);
      scale = std::ldexp(1.0, 57 - exponent);
      device.zero(moments_.data(), (with_flux ? Light::count : 1) * order.size() * sizeof(Count));
      arrived_.zero();
    }
    sweep_->run({.cells = swept_cells_.data(),
                 .sent = sent(group),
                 .is_mirror = own.surfaces.is_mirror.data(),
                 .lagged = entering,
                 .moments = moments_.data(),
                 .arrived = arrived_.data(),
                 .next_lagged = leaving,
                 .scale = is_last ? scale : 0,
                 .with_flux = with_flux && is_last,
                 .has_linear_source = scatters_forwards()});
  }
  each_index(
      device,
      ReadSums{view(group), order, moments_.data(), arrived_.data(), 1 / scale, with_flux, swept(group)},
      cells_);
}

void Iteration::balance_group(int group) {
  Device& device = domain_.device;
  const Group& own = groups_[group];
  const Balance balance{view(group),
                        swept(group),
                        {missing_.data(), unbalanced_.data(), traffic_.data()},
                        sink_.data() + group * cells_,
                        by_face_[0]};
  double* energy_step = follows_light_ ? step_.data() + group * cells_ : nullptr;
  each_index(device, ClearBalance{balance, sent(group), energy_step, step_.data() + own.first_sent}, cells_);
  if (own.has_opaque) {
    if (own.has_clear) enclosure.exchange(by_face_[0], cell_faces);
    each_index(device, OpaqueBalance{balance}, cells_);
  }
  sweep_->each_lagged_side(own.surfaces.is_mirror.data(), [&](const MirrorFaces& faces, auto count,
                                                              auto offset) {
    const std::int64_t first = own.first_lagged + offset;
    each_index(device,
               MirrorResidual{faces, unknowns_.data() + first,
                              entering_.data() + group * sweep_->lagged_size() + offset, step_.data() + first,
                              weights_.data() + first, missing_.data(), unbalanced_.data(), enclosure.mesh},
               count);
  });
  net_ += by_cell_.sum(missing_.data());
}

void Iteration::correct_group(int group) {
  if (!follows_light_ && enclosure.reflectivity < slow_reflectivity && !sweep_->lags()) return;
  Device& device = domain_.device;
  Group& own = groups_[group];
  if (!own.diffusion) {
    own.diffusion = std::make_unique<Diffusion>(domain_, dense_);
    if (matrix_.size() == 0) domain_.world.together([&] { matrix_ = Buffer<double>(device, 4 * cells_); });
  }
  // The shares of groups in equilibrium change with the temperature, as do walls that find their own.
  if (!std::exchange(own.matrix_is_current, !enclosure.conducts)) {
    const double* matrix = matrix_.data();
    each_index(device, MakeDiffusion{view(group), sink_.data() + group * cells_, nullptr, matrix_.data()},
               cells_);
    own.diffusion->set({{matrix, matrix + cells_, matrix + 2 * cells_}, matrix + 3 * cells_});
  }
  own.diffusion->solve(missing_.data(), missing_.data(),
                       own.has_opaque ? opaque_tolerance : diffusion_tolerance);
  add_correction(group);
}

/// Gas in equilibrium passes light from group to group, and only their sum is conserved. So the slowest error
/// diffuses with one spectrum (the two-grid method of Adams and Morel 1993).
void Iteration::correct_together() {
  Device& device = domain_.device;
  matrix_.zero();
  grey_.zero();
  for (int group = 0; group < group_count(); ++group) {
    const std::int64_t first = group * cells_;
    each_index(device, MakeDiffusion{view(group), nullptr, spectrum_.data() + first, matrix_.data()}, cells_);
    each_index(device, AddHandedOn{enclosure.mesh, sink_.data() + first, step_.data() + first, grey_.data()},
               cells_);
  }
  const double* matrix = matrix_.data();
  grey_diffusion_->set({{matrix, matrix + cells_, matrix + 2 * cells_}, matrix + 3 * cells_});
  grey_diffusion_->solve(grey_.data(), grey_.data(), diffusion_tolerance);
  for (int group = 0; group < group_count(); ++group) {
    by_cell_.combine(missing_.data(), {{1, grey_.data()}}, spectrum_.data() + group * cells_);
    add_correction(group);
  }
}

/// From `missing_`.
void Iteration::add_correction(int group) {
  Device& device = domain_.device;
  const Group& own = groups_[group];
  double* energy_step = follows_light_ ? step_.data() + group * cells_ : nullptr;
  each_index(device, AddCorrection{view(group), missing_.data(), energy_step, step_.data() + own.first_sent},
             cells_);
  sweep_->each_lagged_side(
      own.surfaces.is_mirror.data(), [&](const MirrorFaces& faces, auto count, auto offset) {
        double* store = step_.data() + own.first_lagged + offset;
        each_index(device, AddToMirror{faces, missing_.data(), own.surfaces.sets.data(), store}, count);
      });
}

void Iteration::advance() { anderson_->advance(unknowns_.data(), step_.data(), weights_.data()); }

void Iteration::rescale(const std::vector<double>& factors) {
  for (int group = 0; group < group_count(); ++group) {
    const Group& own = groups_[group];
    const auto scale = [&](std::int64_t first, std::int64_t size) {
      Vectors(domain_, size).combine(unknowns_.data() + first, {{factors[group], unknowns_.data() + first}});
    };
    if (follows_light_) scale(group * cells_, cells_);
    if (forward_) scale(first_flux(group), 3 * cells_);
    scale(own.first_sent, own.surfaces.slots);
    scale(own.first_lagged, sweep_->lagged_size());
  }
  if (factors[0] == 0)
    each_index(domain_.device, Fill{kelvin_.data(), coldest}, static_cast<std::int64_t>(kelvin_.size()));
  forget();
}

}  // namespace lantern::ordinates
