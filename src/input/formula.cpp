#include "input/formula.hpp"

#include <fmt/core.h>
#include <muParser.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>

#include "base/error.hpp"
#include "input/text.hpp"
#include "physics/constants.hpp"

namespace lantern::input {
namespace {

using Tokens = std::span<const std::string>;

constexpr std::array<std::pair<const char*, Variation>, 6> variables{
    {{"r", 0b0001}, {"z", 0b0010}, {"theta", 0b0100}, {"x", 0b0101}, {"y", 0b0101}, {"t", 0b1000}}};

Variation variation_of(Tokens tokens) {
  Variation all;
  for (const auto& [name, variation] : variables) {
    if (std::find(tokens.begin(), tokens.end(), name) != tokens.end()) all |= variation;
  }
  return all;
}

bool is_function(const std::string& name) { return std::ranges::count(function_names(), name) > 0; }

/// The function call or the pair of brackets that `tokens` begin with, if they do.
Tokens leading_group(Tokens tokens) {
  std::size_t end = is_function(tokens[0]) ? 1 : 0;
  if (tokens[end++] != "(") return {};
  for (int open = 1; open > 0; ++end) open += tokens[end] == "(" ? 1 : tokens[end] == ")" ? -1 : 0;
  return tokens.first(end);
}

/// A parser, and the numbers that it reads: the variables, then the parts, which are named _0, _1 and so on.
struct Evaluator {
  Evaluator(const std::string& text, const Constants& constants, std::size_t parts)
      : slots(variables.size() + parts) {
    parser.EnableOptimizer(false);  // it would regroup sums and products, and take 0.5 && 1 for false
    const auto one = [&](const char* name, mu::fun_type1 function) { parser.DefineFun(name, function); };
    const auto two = [&](const char* name, mu::fun_type2 function) { parser.DefineFun(name, function); };
    one("floor", [](double x) { return std::floor(x); });
    one("ceil", [](double x) { return std::ceil(x); });
    one("erf", [](double x) { return std::erf(x); });
    one("erfc", [](double x) { return std::erfc(x); });
    two("pow", [](double x, double y) { return std::pow(x, y); });
    two("mod", [](double x, double y) { return x - y * std::floor(x / y); });
    two("hypot", [](double x, double y) { return std::hypot(x, y); });
    two("bessel_j", [](double n, double x) {
      return n == std::rint(n) && std::abs(n) <= 1000 ? jn(static_cast<int>(n), x) : std::nan("");
    });
    parser.DefinePostfixOprt("#", [](double x) { return x * x; });
    for (const auto& [name, value] : constants) parser.DefineConst(name, value);
    for (std::size_t n = 0; n < variables.size(); ++n) parser.DefineVar(variables[n].first, &slots[n]);
    for (std::size_t n = 0; n < parts; ++n)
      parser.DefineVar(fmt::format("_{}", n), &slots[variables.size() + n]);
    parser.SetExpr(text);
    parser.Eval();  // compiles
  }

  std::vector<double> slots;
  mu::Parser parser;
};

/// A bracket that varies with less than the whole is a part of its own, so that the sin(z) in sin(z)*cos(x)
/// is found once for each height and not once for each cell.
class Expression final : public Field::Source {
 public:
  Expression(Tokens tokens, Constants constants) : constants_(std::move(constants)) {
    variation = variation_of(tokens);
    for (std::size_t n = 0; n < tokens.size(); ++n) {
      const auto follows = [&](std::size_t by, const char* word) {
        return n + by < tokens.size() && tokens[n + by] == word;
      };
      const Tokens group = leading_group(tokens.subspan(n));
      if (!group.empty() && variation_of(group) != variation) {
        text_ += fmt::format("_{} ", parts_.size());
        parts_.push_back(std::make_unique<Expression>(group, constants_));
        n += group.size() - 1;
      } else if (tokens[n] == "^" && follows(1, "2") && !follows(2, "^")) {
        text_ += "# ";  // a square, at a tenth of the cost of pow
        ++n;
      } else {
        // muparser wants a function's bracket right after its name.
        text_ += is_function(tokens[n]) ? tokens[n++] + "( " : tokens[n] + ' ';
      }
    }
    serial_.emplace(text_, constants_, parts_.size());
  }

  std::string explain_gap(const Lattice& point) const override {
    return fmt::format(
        "the formula gives {}; look for a division by zero, or a root or logarithm of a negative number",
        std::isnan(values(point)[0]) ? "NaN" : "infinity");
  }

