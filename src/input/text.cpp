#include "input/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <fstream>
#include <sstream>

#include "base/error.hpp"

namespace lantern::input {
namespace {

constexpr std::size_t longest_word = 64;

/// Insertions, deletions, replacements and swaps of neighbours that turn one word into the other.
std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min(
          {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc{} || result.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace

void require_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) {
    throw input_error(fmt::format("the file {} does not exist; correct the path", path.string()));
  }
  if (!std::filesystem::is_regular_file(path, ignored)) {
    throw input_error(fmt::format("{} is not an ordinary file; give the path of one", path.string()));
  }
  if (!std::ifstream(path)) {
    throw input_error(fmt::format("{} cannot be read; check its permissions", path.string()));
  }
}

std::string read_text(const std::filesystem::path& path, std::size_t most_mebibytes) {
  require_file(path);
  const auto size = std::filesystem::file_size(path);
  if (size > most_mebibytes << 20U) {
    throw input_error(fmt::format("{} is larger than the limit of {} MiB; keep large fields in HDF5",
                                  path.string(), most_mebibytes));
  }
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), static_cast<std::streamsize>(size))) {
    throw system_error(fmt::format("reading {} failed", path.string()));
  }
  if (text.find('\0') != std::string::npos) {
    throw input_error(fmt::format("{} is binary or UTF-16; save it as UTF-8 text", path.string()));
  }
  std::size_t kept = 0;
  for (std::size_t i = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < size; ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
  return text;
}

std::optional<double> parse_number(std::string_view text, char decimal_mark) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (decimal_mark == '.') {
    if (const auto value = parse_plain(text)) return value;
  }
  if (text.size() > longest_word) return std::nullopt;
  std::array<char, 2 * longest_word> plain{};
  std::size_t size = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '.' && decimal_mark != '.') return std::nullopt;
    if (c == decimal_mark) c = '.';
    if (c == 'd' || c == 'D') c = 'e';
    // Fortran drops the letter from an exponent of three digits.
    const bool bare_exponent = (c == '-' || c == '+') && i > 0 && is_digit(text[i - 1]) &&
                               i + 4 == text.size() && text[i + 1] != '0' && text.find(decimal_mark) < i;
    if (bare_exponent) plain[size++] = 'e';
    plain[size++] = c;
  }
  return parse_plain({plain.data(), size});
}

bool is_utf8(std::string_view text) {
  int owed = 0;  // bytes that the current letter still needs
  for (const unsigned char byte : text) {
    const int ones = std::countl_one(byte);
    if ((ones == 1) != (owed > 0) || ones > 4) return false;
    owed = ones == 1 ? owed - 1 : std::max(ones - 1, 0);
  }
  return owed == 0;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(std::string(text) + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::string shown(std::string_view text) {
  std::size_t size = std::min(text.size(), longest_word);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;  // keep UTF-8 letters whole
  std::string line(text.substr(0, size));
  const bool foreign = !is_utf8(line);
  for (char& c : line) {
    const auto byte = static_cast<unsigned char>(c);
    c = byte < ' ' ? ' ' : foreign && byte > 127 ? '?' : c;
  }
  return "'" + line + (size < text.size() ? "...'" : "'");
}

std::string listed(const std::vector<std::string>& words) {
  constexpr std::size_t most = 40;
  std::string list;
  for (std::size_t i = 0; i < std::min(words.size(), most); ++i) {
    list += (i > 0 ? ", " : "") + words[i].substr(0, longest_word);
  }
  return words.size() > most ? list + ", ..." : list;
}

std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates) {
  if (word.size() > longest_word) return std::nullopt;
  const std::string typed = lower_case(word);
  std::optional<std::string> best;
  std::size_t least = longest_word;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > longest_word) continue;
    const std::size_t distance = edit_distance(typed, lower_case(candidate));
    const bool shortened = typed.size() >= 3 && candidate.starts_with(typed);
    if ((distance <= typed.size() / 3 || shortened) && distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates) {
  if (const auto best = nearest(word, candidates)) return fmt::format("did you mean '{}'?", *best);
  return "use one of: " + listed(candidates);
}

}  // namespace lantern::input
