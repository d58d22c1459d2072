// The words of a formula. Reading them before muparser does lets us refuse what it would misread.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lantern::config {

struct Token {
  enum class Kind { number, name, symbol };
  Kind kind{};
  std::string text;  // as muparser takes it
};

/// Throws an input error for a stray character, unbalanced brackets, `a < b < c`, `a = b` or `1,5`.
std::vector<Token> tokenize(std::string_view formula);

}  // namespace lantern::config
