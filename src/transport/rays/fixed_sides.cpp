#include "transport/rays/fixed_sides.hpp"

#include <bit>

#include "state/sampling.hpp"
#include "transport/rays/aiming.hpp"

namespace lantern::rays {
namespace {

/// An intensity that is linear in the direction's cosine stays positive up to |F| = cE / 3. Any more flux is
/// carried by a parallel beam. The two together have the given E and F.
struct Inflow {
  double energy = 0;
  double diffuse = 0;  // the isotropic intensity that brings in the same flux as the linear part
  double beam = 0;     // its flux through the face, over c
  Vector direction{};

  Inflow() = default;
  Inflow(double outside, const Vector& reduced_flux, Side side) : energy(outside) {
    const double f = std::sqrt(dot(reduced_flux, reduced_flux)),
                 parallel = std::clamp(1.5 * f - 0.5, 0.0, 1.0);
    for (int n = 0; n < 3; ++n) direction[n] = reduced_flux[n] / (f + tiny);
    const double cosine = dot(direction, inward_normal(side));
    diffuse = energy * std::max(1 - parallel + 2 * (f - parallel) * cosine, 0.0);
    if (energy > least_light) beam = energy * parallel * std::max(cosine, 0.0);
  }
};

/// Part of a ring of faces.
struct Strip {
  int face;  // along the side
  double from, to;
};

/// Samples the case's formulas anywhere on a side, since a star's light fans out across each face.
class FixedSide {
 public:
  FixedSide(const Problem& problem, Side side, int group, double time)
      : problem_(problem),
        grid_(problem.grid),
        side_(side),
        along_(tangent_axis(side)),
        group_(group),
        time_(time) {}

  /// At one place within each strip and each of the box's angles, laid out (theta, strip).
  std::vector<Inflow> sample(const std::vector<Strip>& strips, const Box& box, double along,
                             double round) const {
    Lattice beside = centres_of(grid_, cells_beside(box, side_));
    tangent(beside).clear();
    for (const Strip& strip : strips) tangent(beside).push_back(grid_.centre(along_, strip.face));
    Lattice points = beside;
    points.flatten(normal_axis(side_), grid_.beyond(side_));
    points.time = time_;
    for (std::size_t n = 0; n < strips.size(); ++n)
      tangent(points)[n] = std::lerp(strips[n].from, strips[n].to, along);
    if (grid_.cells(axis_theta) > 1) {
      for (double& angle : points.theta) angle += (round - 0.5) * grid_.angle_step();
    }

    std::vector<Inflow> inflows(points.size());
    std::vector<char> free(points.size(), 1);
    for (const Patch& patch : problem_.boundaries[side_]) {
      const bool is_last = &patch == &problem_.boundaries[side_].back();
      const std::optional<Field> where = is_last ? std::nullopt : patch.where;
      const std::vector<char> claimed = claim(where, points, free);
      if (patch.light.type == BoundaryType::fixed) fill(patch, points, beside, claimed, inflows);
    }
    return inflows;
  }

  /// Halves the strips until the light from each leaves the grid within about a cell.
  std::vector<Strip> refine(std::vector<Strip> open) const {
    constexpr int most_halvings = 16;
    std::vector<Strip> done;
    for (int halvings = 0; !open.empty(); ++halvings) {
      const std::vector<Inflow> low = sample(open, grid_.box(), 0.25, 0.5),
                                high = sample(open, grid_.box(), 0.75, 0.5);
      std::vector<Strip> halves;
      for (std::size_t n = 0; n < open.size(); ++n) {
        const auto [face, from, to] = open[n];
        double spread = 0;  // in cells, from half of the strip
        for (std::size_t i = n; i < low.size(); i += open.size()) {
          if (low[i].beam == 0 || high[i].beam == 0) continue;
          const auto a = exit_cell(std::lerp(from, to, 0.25), low[i]),
                     b = exit_cell(std::lerp(from, to, 0.75), high[i]);
          spread = std::max(spread, std::abs(a[0] - b[0]) + std::abs(a[1] - b[1]));
        }
        if (spread > 0.75 && halvings < most_halvings) {
          halves.insert(halves.end(), {{face, from, 0.5 * (from + to)}, {face, 0.5 * (from + to), to}});
        } else {
          done.push_back(open[n]);
        }
      }
      open = halves;
    }
    return done;
  }

  Origin origin(double along) const {
    const double across = grid_.beyond(side_);
    return {.cell = {},
            .r = along_ == axis_r ? along : across,
            .z = along_ == axis_z ? along : across,
            .angle = 0};
  }

 private:
  std::vector<double>& tangent(Lattice& points) const { return along_ == axis_r ? points.r : points.z; }

  void fill(const Patch& patch, const Lattice& points, const Lattice& beside, const std::vector<char>& used,
            std::vector<Inflow>& inflows) const {
    if (std::ranges::count(used, 1) == 0) return;
    const StateFields& outside = patch.light.outside;
    const std::vector<double> light =
        sample_light(problem_, outside, std::string("boundaries.") + side_names[side_],
                     GasSample(problem_, outside, points, used), points, beside, used);
    const std::size_t size = points.size();
    for (std::size_t i = 0; i < size; ++i) {
      const double* state = &light[Light::count * group_ * size + i];
      if (used[i]) inflows[i] = {state[0], {state[size], state[2 * size], state[3 * size]}, side_};
    }
  }

