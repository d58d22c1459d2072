// What a run notes down about itself, and its JSON form.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "input/case.hpp"
#include "output/results.hpp"
#include "parallel/world.hpp"

namespace lantern {

using Settings = std::map<std::string, std::string>;

/// What must not change between the jobs of one run.
struct Identity {
  Settings settings;
  std::vector<std::string> inputs;  // the size and checksum of each data file
};

/// What identity.json holds: the run's identity, and what else decided the files of its latest job.
struct JobRecord {
  Identity identity;
  Settings requests;       // the end and the output, which may change between jobs
  std::string solver;      // the version and the kind of device, which may change the last bits
  std::int64_t since = 0;  // the step from which both have been as they are
};

/// How far the output has got.
struct Series {
  std::vector<double> snapshot_times;
  std::vector<std::string> fields;
  std::int64_t history_rows = 0, history_step = -1;
};

/// All of a checkpoint but its arrays.
struct RestartRecord {
  Identity identity;
  Series series;
  Readings ledger;
};

struct Timing {
  std::string name;
  double min = 0, mean = 0, max = 0;  // seconds, over the ranks
};

/// What `run` and `bench` both measure.
struct Performance {
  std::string device, hardware;  // "cuda" or "cpu", and the first rank's model
  int gpus = 0;                  // fewer than the ranks if some share a card
  Triple cells{}, split{};
  double cell_steps_per_second = 0, bytes_per_cell = 0;
  std::vector<Timing> timings{};
  double directions = 0;  // in a step, if that is a sweep
};

/// Light leaving through one side, in W and W/m^2.
struct WallLoad {
  double power = 0, peak_flux = 0;  // the peak is the value farthest from zero
};

struct WallReport {
  std::string side;
  WallLoad moments;
  std::optional<WallLoad> traced;
  double closure_error = 0;  // the largest difference between the two fluxes, over the traced peak
};

struct Summary {
  std::string name, status, message;
  Clock clock;
  double wall_seconds = 0;
  Performance performance;
  std::optional<Totals> totals;
  double emission_out_of_range = 0;
  std::optional<SteadyProgress> steady;
  std::optional<SteadyProgress> transport;  // the same solve, or the one behind `traced_flux`
  std::vector<WallReport> walls;
  Readings radiometers;
};

std::string to_json(const JobRecord& job);
std::string to_json(const RestartRecord& record);
std::string to_json(const Summary& summary);
std::string bench_json(const std::string& physics, const Clock& timed, const Performance& performance);

/// These give nothing for text that is not what `to_json` writes.
std::optional<JobRecord> parse_job_record(const std::string& text);
std::optional<RestartRecord> parse_restart_record(const std::string& text);
/// Whether a summary tells of a run that reached its end.
bool says_finished(const std::string& summary);

/// Text as it is after a trip through JSON, which holds only valid UTF-8.
std::string valid_text(const std::string& text);

}  // namespace lantern
