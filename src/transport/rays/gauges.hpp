// Where rays start: the faces of the sides, and radiometers.
#pragma once

#include <vector>

#include "problem/problem.hpp"
#include "transport/rays/transfer.hpp"

namespace lantern {

/// One face of a side, in line with this rank's box.
struct Face {
  Side side;
  Triple cell;  // the one beside it, which may be another rank's
  int number;   // among all faces
  int local;    // in a RaySide's arrays

  double area(const Grid& grid) const { return grid.side_area(side, cell[tangent_axis(side)]); }
};

/// The index of the cell `layer` cells in from a side.
int layer_index(const Grid& grid, Side side, int layer);
/// Its r or z.
double side_position(const Grid& grid, Side side);
std::vector<Face> faces_in_line(const Grid& grid, const Box& box, Side side);

/// At the face's centre, looking in.
Gauge face_gauge(const Grid& grid, const Face& face);
Gauge radiometer_gauge(const Grid& grid, const Radiometer& radiometer);

}  // namespace lantern
