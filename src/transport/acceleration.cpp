#include "transport/acceleration.hpp"

#include "transport/acceleration_loops.hpp"

namespace lantern::ordinates {
namespace {

/// A solve need only be somewhat better than diffusion is as a model, which with no clear cell is exact.
constexpr double rough_tolerance = 0.03, exact_tolerance = 1e-4;

}  // namespace

Acceleration::Acceleration(Domain& domain, const Matter& matter)
    : domain_(domain), matter_(matter), cells_(domain.box.cells()) {
  const bool is_coupled = matter.all_groups().coupling.share != nullptr;
  domain.world.together([&] {
    for (int n = 0; n < matter.group_count() + (is_coupled ? 1 : 0); ++n)
      problems_.emplace_back(domain, domain.layout);
    matrix_ = Buffer<double>(domain.device, AddToMatrix::parts * cells_);
    correction_ = domain.array(1);
  });
  is_current_.resize(problems_.size());
}

void Acceleration::correct(double* missing, const std::vector<Unknowns>& steps) {
  const bool is_coupled = std::ssize(problems_) > matter_.group_count();
  for (int group = 0; group < matter_.group_count(); ++group) {
    double* source = missing + group * cells_;
    if (is_coupled && group > 0)
      each_index(domain_.device, AddHandedOn{matter_.all_groups(), steps[0].energy, group, source}, cells_);
    const Matter::Group& own = matter_.groups[group];
    solve(group, source, own.has_clear && (own.has_opaque || matter_.forward));
    each_index(domain_.device, AddCorrection{{matter_.view(group)}, correction_[0], {}, steps[group]},
               cells_);
  }
  if (is_coupled) correct_together(missing, steps);
}

/// Gas in equilibrium passes light from group to group, and only their sum is conserved. So once each group
/// has handed its change on to the later ones, the slowest error diffuses with one spectrum (the two-grid
/// method of Adams and Morel 1993).
void Acceleration::correct_together(double* source, const std::vector<Unknowns>& steps) {
  const AllGroups all = matter_.all_groups();
  each_index(domain_.device, FindHandedBack{all, steps[0].energy, source}, cells_);
  solve(all.groups, source, matter_.has_clear);
  for (int group = 0; group < all.groups; ++group)
    each_index(domain_.device,
               AddCorrection{{matter_.view(group)}, correction_[0], SlowMode::of(all, group), steps[group]},
               cells_);
}

void Acceleration::set_matrix(int problem) {
  const AllGroups all = matter_.all_groups();
  const bool is_grey = problem == all.groups;
  double* matrix = matrix_.data();
  matrix_.zero();
  for (int group = 0; group < all.groups; ++group) {
    if (!is_grey && group != problem) continue;
    each_index(domain_.device,
               AddToMatrix{{matter_.view(group)},
                           all.coupling.sink + group * cells_,
                           is_grey ? SlowMode::of(all, group) : SlowMode{},
                           matrix},
               cells_);
  }
  problems_[problem].set({{matrix, matrix + cells_, matrix + 2 * cells_}, matrix + 3 * cells_});
}

void Acceleration::solve(int problem, const double* source, bool needs_ghosts) {
  if (!is_current_[problem]) set_matrix(problem);
  is_current_[problem] = true;
  problems_[problem].solve(source, correction_[0], matter_.has_clear ? rough_tolerance : exact_tolerance);
  if (needs_ghosts) matter_.enclosure.exchange(correction_[0], 1);
}

}  // namespace lantern::ordinates
