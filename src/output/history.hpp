// history.csv, a row at a time.
#pragma once

#include "output/files.hpp"
#include "output/results.hpp"

namespace lantern {

class History {
 public:
  /// Keeps the first `rows` rows of what is there.
  History(const std::filesystem::path& path, std::int64_t rows);

  void add(const Clock& clock, const Totals& totals, const Readings& probes);

 private:
  Descriptor file_;
  std::int64_t length_ = 0;
};

}  // namespace lantern
