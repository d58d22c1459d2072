#include "transport/rays/beams.hpp"

namespace lantern {
namespace {

double length(const Vector& vector) { return std::hypot(vector[0], vector[1], vector[2]); }

/// A beam's start at one point of a Fibonacci lattice that covers its face evenly.
Gauge beam_gauge(const Grid& grid, const Beam& beam, int point, int points) {
  const double along = (point + 0.5) / points, turns = (point + 0.5) * (std::sqrt(5.0) - 1) / 2;
  Gauge gauge = face_gauge(grid, beam.face);
  const Axis axis = tangent_axis(beam.face.side);
  const double from = grid.faces[axis][beam.face.cell[axis]], to = grid.faces[axis][beam.face.cell[axis] + 1];
  if (axis == axis_z) {
    gauge.origin.z = std::lerp(from, to, along);
  } else {
    gauge.origin.r = std::sqrt(std::lerp(from * from, to * to, along));
  }
  gauge.origin.angle = (turns - std::floor(turns)) * grid.angle_step();
  for (int i = 0; i < 3; ++i) gauge.normal[i] = beam.direction[i] / length(beam.direction);
  return gauge;
}

}  // namespace

double beam_share(Side side, const Vector& reduced_flux) {
  const double parallel = inward_sign(side) * reduced_flux[normal_axis(side)];
  return parallel > 0 ? parallel / (parallel + 0.25 * std::max(1 - length(reduced_flux), 0.0)) : 0;
}

std::vector<double> shine(const std::vector<Beam>& beams, int rays, const Grid& grid, const World& world,
                          Caster& caster) {
  std::vector<double> power(FaceNumbering{grid.box().end}.count());
  double strongest = 0;
  for (const Beam& beam : beams) strongest = std::max(strongest, beam.flux * beam.face.area(grid));
  strongest = world.max(strongest);
  if (strongest == 0) return power;

  // Whole numbers of a small unit add up alike in any order.
  const double bound = strongest * world.sum(static_cast<double>(beams.size()));
  std::vector<std::uint64_t> units(power.size());
  const int points = std::min(rays, 256);
  std::vector<Gauge> gauges(beams.size());
  for (int point = 0; point < points; ++point) {
    for (std::size_t i = 0; i < beams.size(); ++i) gauges[i] = beam_gauge(grid, beams[i], point, points);
    const std::vector<Outcome> outcomes = caster.straight_ahead(gauges);
    for (std::size_t i = 0; i < beams.size(); ++i) {
      if (outcomes[i].face < 0) continue;
      const double share =
          beams[i].flux * beams[i].face.area(grid) / bound * outcomes[i].transmittance / points;
      units[outcomes[i].face] += static_cast<std::uint64_t>(share * 0x1p62);
    }
  }
  world.sum(std::span(units));
  for (std::size_t n = 0; n < power.size(); ++n) power[n] = static_cast<double>(units[n]) * 0x1p-62 * bound;
  return power;
}

}  // namespace lantern
