// The case reader: defaults, overrides, mistakes and files as people save them.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "config_support.hpp"
#include "input/text.hpp"

namespace lantern {
namespace {

using Overrides = std::vector<std::string>;

/// Uses every section, every boundary type but periodic, anchors and constants out of order.
const std::string rich_case = R"yaml(constants: {H: "4*R", R: 0.5}
grid:
  r: {min: 0.1, max: R, cells: 12, stretch: 3}
  z: {faces: [0, H/4, H]}
  theta: {cells: 6, min: -pi/4, max: pi/4}
gas: {evolve: flow, gamma: 5/3, gravity: {z: -9.8}, heating: "1e3*exp(-(x^2 + y^2))"}
radiation:
  absorption: {model: flame, h2o: "0.1*r", co2: 0.05}
  scattering: {model: power_law, coefficient: 2, density_exponent: 1}
initial: {temperature: 300, pressure: 1e5, velocity_theta: "max(r, 0.2)"}
boundaries:
  r_min: &wall {type: wall, temperature: "300 + t", emissivity: 0.5}
  r_max: {<<: *wall, emissivity: 0.25}
  z_max: {type: open, pressure: 1e5, radiation: {type: fixed, radiation_energy: 2}}
  z_min:
    - {where: "r < 0.3", type: fixed, temperature: "1900*sqrt(0.3 - r)", density: 0.2}
    - {type: reflect}
time: {steps: 1e3, scheme: ssp2-332}
output:
  probes: [{name: "tip, \"é\" <&>", r: 0.2, z: 1, theta: 2*pi}]
  radiometers: [{name: a, r: R, z: 1, facing: [-3, 4, 0]}]
parallel: {ranks: {z: 2}, gpu_aware_mpi: false}
)yaml";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST(Case, DefaultsAreTheDocumentedOnes) {
  const Case c = parse_case(small_case, "small");
  EXPECT_EQ(c.grid.cells(axis_theta), 1);
  EXPECT_TRUE(c.grid.full_circle() && c.grid.has_axis());
  EXPECT_EQ(c.gas.evolve, Evolve::none);
  EXPECT_EQ(c.gas.gamma, 1.4);
  EXPECT_EQ(c.gas.molar_mass, 0.02897);
  EXPECT_EQ(c.radiation->closure, Closure::m1);
  EXPECT_TRUE(c.radiation->scattering.value.is_zero());
  EXPECT_EQ(c.boundaries[r_max][0].light.emissivity.constant(), 1);
  EXPECT_TRUE(c.boundaries[z_max][0].light.temperature.is_zero());
  EXPECT_TRUE(c.boundaries[r_min].empty());
  EXPECT_EQ(c.time.scheme, Scheme::midpoint);
  EXPECT_EQ(c.time.cfl, 0.8);
  EXPECT_EQ(c.time.max_substeps, 10);
  EXPECT_EQ(c.solver.steady_evaluations, 200000);
  EXPECT_EQ(c.output.directory, "results/small");
  EXPECT_TRUE(c.output.snapshots && c.output.checkpoints && !c.output.groups);
  EXPECT_EQ(c.output.rays, 0);
  EXPECT_EQ(parse_case(small_case, "small", {"time.end=steady"}).output.rays, 1024);
  EXPECT_FALSE(c.parallel.gpu_aware_mpi.has_value());
}

