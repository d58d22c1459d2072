#include "input/case.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "input/limits.hpp"
#include "input/readers.hpp"
#include "input/text.hpp"

namespace lantern {
namespace input {
namespace {

/// Works constants out in whatever order they need each other. A wrong one becomes NaN.
class ConstantsReader {
 public:
  explicit ConstantsReader(Reading& reading) : reading_(reading) {}

  void read(const Node& section) {
    for (const Node& node : section.children) {
      const std::string& name = node.key;
      const auto allowed = [](char c) { return is_letter(c) || is_digit(c); };
      if (name.empty() || name.size() > 64 || is_digit(name[0]) || name[0] == '_' ||
          !std::ranges::all_of(name, allowed)) {
        fail(node, "is not a name; start with a letter, and use up to 64 letters, digits and _");
      } else if (is_reserved(name) || reading_.constants.contains(name)) {
        fail(node, "formulas already have a meaning for this name; choose another");
      } else if (!waiting_.emplace(name, &node).second) {
        fail(node, "repeated key; keep one");
      }
    }
    for (const auto& entry : waiting_) reading_.constants[entry.first] = std::nan("");
    while (!waiting_.empty()) settle(*waiting_.begin()->second);
  }

 private:
  void fail(const Node& node, const std::string& message) {
    reading_.fail(node.line, "constants." + node.key, message);
  }

  void settle(const Node& node) {
    waiting_.erase(node.key);
    started_.insert(node.key);
    try {
      if (node.kind != Node::Kind::scalar)
        throw input_error("takes a number or a formula of other constants; give one");
      for (const std::string& token : tokenize(node.text)) {
        if (started_.contains(token)) {
          throw input_error(fmt::format("depends on itself, through '{}'; give one of them a number", token));
        }
        if (const auto needed = waiting_.find(token); needed != waiting_.end()) settle(*needed->second);
      }
      reading_.constants[node.key] = reading_.number(node.text).value_or(std::nan(""));
    } catch (const Error& error) {
      fail(node, error.what());
    }
    started_.erase(node.key);
  }

  Reading& reading_;
  std::map<std::string, const Node*> waiting_;
  std::set<std::string> started_;
};

void read_constants(Section& top) {
  const Node* node = top.given("constants");
  if (node == nullptr || node->kind == Node::Kind::empty) return;
  if (node->kind != Node::Kind::map || node->children.size() > limits::constants) {
    top.fail("constants",
             fmt::format("takes up to {} names and values; write it like {{R: 0.5}}", limits::constants));
  } else {
    ConstantsReader(top.reading()).read(*node);
  }
}

std::vector<std::string> constant_names(Node& root) {
  std::vector<std::string> names;
  if (const Node* section = root.find("constants")) {
    for (const Node& constant : section->children) names.push_back(constant.key);
  }
  return names;
}

/// A misspelt `--set constants.NAME` would otherwise change nothing, in silence.
void check_added_constants(Reading& reading, Node& root, const std::vector<std::string>& in_file) {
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

Case read_case(const std::string& yaml, Reading reading, const std::vector<std::string>& overrides) {
  Node root = parse_document(yaml, reading.file);
  if (root.kind != Node::Kind::map) {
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
  Section top(reading, &root, "", schema::top);
  read_constants(top);
  read_grid(top);
  const Physics physics = read_physics(top);
  read_boundaries(top, physics);
  read_time(top, physics);
  read_solver(top);
  read_output(top, physics);
  read_parallel(top);
  if (reading.mistakes.empty()) check_added_constants(reading, root, file_constants);
  if (!reading.mistakes.empty()) throw all_mistakes(std::move(reading.mistakes));
  reading.result.resolved = emit_document(root);
  return std::move(reading.result);
}

}  // namespace
}  // namespace input

Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides) {
  input::Reading reading{file.string(), file.parent_path()};
  reading.result.name = file.stem().string();
  reading.result.inputs = {file};
  return input::read_case(input::read_text(file, input::limits::case_mebibytes), std::move(reading),
                          overrides);
}

Case parse_case(const std::string& yaml, const std::string& name, const std::vector<std::string>& overrides) {
  input::Reading reading{name, {}};
  reading.result.name = name;
  return input::read_case(yaml, std::move(reading), overrides);
}

}  // namespace lantern
