// Moving values between the steady solver's grids, and sums over a grid whose bits do not depend on its
// split.
#pragma once

#include "transport/steady/relax.hpp"

namespace lantern {

/// Along one axis, cell i is made from cells first[i], first[i] + 1, ... with weights[starts[i] to starts[i +
/// 1]].
struct AxisTaps {
  const int *first, *starts;
  const double* weights;
};

/// Averages onto a coarser grid, or interpolates onto a finer one, four components at a time.
struct Resample {
  /// The last two add conserved values to a primitive state; the last only as far as it stays much like it
  /// was.
  enum class Use { store, add, correct, correct_warily };

  Layout from_layout, to_layout;
  AxisTaps taps[3];
  const double* from;
  double* to;
  int components;
  Use use;
  Light physics;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_of(to_layout, to_layout.box(), index);
    int n = 0;
    for (; n + Light::count <= components; n += Light::count) {
      State<double, 4> sum = gather<Light::count>(cell, n);
      double* out = to + n * to_layout.size;
      if (use == Use::add) sum.add(1.0, load_state<Light::count>(cell, out, to_layout.size));
      if (use >= Use::correct) {
        const State<double, 4> own = load_state<Light::count>(cell, out, to_layout.size),
                               held = Light::conserved(own);
        if (use == Use::correct_warily && !physics.is_linear) sum.scale(trusted_share(own, sum));
        sum = after_change(physics, held, sum, least_kept);
      }
      store_state(cell, out, to_layout.size, sum);
    }
    for (; n < components; ++n) cell.store(to + n * to_layout.size, gather<1>(cell, n)[0]);
  }

 private:
  /// The nearer light is to a beam, the less its F/(cE) can change before its pressure stops being linear.
  LANTERN_INLINE static double trusted_share(const State<double, 4>& own, State<double, 4> change) {
    const double growth = magnitude(change[amount]) + tiny, margin = larger(1 - dot(own, own), 1e-9);
    change.add(-change[amount], own);
    return smaller(1, own[amount] * smaller(0.3 / growth, 0.2 * margin / root(dot(change, change) + tiny)));
  }

  template <int count>
  LANTERN_INLINE State<double, count> gather(const Cell& cell, int component) const {
    const AxisTaps &r = taps[axis_r], &z = taps[axis_z], &theta = taps[axis_theta];
    auto sum = State<double, count>::zero();
    const double* plane = from + component * from_layout.size +
                          from_layout.at(r.first[cell.r], z.first[cell.z], theta.first[cell.theta]);
    for (int k = theta.starts[cell.theta]; k < theta.starts[cell.theta + 1]; ++k) {
      const double* row = plane;
      for (int i = r.starts[cell.r]; i < r.starts[cell.r + 1]; ++i) {
        const double* value = row;
        for (int j = z.starts[cell.z]; j < z.starts[cell.z + 1]; ++j, ++value) {
          const double weight = theta.weights[k] * r.weights[i] * z.weights[j];
          LANTERN_UNROLL
          for (int n = 0; n < count; ++n) sum[n] += weight * value[n * from_layout.size];
        }
        row += from_layout.stride[axis_r];
      }
      plane += from_layout.stride[axis_theta];
    }
    return sum;
  }
};

/// A weighted sum of plain values.
struct Mix {
  Layout layout;
  Blend blend;
  double* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_of(layout, layout.box(), index);
    double sum = 0;
    for (int n = 0; n < blend.size; ++n) sum += blend.terms[n].weight * cell.load(blend.terms[n].values);
    cell.store(out, sum);
  }
};

/// One pass finds each sum's largest term. A second rounds the terms to integers in proportion, and integers
/// add up alike in any order.
template <class Terms>
struct ExactSum {
  static constexpr int count = Terms::count, slots = 32;

