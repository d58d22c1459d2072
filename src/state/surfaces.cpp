#include "state/surfaces.hpp"

#include <algorithm>

#include "state/sampling.hpp"
#include "state/shared_faces.hpp"

namespace lantern {
namespace {

/// The faces of a side that one patch takes.
struct Claim {
  const Problem& problem;
  Side side;
  double time;
  Lattice beside;  // the centres of the cells inside
  std::vector<char> used{};

  /// The face centres at depth 0, and the centres of the ghost cells beyond.
  Lattice points(int depth) const {
    Lattice result{beside.r, beside.z, beside.theta, time};
    result.flatten(normal_axis(side), problem.grid.beyond(side, depth));
    return result;
  }
  /// The faces, on one side of any jump there.
  Lattice just(bool inside) const {
    Lattice result = inside ? beside : points(0);
    const double centre =
        inside ? (normal_axis(side) == axis_r ? beside.r : beside.z)[0] : problem.grid.beyond(side, 1);
    result.flatten(normal_axis(side), std::lerp(problem.grid.beyond(side), centre, 1e-12));
    return result;
  }
  std::vector<double> sample(const Field& field) const { return field.sample(points(0), used); }

  /// Calls visit(face, cell), where the cell reads that face from sampled arrays.
  void each_face(const auto& visit) const {
    for (std::size_t face = 0; face < used.size(); ++face) {
      if (used[face] != 0) visit(face, Cell{0, 0, 0, static_cast<std::int64_t>(face)});
    }
  }
  State<double, 5> gas_at(const GasSample& gas, const Cell& cell) const {
    return load_state<Gas::count>(cell, gas.state.data(), std::ssize(used));
  }

