#include "transport/algebra/diffusion.hpp"

#include <gtest/gtest.h>

#include <random>

#include "grids.hpp"
#include "support.hpp"
#include "transport/algebra/anderson.hpp"

namespace lantern {
namespace {

/// A grid on the ranks of the test, with nothing on it.
struct Rig {
  explicit Rig(const Grid& grid, bool periodic = false, const Triple& ranks = {})
      : problem(problem_on(grid, periodic)),
        split(*Decomposition::choose(grid, test_world().size(), ranks)),
        domain(problem, split, test_world(), *device) {}

  static Problem problem_on(const Grid& grid, bool periodic) {
    Problem problem;
    problem.grid = grid;
    for (const Side side : all_sides) problem.boundaries[side].emplace_back();
    if (periodic) problem.boundaries[z_max].front().gas.type = BoundaryType::periodic;
    return problem;
  }

  Buffer<double> fill(const std::function<double(const Triple&)>& value) const {
    std::vector<double> values;
    const Box& box = domain.box;
    for (int theta = box.begin[2]; theta < box.end[2]; ++theta) {
      for (int r = box.begin[0]; r < box.end[0]; ++r) {
        for (int z = box.begin[1]; z < box.end[1]; ++z) values.push_back(value({r, z, theta}));
      }
    }
    return {*device, values};
  }

  std::unique_ptr<Device> device = count_gpus() > 0 ? open_gpu(0) : open_cpu();
  Problem problem;
  Decomposition split;
  Domain domain;
};

/// The equations, written out on the host.
struct Equations {
  Grid grid;
  std::function<double(double r, double z, double theta)> diffusivity = [](double, double, double) {
    return 1;
  };
  double absorption = 0;
  bool open = true, periodic = false;  // x = 0 at the outer radius

