// One HDF5 file that all ranks write while the solver runs on.
//
// The first rank lays out contiguous, empty datasets and closes the file. Threads on each rank then write
// their pieces straight to the datasets' offsets. They call neither HDF5 nor MPI, so any build of either will
// do.
//
// Until the file is whole, its one-off name stands past its end as a mark, and no rank writes without finding
// it.
#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <optional>
#include <vector>

#include "input/hdf5.hpp"
#include "output/dataset.hpp"
#include "output/files.hpp"

namespace lantern {

inline constexpr std::int64_t format_version = 1;

/// Sets the attributes of a file, group or dataset.
class Attributes {
 public:
  Attributes(hid_t file, const std::string& path);

  void set(const char* name, double value) const { set(name, H5T_NATIVE_DOUBLE, &value); }
  void set(const char* name, std::int64_t value) const { set(name, H5T_NATIVE_INT64, &value); }
  void set(const char* name, std::uint64_t value) const { set(name, H5T_NATIVE_UINT64, &value); }
  /// Of variable length, which Python reads as `str`.
  void set(const char* name, const std::string& text) const;
  /// Of fixed length, which HDF5 keeps under its own checksums.
  void set_fixed(const char* name, const std::string& text) const;
  /// What snapshots and checkpoints both begin with.
  void stamp(const Clock& clock) const;

  hid_t object() const { return object_; }

 private:
  void set(const char* name, hid_t type, const void* value) const;

  hdf5::Handle object_;
};

class SharedFile {
 public:
  struct Options {
    /// Adds attributes and small datasets, on the first rank.
    std::function<void(hid_t file)> describe = {};
    /// Wait for the disk, then read everything back.
    bool durable = false;
    /// Files that this one refers to, which must reach the disk first.
    std::vector<std::filesystem::path> depends_on = {};
    /// Where to keep a file that already has the name.
    std::filesystem::path previous = {};
    /// A checkpoint will wait for this file, so it goes to the disk as it is written.
    bool is_awaited = false;
  };

  /// Collective. The datasets' values must stay as they are until `finish` or the destructor returns.
  SharedFile(const World& world, std::filesystem::path path, std::vector<Dataset> datasets, Options options);

  /// Whether this rank is still writing.
  bool busy() const { return writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready; }

  /// Collective. Waits for all ranks, checks the file and gives it its name. Returns the seconds this rank
  /// wrote for.
  double finish();

 private:
  struct Task {
    const Dataset* dataset;
    Piece piece;
    std::int64_t offset;  // in the file
  };

  /// Calls work(task, its bytes) for every task, on a few threads.
  void each_task(const std::function<void(const Task&, std::span<const std::byte>)>& work) const;
  std::unique_ptr<Descriptor> open_marked() const;
  double write_pieces() const;
  void read_back() const;

  const World& world_;
  std::filesystem::path path_, partial_path_;
  std::int64_t length_ = 0;  // without the mark
  std::vector<Dataset> datasets_;
  Options options_;
  std::vector<Task> tasks_;
  std::optional<PartialFile> partial_;  // on the first rank
  std::future<double> writing_;         // last, so that it is waited for first
};

}  // namespace lantern
