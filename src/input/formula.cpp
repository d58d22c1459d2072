#include "input/formula.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "input/text.hpp"
#include "physics/constants.hpp"

namespace lantern::input {
namespace {

void check_function(const std::string& name, const Constants& constants) {
  if (is_function(name)) return;
  if (is_reserved(name) || constants.contains(name)) {
    throw input_error(fmt::format("'{0}' is not a function; write {0}*(...)", name));
  }
  throw input_error(fmt::format("unknown function {}; {}", shown(name), suggest(name, function_names())));
}

void check_value(const std::string& name, const Constants& constants, Variation allowed) {
  if (constants.contains(name)) return;
  if (is_function(name)) throw input_error(fmt::format("'{0}' is a function; write {0}(...)", name));
  std::vector<std::string> known;
  for (const auto& [variable, variation] : variables) {
    if ((variation & ~allowed).any()) continue;
    if (variable == name) return;
    known.emplace_back(variable);
  }
  if (is_reserved(name)) {
    throw input_error(allowed.none()
                          ? fmt::format("this is one number, so it cannot use '{}'; use constants", name)
                          : "only a boundary's values can use the time 't'; remove it");
  }
  for (const auto& constant : constants) known.push_back(constant.first);
  throw input_error(
      fmt::format("unknown name {}; define it under constants, or {}", shown(name), suggest(name, known)));
}

}  // namespace

Constants predefined_constants() {
  return {{"pi", pi},
          {"c", light_speed},
          {"sigma", stefan_boltzmann},
          {"a_rad", radiation_constant},
          {"R_gas", gas_constant}};
}

Variation variation_of(Tokens tokens) {
  Variation all;
  for (const auto& [name, variation] : variables) {
    if (std::find(tokens.begin(), tokens.end(), name) != tokens.end()) all |= variation;
  }
  return all;
}

bool is_function(const std::string& name) { return std::ranges::count(function_names(), name) > 0; }

const std::vector<std::string>& function_names() {
  static const auto names = split(
      "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp log ln log2 log10 sqrt abs sign "
      "rint min max sum avg floor ceil erf erfc pow mod hypot bessel_j",
      ' ');
  return names;
}

bool is_reserved(const std::string& name) { return variation_of({&name, 1}).any() || is_function(name); }

Formula parse_formula(std::string_view text, const Constants& constants, Variation allowed) {
  const std::vector<std::string> tokens = tokenize(text);
  Formula formula;
  for (std::size_t n = 0; n < tokens.size(); ++n) {
    const std::string& word = tokens[n];
    if (is_letter(word[0]) && n + 1 < tokens.size() && tokens[n + 1] == "(") {
      check_function(word, constants);
    } else if (is_letter(word[0])) {
      check_value(word, constants, allowed);
    }
    if (const auto constant = constants.find(word); constant != constants.end()) {
      const double value = formula.constants[word] = constant->second;
      formula.canonical += value < 0 ? fmt::format("({})", value) : fmt::format("{}", value);
    } else {
      formula.canonical += word;
    }
  }
  try {
    formula.source = compile(tokens, formula.constants);
  } catch (const Error& error) {
    throw input_error(shown(text) + " " + error.what());
  }
  return formula;
}

}  // namespace lantern::input
