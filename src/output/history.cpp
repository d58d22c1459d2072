#include "output/history.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <charconv>
#include <limits>
#include <sstream>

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

History::History(const std::filesystem::path& path, std::filesystem::path aside)
    : path_(path), aside_(std::move(aside)), file_(path, O_WRONLY | O_CREAT) {
  drop_after(std::numeric_limits<std::int64_t>::max());
}

void History::drop_after(std::int64_t step) {
  std::istringstream lines(read_text(path_));
  length_ = 0;
  last_step_ = -1;
  // A killed job may leave half a row, and a lost node zero bytes.
  for (std::string line; std::getline(lines, line).good() && line.find('\0') == std::string::npos;) {
    std::int64_t row_step = last_step_;
    std::from_chars(line.data(), line.data() + line.size(), row_step);
    if (row_step > step) {
      std::filesystem::create_directories(aside_);
      std::filesystem::copy(path_, aside_, std::filesystem::copy_options::skip_existing);
      break;
    }
    if (length_ == 0) header_ = line;
    length_ += std::ssize(line) + 1;
    last_step_ = row_step;
  }
  if (last_step_ < 0) length_ = 0;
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
  columns.emplace_back("potential_energy", totals.potential_energy);
  columns.emplace_back("adiabatic_energy", totals.adiabatic_energy);
  columns.insert(columns.end(), totals.gas_terms.begin(), totals.gas_terms.end());

  std::string header = "step", row = std::to_string(clock.step);
  for (const auto& [name, value] : columns) {
    const std::string longer = header + ',' + csv_cell(name);
    // A history that another version began keeps its columns, if this one has them all.
    if (length_ > 0 && !(header_ + ',').starts_with(longer + ',')) continue;
    header = longer;
    row += fmt::format(",{}", value);
  }
  if (length_ > 0 && header != header_) {
    drop_after(-1);
    return add(clock, totals, probes);
  }
  if (clock.step <= last_step_) return;
  header_ = header;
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
