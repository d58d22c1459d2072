// Formulas, CSV tables and opacity tables. HDF5 fields are tested through the program, with files from h5py.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "config_support.hpp"
#include "input/csv.hpp"
#include "input/formula.hpp"
#include "input/text.hpp"

namespace lantern {
namespace {

Field formula(const std::string& text) {
  return Field(input::parse_formula(text, input::predefined_constants(), 0b1111).source);
}

std::vector<double> counted(std::size_t count, double first, double step) {
  std::vector<double> values(count);
  for (std::size_t n = 0; n < count; ++n) values[n] = first + step * static_cast<double>(n);
  return values;
}

TEST(Formula, MeansWhatAPhysicistReads) {
  const std::vector<std::pair<std::string, double>> known{{"-2^2", -4},
                                                          {"2^3^2", 512},
                                                          {"2**-1", 0.5},
                                                          {"5/2", 2.5},
                                                          {"1.0d-3", 1e-3},
                                                          {"1.0-103", -102},
                                                          {"log(exp(2)) + ln(1) + log10(100)", 4},
                                                          {"0.5 && 1", 1},
                                                          {"0 || 1 < 2 && 2 != 2", 0},
                                                          {"r < 1 ? 1 : r < 3 ? 2 : 3", 2},
                                                          {"min(4, r, z) + max(r, z)", 5},
                                                          {"mod(-1, 3) + floor(-0.5) + ceil(0.5)", 2},
                                                          {"hypot(x, y)", 2},
                                                          {"atan2(y, x)", 0.5},
                                                          {"a_rad*c/sigma", 4},
                                                          {"erf(1) + erfc(1)", 1},
                                                          {"bessel_j(0, 2.404825557695773)", 0},
                                                          {"bessel_j(1, -1)", -0.44005058574493355}};
  for (const auto& [text, value] : known) EXPECT_NEAR(at(formula(text), 2, 3, 0.5), value, 1e-14) << text;
  for (const std::string& name : input::function_names()) {
    const bool works =
        refusal([&] { formula(name + "(r)"); }).empty() || refusal([&] { formula(name + "(1, r)"); }).empty();
    EXPECT_TRUE(works) << name;
  }
}

TEST(Formula, RefusesWhatNobodyMeans) {
  const std::vector<std::pair<std::string, std::string>> wrong{{"0.3 < r < 0.4", "do not chain"},
                                                               {"max(1, 0 <= r + (1) == 1)", "do not chain"},
                                                               {"r = 0.5", "would assign"},
                                                               {"1,5", "comma"},
                                                               {"2*(1,5)", "comma"},
                                                               {"2r", "products with *"},
                                                               {"r z", "one operator"},
                                                               {"pi(2)", "not a function"},
                                                               {"sin", "is a function"},
                                                               {"sqr(2)", "did you mean 'sqrt'"},
                                                               {"thetta", "did you mean 'theta'"},
                                                               {"sin(1, 2)", "arguments"},
                                                               {"(r", "never closed"},
                                                               {"r)", "no ("},
                                                               {"r < 1 ? 2", "broken choice"},
                                                               {"10%", "fraction"},
                                                               {"r & z", "cannot read"},
                                                               {"1e999", "not a number"},
                                                               {" ", "empty"},
                                                               {std::string(4001, '1'), "limit of 4000"}};
  for (const auto& entry : wrong) EXPECT_REFUSED(formula(entry.first), entry.second) << entry.first;
}

/// A random formula, and the same as C++.
struct Random {
  std::string text;
  std::function<double(double r, double z, double theta)> value;
};

Random random_formula(std::mt19937_64& random, int depth) {
  using D = double;
  if (depth == 0) {
    const std::vector<Random> leaves{{"r", [](D r, D, D) { return r; }},
                                     {"z", [](D, D z, D) { return z; }},
                                     {"theta", [](D, D, D theta) { return theta; }},
                                     {"y", [](D r, D, D theta) { return r * std::sin(theta); }},
                                     {"t", [](D, D, D) { return 0.25; }},
                                     {"0.7", [](D, D, D) { return 0.7; }}};
    return leaves[random() % leaves.size()];
  }
  const std::vector<std::pair<const char*, D (*)(D, D, D)>> forms{
      {"({0} - {1} + {2})", [](D a, D b, D c) { return a - b + c; }},
      {"({0} * {1} / (1 + {2}^2))", [](D a, D b, D c) { return a * b / (1 + c * c); }},
      {"({0} < {1} ? {2} : -{1})", [](D a, D b, D c) { return a < b ? c : -b; }},
      {"max({0}, {1}, {2})",
       [](D a, D b, D c) {
         return std::max({a, b, c});
       }},
      {"hypot({0}, cos({1}))", [](D a, D b, D) { return std::hypot(a, std::cos(b)); }}};
  const auto form = forms[random() % forms.size()];
  const std::array parts{random_formula(random, depth - 1), random_formula(random, depth - 1),
                         random_formula(random, 0)};
  return {fmt::format(fmt::runtime(form.first), parts[0].text, parts[1].text, parts[2].text),
          [=](D r, D z, D theta) {
            return form.second(parts[0].value(r, z, theta), parts[1].value(r, z, theta),
                               parts[2].value(r, z, theta));
          }};
}

TEST(Formula, RandomOnesMatchCompiledCodeOnAnyLatticeAndThreadCount) {
  std::mt19937_64 random(3);
  const int threads = omp_get_max_threads();
  for (int trial = 0; trial < 200; ++trial) {
    const bool large = trial % 40 == 0;  // several tiles, and enough points for threads
    const Lattice points{counted(large ? 23 : 1 + random() % 5, 0.1, 0.13),
                         counted(large ? 301 : 1 + random() % 5, -0.5, 0.3),
                         counted(large ? 3 : 1 + random() % 3, 0.2, 1.1), 0.25};
    const Random expected = random_formula(random, 1 + trial % 3);
    omp_set_num_threads(1 + trial % 3);
    const std::vector<double> values = formula(expected.text).sample(points);
    auto value = values.begin();
    for (const double theta : points.theta) {
      for (const double r : points.r) {
        for (const double z : points.z) ASSERT_EQ(*value++, expected.value(r, z, theta)) << expected.text;
      }
    }
  }
  omp_set_num_threads(threads);
}

TEST(Formula, DamagedOnesAreRefusedOrEvaluated) {
  std::mt19937_64 random(4);
  int evaluated = 0;
  for (int trial = 0; trial < fuzz_trials(3000); ++trial) {
    const std::string text = damaged(random_formula(random, 1 + trial % 2).text, random);
    evaluated += static_cast<int>(refusal([&] { formula(text).sample({{1, 2}, {3, 4}, {5, 6}}); }).empty());
  }
  EXPECT_GT(evaluated, 30);
}

TEST(Formula, OnlyPointsInUseAreChecked) {
  const Field field = formula("sqrt(1 - r)");
  const Lattice points{{0, 2}, {0}, {0}};
  EXPECT_EQ(field.sample(points, std::vector<char>{1, 0})[0], 1);
  EXPECT_REFUSED(field.sample(points), "at r = 2, z = 0, theta = 0: the formula gives NaN");
}

using Role = input::Column::Role;
const std::vector<input::Column> wanted{
    {"r", "m", true, Role::cylindrical, "r"}, {"z", "m", true, Role::cylindrical, "z"}, {"temperature", "K"}};
input::Columns table(const std::string& text) { return input::parse_csv(text, "a.csv", wanted).columns; }

TEST(Csv, TablesAsPeopleSaveThem) {
  const Scratch scratch;
  const input::Columns clean{{}, {0, 0.5}, {1200.5, 1e-3}};
  for (const char* text : {
           "z,temperature\n0,1200.5\n0.5,0.001\n",
           "z,temperature\r\n0,1200.5\r\n0.5,0.001",
           "z,temperature\r0,1200.5\r.5,+1E-3\r",
           "\xEF\xBB\xBFz,temperature\n0,1200.5\n0.5,1.0d-3\n",
           "z;temperature\n0;1200,5\n0,5;0,001\n",
           "sep=;\nz;temperature;\n0;1200.5;\n0.5;0.001;\n",
           "z\ttemperature\n0\t1200,5\n0,5\t1,0D-03\n",
           "z\t\ttemperature\n0\t1200.5\n0.5 \t0.001\n",
           "  z    temperature\n  0,0  1200,5\n  0,5  0,001\n",
           "\"Z\", \"Temperature\"\n\"0\", \"1200,5\"\n\"0,5\", \"0,001\"\n",
           "'z','TEMPERATURE'\n0,1200.5\n0.5,0.001\n",
           "z (m),Temperature [K]\n0,1200.5\n0.5,0.001\n",
           "z,temperature\n(m),K\n0,1200.5\n0.5,0.001\n",
           "Run 7, 2024\nMeasured temperature against z\n\nz,temperature\n0,1200.5\n0.5,0.001\n",
           "# z temperature\n# temperature in K against z\n0 1200.5\n% 1 2\n0.5 0.001  # last\n",
           "z,temperature\n\n0,1200.5\n,\n#0.2,300\n   \n0.5,0.001\n,\n\n",
           ",note,temperature,z\n0,\"a, \"\"b\"\"\",1200.5,0\n1,caf\xE9 #2,0.001,0.5\n",
       }) {
    input::Columns read;
    EXPECT_EQ(refusal([&] { read = input::read_csv(scratch.write("é ü/a b.csv", text), wanted).columns; }),
              "")
        << text;
    EXPECT_EQ(read, clean) << text;
  }
  EXPECT_EQ(table("z temperature\n0.1234-103 1\n")[1][0], 0.1234e-103);
}

TEST(Csv, DoubtfulTablesAreRefusedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> doubtful{
      {"z,temperature\n0,5,1200,5\n", "a.csv:2: the row has 4 cells"},
      {"z temperature x\n0 1 2\n1 2\n", "a.csv:3: the row has 2 cells"},
      {"z\ttemperature\n0\t1,200\n1\t950\n", "a.csv:2: the ',' in '1,200' may mark"},
      {"z;temperature\n0;1.200\n1;950\n", "may mark decimals or thousands"},
      {"z;temperature\n0,5;1.200\n", "one decimal mark"},
      {"z,temperature\n0,\"1,200.5\"\n", "thousands separator"},
      {"z,temperature\n0,1\n1,\n", "a.csv:3: an empty cell"},
      {"z,temperature\n0,NaN\n", "'NaN' in the column 'temperature'"},
      {"z,temperature\n0,1\n#DIV/0!,2\n", "'#DIV/0!'"},
      {"z,temperature\n#N/A,2\n0,1\n", "'#N/A'"},
      {"z,temperature\nmm,K\n0,1\n", "a.csv:2: 'z' is in 'mm'"},
      {"z,temperature (C)\n0,1\n", "add `offset: 273.15`"},
      {"z,r (mm),temperature\n0,1,1\n", "{r: {name: 'r (mm)', scale: 0.001}}"},
      {"z,r_out,temperature\n0,1,1\n", "looks like r"},
      {"z,z,temperature\n0,1,1\n", "two columns"},
      {"Title\nheight,temperature\n0,1\n", "a.csv:2: no column is named 'r' or 'z'"},
      {"0,1\n2,3\n", "no header"},
      {"", "no header"},
      {"z,temperature\n", "no rows"},
      {std::string(100001, 'z'), "longer than the limit"}};
  for (const auto& entry : doubtful)
    EXPECT_REFUSED(table(entry.first), entry.second) << entry.first.substr(0, 80);
}

TEST(Csv, RandomNumbersSurviveEveryDialect) {
  std::mt19937_64 random(5);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int trial = 0; trial < 300; ++trial) {
    const std::string gap = std::array{",", ";", "\t", "   ", " , ", "|"}[random() % 6];
    const std::string quote = random() % 2 == 0 ? "\"" : "";
    const char mark = random() % 2 == 0 && (gap.find(',') == std::string::npos || !quote.empty()) ? ',' : '.';
    input::Columns expected(3);
    std::string text = fmt::format("{1}r{1}{0}{1}z{1}{0}{1}temperature{1}\n", gap, quote);
    for (int cell = 0; cell < 12; ++cell) {
      std::string number = fmt::format(
          "{}", expected[cell % 3].emplace_back(uniform(random) * std::pow(10, 30 * uniform(random))));
      std::ranges::replace(number, '.', mark);
      std::ranges::replace(number, 'e', "eEdD"[random() % 4]);
      text += quote + number + quote + (cell % 3 == 2 ? "\n" : gap);
    }
    EXPECT_EQ(table(text), expected) << text;
  }
}

/// Loads a CSV as the volume source of the small case, whose grid is r <= 1 and 0 <= z <= 2.
class CsvField : public testing::Test {
 protected:
  Case load(const std::string& text, const std::vector<std::string>& overrides) const {
    scratch_.write("data/a.csv", text);
    return load_case(scratch_.write("case.yaml", small_case), overrides);
  }
  Field field(const std::string& text, const std::string& options = "") const {
    return load(text, {"radiation.source={file: data/a.csv" + options + "}"}).radiation->source;
  }
  OpacityTable opacities(const std::string& text, const std::string& options) const {
    return load(text, {"initial.density=1",
                       "radiation.absorption={model: table, file: data/a.csv, " + options + "}"})
        .radiation->absorption.table;
  }

