// Means over the cells whose centres misrepresent a field, so that a source, charge or patch that the grid
// does not resolve keeps its integral. Smooth fields keep their centre values.
//
// A cell is suspect if the field at its corners, or at those of its parts on a small grid, disagrees with its
// centre. It is then integrated by the midpoint rule, on parts that are divided where that still holds. What
// a cell gets depends on the whole grid, but not on the box that is asked for.
#pragma once

#include <functional>

#include "grid/grid.hpp"
#include "problem/field.hpp"

namespace lantern {

/// Quantities made from a case's fields.
struct Integrand {
  /// One component after another. Values are unchecked, and a cell in which any is not finite keeps its
  /// centre.
  using Values = std::function<std::vector<double>(const Lattice&)>;

  std::vector<Field> inputs;  // of the amounts
  Values amounts;             // these decide which cells are resolved
  Values carried{};           // these only follow, as momentum follows mass; may be empty
};

/// Values that need not be in their range, for an Integrand.
std::vector<double> unchecked(const Field& field, const Lattice& points);

class CellMeans {
 public:
  /// A side is a grid whose one cell across it has no width. What is sampled at every step should be `quick`.
  CellMeans(Grid grid, Integrand integrand, bool quick = false);

  /// Gets a cell's place in a box's dense arrays, and the means of its amounts and then of what they carry.
  using Take = std::function<void(std::size_t, std::span<const double>)>;
  /// By a cell's place: the share of its value by which its mean may differ, and the centre still be kept.
  using Slack = std::function<double(std::size_t)>;

  /// Calls `take` for each unresolved cell of a global box. `centres` holds the amounts there, or is empty.
  void find(const Box& box, std::span<const double> centres, const Take& take, const Slack& slack = {}) const;

 private:
  using Faces = std::array<std::vector<double>, 3>;
  struct Parts;
  /// Of one amount over the domain.
  struct Scale {
    double background = 0;  // the median
    double excess = 0;      // the mean distance from that
  };

  void survey(double divisions);
  Faces faces_of(const Box& box) const;
  Faces divided(const Faces& faces, int parts) const;
  Parts sample(const Faces& faces, std::span<const double> centres = {}) const;
  double misfit(int amount, double centre, double mean) const;
  std::vector<double> rough_means(const Faces& faces, const Parts& cells) const;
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
