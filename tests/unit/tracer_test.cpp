// Rays traced forwards from beams and compact sources, and backwards from radiometers.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "input/case.hpp"
#include "state/sampling.hpp"
#include "support.hpp"
#include "transport/rays/aiming.hpp"
#include "transport/rays/radiometers.hpp"
#include "transport/rays/tracer.hpp"

namespace lantern {
namespace {

using Vector = std::array<double, 3>;
using Overrides = std::vector<std::string>;

const std::string cold_can = R"yaml(grid: {r: {max: 0.5, cells: 32}, z: {max: 2, cells: 64}}
radiation: {absorption: 0}
initial: {temperature: 0}
boundaries:
  r_max: {type: wall, temperature: 0}
  z_min: {type: wall, temperature: 0}
  z_max: {type: wall, temperature: 0}
time: {end: steady}
)yaml";

/// Cold gas, which absorbs and has a source, between a case's sides.
struct Lit {
  explicit Lit(const Overrides& overrides, const Triple& ranks = {})
      : problem(parse_case(cold_can, "test", overrides)),
        split(*Decomposition::choose(grid, test_world().size(), ranks)),
        domain(problem, split, test_world(), *device),
        gas(domain.array(3)) {
    const Lattice centres = centres_of(grid, domain.box);
    std::vector<double> emission = problem.radiation->source.sample(centres);
    for (double& value : emission) value /= light_speed;
    domain.upload(problem.radiation->absorption.value.sample(centres), domain.layout.box(), gas[0]);
    domain.upload(emission, domain.layout.box(), gas[1]);
    domain.upload(std::vector(emission.size(), 7.0), domain.layout.box(), gas[2]);
    for (const Side side : all_sides) {
      if (has_side(problem, domain.box, side)) sides[side] = light_faces(problem, domain.box, side, 0);
      for (const LightFace& face : sides[side]) radiosity[side].push_back(face.wall.black_body);
    }
  }

  bool trace() {
    light = trace_direct_light(domain, open_fixed_sides(domain, 0, 0, 1, sides), gas[0], gas[1], sides);
    return light.has_value();
  }
  std::vector<double> radiometers() {
    return read_radiometers(domain, {gas[0], gas[1], nullptr, gas[2], sides, radiosity});
  }

  /// Over the whole grid, laid out (theta, r, z).
  std::vector<double> whole(const double* component) const {
    std::vector<double> own(domain.layout.size), values(grid.box().cells());
    device->copy(own.data(), component - domain.layout.origin, own.size() * sizeof(double));
    device->wait();
    const Box& box = domain.box;
    for (std::int64_t n = 0; n < box.cells(); ++n) {
      const Cell cell = cell_of(domain.layout, domain.layout.box(), n);
      values[Layout::dense(grid.box().end)
                 .at(cell.r + box.begin[0], cell.z + box.begin[1], cell.theta + box.begin[2])] =
          own[domain.layout.origin + cell.at];
    }
    test_world().sum(values);
    return values;
  }
  /// In W/m^2, over a whole side.
  std::vector<double> flux(const SideValues& values, Side side) const {
    const Axis along = tangent_axis(side);
    const Box& box = domain.box;
    std::vector<double> all(static_cast<std::size_t>(grid.cells(along)) * grid.cells(axis_theta));
    for (int n = 0; n < std::ssize(values[side]); ++n) {
      all[(box.begin[axis_theta] + n / box.size(along)) * grid.cells(along) + box.begin[along] +
          n % box.size(along)] = 0.25 * light_speed * values[side][n];
    }
    test_world().sum(all);
    return all;
  }

  /// What is absorbed, arrives or is handed back, over what was sent.
  double balance() const {
    double in = 0, out = 0;
    const auto energy = whole(light->moments[0]), kappa = whole(gas[0]),
               change = whole(light->emission_change[0]);
    for (int n = 0; n < std::ssize(energy); ++n) {
      const double rate =
          light_speed * grid.volume(n / grid.cells(axis_z) % grid.cells(axis_r), n % grid.cells(axis_z));
      in += rate * std::max(-change[n], 0.0);
      out += rate * (kappa[n] * energy[n] + std::max(change[n], 0.0));
    }
    for (const Side side : all_sides) {
      const auto sent = flux(light->sent, side), arriving = flux(light->arriving, side);
      for (int n = 0; n < std::ssize(sent); ++n) {
        in += sent[n] * grid.side_area(side, n % grid.cells(tangent_axis(side)));
        out += arriving[n] * grid.side_area(side, n % grid.cells(tangent_axis(side)));
      }
    }
    return out / in;
  }

