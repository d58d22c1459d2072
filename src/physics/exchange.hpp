// The implicit exchange of energy and momentum between gas and light in one cell. With G = F/c, beta = v/c
// and G0 = G - (E + P) beta, a backward Euler step over which light travels `path` is
//
//   E = E* + path [ k_P a T^4 - k_E E + (2 k_E - k_t) beta.G0 ]
//   G = G* + path [ beta (k_P a T^4 - k_E E) - k_t G0 ]
//
// and the gas takes what the light gives up. Temperature is found by Newton's method inside a bracket; flux
// and velocity by one linear solve, which is stable at any density; an outer loop settles what links the two.
#pragma once

#include "physics/effective.hpp"
#include "physics/gas.hpp"
#include "physics/opacity.hpp"

namespace lantern {

struct ExchangeSettings {
  Light light;
  Gas gas;
  double path;      // m
  double slowdown;  // c over the reduced light speed
  bool heats, moves, effective;
  double tolerance;
  int iterations;
  double thin_density = 0;  // 0 where the opacity falls with the density

  /// An opacity that does not fall with density leaves the light pushing on nothing once the gas has gone,
  /// and the last of it would be driven without bound. So gas that is thinner than `thin_density`, and light
  /// enough to be driven to a tenth of the light's speed, takes only this share of the force.
  template <class Real>
  LANTERN_INLINE Real force_share(const Real& density, const Real& light_energy) const {
    if (!any(density < thin_density)) return 1.0;
    const Real inertia = smaller(square(10 * slowdown / light_speed) * light_energy, thin_density);
    return select(density < inertia, square(density * reciprocal(inertia)), 1.0);
  }
};

/// `Medium` gives absorption(group, temperature) as a Band, and scattering(temperature).
template <class Real, int groups, class Medium>
class Exchange {
 public:
  using Mask = MaskOf<Real>;

  struct Group {
    State<Real, 4> before, after;  // conserved
    Real absorption, extinction;   // k_E and k_t
    Real slope;                    // dln k_E/dlnT
    Real kept, sensitivity;        // 1/(1 + path k_E), and dE/dlnT
    Real work, next_work;          // the beta.G0 term's gift to E
  };

  Group group[groups];
  State<Real, 5> gas;  // primitive
  Real residual;
  Mask solved;

  /// `start` is primitive and `light` conserved, both with positive energies. Only `wanted` lanes are
  /// iterated.
  LANTERN_INLINE Exchange(const ExchangeSettings& settings, const Medium& medium, const State<Real, 5>& start,
                          const State<Real, 4>* light, const Mask& wanted)
      : gas(start), settings_(settings), medium_(medium), start_(start) {
    Real light_energy = 0.0;
    for (int g = 0; g < groups; ++g) {
      group[g].before = light[g];
      group[g].work = 0.0;
      light_energy = light_energy + light[g][amount];
    }
    capacity_ = settings.gas.specific_heat * start[amount];
    const Real per_capacity = reciprocal(capacity_);
    guess_ = larger(start[energy] * per_capacity, coldest);
    ceiling_ = 2.0 * (Gas::conserved(start)[energy] + settings.slowdown * light_energy) * per_capacity;
    if (is_effective()) {
      colour_ = radiation_temperature(light_energy);
      reduced_flux_ = smaller(root(dot(light[0], light[0]) + tiny) * reciprocal(light_energy), hardest_flux);
    }

    // A lane that has converged keeps its inputs, so further passes for its neighbours give it the same bits.
    Mask open = wanted;
    for (int pass = 1;; ++pass) {
      Mask settled = run_pass(open);
      open = open && !settled;
      if (!any(open) || pass >= settings.iterations) break;
    }
    solved = !open && balanced_;
    if (settings.heats) conserve_energy();
  }

  /// The share of a little more heat that the gas would not have radiated away.
  LANTERN_INLINE Real heat_kept() const { return smaller(capacity_ * temperature_ * response_, 1.0); }

 private:
  LANTERN_INLINE bool is_effective() const { return groups == 1 && settings_.effective; }

