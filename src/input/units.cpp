#include "input/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "input/text.hpp"
#include "physics/constants.hpp"

namespace lantern::input {
namespace {

using Role = Column::Role;
constexpr std::size_t absent = std::string_view::npos;

constexpr double mass = 2, length = 3, duration = 5, heat = 7, moles = 11, angle = 13;
constexpr double work = mass * length * length / (duration * duration),
                 stress = work / (length * length * length);

struct Named {
  std::string_view names;  // each between blanks
  double dimension, scale = 1, offset = 0;
};

// clang-format off
constexpr auto named_units = std::to_array<Named>({
  {" m meter metre ", length}, {" in inch inches ", length, 0.0254}, {" ft foot feet ", length, 0.3048},
  {" micron ", length, 1e-6}, {" au ", length, 1.495978707e11}, {" pc parsec ", length, 3.0856775814914e16},
  {" rsun r_sun ", length, 6.957e8}, {" l liter litre ", length * length * length, 1e-3},
  {" g gram ", mass, 1e-3}, {" lb lbm ", mass, 0.45359237},
  {" s sec second ", duration}, {" min ", duration, 60}, {" h hr ", duration, 3600}, {" yr ", duration, 31557600},
  {" k kelvin degk ", heat}, {" c degc celsius centigrade ", heat, 1, 273.15}, {" ev ", heat, 11604.518},
  {" f degf fahrenheit ", heat, 5.0 / 9, 459.67 * 5 / 9}, {" r degr rankine ", heat, 5.0 / 9},
  {" rad radian ", angle}, {" deg degree ", angle, pi / 180}, {" mol ", moles},
  {" pa pascal ", stress}, {" bar bara ", stress, 1e5}, {" barg ", stress, 1e5, 101325}, {" atm ", stress, 101325},
  {" psi psia ", stress, 6894.757}, {" psig ", stress, 6894.757, 101325}, {" torr mmhg ", stress, 133.3224},
  {" n newton ", work / length}, {" dyn dyne ", work / length, 1e-5}, {" w watt ", work / duration},
  {" j joule ", work}, {" erg ", work, 1e-7}, {" cal ", work, 4.184}, {" btu ", work, 1055.056},
  {" % percent pct ", 1, 0.01}, {" ppm ppmv ", 1, 1e-6}, {" ppb ", 1, 1e-9}, {" vol wt ", 1}});

constexpr auto prefixes = std::to_array<std::pair<std::string_view, double>>({
  {"", 1}, {"G", 1e9}, {"M", 1e6}, {"k", 1e3}, {"K", 1e3}, {"h", 100}, {"d", 0.1}, {"c", 0.01}, {"m", 1e-3}, {"u", 1e-6},
  {"n", 1e-9}, {"mega", 1e6}, {"kilo", 1e3}, {"centi", 0.01}, {"milli", 1e-3}, {"micro", 1e-6}});

/// Signs in UTF-8 and in Windows' own encoding, and their like.
constexpr auto respellings = std::to_array<std::pair<std::string_view, std::string_view>>({
  {"℃", "degC"}, {"°", "deg"}, {"º", "deg"}, {"\xB0", "deg"}, {"µ", "u"}, {"μ", "u"}, {"\xB5", "u"}, {"⁻", "-"},
  {"¹", "1"}, {"²", "2"}, {"\xB2", "2"}, {"³", "3"}, {"\xB3", "3"}, {"·", " "}, {"**", "^"}, {"MM", "mm"}, {"CM", "cm"},
  {"egrees ", "eg "}, {"eg ", "eg"}, {"eg. ", "eg"}, {"eg_", "eg"}, {"degCelsius", "degC"}, {"degFahrenheit", "degF"}});
// clang-format on

std::string respelt(std::string_view text) {
  std::string plain(text);
  for (const auto& [from, to] : respellings) {
    for (std::size_t at = 0; (at = plain.find(from, at)) != absent;) plain.replace(at, from.size(), to);
  }
  return plain;
}

std::optional<Unit> find_unit(std::string_view word) {
  for (const auto& [prefix, factor] : prefixes) {
    if (!word.starts_with(prefix) && (prefix.size() < 2 || !lower_case(word).starts_with(prefix))) continue;
    const std::string name = lower_case(word.substr(prefix.size()));
    // A prefix on any other letter makes words like "Mr" and "dh" units.
    if (!prefix.empty() && name.size() == 1 && std::string_view("mgskwjl").find(name) == absent) continue;
    const std::string singular =
        name.size() > 3 && name.ends_with('s') ? name.substr(0, name.size() - 1) : name;
    for (const Named& unit : named_units) {
      if (unit.names.find(' ' + name + ' ') != absent || unit.names.find(' ' + singular + ' ') != absent)
        return Unit{.scale = factor * unit.scale, .offset = unit.offset, .dimension = unit.dimension};
    }
  }
  return std::nullopt;
}

Unit wanted_unit(const Column& column) { return parse_unit(column.unit).value_or(Unit{}); }

bool fits(std::string_view text, const Column& column) {
  const auto unit = parse_unit(text);
  return unit && unit->measures_the_same_as(wanted_unit(column));
}

bool is_coordinate(const Column& column) {
  return column.role == Role::cylindrical || column.role == Role::cartesian;
}

}  // namespace

bool Unit::is_si() const { return std::abs(scale - 1) < 1e-9 && offset == 0; }
bool Unit::measures_the_same_as(const Unit& other) const {
  return std::abs(dimension / other.dimension - 1) < 1e-9;
}

std::optional<Unit> parse_unit(std::string_view text) {
  const std::string plain = respelt(text);
  std::optional<Unit> product;
  double factor = 1;
  int sign = 1;
  for (const char *at = plain.data(), *end = at + plain.size(); at < end;) {
    if (*at == '/') sign = -1;
    if (std::string_view("/ *.()[]{}").find(*at) != absent) {
      ++at;
      continue;
    }
    const char* start = at;
    double number = 0;
    if (is_digit(*at)) {
      at = std::from_chars(at, end, number).ptr;
    } else {
      at = *at == '%' ? at + 1 : std::find_if_not(at, end, is_letter);
    }
    const auto unit = number > 0 ? Unit{.scale = number} : find_unit({start, at});
    if (!unit) return std::nullopt;
    int power = 1;
    if (at < end && *at == '^') at += at[1] == '{' ? 2 : 1;
    at = std::from_chars(at, end, power).ptr;
    factor *= std::pow(unit->scale, sign * power);
    if (number > 0) continue;
    // In W/(m^2 C) the degree is a difference, and has no offset.
    product = Unit{.offset = product ? 0 : unit->offset,
                   .dimension = product.value_or(Unit{}).dimension * std::pow(unit->dimension, sign * power)};
  }
  if (product) product->scale = factor;
  return product;
}

std::string_view unit_in_title(std::string_view title, const Column& column) {
  for (std::size_t at = 1; at < title.size(); ++at) {
    const std::string_view rest = trim(title.substr(at));
    if (title[at] == '(' || title[at] == '[' || title[at] == '{') {
      // A lone letter that is no such unit is a component or a label, as in T(r).
      const std::string_view inside = trim(rest.substr(1, rest.size() - 2));
      if (inside.size() > 1 ? parse_unit(rest).has_value() : fits(rest, column)) return inside;
    } else if (title[at] == '%' && fits(rest, column)) {
      return rest;
    } else if (std::string_view("_ /,-.:").find(title[at]) != absent) {
      // T_c and T_in are names, not units.
      const std::string_view suffix = trim(title.substr(at + 1));
      const bool subscript = title[at] != '/' && suffix.size() == 1 && suffix[0] >= 'a' && suffix != "m";
      if (!subscript && suffix.find_first_of("([{") != 0 && fits(suffix, column)) return suffix;
    }
  }
  return is_coordinate(column) && title.find('/') != absent ? title.substr(title.find('/')) : "";
}

std::string unit_in_prose(std::string_view line, std::string_view title,
                          std::span<const std::string_view> titles, const Column& column) {
  std::string spaced;
  for (const char c : respelt(line)) {
    // An opening bracket announces a unit as "in" does.
    spaced += c == '(' || c == '['                                  ? " in "
              : std::string_view(")],;:=\"\t|#!").find(c) != absent ? " "
                                                                    : std::string(1, c);
  }
  std::vector<std::string> words = split(spaced, ' ');
  std::erase(words, "");
  const auto is = [](std::string_view word) {
    return [word](std::string_view name) { return lower_case(word) == lower_case(name); };
  };
  const bool about_units =
      lower_case(line).find("unit") != absent ||
      std::ranges::all_of(words, [](const std::string& word) { return parse_unit(word).has_value(); });
  std::string general;
  for (std::size_t n = 0; n < words.size(); ++n) {
    const std::string& word = words[n];
    if (is(word.substr(0, word.find_first_of("/_")))(title) && fits(unit_in_title(word, column), column))
      return std::string(unit_in_title(word, column));
    if (is(word)("in") || is_digit(word[0]) || (word == "%" && n == 0) || !fits(word, column) ||
        std::ranges::any_of(titles, is(word)))
      continue;
    std::size_t first = n;
    while (first > 0 && is(words[first - 1])("in")) --first;
    const std::string subject = first > 0 ? words[first - 1] : "";
    if (is(subject)(title)) return word;
    // "d = 7.2 mm" is a quantity, and "Flame C" a name.
    const bool anothers = std::ranges::any_of(titles, is(subject)) &&
                          !(first > 1 && (is(words[first - 2])(title) || is(words[first - 2])("and")));
    if (!anothers && !parse_number(subject) && (first < n || about_units) && general.empty()) general = word;
  }
  return general;
}

std::optional<std::string> unit_mistake(std::string_view title, std::string_view stated,
                                        const Column& column) {
  const auto unit = parse_unit(stated);
  const bool scaled = column.scale != 1, known = fits(stated, column);
  const std::string head =
      fmt::format("{} is in {}, not {}; ", shown(title), shown(stated),
                  column.unit.empty() ? "a pure number" : "in " + std::string(column.unit));
  if (!known) {
    if (scaled || (!unit && (column.unit.empty() || column.role == Role::opacity))) return std::nullopt;
    return head + (column.role == Role::opacity ? "convert the column"
                   : is_coordinate(column) ? fmt::format("add columns: {{{}: {{name: {}, scale: FACTOR}}}}",
                                                         column.axis, shown(title))
                                           : "give its factor as `scale`");
  }
  // A value may be scaled for other reasons too, but a coordinate's scale must be its unit's.
  const bool matches = std::abs(std::abs(column.scale) / unit->scale - 1) < 1e-3;
  if (column.role == Role::value) {
    if ((matches || scaled) && (unit->offset == 0 || column.offset != 0)) return std::nullopt;
    if (unit->offset == 0) return head + fmt::format("add `scale: {:.7g}`", unit->scale);
    return head + fmt::format("add `{}offset: {:.7g}`",
                              unit->scale == 1 ? "" : fmt::format("scale: {:.7g}, ", unit->scale),
                              unit->offset);
  }
  if (matches && unit->offset == 0) return std::nullopt;
  if (column.role == Role::opacity)
    return fmt::format("{} is in {}, which `units` does not say; set that, or convert the column",
                       shown(title), shown(stated));
  return fmt::format("{} is in {}; write columns: {{{}: {{name: {}, scale: {}}}}}", shown(title),
                     shown(stated), column.axis, shown(title),
                     column.unit == "rad" && !unit->is_si() ? "pi/180" : fmt::format("{:.10g}", unit->scale));
}

}  // namespace lantern::input
