#include "transport/enclosure.hpp"

#include <algorithm>

#include "state/fields.hpp"
#include "state/sampling.hpp"
#include "transport/algebra/vectors.hpp"
#include "transport/kind_loops.hpp"
#include "transport/staircase.hpp"

namespace lantern::ordinates {
namespace {

Transfer halo_of(const Domain& domain) {
  const Problem& problem = domain.problem;
  const auto ghosts = [&](int rank) {
    const Box box = domain.split.box(rank);
    std::vector<Need> needs;
    for (const Axis axis : {axis_r, axis_z, axis_theta}) {
      for (const int from : {box.begin[axis] - ghost_depth, box.end[axis]}) {
        const bool inside = from >= 0 && from < problem.grid.cells(axis);
        if (!domain.layout.active[axis] || !(inside || problem.periodic(axis))) continue;
        const Box layer = box.with(axis, from, from + ghost_depth);
        needs.push_back({layer, layer.relative_to(box).begin});
      }
    }
    return needs;
  };
  return {domain.world,
          domain.device,
          {problem.grid.box().end, [&](int rank) { return domain.split.box(rank); }, ghosts},
          cell_faces,
          sends_from_device(domain.device, problem.parallel.gpu_aware_mpi)};
}

/// The solids over a rank's box and one cell round it. Beyond a side that is the cell inside again.
std::vector<int> solids_round(const Domain& domain) {
  const Problem& problem = domain.problem;
  if (problem.solids.empty()) return {};
  const auto centres = [&](Axis axis) {
    std::vector<double> values;
    const int count = problem.grid.cells(axis);
    for (int n = domain.box.begin[axis] - 1; n <= domain.box.end[axis]; ++n)
      values.push_back(problem.grid.centre(
          axis, problem.periodic(axis) ? (n + count) % count : std::clamp(n, 0, count - 1)));
    return values;
  };
  return owners_at(problem.solids, {centres(axis_r), centres(axis_z), centres(axis_theta)});
}

bool has_conductance(const Problem& problem) {
  const auto conducts = [](const auto& surface) { return surface.conductance.has_value(); };
  const auto side_conducts = [&](const auto& side) {
    return std::ranges::any_of(side, conducts, &Patch::light);
  };
  return std::ranges::any_of(problem.solids, conducts) ||
         std::ranges::any_of(problem.boundaries, side_conducts);
}

/// Eddington's closure sees the light outside a fixed side through Marshak's condition.
void apply_marshak(SideLight& sides) {
  for (const Side side : all_sides) {
    for (LightFace& face : sides[side]) {
      if (face.rule != FaceRule::fixed) continue;
      const double outwards = (is_upper(side) ? 1 : -1) * face.outside[0][along_r + int{normal_axis(side)}];
      face.wall.black_body += face.outside[0][amount] * (1 - 2 * outwards) / face.wall.emissivity;
    }
  }
}

/// Numbers the faces that `faces` marks, and returns how many there are.
std::int64_t number_faces(Device& device, const std::vector<std::uint8_t>& faces, Buffer<SurfaceSet>& sets) {
  std::vector<SpreadSets::Entry> listed;
  std::int64_t count = 0;
  for (std::int64_t index = 0; index < std::ssize(faces); ++index) {
    if (faces[index] == 0) continue;
    listed.push_back({index, {static_cast<unsigned>(count) << cell_faces | faces[index]}});
    count += std::popcount(faces[index]);
  }
  if (count >= SurfaceSet::most_slots)
    throw system_error("one rank has too many surfaces for transport; use more ranks");
  sets = zeros<SurfaceSet>(device, std::ssize(faces));
  const Buffer<SpreadSets::Entry> entries(device, listed);
  each_index(device, SpreadSets{entries.data(), sets.data()}, std::ssize(listed));
  device.wait();
  return count;
}

}  // namespace

Enclosure::Enclosure(Domain& domain, const Options& options, const Enclosure* earlier)
    : conducts(has_conductance(domain.problem)),
      lighting(domain.problem.groups()),
      domain_(domain),
      halo_(halo_of(domain)) {
  domain.world.together([&] {
    make_mesh();
    solids_ = solids_round(domain);
    sample_sides(options.time, earlier);
  });
  find_mirrors();
  domain.world.together([&] {
    list_walls(options.time);
    open_sides(options);
  });
  measure();
  const Problem& problem = domain.problem;
  mesh.traps = !problem.light_crosses(r_max) && has_mirror_[z_min] && has_mirror_[z_max];
  for (const Axis axis : {axis_r, axis_z}) {
    if (problem.light_crosses(Side(2 * axis)) || problem.light_crosses(Side(2 * axis + 1))) continue;
    if (axis == axis_r && problem.grid.cells(axis_theta) > 1) continue;
    mesh.moves[axis] = problem.grid.cells(axis) > 1;
    may_be_uniform_[axis] = mesh.moves[axis] && !conducts && !sides_vary_along(axis);
  }
}

void Enclosure::sample_sides(double time, const Enclosure* earlier) {
  const Problem& problem = domain_.problem;
  for (const Side side : all_sides) {
    if (!has_side(problem, domain_.box, side)) continue;
    const bool is_known = earlier != nullptr && !depends_on_time(problem.boundaries[side]);
    const std::vector<LightFace>& faces = sampled_[side] =
        is_known ? earlier->sampled_[side] : light_faces(problem, domain_.box, side, time);
    const Box layer = cells_beside(domain_.layout.box(), side);
    for (std::int64_t n = 0; n < std::ssize(faces); ++n) {
      // No light comes from behind a solid.
      const bool is_hidden = faces[n].rule != FaceRule::mirror &&
                             solid_at(cell_of(domain_.layout, layer, n % layer.cells())) >= 0;
      lighting[n / layer.cells()].sides[side].push_back(is_hidden ? LightFace{.rule = FaceRule::wall}
                                                                  : faces[n]);
    }
  }
}

void Enclosure::open_sides(const Options& options) {
  // Rays that are traced anew at every step need only be as good as its directions, to 1%.
  const bool is_traced_often = options.is_timed() && opacity_changes(domain_.problem);
  for (int group = 0; group < std::ssize(lighting); ++group) {
    Lighting& own = lighting[group];
    // A coolant is not a source that could be traced.
    for (const WallFace& wall : walls) {
      if (wall.solid < 0 && wall.conductance >= 0)
        own.sides[wall.face][place_on_side(wall)].wall.black_body = 0;
    }
    if (options.only_diffusion) {
      apply_marshak(own.sides);
    } else {
      own.beams = open_fixed_sides(domain_, group, options.time, is_traced_often ? 4 : 1, own.sides);
    }
    own.untraced = own.sides;
  }
}

int Enclosure::solid_at(const Cell& cell) const {
  if (solids_.empty()) return -1;
  const Triple& cells = domain_.layout.cells;
  return solids_[Layout::dense({cells[0] + 2, cells[1] + 2, cells[2] + 2})
                     .at(cell.r + 1, cell.z + 1, cell.theta + 1)];
}

void Enclosure::find_mirrors() {
  for (const Side side : all_sides) {
    const bool is_here = std::ranges::count(lighting[0].sides[side], FaceRule::mirror, &LightFace::rule) > 0;
    has_mirror_[side] = domain_.problem.periodic(normal_axis(side)) || domain_.world.any(is_here);
  }
}

std::array<bool, 4> Enclosure::mirrored() const {
  std::array<bool, 4> sides{};
  for (const Side side : all_sides) sides[side] = has_mirror_[side] && mesh.moves[normal_axis(side)];
  return sides;
}

double Enclosure::loop_length() const {
  const Grid& grid = domain_.problem.grid;
  const std::array<bool, 4> mirror = mirrored();
  return std::min(mirror[r_max] ? grid.extent(axis_r) : huge,
                  mirror[z_min] && mirror[z_max] ? grid.extent(axis_z) : huge);
}

Symmetry Enclosure::symmetry() const {
  const std::array<bool, 4> mirror = mirrored();
  return {.radial = mesh.moves[axis_r],
          .axial = mesh.moves[axis_z],
          .radial_mirror = mirror[r_min] || mirror[r_max],
          .loops = loop_length() < huge};
}

bool Enclosure::sides_vary_along(Axis axis) const {
  constexpr std::size_t count = 3;
  bool varies = false;
  for (const Lighting& own : lighting) {
    for (const Side side : all_sides) {
      if (tangent_axis(side) != axis) continue;
      std::array<double, 2 * count> bounds{};  // the largest values, and then minus the least
      bounds.fill(-huge);
      for (const LightFace& face : own.sides[side]) {
        const std::array values{static_cast<double>(face.rule), face.wall.emissivity, face.wall.black_body};
        for (std::size_t n = 0; n < 2 * count; ++n)
          bounds[n] = std::max(bounds[n], n < count ? values[n] : -values[n - count]);
      }
      domain_.world.max(bounds);
      for (std::size_t n = 0; n < count; ++n) varies = varies || bounds[n] > -bounds[n + count];
    }
  }
  return varies;
}

void Enclosure::make_mesh() {
  const Grid& grid = domain_.problem.grid;
  std::vector<double>& table = host_metric_;
  const auto column = [&](Axis axis, const auto& value) {
    const std::size_t first = table.size() + ghost_depth;
    const int count = grid.cells(axis);
    for (int n = domain_.box.begin[axis] - ghost_depth; n <= domain_.box.end[axis] + ghost_depth; ++n)
      table.push_back(value(axis == axis_z ? (n + ghost_depth * count) % count : std::clamp(n, 0, count)));
    return first;
  };
  const auto ring = [&](int r) { return std::min(r, grid.cells(axis_r) - 1); };
  const std::size_t faces = column(axis_r, [&](int r) { return grid.faces[axis_r][r]; }),
                    radii = column(axis_r, [&](int r) { return grid.centre(axis_r, ring(r)); }),
                    widths = column(axis_r, [&](int r) { return grid.width(axis_r, ring(r)); }),
                    heights = column(axis_z, [&](int z) { return grid.width(axis_z, z); });
  metric_ = Buffer<double>(domain_.device, table);
  const auto mesh_on = [&](const double* first) {
    return Mesh{.layout = domain_.layout,
                .face_radius = first + faces,
                .radius = first + radii,
                .dr = first + widths,
                .dz = first + heights,
                .angle_step = grid.angle_step(),
                .moves = {true, true, grid.cells(axis_theta) > 1},
                .chord = 0,
                .traps = false};
  };
  mesh = mesh_on(metric_.data());
  host_mesh_ = mesh_on(table.data());
}

void Enclosure::list_walls(double time) {
  const SideLight& sides = lighting[0].sides;
  const Layout& layout = domain_.layout;
  const Layout dense = Layout::dense(layout.cells);
  wall_faces_.assign(dense.size, 0);
  mirror_faces_.assign(dense.size, 0);
  for (const Side side : all_sides) {
    const Box layer =
        cells_beside(domain_.problem.grid.box(), side).overlap(domain_.box).relative_to(domain_.box);
    for (std::int64_t face = 0; face < layer.cells(); ++face) {
      const bool is_wall = !sides[side].empty() && sides[side][face].rule != FaceRule::mirror;
      if (!is_wall && !has_mirror_[side]) continue;
      (is_wall ? wall_faces_ : mirror_faces_)[cell_of(dense, layer, face).at] |= 1U << side;
    }
  }
  for (std::int64_t index = 0; index < dense.size && !solids_.empty(); ++index) {
    const Cell cell = mesh.cell(index);
    unsigned beside = 0;
    for (int face = 0; face < cell_faces; ++face)
      beside |= solid_at(mesh.beyond(cell, face)) >= 0 ? 1U << face : 0;
    const bool is_gas = solid_at(cell) < 0;
    wall_faces_[index] = is_gas ? wall_faces_[index] | beside : 0;
    mirror_faces_[index] = is_gas ? mirror_faces_[index] & ~beside : 0;
  }

  walls.reserve(number_faces(domain_.device, wall_faces_, wall_sets));
  for (std::int64_t index = 0; index < dense.size; ++index) {
    for (int face = 0; wall_faces_[index] >> face != 0; ++face) {
      if ((wall_faces_[index] >> face & 1) == 0) continue;
      const Cell cell = mesh.cell(index);
      WallFace& wall = walls.emplace_back(
          WallFace{.cell = cell, .face = face, .solid = solid_at(mesh.beyond(cell, face))});
      if (wall.solid < 0) wall.emissivity = sides[face][place_on_side(wall)].wall.emissivity;
      if (conducts || !solids_.empty()) describe(wall, time);
    }
  }
  device_mixtures_ = Buffer<Mixture>(domain_.device, mixtures_);
  device_walls = Buffer<WallFace>(domain_.device, walls);
  wall_light = Buffer<WallLight>(domain_.device, walls.size() * domain_.problem.groups());
}

/// Samples a solid's surface, or a side's conductance, at the face's centre.
void Enclosure::describe(WallFace& wall, double time) {
  const Problem& problem = domain_.problem;
  const Triple cell{domain_.box.begin[axis_r] + wall.cell.r, domain_.box.begin[axis_z] + wall.cell.z,
                    domain_.box.begin[axis_theta] + wall.cell.theta};
  const Lattice centre = centres_of(problem.grid, {cell, {cell[0] + 1, cell[1] + 1, cell[2] + 1}});
  if (problem.spectrum() == Spectrum::grey_gases) {
    const HostStorage storage(centre);
    mixtures_.push_back(opacities_of(*problem.radiation, storage).absorption.mixture(Cell{}));
  }

  Lattice point = centre;
  const auto move_to_face = [&](int axis, int upper) {
    (axis == axis_r   ? point.r
     : axis == axis_z ? point.z
                      : point.theta)[0] = problem.grid.faces[axis][cell[axis] + upper];
  };
  move_to_face(wall.face / 2, wall.face % 2);
  point.time = time;
  const auto value = [&](const Field& field) {
    return field.constant() ? *field.constant() : field.sample(point)[0];
  };
  if (wall.solid >= 0) {
    const Solid& solid = problem.solids[wall.solid];
    // A staircase gets the true surface's resistances: (1 - e) / (e A) to light, and 1 / (h A) to heat.
    const double emissivity = value(solid.emissivity);
    const double share =
        emissivity < 1 || solid.conductance ? true_share_of_area(problem, cell, wall.face) : 1;
    wall.emissivity = emissivity * share / (1 - emissivity * (1 - share));
    wall.temperature = value(solid.temperature);
    if (solid.conductance) wall.conductance = share * value(*solid.conductance);
    return;
  }

  // A mirror may cover part of the face. Only the rest conducts, and its corners stand in for a covered
  // centre.
  const std::vector<Patch>& patches = problem.boundaries[wall.face];
  const auto reflects = [](const Condition& own) { return own.type == BoundaryType::reflect; };
  const bool may_be_covered = std::ranges::any_of(patches, reflects, &Patch::light);
  double count = 0, kelvin = 0, conductance = 0;
  const auto sample = [&] {
    const Condition& own = std::ranges::find_if(patches, [&](const Patch& patch) {
                             return !patch.where || value(*patch.where) != 0;
                           })->light;
    if (!own.conductance) return !reflects(own);
    const double share = may_be_covered ? (wall.emissivity + tiny) / (value(own.emissivity) + tiny) : 1;
    ++count;
    kelvin += value(own.temperature);
    conductance += std::min(share, 1.0) * value(*own.conductance);
    return true;
  };
  const bool is_covered = !sample();
  for (int corner = 0; is_covered && corner < 4; ++corner) {
    move_to_face(tangent_axis(Side(wall.face)), corner % 2);
    move_to_face(axis_theta, corner / 2);
    sample();
  }
  if (count == 0) return;
  wall.temperature = kelvin / count;
  wall.conductance = conductance / count;
}

void Enclosure::settle_walls() const {
  if (!conducts) return;
  each_index(domain_.device,
             SettleWalls{device_walls.data(), device_mixtures_.data(), wall_light.data(), wall_count(),
                         domain_.problem.groups()},
             wall_count());
}

void Enclosure::measure() {
  const Grid& grid = domain_.problem.grid;
  std::vector<double> areas, black_areas;
  for (const WallFace& wall : walls) {
    areas.push_back(area(wall));
    black_areas.push_back(wall.conductance == 0 ? 0 : wall.emissivity * areas.back());
  }
  wall_area = exact_sum(domain_, areas);
  const double black_area = exact_sum(domain_, black_areas);
  is_closed = black_area == 0;
  reflectivity = wall_area > 0 && !conducts ? 1 - black_area / wall_area : 1;
  // Cauchy's formula, 4 V / A.
  const std::vector<double>& radii = grid.faces[axis_r];
  volume =
      0.5 * (square(radii.back()) - square(radii.front())) * grid.extent(axis_theta) * grid.extent(axis_z);
  mesh.chord = wall_area > 0 ? 4 * volume / wall_area : std::hypot(radii.back(), grid.extent(axis_z));
}

std::size_t Enclosure::place_on_side(const WallFace& wall) const {
  const Axis along = tangent_axis(Side(wall.face));
  return std::size_t{1} * wall.cell.theta * domain_.layout.cells[along] +
         (along == axis_z ? wall.cell.z : wall.cell.r);
}

void Enclosure::trace(int group, const Medium& medium) {
  Lighting& own = lighting[group];
  own.untraced = own.sides;
  const Array dark = own.traces_gas ? Array() : zero_array(domain_, 1);
  own.direct =
      trace_direct_light(domain_, own.beams, medium.component(Medium::extinction),
                         own.traces_gas ? medium.component(Medium::emission) : dark[0], own.untraced);
  is_traced = true;
}

void Enclosure::light_walls(int group) const {
  const Lighting& own = lighting[group];
  std::vector<WallLight> light(walls.size());
  for (std::size_t n = 0; n < walls.size(); ++n) {
    const WallFace& wall = walls[n];
    if (wall.solid >= 0 || wall.conductance >= 0) {
      const Mixture* gas = mixtures_.empty() ? nullptr : &mixtures_[n];
      light[n].black_body = surface_share(gas, group, domain_.problem.groups(), wall.temperature) *
                            black_body(wall.temperature);
    }
    if (wall.solid >= 0) continue;
    const std::size_t at = place_on_side(wall);
    if (wall.conductance < 0) light[n].black_body = own.untraced[wall.face][at].wall.black_body;
    if (!own.direct) continue;
    light[n].arriving = own.direct->arriving[wall.face][at];
    light[n].sent = own.direct->sent[wall.face][at];
  }
  if (walls.empty()) return;
  domain_.device.copy(wall_light.data() + group * walls.size(), light.data(),
                      light.size() * sizeof(WallLight));
  domain_.device.wait();
}

SurfaceList Enclosure::surfaces(const double* kinds) const {
  const Layout& layout = domain_.layout;
  std::vector<double> copy(kinds != nullptr ? layout.size : 0);
  if (kinds != nullptr) domain_.device.copy(copy.data(), kinds - layout.origin, copy.size() * sizeof(double));
  domain_.device.wait();
  const auto is_opaque = [&](const Cell& cell) {
    return copy[layout.origin + cell.at] == static_cast<int>(Kind::opaque);
  };

  const unsigned reflecting = (mesh.moves[axis_r] ? 0b0011U : 0) | (mesh.moves[axis_z] ? 0b1100U : 0);
  std::vector<std::uint8_t> faces(wall_faces_.size());
  std::vector<char> is_mirror;
  for (std::size_t index = 0; index < faces.size(); ++index) {
    unsigned mirrors = mirror_faces_[index] & reflecting, own = wall_faces_[index] | mirrors;
    if (kinds != nullptr) {
      const Cell cell = mesh.cell(static_cast<std::int64_t>(index));
      if (copy[layout.origin + cell.at] != static_cast<int>(Kind::clear)) continue;
      for (int face = 0; face < cell_faces; ++face) {
        if (!mesh.moves[face / 2] || !is_opaque(mesh.beyond(cell, face))) continue;
        own |= 1U << face;
        mirrors &= ~(1U << face);
      }
    }
    faces[index] = static_cast<std::uint8_t>(own);
    for (int face = 0; own >> face != 0; ++face) {
      if ((own >> face & 1) != 0) is_mirror.push_back(static_cast<char>(mirrors >> face & 1));
    }
  }
  SurfaceList list;
  list.slots = number_faces(domain_.device, faces, list.sets);
  list.is_mirror = Buffer<char>(domain_.device, is_mirror);
  return list;
}

void Enclosure::exchange(double* first, int components) const {
  halo_.run({{first, domain_.layout, first, domain_.layout, components}}, domain_.halo_seconds);
}

}  // namespace lantern::ordinates
