# Sandia flame D: the steady radiation field of its measured mean temperature and absorption.
# Exact transport gives a radiated power of 825 W. The data's credit is in data/README.md.
constants: {room: 291}
grid:
  r: {min: 0, max: 0.108, cells: 64}
  z: {min: 0, max: 0.54, cells: 160}
radiation:
  absorption: {file: ../data/flame_d_fields.csv}
initial:
  temperature: {file: ../data/flame_d_fields.csv}
  radiation_temperature: room
boundaries:
  r_max: {type: wall, temperature: room}
  z_min: {type: wall, temperature: room}
  z_max: {type: wall, temperature: room}
time:
  end: steady
