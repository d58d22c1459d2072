#include "output/xdmf.hpp"

#include <algorithm>
#include <cmath>

#include "output/files.hpp"
#include "output/names.hpp"

namespace lantern {
namespace {

/// The angle drawn for a position counted in cells. Cells too wide to have a volume once their edges are
/// straight, as on an axisymmetric grid, are drawn as 5-degree wedges.
double drawn_angle(const Grid& grid, double position) {
  const int cells = grid.cells(axis_theta);
  if (grid.angle_step() > 0.75 * pi) return (position - 0.5 * cells) * pi / 36;
  if (grid.full_circle() && position == cells) position = 0;  // the seam closes to the bit
  return grid.faces[axis_theta].front() + position * grid.angle_step();
}

/// An array of shape (theta, r, ...) of which `fill(k, i, row)` gives the rest. Rows are dealt out evenly.
Dataset generated(const World& world, std::string path, std::vector<std::int64_t> shape,
                  const std::function<void(int, int, std::span<double>)>& fill) {
  const std::int64_t radii = shape[1], rows = shape[0] * radii;
  const std::int64_t length = shape[2] * (shape.size() > 3 ? shape[3] : 1);
  Dataset dataset{std::move(path), std::move(shape), {}};
  const std::int64_t end = rows * (world.rank() + 1) / world.size(), stride = 1 + (1 << 17) / length;
  for (std::int64_t row = rows * world.rank() / world.size(); row < end; row += stride) {
    dataset.pieces.push_back({row * length, std::min(stride, end - row) * length});
  }
  dataset.generate = [=](std::int64_t first, std::span<double> values) {
    for (std::int64_t at = 0; at < std::ssize(values); at += length) {
      const std::int64_t row = (first + at) / length;
      fill(static_cast<int>(row / radii), static_cast<int>(row % radii), values.subspan(at, length));
    }
  };
  return dataset;
}

std::string dimensions(const Grid& grid, int extra) {
  return fmt::format("{} {} {}", grid.cells(axis_theta) + extra, grid.cells(axis_r) + extra,
                     grid.cells(axis_z) + extra);
}

std::string data_item(const std::string& shape, const std::string& file, const std::string& path) {
  return fmt::format(
      "\n  "
      R"(<DataItem Dimensions="{}" NumberType="Float" Precision="8" Format="HDF">{}:/{}</DataItem>)",
      shape, file, path);
}

std::string attribute(const std::string& name, const char* type, const std::string& item) {
  return fmt::format("<Attribute Name=\"{}\" AttributeType=\"{}\" Center=\"Cell\">{}</Attribute>\n", name,
                     type, item);
}

std::string function_item(const std::string& shape, const char* function, const std::string& arguments) {
  return fmt::format(R"(<DataItem ItemType="Function" Dimensions="{}" Function="{}">{}</DataItem>)", shape,
                     function, arguments);
}

/// The vector whose components are `name`_r, _theta and _z, in (x, y, z). VTK misreads arithmetic inside a
/// JOIN.
std::string cartesian_vector(const std::string& shape, const std::string& file, const std::string& name) {
  const std::string polar = data_item(shape, file, name + "_r") + data_item(shape, file, name + "_theta") +
                            data_item(shape, names::mesh, "cos_theta") +
                            data_item(shape, names::mesh, "sin_theta");
  const std::string components = function_item(shape, "($0 * $2) - ($1 * $3)", polar) +
                                 function_item(shape, "($0 * $3) + ($1 * $2)", polar) +
                                 data_item(shape, file, name + "_z");
  return attribute(name, "Vector", function_item(shape + " 3", "JOIN($0, $1, $2)", components));
}

/// VisIt names the mesh after the grid, and keeps its plots through time only if that name stays.
std::string snapshot_grid(const Grid& grid, const std::vector<std::string>& fields, const std::string& file,
                          double time) {
  const std::string nodes = dimensions(grid, 1), cells = dimensions(grid, 0);
  std::string text = fmt::format(R"(<Grid Name="mesh" GridType="Uniform">
<Time Value="{}"/>
<Topology TopologyType="3DSMesh" Dimensions="{}"/>
<Geometry GeometryType="XYZ">{}</Geometry>
)",
                                 time, nodes, data_item(nodes + " 3", names::mesh, "nodes"));
  for (const std::string& field : fields) {
    text += attribute(field, "Scalar", data_item(cells, file, field));
    if (field.ends_with("_theta")) text += cartesian_vector(cells, file, field.substr(0, field.rfind('_')));
  }
  return text + "</Grid>\n";
}

}  // namespace

// The fastest index is z, then r, then theta. That order is right-handed, so volumes are positive.
std::vector<Dataset> mesh_datasets(const Grid& grid, const World& world) {
  const std::int64_t angles = grid.cells(axis_theta), radii = grid.cells(axis_r),
                     heights = grid.cells(axis_z);
  const auto nodes = [&grid](int k, int i, std::span<double> row) {
    const double angle = drawn_angle(grid, k), radius = grid.faces[axis_r][i];
    const double x = radius * std::cos(angle), y = radius * std::sin(angle);
    auto next = row.begin();
    for (const double z : grid.faces[axis_z]) next = std::ranges::copy(std::array{x, y, z}, next).out;
  };
  const auto cosines = [&grid](int k, int /*i*/, std::span<double> row) {
    std::ranges::fill(row, std::cos(drawn_angle(grid, k + 0.5)));
  };
  const auto sines = [&grid](int k, int /*i*/, std::span<double> row) {
    std::ranges::fill(row, std::sin(drawn_angle(grid, k + 0.5)));
  };
  return {generated(world, "nodes", {angles + 1, radii + 1, heights + 1, 3}, nodes),
          generated(world, "cos_theta", {angles, radii, heights}, cosines),
          generated(world, "sin_theta", {angles, radii, heights}, sines)};
}

void write_series(const std::filesystem::path& folder, const Grid& grid,
                  const std::vector<std::string>& fields, const std::vector<double>& times) {
  std::string text = R"(<?xml version="1.0"?>
<Xdmf Version="2.0">
<Domain>
<Grid Name="snapshots" GridType="Collection" CollectionType="Temporal">
)";
  for (std::size_t index = 0; index < times.size(); ++index) {
    // A steady run's guess and answer have one time. Readers would show both at once.
    const bool superseded = index + 1 < times.size() && times[index + 1] == times[index];
    const std::string file = names::snapshot(index);
    if (!superseded && std::filesystem::exists(folder / file))
      text += snapshot_grid(grid, fields, file, times[index]);
  }
  write_text(folder / names::series, text + "</Grid>\n</Domain>\n</Xdmf>\n");
}

}  // namespace lantern