  /// In r and z, with fractions.
  std::array<double, 2> exit_cell(double along, const Inflow& inflow) const {
    const Origin from = origin(along);
    const Exit exit = exit_of(grid_, from.r, from.z, inflow.direction);
    std::array cell{exit.r, exit.z};
    for (const Axis axis : {axis_r, axis_z}) {
      const int whole = cell_holding(grid_, axis, cell[axis]);
      cell[axis] = whole + std::max(cell[axis] - grid_.faces[axis][whole], 0.0) / grid_.width(axis, whole);
    }
    return cell;
  }

  const Problem& problem_;
  const Grid& grid_;
  Side side_;
  Axis along_;
  int group_;
  double time_;
};

/// The light at one point of a face, which stands for a share of its area.
struct Sample {
  Origin origin;
  double share;
  Inflow inflow;
};

/// Points may miss an edge, or a beam far narrower than the face. Such a face holds its true mean, the same
/// in both ghosts, and the points are scaled to that or, if they are far out, replaced by it.
void keep_mean(const LightFace& face, Side side, std::vector<Sample>& samples) {
  constexpr double least_misfit = 0.02;  // the mean itself is good to 1%
  const State<double, Light::count>& mean = face.outside[0];
  double sampled = tiny;
  for (const Sample& sample : samples) sampled += sample.share * sample.inflow.energy;
  const double ratio = mean[amount] / sampled;
  if (mean[amount] != face.outside[1][amount] || std::abs(ratio - 1) < least_misfit) return;
  for (Sample& sample : samples) {
    if (ratio > 0.5 && ratio < 2) {
      sample.inflow.diffuse *= ratio;
      sample.inflow.beam *= ratio;
    } else {
      sample.inflow = {mean[amount], {mean[along_r], mean[along_z], mean[along_theta]}, side};
    }
  }
}

bool has_flux(const Patch& patch) {
  return patch.light.type == BoundaryType::fixed &&
         std::ranges::any_of(patch.light.outside.radiation_flux,
                             [](const auto& flux) { return !flux.value_or(0).is_zero(); });
}

/// A cell that the light of one strip fills is then right to 1/64 at worst. In three dimensions the same rays
/// must also cover the strip's angle, but there are far more strips.
int rays_per_strip(const Grid& grid, Side side, unsigned thinning) {
  if (grid.cells(axis_theta) == 1) return static_cast<int>(64 / thinning);
  const unsigned faces = grid.cells(axis_theta) * grid.cells(tangent_axis(side));
  return static_cast<int>(std::bit_floor(std::clamp((1U << 20) / thinning / faces, 16U, 256U / thinning)));
}

}  // namespace

void open_fixed_faces(const Domain& domain, Side side, int group, double time, int thinning,
                      std::vector<LightFace>& faces, std::vector<Launch>& launches,
                      std::vector<double>& sent) {
  if (std::ranges::count(faces, FaceRule::fixed, &LightFace::rule) == 0) return;
  const Grid& grid = domain.problem.grid;
  const Box layer = cells_beside(domain.box, side);
  const Axis along = tangent_axis(side);
  const FixedSide fixed(domain.problem, side, group, time);
  std::vector<Strip> strips;
  for (int i = layer.begin[along]; i < layer.end[along]; ++i)
    strips.push_back({i, grid.faces[along][i], grid.faces[along][i + 1]});

  // Each strip's rays lie on a lattice whose slope is near the golden section.
  const bool has_beams = std::ranges::any_of(domain.problem.boundaries[side], has_flux);
  if (has_beams) strips = fixed.refine(strips);
  const int count = has_beams ? rays_per_strip(grid, side, thinning) : 1,
            slope = static_cast<int>(0.382 * count) | 1;
  std::vector<std::vector<Sample>> by_face(faces.size());
  for (int point = 0; point < count; ++point) {
    const double share = (point + 0.5) / count, round = (point * slope % count + 0.5) / count;
    const std::vector<Inflow> inflows = fixed.sample(strips, domain.box, share, round);
    for (std::size_t i = 0; i < inflows.size(); ++i) {
      const Strip& strip = strips[i % strips.size()];
      const int turn = static_cast<int>(i / strips.size()),
                face = turn * layer.size(along) + strip.face - layer.begin[along];
      if (faces[face].rule != FaceRule::fixed) continue;
      Origin origin = fixed.origin(std::lerp(strip.from, strip.to, share));
      origin.cell = layer.begin;
      origin.cell[along] = strip.face;
      origin.cell[axis_theta] += turn;
      origin.angle = round * grid.angle_step();
      const double area = origin.r * grid.angle_step() * (strip.to - strip.from) / count;
      by_face[face].push_back({origin, area / grid.side_area(side, strip.face), inflows[i]});
    }
  }

  for (std::size_t face = 0; face < faces.size(); ++face) {
    if (by_face[face].empty()) continue;
    keep_mean(faces[face], side, by_face[face]);
    Wall& wall = faces[face].wall;
    faces[face].rule = FaceRule::opening;
    for (const auto& [origin, share, inflow] : by_face[face]) {
      wall.black_body += share * inflow.diffuse / wall.emissivity;
      if (inflow.beam == 0) continue;
      sent[face] += 4 * share * inflow.beam;
      launches.push_back(
          {origin, inflow.direction, share * inflow.beam * grid.side_area(side, origin.cell[along])});
    }
  }
}

}  // namespace lantern::rays
