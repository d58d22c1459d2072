// The files that a run writes into its folder.
#pragma once

#include <fmt/core.h>

#include <string>

namespace lantern::names {

inline constexpr const char* summary = "summary.json";
inline constexpr const char* checkpoint = "checkpoint.h5";
inline constexpr const char* previous_checkpoint = "checkpoint_previous.h5";
inline constexpr const char* history = "history.csv";
inline constexpr const char* series = "snapshots.xdmf";
inline constexpr const char* mesh = "xdmf_mesh.h5";
inline constexpr const char* failure = "failure.h5";
inline constexpr const char* identity = "identity.json";
inline constexpr const char* superseded = "superseded";
inline constexpr const char* lock = ".lantern.lock";

inline std::string snapshot(std::size_t index) { return fmt::format("snapshot_{:05}.h5", index); }

}  // namespace lantern::names
