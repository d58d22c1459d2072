"""Discs in units with GM = 1, and gas whose temperature is p/rho."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from .cases import R_GAS, REFLECT, cylinder, merged, span
from .problem import Array, Case

GAMMA = 1.4
UNIT_GAS = {"evolve": "flow", "gamma": GAMMA, "molar_mass": R_GAS}
STAR = {"gm": 1}


def annulus(rings: int, angles: int, low: float = 0.4, high: float = 2.5, **more: Any) -> Case:
    """One layer, of unit height."""
    return cylinder(span(rings, low, high, **more), span(1, -0.5, 0.5), angles, r_min=REFLECT)


def keplerian(grid: Case, h: float = 0.05) -> Case:
    """Of uniform density and aspect ratio h, in balance."""
    return merged(
        grid,
        gas=UNIT_GAS | {"gravity": {"masses": [STAR]}},
        initial={"density": 1, "temperature": f"{h * h}/r", "velocity_theta": f"sqrt({1 - h * h}/r)"},
    )


def planet(mass: float, softening: float) -> Case:
    """The gravity of the star and of a planet at r = 1."""
    return {"masses": [STAR, {"gm": mass, "r": 1, "angular_velocity": 1, "softening": softening}]}


def linear_torque(h: float, softening: float, slope: float) -> float:
    """On a planet in an isothermal disc of density r^-slope, over (q/h)^2, from the linearised equations.

    Each harmonic is solved on a staggered grid whose ends absorb waves. The planet grows slowly, which picks
    the causal answer at corotation.
    """
    rings = round(250 / h)
    faces = np.linspace(0.3, 3, rings + 1)
    r, inner, dr = (faces[1:] + faces[:-1]) / 2, faces[1:-1], faces[1] - faces[0]
    angles = np.linspace(0, 2 * np.pi, 1024, endpoint=False)[:, None]
    potentials = np.fft.rfft(-((r**2 + 1 - 2 * r * np.cos(angles) + softening**2) ** -0.5), axis=0).real / 512
    mean, slope_of = (sparse.diags(w, [0, 1], (rings - 1, rings)) for w in ([0.5, 0.5], [-1 / dr, 1 / dr]))
    diagonal = sparse.diags

    def omega(x: Array) -> Array:
        return np.sqrt(x**-3 - slope * h**2 / x**2)

    def rate(x: Array, m: int) -> Array:
        sponge = 200 * np.maximum(0.5 - x, 0) ** 2 + 2 * np.maximum(x - 2, 0) ** 2
        return diagonal(3e-3 * m + sponge + 1j * m * (omega(x) - 1))

    vorticity = (r**-3 - 2 * slope * h**2 / r**2) / (2 * omega(r))
    divergence = -diagonal(r ** (slope - 1)) @ slope_of.T @ diagonal(inner ** (1 - slope))
    torque = 0.0
    for m in range(1, round(4 / softening)):
        turn, potential = diagonal(1j * m / r), potentials[m]
        equations = [
            [rate(inner, m), -2 * diagonal(omega(inner)) @ mean, h**2 * slope_of],
            [diagonal(vorticity) @ mean.T, rate(r, m), h**2 * turn],
            [divergence, turn, rate(r, m)],
        ]
        forces = np.concatenate([-slope_of @ potential, -turn @ potential, 0 * r])
        excess = spsolve(sparse.bmat(equations, "csc"), forces)[-rings:]
        torque += np.pi * m * dr * np.sum(r ** (1 - slope) * potential * excess.imag)
    return float(torque * h**2)
