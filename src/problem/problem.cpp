#include "problem/problem.hpp"

#include <algorithm>

namespace lantern {

std::string Problem::locate(const std::string& key) const {
  // A key that was left out is placed at the nearest section that was not.
  for (std::string part = key;; part.resize(part.find('.') == std::string::npos ? 0 : part.rfind('.'))) {
    if (const auto found = origins.find(part); found != origins.end()) return found->second + ": " + key;
    if (part.empty()) return key;
  }
}

std::vector<std::optional<Field>> StateFields::fields() const {
  std::vector all{temperature, density, pressure, radiation_energy, radiation_temperature};
  all.insert(all.end(), velocity.begin(), velocity.end());
  all.insert(all.end(), radiation_flux.begin(), radiation_flux.end());
  return all;
}

std::vector<std::optional<Field>> Condition::fields() const {
  std::vector<std::optional<Field>> all = outside.fields();
  all.insert(all.end(), {temperature, emissivity, conductance, pressure});
  return all;
}

bool Problem::light_crosses(Side side) const {
  return radiation && std::ranges::any_of(boundaries[side], [](const Patch& patch) {
           return patch.light.type != BoundaryType::reflect && patch.light.type != BoundaryType::periodic;
         });
}

}  // namespace lantern
