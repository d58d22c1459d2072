// A case as yaml-cpp's tree, with aliases expanded and merge keys applied, so that each value has one place.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace lantern::input {

/// A node that knows its line, which is that of its key in a map, or 0 if it came from the command line.
/// yaml-cpp lets only its parser set a mark, so the tag holds the line.
YAML::Node at_line(YAML::Node node, int line);
int line_of(const YAML::Node& node);

/// Throws an input error that begins "name:line:".
YAML::Node parse_document(const std::string& yaml, const std::string& name);

/// Applies KEY=VALUE, where KEY is dotted and VALUE is YAML. A null value removes the key; if there is no
/// such key it stays as a null, so that its spelling can be checked.
void apply_override(const YAML::Node& root, const std::string& assignment);

std::string emit_document(const YAML::Node& root);

}  // namespace lantern::input
