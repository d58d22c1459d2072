#include "report.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace lantern {
namespace {

std::string walls_text(const std::vector<WallReport>& walls, bool by_transport) {
  if (walls.empty()) return "";
  const bool traced = walls.front().traced.has_value() && !by_transport;
  constexpr const char* load = "{:>14.6g}{:>14.6g}";
  std::string text =
      traced         ? "Light leaving   by transport                    by the moments      closure error\n"
      : by_transport ? "Light leaving\n"
                     : "Light leaving, by the moments\n";
  const std::string columns = fmt::format("{:>14}{:>14}", "peak, W/m^2", "power, W");
  text += "         " + columns + (traced ? columns + "   of the peak" : "") + '\n';
  for (const WallReport& wall : walls) {
    text += fmt::format("  {:<7}", wall.side);
    if (traced) text += fmt::format(load, wall.traced->peak_flux, wall.traced->power);
    text += fmt::format(load, wall.moments.peak_flux, wall.moments.power);
    text += traced ? fmt::format("{:>13.1f}%\n", 100 * wall.closure_error) : "\n";
  }
  return text;
}

}  // namespace

void say(const World& world, const std::string& text) {
  if (!world.is_root()) return;
  std::fputs(text.c_str(), stdout);
  if (!text.ends_with('\n')) std::fputc('\n', stdout);
  std::fflush(stdout);
}

std::string bytes_text(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB", "TB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.3g} PB", bytes);
}

std::string duration_text(double seconds) {
  if (seconds < 120) return fmt::format("{:.1f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.1f} min", seconds / 60);
  return seconds < 172800 ? fmt::format("{:.1f} h", seconds / 3600)
                          : fmt::format("{:.1f} days", seconds / 86400);
}

std::string count_text(std::int64_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string grid_text(const Triple& cells) {
  return fmt::format("{} x {} x {} cells (r, z, theta)", cells[axis_r], cells[axis_z], cells[axis_theta]);
}

std::string split_text(const Decomposition& split) {
  const Triple& ranks = split.ranks();
  return fmt::format("{} as {} x {} x {}", count_text(split.rank_count(), "rank"), ranks[axis_r],
                     ranks[axis_z], ranks[axis_theta]);
}

std::string step_text(const Clock& clock) {
  const std::string text = fmt::format("{:.6g} s", clock.step_size);
  return clock.substeps > 1 ? fmt::format("{}, with {} radiation steps in each", text, clock.substeps) : text;
}

std::string performance_text(const Performance& performance) {
  std::string text = fmt::format("Speed: {:.5g} M cell-steps/s, in {:.0f} B per cell\n",
                                 performance.cell_steps_per_second / 1e6, performance.bytes_per_cell);
  text += fmt::format("{:<18}{:>10}{:>10}{:>10}\n", "Seconds per rank", "least", "mean", "most");
  for (const Timing& timing : performance.timings) {
    text += fmt::format("  {:<16}{:>10.3f}{:>10.3f}{:>10.3f}\n", timing.name, timing.min, timing.mean,
                        timing.max);
  }
  return text;
}

std::string results_text(const Summary& summary, const Problem& problem) {
  const bool has_radiation = problem.radiation.has_value();
  std::string text =
      walls_text(summary.walls, has_radiation && problem.radiation->closure == Closure::transport);
  for (const auto& [name, flux] : summary.radiometers)
    text += fmt::format("Radiometer {}: {:.6g} W/m^2\n", name, flux);
  const Totals& totals = summary.totals.value();
  for (const auto& [name, power] : totals.solids) text += fmt::format("Solid {}: {:.6g} W\n", name, power);
  if (has_radiation) text += fmt::format("Radiated power: {:.6g} W\n", totals.radiated_power);
  if (summary.emission_out_of_range > 0) {
    text += fmt::format("Emission or absorption by gas outside its opacity model's range: {:.3g}%\n",
                        100 * summary.emission_out_of_range);
  }
  if (const auto& solve = summary.transport; solve && solve->sweeps > 0) {
    text += fmt::format(
        "Transport: {} in {} x {} directions (polar, azimuth), with an angular error of about {:.2g}%\n",
        count_text(solve->sweeps, "sweep"), solve->directions.polar, solve->directions.azimuth,
        100 * solve->angular_error);
  }
  if (summary.steady) {
    text += fmt::format("Imbalance: {:.2g} after {}\n", summary.steady->imbalance,
                        count_text(summary.steady->evaluations, "residual evaluation"));
  } else {
    text += fmt::format("Energy error: {:.2g}\n", totals.energy_error);
  }
  text += "Counters:";
  for (const auto& [name, count] : totals.counters) text += fmt::format(" {} {:.0f},", name, count);
  text.back() = '\n';
  return text;
}

}  // namespace lantern