TEST(Case, EverySectionIsRead) {
  const Case c = parse_case(rich_case, "rich");
  EXPECT_NEAR(c.grid.width(axis_r, 11) / c.grid.width(axis_r, 0), 3, 1e-12);
  EXPECT_EQ(c.grid.faces[axis_r].back(), 0.5);
  EXPECT_EQ(c.grid.faces[axis_z], (std::vector<double>{0, 0.5, 2}));
  EXPECT_EQ(c.gas.gamma, 5.0 / 3);
  EXPECT_EQ(c.radiation->absorption.model, OpacityModel::flame);
  EXPECT_EQ(c.radiation->absorption.pressure.constant(), atmosphere);
  EXPECT_EQ(c.radiation->scattering.density_exponent, 1);
  EXPECT_EQ(c.boundaries[r_max][0].light.emissivity.constant(), 0.25);
  EXPECT_TRUE(c.boundaries[r_max][0].light.temperature.depends_on_time());
  EXPECT_EQ(c.boundaries[z_max][0].gas.type, BoundaryType::open);
  EXPECT_EQ(c.boundaries[z_max][0].light.outside.radiation_energy->constant(), 2);
  EXPECT_EQ(c.boundaries[z_min].size(), 2U);
  EXPECT_EQ(c.time.steps, 1000);
  EXPECT_EQ(c.time.scheme, Scheme::ssp2_332);
  EXPECT_NEAR(c.output.probes[0].position[axis_theta], 0, 1e-15);
  EXPECT_NEAR(c.output.radiometers[0].facing[0], -0.6, 1e-15);
  EXPECT_EQ(c.output.rays, 1024);
  EXPECT_EQ(c.parallel.ranks, (Triple{0, 2, 0}));
  EXPECT_EQ(c.parallel.gpu_aware_mpi, false);
  EXPECT_EQ(c.locate("time.scheme"), "rich:18: time.scheme");
  EXPECT_EQ(c.locate("time.cfl"), "rich:18: time.cfl");
  EXPECT_EQ(c.locate("solver.newton_tolerance"), "rich:1: solver.newton_tolerance");
}

TEST(Case, OverridesSetReplaceAndRemove) {
  const Case c = parse_case(
      rich_case, "rich",
      {"constants.R=1", "time.end=2", "time.step=0.1", "gas.gravity=null", "gas.heating=r < 1 ? 2 : 3",
       "boundaries.z_min[1].type=open", "boundaries.r_min.emissivity=1", "radiation.absorption=7",
       "output.probes=[{name: p, r: 1, z: 4}]"});
  EXPECT_EQ(c.grid.extent(axis_z), 4);
  EXPECT_EQ(c.time.end, 2);
  EXPECT_FALSE(c.time.steps);
  EXPECT_TRUE(c.gas.gravity_z.is_zero());
  EXPECT_EQ(at(c.gas.heating, 0.5, 0), 2);
  EXPECT_EQ(c.boundaries[z_min][1].gas.type, BoundaryType::open);
  EXPECT_EQ(c.boundaries[r_max][0].light.emissivity.constant(), 0.25) << "an alias is a copy";
  EXPECT_EQ(c.radiation->absorption.value.constant(), 7);
  EXPECT_EQ(c.output.probes[0].name, "p");
  EXPECT_EQ(c.locate("time.end"), "--set: time.end");
}

TEST(Case, SettingsHoldMeaningsNotSpellings) {
  const auto settings = [](const Overrides& overrides) {
    return parse_case(rich_case, "rich", overrides).settings;
  };
  EXPECT_EQ(settings({}), settings({"grid.r.cells=1.2d1", "time.cfl=4/5", "output.directory=/elsewhere",
                                    "radiation.absorption.h2o=.10 * r"}));
  EXPECT_EQ(settings({"gas.heating=R*z"}), settings({"gas.heating=0.5 * z"}));
  EXPECT_NE(settings({"constants.q=1", "gas.heating=q*z"}),
            settings({"constants.q=1+1e-15", "gas.heating=q*z"}));
}

TEST(Case, ResolvedTextGivesTheSameCase) {
  for (const std::string& text : {small_case, rich_case}) {
    const Case first = parse_case(text, "case", {"time.step=1e-12"});
    const Case second = parse_case(first.resolved, "case");
    EXPECT_EQ(first.settings, second.settings);
    EXPECT_EQ(first.resolved, second.resolved);
    EXPECT_NE(first.resolved.find("molar_mass: 0.02897"), std::string::npos);
  }
}

TEST(Case, FilesAsPeopleSaveThem) {
  const Scratch scratch;
  const auto clean = parse_case(rich_case, "case").settings;
  for (const std::string& text :
       {replaced(rich_case, "\n", "\r\n"), replaced(rich_case, "\n", "\r"), "\xEF\xBB\xBF" + rich_case,
        "---\n# Caf\xE9\n\n" + rich_case + "...\n", replaced(rich_case, "1e5", "1.0D+5"),
        replaced(rich_case, "cells: 12", "cells: '1.2e1'"), replaced(rich_case, "^", "**"),
        replaced(rich_case, "false", "False"), replaced(rich_case, "\n", "  \n\n")}) {
    EXPECT_EQ(load_case(scratch.write("mes données/cas é.yaml", text)).settings, clean) << text;
  }
  EXPECT_REFUSED(load_case(scratch.write("wide.yaml", std::string("\xFF\xFEg\0r\0", 6))), "UTF-16");
  EXPECT_REFUSED(load_case(scratch.folder), "not an ordinary file");
}

