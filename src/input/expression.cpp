// muparser's own loop repeats every operation at every point. Here each runs only over the coordinates that
// it varies with, so the sin(z) in sin(z)*cos(x) costs next to nothing.
#include "input/expression.hpp"

#include <fmt/core.h>
#include <muParser.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <stdexcept>

#include "base/error.hpp"
#include "grid/box.hpp"
#include "input/text.hpp"

namespace lantern::config {
namespace {

struct Variable {
  const char* name;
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

double bessel_j(double order, double x) {
  if (order != std::rint(order) || std::abs(order) > 1000) return not_a_number;
  return jn(static_cast<int>(order), x);
}

void define_functions(mu::Parser& parser) {
  const auto one = [&](const char* name, mu::fun_type1 function) { parser.DefineFun(name, function); };
  const auto two = [&](const char* name, mu::fun_type2 function) { parser.DefineFun(name, function); };
  one("floor", [](double x) { return std::floor(x); });
  one("ceil", [](double x) { return std::ceil(x); });
  one("erf", [](double x) { return std::erf(x); });
  one("erfc", [](double x) { return std::erfc(x); });
  two("pow", [](double x, double y) { return std::pow(x, y); });
  two("mod", [](double x, double y) { return x - y * std::floor(x / y); });
  two("hypot", [](double x, double y) { return std::hypot(x, y); });
  two("bessel_j", bessel_j);
}

/// One operation, whose operands are earlier terms.
struct Term {
  mu::SToken token;
  const Variable* variable = nullptr;
  Variation variation{};
  std::vector<std::size_t> operands{};
};

std::size_t operand_count(const mu::SToken& token) {
  if (token.Cmd == mu::cmVAL || token.Cmd == mu::cmVAR) return 0;
  if (token.Cmd == mu::cmFUNC) return std::abs(token.Fun.argc);
  return token.Cmd == mu::cmENDIF ? 3 : 2;
}

/// Part of a plane of constant theta.
struct Tile {
  std::span<const double> r, z;
  double theta, time;
};

/// A term's values on a tile, with a single row or column where it does not vary.
struct Table {
  std::vector<double> values;
  std::size_t rows = 0, columns = 0, row_step = 0, column_step = 0;

  void shape(Variation variation, const Tile& tile) {
    rows = variation[axis_r] ? tile.r.size() : 1;
    columns = variation[axis_z] ? tile.z.size() : 1;
    row_step = variation[axis_r] ? columns : 0;
    column_step = variation[axis_z] ? 1 : 0;
    values.resize(rows * columns);
  }
  double at(std::size_t i, std::size_t j) const { return values[i * row_step + j * column_step]; }
  void fill(auto value_at) {
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j) values[i * columns + j] = value_at(i, j);
    }
  }
};

void apply_operator(mu::ECmdCode code, const Table& a, const Table& b, Table& result) {
  const auto with = [&](auto operation) {
    result.fill([&](auto i, auto j) { return static_cast<double>(operation(a.at(i, j), b.at(i, j))); });
  };
  // clang-format off
  switch (code) {
    case mu::cmADD: return with(std::plus());
    case mu::cmSUB: return with(std::minus());
    case mu::cmMUL: return with(std::multiplies());
    case mu::cmDIV: return with(std::divides());
    case mu::cmPOW: return with([](double x, double y) { return y == 2 ? x * x : std::pow(x, y); });
    case mu::cmLT: return with(std::less());
    case mu::cmLE: return with(std::less_equal());
    case mu::cmGT: return with(std::greater());
    case mu::cmGE: return with(std::greater_equal());
    case mu::cmEQ: return with(std::equal_to());
    case mu::cmNEQ: return with(std::not_equal_to());
    case mu::cmLAND: return with(std::logical_and());
    case mu::cmLOR: return with(std::logical_or());
    default: throw std::logic_error("muparser gave an operation that is not known here");
  }
  // clang-format on
}

void apply(const Term& term, const Tile& tile, const std::vector<Table>& earlier, Table& result) {
  const mu::SToken& token = term.token;
  const auto operand = [&](std::size_t n) -> const Table& { return earlier[term.operands[n]]; };
  result.shape(term.variation, tile);
  if (token.Cmd == mu::cmVAL) {
    result.values[0] = token.Val.data2;
  } else if (token.Cmd == mu::cmVAR) {
    result.fill(
        [&](auto i, auto j) { return term.variable->value(tile.r[i], tile.z[j], tile.theta, tile.time); });
  } else if (token.Cmd == mu::cmENDIF) {
    result.fill([&](auto i, auto j) { return operand(operand(0).at(i, j) != 0 ? 1 : 2).at(i, j); });
  } else if (token.Cmd != mu::cmFUNC) {
    apply_operator(token.Cmd, operand(0), operand(1), result);
  } else if (token.Fun.argc == 1) {
    std::ranges::transform(operand(0).values, result.values.begin(),
                           [&](double x) { return token.Fun.cb.call_fun<1>(x); });
  } else if (token.Fun.argc == 2) {
    result.fill(
        [&](auto i, auto j) { return token.Fun.cb.call_fun<2>(operand(0).at(i, j), operand(1).at(i, j)); });
  } else {
    std::vector<double> arguments(term.operands.size());
    result.fill([&](auto i, auto j) {
      for (std::size_t n = 0; n < arguments.size(); ++n) arguments[n] = operand(n).at(i, j);
      return token.Fun.cb.call_multfun(arguments.data(), -token.Fun.argc);
    });
  }
}

class Expression final : public Field::Source {
 public:
  Expression(const std::string& text, const Constants& constants) {
    mu::Parser parser;
    parser.EnableOptimizer(false);  // it would regroup sums and products, and change their rounding
    define_functions(parser);
    for (const auto& [name, value] : constants) parser.DefineConst(name, value);
    std::array<double, variables.size()> slots{};
    for (std::size_t n = 0; n < slots.size(); ++n) parser.DefineVar(variables[n].name, &slots[n]);
    parser.SetExpr(text);
    parser.Eval();  // compiles

    std::vector<std::size_t> stack;
    for (const mu::SToken* token = parser.GetByteCode().GetBase(); token->Cmd != mu::cmEND; ++token) {
      // Both branches of a choice are worked out, and its end picks one.
      if (token->Cmd == mu::cmIF || token->Cmd == mu::cmELSE) continue;
      Term term{*token};
      if (token->Cmd == mu::cmVAR) {
        term.variable = &variables[token->Val.ptr - slots.data()];
        term.variation = term.variable->variation;
      }
      const std::size_t count = operand_count(*token);
      if (count > stack.size()) throw mu::ParserError(mu::ecUNEXPECTED_OPERATOR);
      term.operands.assign(stack.end() - static_cast<std::ptrdiff_t>(count), stack.end());
      for (const std::size_t operand : term.operands) term.variation |= terms_[operand].variation;
      stack.resize(stack.size() - count);
      stack.push_back(terms_.size());
      terms_.push_back(std::move(term));
    }
    if (stack.size() != 1) throw mu::ParserError(mu::ecUNEXPECTED_VAL);
    variation = terms_.back().variation;
  }

