// What users ask about, from the stored state.
#pragma once

#include "backend/runs.hpp"
#include "state/survey.hpp"
#include "state/view.hpp"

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

/// What a reduced speed of light is judged by.
struct SurveyState : StateView {
  Runs runs;
  Survey* out;  // by run

  LANTERN_INLINE void operator()(std::int64_t index) const {
    Survey survey;
    runs.each_cell(geometry.layout, index, [&](const Cell& cell) LANTERN_INLINE_LAMBDA {
      const double volume = geometry.volume(cell);
      double light_energy = 0, per_metre = 0;
      for (int group = 0; group < groups; ++group) {
        const State<double, 4> own = light_at(cell, group);
        const double held = own[amount];
        survey.sums[Survey::flux] += volume * light_speed * held * std::sqrt(dot(own, own));
        const Rates exchange = rates(cell, group);
        light_energy += held;
        per_metre += held * extinction(cell, group);
        survey.sums[Survey::exchange] +=
            volume * light_speed * magnitude(exchange.absorption * held - exchange.emission);
      }
      survey.sums[Survey::volume] += volume;
      survey.sums[Survey::light] += volume * light_energy;
      survey.sums[Survey::extinction] += volume * per_metre / light_energy;
      survey.raise(Survey::cell_depth, per_metre / light_energy / geometry.crossing_rate(cell));
      if (gas == nullptr) return;
      const State<double, 5> state = gas_at(cell);
      survey.sums[Survey::heat] += volume * state[energy];
      survey.sums[Survey::glow] +=
          volume * larger(light_energy, radiation_constant * square(square(temperature(cell))));
      survey.raise(Survey::speed, std::sqrt(dot(state, state)) +
                                      gas_system.physics.sound_speed(state[amount], state[energy], 0.0));
    });
    out[index] = survey;
  }
};

struct Integrate : StateView {
  enum Sum : int { mass, gas_energy, light_energy, angular_momentum, potential_energy, sums };

  Runs runs;
  double* out;  // (run, sum)

  LANTERN_INLINE void operator()(std::int64_t index) const {
    double total[sums] = {};
    runs.each_cell(geometry.layout, index, [&](const Cell& cell) LANTERN_INLINE_LAMBDA {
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
    });
    for (int n = 0; n < sums; ++n) out[index * sums + n] = total[n];
  }
};

}  // namespace lantern
