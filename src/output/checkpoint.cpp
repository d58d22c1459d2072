#include "output/checkpoint.hpp"

#include <fcntl.h>

#include <algorithm>

#include "output/checksum.hpp"
#include "output/names.hpp"

namespace lantern {
namespace {

namespace fs = std::filesystem;
using hdf5::Handle;

std::uint64_t text_checksum(const std::string& text) { return checksum(std::as_bytes(std::span(text))); }

class Reader {
 public:
  explicit Reader(const fs::path& path)
      : path_(path), file_(check(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::unlocked_access())), "") {}

  Error damaged(const std::string& cause) const {
    const bool has_previous =
        path_.filename() == names::checkpoint && fs::exists(path_.parent_path() / names::previous_checkpoint);
    return input_error(fmt::format("{} is damaged ({}); {}", path_.string(), cause,
                                   has_previous
                                       ? "delete it, and --resume goes on from the checkpoint before it"
                                       : "start again with --overwrite"));
  }

  std::uint64_t integer(const std::string& object, const char* name) const {
    std::uint64_t value = 0;
    check(H5Aread(attribute(object, name), H5T_NATIVE_UINT64, &value));
    return value;
  }

  std::string text(const char* name) const {
    const Handle stored = attribute("/", name);
    const Handle type(check(H5Aget_type(stored)), "");
    std::string value(H5Tget_size(type), '\0');
    check(H5Aread(stored, type, value.data()));
    return value.substr(0, value.find('\0'));
  }

  void read(const Box& box, const OutputArray& array, std::span<double> values) const {
    if (values.empty()) return;
    std::vector<hsize_t> start, count;
    for (const Axis axis : array.axes) {
      start.push_back(box.begin[axis]);
      count.push_back(box.size(axis));
    }
    const int rank = static_cast<int>(count.size());
    const Handle dataset(check(H5Dopen2(file_, array.path.c_str(), H5P_DEFAULT)), "");
    const Handle stored(check(H5Dget_space(dataset)), "");
    if (H5Sget_simple_extent_ndims(stored) != rank) throw damaged(array.path + " has the wrong shape");
    const Handle wanted(check(H5Screate_simple(rank, count.data(), nullptr)), "");
    check(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    check(H5Dread(dataset, H5T_NATIVE_DOUBLE, wanted, stored, H5P_DEFAULT, values.data()));
  }

 private:
  hid_t check(hid_t result) const {
    if (result < 0) throw damaged(hdf5::last_cause());
    return result;
  }

  Handle attribute(const std::string& object, const char* name) const {
    return {check(H5Aopen_by_name(file_, object.c_str(), name, H5P_DEFAULT, H5P_DEFAULT)), ""};
  }

  hdf5::Lock lock_;
  fs::path path_;
  Handle file_;
};

}  // namespace

std::unique_ptr<SharedFile> start_checkpoint(const Share& share, const fs::path& folder, const Clock& clock,
                                             const std::vector<OutputArray>& state,
                                             const RestartRecord& record, std::vector<fs::path> depends_on) {
  const std::vector<Dataset> datasets = datasets_to_write(share, state);
  std::vector<std::uint64_t> sums(datasets.size());
  std::ranges::transform(datasets, sums.begin(), [](const Dataset& dataset) { return checksum(dataset); });
  share.world.sum(sums);

  const auto describe = [&](hid_t file) {
    const Attributes root(file, "/");
    const std::string text = to_json(record);
    root.stamp(clock);
    root.set_fixed("lantern_version", LANTERN_VERSION);
    root.set_fixed("record", text);
    root.set("record_checksum", text_checksum(text));
    root.set("checksum", checksum(std::as_bytes(std::span(sums))));
    for (std::size_t i = 0; i < datasets.size(); ++i)
      Attributes(file, datasets[i].path).set("checksum", sums[i]);
  };
  return std::make_unique<SharedFile>(
      share.world, folder / names::checkpoint, datasets,
      SharedFile::Options{describe, true, std::move(depends_on), folder / names::previous_checkpoint});
}

RestartRecord read_restart_record(const fs::path& path) {
  const Descriptor readable(path, O_RDONLY);  // or a lack of permission would pass for damage
  const Reader reader(path);
  if (const std::uint64_t version = reader.integer("/", "format_version"); version > format_version) {
    throw input_error(fmt::format("{} has format version {}; resume it with the newer Lantern that wrote it",
                                  path.string(), version));
  }
  const std::string text = reader.text("record");
  const std::optional<RestartRecord> record = parse_restart_record(text);
  if (!record || text_checksum(text) != reader.integer("/", "record_checksum")) {
    throw reader.damaged("its record fails the checksum");
  }
  return *record;
}

ArrayReader open_checkpoint(const Share& share, const fs::path& path,
                            const std::vector<OutputArray>& arrays) {
  std::shared_ptr<Reader> reader;
  // A node that ran the last job may still take the name for the checkpoint before.
  const auto open = [&] {
    reader = nullptr;
    reader = std::make_shared<Reader>(path);
    return fmt::format("{} {}", reader->integer("/", "record_checksum"), reader->integer("/", "checksum"));
  };
  std::string sums;
  share.world.on_root([&] { sums = open(); });
  sums = share.world.broadcast(sums);
  const auto is_same = [&] {
    try {
      return open() == sums;
    } catch (const Error&) {
      return false;  // not damage, since the first rank has read it
    }
  };
  share.world.together([&] { insist_on_same_file(path, is_same); });
  return [=](const std::string& name, std::span<double> values) {
    OutputArray array = *std::ranges::find(arrays, name, &OutputArray::path);
    array.values = values;
    std::uint64_t stored = 0;
    share.world.together([&] {
      stored = reader->integer(name, "checksum");
      reader->read(share.box(), array, values);
    });
    std::uint64_t sum = checksum(view_dataset(share.problem.grid, share.box(), array));
    share.world.sum(std::span(&sum, 1));
    if (sum != stored) throw reader->damaged(name + " fails its checksum");
  };
}

}  // namespace lantern
