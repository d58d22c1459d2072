// The kernels of diffusion.hpp. Every rank holds whole rings, with one layer of ghosts in r and z.
#pragma once

#include <algorithm>

#include "backend/launch.hpp"
#include "base/real.hpp"

namespace lantern::multigrid {

/// Shares out a box among items: on a CPU each takes a stretch along z, and on a GPU one cell.
struct Rows {
  struct Row {
    int r, theta, z_begin, z_end;
  };

  Layout layout;
  int length;

  LANTERN_INLINE int per_row() const { return (layout.cells[axis_z] + length - 1) / length; }
  std::int64_t items() const {
    return std::int64_t{per_row()} * layout.cells[axis_r] * layout.cells[axis_theta];
  }
  LANTERN_INLINE Row operator[](std::int64_t item) const {
    const auto index = static_cast<unsigned>(item), row = index / per_row();
    const int z = static_cast<int>(index % per_row()) * length, nz = layout.cells[axis_z];
    return {static_cast<int>(row % layout.cells[axis_r]), static_cast<int>(row / layout.cells[axis_r]), z,
            z + length < nz ? z + length : nz};
  }
};

struct Coefficients {
  double* conductance[3];  // of lower faces
  double* sink;
};

/// result = source - A x, or A x if there is no source. Differences come first, since x may be nearly
/// uniform.
struct Residual {
  Rows rows;
  Coefficients a;
  const double *x, *source;
  double* result;

  LANTERN_INLINE void operator()(std::int64_t item) const {
    const Layout& layout = rows.layout;
    const Rows::Row row = rows[item];
    const int last = layout.cells[axis_theta] - 1;
    const std::int64_t out = layout.stride[axis_r], start = layout.at(row.r, 0, row.theta);
    const std::int64_t back = layout.stride[axis_theta] * (row.theta == 0 ? last : -1);
    const std::int64_t ahead = layout.stride[axis_theta] * (row.theta == last ? -last : 1);
    const double *gr = a.conductance[axis_r], *gz = a.conductance[axis_z], *gt = a.conductance[axis_theta];
    for (std::int64_t i = start + row.z_begin; i < start + row.z_end; ++i) {
      const double own = x[i];
      double loss = (gr[i] * (own - x[i - out]) + gr[i + out] * (own - x[i + out])) +
                    (gz[i] * (own - x[i - 1]) + gz[i + 1] * (own - x[i + 1]));
      if (last > 0) loss += gt[i] * (own - x[i + back]) + gt[i + ahead] * (own - x[i + ahead]);
      loss += a.sink[i] * own;
      result[i] = source != nullptr ? source[i] - loss : loss;
    }
  }
};

/// Factorises each ring's cyclic tridiagonal matrix. Eliminating a cell joins the next one to the ring's
/// last. Pivots are built from what leaves the ring, so that nothing is subtracted (Grassmann, Taksar and
/// Heyman).
struct FactorRings {
  Layout layout;
  Coefficients a;
  double *inverse_pivot, *to_last;  // the latter over the pivot

  LANTERN_INLINE double leak(std::int64_t i) const {
    const double *gr = a.conductance[axis_r], *gz = a.conductance[axis_z];
    return a.sink[i] + (gr[i] + gr[i + layout.stride[axis_r]]) + (gz[i] + gz[i + 1]);
  }
  static LANTERN_INLINE double inverse(double pivot) { return pivot > tiny ? 1 / pivot : 0; }

  LANTERN_INLINE void operator()(std::int64_t item) const {
    const int nz = layout.cells[axis_z];
    const std::int64_t turn = layout.stride[axis_theta];
    const std::int64_t first = layout.at(static_cast<int>(item / nz), static_cast<int>(item % nz), 0);
    const std::int64_t last = first + (layout.cells[axis_theta] - 1) * turn;
    double link = a.conductance[axis_theta][first], inherited = 0, last_leak = leak(last);
    for (std::int64_t i = first; i < last; i += turn) {
      const double lost = leak(i) + inherited, next = a.conductance[axis_theta][i + turn];
      inverse_pivot[i] = inverse(lost + next + link);
      // A link that has died away would go on to subnormal numbers, which are slow.
      const double share = link * inverse_pivot[i] > 1e-40 ? link * inverse_pivot[i] : 0;
      to_last[i] = share;
      last_leak += share * lost;
      inherited = next * inverse_pivot[i] * lost;
      link = next * share;
    }
    inverse_pivot[last] = inverse(last_leak + inherited);
  }
};

/// The first half of a Gauss-Seidel step on the rings of one colour: x becomes the source plus what flows in
/// along r and z. A ring of one cell is solved at once.
struct GatherInflow {
  Rows rows;
  Coefficients a;
  const double *source, *inverse_pivot;
  double* x;
  int colour;

  LANTERN_INLINE void operator()(std::int64_t item) const {
    const Rows::Row row = rows[item];
    const std::int64_t out = rows.layout.stride[axis_r], start = rows.layout.at(row.r, 0, row.theta);
    const double *gr = a.conductance[axis_r], *gz = a.conductance[axis_z];
    const bool whole_ring = rows.layout.cells[axis_theta] == 1;
    const int z = row.z_begin + ((row.r + row.z_begin + colour) & 1);
    for (std::int64_t i = start + z; i < start + row.z_end; i += 2) {
      const double inflow = source[i] + (gr[i] * x[i - out] + gr[i + out] * x[i + out]) +
                            (gz[i] * x[i - 1] + gz[i + 1] * x[i + 1]);
      x[i] = whole_ring ? inflow * inverse_pivot[i] : inflow;
    }
  }
};

/// The second half: solves each ring of that colour in place.
struct SolveRings {
  Layout layout;
  const double *conductance, *inverse_pivot, *to_last;
  double *x, *work;
  int colour;

