#include "output/shared_file.hpp"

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
std::vector<std::uint64_t> lay_out(const fs::path& path, const std::vector<Dataset>& datasets,
                                   const std::function<void(hid_t)>& describe) {
  const hdf5::Lock lock;
  const std::string failure = "cannot write " + path.string();
  const Handle access = hdf5::unlocked_access();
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

  std::vector<std::uint64_t> offsets;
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

std::span<const std::byte> SharedFile::Task::bytes(std::vector<double>& scratch) const {
  if (piece.values != nullptr) return std::as_bytes(std::span(piece.values, piece.count));
  scratch.resize(piece.count);
  dataset->generate(piece.first, scratch);
  return std::as_bytes(std::span(scratch));
}

SharedFile::SharedFile(const World& world, fs::path path, std::vector<Dataset> datasets, Options options)
    : world_(world), path_(std::move(path)), datasets_(std::move(datasets)), options_(std::move(options)) {
  std::vector<std::uint64_t> offsets(datasets_.size());
  world.on_root([&] { offsets = lay_out(partial_.emplace(path_).path(), datasets_, options_.describe); });
  world.sum(offsets);  // they are zero on the other ranks
  for (std::size_t i = 0; i < datasets_.size(); ++i) {
    for (const Piece& piece : datasets_[i].pieces) {
      tasks_.push_back(
          {&datasets_[i], piece, static_cast<std::int64_t>(offsets[i] + piece.first * sizeof(double))});
    }
  }
  writing_ = std::async(std::launch::async, &SharedFile::write_pieces, this);
}

double SharedFile::write_pieces() const {
  const Stopwatch watch;
  // NFS writes a cached page back whole, over what another node has put in its other half. So nothing of the
  // file may be cached, and no rank reads it until all have written.
  Descriptor(partial_path(path_), O_WRONLY).drop_cache();
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    Descriptor file(partial_path(path_), O_WRONLY);
    std::vector<double> scratch;
    for (std::size_t i = next++; i < tasks_.size(); i = next++)
      file.write(tasks_[i].offset, tasks_[i].bytes(scratch));
    if (options_.durable) file.sync();
    file.close();
  };
  // One more thread for each 64 MB, up to four in all.
  std::int64_t values = 0;
  for (const Task& task : tasks_) values += task.piece.count;
  std::vector<std::future<void>> helpers(std::min<std::int64_t>(values >> 23, 3));
  for (auto& helper : helpers) helper = std::async(std::launch::async, work);
  work();
  for (auto& helper : helpers) helper.get();

  for (const fs::path& other : options_.depends_on) {
    // The user may have moved it away.
    if (fs::exists(other)) Descriptor(other, O_RDONLY).sync();
  }
  return watch.seconds();
}

void SharedFile::read_back() const {
  const Descriptor file(partial_path(path_), O_RDONLY);
  std::vector<double> scratch;
  std::vector<std::byte> found;
  for (const Task& task : tasks_) {
    const std::span<const std::byte> wanted = task.bytes(scratch);
    found.resize(wanted.size());
    if (file.read(task.offset, found) != found.size() ||
        std::memcmp(found.data(), wanted.data(), found.size()) != 0) {
      throw system_error(path_.string() +
                         " did not read back as it was written; the file system is at fault");
    }
  }
}

double SharedFile::finish() {
  double seconds = 0;
  world_.together([&] { seconds = writing_.get(); });
  if (options_.durable) world_.together([&] { read_back(); });
  world_.on_root([&] {
    const hdf5::Lock lock;
    const fs::path written = partial_->path();
    const Handle whole(H5Fopen(written.c_str(), H5F_ACC_RDONLY, hdf5::unlocked_access()),
                       "cannot read " + written.string());
    if (!options_.previous.empty() && fs::exists(path_)) fs::rename(path_, options_.previous);
    partial_->commit();
    if (options_.durable) Descriptor(path_.parent_path(), O_RDONLY).sync();
  });
  return seconds;
}

}  // namespace lantern