  LANTERN_INLINE Mask run_pass(const Mask& open) {
    Real energy_slope = 0.0, flux_slope = 0.0;
    if (is_effective()) {
      const Hardening<Real> hardening(settings_.light, reduced_flux_);
      energy_colour_ = colour_ * hardening.energy;
      flux_colour_ = colour_ * hardening.flux;
      energy_slope = hardening.energy_slope;
      flux_slope = hardening.flux_slope;
    }
    find_temperature();

    const Real scattering = medium_.scattering(temperature_);
    for (int g = 0; g < groups; ++g) {
      Group& own = group[g];
      own.extinction = own.extinction + scattering;
      const Real light_energy = own.after[amount];
      own.after = own.before;
      own.after.scale_vector(reciprocal(1.0 + settings_.path * own.extinction));
      own.after[amount] = light_energy;
    }

    Mask settled = Real(0.0) < 1.0;
    Real next_guess = temperature_, next_kinetic = kinetic_, next_colour = colour_, next_flux = reduced_flux_;
    if (settings_.moves) settled = apply_work(next_kinetic = find_velocity(), next_guess);
    if (is_effective())
      settled = revise_means(scattering, energy_slope, flux_slope, next_colour, next_flux) && settled;

    const Mask again = open && !settled;
    if (any(again)) {
      if (settings_.heats) guess_ = select(again, next_guess, guess_);
      kinetic_ = select(again, next_kinetic, kinetic_);
      colour_ = select(again, next_colour, colour_);
      reduced_flux_ = select(again, next_flux, reduced_flux_);
      if (settings_.moves) {
        for (int g = 0; g < groups; ++g) group[g].work = select(again, group[g].next_work, group[g].work);
      }
    }
    return settled;
  }

  /// The gas's energy balance as spent = gained, two positive sums, so that its residual is free of scale.
  struct Balance {
    Real spent, gained, spent_slope, gained_slope;  // slopes in ln T
  };

  LANTERN_INLINE Balance balance(const Real& temperature) {
    const Real heat = capacity_ * temperature, black_body = radiation_constant * square(square(temperature));
    const double slowdown = settings_.slowdown;
    Balance sums{heat, start_[energy] - kinetic_, heat, 0.0};
    LANTERN_UNROLL
    for (int g = 0; g < groups; ++g) {
      Group& own = group[g];
      const Band<Real> band = medium_.absorption(g, temperature);
      Real absorption_slope = band.planck_slope;
      own.absorption = band.planck;
      own.extinction = band.rosseland;
      if (is_effective()) {
        const Real per_kelvin = band.planck * reciprocal(temperature);
        own.absorption = per_kelvin * energy_colour_;
        own.extinction = per_kelvin * flux_colour_;
        absorption_slope = absorption_slope - 1.0;
      }
      own.slope = absorption_slope;
      own.kept = reciprocal(1.0 + settings_.path * own.absorption);
      const Real taken = settings_.path * own.absorption * own.kept;
      const Real glow = settings_.path * band.planck * own.kept * black_body, emitted = glow * band.share;
      const Real passed = own.kept * (own.before[amount] + own.work);
      const Real emitted_slope =
          emitted * (4.0 + band.planck_slope - absorption_slope * taken) + glow * band.share_slope;
      const Real absorbed_slope = passed * taken * absorption_slope;
      own.after[amount] = passed + emitted;
      own.sensitivity = emitted_slope - absorbed_slope;
      sums.spent = sums.spent + slowdown * emitted;
      sums.gained = sums.gained + slowdown * (taken * own.before[amount] - own.kept * own.work);
      sums.spent_slope = sums.spent_slope + slowdown * emitted_slope;
      sums.gained_slope = sums.gained_slope + slowdown * absorbed_slope;
    }
    sums.gained = larger(sums.gained, 1e-10 * start_[energy]);
    return sums;
  }

