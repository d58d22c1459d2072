// Fields and opacity tables made from the contents of files. All throw input errors that name the file.
#pragma once

#include <array>
#include <memory>

#include "input/case.hpp"
#include "input/csv.hpp"
#include "input/interpolation.hpp"

namespace lantern::input {

/// `columns` are r, z, theta (empty where the file has none) and the value.
std::shared_ptr<Field::Source> csv_source(Columns columns, const FileSource::Options& options,
                                          const Grid& grid);

bool is_hdf5(const std::filesystem::path& file);
std::shared_ptr<Field::Source> hdf5_source(const std::string& dataset,
                                           const std::array<std::string, 3>& coordinates,
                                           const FileSource::Options& options, const Grid& grid);

/// `columns` are density, temperature, and the Planck and Rosseland means.
OpacityTable opacity_table(Columns columns, bool cgs, bool log10, const std::string& file);

}  // namespace lantern::input
