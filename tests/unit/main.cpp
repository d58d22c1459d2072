#include <gtest/gtest.h>

#include "input/hdf5.hpp"
#include "parallel/mpi.hpp"
#include "parallel/process.hpp"
#include "support.hpp"

namespace {
const lantern::World* everyone = nullptr;
}

const lantern::World& lantern::test_world() { return *everyone; }

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  lantern::hdf5::start();
  const lantern::MpiSession mpi;
  const lantern::World world({MPI_COMM_WORLD});
  everyone = &world;
  return RUN_ALL_TESTS();
}