  LANTERN_INLINE void find_temperature() {
    Real low = 0.0, high = ceiling_, step = 0.0;
    temperature_ = guess_;
    for (int iteration = 1;; ++iteration) {
      const Balance sums = balance(temperature_);
      if (!settings_.heats) {
        balanced_ = Real(0.0) < 1.0;
        residual = 0.0;
        return;
      }
      const Real slope = sums.spent_slope - sums.gained_slope, excess = sums.spent - sums.gained;
      response_ = reciprocal(larger(slope, 1e-4 * sums.spent));
      step = -excess * response_;
      residual = magnitude(step);
      // Newton's error is about the square of its step, so a step this small can be taken without a second
      // look.
      balanced_ = !(square(step) > 0.01 * settings_.tolerance);
      if (!any(!balanced_) || iteration >= settings_.iterations) break;

      low = select(excess < 0.0, temperature_, low);
      high = select(excess < 0.0, high, temperature_);
      Real next = temperature_ + temperature_ * step;
      const Mask far = magnitude(excess) > 0.25 * sums.gained || residual > 0.25 ||
                       !(next > low && next < high) ||
                       (iteration > 8 && iteration % 2 == 0 ? residual > 1e-3 : residual < 0.0);
      if (any(far && !balanced_)) next = select(far, logarithmic_step(sums, low, high, iteration), next);
      temperature_ = select(balanced_, temperature_, next);
    }
    step = select(balanced_, step, 0.0);
    warm_by(step);
    // The drag must follow as the absorption has, or a beam would come out with |F| > cE.
    for (int g = 0; g < groups; ++g)
      group[g].extinction = group[g].extinction * (1.0 + step * group[g].slope);
  }

  /// Far from the root both sums are near power laws, so Newton's method works on their logarithms. Bisection
  /// takes over where that leaves the bracket, and on every other step of a slow search.
  LANTERN_INLINE Real logarithmic_step(const Balance& sums, const Real& low, const Real& high,
                                       int iteration) const {
    const Real per_spent = reciprocal(sums.spent);
    const Real exponent = sums.spent_slope * per_spent - sums.gained_slope * reciprocal(sums.gained);
    const Real next =
        temperature_ * exponential(logarithm(sums.gained * per_spent) * reciprocal(larger(exponent, 0.25)));
    const Real middle = root(larger(low, 1e-6 * high) * high);
    if (iteration > 8 && iteration % 2 == 0) return middle;
    return select(next > low && next < high, next, middle);
  }

  LANTERN_INLINE void warm_by(const Real& share) {
    temperature_ = temperature_ + temperature_ * share;
    for (int g = 0; g < groups; ++g)
      group[g].after[amount] = group[g].after[amount] + share * group[g].sensitivity;
  }