  Terms terms;
  int runs, lanes;  // an index takes one of `runs` runs of rows, and every `lanes`-th cell of each row
  bool finds_peaks;
  double scales[count];
  double* peaks;  // (slot, sum), like `totals`
  Count* totals;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Triple& cells = terms.layout().cells;
    const std::int64_t run = index / lanes, rows = std::int64_t{cells[axis_r]} * cells[axis_theta];
    double peak[count] = {};
    std::int64_t total[count] = {};
    for (std::int64_t row = rows * run / runs; row < rows * (run + 1) / runs; ++row) {
      const auto r = static_cast<int>(row % cells[axis_r]), theta = static_cast<int>(row / cells[axis_r]);
      for (auto z = static_cast<int>(index % lanes); z < cells[axis_z]; z += lanes) {
        const State<double, count> values = terms(Cell::in(terms.layout(), r, z, theta));
        LANTERN_UNROLL
        for (int n = 0; n < count; ++n) {
          if (finds_peaks) {
            peak[n] = larger(peak[n], smaller(magnitude(values[n]), huge));  // NaN counts as huge
          } else {
            total[n] += llrint(values[n] * scales[n]);
          }
        }
      }
    }
    LANTERN_UNROLL
    for (int n = 0; n < count; ++n) {
      if (peak[n] != 0) atomic_max(peaks + index % slots * count + n, peak[n]);
      if (total[n] != 0) atomic_add(totals + index % slots * count + n, static_cast<Count>(total[n]));
    }
  }
};

/// The volume integrals of one array's products with several, all of them light.
struct Products {
  static constexpr int count = 8;

  Geometry geometry;
  int components;
  const double* newest;
  const double* others[count];  // null where there are fewer

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }

  LANTERN_INLINE State<double, count> operator()(const Cell& cell) const {
    auto sums = State<double, count>::zero();
    for (int component = 0; component < components; ++component) {
      const double own = cell.load(newest + component * layout().size);
      LANTERN_UNROLL
      for (int n = 0; n < count; ++n) {
        if (others[n] != nullptr) sums[n] += own * cell.load(others[n] + component * layout().size);
      }
    }
    sums.scale(geometry.volume(cell));
    return sums;
  }
};

/// What judges a state. Powers are over c.
struct Budget : Matter {
  enum Sum : int {
    unsigned_residual,
    signed_residual,
    leaving,
    entering,
    emitted,
    absorbing,
    traffic,
    light_energy,
    gas_energy,
    count
  };

  SideFaces<LightSystem> sides[4];  // the first group's
  const double *state, *defect, *leak;
  const double* source;  // may be null
  const double* heat;    // the gas's internal energy; may be null
  const double* misfit;  // the residual that lagging coefficients hide, then the gas's emission; may be null

  LANTERN_INLINE State<double, count> operator()(const Cell& cell) const {
    auto sums = State<double, count>::zero();
    for (int g = 0; g < groups; ++g) {
      const double residual = of_group(defect, cell, g * Light::count),
                   held = magnitude(of_group(state, cell, g * Light::count));
      const double supply = magnitude(of_group(emission, cell, g)) +
                            (source != nullptr ? magnitude(of_group(source, cell, g)) : 0);
      sums[unsigned_residual] += magnitude(residual);
      sums[signed_residual] += residual;
      sums[emitted] += supply;
      sums[absorbing] += of_group(absorption, cell, g);
      // Every term of the residual is rounded in proportion to this. Light that is all but none counts as
      // none.
      sums[traffic] += supply + (held + 1e-70) * (of_group(absorption, cell, g) + of_group(leak, cell, g));
      sums[light_energy] += held;
    }
    if (heat != nullptr) sums[gas_energy] = cell.load(heat);
    if (misfit != nullptr) {
      sums[unsigned_residual] += cell.load(misfit);
      sums[emitted] += cell.load(misfit + layout().size);
      if (glow == nullptr) sums[absorbing] += cell.load(misfit + layout().size);
    }
    LANTERN_UNROLL
    for (int side = 0; side < 4; ++side) {
      const int axis = side / 2, upper = side % 2;
      if (!cell.is_at(axis, upper * (layout().cells[axis] - 1)) || sides[side].given == nullptr) continue;
      const std::int64_t face = face_of(layout(), cell, axis);
      const double area = axis == axis_r ? geometry.radial_area(cell, upper) : geometry.axial_area(cell);
      for (int g = 0; g < groups; ++g) {
        const double power = area * sides[side].net_flux[g * sides[side].faces + face];
        sums[leaving] += larger(power, 0);
        sums[entering] += larger(-power, 0);
      }
    }
    sums.scale(geometry.volume(cell));
    return sums;
  }
};

}  // namespace lantern
