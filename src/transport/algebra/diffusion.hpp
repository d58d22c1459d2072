// Solves  sink x + the sum over faces of conductance (x - neighbour's x) = source  in every cell, by
// conjugate gradients with a multigrid preconditioner. The answer has the same bits on any split.
#pragma once

#include <memory>

#include "state/domain.hpp"

namespace lantern {

class Diffusion {
 public:
  /// Device arrays, with no negative value. They are integrals over a face or a cell, not densities.
  struct Matrix {
    /// By axis, of each cell's lower face. In theta, and in z if that is periodic, the first face joins the
    /// last cell to the first. Faces on the domain's sides are ignored, as is an axis of one cell.
    std::array<const double*, 3> conductance;
    /// Includes the conductance from the cell to the outside, whose own value belongs in the source.
    const double* sink;
  };

  /// Arrays cover the domain's box. They are dense but for the solution, which has this layout.
  Diffusion(Domain& domain, const Layout& solution);
  ~Diffusion();

  // All of these are collective.

  /// Copies the matrix, at about the cost of two iterations. A cell that is joined to nothing solves to 0.
  /// With no sink anywhere, the source must sum to 0, and the solution has an arbitrary constant.
  void set(const Matrix& matrix);
  /// Starts from x = 0, and ends once the error's energy norm has fallen by `tolerance`. `x` may be `source`.
  /// Returns the number of V-cycles.
  int solve(const double* source, double* x, double tolerance);

  /// Device memory, in doubles for each cell of the grid.
  static double components(const Grid& grid);

 private:
  class Level;
  struct Krylov;

  void take(const double* from, double* to) const;
  void v_cycle(std::size_t depth);

  Domain& domain_;
  Layout layout_;
  std::vector<std::unique_ptr<Level>> levels_;  // finest first
  std::unique_ptr<Krylov> krylov_;
};

}  // namespace lantern