  std::unique_ptr<Device> device = count_gpus() > 0 ? open_gpu(0) : open_cpu();
  Case problem;
  const Grid& grid = problem.grid;
  Decomposition split;
  Domain domain;
  Array gas;  // extinction, emission and E
  SideLight sides;
  SideValues radiosity;
  std::optional<DirectLight> light;
};

double worst(double so_far, double value, double exact) {
  return std::max(so_far, std::abs(value / exact - 1));
}

/// The share of a disc's light that reaches a coaxial disc.
double disc_to_disc(double from, double to, double gap) {
  const double sum = from * from + to * to + gap * gap;
  return 2 * to * to / (sum + std::sqrt(sum * sum - 4 * from * from * to * to));
}

std::string hot_floor(const std::string& where) {
  return "boundaries.z_min=[{where: '" + where +
         "', type: wall, temperature: 2000}, {type: wall, temperature: 0}]";
}
const double hot = stefan_boltzmann * std::pow(2000, 4);

/// The integral of the source along a line, by short Cartesian steps between mirrors in r.
double source_along(const Lit& can, const Vector& from, const Vector& direction) {
  const Grid& grid = can.grid;
  const std::vector<double> source = can.whole(can.gas[1]);
  const double step = 5e-5, inner = grid.faces[axis_r].front(), outer = grid.faces[axis_r].back();
  double x = from[axis_r], y = 0, dx = direction[axis_r], dy = direction[axis_theta], sum = 0;
  for (double z = from[axis_z]; z > 0 && z < grid.faces[axis_z].back(); z += step * direction[axis_z]) {
    x += step * dx;
    y += step * dy;
    const double r = std::sqrt(x * x + y * y), wall = std::clamp(r, inner, outer);
    if (r != wall) {
      const double outwards = (x * dx + y * dy) / r;
      dx -= 2 * outwards * x / r;
      dy -= 2 * outwards * y / r;
      x *= 2 * wall / r - 1;
      y *= 2 * wall / r - 1;
    }
    const Triple cell =
        rays::point_at(grid, {std::sqrt(x * x + y * y), z, from[axis_theta] + std::atan2(y, x)}).cell;
    sum += step * source[Layout::dense(grid.box().end).at(cell[0], cell[1], cell[2])];
  }
  return sum;
}

TEST(Tracer, RaysCrossTheCellsThatACartesianLineDoes) {
  const double half = std::sqrt(0.5);
  const std::vector<Vector> directions{{-0.8, 0.36, 0.48}, {0.48, -0.36, -0.8}, {-0.6, 0.48, -0.64},
                                       {-half, half, 0},   {0, 1, 0},           {0, -0.6, 0.8}};
  for (const std::string theta :
       {"cells: 7", "cells: 2", "cells: 1", "max: pi/3, cells: 4", "max: pi/2, cells: 5"}) {
    Overrides overrides{
        "grid={r: {max: 1, cells: 5, stretch: 2}, z: {max: 2, cells: 6, stretch: 0.5}, theta: {" + theta +
            "}}",
        "radiation.source=c*(2 + sin(3*r + z))*(2 + r*sin(theta))", "boundaries.r_max={type: reflect}"};
    if (theta.ends_with('5'))
      overrides.insert(overrides.end(), {"grid.r.min=0.4", "boundaries.r_min={type: reflect}"});
    Lit can(overrides);
    rays::Tracer tracer(can.domain, can.gas[0], can.sides);
    const Buffer<double> dark(*can.device, std::vector<double>(tracer.face_count())), outcome(*can.device, 1);
    const Vector from{0.63, 0.9, 0.1};
    for (const Vector& direction : directions) {
      tracer.follow(rays::Gather{can.gas[1], nullptr, 0, can.gas[2], dark.data(), nullptr, 0, outcome.data()},
                    std::vector{rays::Launch{rays::point_at(can.grid, from), direction, 1}});
      EXPECT_NEAR(outcome.download()[0], source_along(can, from, direction), 2e-3)
          << theta << ", " << direction[0];
    }
  }
}

TEST(Tracer, AHotSpotLightsEveryFaceByItsViewFactor) {
  for (const auto& [angles, limit] : {std::pair{1, 0.001}, std::pair{12, 0.006}}) {
    Lit can({hot_floor("r < 0.015625"), "grid.theta.cells=" + std::to_string(angles)});
    ASSERT_TRUE(can.trace());
    EXPECT_NEAR(can.balance(), 1, 1e-9);
    EXPECT_LT(can.sides[z_min][0].wall.black_body, 1e-15);
    const double spot = 0.015625, power = hot * pi * spot * spot / angles;
    const auto &r = can.grid.faces[axis_r], &z = can.grid.faces[axis_z];
    double error = 0;
    for (int n = 0; const double flux : can.flux(can.light->arriving, z_max)) {
      const int i = n++ % 32;
      error = worst(error, flux * can.grid.side_area(z_max, i),
                    power * (disc_to_disc(spot, r[i + 1], 2) - disc_to_disc(spot, r[i], 2)));
    }
    for (int n = 0; const double flux : can.flux(can.light->arriving, r_max)) {
      const int j = n++ % 64;
      error = worst(error, flux * can.grid.side_area(r_max, j),
                    power * (disc_to_disc(spot, 0.5, z[j]) - disc_to_disc(spot, 0.5, z[j + 1])));
    }
    EXPECT_LT(error, limit);
  }
}

// One cell off the axis, in gas of optical radius 1. The roof sees it as a point.
TEST(Tracer, ASmallFlameShinesAsAPoint) {
  Lit can({"grid.r.cells=12", "grid.z.cells=32", "grid.theta.cells=24", "radiation.absorption=2",
           "radiation.source='abs(r - 0.3125) + abs(z - 0.53125) + abs(theta - pi/24) < 0.01 ? 1 : 0'",
           "output.radiometers=[{name: a, r: 0.1, z: 1.5, theta: 2, facing: [0, -1, 0]}]"});
  const auto exact = [&](double r, double theta, double height) {
    const double distance =
        std::sqrt(r * r + square(0.3125) - 2 * r * 0.3125 * std::cos(theta - pi / 24) + height * height);
    return can.grid.volume(7, 8) * std::exp(-2 * distance) * height / (4 * pi * std::pow(distance, 3));
  };
  EXPECT_NEAR(can.radiometers()[0] / exact(0.1, 2, 1.5 - 0.53125), 1, 0.002);
  ASSERT_TRUE(can.trace());
  EXPECT_NEAR(can.balance(), 1, 1e-9);
  double error = 0;
  for (int n = 0; const double flux : can.flux(can.light->arriving, z_max)) {
    error = worst(error, flux,
                  exact(can.grid.centre(axis_r, n % 12), can.grid.centre(axis_theta, n / 12), 2 - 0.53125));
    ++n;
  }
  EXPECT_LT(error, 0.01);
}

TEST(Tracer, SmoothAndLargeSourcesAreLeftToTheSweep) {
  EXPECT_FALSE(Lit({hot_floor("r < 0.3")}).trace());
  EXPECT_FALSE(Lit({"radiation.source='exp(-(r/0.1)^2 - (z - 1)^2)'"}).trace());
  EXPECT_FALSE(Lit({hot_floor("r < 0.02"), "radiation.absorption=1000"}).trace());
}

TEST(Tracer, AStarFallsOffAsTheInverseSquare) {
  Lit disc(
      {"grid={r: {min: 1, max: 1000, cells: 48, stretch: 1000}, z: {max: 1000, cells: 48, stretch: 4000}}",
       "radiation.absorption=1e-3", "boundaries.z_min={type: reflect}",
       "boundaries.r_min={type: fixed, radiation_energy: '1/(c*(r^2+z^2))', radiation_flux_r: "
       "'r/(r^2+z^2)^1.5', "
       "radiation_flux_z: 'z/(r^2+z^2)^1.5'}"});
  disc.problem.output.radiometers = {{"facing", {20, 15, 0}, {-1, 0, 0}}, {"away", {20, 15, 0}, {0, 1, 0}}};
  ASSERT_TRUE(disc.trace());
  EXPECT_NEAR(disc.balance(), 1, 1e-9);
  const auto exact = [](double r, double z) {
    return std::exp(-1e-3 * std::hypot(r, z) * (1 - 1 / r)) / (r * r + z * z);
  };
  const std::vector<double> energy = disc.whole(disc.light->moments[0]);
  double error = 0;
  for (int n = 0; n < 48 * 48; ++n) {
    double mean = 0;
    for (const double a : {-0.2887, 0.2887}) {
      for (const double b : {-0.2887, 0.2887}) {
        const double r = disc.grid.centre(0, n / 48) + a * disc.grid.width(0, n / 48);
        mean += 0.25 * r / disc.grid.centre(0, n / 48) *
                exact(r, disc.grid.centre(1, n % 48) + b * disc.grid.width(1, n % 48));
      }
    }
    error = worst(error, light_speed * energy[n], mean);
  }
  EXPECT_LT(error, 0.001);
  EXPECT_NEAR(disc.light->radiometers[0] / (0.8 * exact(20, 15)), 1, 0.004);
  EXPECT_EQ(disc.light->radiometers[1], 0);
}

// A cone of light from a band of the side crosses the axis, and lands on the side 0.75 higher.
TEST(Tracer, ABeamLightsOnlyWhatItPointsAt) {
  Lit can({"radiation.absorption=0.5",
           "boundaries.r_max=[{where: z < 0.25, type: fixed, radiation_energy: 5/c, radiation_flux_r: -4, "
           "radiation_flux_z: 3}, {type: open}]"});
  ASSERT_TRUE(can.trace());
  for (int j = 0; const double flux : can.flux(can.light->arriving, r_max)) {
    EXPECT_NEAR(flux, j >= 24 && j < 32 ? 4 * std::exp(-0.625) : 0, 1e-9);
    ++j;
  }
}

TEST(Tracer, ABeamAcrossTheAxisIsUniform) {
  Lit can({"grid={r: {max: 1, cells: 8}, z: {max: 1, cells: 2}, theta: {cells: 16}}",
           "boundaries.r_max={type: fixed, radiation_energy: 1, radiation_flux_r: c*cos(theta), "
           "radiation_flux_theta: -c*sin(theta)}"});
  ASSERT_TRUE(can.trace());
  const auto energy = can.whole(can.light->moments[0]), round = can.whole(can.light->moments[3]);
  double error = 0, turn_error = 0;
  for (int n = 0; n < std::ssize(energy); ++n) {
    error = worst(error, energy[n], 1);
    turn_error = std::max(turn_error, std::abs(round[n] + std::sin(can.grid.centre(axis_theta, n / 16))));
  }
  EXPECT_LT(error, 0.001);
  EXPECT_LT(turn_error, 0.03);
}

TEST(Tracer, ALittleFluxNeedsNoBeam) {
  Lit can({"boundaries.z_min={type: fixed, radiation_energy: 1, radiation_flux_z: 0.1*c}"});
  EXPECT_FALSE(can.trace());
  EXPECT_NEAR(can.sides[z_min][0].wall.black_body, 1.2, 1e-12);
}

TEST(Tracer, APatchThatEndsWithinAFaceBringsItsOwnPower) {
  for (const double radius : {0.105, 0.009}) {
    const std::string profile = fmt::format("1 - (r/{})^2", radius);
    Lit can(
        {fmt::format("boundaries.z_min=[{{where: r < {}, type: fixed, radiation_energy: '2*({})/c', "
                     "radiation_flux_z: '4/3*({})'}}, {{type: wall, temperature: 0, emissivity: 0.5}}]",
                     radius, profile, profile)});
    ASSERT_TRUE(can.trace());
    double power = 0;
    for (int i = 0; i < 32; ++i) {
      const Wall& wall = can.sides[z_min][i].wall;
      power += 0.25 * light_speed * (can.light->sent[z_min][i] + wall.emissivity * wall.black_body) *
               can.grid.side_area(z_min, i);
    }
    // Half of the energy is in the beam, and the rest brings in 5/12 as much.
    EXPECT_NEAR(power / (0.5 * pi * radius * radius), 17.0 / 12, 0.003) << radius;
  }
}

TEST(Tracer, RadiometersReadViewFactors) {
  const std::string gauges =
      "output.radiometers=[{name: a, r: 0, z: 2, facing: [0, -1, 0]}, {name: b, r: 0.3, z: 1, theta: -7, "
      "facing: [0, -1, 0]},"
      "{name: c, r: 0.5, z: 0.5, facing: [-1, 0, 0]}, {name: d, r: 0, z: 2, facing: [0, -1, 1]}, {name: e, "
      "r: 0, z: 1, facing: [0, 1, 0]}]";
  for (const double a : {0.5, 0.015625}) {
    const std::string floor =
        a < 0.5 ? hot_floor("r < " + std::to_string(a)) : "boundaries.z_min={type: wall, temperature: 2000}";
    const std::vector<double> readings = Lit({floor, gauges}).radiometers();
    const double sum = 1 + 0.09 + a * a, side = 0.5 + a * a;
    const std::array exact{
        a * a / (4 + a * a), 0.5 - 0.5 * (sum - 2 * a * a) / std::sqrt(sum * sum - 0.36 * a * a),
        0.5 * (side / std::sqrt(side * side - a * a) - 1), std::sqrt(0.5) * a * a / (4 + a * a)};
    for (std::size_t n = 0; n < exact.size(); ++n)
      EXPECT_NEAR(readings[n] / (hot * exact[n]), 1, 0.002) << a << ", " << n;
    EXPECT_EQ(readings[4], 0);
  }
}

TEST(Tracer, TrappedRaysEndOnTheMeanIntensity) {
  Lit box({"grid={r: {max: 1, cells: 2}, z: {max: 1, cells: 2}}",
           "boundaries={r_max: {type: reflect}, z_min: {type: periodic}, z_max: {type: periodic}}",
           "output.radiometers=[{name: a, r: 0.3, z: 0.2, facing: [0, 0, 1]}]"});
  EXPECT_NEAR(box.radiometers()[0] / (0.25 * light_speed * 7), 1, 1e-12);
}

TEST(ParallelTracer, EverySplitGivesTheSameBits) {
  const auto results = [](const Triple& ranks) {
    Lit furnace(
        {"grid={r: {max: 1, cells: 12, stretch: 2}, z: {max: 2, cells: 13}, theta: {max: pi, cells: 12}}",
         "radiation.absorption='3 + sin(5*r + 3*z + 2*theta)'", "boundaries.z_max={type: reflect}",
         hot_floor("r < 0.15"),
         ("boundaries.r_max=[{where: theta < 1, type: reflect}, {where: z > 1.7 && theta > 2.5, type: fixed, "
          "radiation_energy: 1e5/c, radiation_flux_r: -6e4, radiation_flux_theta: 3e4*z}, {type: open}]")},
        ranks);
    furnace.problem.output.radiometers = {{"in the beam", {0.8, 1.9, 3}, {0.6, -0.8, 0}}};
    std::vector<double> all = furnace.radiometers();
    furnace.trace();
    EXPECT_NEAR(furnace.balance(), 1, 1e-9);
    for (const std::vector<double>& part :
         {furnace.whole(furnace.light->moments[1]), furnace.light->radiometers,
          furnace.flux(furnace.light->arriving, r_max)})
      all.insert(all.end(), part.begin(), part.end());
    return all;
  };
  const std::vector<double> first = results({0, 1, 1});
  if (test_world().size() == 1) return;
  EXPECT_EQ(results({1, 0, 1}), first);
  EXPECT_EQ(results({1, 1, 0}), first);
}

}  // namespace
}  // namespace lantern
