// Shows the snapshots to ParaView and VisIt as a Cartesian mesh.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "output/dataset.hpp"

namespace lantern {

/// This rank's share of the mesh file: the nodes, and each cell's cosine and sine, with which the reader
/// turns vectors.
std::vector<Dataset> mesh_datasets(const Grid& grid, const World& world);

/// `times` has one entry per snapshot; those no longer in the folder are left out.
void write_series(const std::filesystem::path& folder, const Grid& grid,
                  const std::vector<std::string>& fields, const std::vector<double>& times);

}  // namespace lantern
