// The readers of a case's parts. Each fills its part of Reading::result, and may rely on the parts before it.
#pragma once

#include "input/section.hpp"

namespace lantern::input {

/// The points at which fields are tried as they are read, so that most bad values are reported with the rest.
struct Place {
  Lattice points{};          // a thinned grid or side; empty if the grid is wrong
  std::vector<char> used{};  // empty for all
  bool timed = false;
};

Place interior(const Grid& grid);
/// Face centres, or the centres of the ghost cells behind them. A `fineness` above 1 thins them less.
Place on_side(const Grid& grid, Side side, bool ghosts = false, int fineness = 1);

/// `range` replaces the schema's where the rest of the case narrows it.
std::optional<Field> read_field(Section& section, std::string_view name, const Place& place,
                                const std::optional<Range>& range = {});

/// What the case evolves. If `evolve` is wrong it is unknown, and nothing that follows from it is checked.
struct Physics {
  std::optional<Evolve> evolve;
  bool radiation = false;
  bool cold_is_singular = false;  // an opacity has no value at 0 K

  bool flows() const { return evolve == Evolve::flow; }
  bool at_rest() const { return evolve && !flows(); }
  /// These refuse a key that the case has no use for.
  void require_flow(const Section& section, std::string_view name) const {
    if (at_rest()) section.fail(name, "the gas is at rest; set gas.evolve: flow, or remove this");
  }
  void require_radiation(const Section& section, std::string_view name) const {
    if (!radiation && section.has(name))
      section.fail(name, "the case has no radiation; add that section, or remove this");
  }
};

/// A field that only a flowing gas can have, unless it is 0.
Field read_flow_field(Section& section, std::string_view name, const Place& place, const Physics& physics);

/// How much of the gas's state a section must give.
enum class Needs { nothing, light, temperature, everything };
StateFields read_state(Section& section, const Place& place, const Physics& physics, Needs needs);

void read_masses(Section& gravity, const Physics& physics);
void read_gas_terms(Section& section, const Place& place, const Physics& physics);

std::optional<Field> read_conductance(Section& wall, const Place& place);

void read_grid(Section& top);
Physics read_physics(Section& top);
void read_boundaries(Section& top, const Physics& physics);
void read_solids(Section& top, const Physics& physics);
void read_time(Section& top, const Physics& physics);
void read_solver(Section& top);
void read_output(Section& top, const Physics& physics);
void read_parallel(Section& top);

inline bool is_valid(const Grid& grid) { return !grid.box().empty(); }

}  // namespace lantern::input
