// The one error path: everything that ends a run early is an Error, and carries its exit status.
#pragma once

#include <stdexcept>
#include <string>

namespace lantern {

enum class Status { finished = 0, bad_input = 2, numerics = 3, system = 4, interrupted = 75 };

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

inline Error input_error(const std::string& message) { return {Status::bad_input, message}; }
inline Error numerics_error(const std::string& message) { return {Status::numerics, message}; }
inline Error system_error(const std::string& message) { return {Status::system, message}; }

}  // namespace lantern
