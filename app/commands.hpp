// The commands, once their arguments are parsed. Each is collective.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "output/folder.hpp"
#include "parallel/binding.hpp"

namespace lantern {

struct Arguments {
  std::string case_file;
  std::vector<std::string> overrides;
  DeviceChoice device = DeviceChoice::automatic;

  // run
  std::string output;
  Reuse reuse = Reuse::refuse;
  bool dry_run = false;
  std::optional<double> walltime;  // seconds from launch
  Stopwatch launch;

  // check
  std::optional<int> ranks;
  bool faces = false;

  // bench
  std::string physics = "radiation";
  std::optional<Triple> cells;
  double seconds = 1;
  bool independent = false, json = false, print_case = false;
};

inline constexpr Triple cpu_bench_cells{64, 64, 64}, gpu_bench_cells{256, 256, 256};
/// The case file that `bench` and the timing tools run.
std::string bench_case(const std::string& physics, const Triple& cells);

Status run(const Arguments& arguments, const World& world);
Status check(const Arguments& arguments, const World& world);
Status bench(const Arguments& arguments, const World& world);

}  // namespace lantern
