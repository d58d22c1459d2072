#include "output/identity.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "output/checkpoint.hpp"
#include "output/checksum.hpp"
#include "output/files.hpp"
#include "output/names.hpp"

namespace lantern {
namespace {

bool may_change(const std::string& key) {
  const auto under = [&](const char* prefix) { return key.starts_with(prefix); };
  // These fix the columns of the history and the fields of the series.
  if (under("output.probes") || key == "output.groups") return false;
  return under("output.") || under("parallel.") || key == "time.end" || key == "time.steps" ||
         key == "solver.steady_evaluations";
}

/// Of the first `limit` bytes or so.
std::string fingerprint(const std::filesystem::path& path, std::int64_t limit = INT64_MAX) {
  const Descriptor file(path, O_RDONLY);
  std::vector<std::byte> block(1 << 20);
  std::int64_t size = 0;
  std::uint64_t sum = 0;
  while (const std::size_t count = file.read(size, block)) {
    sum += checksum(std::span(block).first(count), size / 8);
    size += static_cast<std::int64_t>(count);
    if (size >= limit) break;
  }
  return fmt::format("{} bytes, checksum {:016x}", std::filesystem::file_size(path), sum);
}

std::string value_of(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found == settings.end() ? "not set" : found->second;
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

Settings requests_of(const Case& problem) {
  Settings requests;
  for (const auto& [key, value] : problem.settings) {
    const bool only_how =
        key.starts_with("output.checkpoint") || key.starts_with("parallel.") || key.starts_with("solver.");
    if (may_change(key) && !only_how) requests[valid_text(key)] = valid_text(value);
  }
  return requests;
}

std::optional<std::string> stored_setting(const std::filesystem::path& folder, const std::string& key,
                                          const World& world) {
  std::string value;
  world.on_root([&] {
    if (const auto job = parse_job_record(read_text(folder / names::identity))) {
      value = Settings(job->identity.settings)[key];
    } else if (std::filesystem::exists(folder / names::checkpoint)) {
      value = read_restart_record(folder / names::checkpoint).identity.settings[key];
    }
  });
  value = world.broadcast(value);
  return value.empty() ? std::nullopt : std::optional(value);
}

std::string describe_changes(const Case& problem, const Settings& now, const Settings& before) {
  std::string changes;
  Settings keys = now;
  keys.insert(before.begin(), before.end());
  for (const auto& [key, unused] : keys) {
    // A later version of Lantern may have more keys, and they do no harm at their defaults.
    if (!before.contains(key) && !problem.origins.contains(key)) continue;
    const std::string was = value_of(before, key), is = value_of(now, key);
    // Version 0.1 did not number the files, whose contents are compared apart from this.
    if (is.starts_with("input file") && !was.starts_with("input file") && key.ends_with(".file")) continue;
    if (was != is)
      changes += fmt::format("\n  {}: was {}, is now {}", problem.locate(key), shortened(was), shortened(is));
  }
  return changes;
}

// Every rank reads for itself, and nodes may hold copies of their own. Large files are only sampled.
void require_one_case(const Case& problem, const World& world) {
  if (world.size() == 1) return;
  for (std::size_t i = 0; i < static_cast<std::size_t>(world.min(std::ssize(problem.inputs))); ++i) {
    std::string mine;
    world.together([&] { mine = i == 0 ? problem.resolved : fingerprint(problem.inputs[i], 1 << 24); });
    if (!world.any(mine != world.broadcast(mine))) continue;
    throw input_error(fmt::format("the ranks do not all see the same {}; give every node the same copy",
                                  problem.inputs[i].string()));
  }
}

void require_same_case(const Case& problem, const Identity& now, const Identity& before,
                       bool any_light_speed) {
  Settings settings = now.settings;
  for (const char* key : {"radiation.speed_factor", "radiation.accept_speed_factor"}) {
    if (any_light_speed && before.settings.contains(key)) settings[key] = before.settings.at(key);
  }
  std::string changes = describe_changes(problem, settings, before.settings);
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
