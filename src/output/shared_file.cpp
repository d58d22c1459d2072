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

/// The mark lies this far past the end, so that reading it caches no page that holds data.
constexpr std::int64_t mark_gap = 1 << 16;

/// Enough to be worth another thread, or a request to the disk.
constexpr std::size_t lot_bytes = 1 << 26;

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
  Handle file(H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, access), failure);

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

SharedFile::SharedFile(const World& world, fs::path path, std::vector<Dataset> datasets, Options options)
    : world_(world), path_(std::move(path)), datasets_(std::move(datasets)), options_(std::move(options)) {
  std::vector<std::uint64_t> offsets(datasets_.size());
  world.on_root([&] {
    partial_path_ = partial_.emplace(path_).path();
    offsets = lay_out(partial_path_, datasets_, options_.describe);
    length_ = static_cast<std::int64_t>(fs::file_size(partial_path_));
    const std::string mark = partial_path_.filename();
    Descriptor file(partial_path_, O_WRONLY);
    file.write(length_ + mark_gap, std::as_bytes(std::span(mark)));
    file.close();
  });
  // The numbers are zero on the other ranks.
  world.sum(offsets);
  length_ = static_cast<std::int64_t>(world.sum(static_cast<double>(length_)));
  partial_path_ = path_.parent_path() / world.broadcast(partial_path_.filename());
  for (std::size_t i = 0; i < datasets_.size(); ++i) {
    for (const Piece& piece : datasets_[i].pieces) {
      tasks_.push_back(
          {&datasets_[i], piece, static_cast<std::int64_t>(offsets[i] + piece.first * sizeof(double))});
    }
  }
  writing_ = std::async(std::launch::async, &SharedFile::write_pieces, this);
}

std::unique_ptr<Descriptor> SharedFile::open_marked() const {
  std::unique_ptr<Descriptor> file;
  const std::string mark = partial_path_.filename();
  insist_on_same_file(partial_path_, [&] {
    file = std::make_unique<Descriptor>(partial_path_, O_RDWR);
    std::string found(mark.size(), '\0');
    file->read(length_ + mark_gap, std::as_writable_bytes(std::span(found)));
    return found == mark;
  });
  return file;
}

void SharedFile::each_task(const std::function<void(const Task&, std::span<const std::byte>)>& work) const {
  std::atomic<std::size_t> next = 0;
  const auto take_tasks = [&] {
    std::vector<double> generated;
    for (std::size_t i = next++; i < tasks_.size(); i = next++) {
      const Piece& piece = tasks_[i].piece;
      if (piece.values == nullptr) {
        generated.resize(piece.count);
        tasks_[i].dataset->generate(piece.first, generated);
      }
      work(tasks_[i], std::as_bytes(std::span(piece.values ? piece.values : generated.data(), piece.count)));
    }
  };
  std::size_t bytes = 0;
  for (const Task& task : tasks_) bytes += task.piece.count * sizeof(double);
  std::vector<std::future<void>> helpers(std::min<std::size_t>(bytes / lot_bytes, 3));
  for (auto& helper : helpers) helper = std::async(std::launch::async, take_tasks);
  take_tasks();
  for (auto& helper : helpers) helper.get();
}

double SharedFile::write_pieces() const {
  const Stopwatch watch;
  const std::unique_ptr<Descriptor> file = open_marked();
  // NFS writes a cached page back whole, over what another node has put in its other half. So nothing of the
  // file may be cached, and no rank reads its data until all have written.
  file->drop_cache();
  std::atomic<std::size_t> written = 0;
  each_task([&](const Task& task, std::span<const std::byte> bytes) {
    file->write(task.offset, bytes);
    const bool fills_lot = (written += bytes.size()) % lot_bytes < bytes.size();
    if (fills_lot && (options_.durable || options_.is_awaited)) file->start_sync();
  });
  if (options_.durable) file->sync();
  file->close();

  for (const fs::path& other : options_.depends_on) {
    // The user may have moved it away.
    if (fs::exists(other)) Descriptor(other, O_RDONLY).sync();
  }
  return watch.seconds();
}

void SharedFile::read_back() const {
  const std::unique_ptr<Descriptor> file = open_marked();
  each_task([&](const Task& task, std::span<const std::byte> wanted) {
    std::vector<std::byte> found(wanted.size());
    if (file->read(task.offset, found) != found.size() ||
        std::memcmp(found.data(), wanted.data(), found.size()) != 0) {
      throw system_error(path_.string() +
                         " did not read back as it was written; the file system is at fault");
    }
  });
}

double SharedFile::finish() {
  double seconds = 0;
  world_.together([&] { seconds = writing_.get(); });
  if (options_.durable) world_.together([&] { read_back(); });
  world_.on_root([&] {
    const hdf5::Lock lock;
    fs::resize_file(partial_path_, length_);
    const Handle whole(H5Fopen(partial_path_.c_str(), H5F_ACC_RDONLY, hdf5::unlocked_access()),
                       "cannot read " + partial_path_.string());
    if (!options_.previous.empty() && fs::exists(path_)) fs::rename(path_, options_.previous);
    partial_->commit();
    if (options_.durable) Descriptor(path_.parent_path(), O_RDONLY).sync();
  });
  return seconds;
}

}  // namespace lantern
