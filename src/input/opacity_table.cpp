#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "input/file_sources.hpp"

namespace lantern::input {
namespace {

std::vector<double> distinct(std::vector<double> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

/// Turns a column into natural logarithms of SI values; `unit` is the SI value of the file's unit.
void take_logarithms(std::vector<double>& values, double unit, bool log10, const std::string& what) {
  for (double& value : values) {
    if (!log10 && value <= 0) {
      throw input_error(fmt::format(
          "{} is {}; make it positive, or add log10: true if the table holds logarithms", what, value));
    }
    if (log10 && std::abs(value) > 200) {
      throw input_error(fmt::format("{} is {}, too large for a logarithm; set log10: false", what, value));
    }
    value = (log10 ? value * std::numbers::ln10 : std::log(value)) + std::log(unit);
  }
}

}  // namespace

OpacityTable opacity_table(Columns columns, bool cgs, bool log10, const std::string& file) {
  const std::vector<double> densities = distinct(columns[0]);
  const std::vector<double> temperatures = distinct(columns[1]);
  const std::size_t rows = columns[0].size();
  if (densities.size() < 2 || temperatures.size() < 2 || densities.size() * temperatures.size() > rows) {
    throw input_error(
        fmt::format("{} has {} rows for {} densities and {} temperatures; give at least two of each, "
                    "and a row for every pair",
                    file, rows, densities.size(), temperatures.size()));
  }
  OpacityTable table{densities, temperatures, std::vector<double>(rows), std::vector<double>(rows)};
  std::vector<bool> filled(rows);
  for (std::size_t n = 0; n < rows; ++n) {
    const std::size_t i = std::ranges::lower_bound(densities, columns[0][n]) - densities.begin();
    const std::size_t j = std::ranges::lower_bound(temperatures, columns[1][n]) - temperatures.begin();
    const std::size_t entry = i * temperatures.size() + j;
    if (filled[entry]) {
      throw input_error(fmt::format("{} has two rows for density {} and temperature {}; keep one", file,
                                    columns[0][n], columns[1][n]));
    }
    filled[entry] = true;
    table.log_planck[entry] = columns[2][n];
    table.log_rosseland[entry] = columns[3][n];
  }
  take_logarithms(table.log_density, cgs ? 1000 : 1, log10, "a density in " + file);
  take_logarithms(table.log_temperature, 1, log10, "a temperature in " + file);
  take_logarithms(table.log_planck, cgs ? 0.1 : 1, log10, "a Planck mean in " + file);
  take_logarithms(table.log_rosseland, cgs ? 0.1 : 1, log10, "a Rosseland mean in " + file);
  table.has_two_means =
      !std::ranges::equal(table.log_planck, table.log_rosseland,
                          [](double planck, double rosseland) { return planck < rosseland + 0.01; });
  return table;
}

}  // namespace lantern::input
