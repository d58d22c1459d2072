// The opacity models and the ray tracer.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>

#include "physics/opacity_models.hpp"
#include "support.hpp"
#include "transport/rays/trace.hpp"

namespace lantern {
namespace {

// ---- Opacity models ----

/// The derivative with respect to ln T, by central differences.
double log_derivative(const std::function<double(double)>& f, double temperature) {
  return (f(temperature * std::exp(1e-5)) - f(temperature * std::exp(-1e-5))) / 2e-5;
}

void expect_slopes(const std::function<Band<double>(double)>& band, double temperature) {
  const auto log_planck = [&](double t) { return std::log(band(t).planck); };
  const auto share = [&](double t) { return band(t).share; };
  EXPECT_NEAR(band(temperature).planck_slope, log_derivative(log_planck, temperature), 1e-7) << temperature;
  EXPECT_NEAR(band(temperature).share_slope, log_derivative(share, temperature), 1e-7) << temperature;
}

constexpr Mixture sooty{2e5, 0.15, 0.08, 0.02, 0.03, 1e-7};

// The TNF workshop's fits to RADCAL (Barlow et al. 2001), evaluated independently: T, then H2O, CO2, CH4 and
// CO.
TEST(Opacity, FlameMatchesCheckValues) {
  const double rows[][5] = {
      {300, 52.997393, 24.292029, 5.5710212, 0.6963274},   {500, 19.412592, 32.5402, 4.8836244, 3.430025},
      {750, 9.5244273, 36.701224, 4.0659769, 3.6040797},   {1000, 5.5754713, 27.3741, 3.311034, 2.422757},
      {1500, 2.4173406, 12.283877, 2.0479559, 0.97934125}, {2000, 1.2182082, 5.5423469, 1.18688, 0.428184},
      {2500, 0.6471884, 2.9397709, 0.78045937, 0.195875}};
  for (const auto& [t, h2o, co2, ch4, co] : rows) {
    EXPECT_NEAR(flame_band({atmosphere, 1, 0, 0, 0, 0}, t).planck / h2o, 1, 1e-6);
    EXPECT_NEAR(flame_band({atmosphere, 0, 1, 0, 0, 0}, t).planck / co2, 1, 1e-6);
    EXPECT_NEAR(flame_band({atmosphere, 0, 0, 1, 0, 0}, t).planck / co, 1, 1e-6);
    EXPECT_NEAR(flame_band({2 * atmosphere, 0, 0, 0, 0.5, 0}, t).planck / ch4, 1, 1e-6);
  }
}

TEST(Opacity, SootFollowsFromItsRefractiveIndex) {
  const double n = 1.75, k = 1.03, second_radiation_constant = 0.01438776877;
  const double c0 = 36 * pi * n * k / (std::pow(n * n - k * k + 2, 2) + 4 * n * n * k * k);
  const double scale = c0 * 1e-6 * 3000 / second_radiation_constant;
  const Mixture soot{atmosphere, 0, 0, 0, 0, 1e-6};
  for (const Band<double>& band :
       {flame_band(soot, 3000), wsgg_band(soot, 3000, 0), wsgg_band(soot, 3000, 3)}) {
    EXPECT_NEAR(band.planck / scale, 3.83223, 1e-4);
    EXPECT_NEAR(band.rosseland / scale, 3.60157, 1e-4);
  }
}

// Bordbar et al. (2014), evaluated independently: H2O/CO2, T, emissivity at 0.01, 0.3 and 3 atm m, Planck
// mean.
TEST(Opacity, WsggMatchesCheckValues) {
  const double rows[][6] = {{1, 600, 0.08215426, 0.3948275, 0.6768175, 11.12406},
                            {1, 1000, 0.06174263, 0.3319247, 0.6391559, 8.281673},
                            {1, 1500, 0.0369442, 0.2405983, 0.5359379, 4.856945},
                            {1, 2000, 0.02052888, 0.1623199, 0.4252181, 2.637251},
                            {2, 600, 0.08520531, 0.4049195, 0.6594728, 11.1314},
                            {2, 1000, 0.06044062, 0.347756, 0.6320165, 7.758304},
                            {2, 1500, 0.03418978, 0.2547254, 0.5427568, 4.262832},
                            {2, 2000, 0.01827259, 0.172756, 0.4398746, 2.207531}};
  for (const auto& row : rows) {
    const Mixture one_atmosphere{10 * atmosphere / (1 + row[0]), 0.1 * row[0], 0.1, 0, 0, 0};
    const double lengths[] = {0.01, 0.3, 3};
    double sums[4] = {};
    for (int group = 0; group < wsgg_groups; ++group) {
      const Band<double> band = wsgg_band(one_atmosphere, row[1], group);
      for (int i = 0; i < 3; ++i) sums[i] -= band.share * std::expm1(-band.planck * lengths[i]);
      sums[3] += band.share * band.planck;
    }
    for (int i = 0; i < 4; ++i) EXPECT_NEAR(sums[i] / row[i + 2], 1, 1e-6);
  }
}

TEST(Opacity, SharesArePositiveAndSumToOneAnywhere) {
  for (double temperature = 0; temperature < 4000; temperature += 50) {
    for (const double h2o : {0.0, 1e-9, 0.01, 0.1, 0.3, 0.4, 0.9}) {
      for (const double co2 : {0.0, 0.1}) {
        const Mixture mixture{atmosphere, h2o, co2, 0, 0, 0};
        double sum = 0;
        for (int group = 0; group < wsgg_groups; ++group) {
          const Band<double> band = wsgg_band(mixture, temperature, group);
          ASSERT_TRUE(band.share > 0.005 && band.planck >= 0 && band.planck_slope == 0);
          sum += band.share;
        }
        ASSERT_NEAR(sum, 1, 1e-13);
        ASSERT_GE(flame_band(mixture, temperature).planck, 0);
        ASSERT_TRUE(std::isfinite(flame_band(mixture, temperature).planck_slope));
      }
    }
  }
}

TEST(Opacity, SlopesMatchDifferences) {
  for (const double temperature : {100.0, 400.0, 700.0, 1300.0, 2300.0, 5000.0}) {
    expect_slopes([](double t) { return flame_band(sooty, t); }, temperature);
    for (int group = 0; group < wsgg_groups; ++group) {
      expect_slopes([&](double t) { return wsgg_band(sooty, t, group); }, temperature);
    }
  }
}

TEST(Opacity, FitsAreHeldAtTheEndsOfTheirRanges) {
  const Mixture gas{atmosphere, 0.2, 0.1, 0.1, 0.1, 0}, wet{atmosphere, 0.5, 0, 0, 0, 0};
  EXPECT_EQ(flame_band(gas, 0).planck, flame_band(gas, 300).planck);
  EXPECT_EQ(flame_band(gas, 9000).planck, flame_band(gas, 2500).planck);
  EXPECT_EQ(wsgg_band(gas, 300, 2).share, wsgg_band(gas, 500, 2).share);
  EXPECT_EQ(wsgg_band(wet, 900, 2).planck, wsgg_band({atmosphere, 0.4, 0.1, 0, 0, 0}, 900, 2).planck);

  const auto within = [](OpacityModel model, const Mixture& mixture, double temperature) {
    return within_range(model, mixture, {}, 1, temperature);
  };
  EXPECT_TRUE(within(OpacityModel::flame, gas, 2500) && within(OpacityModel::wsgg, gas, 500));
  EXPECT_FALSE(within(OpacityModel::flame, gas, 2501) || within(OpacityModel::wsgg, gas, 499));
  EXPECT_FALSE(within(OpacityModel::wsgg, wet, 900));
  EXPECT_TRUE(within(OpacityModel::flame, {atmosphere, 0, 0, 0, 0, 1e-6}, 9000));
}

TEST(Opacity, TableIsBilinearInLogarithms) {
  // Uneven nodes; a kink at one of them shows whether the right interval was found.
  const std::vector<double> densities{-8, -7, -1, 0}, temperatures{1, 1.5, 2, 6, 9};
  const auto exact = [](double x, double y) {
    return 0.3 * x + std::abs(y - 2) + 0.1 * x * y + std::abs(x + 7);
  };
  std::vector<double> planck, rosseland;
  for (const double x : densities) {
    for (const double y : temperatures) {
      planck.push_back(exact(x, y));
      rosseland.push_back(-exact(x, y));
    }
  }
  OpacityTableView table{densities.data(), temperatures.data(), planck.data(), rosseland.data(), 4, 5};
  for (double x = -9.9; x < 2; x += 0.7) {
    for (double y = 0.15; y < 11; y += 0.6) {
      const double density = std::exp(x), held = exact(std::clamp(x, -8.0, 0.0), std::clamp(y, 1.0, 9.0));
      const auto band = [&](double t) { return table_band(table, density, t); };
      EXPECT_NEAR(std::log(band(std::exp(y)).planck), x + held, 1e-12);
      EXPECT_NEAR(std::log(band(std::exp(y)).rosseland), x - held, 1e-12);
      expect_slopes(band, std::exp(y));
      EXPECT_EQ(within_range(OpacityModel::table, {}, table, density, std::exp(y)),
                x > -8 && x < 0 && y > 1 && y < 9);
    }
  }
  EXPECT_EQ(table_band(table, 0, 0).planck, 0);
  EXPECT_NEAR(table_band(table, 1, std::exp(9.0)).planck, std::exp(exact(0, 9)), 1e-6);
  table.densities = 1;
  EXPECT_NEAR(table_band(table, 1, std::exp(3.0)).planck, std::exp(exact(-8, 3)), 1e-12);
}

// ---- Rays ----

std::vector<double> spaced(double from, double to, int cells, double power = 1) {
  std::vector<double> faces;
  for (int i = 0; i <= cells; ++i) faces.push_back(from + (to - from) * std::pow(1.0 * i / cells, power));
  return faces;
}

Grid cylinder(int r_cells, double height, int z_cells) {
  return {{spaced(0, 1, r_cells), spaced(0, height, z_cells), {0, 2 * pi}}};
}

RayCell absorber(double extinction, double source) { return {extinction, source, source, 0}; }

struct Wall {
  FaceKind kind = FaceKind::surface;
  double emissivity = 1, emissive_power = 0, net_flux = 0;
  Vector reduced_flux{};
};
constexpr Wall mirror{FaceKind::mirror}, periodic{FaceKind::periodic};

/// A scene given by functions of (r, z, theta).
struct Enclosure {
  Grid grid;
  std::function<RayCell(const Vector&)> gas = [](const Vector&) { return absorber(1e-40, 0); };
  std::array<Wall, 4> walls{};
  std::function<void(Side, const Vector&, Wall&)> patch = [](Side, const Vector&, Wall&) {};
  std::vector<Radiometer> radiometers{};
  int rays = 1024;

