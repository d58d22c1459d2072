#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "input/readers.hpp"

namespace lantern::input {
namespace {

using Faces = std::vector<double>;

Faces spaced(double low, double high, int cells, double stretch) {
  const double growth = cells > 1 ? std::log(stretch) / (cells - 1) : 0;
  Faces faces(cells + 1, high);
  for (int i = 0; i < cells; ++i) {
    faces[i] = low + (growth == 0 ? (high - low) * i / cells
                                  : (high - low) * (std::expm1(growth * i) / std::expm1(growth * cells)));
  }
  return faces;
}

bool increasing(const Faces& faces) {
  const auto out_of_order = [](double a, double b) { return !(a < b && std::isfinite(b - a)); };
  return faces.size() >= 2 && std::ranges::adjacent_find(faces, out_of_order) == faces.end();
}

Faces listed_faces(Section& section) {
  for (const char* name : {"min", "max", "cells", "stretch"}) {
    if (section.has(name)) section.fail(name, "faces is given too, and sets this; keep one of them");
  }
  const auto faces = section.numbers("faces");
  if (faces && increasing(*faces)) return *faces;
  if (faces)
    section.fail("faces", "these do not bound any cells; list two or more, each above the one before");
  return {};
}

Faces spaced_faces(Section& section, std::optional<double> low, std::optional<double> high,
                   std::optional<double> stretch) {
  const auto cells = section.integer("cells");
  if (!low || !high || !cells || !stretch) return {};
  Faces faces = spaced(*low, *high, *cells, *stretch);
  if (increasing(faces)) return faces;
  if (*high <= *low) {
    section.fail("max", fmt::format("{} is not above min, which is {}; raise it", *high, *low));
  } else {
    section.fail("cells", "some cells have no width in double precision; use fewer, or less stretch");
  }
  return {};
}

Faces read_line(Section& section) {
  if (section.has("faces")) return listed_faces(section);
  const auto low = section.number("min");
  const auto high = section.number("max");
  return spaced_faces(section, low, high, section.number("stretch"));
}

Faces read_circle(Section& section) {
  const auto low = section.number("min");
  auto high = section.has("max") ? section.number("max") : low.value_or(0) + 2 * pi;
  if (low && high) {
    const double excess = *high - *low - 2 * pi;
    if (std::abs(excess) >= 1e-9 && excess > -0.01) {
      section.fail(
          "max", excess > 0.01
                     ? fmt::format("the wedge spans {}, more than 2*pi; give angles in radians, not degrees",
                                   *high - *low)
                     : "this is almost the whole circle; write 2*pi, or leave max out");
      high.reset();
    }
  }
  return spaced_faces(section, low, high, 1);
}

}  // namespace

void read_grid(Section& top) {
  auto section = top.section("grid");
  if (!section) return;
  Grid& grid = top.reading().result.grid;
  for (const int axis : {axis_r, axis_z, axis_theta}) {
    auto line = section->section(axis_names[axis]);
    if (!line) continue;
    Faces& faces = grid.faces[axis];
    faces = axis == axis_theta ? read_circle(*line) : read_line(*line);
    if (axis == axis_r && !faces.empty() && faces.front() < 0) {
      line->fail(line->has("faces") ? "faces" : "min", "a radius cannot be negative; start at 0, the axis");
      faces.clear();
    }
  }
}

}  // namespace lantern::input