struct Mistake {
  Overrides overrides;
  std::string message;
};

void expect_one_message_each(const std::string& text, const std::vector<Mistake>& mistakes) {
  for (const Mistake& mistake : mistakes) {
    const std::string message = refusal([&] { parse_case(text, "case", mistake.overrides); });
    EXPECT_NE(message.find(mistake.message), std::string::npos)
        << mistake.overrides[0] << " gave: " << message;
    EXPECT_EQ(message.find('\n'), std::string::npos) << message;
  }
}

TEST(Case, EachBadValueGivesOneMessage) {
  expect_one_message_each(
      small_case, {{{"grid.r.cells=0"}, "grid.r.cells: 0 is not allowed"},
                   {{"grid.r.cells=1.5"}, "not a whole number"},
                   {{"grid.r.cells=1e12"}, "at most 1000000"},
                   {{"grid.r.cells="}, "the value is empty"},
                   {{"grid.r.cells"}, "write KEY=VALUE"},
                   {{"grid.r.min=-1"}, "cannot be negative"},
                   {{"grid.z.max=-1"}, "not above min"},
                   {{"grid.z.max=2 m"}, "unknown name 'm'"},
                   {{"grid.z.max=r"}, "one number"},
                   {{"grid.z.max=1/0"}, "infinity"},
                   {{"grid.z={faces: [0, 2, 1]}"}, "each above the one before"},
                   {{"grid.z={faces: [0, 2], cells: 1}"}, "faces is given too"},
                   {{"grid.z.min=1", "grid.z.stretch=1e300"}, "no width"},
                   {{"grid.theta.max=90"}, "radians, not degrees"},
                   {{"grid.theta.max=10"}, "more than 2*pi"},
                   {{"grid.theta.max=6.28"}, "write 2*pi"},
                   {{"radiation.absorption=-1"}, "negative"},
                   {{"radiation.absorption=z - 1"}, "radiation.absorption: at r = 0.0625, z = 0.0625"},
                   {{"radiation.absorption=sqrt(z - 1)"}, "NaN"},
                   {{"radiation.absorption=t"}, "only a boundary's values"},
                   {{"radiation.absorption=kappa.csv"}, "write {file: 'kappa.csv'}"},
                   {{"radiation.absorption={file: none.csv}"}, "none.csv does not exist"},
                   {{"radiation.absorption={modle: flame}"}, "did you mean 'model'"},
                   {{"radiation.absorption={model: flame, h2o: 12}"}, "not a percentage"},
                   {{"radiation.absorption={model: flame, h2o: 0.6, co2: 0.6}"}, "add up to 1.2"},
                   {{"radiation.absorption={model: flame, pressure: 1}"}, "not atm"},
                   {{"radiation.absorption={model: flame, soot: 1}"}, "ppm"},
                   {{"radiation.absorption={model: wsgg, ch4: 0.1}"}, "ch4: unknown key"},
                   {{"radiation.closure=edington"}, "did you mean 'eddington'"},
                   {{"radiation.speed_factor=0"}, "above 0 and at most 1"},
                   {{"initial.temperature=-20"}, "kelvin"},
                   {{"boundaries.r_max.emissivity=80"}, "not a percentage"},
                   {{"boundaries.z_max=open"}, "{type: open}"},
                   {{"boundaries.z_max=[]"}, "has no condition"},
                   {{"boundaries.z_max=null"}, "z_max: missing"},
                   {{"time.cfl=1.1"}, "at most 1"},
                   {{"time.end=stedy"}, "did you mean 'steady'"},
                   {{"time.ned=null"}, "did you mean 'end'"},
                   {{"output.snapshots=2"}, "true or false"},
                   {{"output.probes=[{name: a, r: 2, z: 1}]"}, "probes.0.r: 2 is outside"},
                   {{"output.probes=[{name: a, r: 0, z: 1}, {name: a, r: 1, z: 1}]"}, "used twice"},
                   {{"output.radiometers=[{name: a, r: 0, z: 1, facing: [0, 0, 0]}]"}, "not a direction"},
                   {{"constants.c=3"}, "already have a meaning"},
                   {{"constants.a=b", "constants.b=a", "grid.r.max=a"}, "depends on itself"},
                   {{"constants.unused=1"}, "no formula uses this"}});
}

