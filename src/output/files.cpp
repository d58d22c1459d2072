#include "output/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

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

PartialFile::~PartialFile() { unlink(path().c_str()); }

std::string read_text(const std::filesystem::path& path) {
  const Descriptor file(path, O_RDONLY);
  std::string text(std::filesystem::file_size(path), '\0');
  text.resize(file.read(0, std::as_writable_bytes(std::span(text))));
  return text;
}

void write_text(const std::filesystem::path& path, const std::string& text) {
  const PartialFile partial(path);
  Descriptor file(partial.path(), O_WRONLY | O_CREAT | O_TRUNC);
  file.write(0, std::as_bytes(std::span(text)));
  file.close();
  partial.commit();
}

}  // namespace lantern
