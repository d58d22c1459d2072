#include <gtest/gtest.h>
#include <unistd.h>

#include <numeric>

#include "output/shared_file.hpp"
#include "support.hpp"

namespace lantern {
namespace {

// The file is sparse: it is 22 GB long, and holds 24 values.
TEST(SharedFile, PlacesValuesPastTwoToTheThirtyOne) {
  constexpr int side = 1400;
  Grid grid;
  for (auto& faces : grid.faces) faces.resize(side + 1);
  const Box corner{{side - 3, side - 4, side - 2}, {side, side, side}};
  std::vector<double> values(corner.cells());
  std::iota(values.begin(), values.end(), 1);
  const std::string path = testing::TempDir() + "lantern_" + std::to_string(getpid()) + ".h5";
  const OutputArray array{"field", "", {axis_theta, axis_r, axis_z}, values};
  SharedFile(test_world(), path, {view_dataset(grid, corner, array)}, {}).finish();

  const hdf5::Lock lock;
  const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), path);
  std::filesystem::remove(path);
  const hdf5::Handle dataset(H5Dopen2(file, "field", H5P_DEFAULT), path);
  const hdf5::Handle stored(H5Dget_space(dataset), path);
  const std::array<hsize_t, 3> start{side - 2, side - 3, side - 4}, count{2, 3, 4};
  const hdf5::Handle wanted(H5Screate_simple(3, count.data(), nullptr), path);
  H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  std::vector<double> found(values.size());
  H5Dread(dataset, H5T_NATIVE_DOUBLE, wanted, stored, H5P_DEFAULT, found.data());
  EXPECT_EQ(found, values);
}

}  // namespace
}  // namespace lantern
