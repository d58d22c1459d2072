#include "input/document.hpp"

#include <fmt/core.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "input/limits.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

using Kind = Node::Kind;

/// Builds the tree from yaml-cpp's events, so that a limit stops the reading as soon as it is passed.
class Builder final : public YAML::EventHandler {
 public:
  Node root;

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(mark, Kind::empty, anchor);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (tag.size() > 1 && tag[0] == '!') refuse(mark, "a ! starts a YAML tag; remove it");
    open(mark, Kind::scalar, anchor).text = value;
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark, "this alias is inside its own anchor; remove it");
    count(mark, found->second, open_.size());
    Node& node = open(mark, Kind::empty, YAML::NullAnchor);
    node = found->second;
    node.line = mark.line + 1;
    close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, Kind::list, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, Kind::map, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    pair_up(open_.back());
    close();
  }

 private:
  struct Open {
    Node node;
    YAML::Mark mark;
    YAML::anchor_t anchor;
  };

  [[noreturn]] static void refuse(const YAML::Mark& mark, const std::string& message) {
    throw YAML::RepresentationException(mark, message);
  }

  /// Books a node that is about to be made or copied.
  void count(const YAML::Mark& mark, const Node& node, std::size_t depth) {
    if (depth > limits::nesting) {
      refuse(mark,
             fmt::format("nesting is deeper than the limit of {}; check the brackets", limits::nesting));
    }
    bytes_ += node.key.size() + node.text.size();
    if (++values_ > limits::values || bytes_ > limits::case_mebibytes << 20U) {
      refuse(mark, fmt::format("with its aliases expanded the case passes the limit of {} values or {} MiB; "
                               "keep large fields in files",
                               limits::values, limits::case_mebibytes));
    }
    for (const Node& child : node.children) count(mark, child, depth + 1);
  }

  Node& open(const YAML::Mark& mark, Kind kind, YAML::anchor_t anchor) {
    count(mark, {}, open_.size());
    open_.push_back({{.kind = kind, .line = mark.line + 1}, mark, anchor});
    return open_.back().node;
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    if (done.anchor != YAML::NullAnchor) {
      count(done.mark, done.node, 0);
      anchors_[done.anchor] = done.node;
    }
    if (open_.empty()) {
      root = std::move(done.node);
    } else {
      open_.back().node.children.push_back(std::move(done.node));
    }
  }

  /// Turns alternating keys and values into named children, and adds what `<<` brings and the map lacks.
  static void pair_up(Open& map) {
    std::list<Node> items = std::exchange(map.node.children, {});
    std::vector<Node> merged;
    std::set<std::string> names;
    for (auto item = items.begin(); item != items.end();) {
      const Node& key = *item++;
      Node& value = *item++;
      if (key.kind != Kind::scalar) refuse(map.mark, "a key must be a word; look for a stray , ? or {");
      value.key = key.text;
      value.line = key.line;
      if (value.key != "<<") {
        names.insert(value.key);
        map.node.children.push_back(std::move(value));
      } else if (value.kind == Kind::list) {
        std::ranges::move(value.children, std::back_inserter(merged));
      } else {
        merged.push_back(std::move(value));
      }
    }
    for (Node& other : merged) {
      if (other.kind != Kind::map) refuse(map.mark, "<< merges maps only; give it an alias of one");
      for (Node& child : other.children) {
        if (names.insert(child.key).second) map.node.children.push_back(std::move(child));
      }
    }
  }

  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t values_ = 0, bytes_ = 0;
};

Node parse(const std::string& yaml) {
  std::istringstream stream(yaml);
  YAML::Parser parser(stream);
  Builder first;
  Builder second;
  parser.HandleNextDocument(first);
  if (parser.HandleNextDocument(second) && (second.root.kind != Kind::empty || parser)) {
    YAML::Mark mark;
    mark.line = second.root.line - 1;
    throw YAML::RepresentationException(mark, "a second YAML document starts here; keep one case in a file");
  }
  return std::move(first.root);
}

std::string syntax_advice(const std::string& yaml, std::size_t line) {
  const std::vector<std::string> lines = split(yaml, '\n');
  const std::string text = line < lines.size() ? lines[line] : "";
  if (text.find('\t') < text.find_first_not_of(" \t")) return "indent with spaces, not tabs";
  // A no-break space after a colon is noticed only on a later line.
  for (std::size_t n = 0; n <= line && n < lines.size(); ++n) {
    if (lines[n].find(":\xC2\xA0") != std::string::npos || lines[n].starts_with("\xC2\xA0")) {
      return fmt::format("replace the no-break space on line {} with an ordinary one", n + 1);
    }
  }
  if (text.starts_with("```")) return "remove the Markdown fence";
  if (text.find('\\') != std::string::npos) return "write paths with /";
  return "check the indentation and brackets, and put formulas in quotes";
}

