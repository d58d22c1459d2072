#include "io/shared_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/stopwatch.hpp"

namespace lantern {
namespace {

namespace fs = std::filesystem;
using hdf5::check;
using hdf5::Handle;

constexpr const char* refused = "HDF5 cannot describe an output file";

/// Makes the file at its full length, and returns where each dataset begins.
std::vector<std::int64_t> lay_out(const fs::path& path, const std::vector<Dataset>& datasets,
                                  const std::function<void(hid_t)>& describe) {
  const hdf5::Lock lock;
  const std::string failure = "cannot write " + path.string();
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), failure);
  // The format of HDF5 1.8 has checksums on its metadata. Without padding, nothing else is left unchecked.
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18), failure);
  check(H5Pset_meta_block_size(access, 0), failure);
  check(H5Pset_small_data_block_size(access, 0), failure);
  Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access), failure);

  const Handle links(H5Pcreate(H5P_LINK_CREATE), failure);
  check(H5Pset_create_intermediate_group(links, 1), failure);
  const Handle unfilled(H5Pcreate(H5P_DATASET_CREATE), failure);
  check(H5Pset_alloc_time(unfilled, H5D_ALLOC_TIME_EARLY), failure);
  check(H5Pset_fill_time(unfilled, H5D_FILL_TIME_NEVER), failure);

  std::vector<std::int64_t> offsets;
  for (const Dataset& dataset : datasets) {
    const std::vector<hsize_t> shape(dataset.shape.begin(), dataset.shape.end());
    const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr), failure);
    const Handle made(
        H5Dcreate2(file, dataset.path.c_str(), H5T_NATIVE_DOUBLE, space, links, unfilled, H5P_DEFAULT),
        failure);
    offsets.push_back(check(static_cast<std::int64_t>(H5Dget_offset(made)), failure));
  }
  if (describe) describe(file);
  check(H5Fclose(file.release()), failure);
  return offsets;
}

struct Task {
  const Dataset* dataset;
  Piece piece;
  std::int64_t offset;

  std::span<const std::byte> bytes(std::vector<double>& scratch) const {
    if (piece.values != nullptr) return std::as_bytes(std::span(piece.values, piece.count));
    scratch.resize(piece.count);
    dataset->generate(piece.first, scratch);
    return std::as_bytes(std::span(scratch));
  }
};

void read_back(const fs::path& path, const std::vector<Task>& tasks) {
  const Descriptor file(path, O_RDONLY);
  std::vector<double> scratch;
  std::vector<std::byte> found;
  for (const Task& task : tasks) {
    const std::span<const std::byte> wanted = task.bytes(scratch);
    found.resize(wanted.size());
    if (file.read(task.offset, found) != found.size() ||
        std::memcmp(found.data(), wanted.data(), found.size()) != 0) {
      throw system_error(path.string() +
                         " does not hold what was written to it; the file system is at fault");
    }
  }
}

}  // namespace

Attributes::Attributes(hid_t file, const std::string& path)
    : object_(H5Oopen(file, path.c_str(), H5P_DEFAULT), refused) {}

void Attributes::set(const char* name, hid_t type, const void* value) const {
  const Handle space(H5Screate(H5S_SCALAR), refused);
  const Handle attribute(H5Acreate2(object_, name, type, space, H5P_DEFAULT, H5P_DEFAULT), refused);
  check(H5Awrite(attribute, type, value), refused);
}

void Attributes::set(const char* name, const std::string& text) const {
  const Handle type(H5Tcopy(H5T_C_S1), refused);
  check(H5Tset_size(type, H5T_VARIABLE), refused);
  check(H5Tset_cset(type, H5T_CSET_UTF8), refused);
  const char* characters = text.c_str();
  set(name, type, static_cast<const void*>(&characters));
}

void Attributes::set_fixed(const char* name, const std::string& text) const {
  const Handle type(H5Tcopy(H5T_C_S1), refused);
  check(H5Tset_size(type, text.size() + 1), refused);
  set(name, type, text.c_str());
}

void Attributes::stamp(const Clock& clock) const {
  set("format_version", format_version);
  set("time", clock.time);
  set("step", clock.step);
}

SharedFile::SharedFile(const World& world, fs::path path, std::vector<Dataset> datasets, Options options)
    : world_(world), path_(std::move(path)), datasets_(std::move(datasets)), options_(std::move(options)) {
  std::vector<std::int64_t> offsets(datasets_.size());
  world.together([&] {
    if (world.is_root()) offsets = lay_out(partial_.emplace(path_).path(), datasets_, options_.describe);
  });
  const std::size_t length = offsets.size() * sizeof(std::int64_t);
  const std::string shared = world.broadcast({reinterpret_cast<const char*>(offsets.data()), length});
  std::memcpy(offsets.data(), shared.data(), length);
  writing_ = std::async(std::launch::async,
                        [this, offsets] { return write_pieces(path_.string() + partial_suffix, offsets); });
}

double SharedFile::write_pieces(const fs::path& path, const std::vector<std::int64_t>& offsets) const {
  const Stopwatch watch;
  std::vector<Task> tasks;
  std::int64_t values = 0;
  for (std::size_t i = 0; i < datasets_.size(); ++i) {
    for (const Piece& piece : datasets_[i].pieces) {
      tasks.push_back({&datasets_[i], piece, offsets[i] + piece.first * std::int64_t{sizeof(double)}});
      values += piece.count;
    }
  }

  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    // Write-only, or NFS would read pages that two nodes share and write them back whole.
    Descriptor file(path, O_WRONLY);
    std::vector<double> scratch;
    for (std::size_t i = next++; i < tasks.size(); i = next++)
      file.write(tasks[i].offset, tasks[i].bytes(scratch));
    if (options_.durable) file.sync();
    file.close();
  };
  // One thread copies about 1 GB/s into the page cache: take one more for each 64 MB, up to four in all.
  std::vector<std::future<void>> helpers(std::min<std::int64_t>(values >> 23, 3));
  for (auto& helper : helpers) helper = std::async(std::launch::async, work);
  work();
  for (auto& helper : helpers) helper.get();

  if (options_.durable) read_back(path, tasks);
  for (const fs::path& other : options_.depends_on) {
    // The user may have moved it away.
    if (fs::exists(other)) Descriptor(other, O_RDONLY).sync();
  }
  return watch.seconds();
}

double SharedFile::finish() {
  double seconds = 0;
  world_.together([&] { seconds = writing_.get(); });
  world_.together([&] {
    if (!partial_) return;
    const hdf5::Lock lock;
    const fs::path written = partial_->path();
    const Handle whole(H5Fopen(written.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT),
                       "cannot read " + written.string());
    if (!options_.previous.empty() && fs::exists(path_)) fs::rename(path_, options_.previous);
    partial_->commit();
    if (options_.durable) Descriptor(path_.parent_path(), O_RDONLY).sync();
  });
  return seconds;
}

}  // namespace lantern