  /// Solves for the velocity and every group's flux together, and returns the gain in kinetic energy.
  LANTERN_INLINE Real find_velocity() {
    using Vector = State<Real, 4>;
    Real light_before = 0.0;
    for (int g = 0; g < groups; ++g) light_before = light_before + group[g].before[amount];
    const Real felt = settings_.force_share(start_[amount], light_before);
    const Real mobility =
        settings_.slowdown * (1 / (light_speed * light_speed)) * felt * reciprocal(start_[amount]);
    Vector beta{{0.0, start_[along_r], start_[along_z], start_[along_theta]}};
    beta.scale_vector(1 / light_speed);

    // Group g's flux changes by drag[g].isotropic beta + drag[g].beamed f (f.beta) - drag[g].taken G*.
    struct Drag {
      Vector f;
      Real isotropic, beamed, taken, kept, emitted, enthalpy, beamed_enthalpy;
    } drag[groups];
    Vector push = Vector::zero(), row_r = Vector::zero(), row_z = Vector::zero(), row_theta = Vector::zero();
    row_r[along_r] = row_z[along_z] = row_theta[along_theta] = 1.0;
    for (int g = 0; g < groups; ++g) {
      const Group& own = group[g];
      Drag& term = drag[g];
      const Real light_energy = larger(own.after[amount], least_light);
      term.f = own.after;
      term.f.scale_vector(inverse_root(larger(dot(own.after, own.after), square(light_energy))));
      const EddingtonTensor<Real> tensor = settings_.light.closure.tensor(term.f);
      term.kept = reciprocal(1.0 + settings_.path * own.extinction);
      term.taken = settings_.path * own.extinction * term.kept;
      term.emitted = own.after[amount] - own.before[amount] - own.work;
      term.enthalpy = light_energy * (1.0 + tensor.isotropic);
      term.beamed_enthalpy = light_energy * tensor.beamed;
      term.isotropic = term.kept * term.emitted + term.taken * term.enthalpy;
      term.beamed = term.taken * term.beamed_enthalpy;
      push.add(term.taken, own.before);
      push.add(-term.isotropic, beta);
      push.add(-term.beamed * dot(term.f, beta), term.f);
      const Real diagonal = mobility * larger(term.isotropic, 0.0), outer = mobility * term.beamed;
      row_r.add(outer * term.f[along_r], term.f);
      row_z.add(outer * term.f[along_z], term.f);
      row_theta.add(outer * term.f[along_theta], term.f);
      row_r[along_r] = row_r[along_r] + diagonal;
      row_z[along_z] = row_z[along_z] + diagonal;
      row_theta[along_theta] = row_theta[along_theta] + diagonal;
    }
    push.scale_vector(mobility);
    const Vector change = solve_symmetric(row_r, row_z, row_theta, push);
    beta.add(1.0, change);
    speed_squared_ = dot(beta, beta);

    for (int g = 0; g < groups; ++g) {
      Group& own = group[g];
      const Drag& term = drag[g];
      Vector advected = beta;
      advected.scale_vector(term.enthalpy);
      advected.add(term.beamed_enthalpy * dot(term.f, beta), term.f);
      Vector comoving = own.before;
      comoving.add(term.emitted, beta);
      comoving.add(-1.0, advected);
      comoving.scale_vector(term.kept);
      LANTERN_UNROLL
      for (int n = along_r; n <= along_theta; ++n) own.after[n] = comoving[n] + advected[n];
      own.next_work = settings_.path * (2.0 * own.absorption - felt * own.extinction) * dot(beta, comoving);
    }
    LANTERN_UNROLL
    for (int n = along_r; n <= along_theta; ++n) gas[n] = start_[n] + light_speed * change[n];
    return 0.5 * light_speed * start_[amount] * (dot(change, start_) + dot(change, gas));
  }

  /// Elimination without pivots, which a positive definite matrix allows.
  LANTERN_INLINE static State<Real, 4> solve_symmetric(const State<Real, 4>& first,
                                                       const State<Real, 4>& second,
                                                       const State<Real, 4>& third,
                                                       const State<Real, 4>& right) {
    const Real per_first = reciprocal(first[1]);
    const Real l21 = first[2] * per_first, l31 = first[3] * per_first;
    const Real per_second = reciprocal(second[2] - l21 * first[2]), u23 = second[3] - l21 * first[3];
    const Real l32 = u23 * per_second, y2 = right[2] - l21 * right[1];
    const Real x3 =
        (right[3] - l31 * right[1] - l32 * y2) * reciprocal(third[3] - l31 * first[3] - l32 * u23);
    const Real x2 = y2 * per_second - l32 * x3;
    return {{0.0, right[1] * per_first - l21 * x2 - l31 * x3, x2, x3}};
  }

  /// Corrects the energies, to first order, for the change in the work terms; true where that is enough.
  LANTERN_INLINE Mask apply_work(const Real& kinetic, Real& next_guess) {
    Real gained = kinetic_ - kinetic, noise = magnitude(kinetic), change = 0.0;
    for (int g = 0; g < groups; ++g) {
      Group& own = group[g];
      const Real gift = own.kept * (own.next_work - own.work);
      change = larger(change, magnitude(gift) * reciprocal(larger(own.after[amount], least_light)));
      own.after[amount] = own.after[amount] + gift;
      gained = gained - settings_.slowdown * gift;
      noise = noise + settings_.slowdown * own.kept * magnitude(own.next_work);
    }
    // Cold gas can hold less heat than the rounding error of the work done on it.
    const Real step = select(magnitude(gained) > 1e-13 * noise, gained * response_, 0.0);
    warm_by(select(magnitude(step) < 0.1, step, 0.0));
    next_guess = temperature_;
    final_kinetic_ = kinetic;
    change = larger(change, magnitude(step));
    residual = larger(residual, change);
    return !(square(change) > settings_.tolerance ||
             square(change) * speed_squared_ > square(settings_.tolerance));
  }

