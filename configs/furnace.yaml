# A furnace with grey walls, fired from its floor by three burners off the axis.
constants:
  R: 1
  H: 3
  b: 0.5        # the burners' distance from the axis
  w: 0.22       # a flame's half-width
grid:
  r: {min: 0, max: R, cells: 32}
  z: {min: 0, max: H, cells: 64}
  theta: {cells: 48}
# acos(cos(3*theta))/3 is the angle to the nearest burner. The flames are hottest and sootiest 0.8 m up.
radiation:
  absorption: "0.3 + 2*exp(-(r^2 + b^2 - 2*r*b*cos(acos(cos(3*theta))/3))/w^2 - (z - 0.8)^2)"
initial:
  temperature: "1100 + 900*exp(-(r^2 + b^2 - 2*r*b*cos(acos(cos(3*theta))/3))/w^2 - (z - 0.8)^2)"
boundaries:
  r_max: {type: wall, temperature: 600, emissivity: 0.8}     # water-cooled
  z_min: {type: wall, temperature: 1000, emissivity: 0.5}    # refractory
  z_max:
    - {where: "r < 0.4", type: open, temperature: 900}       # the flue
    - {type: wall, temperature: 1000, emissivity: 0.5}
time:
  end: steady
output:
  radiometers:
    - {name: facing_a_burner, r: 0.99, z: 0.8, theta: 0, facing: [-1, 0, 0]}
    - {name: between_burners, r: 0.99, z: 0.8, theta: pi/3, facing: [-1, 0, 0]}
