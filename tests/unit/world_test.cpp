#include <fmt/core.h>
#include <gtest/gtest.h>

#include "input/case.hpp"
#include "parallel/mpi.hpp"
#include "simulation.hpp"
#include "support.hpp"

namespace lantern {
namespace {

/// Every probe's reading after some steps of gas and light, which send halos and sum over the ranks.
Readings simulate(const World& world, int steps) {
  const Case problem = parse_case(fmt::format(R"yaml(
grid: {{r: {{max: 1, cells: 12}}, z: {{max: 2, cells: 12}}, theta: {{cells: 4}}}}
gas: {{evolve: flow}}
radiation: {{absorption: 2}}
initial: {{density: "1 + 0.1*x*z", temperature: "1000 + {0}*y*z"}}
boundaries: {{r_max: {{type: reflect}}, z_min: {{type: periodic}}, z_max: {{type: periodic}}}}
time: {{steps: {0}, max_substeps: 1}}
output: {{probes: [{{name: low, r: 0.05, z: 0.1}}, {{name: high, r: 0.55, z: 1.05}}]}}
)yaml",
                                              steps),
                                  "split");
  const Decomposition split = Decomposition::choose(problem.grid, world.size()).value();
  const auto device = open_cpu();
  Simulation simulation(problem, split, world, *device);
  simulation.advance(steps, 1e9);
  return simulation.probes();
}

// The halves take different numbers of steps, so any call on the whole world would hang or mix them up.
TEST(ParallelWorld, TwoSimulationsRunSideBySideOnSplitCommunicators) {
  const int half = test_world().rank() % 2, steps = 3 + 4 * half;
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(comm(test_world()), half, 0, &part);
  const World world({part});
  MPI_Comm_free(&part);
  EXPECT_EQ(world.size(), (test_world().size() + 1 - half) / 2);
  const Readings found = simulate(world, steps);
  EXPECT_EQ(found, simulate(World::alone(), steps));
  EXPECT_NE(found, simulate(World::alone(), steps + 1));
}

}  // namespace
}  // namespace lantern
