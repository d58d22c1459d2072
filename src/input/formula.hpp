// Formulas: the names that they may use, and the messages for those that they may not.
#pragma once

#include <string_view>

#include "input/expression.hpp"

namespace lantern::config {

Constants predefined_constants();

/// Whether a formula already has a meaning for this name, as a coordinate or a function.
bool is_reserved(const std::string& name);

struct Formula {
  std::shared_ptr<Field::Source> source;
  std::string canonical;  // without blanks, and with the constants' values in place of their names
  Constants constants;    // those that it uses
};

/// Throws an input error for a malformed formula, or one that varies with more than `allowed`.
Formula parse_formula(std::string_view text, const Constants& constants, Variation allowed);

}  // namespace lantern::config
