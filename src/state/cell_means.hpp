// Means over the cells whose centres misrepresent a field, so that a source, charge or patch that the grid
// does not resolve keeps its integral. Smooth fields keep their centre values.
//
// A cell is suspect if the field at its corners, or at those of its parts on a small grid, disagrees with its
// centre. It is then integrated by the midpoint rule, on parts that are divided where that still holds. What
// a cell gets depends on the whole grid, but not on the box that is asked for.
#pragma once

#include <functional>

#include "grid/grid.hpp"
#include "physics/state.hpp"
#include "problem/field.hpp"

namespace lantern {

/// Several quantities, each over a lattice.
using Rows = std::vector<std::vector<double>>;

/// Quantities made from a case's fields.
struct Integrand {
  std::vector<Field> inputs;  // of the amounts
  std::size_t amounts = 1;    // the first rows, which decide what is resolved
  bool carries = false;       // further rows, which only follow, as momentum follows mass
  /// It may leave out what is carried unless that is asked for. Values are unchecked, and a cell in which an
  /// amount is not finite keeps its centre.
  std::function<Rows(const Lattice&, bool with_carried)> values;
};

/// Vectors are averaged in Cartesian components, so that a uniform one stays uniform. This turns the rows of
/// r, z and theta into those, and `polar` turns their means back.
void make_cartesian(std::span<std::vector<double>> vector, const Lattice& points);
State<double, 4> polar(std::span<const double> means, double angle);

class CellMeans {
 public:
  /// A side is a grid whose one cell across it has no width. What is sampled at every step should be `quick`.
  CellMeans(Grid grid, Integrand integrand, bool quick = false);

  using Centres = std::vector<std::span<const double>>;
  /// Gets a cell's place in a box's dense arrays, and the mean of each row.
  using Take = std::function<void(std::size_t, std::span<const double>)>;
  /// By a cell's place: the share of its value by which its mean may differ, and the centre still be kept.
  using Slack = std::function<double(std::size_t)>;

  /// Calls `take` for each unresolved cell of a global box. `centres` holds the amounts there, or is empty.
  void find(const Box& box, const Centres& centres, const Take& take, const Slack& slack = {}) const;

 private:
  using Faces = std::array<std::vector<double>, 3>;
  class Parts;
  /// Of one amount over the domain.
  struct Scale {
    double background = 0;  // the median
    double excess = 0;      // the mean distance from that
  };

  void survey(double divisions);
  Faces faces_of(const Box& box) const;
  Faces divided(const Faces& faces, int parts) const;
  double misfit(std::size_t amount, double centre, double mean) const;
  Rows probed_means(const Parts& cells) const;
  bool centres_keep_integrals() const;
  std::vector<double> integrate(Faces cell) const;

  Grid grid_;
  Integrand integrand_;
  std::array<bool, 3> varies_{};
  bool is_resolved_ = false, has_table_ = false;
  int probes_ = 1;          // parts of each cell along an axis, in the search for suspects
  std::size_t effort_ = 0;  // the most parts of a cell that are divided at one level
  double tolerance_, accuracy_ = 0, volume_ = 0;
  std::vector<Scale> scales_;
};

}  // namespace lantern
