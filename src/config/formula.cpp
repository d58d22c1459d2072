#include "config/formula.hpp"

#include <fmt/core.h>
#include <muParser.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <span>

#include "base/error.hpp"
#include "config/text.hpp"
#include "config/tokens.hpp"
#include "physics/constants.hpp"

namespace lantern::config {
namespace {

using Tokens = std::span<const Token>;

struct Variable {
  std::string_view name;
  Variation variation;
  double (*value)(double r, double z, double theta, double time);
};

constexpr std::array<Variable, 6> variables{{
    {"r", 0b0001, [](double r, double, double, double) { return r; }},
    {"z", 0b0010, [](double, double z, double, double) { return z; }},
    {"theta", 0b0100, [](double, double, double theta, double) { return theta; }},
    {"x", 0b0101, [](double r, double, double theta, double) { return r * std::cos(theta); }},
    {"y", 0b0101, [](double r, double, double theta, double) { return r * std::sin(theta); }},
    {"t", 0b1000, [](double, double, double, double time) { return time; }},
}};

const Variable* find_variable(std::string_view name) {
  const auto* found = std::ranges::find(variables, name, &Variable::name);
  return found == variables.end() ? nullptr : found;
}

const std::vector<std::string>& function_names() {
  static const auto names = split(
      "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp log ln log2 log10 sqrt abs sign "
      "rint min max sum avg floor ceil erf erfc pow mod hypot bessel_j",
      ' ');
  return names;
}

double bessel_j(double order, double x) {
  if (order != std::rint(order) || std::abs(order) > 1000) return not_a_number;
  return jn(static_cast<int>(order), x);
}

void define_functions(mu::Parser& parser) {
  parser.DefineFun(
      "floor", +[](double x) { return std::floor(x); });
  parser.DefineFun(
      "ceil", +[](double x) { return std::ceil(x); });
  parser.DefineFun(
      "erf", +[](double x) { return std::erf(x); });
  parser.DefineFun(
      "erfc", +[](double x) { return std::erfc(x); });
  parser.DefineFun(
      "pow", +[](double x, double y) { return std::pow(x, y); });
  parser.DefineFun(
      "mod", +[](double x, double y) { return x - y * std::floor(x / y); });
  parser.DefineFun(
      "hypot", +[](double x, double y) { return std::hypot(x, y); });
  parser.DefineFun("bessel_j", bessel_j);
}

Variation variation_of(Tokens tokens) {
  Variation variation;
  for (const Token& token : tokens) {
    if (const Variable* variable = find_variable(token.text)) variation |= variable->variation;
  }
  return variation;
}

/// The bracketed group or function call that `tokens` starts with, or else their first token.
Tokens leading_group(Tokens tokens) {
  std::size_t end = tokens[0].kind == Token::Kind::name && tokens.size() > 1 ? 1 : 0;
  if (tokens[end].text != "(") return tokens.first(1);
  int depth = 0;
  do {
    depth += static_cast<int>(tokens[end].text == "(") - static_cast<int>(tokens[end].text == ")");
    ++end;
  } while (depth > 0);
  return tokens.first(end);
}

class Coordinate final : public Field::Source {
 public:
  explicit Coordinate(const Variable& variable) : variable_(variable) { variation = variable.variation; }

  std::vector<double> evaluate(const Lattice& points) const override {
    std::vector<double> values;
    values.reserve(points.size());
    for (const double theta : points.theta) {
      for (const double r : points.r) {
        for (const double z : points.z) values.push_back(variable_.value(r, z, theta, points.time));
      }
    }
    return values;
  }
  std::string explain_gap(const Lattice& /*point*/) const override { return {}; }

 private:
  Variable variable_;
};

/// A group that varies with fewer coordinates than the whole, such as the sin(z) in sin(z)*cos(x), becomes an
/// input: an expression of its own, evaluated on its own smaller lattice.
class Expression final : public Field::Source {
 public:
  Expression(Tokens tokens, const Constants& constants) {
    variation = variation_of(tokens);
    for (std::size_t n = 0; n < tokens.size();) {
      const Tokens group = leading_group(tokens.subspan(n));
      const Variation own = variation_of(group);
      const bool arguments = tokens[n].text == "(" && n > 0 && tokens[n - 1].kind == Token::Kind::name;
      const bool hoisted = own.any() && (group.size() == 1 || (own != variation && !arguments));
      const std::string& word = tokens[n].text;
      if (const auto constant = constants.find(word); constant != constants.end())
        constants_.insert(*constant);
      // muparser wants a function's bracket right after its name.
      text_ += hoisted ? " " + add_input(group, constants) : word == "(" ? word : " " + word;
      n += hoisted ? group.size() : 1;
    }
    add_evaluator();
  }

