#include "output/records.hpp"

#include <bit>
#include <nlohmann/json.hpp>

namespace lantern {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <class Reader>
auto parse(const std::string& text, Reader read) -> std::optional<decltype(read(Json()))> {
  try {
    return read(Json::parse(text));
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

Json identity_json(const Identity& identity) {
  return {{"settings", identity.settings}, {"inputs", identity.inputs}};
}

Identity read_identity(const Json& json) {
  Identity identity;
  json.at("settings").get_to(identity.settings);
  json.at("inputs").get_to(identity.inputs);
  return identity;
}

Json by_axis(const Triple& values) {
  return {{"r", values[axis_r]}, {"z", values[axis_z]}, {"theta", values[axis_theta]}};
}

void add_performance(Json& json, const Clock& clock, const Performance& performance) {
  json["steps"] = clock.step;
  json["step_size"] = clock.step_size;
  json["substeps"] = clock.substeps;
  json["device"] = performance.device;
  json["hardware"] = performance.hardware;
  json["ranks"] = performance.split[0] * performance.split[1] * performance.split[2];
  json["gpus"] = performance.gpus;
  json["split"] = by_axis(performance.split);
  json["grid"] = by_axis(performance.cells);
  json["cells"] = Box{{}, performance.cells}.cells();
  json["cell_steps_per_second"] = performance.cell_steps_per_second;
  if (performance.directions > 0)
    json["cell_directions_per_second"] = performance.directions * performance.cell_steps_per_second;
  json["bytes_per_cell"] = performance.bytes_per_cell;
  for (const Timing& timing : performance.timings) {
    json["timings"][timing.name] = {{"min", timing.min}, {"mean", timing.mean}, {"max", timing.max}};
  }
  json["lantern_version"] = LANTERN_VERSION;
}

Json wall_json(const WallReport& wall) {
  Json json;
  if (wall.traced) {
    json["traced_power"] = wall.traced->power;
    json["traced_peak_flux"] = wall.traced->peak_flux;
    json["closure_error"] = wall.closure_error;
  }
  json["power"] = wall.moments.power;
  json["peak_flux"] = wall.moments.peak_flux;
  return json;
}

}  // namespace

std::string to_json(const JobRecord& job) {
  Json json = identity_json(job.identity);
  json["requests"] = job.requests;
  json["solver"] = job.solver;
  json["since"] = job.since;
  return dump(json, 2) + '\n';
}

std::string to_json(const RestartRecord& record) {
  Json json = identity_json(record.identity);
  json["snapshot_times"] = record.series.snapshot_times;
  json["fields"] = record.series.fields;
  json["history_rows"] = record.series.history_rows;
  json["history_step"] = record.series.history_step;
  // As bits, since JSON has no infinity.
  for (const auto& [name, value] : record.ledger) json["ledger"][name] = std::bit_cast<std::uint64_t>(value);
  return dump(json, -1);
}

std::string to_json(const Summary& summary) {
  Json json{{"case", summary.name}, {"status", summary.status}};
  if (!summary.message.empty()) json["message"] = summary.message;
  for (const WallReport& wall : summary.walls) json["walls"][wall.side] = wall_json(wall);
  for (const auto& [name, flux] : summary.radiometers) json["radiometers"][name] = flux;
  if (summary.totals) {
    json["radiated_power"] = summary.totals->radiated_power;
    for (const auto& [name, power] : summary.totals->solids) json["solids"][name]["power"] = power;
    json["energy_error"] = summary.totals->energy_error;
    json["emission_out_of_range"] = summary.emission_out_of_range;
    for (const auto& [name, count] : summary.totals->counters)
      json["counters"][name] = static_cast<std::int64_t>(count);
  }
  if (summary.steady) {
    json["evaluations"] = summary.steady->evaluations;
    json["imbalance"] = summary.steady->imbalance;
  }
  if (summary.transport) {
    const DirectionCount& directions = summary.transport->directions;
    json["directions"] = {{"polar", directions.polar}, {"azimuth", directions.azimuth}};
    json["sweeps"] = summary.transport->sweeps;
    json["angular_error"] = summary.transport->angular_error;
  }
  json["time"] = summary.clock.time;
  json["wall_seconds"] = summary.wall_seconds;
  add_performance(json, summary.clock, summary.performance);
  return dump(json, 2) + '\n';
}

std::string bench_json(const std::string& physics, const Clock& timed, const Performance& performance) {
  Json json{{"physics", physics}};
  add_performance(json, timed, performance);
  return dump(json, -1) + '\n';
}

// Version 0.1 wrote the identity alone.
std::optional<JobRecord> parse_job_record(const std::string& text) {
  return parse(text, [](const Json& json) {
    return JobRecord{read_identity(json), json.value("requests", Settings()), json.value("solver", ""),
                     json.value("since", std::int64_t{0})};
  });
}

std::optional<RestartRecord> parse_restart_record(const std::string& text) {
  return parse(text, [](const Json& json) {
    RestartRecord record{read_identity(json), {}, {}};
    json.at("snapshot_times").get_to(record.series.snapshot_times);
    json.at("fields").get_to(record.series.fields);
    json.at("history_rows").get_to(record.series.history_rows);
    json.at("history_step").get_to(record.series.history_step);
    for (const auto& entry : json.at("ledger").items()) {
      record.ledger.emplace_back(entry.key(), std::bit_cast<double>(entry.value().get<std::uint64_t>()));
    }
    return record;
  });
}

bool says_finished(const std::string& summary) {
  const auto status = parse(summary, [](const Json& json) { return json.at("status").get<std::string>(); });
  return status == "finished" || status == "steady";
}

std::string valid_text(const std::string& text) { return Json::parse(dump(text, -1)).get<std::string>(); }

}  // namespace lantern
