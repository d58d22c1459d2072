// A formula's values, from muparser.
#include <fmt/core.h>
#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/error.hpp"
#include "base/threads.hpp"
#include "input/formula.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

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

/// In muparser's spelling, which wants a function's bracket right after its name.
std::string spelt(Tokens tokens) {
  std::string text;
  for (std::size_t n = 0; n < tokens.size(); ++n) {
    const auto follows = [&](std::size_t by, const char* word) {
      return n + by < tokens.size() && tokens[n + by] == word;
    };
    const bool squares = tokens[n] == "^" && follows(1, "2") && !follows(2, "^");  // at a tenth of pow's cost
    text += squares ? "# " : is_function(tokens[n]) ? tokens[n] : tokens[n] + ' ';
    n += squares ? 1 : 0;
  }
  return text;
}

enum Precedence { comma, logic, sum, product, power, none };

/// The places of the operators that bind most loosely, outside brackets.
std::pair<Precedence, std::vector<std::size_t>> loosest_operators(Tokens tokens) {
  Precedence loosest = none;
  std::vector<std::size_t> places;
  int depth = 0;
  bool after_value = false;
  for (std::size_t n = 0; n < tokens.size(); ++n) {
    const char c = tokens[n][0];
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    const bool ends_value = c == ')' || is_letter(c) || is_digit(c);
    if (!std::exchange(after_value, ends_value) || ends_value || depth > 0) continue;
    const Precedence own = c == ','               ? comma
                           : c == '^'             ? power
                           : c == '*' || c == '/' ? product
                           : c == '+' || c == '-' ? sum
                                                  : logic;
    if (own < loosest) places.clear();
    loosest = std::min(own, loosest);
    if (own == loosest) places.push_back(n);
  }
  return {loosest, places};
}

/// What varies with less than the whole is a part of its own, so that the sin(z) in sin(z)*cos(x) is found
/// once for each height and not once for each cell. No operation changes its order. The shipped furnace is
/// sampled five times sooner for it.
class Expression final : public Field::Source {
 public:
  Expression(Tokens tokens, Constants constants) : constants_(std::move(constants)) {
    variation = variation_of(tokens);
    std::vector<std::string> rest;
    take_parts(tokens, rest);
    text_ = spelt(rest);
  }

  std::string explain_gap(const Lattice& point) const override {
    return fmt::format(
        "the formula gives {}; look for a division by zero, or a root or logarithm of a negative number",
        std::isnan(values(point)[0]) ? "NaN" : "infinity");
  }

 private:
  /// Appends a well-formed formula to `rest`, with names in the place of its parts.
  void take_parts(Tokens tokens, std::vector<std::string>& rest) {
    const auto keep = [&](Tokens words) { rest.insert(rest.end(), words.begin(), words.end()); };
    if (tokens.size() == 1 || variation.none()) return keep(tokens);
    auto [precedence, places] = loosest_operators(tokens);
    if (precedence != comma && variation_of(tokens) != variation) return rest.push_back(add_part(tokens));
    const bool is_signed = tokens[0] == "-" || tokens[0] == "+";
    if (precedence == none || (precedence == power && is_signed)) {
      const std::size_t before = is_function(tokens[0]) ? 2 : 1, after = is_signed ? 0 : 1;
      keep(tokens.first(before));
      take_parts(tokens.subspan(before, tokens.size() - before - after), rest);
      return keep(tokens.last(after));
    }
    // Powers group from the right. Sums and products do from the left, so their first few terms may be a
    // part.
    if (precedence == power) places.resize(1);
    if (precedence == sum || precedence == product) {
      const auto lesser = [&](std::size_t end) { return variation_of(tokens.first(end)) != variation; };
      const auto beyond = std::ranges::partition_point(places, lesser);
      if (beyond != places.begin()) places.erase(places.begin(), beyond - 1);
    }
    std::size_t first = 0;
    for (const std::size_t place : places) {
      take_parts(tokens.subspan(first, place - first), rest);
      rest.push_back(tokens[place]);
      first = place + 1;
    }
    take_parts(tokens.subspan(first), rest);
  }

  std::string add_part(Tokens tokens) {
    auto part = std::make_unique<Expression>(tokens, constants_);
    if (part->variation.any()) {
      parts_.push_back(std::move(part));
      return fmt::format("_{}", parts_.size() - 1);
    }
    const std::string name = fmt::format("_c{}", constants_.size());
    constants_[name] = part->evaluate({{0}, {0}, {0}})[0];
    return name;
  }

  /// Evaluators are kept, since boundaries may be sampled at every step.
  std::unique_ptr<Evaluator> borrow() const {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return std::make_unique<Evaluator>(text_, constants_, parts_.size());
    std::unique_ptr<Evaluator> last = std::move(idle_.back());
    idle_.pop_back();
    return last;
  }

  // muparser's bulk mode would compile anew at each call, and start threads for the smallest lattice.
  std::vector<double> evaluate(const Lattice& points) const override {
    std::vector<std::vector<double>> parts;
    for (const auto& part : parts_) parts.push_back(part->evaluate(points));
    const auto [rings, layers, angles] = counts(points);
    std::vector<double> values(rings * layers * angles);
    each_run(rings * angles, layers, [&, rings = rings, layers = layers](std::size_t first, std::size_t end) {
      std::unique_ptr<Evaluator> evaluator = borrow();
      double *const slots = evaluator->slots.data(), *const part_slots = slots + variables.size();
      std::vector<std::pair<double*, const double*>>
          columns;  // the slots that change with z, and their values
      for (std::size_t row = first; row < end; ++row) {
        const std::size_t i = row % rings, k = row / rings;
        const double r = points.r[i], theta = points.theta[k];
        const bool is_planar = variation[axis_r] && variation[axis_theta];
        std::ranges::copy(std::array{r, 0.0, theta, is_planar ? r * std::cos(theta) : 0,
                                     is_planar ? r * std::sin(theta) : 0, points.time},
                          slots);
        columns = {{slots + 1, points.z.data()}};
        for (std::size_t n = 0; n < parts.size(); ++n) {
          const double* own = &parts[n][parts_[n]->row_start(points, i, k)];
          part_slots[n] = *own;
          if (parts_[n]->variation[axis_z]) columns.emplace_back(part_slots + n, own);
        }
        for (std::size_t j = 0; j < layers; ++j) {
          for (const auto& [slot, column] : columns) *slot = column[j];
          values[row * layers + j] = evaluator->parser.Eval();
        }
      }
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(evaluator));
    });
    return values;
  }

  std::string text_;
  Constants constants_;
  std::vector<std::unique_ptr<Expression>> parts_;
  mutable std::vector<std::unique_ptr<Evaluator>> idle_;
  mutable std::mutex mutex_;
};

}  // namespace

std::shared_ptr<Field::Source> compile(Tokens tokens, const Constants& constants) {
  try {
    const Evaluator trial(spelt(tokens), constants, 0);
    return std::make_shared<Expression>(tokens, constants);
  } catch (const mu::ParserError& error) {
    switch (error.GetCode()) {
      case mu::ecTOO_MANY_PARAMS:
      case mu::ecTOO_FEW_PARAMS:
        throw input_error(
            fmt::format("gives {} the wrong number of arguments; correct the call", shown(error.GetToken())));
      case mu::ecMISSING_ELSE_CLAUSE:
      case mu::ecMISPLACED_COLON:
      case mu::ecUNEXPECTED_CONDITIONAL:
        throw input_error("has a broken choice; write \"condition ? a : b\", in quotes");
      default:
        throw input_error("is not a formula; put one operator between each two values");
    }
  }
}

}  // namespace lantern::input
