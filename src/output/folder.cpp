#include "output/folder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <charconv>

#include "output/checkpoint.hpp"
#include "output/history.hpp"
#include "output/identity.hpp"
#include "output/names.hpp"
#include "output/slow_light.hpp"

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

bool is_partial(const std::string& name) { return final_name(name) != name; }

/// A file's place in the order of removal, if it is one of Lantern's.
std::optional<std::ptrdiff_t> removal_order(const std::string& name) {
  if (is_partial(name)) return removal_order(final_name(name));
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

}  // namespace

Folder::Folder(const Case& problem, const World& world, fs::path path, Reuse reuse)
    : problem_(problem), world_(world), path_(std::move(path)), reuse_(reuse) {
  world.on_root([&] { inspect(); });
  finished_ = world.any(finished_);
  checkpoint_ = world.broadcast(checkpoint_);
  if (!checkpoint_.empty()) record_ = parse_restart_record(world.broadcast(to_json(record_))).value();
}

void Folder::inspect() {
  if (fs::exists(path_) && !fs::is_directory(path_)) {
    throw input_error(path_.string() + " is not a folder; choose another place with --output");
  }
  if (fs::exists(path_ / names::lock)) lock();
  found_ = own_files(path_);
  record_.identity = identify(problem_);
  for (int number = 1; aside_.empty() || fs::exists(aside_); ++number)
    aside_ = path_ / names::superseded / std::to_string(number);
  if (std::ranges::all_of(found_, is_partial)) return;

  if (reuse_ == Reuse::refuse) {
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
  if (reuse_ == Reuse::resume) inspect_for_resume();
}

void Folder::inspect_for_resume() {
  last_job_ = parse_job_record(read_text(path_ / names::identity));
  last_job_finished_ = says_finished(read_text(path_ / names::summary));
  const Settings now = requests_of(problem_);
  if (last_job_) {
    require_same_case(problem_, record_.identity, last_job_->identity, !last_job_finished_);
    finished_ = last_job_finished_ && now == last_job_->requests;
    if (finished_) return;
  }
  const Settings before = last_job_ ? last_job_->requests : Settings();
  const auto refuse = [&](const char* cause) {
    return input_error(
        fmt::format("cannot resume: the run in {} has finished, {}{}\nIts results are untouched. Start a new "
                    "run with --output or --overwrite.",
                    path_.string(), cause, before.empty() ? "" : describe_changes(problem_, now, before)));
  };
  const auto same = [&](const char* key) { return Settings(now)[key] == Settings(before)[key]; };
  if (last_job_finished_ && !problem_.time.steady && same("time.end") && same("time.steps") &&
      !same("output.every"))
    throw refuse("and cannot go back for other snapshots");
  // The previous one stands alone if a job was killed between two renames, or the user removed a damaged one.
  for (const char* name : {names::checkpoint, names::previous_checkpoint}) {
    if (!fs::exists(path_ / name)) continue;
    checkpoint_ = path_ / name;
    RestartRecord stored = read_restart_record(checkpoint_);
    require_same_case(problem_, record_.identity, stored.identity, stopped_by_slow_light(stored.ledger));
    record_.series = std::move(stored.series);
    record_.ledger = std::move(stored.ledger);
    return;
  }
  if (last_job_finished_) throw refuse("and left no checkpoint to go on from");
  if (!last_job_) {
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

void Folder::clear_for_resume(bool repeats) {
  const auto aside = [&](const std::string& name) {
    fs::create_directories(aside_);
    return aside_ / name;
  };
  const std::size_t kept = record_.series.snapshot_times.size();
  for (const std::string& name : found_) {
    const fs::path file = path_ / name;
    const bool later = snapshot_index(name) >= kept;
    if (name == names::failure || (later && !repeats) || (name == names::summary && last_job_finished_)) {
      fs::rename(file, aside(name));
    } else if (last_job_finished_ && kept > 0 && name == names::snapshot(kept - 1)) {
      // It stays in the series, but is written again if the job takes no step.
      std::error_code no_links;
      fs::create_hard_link(file, aside(name), no_links);
      if (no_links) fs::copy_file(file, aside(name));
    } else if (name == names::summary || name == names::series || is_partial(name) ||
               (name == names::mesh && kept == 0)) {
      fs::remove(file);
    }
  }
  if (!repeats) History(path_ / names::history, aside_).drop_after(record_.series.history_step);
  if (last_job_ && fs::exists(aside_)) write_text(aside(names::identity), to_json(*last_job_));
}

void Folder::claim(const std::string& device) {
  world_.on_root([&] {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) throw system_error(fmt::format("cannot create {}: {}", path_.string(), error.message()));
    if (!lock_) lock();
    if (own_files(path_) != found_) throw input_error("another run has just written to " + path_.string());

    const auto step = static_cast<std::int64_t>(checkpoint_.empty() ? 0 : reading(record_.ledger, "step"));
    JobRecord job{record_.identity, requests_of(problem_), LANTERN_VERSION " on " + device, step};
    if (last_job_ || !checkpoint_.empty()) {
      const bool repeats = last_job_ && last_job_->requests == job.requests &&
                           last_job_->solver == job.solver && last_job_->since <= step;
      if (repeats) job.since = last_job_->since;
      clear_for_resume(repeats);
    } else {
      for (const std::string& name : found_) fs::remove(path_ / name);
    }
    write_text(path_ / names::identity, to_json(job));
  });
}

}  // namespace lantern
