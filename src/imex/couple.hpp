// The implicit part of a stage wherever it is not linear: gas that heats or moves, and effective means.
#pragma once

#include <type_traits>

#include "imex/update.hpp"
#include "physics/exchange.hpp"
#include "state/medium.hpp"

namespace lantern {

struct CoupleArguments {
  Geometry geometry;
  Monitor monitor;
  ExchangeSettings settings;
  Opacities opacities;
  LightSystem light;
  GasSystem gas;

  Blend gas_base;
  double heating_time;  // for gas at rest, which no update heats
  double* gas_star;     // keeps the explicit gas state for a later stage; may be null
  double* gas_out;
  const double* light_in;  // conserved
  double* light_out;
  double* free_path;   // null if it never changes
  double* absorption;  // likewise
};

/// `fitted` allows every opacity model, at some cost in registers.
template <Spectrum spectrum, bool fitted>
struct Couple : CoupleArguments {
  using Loop = EachCell;
  static constexpr int groups = group_count(spectrum);
  static constexpr bool needs_many_registers = groups > 1;

  LANTERN_INLINE const Layout& layout() const { return geometry.layout; }

  LANTERN_INLINE void foresee(const Cell& cell) const {
    LANTERN_NO_UNROLL
    for (int n = 0; n < gas_base.size; ++n) {
      cell.prefetch(gas_base.terms[n].values, 2, energy * layout().size);
      if (settings.moves) cell.prefetch(gas_base.terms[n].values + layout().size, 3, layout().size);
    }
    cell.prefetch(light_in, Light::count * groups, layout().size);
  }

  template <class Site, class Real>
  LANTERN_INLINE void operator()(const Site& cell, Tally<Real>& tally) const {
    const std::int64_t size = layout().size;
    State<Real, 4> before[groups];
    Real light_energy = 0.0, dimmest = huge;
    for (int g = 0; g < groups; ++g) {
      before[g] = load_state<Light::count>(cell, light_in + g * Light::count * size, size);
      light_energy = light_energy + before[g][amount];
      dimmest = smaller(before[g][amount], dimmest);
    }
    State<Real, 5> held = settings.moves ? gas_base.sum<Gas>(layout(), cell) : gas_at_rest(cell);
    if (heating_time != 0) held[energy] = held[energy] + heating_time * gas.heating(cell);
    if (gas_star != nullptr) store_gas(cell, gas_star, held);

    State<Real, 5> start = Gas::primitive(held);
    const auto sound =
        held[amount] > 0.0 && start[energy] > 0.0 && dimmest >= least_light && held[energy] < huge;
    if (any(cell.valid() && !sound)) start.replace(!sound, repair(cell, held, before, tally));

    using Medium =
        std::conditional_t<spectrum == Spectrum::grey_gases, GreyGasOpacity<Site>, CellOpacity<Site, fitted>>;
    const Medium medium(opacities, cell, start[amount]);
    const Exchange<Real, groups, Medium> exchange(settings, medium, start, before, cell.valid());
    const auto failed = !(exchange.solved && exchange.gas[energy] < huge);
    if (any(cell.valid() && failed)) {
      monitor.count(newton_failed, cell, failed);
      monitor.fail(Fault::unsolved, cell, failed, before[0], held, exchange.residual);
    }

    Real gain = 0.0, light_per_metre = 0.0;
    light_energy = 0.0;
    for (int g = 0; g < groups; ++g) {
      const auto& group = exchange.group[g];
      store_state(cell, light_out + g * Light::count * size, size,
                  light.admit(geometry, monitor, cell, group.after));
      if (free_path != nullptr) cell.store(free_path + g * size, free_path_of(group.extinction));
      if (absorption != nullptr) cell.store(absorption + g * size, group.absorption);
      gain = gain + (group.after[amount] - before[g][amount]);
      light_energy = light_energy + group.after[amount];
      light_per_metre = light_per_metre + group.after[amount] * group.extinction;
    }
    if (settings.heats) {
      store_gas(cell, gas_out, exchange.gas);
    } else {
      tally.sum = tally.sum + select(cell.valid(), gain * geometry.volume(cell), 0.0);
    }
    if (!gas.measures) return;
    const Real felt = settings.force_share(start[amount], light_energy);
    gas.measure(geometry, monitor, cell, gas.less_orbit(cell, exchange.gas), felt * light_energy,
                felt * light_per_metre, tally, gas.driven ? exchange.heat_kept() : 1.0);
  }

