#include "state/surfaces.hpp"

#include <algorithm>

#include "state/sampling.hpp"

namespace lantern {
namespace {

/// Fills a side's tables, one patch at a time.
class TableWriter {
 public:
  TableWriter(const Problem& problem, const Box& box, Side side, double time, int count, int groups)
      : grid_(problem.grid),
        side_(side),
        beside_(centres_of(grid_, cells_beside(box, side))),
        time_(time),
        faces_(beside_.size()),
        rows_(SideFaces::outside + 2 * count),
        free_(faces_, 1),
        used_(faces_),
        table_(groups * rows_ * faces_) {}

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
    const int cells = grid_.cells(axis), mirrored = std::min(depth, cells) - 1;
    const double face = is_upper(side_) ? grid_.faces[axis].back() : grid_.faces[axis].front();
    double position = face;
    if (depth > 0)
      position = 2 * face - grid_.centre(axis, is_upper(side_) ? cells - 1 - mirrored : mirrored);
    if (depth > cells) position = face + 3 * (position - face);
    Lattice result = beside_;
    (axis == axis_r ? result.r : result.z) = {position};
    result.time = time_;
    return result;
  }

  const Lattice& beside() const { return beside_; }
  std::span<const char> used() const { return used_; }
  std::vector<double> sample(const Field& field) const { return field.sample(points(0), used_); }

  /// Writes `rows` rows of the patch, from `values`.
  void put(int group, int row, const double* values, int rows = 1) {
    for (std::size_t i = 0; i < rows * faces_; ++i) {
      if (used_[i % faces_]) table_[(group * rows_ + row) * faces_ + i] = values[i];
    }
  }
  void put(int group, int row, double value) { put(group, row, std::vector(faces_, value).data()); }
  void put(int group, FaceRule rule) { put(group, SideFaces::rule, static_cast<double>(rule)); }

  std::size_t faces() const { return faces_; }
  std::vector<double> finish() { return std::move(table_); }

 private:
  const Grid& grid_;
  Side side_;
  Lattice beside_;
  double time_;
  std::size_t faces_, rows_;
  std::vector<char> free_, used_;
  std::vector<double> table_;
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

void put_surface(const Problem& problem, const Condition& condition, TableWriter& writer) {
  const std::vector<double> temperature = writer.sample(condition.temperature);
  const std::vector<double> emissivity =
      writer.sample(condition.type == BoundaryType::wall ? condition.emissivity : 1);
  std::vector<double> level = group_shares(problem, writer.beside(), temperature);
  for (std::size_t i = 0; i < level.size(); ++i)
    level[i] *= radiation_constant * square(square(temperature[i % writer.faces()]));
  for (int group = 0; group < problem.groups(); ++group) {
    writer.put(group, condition.type == BoundaryType::wall ? FaceRule::surface : FaceRule::opening);
    writer.put(group, SideFaces::emissivity, emissivity.data());
    writer.put(group, SideFaces::level, &level[group * writer.faces()]);
  }
}

}  // namespace

bool has_side(const Problem& problem, const Box& box, Side side) {
  const Axis axis = normal_axis(side);
  if (problem.boundaries[side].empty() || problem.periodic(axis)) return false;
  return is_upper(side) ? box.end[axis] == problem.grid.cells(axis) : box.begin[axis] == 0;
}

bool depends_on_time(const std::vector<Patch>& patches) {
  return std::ranges::any_of(
      patches, [](const Patch& patch) { return depends_on_time(patch.gas) || depends_on_time(patch.light); });
}

std::vector<double> gas_table(const Problem& problem, const Box& box, Side side, double time) {
  TableWriter writer(problem, box, side, time, Gas::count, 1);
  for (const Patch& patch : problem.boundaries[side]) {
    if (!writer.claim(patch, &patch == &problem.boundaries[side].back())) continue;
    const Condition& condition = patch.gas;
    if (condition.type == BoundaryType::open) {
      writer.put(0, FaceRule::opening);
      std::vector<double> heat(writer.faces(), -1);
      if (condition.pressure) heat = writer.sample(*condition.pressure);
      for (double& value : heat) value /= problem.gas.gamma - 1;
      writer.put(0, SideFaces::level, heat.data());
    } else if (condition.type == BoundaryType::fixed) {
      writer.put(0, FaceRule::fixed);
      for (const int depth : {1, 2}) {
        const GasSample gas(problem, condition.outside, writer.points(depth), writer.used());
        writer.put(0, SideFaces::outside + (depth - 1) * Gas::count, gas.state.data(), Gas::count);
      }
    }
  }
  return writer.finish();
}

std::vector<double> light_table(const Problem& problem, const Box& box, Side side, double time) {
  TableWriter writer(problem, box, side, time, Light::count, problem.groups());
  for (const Patch& patch : problem.boundaries[side]) {
    if (!writer.claim(patch, &patch == &problem.boundaries[side].back())) continue;
    const Condition& condition = patch.light;
    if (condition.type == BoundaryType::wall || condition.type == BoundaryType::open)
      put_surface(problem, condition, writer);
    if (condition.type != BoundaryType::fixed) continue;
    for (const int depth : {1, 2}) {
      const Lattice points = writer.points(depth);
      const std::vector<double> light =
          sample_light(problem, condition.outside, std::string("boundaries.") + side_names[side],
                       GasSample(problem, condition.outside, points, writer.used()), points, writer.beside(),
                       writer.used());
      for (int group = 0; group < problem.groups(); ++group) {
        writer.put(group, FaceRule::fixed);
        writer.put(group, SideFaces::outside + (depth - 1) * Light::count,
                   &light[Light::count * group * writer.faces()], Light::count);
      }
    }
  }
  return writer.finish();
}

}  // namespace lantern
