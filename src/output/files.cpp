#include "output/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <random>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace lantern {

Descriptor::Descriptor(std::filesystem::path path, int flags)
    : path_(std::move(path)), number_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) fail("open");
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

void Descriptor::write(std::int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(number_, bytes.data(), bytes.size(), offset));
    if (count < 0) fail("write");
    offset += count;
    bytes = bytes.subspan(count);
  }
}

std::size_t Descriptor::read(std::int64_t offset, std::span<std::byte> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(number_, &bytes[done], bytes.size() - done, offset + done));
    if (count < 0) fail("read");
    if (count == 0) break;
    done += count;
  }
  return done;
}

void Descriptor::truncate(std::int64_t length) const {
  if (ftruncate(number_, length) != 0) fail("write");
}

// EINVAL comes from file systems that have nothing to wait for.
void Descriptor::sync() const {
  if (fsync(number_) != 0 && errno != EINVAL) fail("write");
}

void Descriptor::start_sync() const { sync_file_range(number_, 0, 0, SYNC_FILE_RANGE_WRITE); }

void Descriptor::drop_cache() const { posix_fadvise(number_, 0, 0, POSIX_FADV_DONTNEED); }

// Any other error means a file system without locks, which must not stop a run.
// A killed run keeps its lock until the GPU's driver has let go of it.
bool Descriptor::try_lock() const {
  for (int attempt = 0; attempt < 60; ++attempt) {
    if (flock(number_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    usleep(50'000);
  }
  return false;
}

void Descriptor::close() {
  if (::close(std::exchange(number_, -1)) != 0) fail("write");
}

void Descriptor::fail(const char* action) const {
  const std::string cause = std::generic_category().message(errno);
  throw system_error(fmt::format("cannot {} {}: {}", action, path_.string(), cause));
}

PartialFile::PartialFile(std::filesystem::path final_path) : final_(std::move(final_path)) {
  std::random_device random;
  path_ = fmt::format("{}.{:08x}{:08x}.partial", final_.string(), random(), random());
}

PartialFile::~PartialFile() { unlink(path_.c_str()); }

std::string final_name(std::string name) {
  if (!name.ends_with(".partial")) return name;
  name.erase(name.rfind('.'));
  // Version 0.1 had no random part.
  const std::size_t dot = name.find_last_not_of("0123456789abcdef");
  return dot != std::string::npos && name[dot] == '.' && name.size() - dot == 17 ? name.erase(dot) : name;
}

void insist_on_same_file(const std::filesystem::path& path, const std::function<bool()>& open_right_file) {
  std::string cause;
  for (int attempt = 0; attempt < 10; ++attempt) {
    try {
      if (open_right_file()) return;
    } catch (const Error& error) {
      cause = fmt::format(" ({})", error.what());
    }
    usleep(50'000 * attempt);
    // Opening a folder checks it against the server, and drops the names remembered in it if it has changed.
    std::filesystem::path folder;
    for (const auto& part : std::filesystem::absolute(path).parent_path()) {
      std::error_code unreadable;
      const std::filesystem::directory_iterator opened(folder /= part, unreadable);
    }
  }
  throw system_error(
      fmt::format("the ranks do not all see the same {}{}; put the output on a file system that every node "
                  "shares, or try again in a minute",
                  path.string(), cause));
}

std::string read_text(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return "";
  const Descriptor file(path, O_RDONLY);
  std::string text(std::filesystem::file_size(path), '\0');
  text.resize(file.read(0, std::as_writable_bytes(std::span(text))));
  return text;
}

void write_text(const std::filesystem::path& path, const std::string& text) {
  const PartialFile partial(path);
  Descriptor file(partial.path(), O_WRONLY | O_CREAT | O_EXCL);
  file.write(0, std::as_bytes(std::span(text)));
  file.close();
  partial.commit();
}

}  // namespace lantern
