# A Mach 3 shock in hydrogen plasma, in its own frame (Lowrie and Edwards 2008). From a plain step, light from the hot
# side warms the gas ahead, and a spike of temperature grows behind the jump.
constants:
  rho0: 5691.4156
  v0: 519255.77
  T0: 2178825
  rho1: 17086.584
  v1: 172960.28
  T1: 7978667
grid:
  r: {min: 0, max: 1e-3, cells: 1}
  z: {min: -2e-4, max: 1e-4, cells: 512}
gas: {evolve: flow, gamma: 5/3, molar_mass: 1.007825e-3}
radiation:
  closure: eddington
  absorption: 57735.027
  speed_factor: 0.025
  accept_speed_factor: true   # slow light changes the approach to the steady shock, but not the shock
initial:
  density: "z < 0 ? rho0 : rho1"
  velocity_z: "z < 0 ? v0 : v1"
  temperature: "z < 0 ? T0 : T1"
boundaries:
  r_max: {type: reflect}
  z_min: {type: fixed, density: rho0, velocity_z: v0, temperature: T0}
  z_max: {type: fixed, density: rho1, velocity_z: v1, temperature: T1}
time:
  end: 1e-9
output:
  every: 2e-10
