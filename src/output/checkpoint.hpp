// The exact restart state, in a form that does not depend on the split or the device.
#pragma once

#include <memory>

#include "output/records.hpp"
#include "output/shared_file.hpp"

namespace lantern {

/// Collective. `depends_on` are the files that the record counts as written.
std::unique_ptr<SharedFile> start_checkpoint(const Share& share, const std::filesystem::path& folder,
                                             const Clock& clock, const std::vector<OutputArray>& state,
                                             const RestartRecord& record,
                                             std::vector<std::filesystem::path> depends_on);

/// These throw an input error if the file is damaged.
RestartRecord read_restart_record(const std::filesystem::path& path);
/// Collective, as is the reader. `arrays` gives the shapes.
ArrayReader open_checkpoint(const Share& share, const std::filesystem::path& path,
                            const std::vector<OutputArray>& arrays);

}  // namespace lantern
