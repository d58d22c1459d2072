#include "input/document.hpp"

#include <fmt/core.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <set>
#include <span>
#include <sstream>

#include "base/error.hpp"
#include "input/limits.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

using YAML::Node;

[[noreturn]] void refuse(const YAML::Mark& mark, const std::string& message) {
  throw YAML::RepresentationException(mark, message);
}

std::string too_deep() {
  return fmt::format(
      "nesting is deeper than the limit of {}; check the brackets, and that no alias is inside its own "
      "anchor",
      limits::nesting);
}

/// Copies a tree, whose aliases share their nodes, and stops as soon as it passes a limit.
struct Expansion {
  bool has_lines;
  std::size_t values = 0, bytes = 0;

  Node copy(const Node& node, const YAML::Mark& mark, std::size_t depth = 0) {
    if (depth > limits::nesting) refuse(mark, too_deep());
    if (node.IsScalar() && node.Tag().size() > 1 && node.Tag()[0] == '!')
      refuse(mark, "a ! starts a YAML tag; remove it");
    bytes += node.Scalar().size();
    if (++values > limits::values || bytes > limits::case_mebibytes << 20U) {
      refuse(mark, fmt::format("with its aliases expanded the case passes the limit of {} values or {} MiB; "
                               "keep large fields in files",
                               limits::values, limits::case_mebibytes));
    }
    Node result =
        at_line(node.IsScalar() ? Node(node.Scalar()) : Node(node.Type()), has_lines ? mark.line + 1 : 0);
    if (node.IsMap()) copy_map(node, result, depth + 1);
    if (!node.IsSequence()) return result;
    for (const Node& entry : node) result.push_back(copy(entry, entry.Mark(), depth + 1));
    return result;
  }

  /// A map's own keys come first, and then those that `<<` brings and it lacks.
  void copy_map(const Node& map, Node& result, std::size_t depth) {
    std::set<std::string> names;
    std::vector<Node> merged;
    for (const auto& entry : map) {
      if (!entry.first.IsScalar()) refuse(map.Mark(), "a key must be a word; look for a stray , ? or {");
      // Without the blank, YAML reads {cells:8} as one key.
      if (entry.second.IsNull() && entry.first.Scalar().find(':') != std::string::npos)
        refuse(entry.first.Mark(), "put a blank after the colon in " + shown(entry.first.Scalar()));
      const Node key = copy(entry.first, entry.first.Mark()),
                 value = copy(entry.second, entry.first.Mark(), depth);
      if (key.Scalar() != "<<") {
        names.insert(key.Scalar());
        result.force_insert(key, value);
      } else if (value.IsSequence()) {
        for (const Node& other : value) merged.push_back(other);
      } else {
        merged.push_back(value);
      }
    }
    for (const Node& other : merged) {
      if (!other.IsMap()) refuse(map.Mark(), "<< merges maps only; give it an alias of one");
      for (const auto& entry : other) {
        if (names.insert(entry.first.Scalar()).second) result.force_insert(entry.first, entry.second);
      }
    }
  }
};

/// YAML::Load passes over a second document in silence, and YAML::LoadAll never ends after a stray comma.
struct SecondDocument final : YAML::EventHandler {
  using Mark = YAML::Mark;
  using Style = YAML::EmitterStyle::value;
  int documents = 0;

  void meet(const Mark& mark) const {
    if (documents > 1) refuse(mark, "a second YAML document starts here; keep one case in a file");
  }
  void OnDocumentStart(const Mark&) override { ++documents; }
  void OnScalar(const Mark& mark, const std::string&, YAML::anchor_t, const std::string&) override {
    meet(mark);
  }
  void OnSequenceStart(const Mark& mark, const std::string&, YAML::anchor_t, Style) override { meet(mark); }
  void OnMapStart(const Mark& mark, const std::string&, YAML::anchor_t, Style) override { meet(mark); }
  void OnNull(const Mark&, YAML::anchor_t) override {}
  void OnAlias(const Mark&, YAML::anchor_t) override {}
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
  void OnDocumentEnd() override {}
};

Node parse(const std::string& yaml, bool has_lines) {
  try {
    std::istringstream stream(yaml);
    YAML::Parser parser(stream);
    SecondDocument watch;
    parser.HandleNextDocument(watch);
    if (parser.HandleNextDocument(watch) && parser) watch.meet(YAML::Mark());
    const Node root = YAML::Load(yaml);
    return Expansion{has_lines}.copy(root, root.Mark());
  } catch (const YAML::DeepRecursion& error) {
    refuse(error.mark, too_deep());
  }
}

