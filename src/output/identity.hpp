// Decides whether a case continues the run in a folder.
#pragma once

#include "output/records.hpp"

namespace lantern {

/// Reads every input file.
Identity identify(const Case& problem);

/// Throws an input error that names each difference. `now` is the identity of `problem`.
void require_same_case(const Case& problem, const Identity& now, const Identity& before);

}  // namespace lantern
