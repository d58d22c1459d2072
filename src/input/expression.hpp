// A formula's operations, as muparser compiles them, applied to whole tiles of a lattice at a time.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "problem/source.hpp"

namespace lantern::config {

using Constants = std::map<std::string, double>;

/// The coordinates and the time, by name.
const std::map<std::string, Variation>& variable_names();
const std::vector<std::string>& function_names();

/// Throws an input error that says what is wrong with `text`, without quoting it.
std::shared_ptr<Field::Source> compile(const std::string& text, const Constants& constants);

}  // namespace lantern::config
