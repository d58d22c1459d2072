#include "state/surfaces.hpp"

#include <algorithm>

#include "state/sampling.hpp"
#include "state/shared_faces.hpp"

namespace lantern {
namespace {

/// The faces of a side, taken one patch at a time.
class SideSampler {
 public:
  SideSampler(const Problem& problem, const Box& box, Side side, double time)
      : grid_(problem.grid),
        side_(side),
        beside_(centres_of(grid_, cells_beside(box, side))),
        time_(time),
        faces_(beside_.size()),
        free_(faces_, 1),
        used_(faces_) {}

  /// Takes the faces that are still free and on the patch; false if there are none.
  bool claim(const Patch& patch, bool last) {
    const std::vector<double> where =
        patch.where && !last ? patch.where->sample(points(0), free_) : std::vector(faces_, 1.0);
    for (std::size_t face = 0; face < faces_; ++face) {
      used_[face] = static_cast<char>(free_[face] && where[face] != 0);
      if (used_[face]) free_[face] = 0;
    }
    return std::ranges::count(used_, 1) > 0;
  }

  /// The face centres at depth 0, and the centres of the ghost cells, which mirror the cells inside, beyond.
  Lattice points(int depth) const {
    const Axis axis = normal_axis(side_);
    Lattice result = beside_;
    (axis == axis_r ? result.r : result.z) = {grid_.beyond(side_, depth)};
    result.time = time_;
    return result;
  }

  const Lattice& beside() const { return beside_; }
  std::span<const char> used() const { return used_; }
  std::vector<double> sample(const Field& field) const { return field.sample(points(0), used_); }

  std::size_t faces() const { return faces_; }

  /// Calls visit(face, cell) on the patch, where the cell reads that face from sampled arrays.
  template <class Visit>
  void each_face(const Visit& visit) const {
    for (std::size_t face = 0; face < faces_; ++face) {
      if (used_[face]) visit(face, Cell{0, 0, 0, static_cast<std::int64_t>(face)});
    }
  }

