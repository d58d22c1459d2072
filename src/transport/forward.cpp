#include "transport/forward.hpp"

#include "transport/algebra/vectors.hpp"
#include "transport/forward_loops.hpp"

namespace lantern::ordinates {

ForwardScattering::ForwardScattering(Domain& domain, const Fields& fields, const Enclosure& enclosure)
    : domain_(domain), enclosure_(enclosure) {
  domain.world.together([&] {
    values_ = zero_array(domain, Medium::forward_components * domain.problem.groups());
    if (exchange_is_linear(domain.problem)) sample(fields);
  });
}

/// Gas of given temperature has only its coefficients on the device.
void ForwardScattering::sample(const Fields& fields) {
  given_ = domain_.array(1);
  const Layout dense = Layout::dense(domain_.layout.cells);
  for (const Box& part : blocks_of(domain_.box)) {
    const HostStorage storage(centres_of(domain_.problem.grid, part));
    const Opacities laws = opacities_of(*domain_.problem.radiation, storage);
    std::vector<double> values(part.cells());
    for (std::int64_t i = 0; i < part.cells(); ++i) {
      const std::int64_t cell = cell_of(dense, part.relative_to(domain_.box), i).at;
      const double density = fields.given_density.empty() ? 1 : fields.given_density[cell];
      values[i] = AddForwardPart::part(laws, {0, 0, 0, i}, density, fields.given_temperature[cell]);
    }
    domain_.upload(values, part.relative_to(domain_.box), given_[0]);
  }
}

void ForwardScattering::add_to_coefficients(const AllGroups& all) const {
  each_index(domain_.device, AddForwardPart{all, given_[0]}, domain_.box.cells());
  for (int group = 0; group < all.groups; ++group) enclosure_.exchange(values(group), 1);
}

void ForwardScattering::make_source(const AllGroups& all, int group, const double* flux) const {
  each_index(domain_.device, MakeLinearSource{all, group, flux}, domain_.box.cells());
}

}  // namespace lantern::ordinates
