// The output folder: what is in it, what a new job may do to it, and its lock.
#pragma once

#include <filesystem>
#include <optional>

#include "output/dataset.hpp"
#include "output/files.hpp"
#include "output/records.hpp"

namespace lantern {

enum class Reuse { refuse, resume, overwrite };

class Folder {
 public:
  /// Collective. Changes nothing, and throws an input error if the run may not go here.
  Folder(const Case& problem, const World& world, std::filesystem::path path, Reuse reuse);

  const std::filesystem::path& path() const { return path_; }
  /// Whether it holds this run, complete.
  bool finished() const { return finished_; }
  /// The checkpoint to go on from; empty for a fresh start.
  const std::filesystem::path& checkpoint() const { return checkpoint_; }
  /// The state of the output at that checkpoint, and the case's identity.
  const RestartRecord& record() const { return record_; }

  /// Collective. Creates and locks the folder, and removes what the run is about to write again.
  void claim();

 private:
  void inspect(Reuse reuse);
  void inspect_for_resume();
  void lock();

  const Case& problem_;
  const World& world_;
  std::filesystem::path path_, checkpoint_;
  bool finished_ = false;
  RestartRecord record_;
  std::vector<std::string> found_;  // Lantern's own files, on the first rank
  std::optional<Descriptor> lock_;
};

}  // namespace lantern
