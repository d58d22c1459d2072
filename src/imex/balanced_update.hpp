// The gas's update where there is gravity, fast swirl or hypersonic flow: well balanced
// (physics/balance.hpp), and with dual energy (physics/dual_energy.hpp). Other runs need neither, and take
// the plain update, which is cheaper.
#pragma once

#include "imex/update.hpp"
#include "physics/balance.hpp"

namespace lantern {

/// Beyond the state, a face carries three things of its cell, and gravity's work across it. A flux goes on
/// with that work on its mass, and along theta the wind's stress. A change holds the extra fluxes' sums, and
/// the votes.
enum BalancedComponent : int {
  face_force = Gas::count,
  face_vote,
  face_hoop,
  face_work,
  work_flux = Gas::long_flux_count,
  wind_stress,
  work_sum = work_flux,
  vote_sum,
  balanced_width
};

/// The interval that crosses a cell's lower or upper face.
template <int axis, class Site>
LANTERN_INLINE Interval<typename Site::Real> interval_at(const Geometry& geometry, const Site& cell,
                                                         bool upper,
                                                         const Faces<typename Site::Real>& gravity_work) {
  const Site above = cell.moved(geometry.layout, axis, upper ? 1 : 0);
  const typename Site::Real own = 0.5 * geometry.width(cell, axis),
                            other = geometry.spacing(above, axis) - own;
  return {.gravity_work = upper ? gravity_work.upper : gravity_work.lower,
          .log_ratio = axis == axis_r ? geometry.log_spacing(above) : 0.0,
          .left_length = upper ? own : other,
          .right_length = upper ? other : own};
}

template <int axis, class Site, class Real>
LANTERN_INLINE Faces<State<Real, balanced_width>> balanced_faces(const Fluxes<GasSystem>& kernel,
                                                                 const Site& cell,
                                                                 const State<Real, 5>& below,
                                                                 const State<Real, 5>& own,
                                                                 const State<Real, 5>& above) {
  const Geometry& geometry = kernel.geometry;
  const Gas& gas = kernel.system.physics;
  const GravityView& gravity = kernel.system.gravity;
  auto steps = kernel.differences<axis>(below, own, above);
  const Faces<Real> work = gravity.work_across(geometry.layout, cell, axis);
  Faces<Real> held_up{0.0, 0.0}, denser{0.0, 0.0};
  Real force = 0.0, unsupported = 0.0;
  Real falling_share = 0.0, pull_step = 0.0;
  if constexpr (axis == axis_theta) {
    force =
        0.5 * geometry.turn_scalar * geometry.inverse_radius(cell) * own[amount] * (work.lower + work.upper);
  } else if (axis == axis_r || gravity.work[axis] != nullptr || kernel.system.lift != nullptr) {
    // Each half cell feels what holds up its share of the balance, and for the rest plain gravity. Two forces
    // come from elsewhere: the centrifugal from the hoop stress, and the light's (see lift.hpp).
    const Real swirl = axis == axis_r ? square(own[along_theta]) * geometry.inverse_radius(cell) : 0.0;
    const auto lift = [&](int offset) LANTERN_INLINE_LAMBDA {
      const Layout& layout = geometry.layout;
      return cell.located(layout).moved(layout, axis, offset).load(kernel.system.lift, axis, layout.size);
    };
    const auto half_cell = [&](bool upper, const State<Real, 5>& left, const State<Real, 5>& right,
                               State<Real, 5>& step) LANTERN_INLINE_LAMBDA {
      Interval<Real> interval = interval_at<axis>(geometry, cell, upper, work);
      if (kernel.system.lift != nullptr) {
        interval.gravity_work = interval.gravity_work + lift(upper ? 0 : -1) * interval.left_length +
                                lift(upper ? 1 : 0) * interval.right_length;
      }
      const Balance<Real> found = balance<along_r + axis>(gas, left, right, interval);
      const Real share = upper ? found.left : found.right,
                 length = upper ? interval.left_length : interval.right_length;
      const Real per_length = reciprocal(interval.left_length + interval.right_length);
      const Real pull = (upper ? work.upper : work.lower) * per_length;
      Real net = pull + swirl;
      if (kernel.system.lift != nullptr) net = net + lift(0);
      const Real rest = pull - found.support * net + (found.support - found.weight) * found.work * per_length;
      const Real area = axis == axis_r ? geometry.radial_area(cell, upper) : geometry.axial_area(cell);
      step[energy] = step[energy] - (found.left + found.right);
      step[amount] = step[amount] - (found.left_density + found.right_density);
      force = force + area * ((gas.gamma - 1) * share + own[amount] * length * rest);
      falling_share = falling_share + area * length * (1.0 - found.support);
      pull_step = upper ? pull_step + pull : -pull;
      unsupported = unsupported + (1.0 - found.weight) * length * net;
      (upper ? held_up.upper : held_up.lower) = share;
      (upper ? denser.upper : denser.lower) = upper ? found.left_density : found.right_density;
    };
    half_cell(false, below, own, steps.lower);
    half_cell(true, own, above, steps.upper);
    // Swirl alone makes gas fall outwards too. But where theta is resolved, it may be only a wind past the
    // axis.
    if (axis == axis_r && gravity.work[axis] == nullptr && geometry.layout.active[axis_theta] &&
        !kernel.system.is_hypersonic)
      unsupported = 0.0;
  }

  State<Real, 5> slope = kernel.limit(own, steps);
  // Gas that gains more than its heat in falling through one cell is cold before it is fast.
  const auto falling = own[amount] * magnitude(unsupported) > own[energy];
  Real vote = 0.0;
  if (kernel.system.is_hypersonic || any(falling))
    vote = adiabatic_vote<along_r + axis>(own, steps, slope, geometry.half_turn.sine,
                                          kernel.system.is_hypersonic, falling);
  gas.keep_positive<along_r + axis>(own, slope, kernel.method.headroom, geometry.half_turn.sine,
                                    select(vote > 0.0, Real(0.0), Real(2.0)));
  // A ring's outer face is the larger, which biases its advection and its weight outwards of its centre.
  // Beside the axis that doubles both, and cold gas has no pressure to even them out.
  if constexpr (axis == axis_r) {
    // Only gravity that is the same all round is known on the axis, where it vanishes.
    if (gravity.work[axis_theta] != nullptr) pull_step = 0.0;
    const Real bias = 0.25 * falling_share * pull_step * geometry.width(cell, axis) - square(slope[along_r]);
    force = force - select(vote < 0.0, 0.0, own[amount] * bias * geometry.inverse_radius(cell));
  }
  const auto plain = kernel.extrapolate<axis>(own, slope);
  Faces<State<Real, balanced_width>> result{resized<balanced_width>(plain.lower),
                                            resized<balanced_width>(plain.upper)};
  if (axis != axis_theta) {
    result.lower[energy] = result.lower[energy] - held_up.lower;
    result.upper[energy] = result.upper[energy] + held_up.upper;
    // The density follows at the cell's temperature, which leaves little to its slope even in coarse layers.
    result.lower[amount] = result.lower[amount] - denser.lower;
    result.upper[amount] = result.upper[amount] + denser.upper;
  }
  result.lower[face_work] = work.lower;
  result.lower[face_force] = result.upper[face_force] = force;
  if constexpr (axis == axis_theta) {
    // The hoop stress takes the cell's own density, as gravity does. Any other would upset their balance by
    // the square of the Mach number.
    const Real swirl = 0.5 * (square(plain.lower[along_theta]) + square(plain.upper[along_theta]));
    result.lower[face_hoop] = result.upper[face_hoop] =
        ((gas.gamma - 1) * own[energy] + own[amount] * swirl) * geometry.inverse_radius(cell);
  }
  result.lower[face_vote] = result.upper[face_vote] = vote;
  return result;
}

struct BalancedUpdate : Update<GasSystem> {
  static constexpr int flux_count = work_flux + 1, width = balanced_width;
  static constexpr bool needs_many_registers = true, tallies_sum = true;
  template <class Site>
  using Wide = State<typename Site::Real, width>;

