// Interpolates a dataset to a lattice, reading only the block round that lattice.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "input/file_sources.hpp"
#include "input/hdf5.hpp"
#include "input/limits.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

using hdf5::Handle;

struct Coordinate {
  std::vector<double> centres;  // increasing; empty if the dataset lacks this axis
  Interval reach;               // the outermost faces
};

class InputFile {
 public:
  explicit InputFile(std::string path)
      : name_(std::move(path)),
        file_(H5Fopen(name_.c_str(), H5F_ACC_RDONLY, hdf5::unlocked_access()),
              name_ + " cannot be opened; is it whole?", Status::bad_input) {}

  bool has(const std::string& dataset) const { return H5Lexists(file_, dataset.c_str(), H5P_DEFAULT) > 0; }

  Handle open(const std::string& dataset) const {
    if (!has(dataset)) {
      throw input_error(fmt::format("{} has no dataset {}; set `name` or `columns`: {}", name_,
                                    shown(dataset), suggest(dataset, contents())));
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
                           const std::vector<hsize_t>& count, const hsize_t* stride = nullptr) const {
    const Handle data = open(dataset);
    const Handle part(H5Dget_space(data), failure(dataset));
    hdf5::check(H5Sselect_hyperslab(part, H5S_SELECT_SET, start.data(), stride, count.data(), nullptr),
                failure(dataset));
    const Handle memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr),
                        failure(dataset));
    std::vector<double> values(H5Sget_simple_extent_npoints(memory));
    hdf5::check(H5Dread(data, H5T_NATIVE_DOUBLE, memory, part, H5P_DEFAULT, values.data()), failure(dataset),
                Status::bad_input);
    return values;
  }

  /// Refuses a dataset whose attribute names a unit that the case does not convert.
  void check_unit(const std::string& dataset, const Column& column) const {
    const Handle data = open(dataset);
    for (const char* name : {"units", "unit", "Units", "Unit"}) {
      if (H5Aexists(data, name) <= 0) continue;
      const Handle attribute(H5Aopen(data, name, H5P_DEFAULT), failure(dataset));
      const Handle type(H5Aget_type(attribute), failure(dataset)),
          space(H5Aget_space(attribute), failure(dataset));
      if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1) continue;
      std::vector<char> fixed(H5Tget_size(type) + 1);
      char* variable = nullptr;
      hdf5::check(H5Aread(attribute, type,
                          H5Tis_variable_str(type) > 0 ? static_cast<void*>(&variable) : fixed.data()),
                  failure(dataset));
      const std::string stated(trim(variable != nullptr ? variable : fixed.data()));
      H5free_memory(variable);
      // One of a snapshot's fields may stand for another.
      const auto unit = parse_unit(stated);
      if (stated.empty() || stated == "1" || stated == "-" ||
          (unit && unit->is_si() && column.role == Column::Role::value))
        continue;
      if (const auto mistake = unit_mistake(column.name, stated, column))
        throw input_error(name_ + ": " + *mistake);
    }
  }

  std::vector<double> positions(const std::string& dataset, const Column& column) const {
    check_unit(dataset, column);
    const std::vector<hsize_t> sizes = shape(dataset);
    if (sizes.size() == 1 && sizes[0] > 0 && sizes[0] <= limits::axis_cells + 1) {
      std::vector<double> values = read(dataset, {0}, sizes);
      for (double& value : values) value *= column.scale;
      if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); }) &&
          std::ranges::adjacent_find(values, std::greater_equal()) == values.end()) {
        return values;
      }
    }
    throw input_error(
        fmt::format("{} in {} is not a coordinate; make it a 1-D array of 1 to {} increasing numbers",
                    shown(dataset), name_, limits::axis_cells));
  }

  /// Either of centres and faces will do. Without faces, the data reach half a spacing past the centres.
  Coordinate coordinate(const Column& column) const {
    const std::string& name = column.name;
    const std::vector<double> faces =
        has(name + "_faces") ? positions(name + "_faces", column) : std::vector<double>();
    std::vector<double> centres;
    if (has(name) || faces.size() < 2) {
      centres = positions(name, column);
    } else {
      for (std::size_t n = 1; n < faces.size(); ++n) centres.push_back(0.5 * (faces[n - 1] + faces[n]));
    }
    if (!faces.empty()) return {centres, {faces.front(), faces.back()}};
    const std::size_t last = centres.size() - 1;
    const std::size_t step = std::min<std::size_t>(last, 1);
    return {centres,
            {centres[0] - 0.5 * (centres[step] - centres[0]),
             centres[last] + 0.5 * (centres[last] - centres[last - step])}};
  }

 private:
  std::string failure(const std::string& dataset) const {
    return fmt::format("{} in {} cannot be read as numbers", shown(dataset), name_);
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

/// Holds no handle between reads.
class Hdf5Source final : public FileSource {
 public:
  Hdf5Source(const std::vector<Column>& columns, const Options& options, const Grid& grid)
      : FileSource(options, grid), field_(columns.back()) {
    const InputFile file(options.file);
    const std::vector<hsize_t> shape = file.shape(field_.name);
    if (shape.size() <= 2) axes_.erase(axes_.begin());
    std::vector<hsize_t> expected;
    for (const int axis : axes_) {
      if (axis != axis_theta || shape[0] != 1 || file.has(columns[axis].name))
        coordinates_[axis] = file.coordinate(columns[axis]);
      expected.push_back(std::max<hsize_t>(coordinates_[axis].centres.size(), 1));
    }
    if (shape != expected) {
      throw input_error(fmt::format(
          "{} in {} has shape ({}), but its coordinates make ({}); lay it out as (theta, r, z) or (r, z)",
          shown(field_.name), options.file, fmt::join(shape, ", "), fmt::join(expected, ", ")));
    }
    const std::vector<double>& angles = coordinates_[axis_theta].centres;
    if (angles.size() > 1) require_radians({angles.front(), angles.back()}, options.file);
    file.check_unit(field_.name, field_);
    variation.set(axis_r).set(axis_z).set(axis_theta, angles.size() > 1);
    table_points = std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
    for (const int axis : {axis_r, axis_z, axis_theta}) {
      if (variation[axis])
        extent += (extent.empty() ? "" : ", ") + span_text(axis_names[axis], coordinates_[axis].reach);
    }
  }

  /// A large dataset is thinned.
  std::string describe_values() const override {
    const InputFile file(options_.file);
    std::vector<hsize_t> count = file.shape(field_.name), stride;
    const hsize_t all = std::reduce(count.begin(), count.end(), hsize_t{1}, std::multiplies());
    for (hsize_t& size : count)
      size = (size - 1) / stride.emplace_back(all > 1U << 24U ? size / 64 + 1 : 1) + 1;
    std::vector<double> values =
        file.read(field_.name, std::vector<hsize_t>(count.size()), count, stride.data());
    const char* label = values.size() < all ? "sampled values" : "values";
    for (double& value : values) value = converted(value);
    std::erase_if(values, [](double value) { return std::isnan(value); });
    if (values.empty()) return "no values";
    return fmt::format("{} cells, {}", all,
                       span_text(label, {std::ranges::min(values), std::ranges::max(values)}));
  }

  std::vector<double> evaluate(const Lattice& points) const override {
    const std::vector<Bracket> rings = brackets(axis_r, points.r);
    const std::vector<Bracket> heights = brackets(axis_z, points.z);
    const std::vector<Bracket> angles = brackets(axis_theta, points.theta);
    const Box plane = span_of(heights, axis_z, span_of(rings, axis_r, {}));
    const Block block = read(angles, plane);

    std::vector<double> values(points.size());
    each_item(angles.size() * rings.size(), heights.size(), [&](std::size_t row) {
      for (std::size_t n = 0; n < heights.size(); ++n) {
        values[row * heights.size() + n] = resolve(angles[row / rings.size()], [&](std::size_t k) {
          return resolve(rings[row % rings.size()], [&](std::size_t i) {
            const double* line = block.planes[k] + (i - plane.begin[axis_r]) * plane.size(axis_z);
            return resolve(heights[n],
                           [&](std::size_t j) { return converted(line[j - plane.begin[axis_z]]); });
          });
        });
      }
    });
    return values;
  }

  std::string explain_gap(const Lattice& point) const override {
    const std::array positions{point.r, point.z, point.theta};
    for (const int axis : {axis_r, axis_z, axis_theta}) {
      if (!brackets(axis, positions[axis])[0].covered) return past_the_data(axis, coordinates_[axis].reach);
    }
    return fmt::format("{} holds NaN or infinity here; fill its gaps", options_.file);
  }

 private:
  struct Block {
    std::vector<std::vector<double>> runs;
    std::vector<const double*> planes;  // by the file's theta index
  };

  double converted(double value) const { return field_.scale * value + field_.offset; }

  std::vector<Bracket> brackets(int axis, const std::vector<double>& positions) const {
    std::vector<Bracket> found(positions.size());
    for (std::size_t n = 0; variation[axis] && n < positions.size(); ++n) {
      found[n] = locate(axis, {coordinates_[axis].centres, coordinates_[axis].reach}, positions[n]);
    }
    return found;
  }

  static Box span_of(const std::vector<Bracket>& brackets, int axis, const Box& box) {
    return box.with(axis, static_cast<int>(std::ranges::min(brackets, {}, &Bracket::lower).lower),
                    static_cast<int>(std::ranges::max(brackets, {}, &Bracket::upper).upper) + 1);
  }

  /// Reads each run of neighbouring theta planes that is needed; there are two where a lattice spans the
  /// seam.
  Block read(const std::vector<Bracket>& angles, const Box& plane) const {
    const int count = std::max(1, static_cast<int>(coordinates_[axis_theta].centres.size()));
    std::vector<char> needed(count + 1);
    for (const Bracket& bracket : angles) needed[bracket.lower] = needed[bracket.upper] = 1;
    Block block{{}, std::vector<const double*>(count)};
    for (int k = 0; k < count; ++k) {
      if (needed[k] == 0) continue;
      const int end = static_cast<int>(std::find(needed.begin() + k, needed.end(), 0) - needed.begin());
      const Box run = plane.with(axis_theta, k, end);
      std::vector<hsize_t> start, size;
      for (const int axis : axes_) {
        start.push_back(run.begin[axis]);
        size.push_back(run.size(axis));
      }
      const double* next =
          block.runs.emplace_back(InputFile(options_.file).read(field_.name, start, size)).data();
      for (; k < end; ++k, next += plane.with(axis_theta, 0, 1).cells()) block.planes[k] = next;
    }
    return block;
  }

  Column field_;
  std::vector<int> axes_{axis_theta, axis_r, axis_z};  // of the dataset's dimensions
  std::array<Coordinate, 3> coordinates_{};
};

}  // namespace

bool is_hdf5(const std::filesystem::path& file) {
  const hdf5::Lock lock;
  return H5Fis_hdf5(file.c_str()) > 0;
}

std::shared_ptr<FileSource> hdf5_source(const std::vector<Column>& columns,
                                        const FileSource::Options& options, const Grid& grid) {
  return std::make_shared<Hdf5Source>(columns, options, grid);
}

}  // namespace lantern::input
