# A Jupiter opens a gap in a viscous, locally isothermal disc: the problem of de Val-Borro et al. (2006).
# The units make the star's GM, the planet's radius and its angular velocity 1, and the temperature p/rho.
constants:
  q: 1e-3   # the planet's mass over the star's
  h: 0.05   # scale height over radius
  omega: sqrt(1 + q)
grid:
  r: {min: 0.4, max: 2.5, cells: 128}
  z: {min: -0.5, max: 0.5, cells: 1}
  theta: {cells: 384}
gas:
  evolve: flow
  molar_mass: 8.31446261815324
  gravity:
    masses:   # both circle their centre of mass
      - {gm: 1, r: q/(1 + q), theta: pi, angular_velocity: omega}
      - {gm: q, r: 1/(1 + q), angular_velocity: omega, softening: 0.6*h}
  viscosity: 1e-5
  cooling: {temperature: h^2/r, time: 0}
  damping: "(r < 0.5 ? ((0.5 - r)/0.1)^2/0.4^1.5 : r > 2.1 ? ((r - 2.1)/0.4)^2/2.5^1.5 : 0)/(2*pi)"
initial:
  density: 1
  temperature: h^2/r
  velocity_theta: sqrt((1 - h^2)/r)
boundaries:
  r_min: {type: reflect}
  r_max: {type: reflect}
  z_min: {type: reflect}
  z_max: {type: reflect}
time:
  end: 2*pi*100
output:
  every: 2*pi*25
