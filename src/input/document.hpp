// A YAML document as a plain tree: aliases expanded, merge keys applied, every value still text.
#pragma once

#include <list>
#include <string>
#include <string_view>

namespace lantern::input {

struct Node {
  enum class Kind { empty, scalar, list, map, removed };  // `removed` stays so that its key can be checked
  Kind kind = Kind::empty;
  int line = 0;  // of its key in a map; 0 if it came from the command line
  std::string key{}, text{};
  std::list<Node> children{};  // a list, so that adding a default moves no node that is being read

  Node* find(std::string_view name);
  void erase(std::string_view name);
};

/// Throws an input error that begins "name:line:".
Node parse_document(const std::string& yaml, const std::string& name);

/// Applies KEY=VALUE, where KEY is dotted and VALUE is YAML. A null value removes the key.
void apply_override(Node& root, const std::string& assignment);

std::string emit_document(const Node& root);

}  // namespace lantern::input
