// The smoother is red-black Gauss-Seidel in r and z, and solves whole rings, so theta is never coarsened and
// narrow cells at the axis do no harm. In r and z only the narrowest cells merge, which is semi-coarsening
// wherever cells are long and thin. The coarsest grid is one ring, which the smoother solves exactly.
#include "transport/algebra/diffusion.hpp"

#include <algorithm>

#include "parallel/transfer.hpp"
#include "transport/algebra/diffusion_loops.hpp"
#include "transport/algebra/vectors.hpp"

namespace lantern {
namespace {

using namespace multigrid;

constexpr int smoothing_steps = 2;  // before and after each coarse correction
constexpr int most_cycles = 200;

/// The grid and ever coarser ones. Neighbours merge if they fit in a width that doubles each time.
std::vector<Grid> hierarchy(const Grid& finest) {
  double limit = huge;
  for (const Axis axis : {axis_r, axis_z}) {
    for (int i = 0; i + 1 < finest.cells(axis); ++i)
      limit = std::min(limit, 1.5 * (finest.width(axis, i) + finest.width(axis, i + 1)));
  }
  std::vector<Grid> grids{finest};
  for (; grids.back().cells(axis_r) > 1 || grids.back().cells(axis_z) > 1; limit *= 2) {
    Grid grid = grids.back();
    for (const Axis axis : {axis_r, axis_z}) {
      const std::vector<double>& faces = grids.back().faces[axis];
      grid.faces[axis].clear();
      for (std::size_t i = 0; i < faces.size(); ++i) {
        grid.faces[axis].push_back(faces[i]);
        if (i + 2 < faces.size() && faces[i + 2] - faces[i] <= limit) ++i;
      }
    }
    if (grid.faces != grids.back().faces) grids.push_back(grid);
  }
  return grids;
}

/// The first face at or above a position.
int face_from(const Grid& grid, int axis, double position) {
  return static_cast<int>(std::ranges::lower_bound(grid.faces[axis], position) - grid.faces[axis].begin());
}

/// The rings that a rank holds on a grid, which may be none: those that begin in its share of the finest.
/// Ranks that differ only in theta share out their part of the (r, z) plane.
Box rings_of(const Domain& domain, const Grid& grid, int rank) {
  const Grid& finest = domain.problem.grid;
  Box box = domain.split.box(rank).with(axis_theta, 0, finest.cells(axis_theta));
  const int sharers = domain.split.ranks()[axis_theta];
  box = box.part(box.size(axis_r) >= box.size(axis_z) ? axis_r : axis_z, sharers,
                 domain.split.position(rank)[axis_theta]);
  for (const Axis axis : {axis_r, axis_z}) {
    box = box.with(axis, face_from(grid, axis, finest.faces[axis][box.begin[axis]]),
                   face_from(grid, axis, finest.faces[axis][box.end[axis]]));
  }
  return box;
}

bool from_device(const Domain& domain) {
  return sends_from_device(domain.device, domain.problem.parallel.gpu_aware_mpi);
}

/// Fills one layer of ghosts, with corners. A rank with no ring of its own may still need its neighbours'.
Transfer::Pattern halo_pattern(const Domain& domain, const Grid& grid) {
  const auto holds = [&](int rank) { return rings_of(domain, grid, rank); };
  const auto needs = [&, holds](int rank) {
    const Box own = holds(rank);
    const Box reach =
        domain.problem.periodic(axis_z) ? grid.box().with(axis_z, -1, grid.cells(axis_z) + 1) : grid.box();
    const Box tall = own.with(axis_z, own.begin[axis_z] - 1, own.end[axis_z] + 1);
    std::vector<Need> strips;
    for (const Side side : all_sides) {
      const Axis axis = normal_axis(side);
      const int layer = is_upper(side) ? own.end[axis] : own.begin[axis] - 1;
      const Box strip = (axis == axis_r ? tall : own).with(axis, layer, layer + 1).overlap(reach);
      if (!strip.empty()) strips.push_back({strip, strip.relative_to(own).begin});
    }
    return strips;
  };
  return {grid.box().end, holds, needs};
}

}  // namespace

class Diffusion::Level {
 public:
  /// Each has zeros wherever nothing writes, so that it can be treated as a flat vector.
  enum Slot { r_faces, z_faces, theta_faces, sink, inverse_pivot, to_last, x, source, work, slots };

  Level(Domain& domain, Grid grid)
      : box(rings_of(domain, grid, domain.world.rank())),
        layout(box.sizes(), {true, true, false}),
        domain_(domain),
        grid_(std::move(grid)),
        rows_{layout, domain.device.is_gpu() ? 1 : 64},
        storage_(domain.device, slots * layout.size),
        halo_(domain.world, domain.device, halo_pattern(domain, grid_), sink + 1, from_device(domain)) {
    storage_.zero();
  }

