// The units that a file states. Lantern converts nothing itself: it checks that the case does.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lantern::input {

/// The SI value is scale * value + offset.
struct Unit {
  double scale = 1, offset = 0;
  double dimension = 1;  // a prime for each base unit, to its power, so that products of units multiply

  bool is_si() const;
  bool measures_the_same_as(const Unit& other) const;
};

/// Takes `mm`, `[kg m^-3]`, `kW/m³`, `deg C`, `Celsius` and their like.
std::optional<Unit> parse_unit(std::string_view text);

/// A column or dataset that a case asks for, and how the case converts it.
struct Column {
  enum class Role { value, cylindrical, cartesian, opacity };
  std::string name;
  std::string_view unit{};  // in SI; empty for a pure number
  bool optional = false;
  Role role = Role::value;
  std::string_view axis{};  // a coordinate's key under `columns`
  double scale = 1, offset = 0;
};

/// The unit in a title such as `r (mm)`, `r/mm` or `T_degC`, or the divisor in a coordinate such as `r/d`.
std::string_view unit_in_title(std::string_view title, const Column& column);

/// The unit that a line of prose gives this column, by its title or as in "lengths in mm".
std::string unit_in_prose(std::string_view line, std::string_view title,
                          std::span<const std::string_view> titles, const Column& column);

/// What is wrong, and the remedy, unless the case converts a column in the `stated` unit to SI.
std::optional<std::string> unit_mistake(std::string_view title, std::string_view stated,
                                        const Column& column);

}  // namespace lantern::input