  Vector centre(const Triple& cell) const {
    return {grid.centre(0, cell[0]), grid.centre(1, cell[1]), grid.centre(2, cell[2])};
  }

  static std::vector<Triple> cells_of(const Box& box) {
    std::vector<Triple> cells;
    for (int k = box.begin[2]; k < box.end[2]; ++k) {
      for (int i = box.begin[0]; i < box.end[0]; ++i) {
        for (int j = box.begin[1]; j < box.end[1]; ++j) cells.push_back({i, j, k});
      }
    }
    return cells;
  }

  std::vector<RayCell> medium(const Box& box) const {
    std::vector<RayCell> cells;
    for (const Triple& cell : cells_of(box)) cells.push_back(gas(centre(cell)));
    return cells;
  }

  /// The cells of a box that touch a side.
  std::vector<Triple> beside(Side side, const Box& box) const {
    if (side == r_min && grid.has_axis()) return {};
    const int axis = normal_axis(side), index = is_upper(side) ? grid.cells(axis) - 1 : 0;
    return cells_of(box.overlap(box.with(axis, index, index + 1)));
  }

  /// The result over the whole of each side.
  Traced trace(const Triple& wanted = {}) const {
    Problem problem;
    problem.grid = grid;
    problem.radiation.emplace();
    problem.output.rays = rays;
    problem.output.radiometers = radiometers;
    const World& world = test_world();
    const Decomposition split = Decomposition::choose(grid, world.size(), wanted).value();
    const Box box = split.box(world.rank());

    RayScene scene;
    scene.fill = [&](int, RayCell* cells) { std::ranges::copy(medium(box), cells); };
    for (const Side side : all_sides) {
      RaySide& faces = scene.sides[side];
      faces.emissive_power = faces.net_flux = {{}};
      for (const Triple& cell : beside(side, box)) {
        Wall wall = walls[side];
        patch(side, centre(cell), wall);
        faces.kind.push_back(wall.kind);
        faces.emissivity.push_back(wall.emissivity);
        faces.reduced_flux.push_back(wall.reduced_flux);
        faces.emissive_power[0].push_back(wall.emissive_power);
        faces.net_flux[0].push_back(wall.net_flux);
      }
    }
    Traced traced = lantern::trace(problem, split, world, *open_cpu(), scene);
    for (const Side side : all_sides) {
      const int along = tangent_axis(side);
      std::vector<double> whole(static_cast<std::size_t>(grid.cells(along)) * grid.cells(axis_theta));
      const std::vector<Triple> cells = beside(side, box);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        whole[cells[i][axis_theta] * grid.cells(along) + cells[i][along]] = traced.net_flux[side][i];
      }
      world.sum(whole);
      traced.net_flux[side] = whole;
    }
    return traced;
  }
};

/// The integral of the emission along a line, by short Cartesian steps. The radial sides are mirrors,
/// and the ends are surfaces.
double emission_along(const Enclosure& scene, const Vector& from, const Vector& direction) {
  const Grid& grid = scene.grid;
  const double step = 5e-5, inner = grid.faces[axis_r].front(), outer = grid.faces[axis_r].back();
  const auto holding = [&](int axis, double x) {
    return static_cast<int>(std::ranges::upper_bound(grid.faces[axis], x) - grid.faces[axis].begin()) - 1;
  };
  double x = from[axis_r], y = 0, dx = direction[axis_r], dy = direction[axis_theta], sum = 0;
  for (double z = from[axis_z]; z > 0 && z < grid.faces[axis_z].back(); z += step * direction[axis_z]) {
    x += step * dx;
    y += step * dy;
    const double r = std::sqrt(x * x + y * y), wall = std::clamp(r, inner, outer);
    if (r != wall) {
      const double outwards = (x * dx + y * dy) / r, moved = 2 * wall - r;
      dx -= 2 * outwards * x / r;
      dy -= 2 * outwards * y / r;
      x *= moved / r;
      y *= moved / r;
    }
    const double angle = std::fmod(from[axis_theta] + std::atan2(y, x) + 2 * pi, grid.extent(axis_theta));
    const Triple cell{holding(axis_r, std::sqrt(x * x + y * y)), holding(axis_z, z),
                      holding(axis_theta, angle)};
    sum += step * scene.gas(scene.centre(cell)).source;
  }
  return sum;
}

/// The same by the tracer, from the centre of a cell.
double traced_along(const Enclosure& scene, const Triple& cell, const Vector& direction) {
  const Grid& grid = scene.grid;
  const FaceNumbering numbering{grid.box().end};
  std::vector<FaceKind> kinds(numbering.count(), FaceKind::surface);
  std::fill_n(kinds.begin(), numbering(z_min, {}), scene.walls[r_max].kind);
  const std::vector<double> dark(kinds.size());
  const std::vector<RayCell> cells = scene.medium(grid.box());
  const double turn = grid.angle_step();
  const RayGrid faces{grid.faces[0].data(), grid.faces[1].data(), grid.box().end, turn,
                      std::cos(turn),       std::sin(turn)};
  const Medium medium{faces, grid.box(), cells.data(), kinds.data(), dark.data(), 0, 1e9};
  const Vector at = scene.centre(cell);
  Ray ray = medium.start({{cell, at[0], at[1], turn / 2}, direction, {}, {}, -1, 0, 0}, {1, 0, 0});
  medium.follow(ray);
  return ray.intensity / cells[0].extinction;
}

TEST(Rays, CrossTheCellsThatACartesianLineDoes) {
  struct Shape {
    double inner, angle;
    int angles;
    Wall side;
  };
  const double half = std::sqrt(0.5);
  const std::vector<Vector> directions{{-0.8, 0.36, 0.48}, {0.48, -0.36, -0.8}, {-0.6, 0.48, -0.64},
                                       {-half, half, 0},   {0, 1, 0},           {0, -0.6, 0.8}};
  for (const Shape& shape :
       {Shape{0, 2 * pi, 7, mirror}, Shape{0, 2 * pi, 2, mirror}, Shape{0, 2 * pi, 1, mirror},
        Shape{0, pi / 3, 4, mirror}, Shape{0.4, pi / 2, 5, mirror}, Shape{0.4, 2 * pi, 6, mirror}}) {
    Enclosure scene{
        {{spaced(shape.inner, 1, 5, 1.3), spaced(0, 2, 6, 0.8), spaced(0, shape.angle, shape.angles)}}};
    scene.gas = [](const Vector& at) {
      return absorber(1e-20, 2 + std::sin(9 * at[0] + 5 * at[1] + 4 * at[2]));
    };
    scene.walls[r_max] = shape.side;
    for (const Vector& direction : directions) {
      const Triple cell{3, 2, 0};
      EXPECT_NEAR(traced_along(scene, cell, direction), emission_along(scene, scene.centre(cell), direction),
                  2e-3)
          << shape.angles << " angles, direction " << direction[0] << ", " << direction[1];
    }
  }
}

// The flux from an infinite isothermal cylinder, over sigma T^4, from its closed form in Bessel functions.
const std::map<double, double> cylinder_emissivity{{0.1, 0.1770048396}, {1, 0.8142904188}, {5, 0.9922755317}};

TEST(ParallelRays, InfiniteCylinderWithGreyWallsNeedsNoFirstGuess) {
  for (const auto& [depth, gas_emissivity] : cylinder_emissivity) {
    Enclosure scene{cylinder(12, 4, 4), [depth = depth](const Vector&) { return absorber(depth, 1); }};
    scene.walls[z_min] = scene.walls[z_max] = depth == 1 ? periodic : mirror;
    for (const double emissivity : {1.0, 0.5, 0.1}) {
      scene.walls[r_max].emissivity = emissivity;
      const Traced traced = scene.trace();
      EXPECT_NEAR(traced.net_flux[r_max][1] * (1 / emissivity + 1 / gas_emissivity - 1), 1, 3e-3);
      EXPECT_EQ(traced.net_flux[z_min][0], 0);
    }
  }
}

TEST(Rays, ConcentricGreyCylindersExchangeTheTextbookFlux) {
  Enclosure scene{{{spaced(0.5, 1, 3), {0, 4}, {0, 2 * pi}}}};
  scene.walls = {Wall{FaceKind::surface, 0.6, 1}, Wall{FaceKind::surface, 0.3, 0}, mirror, mirror};
  const Traced traced = scene.trace();
  const double flux = 1 / (1 / 0.6 + 0.5 * (1 / 0.3 - 1));
  EXPECT_NEAR(traced.net_flux[r_min][0] / flux, -1, 0.01);
  EXPECT_NEAR(traced.net_flux[r_max][0] / flux, 0.5, 0.005);
}

TEST(Rays, ACoarserSetCarriesReflectionsWhenRaysAreManySlow) {
  Enclosure scene{cylinder(1, 100, 1), [](const Vector&) { return absorber(1, 1); }};
  scene.walls = {mirror, Wall{FaceKind::surface, 0.3}, mirror, mirror};
  scene.rays = (1 << 21) + 1;
  EXPECT_NEAR(scene.trace().net_flux[r_max][0] * (1 / 0.3 + 1 / cylinder_emissivity.at(1) - 1), 1, 1e-3);
}

TEST(Rays, RadiometersReadTheViewFactorOfAHotDisc) {
  Enclosure scene{{{spaced(0, 1, 4), spaced(0, 2, 4), spaced(0, 2 * pi, 5)}}};
  scene.rays = 256;
  scene.walls[z_min].emissive_power = 1;
  const double half = std::sqrt(0.5);
  scene.radiometers = {{"axis", {0, 1, 0}, {0, -1, 0}},
                       {"off the axis", {0.5, 1, -7}, {0, -1, 0}},
                       {"wall", {1, 0.5, 1}, {-1, 0, 0}},
                       {"away", {0.5, 2, 1}, {0, 1, 0}},
                       {"tilted", {0, 2, 3}, {0, -half, half}}};
  const std::vector<double> readings = scene.trace().radiometers;
  EXPECT_NEAR(readings[0], 0.5, 2e-3);
  EXPECT_NEAR(readings[1], 0.5 - 0.5 * 0.25 / std::sqrt(2.25 * 2.25 - 1), 2e-3);
  EXPECT_NEAR(readings[2], (0.0625 + 0.5) / std::sqrt(1.0625) - 0.25, 2e-3);
  EXPECT_EQ(readings[3], 0);
  EXPECT_NEAR(readings[4], 0.2 * half, 2e-3);
}

TEST(Rays, TrappedRaysEndOnTheMeanIntensity) {
  Enclosure scene{cylinder(2, 1, 2), [](const Vector&) { return RayCell{1e-40, 0, 7, 0}; }};
  scene.walls = {mirror, mirror, periodic, periodic};
  scene.rays = 4;
  scene.radiometers = {{"inside", {0.3, 0.2, 0}, {0, 0, 1}}, {"grazing", {1, 0.2, 0}, {0, 0, 1}}};
  for (const double reading : scene.trace().radiometers) EXPECT_NEAR(reading, 7, 1e-12);
}

TEST(Rays, ASourceShinesInAVacuum) {
  // All of a uniform source's power reaches the wall of an infinite cylinder: half its radius times the
  // source.
  Enclosure scene{cylinder(3, 4, 1), [](const Vector&) {
                    return ray_cell({0, 0, 10 / light_speed, 0}, false);
                  }};
  scene.walls[z_min] = scene.walls[z_max] = mirror;
  EXPECT_NEAR(scene.trace().net_flux[r_max][0], 5, 0.05);
}

// A source that rises by 3q/4 per unit of optical depth sends a flux q.
TEST(Rays, ThickCellsCarryTheDiffusiveFlux) {
  for (const double albedo : {0.0, 1.0}) {
    for (const double cell_depth : {1.0, 3.0, 30.0, 3000.0}) {
      const double extinction = 16 * cell_depth, surface = 1e4;
      Enclosure scene{cylinder(1, 1, 16), [&](const Vector& at) {
                        const double source = surface + 0.75 * extinction * at[axis_z];
                        return RayCell{extinction, source, source, albedo};
                      }};
      scene.walls[r_max] = mirror;
      scene.walls[z_min] = {FaceKind::surface, 1, surface - 0.5, 1};
      scene.radiometers = {{"flush", {0.5, 0, 0}, {0, 1, 0}}};
      scene.rays = 256;
      const Traced traced = scene.trace();
      EXPECT_NEAR(traced.net_flux[z_min][0], 1, 1e-3) << albedo << ", " << cell_depth;
      EXPECT_NEAR(traced.radiometers[0], surface + 0.5, 1e-3);
    }
  }
}

// The emissivity of a half-space that scatters isotropically, from Chandrasekhar's H function. The cells are
// far too thick to show its cool skin, and the moment solution is the Eddington closure's.
TEST(Rays, AThickScatteringBodyHasACoolSkin) {
  for (const auto& [albedo, emissivity] :
       std::map<double, double>{{0.5, 0.8535}, {0.9, 0.5220}, {0.99, 0.2054}}) {
    const double k = std::sqrt(3 * (1 - albedo)), flux = 4 * k / (3 + 2 * k);
    for (const double gap : {0.0, 0.5}) {
      Enclosure scene{cylinder(1, 1, 8), [&, albedo = albedo](const Vector& at) {
                        return at[axis_z] < gap ? RayCell{1e-40, 0, flux / 2, 0} : RayCell{1e4, 1, 1, albedo};
                      }};
      scene.walls[r_max] = mirror;
      scene.walls[z_min].net_flux = flux;
      EXPECT_NEAR(scene.trace().net_flux[z_min][0] / emissivity, 1, 0.02) << albedo << ", " << gap;
    }
  }
}

TEST(ParallelRays, ABeamLightsOnlyWhatItPointsAt) {
  Enclosure scene{cylinder(12, 2, 12), [](const Vector&) { return absorber(0.5, 0); }};
  scene.rays = 32;
  scene.patch = [](Side side, const Vector& at, Wall& wall) {
    if (side == z_min && at[axis_r] < 0.5) wall = {FaceKind::surface, 1, 3, -3, {0, 1, 0}};
  };
  const Traced axial = scene.trace();
  for (int i = 0; i < 12; ++i) {
    EXPECT_NEAR(axial.net_flux[z_min][i], i < 6 ? -3 : 0, 1e-6);
    EXPECT_NEAR(axial.net_flux[z_max][i], i < 6 ? 3 * std::exp(-1) : 0, 1e-6);
    EXPECT_NEAR(axial.net_flux[r_max][i], 0, 1e-6);
  }

  // A cone of light from a band of the side crosses the axis, and lands on the side 1.5 higher.
  scene.patch = [](Side side, const Vector& at, Wall& wall) {
    if (side == r_max && at[axis_z] < 1.0 / 3) wall = {FaceKind::surface, 1, 3, -3, {-0.8, 0.6, 0}};
  };
  const Traced cone = scene.trace();
  for (int j = 2; j < 12; ++j) {
    EXPECT_NEAR(cone.net_flux[r_max][j], j == 9 || j == 10 ? 3 * std::exp(-1.25) : 0, 1e-6);
  }
}

Enclosure lumpy_furnace() {
  Enclosure scene{{{spaced(0, 1, 12, 1.2), spaced(0, 2, 13, 0.9), spaced(0, pi, 12)}}};
  scene.gas = [](const Vector& at) {
    const double wave = std::sin(5 * at[0] + 3 * at[1] + 2 * at[2]);
    return RayCell{1.5 + wave, 3 + wave + at[1], 2 + at[0], 0.4};
  };
  scene.walls[r_max] = {FaceKind::surface, 0.6, 1, 0.5};
  scene.walls[z_max] = mirror;
  scene.patch = [](Side side, const Vector& at, Wall& wall) {
    if (side == r_max && at[axis_theta] < 1) wall = mirror;
  };
  scene.radiometers = {{"a", {0.1, 0.2, 0.3}, {1, 0, 0}}, {"b", {1, 1.7, 3}, {-0.6, 0, 0.8}}};
  scene.rays = 16;
  return scene;
}

TEST(ParallelRays, EverySplitGivesTheSameBits) {
  Enclosure scene = lumpy_furnace();
  scene.walls[z_min] = {FaceKind::surface, 1, 2, -1, {0.1, 0.5, 0.3}};
  const Traced first = scene.trace({0, 1, 1});
  EXPECT_GT(first.radiometers[1], 1);
  if (test_world().size() == 1) return;
  for (const Triple& wanted : {Triple{1, 0, 1}, Triple{1, 1, 0}, Triple{}}) {
    const Traced other = scene.trace(wanted);
    EXPECT_EQ(other.net_flux, first.net_flux);
    EXPECT_EQ(other.radiometers, first.radiometers);
  }
}

TEST(Rays, AnIsothermalEnclosureHasNoNetFlux) {
  Enclosure scene = lumpy_furnace();
  scene.gas = [](const Vector& at) { return RayCell{std::exp(8 * at[0] - 3), 1, 1, 0.4}; };
  scene.walls[z_min].emissive_power = 1;
  scene.walls[r_max].net_flux = 0;
  for (const std::vector<double>& side : scene.trace().net_flux) {
    for (const double flux : side) ASSERT_NEAR(flux, 0, 1e-13);
  }
}

}  // namespace
}  // namespace lantern
