// Columns of numbers from a table as people and spreadsheets save them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lantern::input {

struct Column {
  std::string name;
  std::string_view unit{};  // which the header may state; empty if any will do
  bool optional = false;
};

/// One array for each wanted column, in their order; empty for an optional one that the file lacks.
using Columns = std::vector<std::vector<double>>;

/// Throws an input error that begins "name:line:". The file must have at least two of the columns.
Columns parse_csv(std::string_view text, const std::string& name, const std::vector<Column>& wanted);
Columns read_csv(const std::filesystem::path& file, const std::vector<Column>& wanted);

}  // namespace lantern::input