  double half_resistance(const Triple& cell, int axis) const {
    const double r = grid.centre(axis_r, cell[0]);
    return 0.5 * grid.width(axis, cell[axis]) * (axis == axis_theta ? r : 1) /
           diffusivity(r, grid.centre(axis_z, cell[1]), grid.centre(axis_theta, cell[2]));
  }
  Triple beside(Triple cell, int axis, int by) const {
    cell[axis] = (cell[axis] + by + grid.cells(axis)) % grid.cells(axis);
    return cell;
  }
  double conductance(const Triple& cell, int axis) const {
    if (cell[axis] == 0 && (axis == axis_r || (axis == axis_z && !periodic))) return 0;
    const double dr = grid.width(axis_r, cell[0]), dz = grid.width(axis_z, cell[1]);
    const std::array areas{grid.faces[axis_r][cell[0]] * grid.angle_step() * dz,
                           grid.volume(cell[0], cell[1]) / dz, dr * dz};
    return areas[axis] / (half_resistance(cell, axis) + half_resistance(beside(cell, axis, -1), axis));
  }
  double sink(const Triple& cell) const {
    const bool outermost = open && cell[0] == grid.cells(axis_r) - 1;
    return absorption * grid.volume(cell[0], cell[1]) +
           (outermost ? grid.side_area(r_max, cell[1]) / half_resistance(cell, axis_r) : 0);
  }
  /// Rough and smooth at once.
  double answer(const Triple& cell) const {
    return 2 +
           std::cos(3 * grid.centre(axis_r, cell[0]) / grid.extent(axis_r) +
                    grid.centre(axis_theta, cell[2])) +
           grid.centre(axis_z, cell[1]) / grid.extent(axis_z) +
           0.01 * ((cell[0] * 7 + cell[1] * 3 + cell[2]) % 5);
  }
  double left_side(const Triple& cell) const {
    double total = sink(cell) * answer(cell);
    for (int axis = 0; axis < 3; ++axis) {
      const Triple above = beside(cell, axis, 1);
      total += conductance(cell, axis) * (answer(cell) - answer(beside(cell, axis, -1))) +
               conductance(above, axis) * (answer(cell) - answer(above));
    }
    return total;
  }
};

struct Solved {
  int iterations;
  double error, checksum;
};

/// For the known answer, or for a uniform source, in which case the error is that of the balance of power.
Solved solve(const Equations& equations, bool known, const Triple& ranks = {}) {
  Rig rig(equations.grid, equations.periodic, ranks);
  std::array<Buffer<double>, 3> conductance;
  for (int axis = 0; axis < 3; ++axis)
    conductance[axis] = rig.fill([&](const Triple& cell) { return equations.conductance(cell, axis); });
  const Buffer<double> sink = rig.fill([&](const Triple& cell) { return equations.sink(cell); });
  const Buffer<double> source = rig.fill([&](const Triple& cell) {
    return known ? equations.left_side(cell) : equations.grid.volume(cell[0], cell[1]);
  });
  Vectors vectors(rig.domain, rig.domain.box.cells());
  const Buffer<double> x = vectors.zeros();

  Diffusion diffusion(rig.domain, Layout::dense(rig.domain.box.sizes()));
  diffusion.set({{conductance[0].data(), conductance[1].data(), conductance[2].data()}, sink.data()});
  // Under a uniform source, poor conductors hold nearly all of the energy norm, and the rest must be right
  // too.
  const int cycles = diffusion.solve(source.data(), x.data(), known ? 1e-10 : 1e-14);
  Solved solved{cycles - 1, std::abs(vectors.dot(sink.data(), x.data()) / vectors.sum(source.data()) - 1),
                vectors.dot(x.data(), x.data())};
  if (known) {
    const Buffer<double> answer = rig.fill([&](const Triple& cell) { return equations.answer(cell); });
    vectors.combine(x.data(), {{1, x.data()}, {-1, answer.data()}});
    solved.error = vectors.sum_of_magnitudes(x.data()) / vectors.sum(answer.data());
  }
  return solved;
}

void expect_quick(const Equations& equations, bool known, int most_iterations) {
  const Solved solved = solve(equations, known);
  EXPECT_LE(solved.iterations, most_iterations);
  EXPECT_LT(solved.error, 1e-8);
}

TEST(Diffusion, TenDigitsTakeFewIterationsOnAnyGrid) {
  for (const Grid& grid : {can(1, 1), can(1, 200), can(200, 1), can(1, 1, 2), can(8, 16), can(127, 319),
                           can(256, 512), can(300, 7), can(8, 16, 8), can(31, 47, 37)})
    expect_quick({.grid = grid}, true, 16);
}

TEST(Diffusion, StretchedGridsWedgesAndPeriodicEnds) {
  for (const int n : {24, 97}) {
    expect_quick({.grid = {{faces(1, 1000, n, 1000), faces(0, 1000, n, 4000), faces(0, 2 * pi, 1)}}}, true,
                 16);
    expect_quick({.grid = {{faces(0, 1, n, 0.01), faces(0, 100, n, 8), faces(0, 0.1, 3)}}}, true, 16);
    expect_quick({.grid = can(n, n, 2), .periodic = true}, true, 14);
  }
}

TEST(Diffusion, NearlyClosedBox) {
  for (const int n : {16, 61})
    expect_quick({.grid = can(n, n, 5), .absorption = 1e-12, .open = false}, false, 14);
}

TEST(Diffusion, CoefficientsJumpByTwelveOrders) {
  for (const int n : {21, 64, 150}) {
    for (const double inside : {1e-12, 1e12}) {
      const auto ball = [=](double r, double z, double) {
        return std::hypot(r - 0.3, z - 1) < 0.4 ? inside : 1;
      };
      const auto shell = [=](double r, double z, double) {
        return std::abs(std::hypot(r, z - 1) - 0.6) < 0.1 ? inside : 1;
      };
      const auto disc = [=](double r, double z, double) {
        return std::pow(inside, std::exp(-std::pow((z - 1) / (0.3 * r), 2)));
      };
      const auto vane = [=](double r, double, double theta) { return r < 0.7 && theta < 2 ? inside : 1; };
      expect_quick({.grid = can(n, n), .diffusivity = ball}, false, 32);
      expect_quick({.grid = can(n, n), .diffusivity = shell}, false, 32);
      expect_quick({.grid = can(n, n), .diffusivity = disc}, false, 32);
      expect_quick({.grid = can(n / 3, n / 3, 12), .diffusivity = vane}, false, 32);
    }
  }
}

TEST(ParallelDiffusion, EverySplitGivesTheSameBits) {
  const int ranks = test_world().size();
  for (const bool periodic : {false, true}) {
    const Equations equations{.grid = {{faces(0, 1, 13, 5), faces(0, 2, 15), faces(0, 2 * pi, 14)}},
                              .diffusivity = [](double r, double z, double theta) { return r + z * theta; },
                              .periodic = periodic};
    const Solved first = solve(equations, true);
    EXPECT_LT(first.error, 1e-8);
    for (const Triple& split : {Triple{ranks, 1, 1}, Triple{1, ranks, 1}, Triple{1, 1, ranks}})
      EXPECT_EQ(solve(equations, true, split).checksum, first.checksum);
  }
}

TEST(ParallelVectors, SumsAreExact) {
  Rig rig(can(40, 60));
  Vectors vectors(rig.domain, rig.domain.box.cells());
  // Pairs of every size cancel across the grid, and leave one cell's small value.
  const auto cancelling = [](const Triple& cell) {
    if (cell[1] == 0) return cell[0] == 3 ? -0.1e-200 : 0.0;
    return cell[0] < 20 ? std::pow(1.1, 97 * cell[1] - 2900 + cell[0])
                        : -std::pow(1.1, 97 * cell[1] - 2861 - cell[0]);
  };
  EXPECT_EQ(vectors.sum(rig.fill(cancelling).data()), -0.1e-200);
  const Buffer<double> signs = rig.fill([](const Triple& cell) { return cell[1] % 2 == 0 ? 0.5 : -0.5; });
  EXPECT_EQ(vectors.sum_of_magnitudes(signs.data()), 1200);
  EXPECT_EQ(vectors.dot(signs.data(), signs.data()), 600);
  EXPECT_TRUE(std::isnan(vectors.sum(rig.fill([](const Triple& cell) { return 1.0 / cell[0]; }).data())));
}

// GMRES is exact after as many steps as there are distinct eigenvalues, even if plain iteration diverges.
TEST(ParallelAnderson, SolvesALinearMapAsGmresDoes) {
  Rig rig(can(12, 12));
  const std::array rates{1e-3, 0.02, 0.3, 1.0, 2.5};
  Vectors vectors(rig.domain, rig.domain.box.cells());
  const Buffer<double> rate = rig.fill([&](const Triple& cell) { return rates[cell[0] % rates.size()]; });
  const Buffer<double> answer = rig.fill([](const Triple& cell) { return 1.0 + cell[1]; });
  const Buffer<double> x = vectors.zeros(), step = vectors.zeros();
  Anderson anderson(rig.domain, vectors.size(), 8);
  for (int n = 0; n < 12; ++n) {
    vectors.combine(step.data(), {{1, answer.data()}, {-1, x.data()}}, rate.data());
    if (n > static_cast<int>(rates.size())) {
      EXPECT_LT(vectors.sum_of_magnitudes(step.data()), 1e-8 * vectors.sum(answer.data())) << n;
    }
    anderson.advance(x.data(), step.data(), answer.data());
  }
}

}  // namespace
}  // namespace lantern