std::string syntax_advice(const std::string& yaml, std::size_t line) {
  const std::vector<std::string> lines = split(yaml, '\n');
  const std::string text = line < lines.size() ? lines[line] : "";
  if (text.find('\t') < text.find_first_not_of(" \t")) return "indent with spaces, not tabs";
  if (text.starts_with("```")) return "remove the Markdown fence";
  if (text.find('\\') != std::string::npos) return "write paths with /";
  return "check the indentation, the brackets and the blank after each colon, and put formulas in quotes";
}

Node parse_value(const std::string& text) {
  if (text.empty()) throw input_error("the value is empty; give one, or null to remove the key");
  if (text == "null" || text == "~") return Node(YAML::NodeType::Null);
  try {
    // A formula needs no second pair of quotes inside the shell's.
    return text.find_first_of("{[\"'") == 0 ? parse(text, false) : Node(text);
  } catch (const YAML::Exception& error) {
    throw input_error(
        fmt::format("the value is not valid YAML ({}); check its brackets and quotes", error.msg));
  }
}

/// Each of `parts` is a name, or the number of a list's entry.
void assign(Node parent, std::span<const std::string> parts, const Node& value) {
  const bool list = parent.IsSequence();
  const std::size_t index = list ? Node(parts[0]).as<std::size_t>(parent.size() + 1) : 0;
  if (list && index > parent.size()) {
    throw input_error(fmt::format("this is a list of {}; name an entry by its number, from 0, in place of {}",
                                  parent.size(), shown(parts[0])));
  }
  if (list && index == parent.size()) parent.push_back(Node(YAML::NodeType::Null));
  if (!list && !parent.IsMap()) parent = Node(YAML::NodeType::Map);
  Node child = list ? parent[index] : parent[parts[0]];
  if (parts.size() > 1) {
    assign(child, parts.subspan(1), value);
  } else if (value.IsNull() && line_of(child) > 0) {
    list ? parent.remove(index) : parent.remove(parts[0]);
  } else {
    child = value;
  }
}

void emit(YAML::Emitter& out, const Node& node, bool top) {
  if (node.IsNull()) {
    out << YAML::Null;
  } else if (node.IsScalar()) {
    const bool plain = std::ranges::all_of(node.Scalar(), [](char c) {
      return is_letter(c) || is_digit(c) || c == '.' || c == '-' || c == '+';
    });
    out << (plain ? YAML::Auto : YAML::DoubleQuoted) << node.Scalar();
  } else {
    const bool map = node.IsMap();
    const bool flat = std::all_of(node.begin(), node.end(), [&](const auto& entry) {
      return (map ? entry.second : entry).size() == 0;
    });
    out << (flat && !top ? YAML::Flow : YAML::Block) << (map ? YAML::BeginMap : YAML::BeginSeq);
    for (const auto& entry : node) {
      if (map) out << entry.first.Scalar();
      emit(out, map ? entry.second : entry, false);
    }
    out << (map ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

Node at_line(Node node, int line) {
  node.SetTag(std::to_string(line));
  return node;
}

int line_of(const Node& node) { return node.Tag().empty() ? 0 : std::stoi(node.Tag()); }

Node parse_document(const std::string& yaml, const std::string& name) {
  // To YAML a no-break space is a letter, so it would be noticed as some other mistake, if at all.
  for (int number = 1; const std::string& line : split(yaml, '\n')) {
    if (line.find(":\xC2\xA0") < line.find('#') || trim(line).starts_with("\xC2\xA0"))
      throw input_error(
          fmt::format("{0}:{1}: replace the no-break space on line {1} with an ordinary one", name, number));
    ++number;
  }
  try {
    return parse(yaml, true);
  } catch (const YAML::RepresentationException& error) {
    throw input_error(fmt::format("{}:{}: {}", name, error.mark.line + 1, error.msg));
  } catch (const YAML::Exception& error) {
    throw input_error(fmt::format("{}:{}: not valid YAML ({}); {}", name, error.mark.line + 1, error.msg,
                                  syntax_advice(yaml, error.mark.line)));
  }
}

void apply_override(const Node& root, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  std::string key(trim(std::string_view(assignment).substr(0, equals)));
  std::erase(key, ']');
  std::ranges::replace(key, '[', '.');
  const std::vector<std::string> parts = split(key, '.');
  try {
    if (equals == std::string::npos) throw input_error("no value is given; write KEY=VALUE");
    if (parts.size() > limits::nesting || std::ranges::count(parts, "") > 0)
      throw input_error("this is not a key; write it like grid.r.cells");
    assign(root, parts, parse_value(std::string(trim(assignment.substr(equals + 1)))));
  } catch (const Error& error) {
    throw input_error(fmt::format("--set: {}: {}", key, error.what()));
  }
}

std::string emit_document(const Node& root) {
  YAML::Emitter out;
  emit(out, root, true);
  return std::string(out.c_str()) + '\n';
}

}  // namespace lantern::input
