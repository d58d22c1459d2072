// Columns of numbers from a table as people and spreadsheets save them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "input/units.hpp"

namespace lantern::input {

/// One array for each wanted column, in their order; empty for an optional one that the file lacks.
using Columns = std::vector<std::vector<double>>;

/// The numbers as they are written, and the text, in which a message can look up the other columns.
struct Table {
  std::string name, text;
  Columns columns{};
  std::vector<std::pair<std::size_t, std::string>> unused{};  // the places and titles of the other columns
  std::vector<std::uint32_t> starts{};                        // of the rows, in the text
  char delimiter{};

  std::string_view cell(std::size_t row, std::size_t place) const;
  std::size_t line(std::size_t row) const;
};

/// Throws an input error that begins "name:line:". The file must have at least two of the columns.
/// Optional Cartesian ones are read together, and only if the first column is not there.
Table parse_csv(std::string text, const std::string& name, const std::vector<Column>& wanted);
Table read_csv(const std::filesystem::path& file, const std::vector<Column>& wanted);

}  // namespace lantern::input
