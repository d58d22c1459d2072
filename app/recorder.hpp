// Everything that a run writes as it goes, in an order that lets it be killed at any moment.
#pragma once

#include <memory>
#include <optional>

#include "output/folder.hpp"
#include "output/history.hpp"
#include "output/shared_file.hpp"
#include "simulation.hpp"

namespace lantern {

/// Whatever is not const is collective. Destroy it before the simulation, whose captures it may still be
/// writing.
class Recorder {
 public:
  /// The folder must have been claimed.
  Recorder(const Share& share, const Folder& folder, Simulation& simulation, Device& device);

  /// Adds a row to the history, unless this step has one.
  void history_row();
  /// These three return once the state is captured, and write it in the background.
  void snapshot();
  /// Takes the place of an earlier job's snapshot of the same state. Returns what it captured.
  std::vector<OutputArray> last_snapshot();
  void checkpoint();
  /// Keeps a failed state apart from the series.
  void failure();

  /// Whether this rank is still writing.
  bool busy() const;
  /// Waits for what is being written, and gives it its name.
  void settle();
  /// The same, and brings the XDMF series up to date.
  void flush();

  double last_snapshot_time() const {
    return record_.series.snapshot_times.empty() ? 0 : record_.series.snapshot_times.back();
  }
  /// How long the solver has been held up.
  double seconds() const { return seconds_; }
  /// The longest that this rank has taken to write a file.
  double longest_write() const { return longest_write_; }

 private:
  std::vector<OutputArray> add_snapshot();
  void list_snapshots();

  Share share_;
  std::filesystem::path folder_;
  Simulation& simulation_;
  Device& device_;
  RestartRecord record_;
  std::optional<History> history_;  // on the first rank
  std::vector<std::unique_ptr<SharedFile>> writing_;
  std::vector<std::filesystem::path> unsynced_;  // written since the last checkpoint
  std::size_t listed_ = 0;                       // snapshots in the XDMF series
  bool has_mesh_ = false;
  double seconds_ = 0, longest_write_ = 0;
};

}  // namespace lantern
