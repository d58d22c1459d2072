#include "output/books.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "base/stopwatch.hpp"

namespace lantern {
namespace {

constexpr std::array entry_names{"negative_energy", "flux_limited",     "newton_failed",     "gas_repairs",
                                 "energy_gained",   "energy_lost",      "floor_energy",      "floor_mass",
                                 "initial_energy",  "adiabatic_energy", "initial_potential", "repair_energy",
                                 "cooling_energy",  "damping_energy",   "damping_mass"};
/// The shares of the energy or mass that floors may make, and of the energy that repairs may move.
constexpr double most_made = 1e-4, most_moved = 0.1;

}  // namespace

std::string describe_cell(const Domain& domain, const Triple& cell) {
  Triple at{};
  for (int axis = 0; axis < 3; ++axis) at[axis] = domain.box.begin[axis] + cell[axis];
  const Grid& grid = domain.problem.grid;
  return fmt::format(
      "cell (r, z, theta) = ({}, {}, {}) on rank {}, at r = {:.6g} m, z = {:.6g} m, theta = {:.6g}", at[0],
      at[1], at[2], domain.world.rank(), grid.centre(0, at[0]), grid.centre(1, at[1]), grid.centre(2, at[2]));
}

Books::Books(Domain& domain)
    : domain_(domain),
      report_(domain.device, 1),
      seen_(domain.device, 1, Memory::host),
      runs_(domain.device, domain.box.cells()),
      partial_sums_(domain.device, Integrate::sums * runs_.count) {
  report_.zero();
}

void Books::open(const Fields& fields, const Stepper& stepper) {
  fields_ = &fields;
  stepper_ = &stepper;
  const auto sums = integrals();
  carried_[initial_energy] = total_energy(sums);
  carried_[initial_potential] = booked_potential(sums);
}

Books::News Books::check(int steps, const RateBand& band) {
  Device& device = domain_.device;
  Report& seen = *seen_.data();
  const std::size_t signals_bytes = (steps + 1) * sizeof(Signals);
  device.copy(&seen, report(), offsetof(Report, signals) + signals_bytes);
  device.zero(report()->signals, signals_bytes);
  device.wait();
  int ran = 1;
  while (ran < steps && band.holds(seen.signals[ran])) ++ran;

  const Timed timed(domain_.reduction_seconds);
  const double repairs = seen.repair_energy + seen.floor_mass;
  const double own_failure = seen.failed_at != 0 ? static_cast<double>(seen.failed_at)
                             : domain_.trouble   ? static_cast<double>(ran * stamps_per_step - 1)
                                                 : huge;
  std::array agreed{seen.signals[ran].peak_rate, static_cast<double>(seen.signals[ran].hypersonic),
                    std::exchange(repairs_seen_, repairs) == repairs ? 0.0 : 1.0, -own_failure};
  domain_.world.max(agreed);
  // The earliest failure is the cause; others may follow from it.
  const double failure = -agreed[3];
  failed_first_ = own_failure == failure;
  return {.steps = failure < huge ? static_cast<int>(failure / stamps_per_step) + 1 : ran,
          .signals = {agreed[0], static_cast<Count>(agreed[1])},
          .repairs_grew = agreed[2] != 0,
          .failed = failure < huge};
}

void Books::throw_failure(const Clock& clock) const {
  const Report& seen = *seen_.data();
  domain_.world.together([&] {
    if (failed_first_)
      throw numerics_error(seen.failed_at != 0 ? describe_failure(seen, clock) : *domain_.trouble);
  });
}

std::string Books::describe_failure(const Report& report, const Clock& clock) const {
  constexpr std::array causes{"the radiation is not finite", "the gas state is not finite",
                              "the implicit solve did not converge"};
  std::string state;
  if (report.fault != Fault::gas_not_finite) {
    state = fmt::format("E = {:.6g} J/m^3, F = ({:.6g}, {:.6g}, {:.6g}) W/m^2, ", report.light[0],
                        light_speed * report.light[1], light_speed * report.light[2],
                        light_speed * report.light[3]);
  }
  if (report.fault != Fault::light_not_finite) {
    const auto gas = Gas::primitive(report.gas);
    state += fmt::format(
        "density = {:.6g} kg/m^3, velocity = ({:.6g}, {:.6g}, {:.6g}) m/s, temperature = {:.6g} K, ", gas[0],
        gas[1], gas[2], gas[3], gas[energy] / (gas[amount] * fields_->gas_system.physics.specific_heat));
  }
  return fmt::format("step {} (t = {:.6g} s): {} in {}; state: {}residual = {:.3g}", clock.step + 1,
                     clock.time, causes[static_cast<int>(report.fault)], describe_cell(domain_, report.cell),
                     state, report.fault == Fault::unsolved ? report.residual : NAN);
}

void Books::check_repairs(const Clock& clock) {
  const Entries now = entries_now();
  const auto sums = integrals();
  const double scale = std::max({total_energy(sums), now[initial_energy], std::abs(now[lost])});
  const double made = std::abs(now[floor_energy]) / scale, moved = now[repair_energy] / scale;
  const double mass_made = now[floor_mass] / (sums[Integrate::mass] + tiny);
  if (std::max(made, mass_made) <= most_made && moved <= most_moved) return;
  const std::string what =
      moved > most_moved
          ? fmt::format("repairs of negative states have moved {:.2g} of the energy", moved)
          : fmt::format("floors on negative states have made {:.2g} of the energy and {:.2g} of the mass",
                        made, mass_made);
  throw numerics_error(
      fmt::format("step {} (t = {:.6g} s): {}; use a smaller time.cfl, and time.scheme midpoint or pd-ars",
                  clock.step, clock.time, what));
}

Books::Entries Books::entries_now() {
  const Report report = report_.download()[0];
  Entries now{};
  for (int counter = 0; counter < counter_count; ++counter)
    now[counter] = static_cast<double>(report.counts[counter]);
  const auto total = [](const auto& slots) {
    return std::accumulate(std::begin(slots), std::end(slots), 0.0);
  };
  now[gained] = total(report.gained);
  now[adiabatic] = total(report.adiabatic);
  now[cooled] = total(report.cooled);
  now[damped] = total(report.damped);
  now[damped_mass] = total(report.damped_mass);
  if (stepper_->light) now[lost] += light_speed * stepper_->light->sides.energy_lost();
  if (stepper_->gas) now[lost] += stepper_->gas->sides.energy_lost();
  now[floor_energy] = report.floor_energy;
  now[floor_mass] = report.floor_mass;
  now[repair_energy] = report.repair_energy;
  const Timed timed(domain_.reduction_seconds);
  domain_.world.sum(now);
  for (int entry = 0; entry < entries; ++entry) now[entry] += carried_[entry];
  return now;
}

std::array<double, Integrate::sums> Books::integrals() {
  Integrate kernel{fields_->view(), runs_, partial_sums_.data()};
  const bool given = domain_.problem.gas.evolve == Evolve::none;
  if (given) kernel.gas = nullptr;
  each_index(domain_.device, kernel, runs_.count);
  const std::vector<double> parts = partial_sums_.download();
  std::array<double, Integrate::sums> sums{};
  for (int sum = 0; sum < Integrate::sums; ++sum) {
    long double total = 0;
    for (std::size_t i = sum; i < parts.size(); i += Integrate::sums) total += parts[i];
    sums[sum] = static_cast<double>(total);
  }
  const Timed timed(domain_.reduction_seconds);
  domain_.world.sum(sums);
  return sums;
}

/// Slowed light stands for more energy than it holds.
double Books::total_energy(const std::array<double, Integrate::sums>& sums) const {
  const auto& radiation = domain_.problem.radiation;
  return sums[Integrate::gas_energy] +
         (radiation ? sums[Integrate::light_energy] / radiation->speed_factor : 0);
}

double Books::booked_potential(const std::array<double, Integrate::sums>& sums) const {
  return fields_->gas_system.gravity.is_conservative ? sums[Integrate::potential_energy] : 0;
}

Totals Books::totals(double time) {
  const auto sums = integrals();
  const Entries now = entries_now();
  const auto& initial = fields_->survey.sums;
  const bool given = domain_.problem.gas.evolve == Evolve::none;
  Totals result;
  result.mass = given ? initial[Survey::mass] : sums[Integrate::mass];
  result.gas_energy = given ? initial[Survey::heat] : sums[Integrate::gas_energy];
  result.potential_energy = sums[Integrate::potential_energy];
  result.adiabatic_energy = now[adiabatic];
  const GasSettings& gas = domain_.problem.gas;
  if (!gas.masses.empty()) {
    const Masses::Pull pull = stepper_->terms->masses.weigh(fields_->gas[0][0], time);
    result.potential_energy += pull.potential_energy;
    for (std::size_t n = 0; n < pull.torques.size(); ++n)
      result.gas_terms.emplace_back(fmt::format("{}.torque", n), pull.torques[n]);
  }
  if (gas.cooling) result.gas_terms.emplace_back(entry_names[cooled], now[cooled]);
  for (const Entry entry : {damped, damped_mass})
    if (!gas.damping.is_zero()) result.gas_terms.emplace_back(entry_names[entry], now[entry]);
  result.radiation_energy = sums[Integrate::light_energy];
  result.angular_momentum = sums[Integrate::angular_momentum];
  if (stepper_->light)
    result.radiated_power = domain_.world.sum(light_speed * stepper_->light->sides.power());

  const double held = total_energy(sums),
               supplied = now[gained] + now[cooled] + now[damped] + initial[Survey::power] * time;
  const double fall = now[initial_potential] - booked_potential(sums),
               made = now[floor_energy] + now[adiabatic];
  result.energy_error = std::abs(held - now[initial_energy] - fall - supplied + now[lost] - made) /
                        std::max({held, now[initial_energy], std::abs(now[initial_potential]),
                                  std::abs(supplied), std::abs(now[gained]), std::abs(now[lost])});
  for (int counter = 0; counter < counter_count; ++counter)
    result.counters.emplace_back(entry_names[counter], now[counter]);
  return result;
}

Readings Books::ledger() {
  const Entries now = entries_now();
  Readings result;
  for (int entry = 0; entry < entries; ++entry) result.emplace_back(entry_names[entry], now[entry]);
  if (domain_.problem.radiation) result.emplace_back("speed_factor", domain_.problem.radiation->speed_factor);
  return result;
}

void Books::restore(const Readings& ledger) {
  for (int entry = 0; entry <= initial_energy; ++entry) carried_[entry] = reading(ledger, entry_names[entry]);
  // Format 1 first booked gravity's work as a gain, so the potential then counts from here.
  for (const Entry entry : {adiabatic, repair_energy, cooled, damped, damped_mass})
    carried_[entry] = reading_or(ledger, entry_names[entry], 0);
  carried_[initial_potential] =
      reading_or(ledger, entry_names[initial_potential], booked_potential(integrals()));
  // The light that a run goes on with stands for less energy if it is now slowed less.
  if (const auto& radiation = domain_.problem.radiation) {
    const double before = reading_or(ledger, "speed_factor", radiation->speed_factor);
    carried_[initial_energy] +=
        integrals()[Integrate::light_energy] * (1 / radiation->speed_factor - 1 / before);
  }
}

}  // namespace lantern