  /// Where the last term of `base` is a drift (see stepper.cpp), the share of it that the sum has covered;
  /// else 0.
  double drifted;

  template <int axis, class Site>
  LANTERN_INLINE Faces<Wide<Site>> faces(const Site& cell) const {
    return balanced_faces<axis>(*this, cell, read<axis>(cell, -1), read(cell), read<axis>(cell, 1));
  }

  template <int axis, class Site>
  LANTERN_INLINE Wide<Site> flux(const Site& cell, const Wide<Site>& left, const Wide<Site>& right) const {
    auto result =
        resized<width>(unless_on_side<axis>(cell, system.physics.flux<along_r + axis, Gas::long_flux_count>(
                                                      resized<count>(left), resized<count>(right))));
    result[work_flux] = 0.5 * result[amount] * right[face_work];
    if constexpr (axis == axis_theta) {
      // Theta momentum must share the mass's weight, or fast rotation would magnify the difference by the
      // cube of its Mach number. A uniform wind, which has v_theta = dv_r/dtheta, then needs 1/cos h times
      // its own stress.
      const double secant = geometry.half_secant;
      const auto turning = square(read(cell)[along_r] - read<axis>(cell, -1)[along_r]) * geometry.wind_weight;
      result[wind_stress] =
          smaller(left[amount], right[amount]) *
          smaller(turning, square(left[along_theta] + right[along_theta]) * (0.25 * (secant - 1)));
    }
    return result;
  }

