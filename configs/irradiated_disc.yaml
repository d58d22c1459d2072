# A ring of gas orbits a young star, whose light heats its inner rim and its surface, and leaves the middle in shadow.
# Only the upper half is solved. It starts isothermal and in balance.
constants:
  au: 1.496e11
  GM: 1.327e20
  luminosity: 4e27
  T0: 80
  cs2: "R_gas*T0/2.33e-3"   # the isothermal sound speed, squared
  r0: "30*au"               # where the gas is densest
  rho0: 1e-11
  q: 4                      # how sharply it falls away from there
grid:
  r: {min: 10*au, max: 70*au, cells: 72}
  z: {min: 0, max: 25*au, cells: 40, stretch: 2}
gas:
  evolve: flow
  molar_mass: 2.33e-3
  gravity: {r: "-GM*r/(r^2 + z^2)^1.5", z: "-GM*z/(r^2 + z^2)^1.5"}
radiation:
  absorption: {model: power_law, coefficient: 0.3, density_exponent: 1, temperature_exponent: 0}
  closure: transport
initial:
  temperature: T0
  density: "rho0*(1e-6 + exp(-q*ln(r/r0)^2 + GM/cs2*(1/sqrt(r^2 + z^2) - 1/r)))"
  velocity_theta: "sqrt(GM/r - 2*q*cs2*ln(r/r0))"
  radiation_temperature: 10
boundaries:
  r_min:
    type: open
    radiation:
      type: fixed
      radiation_energy: "luminosity/(4*pi*c*(r^2 + z^2))"
      radiation_flux_r: "0.999*luminosity*r/(4*pi*(r^2 + z^2)^1.5)"
      radiation_flux_z: "0.999*luminosity*z/(4*pi*(r^2 + z^2)^1.5)"
  r_max: {type: wall, temperature: 10}   # black and cold, and no gas falls in through it
  z_min: {type: reflect}
  z_max: {type: wall, temperature: 10}
time:
  end: "2*pi*sqrt(r0^3/GM)"   # one orbit
output:
  every: 1e9
