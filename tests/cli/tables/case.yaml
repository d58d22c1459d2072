# Takes its temperature from one of the files beside it: --set initial.temperature.file=NAME.csv
grid: {r: {max: 0.1, cells: 10}, z: {max: 0.3, cells: 10}}
radiation: {absorption: 0.5}
initial:
  temperature: {file: clean.csv}
boundaries: {r_max: {type: open}, z_min: {type: open}, z_max: {type: open}}
time: {steps: 0}
