// The output folder: what is in it, what a new job may do to it, and its lock.
//
// Only --overwrite removes results. What a resumed job will write again with the same bits stays until it is
// replaced, and whatever else it would displace is moved to superseded/<number>/.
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
  /// Whether it holds this run, complete, with all that the case asks for.
  bool finished() const { return finished_; }
  /// The checkpoint to go on from; empty for a fresh start.
  const std::filesystem::path& checkpoint() const { return checkpoint_; }
  /// On the first rank: whether an earlier job began this run, but left no checkpoint.
  bool starts_again() const { return last_job_ && checkpoint_.empty(); }
  /// The state of the output at that checkpoint, and the case's identity.
  const RestartRecord& record() const { return record_; }

  /// On the first rank: where results that give way to this job's are kept. It exists only if there are some.
  const std::filesystem::path& aside() const { return aside_; }

  /// Collective. Creates and locks the folder, and clears the way for a job on this kind of device.
  void claim(const std::string& device);

 private:
  void inspect();
  void inspect_for_resume();
  void clear_for_resume(bool repeats);
  void lock();

  const Case& problem_;
  const World& world_;
  std::filesystem::path path_, checkpoint_, aside_;
  Reuse reuse_;
  bool finished_ = false;
  RestartRecord record_;

  // On the first rank only.
  std::vector<std::string> found_;  // Lantern's own files
  std::optional<JobRecord> last_job_;
  bool last_job_finished_ = false;
  std::optional<Descriptor> lock_;
};

}  // namespace lantern
