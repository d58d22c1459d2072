"""Steady radiation from gas of a given temperature to walls."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import i0, i0e, i1, i1e, k0, k1

from .cases import A_RAD, CONFIGS, SIGMA, cylinder, merged, span, table, wall
from .measures import l1, meridian, worst
from .problem import Array, Case, Graph, Problem, Report, Run, convergence_graph, order

HOT = 1000
BLACK_BODY = SIGMA * HOT**4
OPACITIES = (0.1, 1.0, 5.0)
SIDE_FLUX = "walls/r_max/net_flux"


def hot_gas(vessel: Case, closure: str, opacity: float) -> Case:
    return merged(
        vessel,
        radiation={"closure": closure, "absorption": opacity},
        initial={"temperature": HOT},
        time={"end": "steady"},
        output={"rays": 0},
    )


def infinite_flux(run: Run, closure: str, opacity: float, emissivity: float) -> float:
    vessel = cylinder(span(128), span(1), r_max=wall(0, emissivity))
    return run(hot_gas(vessel, closure, opacity)).last[SIDE_FLUX].item() / BLACK_BODY


def p1_flux(opacity: float, emissivity: float) -> float:
    s = np.sqrt(3) * opacity
    return 4 / (np.sqrt(3) * i0(s) / i1(s) + 2 * (2 - emissivity) / emissivity)


def transport_flux(x: float, emissivity: float) -> float:
    bessel = 2 * (x * (k1(x) * i1(x) + k0(x) * i0(x)) - 1) + k1(x) * i1(x) / x - k0(x) * i1(x) + k1(x) * i0(x)
    return 1 / (1 / emissivity + 3 / (4 * x**2 * bessel) - 1)


def finite_flux(opacity: float, faces: Array) -> Array:
    """Exact transport to the side of a black cylinder with r < 1 and |z| < 1, averaged between faces.
    Gauss points cover the face, the azimuth, and the elevations on either side of the rim of each end."""
    nodes, weights = np.polynomial.legendre.leggauss(24)
    nodes, weights = (nodes + 1) / 2, weights / 2
    z = (faces[:-1, None] + np.diff(faces)[:, None] * nodes)[..., None, None]
    chord = 2 * np.cos(np.pi / 2 * nodes)[:, None]
    total = 0
    for height in (1 - z, 1 + z):
        rim = np.arctan2(height, chord)
        low, high = rim * nodes, rim + (np.pi / 2 - rim) * nodes
        total += rim * np.cos(low) ** 2 * -np.expm1(-opacity * chord / np.cos(low))
        total += (np.pi / 2 - rim) * np.cos(high) ** 2 * -np.expm1(-opacity * height / np.sin(high))
    return (total * chord / 2) @ weights @ weights @ weights


def finite_p1_flux(opacity: float, z: Array, terms: int = 400) -> Array:
    """A cosine-Bessel series, with z from the middle plane and the end wall at z = 1."""
    length = 2 / (3 * opacity)  # Marshak's condition is E + length * dE/dn = 0

    def end_wall(k: float) -> float:
        return np.cos(k) - length * k * np.sin(k)

    k = np.array([brentq(end_wall, n * np.pi, (n + 0.5) * np.pi) for n in range(terms)])
    decay = np.hypot(k, np.sqrt(3) * opacity)
    source = 3 * opacity**2 * 2 * np.sin(k) / (k + np.sin(k) * np.cos(k))
    at_wall = source / decay**2 / (1 + i0e(decay) / (length * decay * i1e(decay)))
    return 2 * np.cos(np.outer(z, k)) @ at_wall


def flame_d(run: Run) -> Report:
    """`configs/flame_d.yaml`, against exact transport by ray integration, which radiates 825 W."""
    output, exact = run(CONFIGS / "flame_d.yaml"), table("flame_d_wall_flux")
    last = output.last
    graph = Graph("z (m)", "flux into the side wall (W/m²)")
    report = Report([meridian("radiative heating (W/m³)", last, last["radiative_heating"]), graph])
    report.check("Radiated power", abs(output.summary["radiated_power"] / 825 - 1), 0.003)
    flux = np.interp(exact["z"], last["z"], last[SIDE_FLUX][0])
    graph.add("Transport", exact["z"], flux, exact["flux"])
    report.check(
        "Wall flux, largest error over the peak",
        np.abs(flux - exact["flux"]).max() / exact["flux"].max(),
        0.004,
    )
    return report


def infinite_cylinder(run: Run) -> Report:
    """Gas at 1,000 K in an infinite cylinder with a cold wall of emissivity ε, on 128 radial cells. The
    Eddington closure is held to its own closed form, and M1 to exact transport."""
    graph = Graph("κR", "wall flux over σT⁴", logarithmic=True)
    report = Report([graph])
    for (closure, answer, limits), emissivity in product(
        (("eddington", p1_flux, {1: 1e-5, 0.5: 5e-6}), ("m1", transport_flux, {1: 0.04, 0.5: 0.02})), (1, 0.5)
    ):
        flux = np.array([infinite_flux(run, closure, x, emissivity) for x in OPACITIES])
        exact = np.array([answer(x, emissivity) for x in OPACITIES])
        label = f"`{closure}`, ε = {emissivity}"
        graph.add(label, OPACITIES, flux, exact)
        report.check(f"{label}: worst of κR = 0.1, 1 and 5", worst(flux, exact), limits[emissivity])
    return report


def finite_cylinder(run: Run) -> Report:
    """The same gas in a black cylinder as high as it is wide (Dua and Cheng 1975), with the Eddington
    closure, on 128 × 128 cells above the middle plane. The tenth of a radius next to the corner is left
    out."""
    graph = Graph("z (m)", "wall flux over σT⁴")
    report = Report([graph])
    for opacity, limit in zip(OPACITIES, (5e-6, 5e-5, 2e-4), strict=True):
        vessel = cylinder(span(128), span(128), r_max=wall(0), z_max=wall(0))
        last = run(hot_gas(vessel, "eddington", opacity)).last
        flux, exact = last[SIDE_FLUX][0] / BLACK_BODY, finite_p1_flux(opacity, last["z"])
        graph.add(f"κR = {opacity:g}", last["z"], flux, exact)
        away = last["z"] < 0.9
        report.check(f"κR = {opacity:g}, largest error", worst(flux[away], exact[away]), limit)
    return report


def p1_profile(r: Array, inner: float, emissivity: float) -> Array:
    """E / aT⁴ = 1 + A I0(√3 r) + B K0(√3 r) for an opacity of 1, with B = 0 unless there is an inner wall."""
    s, marshak = np.sqrt(3), emissivity / (2 * (2 - emissivity))
    x, normal = s * np.array([1, inner or 1]), np.array([[1], [-1]])
    mismatch = normal * np.column_stack([-i1(x), k1(x)]) / s - marshak * np.column_stack([i0(x), k0(x)])
    a, b = np.linalg.solve(mismatch, [marshak, marshak]) if inner else (marshak / mismatch[0, 0], 0)
    return 1 + a * i0(s * r) + b * k0(s * r)


def other_grids(run: Run, sizes: Sequence[int] = (32, 64, 128, 256)) -> Report:
    """The Eddington closure's energy density and wall fluxes at κ = 1 /m between walls of ε = 0.5, on a grid
    whose cells shrink fourfold towards the wall and in an annulus from 0.3 to 1 m, against Bessel
    functions."""
    graph, grey = convergence_graph(), wall(0, 0.5)
    report = Report([graph])
    for label, inner, stretch, sides in (("Stretched", 0, 0.25, {}), ("Annulus", 0.3, 1, {"r_min": grey})):
        errors, flux_errors = [], []
        walls = {"r_max": 1} | dict.fromkeys(sides, inner)
        # Marshak's condition at ε = 0.5 lets a sixth of cE through.
        exact_fluxes = 4 / 6 * BLACK_BODY * p1_profile(np.array(list(walls.values())), inner, 0.5)
        for cells in sizes:
            vessel = cylinder(span(cells, inner, stretch=stretch), span(1), 1, r_max=grey, **sides)
            last = run(hot_gas(vessel, "eddington", 1)).last
            energy = last["radiation_energy"].ravel() / (A_RAD * HOT**4)
            errors.append(l1(energy, p1_profile(last["r"], inner, 0.5)))
            flux_errors.append(
                worst(np.array([last[f"walls/{side}/net_flux"].item() for side in walls]), exact_fluxes)
            )
        graph.add(label, sizes, errors)
        report.check(f"{label}: L1 error at {sizes[-1]} cells", errors[-1], 6e-7)
        report.check(f"{label}: order", order(sizes, errors), at_least=1.8)
        report.check(f"{label}: wall flux at {sizes[-1]} cells", flux_errors[-1], 2e-6)
        report.check(f"{label}: order of the wall flux", order(sizes, flux_errors), at_least=1.8)
    return report


PROBLEMS = [
    Problem("Sandia flame D", flame_d),
    Problem("Hot gas in an infinite cylinder", infinite_cylinder),
    Problem("Hot gas in a finite cylinder", finite_cylinder),
    Problem("Stretched and annular grids", other_grids),
]
