// Plain files, with every call checked. Failures are system errors that name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

namespace lantern {

class Descriptor {
 public:
  /// `flags` are those of open(2).
  Descriptor(std::filesystem::path path, int flags);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  void write(std::int64_t offset, std::span<const std::byte> bytes) const;
  /// Returns how many bytes there were, which is fewer only at the end of the file.
  std::size_t read(std::int64_t offset, std::span<std::byte> bytes) const;
  void truncate(std::int64_t length) const;
  /// Waits for the disk.
  void sync() const;
  /// Sends what is written on its way, so that `sync` has less to wait for. Faults show only there.
  void start_sync() const;
  void drop_cache() const;
  /// Takes an exclusive lock until closed. False if another process has it.
  bool try_lock() const;
  /// Network file systems report a full disk only here.
  void close();

 private:
  [[noreturn]] void fail(const char* action) const;

  std::filesystem::path path_;
  int number_;
};

/// A file that is not whole yet, removed unless committed. Its name, NAME.<random>.partial, is never used
/// twice: NFS clients remember for up to a minute which file a name stood for, even after a rename (nfs(5)).
class PartialFile {
 public:
  explicit PartialFile(std::filesystem::path final_path);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  const std::filesystem::path& path() const { return path_; }
  void commit() const { std::filesystem::rename(path_, final_); }

 private:
  std::filesystem::path final_, path_;
};

/// The name that a partial file was to have; any other name as it is.
std::string final_name(std::string name);

/// Calls `open_right_file` until it says that `path` is the file that the first rank has. Between tries, it
/// makes this node ask the file server again. Throws after a few seconds.
void insist_on_same_file(const std::filesystem::path& path, const std::function<bool()>& open_right_file);

/// Empty if there is no such file.
std::string read_text(const std::filesystem::path& path);
/// A reader sees the old text or the new, never a part.
void write_text(const std::filesystem::path& path, const std::string& text);

}  // namespace lantern
