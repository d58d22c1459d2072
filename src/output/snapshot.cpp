#include "output/snapshot.hpp"

#include <hdf5_hl.h>

namespace lantern {
namespace {

constexpr const char* refused = "cannot write a snapshot's coordinates";

Attributes write_scale(hid_t file, const std::string& name, const std::vector<double>& values, Axis axis) {
  const hsize_t size = values.size();
  hdf5::check(H5LTmake_dataset_double(file, name.c_str(), 1, &size, values.data()), refused);
  Attributes scale(file, name);
  hdf5::check(H5DSset_scale(scale.object(), name.c_str()), refused);
  scale.set("units", axis == axis_theta ? "rad" : "m");
  return scale;
}

void describe(hid_t file, const Case& problem, const Clock& clock, const std::vector<OutputArray>& arrays) {
  const Attributes root(file, "/");
  root.stamp(clock);
  root.set("lantern_version", LANTERN_VERSION);
  root.set("config", problem.resolved);

  const Grid& grid = problem.grid;
  std::vector<Attributes> scales;
  for (const Axis axis : {axis_r, axis_z, axis_theta}) {
    scales.push_back(write_scale(file, axis_names[axis], grid.centres(axis, grid.box()), axis));
    write_scale(file, axis_names[axis] + std::string("_faces"), grid.faces[axis], axis);
  }
  for (const OutputArray& array : arrays) {
    const Attributes field(file, array.path);
    field.set("units", array.units);
    for (unsigned i = 0; i < array.axes.size(); ++i) {
      hdf5::check(H5DSattach_scale(field.object(), scales[array.axes[i]].object(), i), refused);
    }
  }
}

}  // namespace

std::unique_ptr<SharedFile> start_snapshot(const Share& share, const std::filesystem::path& path,
                                           const Clock& clock, const std::vector<OutputArray>& arrays) {
  SharedFile::Options options{.describe = [&](hid_t file) { describe(file, share.problem, clock, arrays); },
                              .is_awaited = share.problem.output.checkpoints};
  return std::make_unique<SharedFile>(share.world, path, datasets_to_write(share, arrays),
                                      std::move(options));
}

}  // namespace lantern