  template <int axis, class Change>
  LANTERN_INLINE static void within(const Change& face, Change& change) {
    change[along_r + axis] = change[along_r + axis] + face[face_force];
    if (axis == axis_theta) change[along_r] = change[along_r] + face[face_hoop];
    change[vote_sum] = change[vote_sum] + face[face_vote];
  }
  template <int axis, class Site>
  LANTERN_INLINE void enter(const Site& cell, const Wide<Site>& flux, Wide<Site>& change) const {
    cross<axis, 0>(cell, flux, change);
  }
  template <int axis, class Site>
  LANTERN_INLINE void leave(const Site& cell, const Wide<Site>& flux, Wide<Site>& change) const {
    cross<axis, 1>(cell, flux, change);
  }
  template <class Site>
  LANTERN_INLINE Wide<Site> symmetric_change(const Site& cell) const {
    return resized<width>(Update::symmetric_change(cell));
  }

  template <class Site>
  LANTERN_INLINE void finish(const Site& cell, const Wide<Site>& change,
                             Tally<typename Site::Real>& tally) const {
    using Real = typename Site::Real;
    const Values<Site> own = read(cell);
    Values<Site> held = base.sum<Gas>(layout(), cell), rate = resized<count>(change),
                 heating = Values<Site>::zero();
    held.add(own_weight, Gas::conserved(own));
    const Values<Site> start = held;
    system.add_sources(cell, heating);
    rate[energy] = rate[energy] + change[work_sum] + heating[energy];
    if (system.applies_lift) add_lift(cell, own, rate, tally);
    held.add(weight, rate);
    if (!system.gravity.is_conservative)
      tally.sum = tally.sum + select(cell.valid(), change[work_sum] * geometry.volume(cell), 0.0);

    auto is_bound = heat_is_bound(change[vote_sum], -weight * change[Gas::volume_flux]);
    const auto adiabatic = cell.valid() && held[amount] > 0.0 && (change[vote_sum] > 0.0 || is_bound);
    if (any(adiabatic)) {
      if (const auto compressed = change[Gas::volume_flux] > 0.0; system.is_hypersonic && any(compressed))
        is_bound = is_bound || (compressed && is_in_shock(cell.located(layout()), own));
      const Real compression = (system.physics.gamma - 1) * own[energy] * change[Gas::volume_flux];
      const Real carried = start_heat(cell, own, start) + weight * (change[Gas::heat_flux] + heating[energy]);
      // A cell that nearly empties would pay for more expansion than the gas that is left has had.
      const Real heat = larger(carried + weight * compression, 0.25 * carried);
      const Real gap = heat - Gas::margin(held);
      const Real added = select(adiabatic && heat > 0.0, select(is_bound, larger(gap, 0.0), gap), 0.0);
      held[energy] = held[energy] + added;
      tally.second_sum = tally.second_sum + 1 / weight * added * geometry.volume(cell);
    }
    store(cell, held, tally);
  }