  std::vector<double> evaluate(const Lattice& points) const override {
    constexpr std::size_t tile_points = 1024;
    const std::size_t columns = std::min(points.z.size(), tile_points / 4);
    const std::size_t rows = tile_points / columns;
    std::vector<double> values(points.size());
#pragma omp parallel if (values.size() >= threaded_points)
    {
      std::vector<Table> results(terms_.size());
#pragma omp for collapse(2)
      for (std::size_t i = 0; i < points.r.size(); i += rows) {
        for (std::size_t j = 0; j < points.z.size(); j += columns) {
          const Tile tile{std::span(points.r).subspan(i, std::min(rows, points.r.size() - i)),
                          std::span(points.z).subspan(j, std::min(columns, points.z.size() - j)), 0,
                          points.time};
          sweep_theta(points, tile, results, &values[i * points.z.size() + j]);
        }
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
  void sweep_theta(const Lattice& points, Tile tile, std::vector<Table>& results, double* corner) const {
    for (std::size_t k = 0; k < points.theta.size(); ++k) {
      tile.theta = points.theta[k];
      for (std::size_t n = 0; n < terms_.size(); ++n) {
        if (k == 0 || terms_[n].variation[axis_theta]) apply(terms_[n], tile, results, results[n]);
      }
      for (std::size_t i = 0; i < tile.r.size(); ++i) {
        std::copy_n(&results.back().values[i * tile.z.size()], tile.z.size(),
                    corner + (k * points.r.size() + i) * points.z.size());
      }
    }
  }

  std::vector<Term> terms_;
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

}  // namespace

const std::map<std::string, Variation>& variable_names() {
  static const auto names = [] {
    std::map<std::string, Variation> all;
    for (const Variable& variable : variables) all[variable.name] = variable.variation;
    return all;
  }();
  return names;
}

const std::vector<std::string>& function_names() {
  static const auto names = split(
      "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp log ln log2 log10 sqrt abs sign "
      "rint min max sum avg floor ceil erf erfc pow mod hypot bessel_j",
      ' ');
  return names;
}

std::shared_ptr<Field::Source> compile(const std::string& text, const Constants& constants) {
  try {
    return std::make_shared<Expression>(text, constants);
  } catch (const mu::ParserError& error) {
    throw input_error(describe(error));
  }
}

}  // namespace lantern::config
