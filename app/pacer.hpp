// Keeps the ranks agreed on everything that depends on wall time or signals.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "commands.hpp"
#include "recorder.hpp"

namespace lantern {

/// Turns SIGUSR1, SIGTERM and SIGINT into a request to stop.
void catch_signals();

class Pacer {
 public:
  Pacer(const Arguments& arguments, const Share& share, Recorder& output);

  /// Collective, once after each batch of work: finishes files, and starts a checkpoint if one is due.
  /// Returns false if the run should stop.
  bool carry_on(std::int64_t steps_taken);

  /// How many steps take about 0.2 s.
  std::int64_t batch() const { return batch_; }
  const std::string& stop_reason() const { return stop_reason_; }
  /// Whether to print progress now: every 2 s at first and every minute at last, which keeps a log short.
  bool progress_due();

 private:
  bool out_of_time(double now, double last_batch_seconds) const;

  const Arguments& arguments_;
  Share share_;
  Recorder& output_;
  std::int64_t batch_ = 1;
  double started_, last_batch_, last_checkpoint_, last_progress_;  // seconds since launch
  double output_seconds_;                                          // at the end of the last batch
  std::string stop_reason_;
};

}  // namespace lantern
