// Plain files, with every call checked. Failures are system errors that name the file.
#pragma once

#include <cstdint>
#include <filesystem>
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

inline constexpr const char* partial_suffix = ".partial";

/// The name that a file has until it is whole.
inline std::filesystem::path partial_path(const std::filesystem::path& path) {
  return path.string() + partial_suffix;
}

/// Removes a partial file that was never committed.
class PartialFile {
 public:
  explicit PartialFile(std::filesystem::path final_path) : final_(std::move(final_path)) {}
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  std::filesystem::path path() const { return partial_path(final_); }
  void commit() const { std::filesystem::rename(path(), final_); }

 private:
  std::filesystem::path final_;
};

std::string read_text(const std::filesystem::path& path);
/// A reader sees the old text or the new, never a part.
void write_text(const std::filesystem::path& path, const std::string& text);

}  // namespace lantern