  /// One Newton step on (T_R, f), of which the effective means are functions; true where they have converged.
  LANTERN_INLINE Mask revise_means(const Real& scattering, const Real& energy_slope, const Real& flux_slope,
                                   Real& next_colour, Real& next_flux) {
    const Group& own = group[0];
    const Real light_energy = larger(own.after[amount], least_light);
    const Real f = smaller(root(dot(own.after, own.after) + tiny) * reciprocal(light_energy), hardest_flux);
    const Real colour = radiation_temperature(light_energy);
    const Real colour_error = colour * reciprocal(colour_) - 1.0, flux_error = f - reduced_flux_;

    // -dlnE/dln k_E, less where the gas gives back what it absorbs, and -dlnG/dln k_F.
    const Real absorbed = 1.0 - own.kept;
    Real drain = absorbed;
    if (settings_.heats) drain = drain * heat_kept();
    const Real drag =
        settings_.path * (own.extinction - scattering) * reciprocal(1.0 + settings_.path * own.extinction);
    const Real a11 = 1.0 + 0.25 * drain, a12 = 0.25 * drain * energy_slope;
    const Real free_f = select(f < hardest_flux, f, 0.0);
    const Real a21 = free_f * (drag - drain), a22 = 1.0 + free_f * (drag * flux_slope - drain * energy_slope);
    const Real determinant = a11 * a22 - a12 * a21, per_determinant = reciprocal(determinant);
    const Real flux_step = (a11 * flux_error - a21 * colour_error) * per_determinant;

    // Far from the root plain iteration is safer. Near a beam it overshoots, so 1 - f goes halfway, in
    // logarithms.
    const Mask near = magnitude(colour_error) < 0.1 && determinant > 0.5 &&
                      magnitude(flux_error) < 0.25 * (1.0 - reduced_flux_);
    next_colour =
        select(near, colour_ + colour_ * (a22 * colour_error - a12 * flux_error) * per_determinant, colour);
    next_flux = smaller(larger(reduced_flux_ + flux_step, 0.0), hardest_flux);
    if (any(!near)) next_flux = select(near, next_flux, 1.0 - root((1.0 - reduced_flux_) * (1.0 - f)));
    const Real error = magnitude(colour_error) + magnitude(flux_error);
    const Real effect = select(error < 0.1, larger(absorbed, drag) * error, error);
    residual = larger(residual, effect);
    return !(effect > settings_.tolerance);
  }

  /// The largest store of energy takes up the solve's error, which the smaller ones could not even represent.
  LANTERN_INLINE void conserve_energy() {
    gas[energy] = capacity_ * temperature_;
    Real light_gain = 0.0, light_energy = 0.0;
    for (int g = 0; g < groups; ++g) {
      light_gain = light_gain + (group[g].after[amount] - group[g].before[amount]);
      light_energy = light_energy + group[g].after[amount];
    }
    const Real created = (gas[energy] - start_[energy]) + final_kinetic_ + settings_.slowdown * light_gain;
    const Mask gas_holds_more = gas[energy] > settings_.slowdown * light_energy;
    gas[energy] = select(gas_holds_more, gas[energy] - created, gas[energy]);
    const Real share = select(gas_holds_more, 0.0, created * reciprocal(settings_.slowdown * light_energy));
    for (int g = 0; g < groups; ++g)
      group[g].after[amount] = group[g].after[amount] - share * group[g].after[amount];
  }

  const ExchangeSettings& settings_;
  const Medium& medium_;
  State<Real, 5> start_;
  Real capacity_, guess_, ceiling_, temperature_;
  Real response_ = 0.0;                       // dlnT per unit of energy given to the gas
  Real kinetic_ = 0.0, final_kinetic_ = 0.0;  // the gain in kinetic energy: as assumed, and as found
  Real speed_squared_ = 0.0;
  Real colour_ = 1.0, reduced_flux_ = 0.0, energy_colour_ = 1.0,
       flux_colour_ = 1.0;  // T_R, f, T_R G_E, T_R G_F
  Mask balanced_;
};

}  // namespace lantern