  std::vector<double> evaluate(const Lattice& points) const override {
    std::vector<std::vector<double>> tables;
    std::vector<Strides> strides;
    for (const auto& input : inputs_) {
      tables.push_back(input->evaluate(reduced(points, input->variation)));
      strides.emplace_back(points, input->variation);
    }
    const std::scoped_lock lock(mutex_);
    const int threads = points.size() < threaded_points ? 1 : omp_get_max_threads();
    while (std::ssize(evaluators_) < threads) add_evaluator();

    std::vector<double> values(points.size());
    const std::size_t length = points.z.size();
#pragma omp parallel for num_threads(threads)
    for (std::size_t row = 0; row < values.size() / length; ++row) {
      Evaluator& evaluator = *evaluators_[omp_get_thread_num()];
      const std::size_t k = row / points.r.size();
      const std::size_t i = row % points.r.size();
      for (std::size_t j = 0; j < length; ++j) {
        for (std::size_t n = 0; n < tables.size(); ++n)
          evaluator.inputs[n] = tables[n][strides[n].at(k, i, j)];
        values[row * length + j] = evaluator.parser.Eval();
      }
    }
    return values;
  }

  std::string explain_gap(const Lattice& point) const override {
    return fmt::format(
        "the formula gives {}; look for a division by zero, or a root or logarithm of a negative number",
        std::isnan(evaluate(point)[0]) ? "NaN" : "infinity");
  }

 private:
  /// A muparser object holds its own stack, so each thread needs one.
  struct Evaluator {
    std::vector<double> inputs;
    mu::Parser parser;
  };

  static std::string input_name(std::size_t index) { return fmt::format("_{}", index); }

  std::string add_input(Tokens group, const Constants& constants) {
    std::string words;
    for (const Token& token : group) words += token.text + ' ';
    const auto [entry, fresh] = input_index_.try_emplace(words, inputs_.size());
    if (fresh && group.size() == 1) {
      inputs_.push_back(std::make_unique<Coordinate>(*find_variable(group[0].text)));
    } else if (fresh) {
      inputs_.push_back(std::make_unique<Expression>(group, constants));
    }
    return input_name(entry->second);
  }

  void add_evaluator() const {
    constexpr std::size_t cache_line = 8;  // keeps threads' inputs apart
    auto evaluator = std::make_unique<Evaluator>();
    evaluator->inputs.resize(inputs_.size() + cache_line);
    mu::Parser& parser = evaluator->parser;
    define_functions(parser);
    for (const auto& [name, value] : constants_) parser.DefineConst(name, value);
    for (std::size_t n = 0; n < inputs_.size(); ++n) parser.DefineVar(input_name(n), &evaluator->inputs[n]);
    parser.SetExpr(text_);
    parser.Eval();  // parses, and so throws here rather than among the threads
    evaluators_.push_back(std::move(evaluator));
  }

  std::string text_;
  Constants constants_;
  std::vector<std::unique_ptr<Field::Source>> inputs_;
  std::map<std::string, std::size_t> input_index_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Evaluator>> evaluators_;
};

void check_name(const std::string& name, bool called, const Constants& constants, Variation allowed) {
  const Variable* variable = find_variable(name);
  const bool value = variable != nullptr || constants.contains(name);
  if (called && value) throw input_error(fmt::format("'{0}' is not a function; write {0}*(...)", name));
  if (called != is_reserved(name) && !value) {
    throw input_error(
        called ? fmt::format("unknown function {}; {}", shown(name), suggest(name, function_names()))
               : fmt::format("'{0}' is a function; write {0}(...)", name));
  }
  if (variable != nullptr && (variable->variation & ~allowed).any()) {
    throw input_error(allowed.none()
                          ? fmt::format("this is one number, so it cannot use '{}'; use constants", name)
                          : "only a boundary's values can use the time 't'; remove it");
  }
  if (called || value) return;
  std::vector<std::string> known;
  for (const auto& constant : constants) known.push_back(constant.first);
  for (const Variable& other : variables) {
    if ((other.variation & ~allowed).none()) known.emplace_back(other.name);
  }
  throw input_error(
      fmt::format("unknown name {}; define it under constants, or {}", shown(name), suggest(name, known)));
}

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

}  // namespace

Constants predefined_constants() {
  return {{"pi", pi},
          {"c", light_speed},
          {"sigma", stefan_boltzmann},
          {"a_rad", radiation_constant},
          {"R_gas", gas_constant}};
}

bool is_reserved(const std::string& name) {
  return find_variable(name) != nullptr || std::ranges::count(function_names(), name) > 0;
}

Formula parse_formula(std::string_view text, const Constants& constants, Variation allowed) {
  const std::vector<Token> tokens = tokenize(text);
  Formula formula;
  for (std::size_t n = 0; n < tokens.size(); ++n) {
    const std::string& word = tokens[n].text;
    if (tokens[n].kind == Token::Kind::name) {
      check_name(word, n + 1 < tokens.size() && tokens[n + 1].text == "(", constants, allowed);
    }
    const auto constant = constants.find(word);
    if (constant == constants.end()) {
      formula.canonical += word;
    } else {
      const double value = constant->second;
      formula.constants.insert(*constant);
      formula.canonical += value < 0 ? fmt::format("({})", value) : fmt::format("{}", value);
    }
  }
  try {
    formula.source = std::make_shared<Expression>(tokens, formula.constants);
  } catch (const mu::ParserError& error) {
    throw input_error(shown(text) + " " + describe(error));
  }
  return formula;
}

}  // namespace lantern::config
