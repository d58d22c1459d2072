// Formulas: the names that they may use, the messages for those that they may not, and their values.
#pragma once

#include <map>

#include "problem/field.hpp"

namespace lantern::input {

using Constants = std::map<std::string, double>;
using Tokens = std::span<const std::string>;

inline constexpr std::array<std::pair<const char*, Variation>, 6> variables{
    {{"r", 0b0001}, {"z", 0b0010}, {"theta", 0b0100}, {"x", 0b0101}, {"y", 0b0101}, {"t", 0b1000}}};

Constants predefined_constants();
const std::vector<std::string>& function_names();
bool is_function(const std::string& name);
Variation variation_of(Tokens tokens);

/// Whether a formula already has a meaning for this name, as a coordinate or a function.
bool is_reserved(const std::string& name);

/// Throws an input error for a stray character, unbalanced brackets, `a < b < c`, `a = b` or `1,5`.
std::vector<std::string> tokenize(std::string_view formula);

/// Throws an input error, which completes a sentence about the formula, if the tokens make none.
std::shared_ptr<Field::Source> compile(Tokens tokens, const Constants& constants);

struct Formula {
  std::shared_ptr<Field::Source> source;
  std::string canonical;  // without blanks, and with the constants' values in place of their names
  Constants constants;    // those that it uses
};

/// Throws an input error for a malformed formula, or one that varies with more than `allowed`.
Formula parse_formula(std::string_view text, const Constants& constants, Variation allowed);

}  // namespace lantern::input
