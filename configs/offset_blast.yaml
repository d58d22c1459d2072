# A spherical blast in air, set off on the floor of a closed cylinder, away from the axis, which its shock then crosses.
constants:
  energy: 5e5   # J
  offset: 0.25
  w: 0.06       # the size of the charge
grid:
  r: {min: 0, max: 1, cells: 48}
  z: {min: 0, max: 1, cells: 48}
  theta: {cells: 96}
gas:
  evolve: flow
initial:
  density: 1.2
  pressure: "1e5 + 0.4*2*energy/(pi*w^2)^1.5*exp(-((x - offset)^2 + y^2 + z^2)/w^2)"
boundaries:
  r_max: {type: reflect}
  z_min: {type: reflect}
  z_max: {type: reflect}
time:
  end: 3.5e-4
output:
  every: 1e-4
  probes: [{name: across_the_axis, r: 0.25, z: 0, theta: pi}]