 private:
  Scratch scratch_;
};

TEST_F(CsvField, ShuffledStationsWithTheirOwnRadiiGiveBilinearDataExactly) {
  std::mt19937_64 random(6);
  std::uniform_real_distribution<double> uniform(0, 1);
  const auto exact = [](double r, double z) { return 1 + 2 * r + 3 * z + 4 * r * z; };
  std::vector<std::string> rows;
  for (const double z : {0.0, 0.3, 1.1, 2.0}) {
    for (const double r : {0.0, uniform(random), -uniform(random), 1 + uniform(random)}) {
      rows.push_back(fmt::format("{},{},{}\n", exact(std::abs(r), z) / 8, z, r));
    }
  }
  std::ranges::shuffle(rows, random);
  const Field source = field(std::accumulate(rows.begin(), rows.end(), std::string("q,height,r\n")),
                             ", name: q, scale: 8, columns: {z: height}");
  for (int trial = 0; trial < 100; ++trial) {
    const double r = uniform(random);
    const double z = 2 * uniform(random);
    EXPECT_NEAR(at(source, r, z, 6 * r), exact(r, z), 1e-13);
  }
}

TEST_F(CsvField, NegativeRadiiAreFoldedAndAveraged) {
  const Field source = field("r,source\n-1,10\n-0.25,1\n0.25,2\n0.25,6\n1,20\n");
  EXPECT_EQ(at(source, 0.25, 1), 3);
  EXPECT_EQ(at(source, 1, 1), 15);
  EXPECT_EQ(at(source, 0.1, 1), 3) << "a traverse across the axis covers it";
}

TEST_F(CsvField, ARepeatedHeightIsAJumpInAnyOrder) {
  for (const char* rows : {"0,9\n1,7\n1,3\n2,1\n", "2,1\n1,3\n1,7\n0,9\n", "1,3\n2,1\n0,9\n1,7\n"}) {
    const Field source = field(std::string("z,source\n") + rows);
    EXPECT_EQ(at(source, 0, 0.75), 7.5) << rows;
    EXPECT_EQ(at(source, 0, 1.25), 2.5) << rows;
  }
  EXPECT_EQ(at(field("z,source\n0,0\n1,8\n1,2\n2,4\n"), 0, 0.5), 4) << "a sorted table is taken at its word";
  EXPECT_REFUSED(field("z,source\n1,8\n0,4\n1,2\n2,4\n"), "sort the rows");
  EXPECT_REFUSED(field("z,radius,source\n0,0,1\n0,1,2\n0,2,3\n2,0,4\n"), "differ in 'radius'");
}

TEST_F(CsvField, AnglesWrapRoundTheCircleOnly) {
  const Field circle = field(fmt::format("theta,source\n{},4\n{},1\n0,2\n{},3\n", -pi, -pi / 2, pi / 2));
  EXPECT_NEAR(at(circle, 1, 1, 0.75 * pi), 3.5, 1e-14);
  EXPECT_NEAR(at(circle, 1, 1, 1.75 * pi), 1.5, 1e-14);
  const Field traverse = field("r,theta,source\n-1,0,5\n0,0,2\n1,0,1\n");
  EXPECT_EQ(at(traverse, 1, 1, pi), 5) << "a negative radius lies across the axis";
  EXPECT_REFUSED(field("theta,source\n0,1\n0.5,1\n1,1\n"), "cover theta from 0 to 1");
  EXPECT_REFUSED(field("theta,source\n0,1\n180,1\n"), "not degrees");
}

TEST_F(CsvField, PastTheDataIsAnErrorUnlessOutsideIsGiven) {
  const std::string low = "z,source\n0,1\n1,3\n";
  EXPECT_REFUSED(field(low), "cover z from 0 to 1;");
  EXPECT_EQ(at(field(low, ", outside: nearest"), 0, 1.5), 3);
  EXPECT_EQ(at(field(low, ", outside: 7, scale: 2"), 0, 1.5), 7);
  EXPECT_REFUSED(field(low, ", outside: -7"), "outside: the negative value");
  EXPECT_REFUSED(field("z,r,source\n0,0,1\n0,1,1\n2,0,1\n2,0.5,1\n"), "cover r from 0 to 0.5 at z = 2");
  EXPECT_REFUSED(field("z,source\n0,1\n2,-1\n"), "negative value");
  EXPECT_EQ(at(field("z,source\n0,1\n2,3\n", ", outside: 7"), 0, -0.0625), 1)
      << "a ghost cell takes the edge";
}

TEST_F(CsvField, AnInletProfileNeedCoverOnlyItsPatch) {
  const std::string profile = "z,r,temperature\n0,0,900\n0,0.5,400\n";
  const auto inlet = [&](const std::string& where) {
    return load(profile, {"boundaries.z_min=[{where: " + where +
                          ", type: fixed, temperature: {file: data/a.csv}}, {type: open}]"});
  };
  const Case c = inlet("r < 0.5");
  EXPECT_EQ(at(*c.boundaries[z_min][0].light.outside.temperature, 0.25, -0.0625), 650);
  EXPECT_EQ(c.inputs.size(), 2U);
  EXPECT_REFUSED(inlet("r < 0.8"), "cover r from 0 to 0.5");
}

TEST_F(CsvField, SettingsPointToAnInputAndHoldNoPath) {
  const Case c = load("z,source\n0,1\n2,3\n", {"radiation.source={file: data/a.csv}"});
  EXPECT_EQ(c.settings.at("radiation.source.file"), "input file 1");
  EXPECT_EQ(c.inputs.at(1).filename(), "a.csv");
}

TEST_F(CsvField, GravityIsNotTakenFromItsCoordinate) {
  EXPECT_REFUSED(
      load("z,g\n0,1\n2,1\n", {"gas={evolve: flow, gravity: {z: {file: data/a.csv}}}", "initial.density=1"}),
      "gravity.z.name: missing");
}

TEST_F(CsvField, DamagedTablesAreRefusedOrSampled) {
  const std::array<std::string, 3> seeds{
      "# title\n\"z\",r,theta,source\n0,0,0,1\n0,1,0,2.5\n0,-1,3,1d1\n2,0,0,3\n2,1,1,4\n",
      "z;source\nm;-\n0;1,5\n1;2\n1;3\n2;4\n", "r theta source\n0 0 1\n1 0 2\n1 2 3\n1 4 4\n"};
  std::mt19937_64 random(7);
  int sampled = 0;
  for (int trial = 0; trial < fuzz_trials(1000); ++trial) {
    const std::string text = damaged(seeds[trial % 3], random);
    sampled +=
        static_cast<int>(refusal([&] { field(text, trial % 2 == 0 ? ", outside: nearest" : ""); }).empty());
  }
  EXPECT_GT(sampled, 50);
}

TEST_F(CsvField, OpacityTablesBecomeSiLogarithmsInAnyRowOrder) {
  const OpacityTable si = opacities(
      "temperature,density,rosseland,planck\n100,1000,0.1,1\n10,1,10,100\n100,1,1e3,1e4\n10,1000,1e5,1e6\n",
      "units: si");
  const OpacityTable cgs = opacities(
      "T,rho,kr,kp\n1,-3,2,3\n2,-3,4,5\n1,0,6,7\n2,0,0,1\n",
      "units: cgs, log10: true, columns: {temperature: T, density: rho, planck: kp, rosseland: kr}");
  const auto expect = [](const std::vector<double>& logarithms, const std::vector<double>& values) {
    ASSERT_EQ(logarithms.size(), values.size());
    for (std::size_t n = 0; n < values.size(); ++n) EXPECT_NEAR(logarithms[n], std::log(values[n]), 1e-13);
  };
  for (const OpacityTable& read : {si, cgs}) {
    expect(read.log_density, {1, 1000});
    expect(read.log_temperature, {10, 100});
    expect(read.log_planck, {100, 1e4, 1e6, 1});
    expect(read.log_rosseland, {10, 1e3, 1e5, 0.1});
  }
}

TEST_F(CsvField, BrokenOpacityTablesAreRefused) {
  const std::string most = "density,temperature,planck,rosseland\n1,10,1,1\n1,900,1,1\n2,10,1,1\n";
  EXPECT_REFUSED(opacities(most, "units: si"), "a row for every pair");
  EXPECT_REFUSED(opacities(most + "2,10,1,1\n", "units: si"), "two rows for density 2 and temperature 10");
  EXPECT_REFUSED(opacities(most + "2,900,-1,1\n", "units: si"), "add log10: true");
  EXPECT_REFUSED(opacities(most + "2,900,1,1\n", "units: si, log10: true"), "set log10: false");
  EXPECT_REFUSED(opacities(most, "log10: true"), "units: missing");
}

}  // namespace
}  // namespace lantern
