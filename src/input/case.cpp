#include "input/case.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "input/limits.hpp"
#include "input/readers.hpp"
#include "input/text.hpp"

namespace lantern {
namespace input {
namespace {

/// Works out a constant, after any of the `waiting` ones that it needs. A wrong one stays NaN.
void define(Reading& reading, const YAML::Node& section, const std::string& name,
            std::set<std::string>& waiting, std::set<std::string>& started) {
  const YAML::Node node = section[name];
  started.insert(waiting.extract(name));
  try {
    if (!node.IsScalar()) throw input_error("takes a number or a formula of other constants; give one");
    for (const std::string& token : tokenize(node.Scalar())) {
      if (started.contains(token))
        throw input_error(fmt::format("depends on itself, through '{}'; give one of them a number", token));
      if (waiting.contains(token)) define(reading, section, token, waiting, started);
    }
    reading.constants[name] = reading.number(node.Scalar()).value_or(std::nan(""));
  } catch (const Error& error) {
    reading.fail(line_of(node), "constants." + name, error.what());
  }
  started.erase(name);
}

void read_constants(Section& top) {
  const YAML::Node section = top.given("constants");
  if (!section || section.IsNull()) return;
  if (!section.IsMap() || section.size() > limits::constants) {
    return top.fail("constants", fmt::format("takes up to {} names and values; write it like {{R: 0.5}}",
                                             limits::constants));
  }
  Reading& reading = top.reading();
  std::set<std::string> waiting, started;
  for (const auto& entry : section) {
    const std::string& name = entry.first.Scalar();
    const auto fail = [&](const char* message) {
      reading.fail(line_of(entry.second), "constants." + name, message);
    };
    const auto allowed = [](char c) { return is_letter(c) || is_digit(c); };
    if (name.size() > 64 || !is_letter(name[0]) || name[0] == '_' || !std::ranges::all_of(name, allowed)) {
      fail("is not a name; start with a letter, and use up to 64 letters, digits and _");
    } else if (waiting.contains(name)) {
      fail("repeated key; keep one");
    } else if (is_reserved(name) || !reading.constants.emplace(name, std::nan("")).second) {
      fail("formulas already have a meaning for this name; choose another");
    } else {
      waiting.insert(name);
    }
  }
  while (!waiting.empty()) define(reading, section, std::string(*waiting.begin()), waiting, started);
}

std::vector<std::string> constant_names(const YAML::Node& root) {
  std::vector<std::string> names;
  if (!root["constants"] || !root["constants"].IsMap()) return names;
  for (const auto& entry : root["constants"]) names.push_back(entry.first.Scalar());
  return names;
}

/// A misspelt `--set constants.NAME` would otherwise change nothing, in silence.
void check_added_constants(Reading& reading, const YAML::Node& root,
                           const std::vector<std::string>& in_file) {
  for (const std::string& name : constant_names(root)) {
    if (reading.used_constants.contains(name) || std::ranges::count(in_file, name) > 0) continue;
    reading.fail(0, "constants." + name,
                 "no formula uses this; " + (in_file.empty() ? "remove it" : suggest(name, in_file)));
  }
}

Error all_mistakes(std::vector<std::pair<int, std::string>> mistakes) {
  constexpr std::size_t most = limits::mistakes;
  std::ranges::stable_sort(mistakes, {}, &std::pair<int, std::string>::first);
  std::string message;
  for (std::size_t n = 0; n < std::min(mistakes.size(), most); ++n)
    message += (n > 0 ? "\n" : "") + mistakes[n].second;
  if (mistakes.size() > most) message += "\nand more; mend these first";
  return input_error(message);
}

Case read_case(const std::string& yaml, Reading reading, const std::vector<std::string>& overrides,
               Extent extent) {
  const YAML::Node root = parse_document(yaml, reading.file);
  if (!root.IsMap()) {
    throw input_error(reading.file +
                      ":1: this is not a case; give the sections grid, initial, boundaries and time");
  }
  const std::vector<std::string> file_constants = constant_names(root);
  for (const std::string& assignment : overrides) {
    try {
      apply_override(root, assignment);
    } catch (const Error& error) {
      reading.mistakes.emplace_back(0, error.what());
    }
  }
  reading.result.origins[""] = reading.file;
  Section top(reading, root, "", schema::top);
  read_constants(top);
  read_grid(top);
  if (extent == Extent::whole) {
    const Physics physics = read_physics(top);
    read_boundaries(top, physics);
    read_solids(top, physics);
    read_time(top, physics);
    read_solver(top);
    read_output(top, physics);
    read_parallel(top);
    if (reading.mistakes.empty()) check_added_constants(reading, root, file_constants);
  }
  if (!reading.mistakes.empty()) throw all_mistakes(std::move(reading.mistakes));
  reading.result.resolved = emit_document(root);
  return std::move(reading.result);
}

}  // namespace
}  // namespace input

Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides, Extent extent) {
  input::Reading reading{file.string(), file.parent_path()};
  reading.result.name = file.stem().string();
  reading.result.inputs = {file};
  return input::read_case(input::read_text(file, input::limits::case_mebibytes), std::move(reading),
                          overrides, extent);
}

Case parse_case(const std::string& yaml, const std::string& name, const std::vector<std::string>& overrides) {
  input::Reading reading{name, {}};
  reading.result.name = name;
  return input::read_case(yaml, std::move(reading), overrides, Extent::whole);
}

}  // namespace lantern
