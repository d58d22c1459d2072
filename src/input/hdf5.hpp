// HDF5's C interface with owned handles and checked calls.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

#include "base/error.hpp"

namespace lantern::hdf5 {

/// Hold one for as long as any handle lives, since most builds of HDF5 are not thread-safe. Locks nest.
class Lock {
 public:
  Lock() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

 private:
  static std::recursive_mutex& library() {
    static std::recursive_mutex mutex = [] {
      // HDF5's own clean-up crashes on a file that it failed to close.
      H5dont_atexit();
      return std::recursive_mutex();
    }();
    return mutex;
  }

  std::scoped_lock<std::recursive_mutex> held_{library()};
};

/// Call it before MPI starts. Started later, a parallel HDF5 would clean up in MPI_Finalize, and crash on a
/// file that a full disk left open.
inline void start() { const Lock first; }

/// The innermost cause of the last failed call.
inline std::string last_cause() {
  std::string cause = "HDF5 gives no cause";
  const auto keep = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &cause);
  // The system's own words, where HDF5 quotes them, say more than its dump of the call.
  const std::string quote = "error message = '";
  if (const std::size_t at = cause.find(quote); at != std::string::npos) {
    cause.erase(0, at + quote.size());
    return cause.substr(0, cause.find('\''));
  }
  return cause.substr(0, cause.find('\n'));
}

/// Passes a call's result on, or throws "`failure`: cause" if it is negative.
template <class Result>
Result check(Result result, const std::string& failure, Status status = Status::system) {
  if (result < 0) throw Error(status, failure + ": " + last_cause());
  return result;
}

/// Owns a file, group, dataset, attribute, dataspace, type or property list.
class Handle {
 public:
  Handle() = default;
  Handle(hid_t id, const std::string& failure, Status status = Status::system)
      : id_(check(id, failure, status)) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)
  /// Gives up ownership, for a close whose result matters.
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// For opening any file. Many cluster file systems have no flock, and our files never change once named.
inline Handle unlocked_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS), "HDF5 cannot start");
  check(H5Pset_file_locking(access, false, true), "HDF5 cannot start");
  return access;
}

}  // namespace lantern::hdf5
