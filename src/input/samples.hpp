// The rows of a table as points in the cylinder, and the two ways to interpolate between them.
#pragma once

#include "input/csv.hpp"
#include "input/interpolation.hpp"

namespace lantern::input {

inline constexpr std::array<int, 3> nesting{axis_z, axis_r, axis_theta};

struct Sample {
  std::array<double, 3> position;  // r, z and theta; 0 on an axis that the table lacks
  double value;
  std::uint32_t row;
  bool folded;  // its radius was negative

  auto place() const { return std::tie(position[axis_z], position[axis_r], position[axis_theta]); }
};

/// Sorted by place, with one sample at each but for the jumps of a table along z alone.
struct Samples {
  std::vector<Sample> all;
  Variation axes;
  std::vector<double> crossings{};  // sorted heights at which the radii cross the axis
};

/// Two samples side by side.
struct Neighbours {
  Sample first, second;
  bool coincide = false;
};

/// Whether the samples lie on profiles along r at stations along z, and not anywhere.
bool lie_on_profiles(const Samples& samples, const Grid& grid);

std::shared_ptr<FileSource> profile_source(const Samples& samples, const FileSource::Options& options,
                                           const Grid& grid);

/// Also picks out up to `most` pairs of neighbours.
std::shared_ptr<FileSource> scattered_source(Samples samples, const FileSource::Options& options,
                                             const Grid& grid, std::size_t most,
                                             std::vector<Neighbours>& pairs);

}  // namespace lantern::input
