// A case file, read into a Problem.
#pragma once

#include <functional>

#include "problem/problem.hpp"

namespace lantern {

/// A problem, and the text that it came from.
struct Case : Problem {
  std::string resolved;                         // the whole case as YAML, with overrides and defaults
  std::map<std::string, std::string> settings;  // the same by dotted key, with constants worked out
  std::vector<std::filesystem::path> inputs;    // the case file, then every file that it reads
  /// The key of each field from a file, and what gives a line on that file's extent and values.
  std::vector<std::pair<std::string, std::function<std::string()>>> file_fields;
};

/// How much of a case to read. Its grid may be wanted before the files that it names exist.
enum class Extent { whole, grid };

/// Reads and validates a case; `overrides` are KEY=VALUE. One input error lists everything that is wrong.
Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides = {},
               Extent extent = Extent::whole);
Case parse_case(const std::string& yaml, const std::string& name,
                const std::vector<std::string>& overrides = {});

/// Every key with its meaning and default, as Markdown.
std::string key_reference();

}  // namespace lantern
