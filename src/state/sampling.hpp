// A case's fields, turned into states and coefficients on the host.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "problem/problem.hpp"
#include "state/gas_system.hpp"
#include "state/medium.hpp"

namespace lantern {

/// Gas at 0 K holds this much heat, in J/m^3, so that it has a sound speed.
inline constexpr double least_heat = 1e-100;

/// Its light's energy per volume.
inline double black_body(double temperature) { return radiation_constant * square(square(temperature)); }

/// Gives kernels' structs their arrays, on the host or on a device.
struct Storage {
  std::function<const double*(const Field&)> field;
  std::function<const double*(const std::vector<double>&)> list;

  Coefficient coefficient(const Field& values) const {
    const auto uniform = values.constant();
    return uniform ? Coefficient{nullptr, *uniform} : Coefficient{field(values), 0};
  }
};

/// The one place where the time scheme and its CFL number bear on the spatial method.
Reconstruction reconstruction_of(const Problem& problem);
Light light_of(const Problem& problem);
Gas gas_of(const Problem& problem);
/// `heating` is null where that is uniform.
GasSystem gas_system_of(const Problem& problem, const double* heating);
Opacities opacities_of(const RadiationSettings& radiation, const Storage& storage);

/// Whether light meets gas of given temperature and grey opacity, so that the update can do the implicit
/// step.
bool exchange_is_linear(const Problem& problem);

Lattice centres_of(const Grid& grid, const Box& box);
/// A box in bundles of whole rows, small enough to stay in cache, and stout so that they share few corners.
std::vector<Box> blocks_of(const Box& box, int groups = 1);

/// Fields sampled on a lattice, and kept for as long as this lives. Cell::at is the index on the lattice.
class HostStorage : public Storage {
 public:
  explicit HostStorage(Lattice points);
  HostStorage(const HostStorage&) = delete;
  HostStorage& operator=(const HostStorage&) = delete;

 private:
  std::deque<std::vector<double>> arrays_;
};

/// Arrays hold one component after another, each over the lattice.
struct GasSample {
  std::vector<double> temperature;  // empty if the fields do not give it
  std::vector<double> state;        // primitive; empty if they give no density

  GasSample(const Problem& problem, const StateFields& fields, const Lattice& points,
            std::span<const char> used = {});
  double density(std::size_t i) const { return state.empty() ? 1 : state[i]; }
};

/// Each group's share of black-body light at the given temperatures, in the gas at `points`.
std::vector<double> group_shares(const Problem& problem, const Lattice& points,
                                 const std::vector<double>& temperature);

/// The primitive state of all groups together.
std::vector<double> sample_whole_light(const Problem& problem, const StateFields& fields,
                                       const std::string& key, const GasSample& gas, const Lattice& points,
                                       std::span<const char> used = {});
/// That of each group in turn, as a black body of the same energy has them in the gas at `points`.
std::vector<double> share_among_groups(const Problem& problem, std::vector<double> light,
                                       const Lattice& points);
/// Both in one. `gas_points` is where the gas that divides it into groups is.
inline std::vector<double> sample_light(const Problem& problem, const StateFields& fields,
                                        const std::string& key, const GasSample& gas, const Lattice& points,
                                        const Lattice& gas_points, std::span<const char> used) {
  return share_among_groups(problem, sample_whole_light(problem, fields, key, gas, points, used), gas_points);
}

}  // namespace lantern
