# The case that the files beside it were written from. None of the three may ever change.
grid:
  r: {min: 0, max: 1, cells: 4}
  z: {min: 0, max: 2, cells: 5}
  theta: {cells: 4}
gas: {evolve: flow}
radiation:
  absorption: {model: power_law, coefficient: 2, density_exponent: 1, temperature_exponent: 0}
initial:
  density: "1 + 0.1*x*z"
  temperature: "3000 + 200*y*z"
  velocity_theta: "100*r"
  radiation_temperature: 2000
boundaries:
  r_max: {type: wall, temperature: 1000, emissivity: 0.8}
  z_min: {type: reflect}
  z_max: {type: open}
time: {steps: 3}