 private:
  // muparser's bulk mode would compile anew at each call, and start threads for the smallest lattice.
  std::vector<double> evaluate(const Lattice& points) const override {
    std::vector<std::vector<double>> parts;
    for (const auto& part : parts_) parts.push_back(part->values(points));
    std::vector<double> values(points.size());
    const bool threaded = values.size() >= threaded_points;
    const std::scoped_lock lock(mutex_);
#pragma omp parallel if (threaded)
    {
      std::optional<Evaluator> own;
      Evaluator& evaluator = threaded ? own.emplace(text_, constants_, parts.size()) : *serial_;
      std::vector<double>& slots = evaluator.slots;
#pragma omp for
      for (std::size_t row = 0; row < points.theta.size() * points.r.size(); ++row) {
        const double r = points.r[row % points.r.size()], theta = points.theta[row / points.r.size()];
        std::ranges::copy(std::array{r, 0.0, theta, r * std::cos(theta), r * std::sin(theta), points.time},
                          slots.begin());
        for (std::size_t j = 0, at = row * points.z.size(); j < points.z.size(); ++j, ++at) {
          slots[1] = points.z[j];
          for (std::size_t n = 0; n < parts.size(); ++n) slots[variables.size() + n] = parts[n][at];
          values[at] = evaluator.parser.Eval();
        }
      }
    }
    return values;
  }

  std::string text_;
  Constants constants_;
  std::vector<std::unique_ptr<Expression>> parts_;
  mutable std::optional<Evaluator> serial_;  // kept, since boundaries may be sampled at every step
  mutable std::mutex mutex_;
};

std::string describe(const mu::ParserError& error) {
  switch (error.GetCode()) {
    case mu::ecTOO_MANY_PARAMS:
    case mu::ecTOO_FEW_PARAMS:
      return fmt::format("gives {} the wrong number of arguments; correct the call", shown(error.GetToken()));
    case mu::ecMISSING_ELSE_CLAUSE:
    case mu::ecMISPLACED_COLON:
    case mu::ecUNEXPECTED_CONDITIONAL:
      return "has a broken choice; write \"condition ? a : b\", in quotes";
    default:
      return "is not a formula; put one operator between each two values";
  }
}

void check_function(const std::string& name, const Constants& constants) {
  if (is_function(name)) return;
  if (is_reserved(name) || constants.contains(name)) {
    throw input_error(fmt::format("'{0}' is not a function; write {0}*(...)", name));
  }
  throw input_error(fmt::format("unknown function {}; {}", shown(name), suggest(name, function_names())));
}

void check_value(const std::string& name, const Constants& constants, Variation allowed) {
  if (constants.contains(name)) return;
  if (is_function(name)) throw input_error(fmt::format("'{0}' is a function; write {0}(...)", name));
  std::vector<std::string> known;
  for (const auto& [variable, variation] : variables) {
    if ((variation & ~allowed).any()) continue;
    if (variable == name) return;
    known.emplace_back(variable);
  }
  if (is_reserved(name)) {
    throw input_error(allowed.none()
                          ? fmt::format("this is one number, so it cannot use '{}'; use constants", name)
                          : "only a boundary's values can use the time 't'; remove it");
  }
  for (const auto& constant : constants) known.push_back(constant.first);
  throw input_error(
      fmt::format("unknown name {}; define it under constants, or {}", shown(name), suggest(name, known)));
}

}  // namespace

Constants predefined_constants() {
  return {{"pi", pi},
          {"c", light_speed},
          {"sigma", stefan_boltzmann},
          {"a_rad", radiation_constant},
          {"R_gas", gas_constant}};
}

const std::vector<std::string>& function_names() {
  static const auto names = split(
      "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp log ln log2 log10 sqrt abs sign "
      "rint min max sum avg floor ceil erf erfc pow mod hypot bessel_j",
      ' ');
  return names;
}

bool is_reserved(const std::string& name) { return variation_of({&name, 1}).any() || is_function(name); }

Formula parse_formula(std::string_view text, const Constants& constants, Variation allowed) {
  const std::vector<std::string> tokens = tokenize(text);
  Formula formula;
  for (std::size_t n = 0; n < tokens.size(); ++n) {
    const std::string& word = tokens[n];
    if (is_letter(word[0]) && n + 1 < tokens.size() && tokens[n + 1] == "(") {
      check_function(word, constants);
    } else if (is_letter(word[0])) {
      check_value(word, constants, allowed);
    }
    if (const auto constant = constants.find(word); constant != constants.end()) {
      const double value = formula.constants[word] = constant->second;
      formula.canonical += value < 0 ? fmt::format("({})", value) : fmt::format("{}", value);
    } else {
      formula.canonical += word;
    }
  }
  try {
    formula.source = std::make_shared<Expression>(tokens, formula.constants);
  } catch (const mu::ParserError& error) {
    throw input_error(shown(text) + " " + describe(error));
  }
  return formula;
}

}  // namespace lantern::input