TEST(Case, EachBadCombinationGivesOneMessage) {
  const std::string flow = "gas.evolve=flow";
  const std::string dense = "initial.density=1";
  expect_one_message_each(
      small_case,
      {{{dense, "initial.pressure=1"}, "keep two"},
       {{"initial={density: 1}"}, "initial.temperature: missing"},
       {{"gas.evolve=temperature"}, "give two of"},
       {{"radiation.absorption={model: power_law, coefficient: 1, density_exponent: 1}"}, "give two of"},
       {{"radiation.absorption={model: power_law, coefficient: 1, temperature_exponent: -3}",
         "initial.temperature=0"},
        "above 0"},
       {{flow, dense, "initial.temperature=0"}, "above 0"},
       {{flow, dense, "boundaries.z_min={type: fixed, temperature: 1}"}, "give two of"},
       {{"boundaries.z_min={type: fixed}"}, "the light outside"},
       {{"initial.velocity_z=1"}, "at rest"},
       {{"gas.gravity.z=-9.8"}, "at rest"},
       {{"gas.heating=1"}, "temperature is fixed"},
       {{"radiation=null"}, "set it to flow"},
       {{flow, dense, "radiation=null", "initial.radiation_energy=1"}, "has no radiation"},
       {{flow, dense, "radiation=null", "output.rays=8"}, "has no radiation"},
       {{"initial.radiation_energy=1", "initial.radiation_temperature=1"}, "keep one"},
       {{flow, dense, "time.end=steady"}, "gas at rest"},
       {{"time.end=steady", "boundaries.r_max.temperature=t"}, "boundaries.r_max.temperature uses the time"},
       {{"time.end=1", "time.steps=1"}, "keep one"},
       {{"time.end=null"}, "or give steps"},
       {{"radiation.means=effective", "radiation.absorption={model: wsgg}"}, "use grey"},
       {{"radiation.scattering={model: wsgg}"}, "absorption only"},
       {{"boundaries.r_max={type: wall}"}, "r_max.temperature: missing"},
       {{"boundaries.r_min={type: open}"}, "on the axis"},
       {{"grid.r.min=0.5"}, "r_min: missing"},
       {{"boundaries.z_min.type=periodic"}, "make z_max periodic too"},
       {{"boundaries.r_max={type: periodic}"}, "r cannot be periodic"},
       {{"boundaries.z_min.radiation.type=periodic"}, "gas and light alike"},
       {{"boundaries.z_min=[{where: r < 1, type: periodic}, {type: open}]"}, "a patch cannot"},
       {{"boundaries.z_min=[{type: reflect}, {type: open}]"}, "0.where: missing"},
       {{"boundaries.z_min=[{where: t < 1, type: reflect}, {type: open}]"}, "time 't'"},
       {{"boundaries.z_min.where=r < 1"}, "nothing covers the rest"},
       {{"output={rays: 0, radiometers: [{name: a, r: 0, z: 1, facing: [1, 0, 0]}]}"}, "tracing rays"}});
}

TEST(Case, NeedsNoMoreThanItUses) {
  for (const Overrides& overrides : std::vector<Overrides>{
           {"initial.temperature=0"},
           {"initial={density: 1, pressure: 1}"},
           {"gas.evolve=flow", "initial.density=1", "radiation=null", "boundaries.r_max={type: wall}"},
           {"boundaries.r_max={type: wall, radiation: {type: open}}"},
           {"boundaries.z_min={type: fixed, radiation_energy: -1/z}"},
           {"boundaries.z_min={type: periodic}", "boundaries.z_max={type: periodic}"}}) {
    EXPECT_EQ(refusal([&] { parse_case(small_case, "case", overrides); }), "") << overrides.back();
  }
}