  double* flat(Slot slot) const { return storage_.data() + slot * layout.size; }
  double* operator[](Slot slot) const { return flat(slot) + layout.origin; }
  void clear(Slot slot) const { domain_.device.zero(flat(slot), layout.size * sizeof(double)); }

  void exchange(double* values, int components = 1) const {
    halo_.run({{values, layout, values, layout, components}}, domain_.halo_seconds);
  }

  /// Makes this the next level below `fine`.
  void join(const Level& fine) {
    for (const Axis axis : {axis_r, axis_z}) {
      std::vector<Merger> mergers;
      for (int i = box.begin[axis]; i < box.end[axis]; ++i) mergers.push_back(merger(fine, axis, i));
      std::vector<int> parents;
      for (int i = fine.box.begin[axis]; i < fine.box.end[axis]; ++i)
        parents.push_back(face_from(grid_, axis, fine.grid_.faces[axis][i + 1]) - 1 - box.begin[axis]);
      mergers_[axis] = {domain_.device, mergers};
      parents_[axis] = {domain_.device, parents};
    }
  }

  /// Once the matrix has been filled in.
  void factorise() const {
    clear(work);
    for (const Axis axis : {axis_r, axis_z, axis_theta}) {
      const Box faces = grid_.box().with(axis, 0, 1).overlap(box).relative_to(box);
      if (faces.empty() || (domain_.problem.periodic(axis) && axis != axis_r && grid_.cells(axis) > 1))
        continue;
      copy_boxes(domain_.device, {{View::of((*this)[work], layout),
                                   View::of(matrix().conductance[axis], layout), faces.sizes(), 1}});
    }
    exchange((*this)[r_faces], sink + 1);
    each_index(domain_.device, FactorRings{layout, matrix(), (*this)[inverse_pivot], (*this)[to_last]},
               std::int64_t{box.size(axis_r)} * box.size(axis_z));
  }

  void coarsen_matrix(const Level& fine) const {
    each_index(domain_.device, CoarsenMatrix{coarsening(fine), fine.matrix(), matrix()}, rows_.items());
  }

  /// Needs x's ghosts, and leaves them stale.
  void relax(int colour) const {
    const int local = (colour + box.begin[axis_r] + box.begin[axis_z]) & 1;
    each_index(domain_.device,
               GatherInflow{rows_, matrix(), (*this)[source], (*this)[inverse_pivot], (*this)[x], local},
               rows_.items());
    if (box.size(axis_theta) == 1) return;
    const SolveRings rings{
        layout, (*this)[theta_faces], (*this)[inverse_pivot], (*this)[to_last], (*this)[x], (*this)[work],
        local};
    each_index(domain_.device, rings, std::int64_t{box.size(axis_r)} * rings.per_row());
  }

  /// result = from - A values, or A values if `from` is null.
  void residual(double* values, const double* from, double* result) const {
    exchange(values);
    each_index(domain_.device, Residual{rows_, matrix(), values, from, result}, rows_.items());
  }

  void restrict_residual(const Level& fine) const {
    fine.residual(fine[x], fine[source], fine[work]);
    fine.exchange(fine[work]);
    each_index(domain_.device, Restrict{coarsening(fine), fine[work], (*this)[source]}, rows_.items());
  }

  void correct(const Level& fine) const {
    exchange((*this)[x]);
    each_index(domain_.device,
               Prolong{fine.rows_, layout, {parents_[0].data(), parents_[1].data()}, (*this)[x], fine[x]},
               fine.rows_.items());
  }

  const Box box;  // global
  const Layout layout;

 private:
  Coefficients matrix() const {
    return {{(*this)[r_faces], (*this)[z_faces], (*this)[theta_faces]}, (*this)[sink]};
  }
  Coarsening coarsening(const Level& fine) const {
    return {rows_, fine.layout, {mergers_[0].data(), mergers_[1].data()}};
  }

  Merger merger(const Level& fine, Axis axis, int cell) const {
    const Grid& small = fine.grid_;
    const int first = face_from(small, axis, grid_.faces[axis][cell]);
    const double near_above = small.width(axis, first), whole_above = grid_.width(axis, cell);
    const double near_below = small.width(axis, (first > 0 ? first : small.cells(axis)) - 1);
    const double whole_below = grid_.width(axis, (cell > 0 ? cell : grid_.cells(axis)) - 1);
    return {.first = first - fine.box.begin[axis],
            .count = face_from(small, axis, grid_.faces[axis][cell + 1]) - first,
            .below = 1 - near_below / whole_below,
            .above = 1 - near_above / whole_above,
            .across = (near_below + near_above) / (whole_below + whole_above)};
  }

