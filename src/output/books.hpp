// The counters, the stop flag and the energy budget, summed over ranks.
#pragma once

#include "imex/stepper.hpp"
#include "output/derive.hpp"
#include "output/results.hpp"

namespace lantern {

class Books {
 public:
  /// What the ranks agree on after some steps.
  struct News {
    int steps;        // that ran, one that failed included
    Signals signals;  // of the last
    bool repairs_grew, failed;
  };

  explicit Books(Domain& domain);
  Report* report() const { return report_.data(); }

  /// Takes the initial energy. Collective, like the rest.
  void open(const Fields& fields, const Stepper& stepper);
  /// Waits for a batch of steps. Unless it is of one, the band must be unbounded or the rank alone.
  News check(int steps, const RateBand& band);
  /// Throws on all ranks what has made them fail, in the step that began at `clock`.
  void throw_failure(const Clock& clock) const;
  /// Throws if floors and repairs have made or moved an appreciable part of the energy or mass.
  void check_repairs(const Clock& clock);

  /// The boundary flux must be up to date.
  Totals totals(double time);
  /// For energy that leaves otherwise than through the stepper, alike on all ranks.
  void book_loss(double joules) { carried_[lost] += joules; }
  Readings ledger();
  void restore(const Readings& ledger);

 private:
  enum Entry : int {
    gained = counter_count,
    lost,
    floor_energy,
    floor_mass,
    initial_energy,
    adiabatic,
    initial_potential,
    repair_energy,
    cooled,
    damped,
    damped_mass,
    entries
  };
  using Entries = std::array<double, entries>;

  Entries entries_now();
  std::array<double, Integrate::sums> integrals();
  double total_energy(const std::array<double, Integrate::sums>& sums) const;
  double booked_potential(const std::array<double, Integrate::sums>& sums) const;
  std::string describe_failure(const Report& report, const Clock& clock) const;

  Domain& domain_;
  const Fields* fields_ = nullptr;
  const Stepper* stepper_ = nullptr;
  Buffer<Report> report_, seen_;
  Runs runs_;
  Buffer<double> partial_sums_;
  Entries carried_{};  // from before a restart
  double repairs_seen_ = 0;
  bool failed_first_ = false;
};

/// "cell (r 3, z 4, theta 0) at r = ...", from local indices.
std::string describe_cell(const Domain& domain, const Triple& cell);

}  // namespace lantern
