# The temperature of an accretion disc that friction heats and its dust cools, with a tabulated opacity.
# Only the upper half is solved. The table's credit is in data/README.md.
constants:
  au: 1.496e11
  GM: 1.327e20
  accretion: 6e14   # kg/s, or 1e-8 suns a year
  column: 3000      # kg/m^2 at 1 au
  h: 0.06           # scale height over radius
grid:
  r: {min: 0.5*au, max: 4*au, cells: 96, stretch: 4}
  z: {min: 0, max: au, cells: 64, stretch: 8}
gas:
  evolve: temperature
  molar_mass: 2.33e-3
  heating: "3*GM*accretion/(4*pi*r^3) * exp(-(z/(h*r))^2/2)/(sqrt(2*pi)*h*r)"
radiation:
  absorption:
    model: table
    file: ../data/bell_lin.csv
    units: cgs
    log10: true
    columns: {temperature: temperature, density: density, planck: opacity, rosseland: opacity}
initial:
  temperature: 100
  density: "1e-12 + column*au/r * exp(-(z/(h*r))^2/2)/(sqrt(2*pi)*h*r)"
boundaries:
  r_min: {type: reflect}
  r_max: {type: open, temperature: 10}
  z_min: {type: reflect}
  z_max: {type: open, temperature: 10}
time:
  end: steady
