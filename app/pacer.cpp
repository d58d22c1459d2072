#include "pacer.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>

#include "sizing.hpp"

namespace lantern {
namespace {

constexpr double batch_seconds = 0.2;

std::atomic<int> caught_signal = 0;

}  // namespace

void catch_signals() {
  for (const int number : {SIGUSR1, SIGTERM, SIGINT}) {
    struct sigaction action {};
    action.sa_handler = [](int caught) { caught_signal = caught; };
    // A second Ctrl-C ends the run at once.
    action.sa_flags = static_cast<int>(number == SIGINT ? SA_RESTART | SA_RESETHAND : SA_RESTART);
    sigaction(number, &action, nullptr);
  }
  // A file size limit becomes an error like a full disk, and a closed log does not end the run.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
}

Pacer::Pacer(const Arguments& arguments, const Share& share, Recorder& output)
    : arguments_(arguments),
      share_(share),
      output_(output),
      started_(share.world.max(arguments.launch.seconds())),
      last_batch_(arguments.launch.seconds()),
      last_checkpoint_(started_),
      last_progress_(started_),
      output_seconds_(output.seconds()) {}

// Leaves time for one more batch, the file being written, the checkpoint, and what the job did before launch.
bool Pacer::out_of_time(double now, double last_batch_seconds) const {
  if (!arguments_.walltime) return false;
  constexpr double slow_disk = 100e6;  // bytes a second for each rank
  const double state_bytes = state_bytes_per_cell(share_.problem) * static_cast<double>(share_.box().cells());
  const double writing = 2 * std::max(output_.longest_write(), state_bytes / slow_disk);
  const double spare = std::min(0.05 * *arguments_.walltime, 60.0);
  return now + 2 * std::max(last_batch_seconds, batch_seconds) + writing + spare >= *arguments_.walltime;
}

bool Pacer::carry_on(std::int64_t steps_taken) {
  const double mine = arguments_.launch.seconds();
  const double worked = mine - last_batch_ - (output_.seconds() - output_seconds_);
  last_batch_ = mine;
  output_seconds_ = output_.seconds();
  std::array<double, 5> votes{mine, worked, static_cast<double>(caught_signal),
                              out_of_time(mine, worked) ? 1.0 : 0.0, output_.busy() ? 1.0 : 0.0};
  share_.world.max(votes);
  const auto [now, seconds, signal, late, writing] = votes;

  const double fitting = batch_seconds * static_cast<double>(steps_taken) / std::max(seconds, 1e-9);
  batch_ = static_cast<std::int64_t>(std::clamp(fitting, 1.0, 8.0 * static_cast<double>(batch_)));

  if (late > 0) stop_reason_ = "--walltime";
  if (signal > 0) stop_reason_ = signal == SIGUSR1 ? "SIGUSR1" : signal == SIGTERM ? "SIGTERM" : "SIGINT";
  if (!stop_reason_.empty()) return false;

  if (writing == 0) output_.settle();
  const OutputSettings& settings = share_.problem.output;
  if (settings.checkpoints && now - last_checkpoint_ >= 60 * settings.checkpoint_minutes) {
    output_.checkpoint();
    last_checkpoint_ = now;
  }
  return true;
}

bool Pacer::progress_due() {
  const double now = arguments_.launch.seconds();
  if (now - last_progress_ < std::clamp((now - started_) / 5, 2.0, 60.0)) return false;
  last_progress_ = now;
  return true;
}

}  // namespace lantern
