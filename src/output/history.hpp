// history.csv, a row at a time.
#pragma once

#include "output/files.hpp"
#include "output/results.hpp"

namespace lantern {

class History {
 public:
  /// Keeps the whole rows that are there. Before it drops any, it copies the file into the folder `aside`.
  History(const std::filesystem::path& path, std::filesystem::path aside);

  void drop_after(std::int64_t step);
  /// Does nothing for a step that an earlier job has passed.
  void add(const Clock& clock, const Totals& totals, const Readings& probes);

 private:
  std::filesystem::path path_, aside_;
  Descriptor file_;
  std::string header_;
  std::int64_t length_ = 0, last_step_ = -1;
};

}  // namespace lantern