  Domain& domain_;
  const Grid grid_;
  const Rows rows_;
  Buffer<double> storage_;
  const Transfer halo_;
  std::array<Buffer<Merger>, 2> mergers_;
  std::array<Buffer<int>, 2> parents_;  // of the finer level's cells
};

/// What only the finest level has.
struct Diffusion::Krylov {
  Transfer to_rings, from_rings;
  Vectors vectors;
  Buffer<double> solution, direction;
};

Diffusion::Diffusion(Domain& domain, const Layout& solution) : domain_(domain), layout_(solution) {
  for (Grid& grid : hierarchy(domain.problem.grid)) {
    levels_.push_back(std::make_unique<Level>(domain, std::move(grid)));
    if (levels_.size() > 1) levels_.back()->join(*levels_.end()[-2]);
  }
  using Boxes = std::function<Box(int)>;
  const auto transfer = [&](const Boxes& from, const Boxes& to) {
    const auto needs = [&](int rank) { return std::vector{Need{to(rank), {}}}; };
    return Transfer(domain.world, domain.device, {domain.problem.grid.box().end, from, needs}, 1,
                    from_device(domain));
  };
  const Boxes boxes = [&](int rank) { return domain.split.box(rank); };
  const Boxes rings = [&](int rank) { return rings_of(domain, domain.problem.grid, rank); };
  Vectors vectors(domain, levels_.front()->layout.size);
  Buffer<double> sum = vectors.zeros(), direction = vectors.zeros();
  krylov_ = std::make_unique<Krylov>(Krylov{transfer(boxes, rings), transfer(rings, boxes),
                                            std::move(vectors), std::move(sum), std::move(direction)});
}

Diffusion::~Diffusion() = default;

void Diffusion::take(const double* from, double* to) const {
  const Layout dense = Layout::dense(domain_.layout.cells);
  krylov_->to_rings.run({{const_cast<double*>(from), dense, to, levels_.front()->layout, 1}},
                        domain_.halo_seconds);
}

void Diffusion::set(const Matrix& matrix) {
  const Level& finest = *levels_.front();
  for (int axis = 0; axis < 3; ++axis) {
    if (domain_.problem.grid.cells(axis) > 1)
      take(matrix.conductance[axis], finest[static_cast<Level::Slot>(Level::r_faces + axis)]);
  }
  take(matrix.sink, finest[Level::sink]);
  for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
    if (depth > 0) levels_[depth]->coarsen_matrix(*levels_[depth - 1]);
    levels_[depth]->factorise();
  }
}

/// The colours come in the opposite order on the way up, which makes the cycle symmetric.
void Diffusion::v_cycle(std::size_t depth) {
  const Level& level = *levels_[depth];
  level.clear(Level::x);
  level.relax(0);
  if (depth + 1 == levels_.size()) return;
  const auto relax = [&](int colour) {
    level.exchange(level[Level::x]);
    level.relax(colour % 2);
  };
  for (int step = 1; step < 2 * smoothing_steps; ++step) relax(step);
  levels_[depth + 1]->restrict_residual(level);
  v_cycle(depth + 1);
  levels_[depth + 1]->correct(level);
  for (int step = 2 * smoothing_steps - 1; step >= 0; --step) relax(step);
}

int Diffusion::solve(const double* source, double* x, double tolerance) {
  const ProfilerRange range(domain_.device, "diffusion solve");
  const Level& finest = *levels_.front();
  Vectors& vectors = krylov_->vectors;
  double *solution = krylov_->solution.data(), *direction = krylov_->direction.data();
  double *residual = finest.flat(Level::source), *image = finest.flat(Level::work);
  const double* preconditioned = finest.flat(Level::x);
  krylov_->solution.zero();
  krylov_->direction.zero();
  take(source, finest[Level::source]);

  // Products leave out the ghosts, since the residual's and the image's are zero.
  int cycles = 0;
  for (double first = 0, previous = 0; cycles++ < most_cycles;) {
    v_cycle(0);
    const double energy = vectors.dot(residual, preconditioned);
    if (cycles == 1) first = previous = energy;
    if (std::abs(energy) <= square(tolerance) * first) {
      vectors.combine(solution, {{1, solution}, {1, preconditioned}});
      break;
    }
    vectors.combine(direction, {{energy / previous, direction}, {1, preconditioned}});
    finest.clear(Level::work);
    finest.residual(direction + finest.layout.origin, nullptr, finest[Level::work]);
    const double length = energy / vectors.dot(image, direction);
    if (!(length > 0 && length < huge)) break;  // only round-off is left
    vectors.combine(solution, {{1, solution}, {length, direction}});
    vectors.combine(residual, {{1, residual}, {-length, image}});
    previous = energy;
  }
  krylov_->from_rings.run({{solution + finest.layout.origin, finest.layout, x, layout_, 1}},
                          domain_.halo_seconds);
  return cycles;
}

double Diffusion::components(const Grid& grid) {
  double cells = 0;
  for (const Grid& level : hierarchy(grid)) cells += static_cast<double>(level.box().cells());
  return static_cast<int>(Level::slots) * cells / static_cast<double>(grid.box().cells()) + 2;
}

}  // namespace lantern
