#include "recorder.hpp"

#include <algorithm>
#include <utility>

#include "base/stopwatch.hpp"
#include "output/checkpoint.hpp"
#include "output/names.hpp"
#include "output/snapshot.hpp"
#include "output/xdmf.hpp"

namespace lantern {

Recorder::Recorder(const Share& share, const Folder& folder, Simulation& simulation, Device& device)
    : share_(share),
      folder_(folder.path()),
      simulation_(simulation),
      device_(device),
      record_(folder.record()) {
  share_.world.on_root([&] {
    history_.emplace(folder_ / names::history, folder.aside());
    has_mesh_ = std::filesystem::exists(folder_ / names::mesh);
  });
  has_mesh_ = share.world.any(has_mesh_);
  flush();
}

void Recorder::history_row() {
  Series& series = record_.series;
  if (series.history_step == simulation_.clock().step) return;
  const Totals totals = simulation_.totals();
  const Readings probes = simulation_.probes();
  const Timed timed(seconds_);
  const ProfilerRange range(device_, "history");
  share_.world.on_root([&] { history_->add(simulation_.clock(), totals, probes); });
  series.history_step = simulation_.clock().step;
  ++series.history_rows;
}

void Recorder::snapshot() {
  if (share_.problem.output.snapshots) add_snapshot();
}

std::vector<OutputArray> Recorder::last_snapshot() {
  settle();
  const OutputSettings& settings = share_.problem.output;
  if (!settings.snapshots) return settings.rays > 0 ? simulation_.capture() : std::vector<OutputArray>();
  std::vector<double>& times = record_.series.snapshot_times;
  if (times.size() > 1 && times.back() == simulation_.clock().time) times.pop_back();
  return add_snapshot();
}

std::vector<OutputArray> Recorder::add_snapshot() {
  settle();
  const Timed timed(seconds_);
  const ProfilerRange range(device_, "snapshot");
  std::vector<OutputArray> arrays = simulation_.capture();
  if (!std::exchange(has_mesh_, true)) {
    unsynced_.push_back(folder_ / names::mesh);
    writing_.push_back(std::make_unique<SharedFile>(
        share_.world, unsynced_.back(), mesh_datasets(share_.problem.grid, share_.world),
        SharedFile::Options{.is_awaited = share_.problem.output.checkpoints}));
  }
  Series& series = record_.series;
  unsynced_.push_back(folder_ / names::snapshot(series.snapshot_times.size()));
  writing_.push_back(start_snapshot(share_, unsynced_.back(), simulation_.clock(), arrays));
  series.snapshot_times.push_back(simulation_.clock().time);
  series.fields.clear();
  for (const OutputArray& array : arrays) {
    if (array.axes.size() == 3) series.fields.push_back(array.path);
  }
  return arrays;
}

void Recorder::checkpoint() {
  settle();
  const Timed timed(seconds_);
  const ProfilerRange range(device_, "checkpoint");
  record_.ledger = simulation_.ledger();
  if (share_.world.is_root()) unsynced_.push_back(folder_ / names::history);
  writing_.push_back(start_checkpoint(share_, folder_, simulation_.clock(), simulation_.capture_state(),
                                      record_, std::exchange(unsynced_, {})));
}

void Recorder::failure() {
  flush();
  writing_.push_back(
      start_snapshot(share_, folder_ / names::failure, simulation_.clock(), simulation_.capture()));
  settle();
}

bool Recorder::busy() const {
  return std::ranges::any_of(writing_, [](const auto& file) { return file->busy(); });
}

void Recorder::settle() {
  if (writing_.empty()) return;
  const Timed timed(seconds_);
  const ProfilerRange range(device_, "finish files");
  for (const auto& file : std::exchange(writing_, {}))
    longest_write_ = std::max(longest_write_, file->finish());
  // The list is rewritten whole, so a long series waits until it has grown by 2%.
  if (record_.series.snapshot_times.size() > listed_ + listed_ / 50) list_snapshots();
}

void Recorder::flush() {
  settle();
  if (record_.series.snapshot_times.size() > listed_) list_snapshots();
}

void Recorder::list_snapshots() {
  const Series& series = record_.series;
  share_.world.on_root(
      [&] { write_series(folder_, share_.problem.grid, series.fields, series.snapshot_times); });
  listed_ = series.snapshot_times.size();
}

}  // namespace lantern
