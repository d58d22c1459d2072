// The discrete ordinates (docs/transport.md).
//
// A direction is fixed in space, so along its way the angle alpha between it and the local radius falls from
// pi to 0. That half turn is cut into equal segments, each of which lies in one plane of the grid: a theta
// cell, or an equal part of one. Each azimuth makes two half turns, one on either side of the axis.
#pragma once

#include <vector>

#include "problem/problem.hpp"

namespace lantern::ordinates {

/// Which way light can make a difference by moving. It cannot between mirrors if nothing varies.
struct Symmetry {
  bool radial, axial;
  bool radial_mirror;  // which reflects into every segment, so that no azimuth may be left out
  bool loops = false;  // whether light may meet mirrors again and again
};

struct Directions {
  /// At least as many as `wanted`: azimuths must fit the grid's theta faces.
  Directions(const Grid& grid, const Symmetry& symmetry, const DirectionCount& wanted);

  /// Over the whole sphere.
  DirectionCount count() const { return {2 * levels(), 2 * segments / stride}; }
  int levels() const { return static_cast<int>(weight.size()); }
  int senses() const { return axisymmetric ? 1 : 2; }
  int hemispheres() const { return symmetry.axial ? 2 : 1; }
  /// How many times a sweep crosses each cell.
  double crossings() const { return 1.0 * hemispheres() * levels() * senses() * cut * segments / stride; }
  /// One crossing's share of a cell's mean, over its polar weight.
  double share() const { return levels() / crossings(); }

  /// Those before this segment go inwards.
  int first_outward() const { return (segments + 1) / 2; }
  /// sin(alpha) at the start of a segment, over the segment's angle.
  double edge(int segment) const;

  /// The discrete flux of a uniform intensity through a face, over its true value: for the r faces of a theta
  /// cell, or for the cell's lower theta face. It is 1 for z faces.
  double half_range(Axis axis, int theta) const;

  Symmetry symmetry;
  bool axisymmetric;
  int segments = 1;  // in a half turn
  int cut = 1;       // planes in a theta cell
  int stride = 1;    // planes from one azimuth to the next
  /// Of the polar angles in a hemisphere. The weights add up to 1.
  std::vector<double> sine, cosine, weight;
};

}  // namespace lantern::ordinates
