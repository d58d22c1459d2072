# A plasma jet at Mach 7 enters thinner gas. The shocked gas at its head cools by radiation and piles up in a shell.
constants:
  nozzle: 1e-3
  speed: 1e5
grid:
  r: {min: 0, max: 5e-3, cells: 40}
  z: {min: 0, max: 0.02, cells: 160}
gas: {evolve: flow, gamma: 5/3, molar_mass: 2e-3}
radiation:
  absorption: {model: power_law, coefficient: 300, density_exponent: 1, temperature_exponent: 0}
  speed_factor: 0.01
initial: {density: 0.03, temperature: 3e4}
boundaries:
  r_max: {type: open, temperature: 3e4}
  z_max: {type: open, temperature: 3e4}
  z_min:
    - {where: "r < nozzle", type: fixed, density: 0.1, temperature: 3e4, velocity_z: speed}
    - {type: wall, temperature: 3e4}
time:
  end: 2.6e-7
output:
  every: 5e-8
