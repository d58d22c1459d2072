#include "transport/iteration.hpp"

#include "backend/box_copy.hpp"
#include "transport/balance.hpp"
#include "transport/kind_loops.hpp"

namespace lantern::ordinates {
namespace {

/// Round-off leaves a residual of a few times 1e-16 of the traffic. Less power than these shares of it counts
/// as this much, so that a box in which next to nothing flows can converge.
constexpr double least_power = 1e-6, closed_power = 1e-3;
/// Errors cannot leave a closed box, so only this share of what its gas gains and loses counts as its power.
constexpr double closed_exchange = 0.02;
/// Where walls reflect less than this and nothing scatters, the plain iteration is as quick.
constexpr double slow_reflectivity = 0.5;
/// A vector of up to this many unknowns can afford a long memory, which light that bounces many times needs.
constexpr std::int64_t few_unknowns = 1 << 20;
/// The diffusion problems are kept while the imbalance is below this, and falls by this factor each time.
constexpr double settled_imbalance = 1e-2, good_rate = 0.3;
/// Light at mirrors is settled to this share of the least residual so far, which makes the map inexact by
/// about so much.
constexpr double lag_share = 0.02, lagged_inexactness = 0.1;
/// Trapped light follows the gas however thin that is. So beside the walls' power, its changes count as if
/// the gas had this depth.
constexpr double trapped_depth = 0.01;

enum Sum : int { net, unbalanced, traffic, misfit, outflow, crossing, sum_count };

}  // namespace

Iteration::Iteration(Domain& domain, const Fields& fields, const Options& options,
                     std::shared_ptr<Enclosure> given)
    : enclosure(given ? std::move(given) : std::make_shared<Enclosure>(domain, options)),
      matter(domain, fields, *enclosure, options),
      domain_(domain),
      cells_(domain.box.cells()),
      groups_(matter.group_count()),
      sweeper_(domain, matter),
      sums_(domain, sum_count) {
  domain.world.together([&] {
    for (Buffer<double>* each : {&unbalanced_, &net_, &traffic_}) *each = zeros(domain.device, cells_);
    missing_ = zeros(domain.device, groups_ * cells_);
    wall_power_ = zeros(domain.device, enclosure->wall_count());
  });
  classify();
}

Unknowns Iteration::part_of(const Buffer<double>& vector, int group) const {
  return {.energy = matter.sources_follow_light ? vector.data() + group * cells_ : nullptr,
          .flux = matter.forward ? vector.data() + (groups_ + 3 * group) * cells_ : nullptr,
          .sent = vector.data() + first_sent_[group]};
}

void Iteration::classify() {
  Device& device = domain_.device;
  const std::vector<SurfaceList> old_surfaces = matter.classify();
  const std::vector<std::int64_t> old_first = std::exchange(first_sent_, {});
  sweeper_.fit_surfaces();
  least_unbalanced_ = 0;

  const int per_cell = groups_ * (matter.forward ? Light::count : matter.sources_follow_light ? 1 : 0);
  std::int64_t size = per_cell * cells_;
  for (const Matter::Group& own : matter.groups)
    first_sent_.push_back(std::exchange(size, size + own.surfaces.slots));
  anderson_.emplace(
      domain_, size,
      per_cell * domain_.problem.grid.box().cells() > few_unknowns ? short_memory : long_memory);
  const Buffer<double> old = std::move(unknowns_);
  domain_.world.together([&] {
    for (Buffer<double>* each : {&unknowns_, &step_}) *each = zeros(device, size);
  });
  copy_energy(true);
  if (matter.forward)
    device.copy(unknowns(0).flux, matter.all_groups().swept_flux, 3 * cells_ * groups_ * sizeof(double));
  for (int group = 0; group < groups_; ++group) {
    const double* old_sent = old_first.empty() ? nullptr : old.data() + old_first[group];
    each_index(
        device,
        GuessSurfaces{matter.view(group), old_surfaces[group].sets.data(), old_sent, unknowns(group).sent},
        cells_);
  }
  device.wait();
  if (acceleration_) acceleration_->expire();
}

void Iteration::set_directions(const DirectionCount& wanted) {
  sweeper_.set_directions(wanted);
  anderson_->shift();
  least_unbalanced_ = 0;
  if (!acceleration_ &&
      (matter.sources_follow_light || enclosure->reflectivity >= slow_reflectivity || sweeper_.lags()))
    acceleration_.emplace(domain_, matter);
}

void Iteration::copy_energy(bool into_unknowns) const {
  const Layout dense = Layout::dense(domain_.layout.cells);
  std::vector<CopyJob> jobs;
  for (int group = 0; group < groups_ && matter.sources_follow_light; ++group) {
    const View listed = View::of(unknowns(group).energy, dense),
               held = View::of(matter.medium(group).component(Medium::energy), domain_.layout);
    jobs.push_back({into_unknowns ? held : listed, into_unknowns ? listed : held, dense.cells, 1});
  }
  copy_boxes(domain_.device, jobs);
}

Iteration::Residual Iteration::evaluate(bool with_flux) {
  // Effective means and forward scattering need the flux every time, and diffusion gives it for nothing.
  with_flux |= domain_.problem.radiation->effective_means || matter.forward || !matter.has_clear;
  copy_energy(false);
  matter.follow_light();
  anderson_->inexactness = sweeper_.lags() ? lagged_inexactness : 0;
  const double allowed_lag = lag_share * least_unbalanced_ / groups_;
  double passes = 0;
  for (int group = 0; group < groups_; ++group)
    passes += sweeper_.run(group, unknowns(group), with_flux, allowed_lag);
  enclosure->settle_walls();

  for (Buffer<double>* each : {&step_, &unbalanced_, &net_, &traffic_}) each->zero();
  for (int group = 0; group < groups_; ++group) balance(group);

  const double before = std::exchange(last_, measure()).imbalance(), imbalance = last_.imbalance();
  if (least_unbalanced_ == 0 || last_.unbalanced < least_unbalanced_) least_unbalanced_ = last_.unbalanced;
  last_.sweeps = passes / groups_;
  last_.has_flux = with_flux;
  const bool is_settled = imbalance < settled_imbalance && (before == 0 || imbalance < good_rate * before);
  if (acceleration_ && !is_settled && (!matter.is_linear || enclosure->conducts)) acceleration_->expire();
  return last_;
}

void Iteration::advance() {
  std::vector<Unknowns> steps;
  for (int group = 0; group < groups_; ++group) steps.push_back(part_of(step_, group));
  if (acceleration_) acceleration_->correct(missing_.data(), steps);
  anderson_->advance(unknowns_.data(), step_.data());
}

void Iteration::balance(int group) {
  const Matter::Group& own = matter.groups[group];
  const Balance balance{matter.view(group),
                        sweeper_.swept(group),
                        {missing_.data() + group * cells_, unbalanced_.data(), net_.data(), traffic_.data()},
                        matter.all_groups().coupling.sink + group * cells_,
                        matter.by_face[0]};
  const Mesh& mesh = enclosure->mesh;
  const double least_scattering = mesh.traps && !enclosure->is_closed ? trapped_depth / mesh.chord : 0;
  each_index(domain_.device, ClearBalance{balance, unknowns(group), part_of(step_, group), least_scattering},
             cells_);
  if (own.has_opaque && own.has_clear) enclosure->exchange(matter.by_face[0], cell_faces);
  if (own.has_opaque) each_index(domain_.device, OpaqueBalance{balance}, cells_);
}

Iteration::Residual Iteration::measure() {
  const std::int64_t walls = enclosure->wall_count();
  each_index(domain_.device,
             WallPower{enclosure->mesh, enclosure->device_walls.data(), enclosure->wall_light.data(), walls,
                       groups_, wall_power_.data()},
             walls);
  sums_.add(outflow, wall_power_.data(), walls);
  sums_.add_magnitudes(crossing, wall_power_.data(), walls);
  sums_.add(unbalanced, unbalanced_.data(), cells_);
  sums_.add(net, net_.data(), cells_);
  if (enclosure->is_closed) sums_.add_magnitudes(crossing, matter.weigh(Weigh::heating).data(), cells_);
  sums_.add(traffic, traffic_.data(), cells_);
  if (matter.misfit() != nullptr) sums_.add(misfit, matter.misfit(), cells_);
  if (matter.unforeseen() != nullptr) {
    sums_.add(net, matter.unforeseen(), cells_);
    sums_.add_magnitudes(unbalanced, matter.unforeseen(), cells_);
  }
  const std::vector<double> sums = sums_.take();

  // The power is the more of what leaves and what enters. In a closed box the gas stands in for the walls.
  // Light that goes round and round is traffic too, however little gas it meets.
  const double loop = std::min(enclosure->loop_length(), enclosure->is_closed ? enclosure->mesh.chord : huge);
  const double circling = sweeper_.lags() || enclosure->is_closed ? matter.total(Weigh::energy) / loop : 0;
  const double floor =
      (enclosure->is_closed ? closed_power : least_power) * sums[traffic] + least_power * circling;
  return {
      .unbalanced = sums[unbalanced] + sums[misfit],
      .net = sums[net],
      .power = std::max(
          (enclosure->is_closed ? closed_exchange : 0.5) * (sums[crossing] + std::abs(sums[outflow])), floor),
      .outflow = sums[outflow],
      .misfit = sums[misfit]};
}

void Iteration::rescale(const std::vector<double>& factors) {
  for (int group = 0; group < groups_; ++group) {
    const auto scale = [&](double* values, std::int64_t size) {
      if (values != nullptr) Vectors(domain_, size).combine(values, {{factors[group], values}});
    };
    scale(unknowns(group).energy, cells_);
    scale(unknowns(group).flux, 3 * cells_);
    scale(unknowns(group).sent, matter.groups[group].surfaces.slots);
  }
  if (factors[0] == 0) {
    matter.make_cold();
    sweeper_.forget_mirrors();
  }
  forget();
  least_unbalanced_ = 0;
}

}  // namespace lantern::ordinates
