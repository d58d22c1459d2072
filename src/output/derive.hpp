// What users ask about, from the stored state.
#pragma once

#include "state/view.hpp"
#include "transport/rays/cell.hpp"

namespace lantern {

enum class Quantity { gas_component, pressure, temperature, light_energy, light_flux, heating, signal_rate };

/// One quantity over a box, dense; the light's are summed over a range of groups.
struct Derive : StateView {
  Quantity quantity;
  int component;
  int first_group, last_group;
  Box box;
  double* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_of(geometry.layout, box, index);
    out[index] = value(cell);
  }

 private:
  LANTERN_INLINE double value(const Cell& cell) const {
    const std::int64_t size = geometry.layout.size;
    if (quantity == Quantity::gas_component) return cell.load(gas + component * size);
    if (quantity <= Quantity::temperature) {
      const auto shown = reported(gas_system.physics, cell.load(gas), cell.load(gas + energy * size));
      return quantity == Quantity::pressure ? shown.pressure : shown.temperature;
    }

    double sum = 0, light_energy = 0;
    for (int group = first_group; group < last_group; ++group) {
      const double* own = light + group * Light::count * size;
      const double held = cell.load(own);
      light_energy += held;
      if (quantity == Quantity::light_flux) sum += light_speed * held * cell.load(own + component * size);
      if (quantity == Quantity::signal_rate) sum += held * extinction(cell, group);
      if (quantity != Quantity::heating) continue;
      const Rates exchange = rates(cell, group);
      sum += light_speed * (exchange.absorption * held - exchange.emission);
    }
    if (quantity == Quantity::signal_rate)
      return gas_system.signal_rate(geometry, cell, gas_at(cell), light_energy, sum);
    return quantity == Quantity::light_energy ? light_energy : sum;
  }
};

/// One group over the rank's box, as rays see it.
struct FillRayCells : StateView {
  int group;
  bool equilibrium;
  RayCell* out;

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Cell cell = cell_of(geometry.layout, geometry.layout.box(), index);
    const Rates exchange = rates(cell, group);
    const double source =
        light_system.source ? cell.load(light_system.source + group * geometry.layout.size) : 0;
    out[index] = ray_cell({exchange.absorption, extinction(cell, group), exchange.emission + source,
                           light_at(cell, group)[amount]},
                          equilibrium);
  }
};

/// Integrals over runs of (theta, r) rows, one for each z. The host adds them up.
struct Integrate : StateView {
  enum Sum : int { mass, gas_energy, light_energy, angular_momentum, potential_energy, sums };

  int runs;
  double* out;  // (run, z, sum)

  LANTERN_INLINE void operator()(std::int64_t index) const {
    const Triple& cells = geometry.layout.cells;
    const std::int64_t run = index / cells[axis_z], rows = std::int64_t{cells[axis_r]} * cells[axis_theta];
    double total[sums] = {};
    for (std::int64_t row = rows * run / runs; row < rows * (run + 1) / runs; ++row) {
      const Cell cell =
          Cell::in(geometry.layout, static_cast<int>(row % cells[axis_r]),
                   static_cast<int>(index % cells[axis_z]), static_cast<int>(row / cells[axis_r]));
      const double volume = geometry.volume(cell), moment = volume / geometry.inverse_radius(cell);
      if (gas != nullptr) {
        const State<double, 5> held = Gas::conserved(gas_at(cell));
        total[mass] += volume * held[amount];
        total[potential_energy] +=
            volume * held[amount] * gas_system.gravity.potential_at(geometry.layout, cell);
        total[gas_energy] += volume * held[energy];
        total[angular_momentum] += moment * held[along_theta];
      }
      for (int group = 0; group < groups; ++group) {
        const State<double, 4> held = Light::conserved(light_at(cell, group));
        total[light_energy] += volume * held[amount];
        total[angular_momentum] += moment * held[along_theta] * (light_system.slowdown / light_speed);
      }
    }
    for (int n = 0; n < sums; ++n) out[index * sums + n] = total[n];
  }
};

}  // namespace lantern
