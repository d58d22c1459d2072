# It names no closure, which for a steady state then meant m1.
grid:
  r: {max: 1, cells: 6}
  z: {max: 2, cells: 8}
radiation: {absorption: 1}
initial: {temperature: "900 + 600*exp(-4*(r^2 + (z - 1)^2))"}
boundaries:
  r_max: {type: wall, temperature: 400, emissivity: 0.7}
  z_min: {type: wall, temperature: 400}
  z_max: {type: open}
time: {end: steady}
