// The split, the halo exchange, the axis's chunks and the stage plans, on seeded random shapes.
#include <gtest/gtest.h>

#include <random>

#include "backend/cell.hpp"
#include "grid/rings.hpp"
#include "grids.hpp"
#include "imex/tableau.hpp"
#include "parallel/transfer.hpp"
#include "state/domain.hpp"
#include "support.hpp"

namespace lantern {
namespace {

Grid cylinder(const Triple& cells, double angle = 2 * pi) {
  return {{faces(0, 1, cells[axis_r]), faces(0, 1, cells[axis_z]), faces(0, angle, cells[axis_theta])}};
}

int draw(std::mt19937& engine, int low, int high) {
  return low + static_cast<int>(engine() % (high - low + 1));
}

TEST(Split, GivesEveryCellOneOwnerAndEvenShares) {
  std::mt19937 engine(1);  // NOLINT(cert-msc51-cpp)
  for (int trial = 0; trial < 200; ++trial) {
    const Grid grid = cylinder({draw(engine, 1, 23), draw(engine, 1, 23), draw(engine, 1, 23)});
    const int ranks = draw(engine, 1, 24);
    const auto split = Decomposition::choose(grid, ranks);
    if (!split) continue;
    ASSERT_EQ(split->rank_count(), ranks);
    std::int64_t total = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const Box box = split->box(rank);
      total += box.cells();
      ASSERT_EQ(split->rank_at(split->position(rank)), rank);
      ASSERT_EQ(split->owner(box.begin), rank);
      ASSERT_EQ(split->owner({box.end[0] - 1, box.end[1] - 1, box.end[2] - 1}), rank);
      for (int axis = 0; axis < 3; ++axis) {
        ASSERT_LT(std::abs(box.size(axis) - 1.0 * grid.cells(axis) / split->ranks()[axis]), 1);
        ASSERT_GE(box.size(axis), std::min(grid.cells(axis), 2));
      }
    }
    ASSERT_EQ(total, grid.box().cells());
  }
}

TEST(Layout, IndexesPastTwoBillionCells) {
  const Layout layout({2000, 2000, 2000}, {true, true, true});
  EXPECT_EQ(layout.at(1999, 1999, 1999), 1999 * (std::int64_t{2004} * 2004 + 2004 + 1));
  const Cell last = cell_of(layout, layout.box(), std::int64_t{8000000000} - 1);
  EXPECT_EQ((Triple{last.r, last.z, last.theta}), (Triple{1999, 1999, 1999}));
}

TEST(ParallelTransfer, FillsGhostsWithTheirPeriodicNeighbours) {
  std::mt19937 engine(2);  // NOLINT(cert-msc51-cpp)
  const World& world = test_world();
  const auto device = open_cpu();
  for (int trial = 0; trial < 40; ++trial) {
    Triple cells{draw(engine, 1, 13), draw(engine, 1, 13), draw(engine, 1, 13)};
    if (trial == 10) cells = {190, 12, 190};  // staged, in several pieces
    Triple wanted{};
    wanted[trial % 3] = trial % 2 == 0 ? world.size() : 0;
    const auto split = Decomposition::choose(cylinder(cells), world.size(), wanted);
    if (!split) continue;
    const auto padded = [&](int rank) {
      const Box box = split->box(rank);
      return Box{{std::max(box.begin[0] - 2, 0), box.begin[1] - 2, box.begin[2] - 2},
                 {std::min(box.end[0] + 2, cells[0]), box.end[1] + 2, box.end[2] + 2}};
    };
    const auto needs = [&](int rank) {
      return std::vector{Need{padded(rank), padded(rank).relative_to(split->box(rank)).begin}};
    };
    const Transfer transfer(world, *device, {cells, [&](int rank) { return split->box(rank); }, needs}, 2,
                            trial % 5 != 0);

    const Box box = split->box(world.rank());
    const Layout layout(box.sizes(), {true, true, true});
    const Array from(*device, layout, 2), to(*device, layout, 2);
    const auto each_value = [&](const Box& part, const auto& visit) {
      for (std::int64_t i = 0; i < 2 * part.cells(); ++i) {
        const Cell cell = cell_of(layout, part.relative_to(box), i / 2);
        const auto wrapped = [&](int axis, int index) {
          return (box.begin[axis] + index + 2 * cells[axis]) % cells[axis];
        };
        visit(static_cast<int>(i % 2), cell.at,
              wrapped(0, cell.r) + 1e3 * wrapped(1, cell.z) + 1e6 * wrapped(2, cell.theta));
      }
    };
    each_value(box, [&](int n, std::int64_t at, double label) { from[n][at] = label + 1e9 * n; });
    double waited = 0;
    transfer.run({{from[0], layout, to[0], layout, 2}}, waited);
    each_value(padded(world.rank()),
               [&](int n, std::int64_t at, double label) { EXPECT_EQ(to[n][at], label + 1e9 * n); });
  }
}

TEST(Rings, RebuildAFirstHarmonicExactly) {
  for (const int cells : {8, 13, 37, 256}) {
    for (const double angle : {2 * pi, 1.0}) {
      const Grid grid = cylinder({16, 1, cells}, angle);
      ASSERT_GT(filtered_rings(grid), 0);
      const auto wave = [&](int cell) { return 2 + std::cos((cell + 0.5) * grid.angle_step() - 0.3); };
      for (int ring = 0; ring < filtered_rings(grid); ++ring) {
        const int chunks = chunk_count(grid, ring);
        const auto edge = [&](int chunk) { return chunk_begin(cells, chunks, chunk); };
        const auto mean = [&](int chunk) {
          double sum = 0;
          for (int cell = edge(chunk); cell < edge(chunk + 1); ++cell) sum += wave(cell);
          return sum / (edge(chunk + 1) - edge(chunk));
        };
        const std::vector<double> weights = rebuild_weights(grid, ring);
        for (int chunk = 0; chunk < chunks; ++chunk) {
          for (int cell = edge(chunk); cell < edge(chunk + 1); ++cell) {
            const double* weight = &weights[std::size_t{2} * cell];
            ASSERT_NEAR(mean(chunk) + weight[0] * (mean(chunk - 1) - mean(chunk)) +
                            weight[1] * (mean(chunk + 1) - mean(chunk)),
                        wave(cell), 1e-13);
          }
        }
      }
    }
  }
}

/// The error at t = 1 of y' = cos(t) y - 2y, whose last term is implicit.
double step_error(Scheme scheme, int steps) {
  const StagePlan plan = plan_stages(scheme, true);
  std::vector<double> registers(plan.registers, 1);
  const double dt = 1.0 / steps;
  for (int step = 0; step < steps; ++step) {
    for (const Stage& stage : plan.stages) {
      double star = stage.flux * dt * std::cos((step + stage.time) * dt) * registers[stage.from];
      for (const Stage::Term& term : stage.terms) star += term.weight * registers[term.source];
      registers[stage.star] = star;
      registers[stage.out] = star / (1 + 2 * stage.implicit * dt);
    }
    registers[0] = registers[plan.stages.back().out];
  }
  return std::abs(registers[0] - std::exp(std::sin(1.0) - 2));
}

TEST(StagePlan, HasEachSchemesOrder) {
  for (const auto& [scheme, order] : {std::pair{Scheme::imex_euler, 1},
                                      {Scheme::midpoint, 1},
                                      {Scheme::pd_ars, 1},
                                      {Scheme::ars222, 2},
                                      {Scheme::ssp2_332, 2},
                                      {Scheme::ars443, 3}}) {
    EXPECT_NEAR(std::log2(step_error(scheme, 200) / step_error(scheme, 400)), order, 0.05);
  }
  for (const Scheme scheme : {Scheme::midpoint, Scheme::pd_ars})
    EXPECT_EQ(plan_stages(scheme, true).registers, 2);
}

}  // namespace
}  // namespace lantern