void forget_lines(Node& node) {
  node.line = 0;
  for (Node& child : node.children) forget_lines(child);
}

/// The child that one part of a dotted key names, made if it is not there.
Node& descend(Node& node, const std::string& part) {
  if (node.kind == Kind::list) {
    std::size_t index = 0;
    const auto result = std::from_chars(part.data(), part.data() + part.size(), index);
    if (result.ec != std::errc{} || result.ptr != part.data() + part.size() || index > node.children.size()) {
      throw input_error(fmt::format("{} is a list of {}; name an entry by its number, from 0, in place of {}",
                                    node.key, node.children.size(), shown(part)));
    }
    if (index == node.children.size()) node.children.emplace_back();
    return *std::next(node.children.begin(), static_cast<std::ptrdiff_t>(index));
  }
  if (node.kind != Kind::map) node = {.kind = Kind::map, .key = node.key};
  Node* child = node.find(part);
  return child != nullptr ? *child : node.children.emplace_back(Node{.key = part});
}

Node parse_value(std::string_view text) {
  if (text.empty()) throw input_error("the value is empty; give one, or null to remove the key");
  if (text == "null" || text == "~") return {.kind = Kind::removed};
  // A formula needs no second pair of quotes inside the shell's.
  if (text.find_first_of("{[\"'") != 0) return {.kind = Kind::scalar, .text = std::string(text)};
  try {
    Node value = parse(std::string(text));
    forget_lines(value);
    return value;
  } catch (const YAML::Exception& error) {
    throw input_error(
        fmt::format("the value is not valid YAML ({}); check its brackets and quotes", error.msg));
  }
}

void assign(Node& root, std::string key, Node value) {
  std::erase(key, ']');
  std::ranges::replace(key, '[', '.');
  const std::vector<std::string> parts = split(key, '.');
  if (parts.size() > limits::nesting || std::ranges::count(parts, "") > 0) {
    throw input_error("this is not a key; write it like grid.r.cells");
  }
  Node* parent = &root;
  for (std::size_t n = 0; n + 1 < parts.size(); ++n) parent = &descend(*parent, parts[n]);
  Node& target = descend(*parent, parts.back());
  if (value.kind == Kind::removed && target.line > 0) {
    parent->children.remove_if([&](const Node& child) { return &child == &target; });
    return;
  }
  value.key = target.key;
  target = std::move(value);
}

void emit(YAML::Emitter& out, const Node& node, bool top) {
  if (node.kind == Kind::empty) {
    out << YAML::Null;
  } else if (node.kind == Kind::scalar) {
    const bool plain = std::ranges::all_of(
        node.text, [](char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '-' || c == '+'; });
    out << (plain ? YAML::Auto : YAML::DoubleQuoted) << node.text;
  } else {
    const bool flat =
        std::ranges::all_of(node.children, [](const Node& child) { return child.children.empty(); });
    const bool map = node.kind == Kind::map;
    out << (flat && !top ? YAML::Flow : YAML::Block) << (map ? YAML::BeginMap : YAML::BeginSeq);
    for (const Node& child : node.children) {
      if (map) out << YAML::Key << child.key << YAML::Value;
      emit(out, child, false);
    }
    out << (map ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

Node* Node::find(std::string_view name) {
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

void Node::erase(std::string_view name) {
  std::erase_if(children, [&](const Node& child) { return child.key == name; });
}

Node parse_document(const std::string& yaml, const std::string& name) {
  try {
    return parse(yaml);
  } catch (const YAML::RepresentationException& error) {
    throw input_error(fmt::format("{}:{}: {}", name, error.mark.line + 1, error.msg));
  } catch (const YAML::Exception& error) {
    throw input_error(fmt::format("{}:{}: not valid YAML ({}); {}", name, error.mark.line + 1, error.msg,
                                  syntax_advice(yaml, error.mark.line)));
  }
}

void apply_override(Node& root, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string key(trim(std::string_view(assignment).substr(0, equals)));
  try {
    if (equals == std::string::npos) throw input_error("no value is given; write KEY=VALUE");
    assign(root, key, parse_value(trim(std::string_view(assignment).substr(equals + 1))));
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
