// What is to be solved, as plain values. Defaults live in the case file's schema, not here.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "grid/grid.hpp"
#include "physics/opacity.hpp"
#include "problem/field.hpp"

namespace lantern {

enum class Evolve { none, temperature, flow };
enum class Closure { m1, eddington, transport };
enum class Scheme { midpoint, pd_ars, imex_euler, ars222, ars443, ssp2_332 };
enum class BoundaryType { wall, reflect, periodic, open, fixed };

/// The owner of an OpacityTableView's arrays.
struct OpacityTable {
  std::vector<double> log_density, log_temperature, log_planck, log_rosseland;
  bool has_two_means = false;  // Planck's is somewhere above Rosseland's, by more than the table's rounding
};

struct Opacity {
  OpacityModel model{};
  Field value;                                                       // field
  double coefficient{}, density_exponent{}, temperature_exponent{};  // power_law
  Field pressure, h2o, co2, co, ch4, soot;                           // flame and wsgg
  OpacityTable table;

  Spectrum spectrum() const {
    if (model == OpacityModel::wsgg) return Spectrum::grey_gases;
    return table.has_two_means ? Spectrum::picket_fence : Spectrum::grey;
  }
};

struct PointMass {
  double gm{}, r{}, z{}, theta{}, angular_velocity{}, softening{};

  bool moves() const { return r > 0 && angular_velocity != 0; }
};

struct Cooling {
  Field temperature, time;
};

struct GasSettings {
  Evolve evolve{};
  double gamma{}, molar_mass{};
  Field gravity_r, gravity_z, potential, heating;
  std::vector<PointMass> masses;
  Field viscosity, conductivity, damping;
  std::optional<Cooling> cooling;

  bool has_gravity() const {
    return !(gravity_r.is_zero() && gravity_z.is_zero() && potential.is_zero() && masses.empty());
  }
  bool has_moving_mass() const { return std::ranges::any_of(masses, &PointMass::moves); }
  bool diffuses() const { return !(viscosity.is_zero() && conductivity.is_zero()); }
  bool relaxes() const { return cooling || !damping.is_zero(); }
};

/// Over the whole sphere.
struct DirectionCount {
  int polar = 0, azimuth = 0;
};

struct RadiationSettings {
  Closure closure{};
  std::optional<DirectionCount> directions;  // of transport; chosen by the solver if empty
  Opacity absorption, scattering;
  Field asymmetry;  // the mean cosine of scattering
  bool effective_means{};
  Field source;
  double speed_factor{};
  bool accept_speed_factor{};
};

/// The keys of `initial`, and of a `fixed` boundary. Vectors are (r, z, theta).
struct StateFields {
  std::optional<Field> temperature, density, pressure;
  std::array<Field, 3> velocity;
  std::optional<Field> radiation_energy, radiation_temperature;
  std::array<std::optional<Field>, 3> radiation_flux;

  std::vector<std::optional<Field>> fields() const;
};

struct Condition {
  BoundaryType type{};
  Field temperature, emissivity;     // the light's, for wall and open (where emissivity is 1)
  std::optional<Field> conductance;  // wall; the temperature is then the coolant's
  std::optional<Field> pressure;     // open
  StateFields outside;               // fixed

  std::vector<std::optional<Field>> fields() const;
};

struct Patch {
  std::optional<Field> where;  // non-zero on the patch; never depends on time; none on the last patch
  Condition gas, light;        // the same unless the patch has its own `radiation:`
};

/// Cells that light cannot enter, with a grey surface like a wall's.
struct Solid {
  std::string name;
  Field where, temperature, emissivity;
  std::optional<Field> conductance;
};

struct TimeSettings {
  std::optional<double> end;
  std::optional<std::int64_t> steps;
  bool steady{};
  Scheme scheme{};
  double cfl{};
  std::optional<double> step;
  int max_substeps{};
  std::optional<bool> orbital_advection;  // empty to choose
};

struct SolverSettings {
  double newton_tolerance{}, steady_tolerance{};
  int newton_iterations{};
  std::int64_t steady_evaluations{};  // the most residual evaluations before giving up
};

struct Probe {
  std::string name;
  std::array<double, 3> position{};  // r, z, theta
};

struct Radiometer {
  std::string name;
  std::array<double, 3> position{}, facing{};  // facing has unit length
};

struct OutputSettings {
  std::filesystem::path directory;
  std::optional<double> every;
  bool snapshots{}, checkpoints{}, groups{};
  double checkpoint_minutes{};
  std::vector<Probe> probes;
  std::vector<Radiometer> radiometers;
  int rays{};  // 0 unless the run ends with a trace
};

struct ParallelSettings {
  Triple ranks{};  // 0 leaves an axis free
  std::optional<bool> gpu_aware_mpi;
  bool synchronous{};  // wait after every launch
};

struct Problem {
  std::string name;
  Grid grid;
  GasSettings gas;
  std::optional<RadiationSettings> radiation;
  StateFields initial;
  std::array<std::vector<Patch>, 4> boundaries;  // by Side; r_min is empty on the axis
  std::vector<Solid> solids;
  TimeSettings time;
  SolverSettings solver;
  OutputSettings output;
  ParallelSettings parallel;

  std::map<std::string, std::string> origins;  // dotted key to "file:line"

  /// "file:line: key", to begin a message about that key.
  std::string locate(const std::string& key) const;

  /// Whether light is stepped as moments, at its own pace; or else by transport, at the gas's.
  bool marches_light() const { return radiation && !steps_by_transport(); }
  bool steps_by_transport() const {
    return radiation && radiation->closure == Closure::transport && !time.steady;
  }

  bool periodic(Axis axis) const {
    if (axis == axis_theta) return true;
    return boundaries[axis == axis_r ? r_max : z_max].front().gas.type == BoundaryType::periodic;
  }
  /// Whether a side has any patch that neither mirrors the light nor wraps it round.
  bool light_crosses(Side side) const;

  Spectrum spectrum() const { return radiation ? radiation->absorption.spectrum() : Spectrum::grey; }
  int groups() const { return radiation ? group_count(spectrum()) : 0; }
};

}  // namespace lantern
