// Fields and opacity tables made from the contents of files. All throw input errors that name the file.
#pragma once

#include <array>
#include <memory>

#include "input/case.hpp"
#include "input/csv.hpp"
#include "input/interpolation.hpp"

namespace lantern::input {

/// `columns` are r, z, theta, x, y and the value.
std::shared_ptr<FileSource> csv_source(const std::vector<Column>& columns, const FileSource::Options& options,
                                       const Grid& grid);
std::shared_ptr<FileSource> hdf5_source(const std::vector<Column>& columns,
                                        const FileSource::Options& options, const Grid& grid);
bool is_hdf5(const std::filesystem::path& file);

/// `columns` are density, temperature, and the Planck and Rosseland means.
OpacityTable opacity_table(Columns columns, bool cgs, bool log10, const std::string& file);

}  // namespace lantern::input