 private:
  const Grid& grid_;
  Side side_;
  Lattice beside_;
  double time_;
  std::size_t faces_;
  std::vector<char> free_, used_;
};

bool depends_on_time(const Condition& condition) {
  const StateFields& state = condition.outside;
  const std::vector<std::optional<Field>> fields{condition.temperature,   condition.emissivity,
                                                 condition.pressure,      state.temperature,
                                                 state.density,           state.pressure,
                                                 state.velocity[0],       state.velocity[1],
                                                 state.velocity[2],       state.radiation_energy,
                                                 state.radiation_flux[0], state.radiation_flux[1],
                                                 state.radiation_flux[2], state.radiation_temperature};
  return std::ranges::any_of(fields, [](const auto& field) { return field && field->depends_on_time(); });
}

/// What the side does not say of its surroundings, the initial gas beside it does: their velocity, and their
/// temperature if that is left at 0 K.
void sample_opening(const Problem& problem, const Condition& condition, Side side, const SideSampler& sampler,
                    std::vector<GasFace>& faces) {
  const Gas gas = gas_of(problem);
  const Axis axis = normal_axis(side);
  const std::vector<double> pressure = sampler.sample(condition.pressure.value_or(0)),
                            temperature = sampler.sample(condition.temperature);
  const GasSample initial(problem, problem.initial, sampler.beside(), sampler.used());
  const double width = problem.grid.width(axis, is_upper(side) ? problem.grid.cells(axis) - 1 : 0);
  sampler.each_face([&](std::size_t face, const Cell& cell) {
    const State<double, 5> start = load_state<Gas::count>(cell, initial.state.data(), std::ssize(faces));
    faces[face] = {.rule = FaceRule::opening, .outside = {start, start}};
    if (!condition.pressure) return;
    State<double, 5> far = start;
    far[energy] = pressure[face] / (gas.gamma - 1);
    far[amount] = temperature[face] > 0 ? far[energy] / (gas.specific_heat * temperature[face])
                                        : start[amount] * far[energy] / start[energy];
    // The Riemann invariant u + 2c/(gamma - 1) is carried out.
    const double cooling = std::pow(far[energy] / start[energy], 0.5 * (gas.gamma - 1) / gas.gamma);
    const double gain =
        2 / (gas.gamma - 1) * gas.sound_speed(start[amount], start[energy], 0.0) * (1 - cooling);
    faces[face] = {.rule = FaceRule::opening,
                   .has_surroundings = true,
                   .venting_speed = (is_upper(side) ? 1 : -1) * start[along_r + int{axis}] + gain,
                   .relaxation = 0.5 * width / problem.grid.extent(axis),
                   .outside = {far, far}};
  });
}

void sample_wall(const Problem& problem, const Condition& condition, const SideSampler& side,
                 std::vector<LightFace>& faces) {
  const bool is_wall = condition.type == BoundaryType::wall;
  const std::vector<double> temperature = side.sample(condition.temperature);
  const std::vector<double> emissivity = side.sample(is_wall ? condition.emissivity : 1);
  const std::vector<double> shares = group_shares(problem, side.beside(), temperature);
  for (std::size_t first = 0; first < faces.size(); first += side.faces()) {
    side.each_face([&](std::size_t face, const Cell& /*cell*/) {
      const double black_body = shares[first + face] * lantern::black_body(temperature[face]);
      faces[first + face] = {.rule = is_wall ? FaceRule::wall : FaceRule::opening,
                             .wall = {emissivity[face], black_body}};
    });
  }
}

}  // namespace

bool has_side(const Problem& problem, const Box& box, Side side) {
  const Axis axis = normal_axis(side);
  if (problem.boundaries[side].empty() || problem.periodic(axis)) return false;
  return is_upper(side) ? box.end[axis] == problem.grid.cells(axis) : box.begin[axis] == 0;
}

bool lets_gas_return(const Problem& problem, Side side) {
  return problem.gas.evolve == Evolve::flow &&
         std::ranges::any_of(problem.boundaries[side], [](const Patch& patch) {
           return patch.gas.type == BoundaryType::open && !patch.gas.pressure;
         });
}

bool depends_on_time(const std::vector<Patch>& patches) {
  return std::ranges::any_of(
      patches, [](const Patch& patch) { return depends_on_time(patch.gas) || depends_on_time(patch.light); });
}

std::vector<GasFace> gas_faces(const Problem& problem, const Box& box, Side side, double time) {
  SideSampler sampler(problem, box, side, time);
  std::vector<GasFace> faces(sampler.faces());
  for (const Patch& patch : problem.boundaries[side]) {
    if (!sampler.claim(patch, &patch == &problem.boundaries[side].back())) continue;
    const Condition& condition = patch.gas;
    if (condition.type == BoundaryType::open) sample_opening(problem, condition, side, sampler, faces);
    for (int depth = 0; depth < 2 && condition.type == BoundaryType::fixed; ++depth) {
      const GasSample gas(problem, condition.outside, sampler.points(depth + 1), sampler.used());
      sampler.each_face([&](std::size_t face, const Cell& cell) {
        faces[face].rule = FaceRule::fixed;
        faces[face].outside[depth] = load_state<Gas::count>(cell, gas.state.data(), std::ssize(faces));
      });
    }
    if (condition.type != BoundaryType::fixed || !problem.gas.diffuses()) continue;
    const GasSample gas(problem, condition.outside, sampler.points(0), sampler.used());
    sampler.each_face([&](std::size_t face, const Cell& cell) {
      faces[face].surface = load_state<Gas::count>(cell, gas.state.data(), std::ssize(faces));
    });
  }
  return faces;
}

std::vector<LightFace> light_faces(const Problem& problem, const Box& box, Side side, double time) {
  SideSampler sampler(problem, box, side, time);
  const auto count = static_cast<std::int64_t>(sampler.faces());
  std::vector<LightFace> faces(problem.groups() * count);
  for (const Patch& patch : problem.boundaries[side]) {
    if (!sampler.claim(patch, &patch == &problem.boundaries[side].back())) continue;
    const Condition& condition = patch.light;
    if (condition.type == BoundaryType::wall || condition.type == BoundaryType::open)
      sample_wall(problem, condition, sampler, faces);
    for (int depth = 0; depth < 2 && condition.type == BoundaryType::fixed; ++depth) {
      const Lattice points = sampler.points(depth + 1);
      const std::vector<double> light =
          sample_light(problem, condition.outside, std::string("boundaries.") + side_names[side],
                       GasSample(problem, condition.outside, points, sampler.used()), points,
                       sampler.beside(), sampler.used());
      for (std::int64_t first = 0; first < std::ssize(faces); first += count) {
        sampler.each_face([&](std::size_t face, const Cell& cell) {
          faces[first + face].rule = FaceRule::fixed;
          faces[first + face].wall.emissivity = 1;
          faces[first + face].outside[depth] =
              load_state<Light::count>(cell, &light[Light::count * first], count);
        });
      }
    }
  }
  average_unresolved_faces(problem, box, side, time, faces);
  return faces;
}

}  // namespace lantern