 private:
  /// Of gas at rest only the energy changes, and every register holds the rest from the start.
  template <class Site>
  LANTERN_INLINE auto gas_at_rest(const Site& cell) const {
    State<typename Site::Real, 5> held{{cell.load(gas_base.terms[0].values), 0.0, 0.0, 0.0, 0.0}};
    LANTERN_NO_UNROLL
    for (int n = 0; n < gas_base.size; ++n) {
      held[energy] = held[energy] +
                     gas_base.terms[n].weight * cell.load(gas_base.terms[n].values, energy, layout().size);
    }
    return held;
  }

  template <class Site, class Real>
  LANTERN_INLINE void store_gas(const Site& cell, double* to, const State<Real, 5>& state) const {
    settings.moves ? store_state(cell, to, layout().size, state)
                   : cell.store(to, state[energy], energy, layout().size);
  }

  /// An explicit stage can overdraw the gas or the light when the exchange is stiff. The other then lends it
  /// the difference, which the solve is about to move anyway. Floors take what is left.
  template <class Site, class Real>
  LANTERN_INLINE State<Real, 5> repair(const Site& cell, State<Real, 5> held, State<Real, 4>* before,
                                       Tally<Real>& tally) const {
    Real heat = Gas::margin(held), light_energy = 0.0;
    // Only the part of a loan that the solve does not take back changes the answer.
    const Real mean_path = cell.load(light.free_path);
    const Real lasting = geometry.volume(cell) * mean_path * reciprocal(mean_path + settings.path);
    for (int g = 0; g < groups; ++g) {
      Real& own = before[g][amount];
      const Real debt = -settings.slowdown * own;
      const auto lent = debt > 0.0 && (debt < 0.99 * heat || Real(settings.heats ? 1.0 : 0.0) < 1.0);
      monitor.count(negative_energy, cell, lent && own < -least_light);
      monitor.book_repair(cell, lent, lasting * debt);
      if (settings.heats) {
        heat = heat - select(lent, debt, 0.0);
        held[energy] = held[energy] - select(lent, debt, 0.0);
      } else {
        tally.sum = tally.sum - select(lent && cell.valid(), own * geometry.volume(cell), 0.0);
      }
      light.book_floor(geometry, monitor, cell, select(lent, 0.0, own));
      own = select(own < least_light, least_light, own);
      light_energy = light_energy + settings.slowdown * own;
    }
    const Real loan = 1e-14 * magnitude(held[energy]) - 1.000001 * heat;
    const auto lent = heat <= 0.0 && loan < 0.99 * light_energy;
    monitor.count(gas_repairs, cell, lent);
    monitor.book_repair(cell, lent, lasting * loan);
    held[energy] = held[energy] + select(lent, loan, 0.0);
    const Real kept = select(lent, 1.0 - loan * reciprocal(light_energy), 1.0);
    for (int g = 0; g < groups; ++g) before[g][amount] = before[g][amount] * kept;
    return gas.admit(geometry, monitor, cell, held);
  }
};

using GreyCouple = Couple<Spectrum::grey, false>;
using FittedCouple = Couple<Spectrum::grey, true>;
using FenceCouple = Couple<Spectrum::picket_fence, true>;
using GroupCouple = Couple<Spectrum::grey_gases, true>;

}  // namespace lantern
