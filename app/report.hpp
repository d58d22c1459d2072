// What the commands print.
#pragma once

#include <string>

#include "grid/decomposition.hpp"
#include "output/records.hpp"

namespace lantern {

/// Prints a line or more on the first rank, at once.
void say(const World& world, const std::string& text);

std::string bytes_text(double bytes);
std::string duration_text(double seconds);
/// "1 rank", "2 ranks".
std::string count_text(std::int64_t count, const std::string& noun);
std::string grid_text(const Triple& cells);
std::string split_text(const Decomposition& split);
std::string step_text(const Clock& clock);

/// The rate, the memory and the timing table.
std::string performance_text(const Performance& performance);
/// The wall fluxes, totals and counters.
std::string results_text(const Summary& summary, const Problem& problem);

}  // namespace lantern
