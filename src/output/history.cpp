#include "output/history.hpp"

#include <fcntl.h>
#include <fmt/core.h>

namespace lantern {
namespace {

/// A name as one CSV cell on one line, which no spreadsheet takes for a formula.
std::string csv_cell(const std::string& name) {
  std::string text = name.find_first_of("=+-@\t") == 0 ? "'" : "";
  for (const char c : name) {
    if (c == '"') text += c;
    text += c == '\n' || c == '\r' ? ' ' : c;
  }
  return text.find_first_of(",\"") == std::string::npos ? text : '"' + text + '"';
}

}  // namespace

History::History(const std::filesystem::path& path, std::int64_t rows) : file_(path, O_WRONLY | O_CREAT) {
  const std::string text = read_text(path);
  for (std::int64_t lines = rows > 0 ? rows + 1 : 0; lines > 0; --lines) {
    const std::size_t end = text.find('\n', length_);
    if (end == std::string::npos) break;
    length_ = static_cast<std::int64_t>(end) + 1;
  }
  file_.truncate(length_);
}

void History::add(const Clock& clock, const Totals& totals, const Readings& probes) {
  Readings columns{{"time", clock.time},
                   {"step_size", clock.step_size},
                   {"mass", totals.mass},
                   {"gas_energy", totals.gas_energy},
                   {"radiation_energy", totals.radiation_energy},
                   {"angular_momentum", totals.angular_momentum},
                   {"radiated_power", totals.radiated_power},
                   {"energy_error", totals.energy_error}};
  columns.insert(columns.end(), probes.begin(), probes.end());
  columns.insert(columns.end(), totals.counters.begin(), totals.counters.end());

  std::string header = "step", row = std::to_string(clock.step);
  for (const auto& [name, value] : columns) {
    header += ',' + csv_cell(name);
    row += fmt::format(",{}", value);
  }
  const std::string text = (length_ == 0 ? header + '\n' : "") + row + '\n';
  try {
    file_.write(length_, std::as_bytes(std::span(text)));
  } catch (const Error&) {
    file_.truncate(length_);  // a full disk leaves no half row
    throw;
  }
  length_ += std::ssize(text);
}

}  // namespace lantern
