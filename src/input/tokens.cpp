// The words of a formula. Reading them before muparser does lets us refuse what it would misread.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "input/formula.hpp"
#include "input/limits.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

constexpr std::array<std::string_view, 6> comparisons{"<", ">", "<=", ">=", "==", "!="};
constexpr std::array<std::string_view, 5> separators{"&&", "||", "?", ":", ","};
constexpr std::array<std::string_view, 8> arithmetic{"+", "-", "*", "/", "^", "**", "(", ")"};

bool among(const auto& symbols, std::string_view text) {
  return std::ranges::find(symbols, text) != symbols.end();
}

/// Takes letters, digits and points, and the sign of an exponent, so that `2r` is one bad number.
std::size_t word_length(std::string_view text, bool number) {
  std::size_t n = 1;
  for (; n < text.size(); ++n) {
    const char c = text[n];
    const bool sign =
        (c == '+' || c == '-') && std::string_view("eEdD").find(text[n - 1]) != std::string::npos;
    if (!is_letter(c) && !is_digit(c) && !(number && (c == '.' || sign))) break;
  }
  return n;
}

/// Removes the first token from `rest`.
std::string next_token(std::string_view& rest) {
  const auto take = [&](std::size_t length) {
    const std::string_view word = rest.substr(0, length);
    rest = trim(rest.substr(word.size()));
    return std::string(word);
  };
  if (is_letter(rest[0])) return take(word_length(rest, false));
  if (is_digit(rest[0]) || rest[0] == '.') {
    const std::string word = take(word_length(rest, true));
    if (const auto value = parse_number(word)) return fmt::format("{}", *value);
    throw input_error(shown(word) + " is not a number; write it in SI without a unit, and products with *");
  }
  for (const std::size_t length : {2, 1}) {
    const std::string_view symbol = rest.substr(0, length);
    if (among(comparisons, symbol) || among(separators, symbol) || among(arithmetic, symbol)) {
      const std::string word = take(length);
      return word == "**" ? "^" : word;
    }
  }
  if (rest[0] == '=') throw input_error("a single = would assign; compare with ==, <= or >=");
  if (rest[0] == '%') throw input_error("% is not an operator; write a fraction (0.1 for 10%), or mod(a, b)");
  throw input_error(
      fmt::format("cannot read {}; the operators are + - * / ^ < <= > >= == != && || ?:", shown(rest)));
}

void check_structure(const std::vector<std::string>& tokens) {
  struct Level {
    bool call = false, compared = false;
  };
  std::vector<Level> levels(1);
  for (std::size_t n = 0; n < tokens.size(); ++n) {
    const std::string& text = tokens[n];
    if (text == "(") {
      levels.push_back({.call = n > 0 && is_letter(tokens[n - 1][0])});
      if (levels.size() > limits::nesting * 4) throw input_error("brackets are nested too deeply; simplify");
    } else if (text == ")") {
      levels.pop_back();
      if (levels.empty()) throw input_error("a ) has no ( before it; balance the brackets");
    } else if (text == "," && !levels.back().call) {
      throw input_error("a comma only separates a function's arguments; write numbers like 1.5 or 1500");
    } else if (among(separators, text)) {
      levels.back().compared = false;
    } else if (among(comparisons, text)) {
      if (levels.back().compared) throw input_error("comparisons do not chain; write a < b && b < c");
      levels.back().compared = true;
    }
  }
  if (levels.size() > 1) {
    throw input_error("a ( is never closed; balance the brackets, and quote a formula that has commas");
  }
}

}  // namespace

std::vector<std::string> tokenize(std::string_view formula) {
  if (formula.size() > limits::formula_length) {
    throw input_error(
        fmt::format("the formula is longer than the limit of {} characters; use a file for this field",
                    limits::formula_length));
  }
  std::vector<std::string> tokens;
  for (std::string_view rest = trim(formula); !rest.empty();) tokens.push_back(next_token(rest));
  if (tokens.empty()) throw input_error("the value is empty; give a number or a formula");
  check_structure(tokens);
  return tokens;
}

}  // namespace lantern::input
