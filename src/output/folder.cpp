#include "output/folder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <charconv>

#include "output/checkpoint.hpp"
#include "output/identity.hpp"
#include "output/names.hpp"

namespace lantern {
namespace {

namespace fs = std::filesystem;

/// In the order of removal: a job killed part-way must not leave what looks like a run to resume.
constexpr std::array fixed_names{names::summary,    names::previous_checkpoint,
                                 names::checkpoint, names::failure,
                                 names::series,     names::mesh,
                                 names::history,    names::identity};

std::optional<std::size_t> snapshot_index(const std::string& name) {
  std::size_t index = 0;
  std::from_chars(name.data() + name.find('_') + 1, name.data() + name.size(), index);
  return name == names::snapshot(index) ? std::optional(index) : std::nullopt;
}

/// A file's place in the order of removal, if it is one of Lantern's.
std::optional<std::ptrdiff_t> removal_order(const std::string& name) {
  if (name.ends_with(partial_suffix)) return removal_order(fs::path(name).stem());
  const auto* found = std::ranges::find(fixed_names, snapshot_index(name) ? names::series : name);
  return found == fixed_names.end() ? std::nullopt : std::optional(found - fixed_names.begin());
}

std::vector<std::string> own_files(const fs::path& folder) {
  std::vector<std::string> found;
  if (!fs::exists(folder)) return found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (removal_order(entry.path().filename())) found.push_back(entry.path().filename());
  }
  std::ranges::sort(found, {}, [](const std::string& name) { return std::pair(removal_order(name), name); });
  return found;
}

bool reaches_end(const Summary& summary, const TimeSettings& time) {
  if (time.steady) return summary.status == "steady";
  return summary.status == "finished" &&
         ((time.end && summary.clock.time >= *time.end) || (time.steps && summary.clock.step >= *time.steps));
}

}  // namespace

Folder::Folder(const Case& problem, const World& world, fs::path path, Reuse reuse)
    : problem_(problem), world_(world), path_(std::move(path)) {
  world.on_root([&] { inspect(reuse); });
  finished_ = world.any(finished_);
  checkpoint_ = world.broadcast(checkpoint_);
  if (!checkpoint_.empty()) record_ = parse_restart_record(world.broadcast(to_json(record_))).value();
}

void Folder::inspect(Reuse reuse) {
  if (fs::exists(path_) && !fs::is_directory(path_)) {
    throw input_error(path_.string() + " is not a folder; choose another place with --output");
  }
  if (fs::exists(path_ / names::lock)) lock();
  found_ = own_files(path_);
  record_.identity = identify(problem_);
  const auto is_partial = [](const std::string& name) { return name.ends_with(partial_suffix); };
  if (std::ranges::all_of(found_, is_partial)) return;

  if (reuse == Reuse::refuse) {
    throw input_error(
        path_.string() +
        " already holds results; continue them with --resume, replace them with --overwrite, or "
        "choose another folder with --output");
  }
  for (const std::string& name : found_) {
    for (const fs::path& input : problem_.inputs) {
      if (std::error_code missing; !fs::equivalent(input, path_ / name, missing)) continue;
      throw input_error(
          input.string() +
          " is an input of this case, and the run would replace it; copy it elsewhere, or choose "
          "another folder with --output");
    }
  }
  if (reuse == Reuse::resume) inspect_for_resume();
}

void Folder::inspect_for_resume() {
  const auto text_of = [&](const char* name) {
    return fs::exists(path_ / name) ? read_text(path_ / name) : "";
  };
  const std::optional<Identity> before = parse_identity(text_of(names::identity));
  if (before) {
    require_same_case(problem_, record_.identity, *before);
    const std::optional<Summary> summary = parse_summary(text_of(names::summary));
    finished_ = summary && reaches_end(*summary, problem_.time);
    if (finished_) return;
  }
  // The previous one stands alone if a job was killed between two renames, or the user removed a damaged one.
  for (const char* name : {names::checkpoint, names::previous_checkpoint}) {
    if (!fs::exists(path_ / name)) continue;
    checkpoint_ = path_ / name;
    RestartRecord stored = read_restart_record(checkpoint_);
    require_same_case(problem_, record_.identity, stored.identity);
    record_.series = std::move(stored.series);
    record_.ledger = std::move(stored.ledger);
    return;
  }
  if (!before) {
    throw input_error(
        fmt::format("cannot resume: {} holds results, but no checkpoint and no {} to say of which case; "
                    "use --overwrite or another --output",
                    path_.string(), names::identity));
  }
}

// The file is never removed: two runs could then each lock a file of that name.
void Folder::lock() {
  if (!lock_.emplace(path_ / names::lock, O_RDWR | O_CREAT).try_lock()) {
    throw input_error(path_.string() +
                      " is in use by another run; wait for it, or choose another folder with --output");
  }
}

void Folder::claim() {
  world_.on_root([&] {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) throw system_error(fmt::format("cannot create {}: {}", path_.string(), error.message()));
    if (!lock_) lock();
    if (own_files(path_) != found_) throw input_error("another run has just written to " + path_.string());

    for (const std::string& name : found_) {
      const bool after_checkpoint = name == names::summary || name == names::failure ||
                                    name == names::series || name.ends_with(partial_suffix) ||
                                    snapshot_index(name) >= record_.series.snapshot_times.size();
      if (checkpoint_.empty() || after_checkpoint) fs::remove(path_ / name);
    }
    write_text(path_ / names::identity, to_json(record_.identity));
  });
}

}  // namespace lantern
