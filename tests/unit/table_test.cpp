// Tables of every layout and unit: each is read as what it is, or refused with the cause.
#include <fmt/core.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "config_support.hpp"
#include "input/units.hpp"

namespace lantern {
namespace {

struct Place {
  double r, z, theta;
  double x() const { return r * std::cos(theta); }
  double y() const { return r * std::sin(theta); }
};
using Places = std::vector<Place>;
using Law = double (*)(const Place&);

double linear(const Place& p) { return 1000 + 200 * p.x() - 150 * p.y() + 90 * p.z; }
double conical(const Place& p) { return 1000 + 200 * p.r + 90 * p.z; }
double smooth(const Place& p) { return 1000 + 200 * p.r * p.r + 100 * std::sin(p.z); }

std::vector<double> spread(int count, double low, double high) {
  std::vector<double> values(count);
  for (int n = 0; n < count; ++n) values[n] = std::lerp(low, high, n / std::max(count - 1.0, 1.0));
  return values;
}

Places mesh(const std::vector<double>& radii, const std::vector<double>& heights,
            const std::vector<double>& angles = {0}) {
  Places places;
  for (const double theta : angles) {
    for (const double r : radii) {
      for (const double z : heights) places.push_back({r, z, theta});
    }
  }
  return places;
}

std::string cartesian_table(const Places& places, Law law) {
  std::string text = "x,y,z,temperature\n";
  for (const Place& p : places) text += fmt::format("{},{},{},{}\n", p.x(), p.y(), p.z, law(p));
  return text;
}

std::string meridian_table(const Places& places, Law law) {
  std::string text = "r,z,temperature\n";
  for (const Place& p : places) text += fmt::format("{},{},{}\n", p.r, p.z, law(p));
  return text;
}

/// Loads tables onto the small case, whose grid is r <= 1 and 0 <= z <= 2.
class Tables : public testing::Test {
 protected:
  Case load(const std::string& text, const std::vector<std::string>& overrides) const {
    scratch_.write("a.csv", text);
    return load_case(scratch_.write("case.yaml", small_case), overrides);
  }
  Field field(const std::string& text, const std::string& options = "", int angles = 6) const {
    return load(text, {fmt::format("grid.theta.cells={}", angles),
                       "initial.temperature={file: a.csv" + options + "}"})
        .initial.temperature.value();
  }

  /// The largest error at the cell centres.
  static double error(const Field& field, Law law, int angles = 6) {
    double worst = 0;
    for (const Place& p : mesh(spread(8, 0.0625, 0.9375), spread(16, 0.0625, 1.9375),
                               spread(angles, pi / angles, 2 * pi - pi / angles)))
      worst = std::max(worst, std::abs(at(field, p.r, p.z, p.theta) - law(p)));
    return worst;
  }

  double uniform(double low = 0, double high = 1) {
    return std::uniform_real_distribution(low, high)(random);
  }
  Places cloud(int count, bool solid) {
    Places places(count);
    for (Place& p : places)
      p = {solid ? std::sqrt(uniform()) : uniform(), uniform(0, 2), solid ? uniform(-pi, pi) : 0};
    return places;
  }

  std::mt19937_64 random{11};