  LANTERN_INLINE int per_row() const { return (layout.cells[axis_z] + 1) / 2; }

  LANTERN_INLINE void operator()(std::int64_t item) const {
    const int r = static_cast<int>(item / per_row());
    const int z = 2 * static_cast<int>(item % per_row()) + ((r + colour) & 1);
    if (z >= layout.cells[axis_z]) return;
    const std::int64_t i = layout.at(r, z, 0);
    solve(conductance + i, inverse_pivot + i, to_last + i, x + i, work + i);
  }

  // Passing between two arrays that do not overlap lets a GPU load ahead of the recurrence.
  LANTERN_INLINE void solve(const double* __restrict__ g, const double* __restrict__ inverse,
                            const double* __restrict__ share, double* __restrict__ values,
                            double* __restrict__ eliminated) const {
    const int last = layout.cells[axis_theta] - 1;
    const std::int64_t turn = layout.stride[axis_theta];
    double passed = 0, gathered = values[last * turn];
    LANTERN_PIPELINE
    for (int n = 0; n < last; ++n) {
      const double own = values[n * turn] + passed;
      eliminated[n * turn] = own;
      gathered += share[n * turn] * own;
      passed = g[(n + 1) * turn] * inverse[n * turn] * own;
    }
    const double at_last = (gathered + passed) * inverse[last * turn];
    double next = values[last * turn] = at_last;
    LANTERN_PIPELINE
    for (int n = last - 1; n >= 0; --n) {
      const double known = eliminated[n * turn] * inverse[n * turn] + share[n * turn] * at_last;
      next = values[n * turn] = known + g[(n + 1) * turn] * inverse[n * turn] * next;
    }
  }
};

/// One or two fine cells along an axis, which make a coarse cell.
struct Merger {
  int first, count;  // local
  // The way between the coarse centres either side of the lower face covers these shares of the fine ways
  // below and above that face. The fine way across the face is `across` of the whole.
  double below, above, across;
};

struct Coarsening {
  Rows coarse;
  Layout fine;
  const Merger* mergers[2];

  LANTERN_INLINE double total(const double* values, const Merger& r, const Merger& z, int theta) const {
    const double* row = values + fine.at(r.first, z.first, theta);
    double sum = z.count > 1 ? row[0] + row[1] : row[0];
    row += fine.stride[axis_r];
    if (r.count > 1) sum += z.count > 1 ? row[0] + row[1] : row[0];
    return sum;
  }
};

struct Restrict {
  Coarsening grids;
  const double* from;
  double* to;

  LANTERN_INLINE void operator()(std::int64_t item) const {
    const Rows::Row row = grids.coarse[item];
    for (int z = row.z_begin; z < row.z_end; ++z) {
      to[grids.coarse.layout.at(row.r, z, row.theta)] =
          grids.total(from, grids.mergers[axis_r][row.r], grids.mergers[axis_z][z], row.theta);
    }
  }
};

struct CoarsenMatrix {
  Coarsening grids;
  Coefficients from, to;

  /// Resistances add from centre to centre, which keeps a thin barrier whole. A barrier inside a coarse cell
  /// does not count, since the cell moves as one.
  static LANTERN_INLINE double in_series(const double* g, std::int64_t step, const Merger& way) {
    double resistance = 1;  // over the face's own
    if (way.below > 0) resistance += way.below * g[0] / (g[-step] + tiny);
    if (way.above > 0) resistance += way.above * g[0] / (g[step] + tiny);
    return g[0] * larger(1 / resistance, way.across);
  }

  LANTERN_INLINE void operator()(std::int64_t item) const {
    const Rows::Row row = grids.coarse[item];
    for (int z = row.z_begin; z < row.z_end; ++z) {
      const Merger ways[2] = {grids.mergers[axis_r][row.r], grids.mergers[axis_z][z]};
      const std::int64_t i = grids.coarse.layout.at(row.r, z, row.theta);
      const std::int64_t first = grids.fine.at(ways[axis_r].first, ways[axis_z].first, row.theta);
      for (int axis = 0; axis < 2; ++axis) {
        double sum = 0;
        for (int n = 0; n < ways[1 - axis].count; ++n) {
          sum += in_series(from.conductance[axis] + first + n * grids.fine.step(1 - axis),
                           grids.fine.step(axis), ways[axis]);
        }
        to.conductance[axis][i] = sum;
      }
      to.conductance[axis_theta][i] = grids.total(from.conductance[axis_theta], ways[0], ways[1], row.theta);
      to.sink[i] = grids.total(from.sink, ways[0], ways[1], row.theta);
    }
  }
};

/// Adds each coarse cell's correction to its fine cells.
struct Prolong {
  Rows fine;
  Layout coarse;
  const int* parents[2];
  const double* from;
  double* to;

  LANTERN_INLINE void operator()(std::int64_t item) const {
    const Rows::Row row = fine[item];
    const double* correction = from + coarse.at(parents[axis_r][row.r], 0, row.theta);
    double* x = to + fine.layout.at(row.r, 0, row.theta);
    for (int z = row.z_begin; z < row.z_end; ++z) x[z] += correction[parents[axis_z][z]];
  }
};

}  // namespace lantern::multigrid
