// Turns whole rings by their mean orbit w (Masset 2000): by a fraction of a cell with a conservative,
// piecewise linear remap, and by whole cells in where that is stored. It works in the ring's own frame, so
// the orbit's energy never meets the heat.
#pragma once

#include "backend/launch.hpp"
#include "physics/dual_energy.hpp"
#include "state/monitor.hpp"

namespace lantern {

/// Of a primitive state, or else of a change in a conserved one. It is launched over runs of cells in theta.
template <bool is_state>
struct OrbitalShift {
  using Loop = EachCell;

  Geometry geometry;  // of whole rings
  Monitor monitor;
  const double* in;
  double* out;
  const double* orbit;
  double reach;  // the duration over a cell's angle
  int run_length;
  bool is_hypersonic;

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& run, Tally<Real>& tally) const {
    const int cells = layout().cells[axis_theta], begin = run.theta * run_length,
              end = begin + run_length < cells ? begin + run_length : cells;
    const Site ring = run.moved(layout(), axis_theta, -run.theta);
    const Real w = ring.radial(orbit), distance = reach * w * geometry.inverse_radius(ring);
    Real fraction = 0.0, whole = 0.0;
    ring.each_lane(ring.valid(), [&](const Cell& /*one*/, int index) {
      const double nearest = std::round(lane(distance, index)), rest = lane(distance, index) - nearest;
      const double ahead = rest < 0 ? nearest - 1 : nearest;
      set_lane(fraction, index, rest);
      set_lane(whole, index, ahead - cells * std::floor(ahead / cells));
    });
    const auto read = [&](int theta) LANTERN_INLINE_LAMBDA {
      const Site cell = ring.moved(layout(), axis_theta, wrapped(theta));
      return boosted(load_state<Gas::count>(cell, in, layout().size), -w);
    };

    // Each pass after the first mixes two cells. The upper one is the result's home if they move up.
    State<Real, 5> below = read(begin - 2), own = read(begin - 1);
    Slice<Real> gain = Slice<Real>::zero();
    LANTERN_NO_UNROLL
    for (int theta = begin - 1; theta < end; ++theta) {
      const State<Real, 5> above = read(theta + 1);
      State<Real, 5> step = own, slope = is_state ? Gas::smoothness(own) : State<Real, 5>::zero();
      step.add(-1.0, below);
      LANTERN_UNROLL
      for (int n = 0; n < Gas::count; ++n)
        slope[n] = half_slope<Gas::limiter>(step[n], above[n] - own[n], slope[n] + tiny);
      const Slice<Real> moved = slice(own, slope, fraction);
      if (theta >= begin) {
        gain.add(-1.0, moved);
        State<Real, 5> result = own;
        result.replace(fraction < 0.0, below);
        if constexpr (is_state) {
          result = mixed(ring, result, gain, step, tally);
        } else {
          result.add(1.0, resized<Gas::count>(gain));
        }
        store(ring, theta, whole, boosted(result, w));
      }
      gain = moved;
      below = own;
      own = above;
    }
  }

 private:
  /// Conserved quantities, and then the heat.
  template <class Real>
  using Slice = State<Real, Gas::count + 1>;
  static constexpr int heat = Gas::count;

  LANTERN_INLINE int wrapped(int theta) const {
    const int cells = layout().cells[axis_theta];
    return theta < 0 ? theta + cells : theta >= cells ? theta - cells : theta;
  }

  /// The same gas, moving faster by `w`.
  template <class Real>
  LANTERN_INLINE static State<Real, 5> boosted(State<Real, 5> state, const Real& w) {
    if (!is_state) state[energy] = state[energy] + w * (state[along_theta] + 0.5 * w * state[amount]);
    state[along_theta] = state[along_theta] + (is_state ? w : w * state[amount]);
    return state;
  }

  /// What leaves a cell upwards as it moves by `fraction`. Velocity is linear in the mass, so the rest stays
  /// in range too.
  template <class Real>
  LANTERN_INLINE static Slice<Real> slice(State<Real, 5> state, const State<Real, 5>& slope,
                                          const Real& fraction) {
    const Real end = select(fraction < 0.0, Real(-1.0), Real(1.0));
    State<Real, 5> mean = state;
    mean.add(end - fraction, slope);
    if constexpr (is_state) {
      state.add(end - fraction * mean[amount] * reciprocal(state[amount]), slope);
      state[amount] = mean[amount];
      state[energy] = mean[energy];
    }
    Slice<Real> result = resized<Gas::count + 1>(is_state ? Gas::conserved(state) : mean);
    result[heat] = mean[energy];
    result.scale(fraction);
    return result;
  }

  /// Motion that is lost in mixing becomes heat, except in smooth, cold gas (see dual_energy.hpp).
  template <class Site, class Real>
  LANTERN_INLINE State<Real, 5> mixed(const Site& ring, const State<Real, 5>& own, const Slice<Real>& gain,
                                      const State<Real, 5>& step, Tally<Real>& tally) const {
    State<Real, 5> held = Gas::conserved(own);
    held.add(1.0, resized<Gas::count>(gain));
    State<Real, 5> state = Gas::primitive(held);
    const Real carried = own[energy] + gain[heat], error = carried - state[energy];
    constexpr double negligible = 0x1p-20;
    if (!any(magnitude(error) > negligible * carried)) return state;
    auto adiabatic = 2.0 * error > carried;
    if (is_hypersonic) {
      State<Real, 5> slope = step;
      slope.scale(0.5);
      adiabatic =
          adiabatic || (magnitude(error) > negligible * carried &&
                        adiabatic_vote<along_theta>(own, {step, step}, slope, 0, true, adiabatic) > 0.0);
    }
    state[energy] = select(adiabatic, carried, state[energy]);
    tally.second_sum =
        tally.second_sum + select(adiabatic && ring.valid(), error * geometry.volume(ring), 0.0);
    return state;
  }

  /// Lanes that lie along r go different ways.
  template <class Site, class Real>
  LANTERN_INLINE void store(const Site& ring, int theta, const Real& whole,
                            const State<Real, 5>& state) const {
    const auto ahead = [&](int index) { return wrapped(theta + static_cast<int>(lane(whole, index))); };
    if (layout().active[axis_z])
      return store_state(ring.moved(layout(), axis_theta, ahead(0)), out, layout().size, state);
    ring.each_lane(ring.valid(), [&](const Cell& one, int index) LANTERN_INLINE_LAMBDA {
      const Cell cell = one.moved(layout(), axis_theta, ahead(index));
      LANTERN_UNROLL
      for (int n = 0; n < Gas::count; ++n) cell.store(out, lane(state[n], index), n, layout().size);
    });
  }
};

using StateShift = OrbitalShift<true>;
using ChangeShift = OrbitalShift<false>;

}  // namespace lantern