 private:
  Scratch scratch_;
};

TEST_F(Tables, OneFieldInAnyLayoutOrderJitterAndUnitIsReadOrRefused) {
  struct Spelling {
    const char* unit;
    double scale, offset = 0;
  };
  const std::vector<Spelling> lengths{{"m", 1}, {"m", 1}, {"cm", 0.01}, {"mm", 1e-3}, {"inch", 0.0254}};
  const std::vector<Spelling> degrees{
      {"K", 1}, {"K", 1}, {"°C", 1, 273.15}, {"degF", 5.0 / 9, 459.67 * 5 / 9}};
  for (int trial = 0; trial < fuzz_trials(150); ++trial) {
    const int layout = static_cast<int>(random() % 7), count = 12 + static_cast<int>(random() % 8);
    const bool solid = layout >= 3, cartesian = layout >= 5;
    Places places =
        mesh(spread(count, 0, 1), spread(count, 0, 2), solid ? spread(16, 0, 15 * pi / 8) : std::vector{0.0});
    if (layout == 1) places = cloud(100 * count, false);
    if (layout == 4 || layout == 6) places = cloud(300 * count, true);
    for (Place& p : places) p.r *= layout == 2 ? 1 + p.z / 7 : 1;  // each station has its own radii
    if (random() % 2 == 0) std::ranges::shuffle(places, random);

    const Spelling length = lengths[random() % lengths.size()], heat = degrees[random() % degrees.size()];
    const std::vector<std::string> axes = cartesian ? std::vector<std::string>{"x", "y", "z"}
                                          : solid   ? std::vector<std::string>{"r", "theta", "z"}
                                                    : std::vector<std::string>{"r", "z"};
    std::vector<std::string> titles = axes, units;
    titles.emplace_back("temperature");
    for (const std::string& title : titles)
      units.emplace_back(title == "theta" ? "rad" : title == "temperature" ? heat.unit : length.unit);
    const auto style = random() % 5;
    for (std::size_t n = 0; n < titles.size() && style < 2; ++n)
      titles[n] += style == 0 ? " [" + units[n] + "]" : "_" + units[n];
    std::string text = fmt::format("{}\n", fmt::join(titles, ","));
    if (style == 2) text = fmt::format("{}\n", fmt::join(units, ",")) + text;
    if (style == 3) text += fmt::format("{}\n", fmt::join(units, ","));
    if (style == 4) text = fmt::format("# Lengths in {}, temperature in {}\n", length.unit, heat.unit) + text;

    const double jitter = std::array{0.0, 1e-12, 1e-9, 1e-7, 1e-5, 1e-3}[random() % 6];
    const int digits = std::array{6, 9, 17}[random() % 3];
    for (Place p : places) {
      p = {std::abs(p.r + uniform(-jitter, jitter)), p.z + uniform(-jitter, jitter), p.theta};
      text += fmt::format("{:.{}g},", (cartesian ? p.x() : p.r) / length.scale, digits);
      if (solid) text += fmt::format("{:.{}g},", cartesian ? p.y() / length.scale : p.theta, digits);
      text += fmt::format("{:.{}g},{:.{}g}\n", p.z / length.scale, digits,
                          (smooth(p) - heat.offset) / heat.scale, digits);
    }

    const bool converts = random() % 3 > 0;
    std::string options = fmt::format(", name: '{}', scale: {}, offset: {}, columns: {{", titles.back(),
                                      converts ? heat.scale : 1, converts ? heat.offset : 0);
    for (std::size_t n = 0; n < axes.size(); ++n)
      options += fmt::format("{}: {{name: '{}', scale: {}}}, ", axes[n], titles[n],
                             converts && axes[n] != "theta" ? length.scale : 1);
    options += random() % 2 == 0 ? "}" : "}, outside: nearest";

    SCOPED_TRACE(fmt::format("layout {}, jitter {}{}\n{:.300}", layout, jitter, options, text));
    if (converts || (length.scale == 1 && heat.offset == 0)) {
      EXPECT_EQ(refusal([&] { EXPECT_LT(error(field(text, options), smooth), solid ? 30 : 10); }), "");
    } else {
      EXPECT_REFUSED(field(text, options),
                     fmt::format("is in '{}'", length.scale != 1               ? length.unit
                                               : style == 4 && heat.scale == 1 ? "degC"
                                                                               : heat.unit));
    }
  }
}

TEST_F(Tables, ScatteredPointsGiveALinearFieldExactlyOutToTheWalls) {
  for (int trial = 0; trial < fuzz_trials(10); ++trial) {
    EXPECT_LT(error(field(meridian_table(cloud(300, false), conical)), conical), 1e-9);
    EXPECT_LT(error(field(cartesian_table(cloud(800, true), linear)), linear), 1e-9);
  }
  for (const Law law : {linear, conical}) {
    std::string text = "theta,r,z,temperature\n";
    for (const Place& p : cloud(800, true)) text += fmt::format("{},{},{},{}\n", p.theta, p.r, p.z, law(p));
    EXPECT_LT(error(field(text), law), 1e-9);
  }
}

TEST_F(Tables, ScatteredInterpolationIsOfSecondOrder) {
  const auto mean_error = [&](int count) {
    const Field read = field(meridian_table(cloud(count, false), smooth));
    double sum = 0;
    for (const Place& p : mesh(spread(30, 0.2, 0.8), spread(30, 0.3, 1.7)))
      sum += std::abs(at(read, p.r, p.z) - smooth(p));
    return sum;
  };
  EXPECT_NEAR(std::log(mean_error(1000) / mean_error(16000)) / std::log(4), 2, 0.15);
}

TEST_F(Tables, StretchedMeshesAndFewPlanesAreInterpolatedAcrossTheirLongCells) {
  std::vector<double> radii = spread(20, 0, 0.9);
  for (int n = 1; n < 40; ++n) radii.push_back(1 - 0.1 * std::pow(0.75, n));  // to an aspect ratio of 500,000
  Places skewed = mesh(radii, spread(12, -0.1, 2));
  for (Place& p : skewed) p.z += 0.1 * p.r;
  const Field layered = field(meridian_table(skewed, smooth));
  EXPECT_LT(error(layered, smooth), 0.7);
  EXPECT_NEAR(at(layered, 0.9999, 1), smooth({0.9999, 1, 0}), 0.5);
  EXPECT_LT(error(field(cartesian_table(mesh(radii, spread(12, 0, 2), spread(24, 0, 23 * pi / 12)), smooth)),
                  smooth),
            4);

  Places planes = cloud(4000, true);
  for (Place& p : planes) p.z = std::array{0.0, 0.1, 0.3, 1.0, 2.0}[random() % 5];
  const Law bowl = [](const Place& p) { return 1000 + 200 * p.r * p.r + 90 * p.z; };
  EXPECT_LT(error(field(cartesian_table(planes, bowl)), bowl), 5);
}

TEST_F(Tables, AFrontStaysBetweenItsTwoSides) {
  const Field read =
      field(cartesian_table(cloud(3000, true), [](const Place& p) { return p.x() + p.z > 1 ? 2000 : 1e-3; }));
  const auto [least, most] =
      std::ranges::minmax(read.sample({spread(20, 0.02, 0.98), spread(40, 0.02, 1.98), spread(9, 0, 6)}));
  EXPECT_EQ(least, 1e-3);
  EXPECT_EQ(most, 2000);
}

TEST_F(Tables, CellsPastThePointsOrInAHoleAreRefused) {
  const auto without = [&](bool solid, auto is_missing) {
    Places places = cloud(solid ? 20000 : 4000, solid);
    std::erase_if(places, is_missing);
    return solid ? cartesian_table(places, linear) : meridian_table(places, conical);
  };
  const std::string short_one = without(false, [](const Place& p) { return p.z > 1.8; });
  EXPECT_REFUSED(field(short_one), "past the points");
  EXPECT_FALSE(has(refusal([&] { field(short_one); }), "outside"));
  EXPECT_EQ(at(field(short_one, ", outside: 7"), 0.5, 1.95), 7);
  EXPECT_NEAR(at(field(short_one, ", outside: nearest"), 0.5, 1.95), conical({0.5, 1.8, 0}), 3);
  EXPECT_REFUSED(field(without(false, [](const Place& p) { return p.r > 0.5 && p.z < 0.7; })), "hole");
  EXPECT_REFUSED(field(without(false, [](const Place& p) { return std::hypot(p.r - 0.5, p.z - 1) < 0.25; })),
                 "hole");
  EXPECT_REFUSED(field(without(true, [](const Place& p) { return p.r < 0.5; })), "hole");
  EXPECT_REFUSED(field(without(true, [](const Place& p) { return p.theta < 0; })), "past the points");
}

TEST_F(Tables, WedgesPlanesLinesAndWallsInXYZAreReadAsWhatTheyAre) {
  const std::vector<double> radii = spread(21, 0, 1), heights = spread(21, 0, 2);
  EXPECT_LT(error(field(cartesian_table(mesh(radii, heights, {1}), smooth)), smooth), 0.3);
  const std::string wedge = cartesian_table(mesh(radii, heights, {-0.04, 0.04}), smooth);
  EXPECT_LT(error(field(wedge, "", 1), smooth, 1), 0.6);
  EXPECT_REFUSED(field(wedge), "past the points");
  EXPECT_REFUSED(field(cartesian_table(mesh(radii, heights, {0, pi}), linear)), "one plane across the axis");
  EXPECT_NEAR(at(field(cartesian_table(mesh({0}, heights), conical)), 0.5, 1), 1090, 1e-9);

  Places wall = cloud(3000, true), floor = cloud(500, true);
  for (Place& p : wall) p.r = uniform(0.997, 1);
  for (Place& p : floor) p.z = 0;
  const Law law = [](const Place& p) { return 1000 + 100 * p.x() * p.x() + 50 * p.z; };
  const auto on = [&](const std::string& side, const Places& places) {
    const Case c =
        load(cartesian_table(places, law),
             {"grid.theta.cells=6", "boundaries." + side + "={type: wall, temperature: {file: a.csv}}"});
    return c.boundaries[side == "r_max" ? r_max : z_min][0].light.temperature;
  };
  const Field side = on("r_max", wall), end = on("z_min", floor);
  for (const double theta : spread(20, 0, 2 * pi)) {
    EXPECT_NEAR(at(side, 1, 1, theta), law({1, 1, theta}), 1);
    EXPECT_NEAR(at(end, 0.5, 0, theta), law({0.5, 0, theta}), 1.5);
  }
  EXPECT_REFUSED(field(cartesian_table(wall, law)), "past the points");
  EXPECT_REFUSED(field(cartesian_table(floor, law)), "past the points");
  for (Place& p : floor) p.z = -0.5;
  EXPECT_REFUSED(field(cartesian_table(floor, law), ", outside: nearest"), "under a tenth");
}

TEST_F(Tables, TheCellCentresOfACoarserMeshFillTheGrid) {
  const auto read = [&](double top) {
    return load(meridian_table(mesh(spread(10, 0.05, 0.95), spread(10, 0.1, top)), conical),
                {"grid.r.cells=50", "initial.temperature={file: a.csv}"})
        .initial.temperature.value();
  };
  EXPECT_NEAR(at(read(1.9), 0.99, 1.9375), conical({0.99, 1.9375, 0}), 1e-9);
  EXPECT_REFUSED(read(1.8), "past the data");
}

TEST_F(Tables, ARefinedMeshIsNotTakenForProfiles) {
  Places places = mesh(spread(11, 0, 1), spread(11, 0, 2));
  for (const Place& p : mesh(spread(7, 0, 0.3), spread(10, 0.1, 1.9))) places.push_back(p);
  EXPECT_LT(error(field(meridian_table(places, smooth), ", outside: nearest"), smooth), 1);
}

TEST_F(Tables, AMissingCoordinateIsNamed) {
  for (const char* title : {"height", "station"}) {
    std::string text = fmt::format("cell,r,{},temperature\n", title);
    for (const Place& p : cloud(300, false))
      text += fmt::format("{},{},{},{}\n", text.size(), p.r, p.z, smooth(p));
    EXPECT_REFUSED(field(text, ", outside: nearest"), fmt::format("the column '{}'", title));
  }
  std::string jittered = "run,r,z,temperature\n";
  for (const Place& p : cloud(300, false))
    jittered += fmt::format("1,{0},{1},{2}\n2,{3},{1},300\n", p.r, p.z, smooth(p), p.r + 1e-8);
  EXPECT_REFUSED(field(jittered), "differ in 'run'");
  EXPECT_REFUSED(field("time,z,temperature\n0,0,300\n1,0,400\n0,2,500\n1,2,600\n"), "differ in 'time'");
  EXPECT_REFUSED(field("time,r,temperature\n0,-1,300\n1,-1,400\n0,1,500\n1,1,600\n"), "differ in 'time'");
  EXPECT_REFUSED(field("r,temperature\n0,300\n0.5,400\n0.5,500\n1,600\n"), "lines 3 and 4");
}

TEST_F(Tables, ASteepStepIsNotRoundOff) {
  const Field step = field("r,temperature\n0,900\n0.5,900\n0.5000001,300\n1,300\n");
  EXPECT_EQ(at(step, 0.49, 1), 900);
  EXPECT_EQ(at(step, 0.51, 1), 300);
}

TEST(Units, AreKnownAsExportersAndPeopleSpellThem) {
  struct Known {
    const char *text, *si;
    double scale;
  };
  for (const auto& [text, si, scale] : std::vector<Known>{{"[ kg m^-3 ]", "kg/m^3", 1},
                                                          {"g/cm³", "kg/m^3", 1000},
                                                          {"cm-1", "1/m", 100},
                                                          {"kW/m3", "W/m^3", 1000},
                                                          {"MPa", "Pa", 1e6},
                                                          {"mbar", "Pa", 100},
                                                          {"(pascal)", "Pa", 1},
                                                          {"MM", "m", 1e-3},
                                                          {"Millimetres", "m", 1e-3},
                                                          {"\xB5m", "m", 1e-6},
                                                          {"10^-3 m", "m", 1e-3},
                                                          {"km s-1", "m/s", 1000},
                                                          {"kg/kmol", "kg/mol", 1e-3},
                                                          {"W/(m^2 K)", "kg s^-3 K^-1", 1},
                                                          {"erg/cm^3", "J/m^3", 0.1},
                                                          {"vol%", "mol/mol", 0.01},
                                                          {"degrees", "rad", pi / 180}}) {
    const input::Unit unit = input::parse_unit(text).value_or(input::Unit{.scale = 0});
    EXPECT_NEAR(unit.scale / scale, 1, 1e-12) << text;
    EXPECT_TRUE(unit.measures_the_same_as(input::parse_unit(si).value())) << text;
  }
  for (const char* text : {"C", "(c)", "°C", "\260C", "deg C", "degrees Celsius", "℃"})
    EXPECT_EQ(input::parse_unit(text).value().offset, 273.15) << text;
  for (const char* text : {"mean", "rms", "", "12"}) EXPECT_FALSE(input::parse_unit(text)) << text;
}

TEST_F(Tables, AUnitIsFoundWhereverTheFileStatesIt) {
  const std::string rows = "0,500\n200,600\n";
  for (const char* head :
       {"# units: cm, K\nz,temperature\n", "% Length unit,cm\nz,temperature\n",
        "Traverse 3, z in cm\n\nz,temperature\n", "# z [cm], temperature [K]\nz,temperature\n",
        "All lengths in centimetres\nz,temperature\n", "# z/cm\nz,temperature\n",
        "z,temperature\n# (cm),(K)\n", "[cm],\nz,temperature\n", "z (cm),temperature\n"}) {
    EXPECT_REFUSED(field(head + rows), "scale: 0.01") << head;
    EXPECT_REFUSED(field(head + rows, ", columns: {z: {scale: 0.001}}"), "scale: 0.01") << head;
    EXPECT_EQ(at(field(head + rows, ", columns: {z: {scale: 0.01}}"), 0, 1), 550) << head;
  }
  for (const char* head : {"# Flame C, nozzle d = 7.2 mm\n", "Run 4 in the big furnace at 20 C\n",
                           "# wall thickness in mm, z in m\n"})
    EXPECT_EQ(at(field(head + ("z,temperature\n" + rows)), 0, 0), 500) << head;
  EXPECT_REFUSED(field("z,temperature,unit\n0,500,degC\n2,600,degC\n"), "offset: 273.15");
  EXPECT_REFUSED(field("z,T (C)\n0,500\n2,600\n", ", name: T (C), scale: 1.1"), "offset: 273.15");
  EXPECT_REFUSED(field("x/d,temperature\n" + rows, ", columns: {z: x/d}"), "scale: FACTOR");
  EXPECT_REFUSED(load("density (g/cm3),temperature,planck,rosseland\n1,1,1,1\n",
                      {"initial.density=1", "radiation.absorption={model: table, file: a.csv, units: si}"}),
                 "`units` does not say");
  EXPECT_REFUSED(
      load("z,h2o (%)\n0,0.5\n2,0.6\n", {"radiation.absorption={model: flame, h2o: {file: a.csv}}"}),
      "scale: 0.01");
}

TEST_F(Tables, MassFractionsBecomeMoleFractions) {
  // Methane burnt in air leaves 1 CO2, 2 H2O and 7.52 N2, which weigh 44.01, 36.03 and 210.66 g.
  const std::string table = "z,h2o,molar_mass\n0,0.123942,0.027633\n2,0.123942,0.027633\n";
  const auto mixture = [&](const std::string& keys) {
    return load(table, {"radiation.absorption={model: wsgg, " + keys + "}"}).radiation->absorption;
  };
  const Opacity burnt =
      mixture("fractions: mass, molar_mass: {file: a.csv}, h2o: {file: a.csv}, co2: 0.151393, soot: 1e-7");
  EXPECT_NEAR(at(burnt.h2o, 0, 1), 2 / 10.52, 1e-5);
  EXPECT_NEAR(at(burnt.co2, 0, 1), 1 / 10.52, 1e-5);
  EXPECT_EQ(burnt.soot.constant(), 1e-7);
  EXPECT_EQ(mixture("fractions: mass, molar_mass: 0.01802, h2o: 1").h2o.constant(), 1);
  EXPECT_REFUSED(mixture("fractions: mass, h2o: 0.1"), "molar_mass: missing");
  EXPECT_REFUSED(mixture("fractions: mass, molar_mass: 28, h2o: 0.1"), "not g/mol");
  EXPECT_REFUSED(mixture("fractions: mass, molar_mass: 0.029, h2o: 0.9"), "worked out with molar_mass");
  EXPECT_REFUSED(mixture("molar_mass: 0.029, h2o: 0.1"), "add fractions: mass");
}

TEST(Case, EveryPatchClaimsAFace) {
  const auto floor = [](const std::string& where, int cells) {
    return refusal([&] {
      parse_case(small_case, "case",
                 {fmt::format("grid.r.cells={}", cells),
                  "boundaries.z_min=[{where: '" + where + "', type: open}, {type: reflect}]"});
    });
  };
  EXPECT_TRUE(has(floor("r < 0.05", 8), "z_min.0.where: this patch claims no face"));
  EXPECT_TRUE(has(floor("r < 5", 8), "z_min.1: this patch claims no face"));
  EXPECT_EQ(floor("abs(r - 0.00175) < 1e-4", 2000), "") << "one face in 2,000 is enough";
}

}  // namespace
}  // namespace lantern
