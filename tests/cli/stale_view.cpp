// Preloaded into one rank, this gives it an NFS client's stale view of the output folder.
//
//   STALE_NAMES   a pattern for the paths that it affects
//   STALE_FILE    the file that they all lead to; if unset, each keeps leading to the file that it first did
//   STALE_OPENS   how many times they do so before the view is fresh; for ever if unset
#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>

#include <cstdarg>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

namespace {

int open_stale(const char* path, int flags, int mode) {
  static const auto real_open = reinterpret_cast<int (*)(const char*, int, ...)>(dlsym(RTLD_NEXT, "open"));
  static std::mutex mutex;
  static std::map<std::string, int> remembered;
  static int opens = 0;
  const char *names = std::getenv("STALE_NAMES"), *file = std::getenv("STALE_FILE");
  const char* limit = std::getenv("STALE_OPENS");
  if (names == nullptr || fnmatch(names, path, 0) != 0) return real_open(path, flags, mode);

  const std::scoped_lock lock(mutex);
  if (limit != nullptr && ++opens > std::stoi(limit)) return real_open(path, flags, mode);
  if (file != nullptr) return real_open(file, flags, mode);
  if (!remembered.contains(path)) remembered[path] = real_open(path, O_PATH);
  return real_open(("/proc/self/fd/" + std::to_string(remembered[path])).c_str(), flags, mode);
}

}  // namespace

// NOLINTNEXTLINE(cert-dcl50-cpp, readability-inconsistent-declaration-parameter-name)
extern "C" int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
  va_end(rest);
  return open_stale(path, flags, mode);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int open64(const char* path, int flags, ...) __attribute__((alias("open")));
