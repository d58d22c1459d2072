// Decides whether a case continues the run in a folder.
#pragma once

#include "output/records.hpp"

namespace lantern {

/// Reads every input file.
Identity identify(const Case& problem);
/// The settings that may change between jobs and yet decide what is written.
Settings requests_of(const Case& problem);

/// A setting of the run that a folder holds, if it holds one. Collective.
std::optional<std::string> stored_setting(const std::filesystem::path& folder, const std::string& key,
                                          const World& world);

/// A line for each key that differs.
std::string describe_changes(const Case& problem, const Settings& now, const Settings& before);

/// Collective. Throws an input error unless every rank has read the same case and input files.
void require_one_case(const Case& problem, const World& world);

/// Throws an input error that names each difference. `now` is the identity of `problem`.
void require_same_case(const Case& problem, const Identity& now, const Identity& before,
                       bool any_light_speed);

}  // namespace lantern
