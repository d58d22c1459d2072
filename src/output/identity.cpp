#include "output/identity.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "output/checksum.hpp"
#include "output/files.hpp"

namespace lantern {
namespace {

bool may_change(const std::string& key) {
  const auto under = [&](const char* prefix) { return key.starts_with(prefix); };
  // These fix the columns of the history and the fields of the series.
  if (under("output.probes") || key == "output.groups") return false;
  return under("output.") || under("parallel.") || key == "time.end" || key == "time.steps" ||
         key == "solver.steady_evaluations";
}

std::string fingerprint(const std::filesystem::path& path) {
  const Descriptor file(path, O_RDONLY);
  std::vector<std::byte> block(1 << 20);
  std::int64_t size = 0;
  std::uint64_t sum = 0;
  while (const std::size_t count = file.read(size, block)) {
    sum += checksum(std::span(block).first(count), size / 8);
    size += static_cast<std::int64_t>(count);
  }
  return fmt::format("{} bytes, checksum {:016x}", size, sum);
}

std::string value_of(const Identity& identity, const std::string& key) {
  const auto found = identity.settings.find(key);
  return found == identity.settings.end() ? "not set" : found->second;
}

std::string shortened(const std::string& text) {
  return text.size() > 80 ? text.substr(0, 77) + "..." : text;
}

}  // namespace

Identity identify(const Case& problem) {
  Identity identity;
  for (const auto& [key, value] : problem.settings) {
    if (!may_change(key)) identity.settings[valid_text(key)] = valid_text(value);
  }
  identity.settings["time.end"] = problem.time.steady ? "steady" : "a time or a number of steps";
  for (std::size_t i = 1; i < problem.inputs.size(); ++i)
    identity.inputs.push_back(fingerprint(problem.inputs[i]));
  return identity;
}

void require_same_case(const Case& problem, const Identity& now, const Identity& before) {
  std::string changes;
  auto keys = now.settings;
  keys.insert(before.settings.begin(), before.settings.end());
  for (const auto& [key, unused] : keys) {
    // A later version of Lantern may have more keys, and they do no harm at their defaults.
    if (!before.settings.contains(key) && !problem.origins.contains(key)) continue;
    const std::string was = value_of(before, key), is = value_of(now, key);
    if (was != is)
      changes += fmt::format("\n  {}: was {}, is now {}", problem.locate(key), shortened(was), shortened(is));
  }
  for (std::size_t i = 0; i < now.inputs.size(); ++i) {
    if (i >= before.inputs.size() || now.inputs[i] != before.inputs[i]) {
      changes += fmt::format("\n  {}: not the file that the run began with", problem.inputs[i + 1].string());
    }
  }
  if (changes.empty() && now.inputs.size() < before.inputs.size()) changes = "\n  it reads fewer input files";
  if (changes.empty()) return;
  throw input_error("cannot resume, since the case has changed:" + changes +
                    "\nUndo that, or start a new run with --output or --overwrite.");
}

}  // namespace lantern
