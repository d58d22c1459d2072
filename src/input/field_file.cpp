#include "input/field_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "input/hdf5.hpp"
#include "input/limits.hpp"
#include "input/text.hpp"

namespace lantern {
namespace {

using hdf5::Handle;

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path)
      : name_(path.string()),
        file_(H5Fopen(name_.c_str(), H5F_ACC_RDONLY, hdf5::unlocked_access()),
              name_ + " cannot be opened; is it whole?", Status::bad_input) {}

  bool has(const std::string& dataset) const { return H5Lexists(file_, dataset.c_str(), H5P_DEFAULT) > 0; }

  Handle open(const std::string& dataset) const {
    if (!has(dataset)) {
      throw input_error(fmt::format("{} has no dataset {}; set `name` or `columns`: {}", name_,
                                    input::shown(dataset), input::suggest(dataset, contents())));
    }
    return {H5Dopen2(file_, dataset.c_str(), H5P_DEFAULT), failure(dataset), Status::bad_input};
  }

  std::vector<hsize_t> shape(const std::string& dataset) const {
    const Handle space(H5Dget_space(open(dataset)), failure(dataset));
    std::vector<hsize_t> sizes(hdf5::check(H5Sget_simple_extent_ndims(space), failure(dataset)));
    H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
    return sizes;
  }

  std::vector<double> read(const std::string& dataset, const std::vector<hsize_t>& start,
                           const std::vector<hsize_t>& count) const {
    const Handle data = open(dataset);
    const Handle part(H5Dget_space(data), failure(dataset));
    hdf5::check(H5Sselect_hyperslab(part, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr),
                failure(dataset));
    const Handle memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr),
                        failure(dataset));
    std::vector<double> values(H5Sget_simple_extent_npoints(memory));
    hdf5::check(H5Dread(data, H5T_NATIVE_DOUBLE, memory, part, H5P_DEFAULT, values.data()), failure(dataset),
                Status::bad_input);
    return values;
  }

  std::vector<double> positions(const std::string& dataset) const {
    const std::vector<hsize_t> sizes = shape(dataset);
    if (sizes.size() == 1 && sizes[0] > 0 && sizes[0] <= input::limits::axis_cells + 1) {
      std::vector<double> values = read(dataset, {0}, sizes);
      if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); }) &&
          std::ranges::adjacent_find(values, std::greater_equal()) == values.end()) {
        return values;
      }
    }
    throw input_error(
        fmt::format("{} in {} is not a coordinate; make it a 1-D array of 1 to {} increasing numbers",
                    input::shown(dataset), name_, input::limits::axis_cells));
  }

  /// Either of centres and faces will do. Without faces, the data reach half a spacing past the centres.
  FieldFile::Coordinate coordinate(const std::string& name) const {
    const std::vector<double> faces =
        has(name + "_faces") ? positions(name + "_faces") : std::vector<double>();
    std::vector<double> centres;
    if (has(name) || faces.size() < 2) {
      centres = positions(name);
    } else {
      for (std::size_t n = 1; n < faces.size(); ++n) centres.push_back(0.5 * (faces[n - 1] + faces[n]));
    }
    if (!faces.empty()) return {centres, faces.front(), faces.back()};
    const std::size_t last = centres.size() - 1;
    const std::size_t step = std::min<std::size_t>(last, 1);
    return {centres, centres[0] - 0.5 * (centres[step] - centres[0]),
            centres[last] + 0.5 * (centres[last] - centres[last - step])};
  }

 private:
  std::string failure(const std::string& dataset) const {
    return fmt::format("{} in {} cannot be read as numbers", input::shown(dataset), name_);
  }

  std::vector<std::string> contents() const {
    std::vector<std::string> names;
    const auto keep = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/,
                         void* list) -> herr_t {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return 0;
    };
    H5Literate(file_, H5_INDEX_NAME, H5_ITER_INC, nullptr, keep, &names);
    return names;
  }

  hdf5::Lock lock_;
  std::string name_;
  Handle file_;
};

std::string shape_text(const std::vector<hsize_t>& sizes) {
  std::string text;
  for (const hsize_t size : sizes) text += fmt::format("{}{}", text.empty() ? "" : ", ", size);
  return text;
}

}  // namespace

bool FieldFile::is_hdf5(const std::filesystem::path& file) {
  const hdf5::Lock lock;
  return H5Fis_hdf5(file.c_str()) > 0;
}

FieldFile::FieldFile(std::filesystem::path file, std::string dataset,
                     const std::array<std::string, 3>& coordinates)
    : file_(std::move(file)), dataset_(std::move(dataset)), axes_{axis_theta, axis_r, axis_z} {
  const InputFile opened(file_);
  const std::vector<hsize_t> shape = opened.shape(dataset_);
  if (shape.size() <= 2) axes_.erase(axes_.begin());
  std::vector<hsize_t> expected;
  for (const int axis : axes_) {
    const std::string& name = coordinates[axis];
    if (axis == axis_theta && shape[0] == 1 && !opened.has(name)) {
      expected.push_back(1);
      continue;
    }
    coordinates_[axis] = opened.coordinate(name);
    expected.push_back(coordinates_[axis].centres.size());
  }
  if (shape != expected) {
    throw input_error(
        fmt::format("{} in {} has shape ({}), but its coordinates make ({}); lay it out as "
                    "(theta, r, z) or (r, z)",
                    input::shown(dataset_), file_.string(), shape_text(shape), shape_text(expected)));
  }
}

std::vector<double> FieldFile::read(const Box& box) const {
  std::vector<hsize_t> start;
  std::vector<hsize_t> count;
  for (const int axis : axes_) {
    start.push_back(box.begin[axis]);
    count.push_back(box.size(axis));
  }
  return InputFile(file_).read(dataset_, start, count);
}

}  // namespace lantern
