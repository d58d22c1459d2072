// The layout of a snapshot: fields with units, on named dimensions.
#pragma once

#include <memory>

#include "output/shared_file.hpp"

namespace lantern {

/// Collective.
std::unique_ptr<SharedFile> start_snapshot(const Share& share, const std::filesystem::path& path,
                                           const Clock& clock, const std::vector<OutputArray>& arrays);

}  // namespace lantern