TEST(Case, MistakesInTheTextNameTheirLines) {
  const auto edited = [](const std::string& from, const std::string& to) {
    return refusal([&] { parse_case(replaced(small_case, from, to), "a.yaml"); });
  };
  EXPECT_EQ(edited("absorption", "absorbtion"),
            "a.yaml:5: radiation.absorbtion: unknown key; did you mean 'absorption'?");
  EXPECT_EQ(edited("time:", "time: {end: 1}\ntime:"),
            "a.yaml:12: time: repeated key, first on line 11; keep one");
  EXPECT_TRUE(has(edited("max: 2", "max:2"), "a.yaml:3: put a blank after the colon in 'max:2'"));
  EXPECT_TRUE(has(edited("max: 2", "max: 2,5"), "a.yaml:3: grid.z.5: unknown key without a value"));
  EXPECT_TRUE(has(edited("  z:", "\tz:"), "not tabs"));
  EXPECT_TRUE(has(edited("absorption: 1", "absorption: r < 1 ? 2 : 3"), "a.yaml:5: not valid YAML"));
  EXPECT_TRUE(has(edited("absorption: 1", "absorption:"), "a.yaml:5: radiation.absorption: takes a number"));
  EXPECT_TRUE(has(edited("  r: {", "  r:\xC2\xA0{"), "no-break space on line 2"));
  EXPECT_TRUE(has(edited("absorption: 1", "absorption:\xC2\xA0 1"), "no-break space on line 5"));
  EXPECT_TRUE(has(edited("time:", "---\ntime:"), "second YAML document"));
  EXPECT_TRUE(has(edited(small_case, ""), "this is not a case"));
}

TEST(Case, AllMistakesAreReportedAtOnceInOrder) {
  std::string text = replaced(rich_case, "scheme:", "sheme:");
  text = replaced(replaced(text, "co2: 0.05", "co2: 5"), "pressure: 1e5, v", "pressure: \"log(r - 1)\", v");
  const auto lines = input::split(refusal([&] { parse_case(text, "a"); }), '\n');
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_TRUE(lines[0].starts_with("a:8: radiation.absorption.co2: "));
  EXPECT_TRUE(lines[1].starts_with("a:10: initial.pressure: "));
  EXPECT_TRUE(lines[2].starts_with("a:18: time.sheme: "));
}

TEST(Case, RandomGridsHaveTheirEdgesCellsAndStretch) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform(-3, 3);
  for (int trial = 0; trial < 200; ++trial) {
    const double low = uniform(random);
    const double high = low + std::pow(10, uniform(random));
    const double stretch = std::pow(10, uniform(random));
    const int cells = 2 + static_cast<int>(random() % 300);
    const Case c = parse_case(
        small_case, "a",
        {fmt::format("grid.z={{min: {}, max: {}, cells: {}, stretch: {}}}", low, high, cells, stretch)});
    ASSERT_EQ(c.grid.cells(axis_z), cells);
    EXPECT_EQ(c.grid.faces[axis_z].front(), low);
    EXPECT_EQ(c.grid.faces[axis_z].back(), high);
    EXPECT_NEAR(c.grid.width(axis_z, cells - 1) / c.grid.width(axis_z, 0) / stretch, 1, 1e-6);
    EXPECT_EQ(parse_case(c.resolved, "a").grid.faces, c.grid.faces);
  }
}

TEST(Case, DamagedTextIsRefusedOrRoundTrips) {
  std::mt19937_64 random(2);
  int accepted = 0;
  for (int trial = 0; trial < fuzz_trials(1000); ++trial) {
    const std::string text = damaged(rich_case, random);
    const Overrides overrides{trial % 4 == 0 ? damaged("boundaries.z_min[0].density={file: a}", random)
                                             : "time.cfl=1"};
    std::optional<Case> c;
    if (!refusal([&] { c = parse_case(text, "a", overrides); }).empty()) continue;
    ++accepted;
    EXPECT_EQ(parse_case(c->resolved, "a").settings, c->settings) << text;
  }
  EXPECT_GT(accepted, 5);
}

TEST(Case, KeyReferenceInTheDocsIsCurrent) {
  EXPECT_EQ(input::read_text(LANTERN_SOURCE_DIR "/docs/keys.md", 1), key_reference())
      << "run: lantern keys > docs/keys.md";
}

}  // namespace
}  // namespace lantern
