# A furnace with a stepped burner, a load off the axis, a water-cooled side and a refractory roof.
constants:
  R: 1
  H: 3
grid:
  r: {min: 0, max: R, cells: 24}
  z: {min: 0, max: H, cells: 48}
  theta: {cells: 24}
radiation:
  absorption: "0.3 + 1.5*exp(-(r/0.25)^2 - (z - 1)^2)"
initial:
  temperature: "1200 + 800*exp(-(r/0.25)^2 - (z - 1)^2)"
solids:
  # Brick round the burner, which gives back all that it takes.
  - {name: step, where: "r > 0.375 && z < 0.75", temperature: 300, emissivity: 0.6, conductance: 0}
  # A cold billet that lies on it.
  - {name: load, where: "r > 0.5 && r < 0.875 && z < 1.125 && theta < pi/2", temperature: 500, emissivity: 0.8}
boundaries:
  r_max: {type: wall, temperature: 350, emissivity: 0.8, conductance: 300}   # water behind a layer of ash
  z_min: {type: wall, temperature: 900, emissivity: 0.9}                     # the burner's mouth
  z_max:
    - {where: "r < 0.375", type: open, temperature: 900}                     # the flue
    - {type: wall, temperature: 300, emissivity: 0.5, conductance: 3}        # refractory, with air outside
time:
  end: steady
