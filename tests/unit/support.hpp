#pragma once

#include "parallel/world.hpp"

namespace lantern {

/// The ranks that the tests were started on. Suites named Parallel* hold on any number of them.
const World& test_world();

}  // namespace lantern