  /// Becomes a patch's, with those of the `free` faces that it holds on; false if there are none.
  bool take(const Patch& patch, std::vector<char>& free) {
    used = claim(patch.where, points(0), free);
    return std::ranges::count(used, 1) > 0;
  }
};

bool any_varies(const std::vector<std::optional<Field>>& fields, int axis) {
  return std::ranges::any_of(fields, [&](const auto& field) { return field && field->varies_along(axis); });
}

bool any_varies(const std::vector<Patch>& patches, int axis) {
  return std::ranges::any_of(patches, [&](const Patch& patch) {
    return patch.where.value_or(0).varies_along(axis) || any_varies(patch.gas.fields(), axis) ||
           any_varies(patch.light.fields(), axis);
  });
}

bool gas_meets(const Problem& problem, Side side, BoundaryType type) {
  return problem.gas.evolve == Evolve::flow &&
         std::ranges::any_of(problem.boundaries[side],
                             [&](const Patch& patch) { return patch.gas.type == type; });
}

/// The initial gas's internal energy, unchecked, since the fields need hold only at the cells' centres.
std::vector<double> initial_heat(const Problem& problem, const Lattice& points) {
  const GasSample gas(problem, problem.initial, points, std::vector<char>(points.size()));
  return {gas.state.begin() + energy * static_cast<std::ptrdiff_t>(points.size()), gas.state.end()};
}

/// What the side does not say of its surroundings, the gas that `start`s beside it does: their velocity, and
/// their temperature if that is 0 K. A `pressure` of 0 means that there are none.
/// `face_heat` is that gas's internal energy on the face itself, where layered gas is at their pressure.
GasFace opening(const Problem& problem, Side side, const State<double, 5>& start, double face_heat,
                double pressure, double temperature) {
  if (pressure == 0) return {.rule = FaceRule::opening, .outside = {start, start}};
  const Gas gas = gas_of(problem);
  const Axis axis = normal_axis(side);
  State<double, 5> far = start;
  far[energy] = pressure / (gas.gamma - 1);
  far[amount] = temperature > 0 ? far[energy] / (gas.specific_heat * temperature)
                                : start[amount] * far[energy] / start[energy];
  if (!(face_heat > least_heat && face_heat < huge)) face_heat = start[energy];
  // The Riemann invariant u + 2c/(gamma - 1) is carried out.
  const double cooling = std::pow(far[energy] / face_heat, 0.5 * (gas.gamma - 1) / gas.gamma);
  const double gain =
      2 / (gas.gamma - 1) * gas.sound_speed(start[amount], start[energy], 0.0) * (1 - cooling);
  return {.rule = FaceRule::opening,
          .has_surroundings = true,
          .venting_speed = (is_upper(side) ? 1 : -1) * start[along_r + int{axis}] + gain,
          .outside = {far, far}};
}

void sample_opening(const Claim& claim, const Condition& condition, std::vector<GasFace>& faces) {
  const std::vector<double> pressure = claim.sample(condition.pressure.value_or(0)),
                            temperature = claim.sample(condition.temperature);
  const GasSample initial(claim.problem, claim.problem.initial, claim.beside, claim.used);
  const std::vector<double> face_heat = condition.pressure ? initial_heat(claim.problem, claim.just(true))
                                                           : std::vector<double>(pressure.size());
  claim.each_face([&](std::size_t face, const Cell& cell) {
    faces[face] = opening(claim.problem, claim.side, claim.gas_at(initial, cell), face_heat[face],
                          pressure[face], temperature[face]);
  });
}

void sample_fixed(const Claim& claim, const Condition& condition, std::vector<GasFace>& faces) {
  for (int depth = claim.problem.gas.diffuses() ? 0 : 1; depth <= 2; ++depth) {
    const GasSample gas(claim.problem, condition.outside, claim.points(depth), claim.used);
    claim.each_face([&](std::size_t face, const Cell& cell) {
      faces[face].rule = FaceRule::fixed;
      (depth == 0 ? faces[face].surface : faces[face].outside[depth - 1]) = claim.gas_at(gas, cell);
    });
  }
  // Unchecked, since the state need hold only in the ghost cells.
  const GasSample gas(claim.problem, condition.outside, claim.just(false), std::vector<char>(faces.size()));
  claim.each_face([&](std::size_t face, const Cell& cell) {
    faces[face].mass_flux = mass_flux(claim.gas_at(gas, cell), normal_axis(claim.side));
  });
}

void sample_fixed(const Claim& claim, const Condition& condition, std::vector<LightFace>& faces) {
  const Problem& problem = claim.problem;
  const auto count = std::ssize(claim.used);
  for (int depth = 1; depth <= 2; ++depth) {
    const Lattice points = claim.points(depth);
    const std::vector<double> light = sample_light(
        problem, condition.outside, std::string("boundaries.") + side_names[claim.side],
        GasSample(problem, condition.outside, points, claim.used), points, claim.beside, claim.used);
    for (std::int64_t first = 0; first < std::ssize(faces); first += count) {
      claim.each_face([&](std::size_t face, const Cell& cell) {
        LightFace& own = faces[first + face];
        own.rule = FaceRule::fixed;
        own.wall.emissivity = 1;
        own.outside[depth - 1] = load_state<Light::count>(cell, &light[Light::count * first], count);
      });
    }
  }
}

void sample_wall(const Claim& claim, const Condition& condition, std::vector<LightFace>& faces) {
  const bool is_wall = condition.type == BoundaryType::wall;
  const std::vector<double> temperature = claim.sample(condition.temperature);
  const std::vector<double> emissivity = claim.sample(is_wall ? condition.emissivity : 1);
  const std::vector<double> shares = group_shares(claim.problem, claim.beside, temperature);
  for (std::size_t first = 0; first < faces.size(); first += claim.used.size()) {
    claim.each_face([&](std::size_t face, const Cell& /*cell*/) {
      faces[first + face] = {
          .rule = is_wall ? FaceRule::wall : FaceRule::opening,
          .wall = {emissivity[face], shares[first + face] * black_body(temperature[face])}};
    });
  }
}

}  // namespace

bool has_side(const Problem& problem, const Box& box, Side side) {
  const Axis axis = normal_axis(side);
  if (problem.boundaries[side].empty() || problem.periodic(axis)) return false;
  return is_upper(side) ? box.end[axis] == problem.grid.cells(axis) : box.begin[axis] == 0;
}

bool passes_gas(const Problem& problem, Side side) {
  return gas_meets(problem, side, BoundaryType::open) || gas_meets(problem, side, BoundaryType::fixed);
}

bool depends_on_time(const std::vector<Patch>& patches) { return any_varies(patches, with_time); }

// An opening takes after the initial gas, and light is shared among grey gases by the mixture inside.
bool is_axisymmetric(const Problem& problem, Side side) {
  if (gas_meets(problem, side, BoundaryType::open) && any_varies(problem.initial.fields(), axis_theta))
    return false;
  if (problem.spectrum() == Spectrum::grey_gases) {
    const Opacity& gas = problem.radiation->absorption;
    if (any_varies({gas.pressure, gas.h2o, gas.co2, gas.co, gas.ch4, gas.soot}, axis_theta)) return false;
  }
  return !any_varies(problem.boundaries[side], axis_theta);
}

Relaxation relaxation_of(const Problem& problem, Side side) {
  const Grid& grid = problem.grid;
  const Axis normal = normal_axis(side);
  const auto spread = [&](int axis, int count) {
    std::vector<double> places(count, grid.beyond(side));
    const double low = grid.faces[axis].front(), high = grid.faces[axis].back();
    for (int n = 0; n < count && axis != normal; ++n) {
      const double share = (n + 0.5) / count;
      places[n] =
          axis == axis_r ? std::sqrt(std::lerp(low * low, high * high, share)) : std::lerp(low, high, share);
    }
    return places;
  };
  const Lattice points{spread(axis_r, normal == axis_r ? 1 : 64), spread(axis_z, normal == axis_z ? 1 : 64),
                       spread(axis_theta, std::min(grid.cells(axis_theta), 16))};
  const std::vector<Patch>& patches = problem.boundaries[side];
  const auto owners = owners_at(patches, points, false);
  const double half_cell = 0.5 * grid.width(normal, is_upper(side) ? grid.cells(normal) - 1 : 0);
  const auto of = [&](BoundaryType type) {
    const auto others =
        std::ranges::count_if(owners, [&](int owner) { return patches[owner].gas.type != type; });
    return std::lerp(half_cell / grid.extent(normal), 1.0,
                     square(static_cast<double>(others) / static_cast<double>(points.size())));
  };
  return {.open = of(BoundaryType::open), .fixed = of(BoundaryType::fixed)};
}

std::vector<GasFace> gas_faces(const Problem& problem, const Box& box, Side side, double time) {
  Claim claim{problem, side, time, centres_of(problem.grid, cells_beside(box, side))};
  std::vector<GasFace> faces(claim.beside.size());
  std::vector<char> free(faces.size(), 1);
  for (const Patch& patch : problem.boundaries[side]) {
    if (!claim.take(patch, free)) continue;
    if (patch.gas.type == BoundaryType::open) sample_opening(claim, patch.gas, faces);
    if (patch.gas.type == BoundaryType::fixed) sample_fixed(claim, patch.gas, faces);
  }
  for (const SharedFace& shared : unresolved_gas_faces(problem, box, side, time)) {
    GasFace own{};
    if (const auto& state = shared.background) {
      const bool has_surface = faces[shared.face].rule == FaceRule::fixed;
      own = {.rule = FaceRule::fixed,
             .outside = {*state, *state},
             .mass_flux = mass_flux(*state, normal_axis(side)),
             .surface = has_surface ? faces[shared.face].surface : *state};
    } else if (shared.open_share > 0) {
      const GasSample initial(problem, problem.initial, claim.beside.point(shared.face));
      const double face_heat = initial_heat(problem, claim.just(true).point(shared.face))[0];
      own = opening(problem, side, load_state<Gas::count>(Cell{}, initial.state.data(), 1), face_heat,
                    shared.pressure, shared.temperature);
      own.walled = 1 - shared.open_share;
    }
    own.inlet = shared.inlet;
    faces[shared.face] = own;
  }
  return faces;
}

std::vector<LightFace> light_faces(const Problem& problem, const Box& box, Side side, double time) {
  Claim claim{problem, side, time, centres_of(problem.grid, cells_beside(box, side))};
  std::vector<LightFace> faces(problem.groups() * claim.beside.size());
  std::vector<char> free(claim.beside.size(), 1);
  for (const Patch& patch : problem.boundaries[side]) {
    const BoundaryType type = patch.light.type;
    if (!claim.take(patch, free)) continue;
    if (type == BoundaryType::wall || type == BoundaryType::open) sample_wall(claim, patch.light, faces);
    if (type == BoundaryType::fixed) sample_fixed(claim, patch.light, faces);
  }
  average_unresolved_faces(problem, box, side, time, faces);
  return faces;
}

}  // namespace lantern