 private:
  /// Gravity works on the mass that crosses a face, half in each cell, which conserves energy with the
  /// potential.
  template <int axis, int upper, class Site>
  LANTERN_INLINE void cross(const Site& cell, const Wide<Site>& flux, Wide<Site>& change) const {
    const auto area = add_flux<axis, upper>(geometry, cell, resized<Gas::long_flux_count>(flux), change);
    if constexpr (axis == axis_theta) {
      change[along_theta] =
          change[along_theta] + area * (flux[wind_stress] + (1 - geometry.half_secant) * flux[along_theta]);
    }
    change[work_sum] = change[work_sum] + (upper ? -area : area) * flux[work_flux];
  }

  /// The crest of a smeared shock has no jump of its own, so it goes by those of its neighbours.
  template <class Site, class Real>
  LANTERN_INLINE MaskOf<Real> is_in_shock(const Site& cell, const State<Real, 5>& own) const {
    Real found = 0.0;
    LANTERN_UNROLL
    for (int axis = axis_r; axis <= axis_theta; ++axis) {
      if (!layout().active[axis]) continue;
      const auto at = [&](int offset, int component) LANTERN_INLINE_LAMBDA {
        return cell.moved(layout(), axis, offset).load(in, component, layout().size);
      };
      const Real speed = own[along_r + axis];
      const Faces<Real> steps{speed - at(-1, along_r + axis), at(1, along_r + axis) - speed};
      const Real closing = -0.5 * (steps.lower + steps.upper);
      const auto closes = closing > 0.0 && is_sheared(own, square(closing));
      if (!any(closes)) continue;
      LANTERN_UNROLL
      for (int upper = 0; upper < 2; ++upper) {
        const Real next = at(2 * upper - 1, energy), jump = magnitude(at(4 * upper - 2, energy) - next);
        auto jumps = closes && is_pressure_jump(jump, next) && is_braking(own, jump, steps);
        // A side has only one layer of ghosts.
        if (axis != axis_theta) jumps = jumps && !cell.is_at(axis, sides[2 * axis + upper].face - upper);
        found = select(jumps, Real(1.0), found);
      }
    }
    return found > 0.0;
  }

  template <class Site, class Real>
  LANTERN_INLINE void add_lift(const Site& cell, const State<Real, 5>& own, State<Real, 5>& rate,
                               Tally<Real>& tally) const {
    Real power = 0.0;
    LANTERN_UNROLL
    for (int axis = axis_r; axis <= axis_z; ++axis) {
      const Real push = own[amount] * cell.located(layout()).load(system.lift, axis, layout().size);
      rate[along_r + axis] = rate[along_r + axis] + push;
      power = power + push * own[along_r + axis];
    }
    rate[energy] = rate[energy] + power;
    tally.sum = tally.sum + select(cell.valid(), power * geometry.volume(cell), 0.0);
  }

  /// The blend of the states' own heats. That of their blend, `start`, also holds the motion lost in mixing
  /// them.
  template <class Site, class Real>
  LANTERN_INLINE Real start_heat(const Site& cell, const State<Real, 5>& own,
                                 const State<Real, 5>& start) const {
    if (drifted != 0) {
      State<Real, 5> drift = load_state<count>(cell, base.terms[base.size - 1].values, layout().size);
      drift.add(-drift[amount], Gas::primitive(start));
      return Gas::margin(start) -
             0.5 * drifted * (1 - drifted) * dot(drift, drift) * reciprocal(start[amount]);
    }
    Real heat = own_weight * own[energy];
    base.each<count>(layout(), cell,
                     [&](const Blend::Term& term, const State<Real, 5>& state) LANTERN_INLINE_LAMBDA {
                       heat = heat + term.weight * (term.conserved ? Gas::margin(state) : state[energy]);
                     });
    return heat;
  }
};

}  // namespace lantern
