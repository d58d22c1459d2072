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

  struct Outcome {
    int iterations = 0;
    double reduction = 0;  // of the error's energy norm
  };

  /// Every array is passed by its cell (0, 0, 0), and covers the domain's box in this layout. Ghosts are
  /// neither read nor written, so the layout may be dense.
  Diffusion(Domain& domain, const Layout& layout);
  ~Diffusion();

  // All of these are collective.

  /// Copies the matrix, at about the cost of two iterations. A cell that is joined to nothing solves to 0.
  /// With no sink anywhere, the source must sum to 0, and the solution has an arbitrary constant.
  void set(const Matrix& matrix);
  /// Starts from x = 0, and ends once the error has fallen by `tolerance`. `x` may be `source`.
  Outcome solve(const double* source, double* x, double tolerance, int most_iterations = 200);
  /// One V-cycle from x = 0: a rough solve that is exactly linear in the source, and takes no sums.
  void cycle(const double* source, double* x);
  /// result = the left-hand side for this x.
  void apply(const double* x, double* result);

  /// Device memory, in doubles for each cell of the grid.
  static double components(const Grid& grid);

 private:
  class Level;
  struct Krylov;

  void take(const double* from, double* to) const;
  void give(double* from, double* to) const;
  void v_cycle(std::size_t depth);

  Domain& domain_;
  Layout layout_;
  std::vector<std::unique_ptr<Level>> levels_;  // finest first
  std::unique_ptr<Krylov> krylov_;
};

}  // namespace lantern
