// Bounds on input, far above real use, past which reading stops at once. docs/case-files.md lists them.
#pragma once

#include <cstddef>

namespace lantern::input::limits {

inline constexpr std::size_t case_mebibytes = 1;
inline constexpr std::size_t nesting = 32;
inline constexpr std::size_t values = 200'000;  // with aliases expanded
inline constexpr std::size_t constants = 1000;
inline constexpr std::size_t list_entries = 1000;  // patches of a side, probes, radiometers
inline constexpr std::size_t mistakes = 50;        // in one message
inline constexpr std::size_t formula_length = 4000;
inline constexpr std::size_t csv_mebibytes = 2048;
inline constexpr std::size_t csv_line_length = 100'000;
inline constexpr std::size_t csv_title_lines = 1000;
inline constexpr int axis_cells = 1'000'000;

}  // namespace lantern::input::limits
