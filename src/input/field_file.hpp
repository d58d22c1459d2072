// One dataset of an HDF5 file that is laid out like a snapshot, read a piece at a time.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "grid/box.hpp"

namespace lantern {

/// Holds no handle between reads. What is wrong with the file is an input error.
class FieldFile {
 public:
  struct Coordinate {
    std::vector<double> centres;  // increasing; empty if the dataset lacks this axis
    double low = 0, high = 0;     // the outermost faces
  };

  static bool is_hdf5(const std::filesystem::path& file);

  /// `coordinates` names the datasets of r, z and theta.
  FieldFile(std::filesystem::path file, std::string dataset, const std::array<std::string, 3>& coordinates);

  const Coordinate& coordinate(int axis) const { return coordinates_[axis]; }

  /// The values in `box`, laid out (theta, r, z).
  std::vector<double> read(const Box& box) const;

 private:
  std::filesystem::path file_;
  std::string dataset_;
  std::vector<int> axes_;  // of the dataset's dimensions
  std::array<Coordinate, 3> coordinates_;
};

}  // namespace lantern
