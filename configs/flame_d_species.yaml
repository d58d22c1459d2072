# Sandia flame D again, with the absorption worked out from its measured species.
# Change `model` to wsgg, and drop co and ch4, for a gas that is not grey. The data's credit is in data/README.md.
constants: {room: 291}
grid:
  r: {min: 0, max: 0.108, cells: 64}
  z: {min: 0, max: 0.54, cells: 160}
radiation:
  absorption:
    model: flame
    pressure: "0.993*101325"
    h2o: &measured {file: ../data/flame_d_fields.csv}   # each key reads the column of its own name
    co2: *measured
    co: *measured
    ch4: *measured
initial:
  temperature: *measured
  radiation_temperature: room
boundaries:
  r_max: &cold {type: wall, temperature: room}
  z_min: *cold
  z_max: *cold
time:
  end: steady
output:
  radiometers: [{name: side, r: 0.1, z: 0.35, theta: 0, facing: [-1, 0, 0]}]
