#include "problem/problem.hpp"

namespace lantern {

std::string Problem::locate(const std::string& key) const {
  // A key that was left out is placed at the nearest section that was not.
  for (std::string part = key;; part.resize(part.find('.') == std::string::npos ? 0 : part.rfind('.'))) {
    if (const auto found = origins.find(part); found != origins.end()) return found->second + ": " + key;
    if (part.empty()) return key;
  }
}

}  // namespace lantern
