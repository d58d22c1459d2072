// Text handling shared by the readers. Nothing here depends on the locale.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lantern::input {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

/// Throws an input error unless `path` is a file that can be read.
void require_file(const std::filesystem::path& path);

/// A whole text file, without a byte-order mark and with every line ended by '\n' alone.
std::string read_text(const std::filesystem::path& path, std::size_t most_mebibytes);

/// A finite number and nothing else; Fortran's `1.0d-3` and `1.0-103` are numbers too.
std::optional<double> parse_number(std::string_view text, char decimal_mark = '.');

bool is_utf8(std::string_view text);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

/// A user's text as a message shows it: in quotes, on one line, and cut if long.
std::string shown(std::string_view text);
std::string listed(const std::vector<std::string>& words);

/// The candidate that `word` is most likely a slip for.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

/// "did you mean ...?" or, if nothing is near, all the candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace lantern::input
