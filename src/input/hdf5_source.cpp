// Interpolates a dataset to a lattice, reading only the block round that lattice.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "input/field_file.hpp"
#include "input/file_sources.hpp"

namespace lantern::input {
namespace {

class Hdf5Source final : public FileSource {
 public:
  Hdf5Source(FieldFile file, const Options& options, const Grid& grid)
      : FileSource(options, grid), file_(std::move(file)) {
    const std::vector<double>& angles = file_.coordinate(axis_theta).centres;
    if (angles.size() > 1 && angles.back() - angles.front() > 2 * pi + 1e-3) {
      throw input_error(fmt::format("theta in {} runs from {} to {}; give angles in radians, not degrees",
                                    options.file, angles.front(), angles.back()));
    }
    variation.set(axis_r).set(axis_z).set(axis_theta, angles.size() > 1);
  }

  std::vector<double> evaluate(const Lattice& points) const override {
    const std::vector<Bracket> rings = brackets(axis_r, points.r);
    const std::vector<Bracket> heights = brackets(axis_z, points.z);
    const std::vector<Bracket> angles = brackets(axis_theta, points.theta);
    const Box plane = span_of(heights, axis_z, span_of(rings, axis_r, {}));
    const Block block = read(angles, plane);

    std::vector<double> values(points.size());
#pragma omp parallel for if (values.size() >= threaded_points)
    for (std::size_t row = 0; row < angles.size() * rings.size(); ++row) {
      for (std::size_t n = 0; n < heights.size(); ++n) {
        values[row * heights.size() + n] = resolve(angles[row / rings.size()], [&](std::size_t k) {
          return resolve(rings[row % rings.size()], [&](std::size_t i) {
            const double* line = block.planes[k] + (i - plane.begin[axis_r]) * plane.size(axis_z);
            return resolve(heights[n],
                           [&](std::size_t j) { return options_.scale * line[j - plane.begin[axis_z]]; });
          });
        });
      }
    }
    return values;
  }

  std::string explain_gap(const Lattice& point) const override {
    const std::array positions{point.r, point.z, point.theta};
    for (const int axis : {axis_r, axis_z, axis_theta}) {
      const FieldFile::Coordinate& coordinate = file_.coordinate(axis);
      if (!brackets(axis, positions[axis])[0].covered)
        return past_the_data(axis, {coordinate.low, coordinate.high});
    }
    return fmt::format("{} holds NaN or infinity here; fill its gaps", options_.file);
  }

 private:
  struct Block {
    std::vector<std::vector<double>> runs;
    std::vector<const double*> planes;  // by the file's theta index
  };

  std::vector<Bracket> brackets(int axis, const std::vector<double>& positions) const {
    const FieldFile::Coordinate& coordinate = file_.coordinate(axis);
    std::vector<Bracket> found(positions.size());
    for (std::size_t n = 0; variation[axis] && n < positions.size(); ++n) {
      found[n] = locate(axis, {coordinate.centres, {coordinate.low, coordinate.high}}, positions[n]);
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
    const int count = std::max(1, static_cast<int>(file_.coordinate(axis_theta).centres.size()));
    std::vector<char> needed(count + 1);
    for (const Bracket& bracket : angles) needed[bracket.lower] = needed[bracket.upper] = 1;
    Block block{{}, std::vector<const double*>(count)};
    for (int k = 0; k < count; ++k) {
      if (needed[k] == 0) continue;
      const int end = static_cast<int>(std::find(needed.begin() + k, needed.end(), 0) - needed.begin());
      const double* next = block.runs.emplace_back(file_.read(plane.with(axis_theta, k, end))).data();
      for (; k < end; ++k, next += plane.with(axis_theta, 0, 1).cells()) block.planes[k] = next;
    }
    return block;
  }

  FieldFile file_;
};

}  // namespace

std::shared_ptr<Field::Source> hdf5_source(const std::string& dataset,
                                           const std::array<std::string, 3>& coordinates,
                                           const FileSource::Options& options, const Grid& grid) {
  return std::make_shared<Hdf5Source>(FieldFile(options.file, dataset, coordinates), options, grid);
}

}  // namespace lantern::input
