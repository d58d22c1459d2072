"""Prints bell_lin.csv: the opacity law of Bell and Lin (1994), in decimal logarithms of CGS units."""

from itertools import pairwise
from math import log10

# kappa = k rho^a T^b, in order of rising temperature.
LAWS = [
    (2e-4, 0, 2),  # ice grains
    (2e16, 0, -7),  # ice evaporates
    (0.1, 0, 0.5),  # metal grains
    (2e81, 1, -24),  # metals evaporate
    (1e-8, 2 / 3, 3),  # molecules
    (1e-36, 1 / 3, 10),  # H-
    (1.5e20, 1, -2.5),  # bound-free and free-free
    (0.348, 0, 0),  # electron scattering
]


def opacity(density: float, temperature: float) -> float:
    """Each law holds until it crosses the next. Within the table the crossings come in order."""
    lines = [(log10(k) + a * density, b) for k, a, b in LAWS]
    for (level, slope), (next_level, next_slope) in pairwise(lines):
        if temperature < (next_level - level) / (slope - next_slope):
            return level + slope * temperature
    return lines[-1][0]


print("density,temperature,opacity")
for density in range(-16, -4):
    for temperature in (n / 25 for n in range(12, 88)):
        print(f"{density},{temperature:g},{opacity(density, temperature):.3f}")
