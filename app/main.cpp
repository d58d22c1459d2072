#include <malloc.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "commands.hpp"
#include "input/hdf5.hpp"
#include "input/text.hpp"
#include "pacer.hpp"
#include "parallel/mpi.hpp"
#include "parallel/process.hpp"

namespace lantern {
namespace {

/// The whole numbers between the separators; none if there is anything else.
std::vector<int> split_numbers(const std::string& text, char separator) {
  std::vector<int> numbers;
  for (const std::string& part : input::split(text, separator)) {
    if (part.empty() || part.size() > 9 || !std::ranges::all_of(part, input::is_digit)) return {};
    numbers.push_back(std::stoi(part));
  }
  return numbers;
}

double parse_walltime(const std::string& text) {
  const std::size_t dash = text.find('-');
  const std::vector<int> days = split_numbers(dash == std::string::npos ? "0" : text.substr(0, dash), ':');
  const std::vector<int> clock = split_numbers(text.substr(dash + 1), ':');
  if (days.size() != 1 || clock.size() != 3 || clock[1] > 59 || clock[2] > 59) {
    throw CLI::ValidationError("--walltime",
                               "'" + text + "' is not HH:MM:SS or D-HH:MM:SS, such as 12:00:00");
  }
  return ((days[0] * 24.0 + clock[0]) * 60 + clock[1]) * 60 + clock[2];
}

Triple parse_cells(const std::string& text) {
  std::vector<int> cells = split_numbers(text, 'x');
  if (cells.size() == 1) cells = {cells[0], cells[0], cells[0]};
  if (cells.size() != 3 || std::ranges::min(cells) < 1) {
    throw CLI::ValidationError("--cells",
                               "'" + text + "' is not N or NRxNZxNTHETA, such as 128 or 96x256x64");
  }
  return {cells[0], cells[1], cells[2]};
}

void define_commands(CLI::App& app, Arguments& arguments) {
  using Text = const std::string&;
  CLI::App* run = app.add_subcommand("run", "Solve a case");
  CLI::App* check = app.add_subcommand("check", "Validate a case and print its plan; writes nothing");
  CLI::App* bench = app.add_subcommand("bench", "Time the solver on a built-in case");
  app.add_subcommand("keys", "Print every key of a case file, with its meaning and default");
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", "lantern " LANTERN_VERSION);

  for (CLI::App* command : {run, check}) {
    command->add_option("case", arguments.case_file, "The case file")->required()->type_name("CASE.yaml");
  }
  for (CLI::App* command : {run, check, bench}) {
    // One value at a time: as a vector option, KEY=[1, 2] would be open to splitting.
    command->add_option("--set", "Set a key, such as grid.r.cells=128; may be repeated")
        ->type_name("KEY=VALUE")
        ->take_all()
        ->each([&](Text setting) { arguments.overrides.push_back(setting); });
  }
  for (CLI::App* command : {run, bench}) {
    const auto choose = [&](Text name) {
      if (name != "auto") arguments.device = name == "cuda" ? DeviceChoice::cuda : DeviceChoice::cpu;
    };
    command
        ->add_option_function<std::string>("--device", choose, "auto takes the CPU only if there is no GPU")
        ->check(CLI::IsMember({"auto", "cuda", "cpu"}));
  }

  run->add_option("--output", arguments.output, "Folder for the results; default results/<case name>")
      ->type_name("DIR");
  CLI::Option* resume = run->add_flag_callback(
      "--resume", [&] { arguments.reuse = Reuse::resume; },
      "Go on from the checkpoint, or start if there is none");
  run->add_flag_callback(
         "--overwrite", [&] { arguments.reuse = Reuse::overwrite; },
         "Remove Lantern's files from the folder first")
      ->excludes(resume);
  run->add_flag("--dry-run", arguments.dry_run,
                "Change nothing; status 0 if --resume has nothing to do, else 75")
      ->needs(resume);
  run->add_option_function<std::string>(
         "--walltime", [&](Text text) { arguments.walltime = parse_walltime(text); },
         "Stop with a checkpoint, and status 75, within this time")
      ->type_name("[D-]HH:MM:SS");

  check->add_option("--ranks", arguments.ranks, "Plan for this many ranks")->check(CLI::Range(1, 1 << 20));
  check->add_flag("--faces", arguments.faces, "Read only the grid, and print its faces as JSON");

  bench->add_option("--physics", arguments.physics, "Default radiation")
      ->check(CLI::IsMember({"radiation", "gas", "coupled", "transport"}));
  bench
      ->add_option_function<std::string>(
          "--cells", [&](Text text) { arguments.cells = parse_cells(text); },
          "Default 256 on a GPU, 64 on a CPU")
      ->type_name("N|NRxNZxNTHETA");
  bench->add_option("--seconds", arguments.seconds, "How long to time; default 1")
      ->check(CLI::Range(0.0, 3600.0));
  bench->add_flag("--independent", arguments.independent, "Every rank solves the whole grid by itself");
  bench->add_flag("--json", arguments.json, "Print one JSON object");
  bench->add_flag("--print-case", arguments.print_case, "Print the built-in case file, and time nothing")
      ->excludes("--set");
}

Status dispatch(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Radiation hydrodynamics in a cylinder. Runs with or without mpirun.", "lantern");
  define_commands(app, arguments);
  std::string misuse;  // reported once MPI runs, so that one rank speaks for all
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command (run, check, bench or keys)");
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::finished;
  } catch (const CLI::ParseError& error) {
    misuse = error.what() + std::string("; see lantern --help");
  }
  if (misuse.empty() && (app.got_subcommand("keys") || arguments.print_case)) {
    const Triple cells = arguments.cells.value_or(cpu_bench_cells);
    std::fputs((arguments.print_case ? bench_case(arguments.physics, cells) : key_reference()).c_str(),
               stdout);
    return Status::finished;
  }

  if (app.got_subcommand("run")) catch_signals();
  if (misuse.empty() && !app.got_subcommand("check") && !arguments.dry_run)
    select_gpu_early(arguments.device);
  // Sampling makes and drops arrays of a few MiB. Given back each time, their pages would cost a third of it.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  hdf5::start();
  const MpiSession mpi;
  const World world({MPI_COMM_WORLD});
  try {
    if (!misuse.empty()) throw input_error(misuse);
    share_cores(world);
    if (app.got_subcommand("run")) return run(arguments, world);
    return app.got_subcommand("check") ? check(arguments, world) : bench(arguments, world);
  } catch (const std::exception&) {
    return world.fail(current_error());
  }
}

}  // namespace
}  // namespace lantern

int main(int argc, char** argv) { return static_cast<int>(lantern::dispatch(argc, argv)); }
