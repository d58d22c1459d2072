# A ring of a protoplanetary disc, which its own viscosity heats and its dust cools. Only the upper half is solved.
constants:
  au: 1.496e11
  GM: 1.327e20
  year: 3.156e7
  column: 1000      # kg/m^2
  nu: 3e11          # m^2/s, an alpha of about 0.05
  T0: 150           # K
  c2: 8.314*T0/2.33e-3
grid:
  r: {min: 0.8*au, max: 1.4*au, cells: 40}
  z: {min: 0, max: 0.16*au, cells: 32}
gas:
  evolve: flow
  molar_mass: 2.33e-3
  gravity:
    masses: [{gm: GM}]
  viscosity: nu
  damping: "r < 0.85*au || r > 1.35*au ? 30/year : 0"   # stands for the rest of the disc
radiation:
  absorption: {model: power_law, coefficient: 0.1, density_exponent: 1}
  # Light still leaves in a hundredth of the time that the gas takes to warm.
  speed_factor: 5e-4
  accept_speed_factor: true
initial:
  temperature: T0
  density: "column/sqrt(2*pi*c2*au^3/GM) * (1e-7 + exp(GM/c2*(1/sqrt(r^2 + z^2) - 1/r)))"
  velocity_theta: sqrt(GM/r)
boundaries:
  r_min: {type: reflect}
  r_max: {type: reflect}
  z_min: {type: reflect}
  z_max: {type: reflect, radiation: {type: open, temperature: 10}}
time:
  end: 12*year
  max_substeps: 50
output:
  every: 3*year
  probes: [{name: midplane, r: au, z: 0}]
