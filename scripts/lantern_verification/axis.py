"""Beams, winds and shocks that cross the axis, at the default time step."""

import numpy as np
from scipy.interpolate import interpn

from .cases import PERIODIC, C, along_x, cylinder, fixed, merged, span
from .gas import FLOW, blast, released
from .measures import centres, cross_section, l1, shock_radii, vector, volumes, worst
from .problem import Array, Case, Graph, Problem, Report, Run, Snapshot


def slab(cells: int, layers: int, state: Case) -> Case:
    """Square cells in (r, z) and twice as many angles as radii, with the state inside and all round."""
    z = span(layers, 0, layers / cells)
    return merged(cylinder(span(cells), z, 2 * cells, r_max=fixed(state)), initial=state)


def beam(energy: str) -> Case:
    return {"temperature": 1, "radiation_energy": energy} | along_x("radiation_flux", f"c*({energy})")


WIND = {"density": 1, "pressure": 1e5} | along_x("velocity", 200)
VACUUM = {"absorption": 0}


def departure_from_x(snapshot: Snapshot, name: str, size: float) -> Array:
    theta = centres(snapshot)[2]
    return np.linalg.norm(vector(snapshot, name) / size - [np.cos(theta), 0 * theta, -np.sin(theta)], axis=0)


def uniform_streams(run: Run, cells: int = 128, layers: int = 128) -> Report:
    """A uniform beam and a uniform wind at Mach 0.5 each travel one radius across the axis, on 128 × 128 ×
    256 cells in (r, z, θ). The plain CFL condition would allow a fortieth of the axisymmetric step."""
    graph = Graph("r (m)", "largest error", logarithmic=True)
    report = Report([graph])
    for label, state, physics, scalar, name, speed in (
        ("Beam", beam("1"), {"radiation": VACUUM}, "radiation_energy", "radiation_flux", C),
        ("Wind", WIND, {"gas": FLOW}, "density", "velocity", 200),
    ):
        case = merged(
            slab(cells, layers, state), boundaries={"z_min": PERIODIC, "z_max": PERIODIC}, **physics
        )
        output = run(merged(case, time={"end": 1 / speed}))
        error = np.maximum(np.abs(output.last[scalar] - 1), departure_from_x(output.last, name, speed))
        graph.add(label, output.last["r"], error.max(axis=(0, 2)))
        report.check(f"{label}: largest error", error.max(), 1e-11)
        flat = run(merged(case, grid={"theta": {"cells": 1}}, time={"steps": 1}))
        share = output.last["time"] / output.summary["steps"] / flat.last["time"]
        report.check(f"{label}: step over the axisymmetric grid's", share, at_least=0.5)
    return report


def gaussian_beam(run: Run, cells: int = 128, layers: int = 128) -> Report:
    """A round Gaussian beam, which falls by e in a fifth of the radius, enters the same grid in darkness and
    is compared with itself once it has crossed."""
    middle, floor = layers / cells / 2, 1e-8
    profile = f"{floor} + exp(-(y^2 + (z - {middle})^2)/0.04)"
    case = merged(slab(cells, layers, beam(profile)), radiation=VACUUM, time={"end": 2.4 / C})
    last = run(case | {"initial": {"temperature": 1, "radiation_energy": floor}}).last
    r, z, theta = centres(last)
    energy, exact = (
        last["radiation_energy"],
        floor + np.exp(-((r * np.sin(theta)) ** 2 + (z - middle) ** 2) / 0.04),
    )
    report = Report([cross_section("energy", last, energy), cross_section("error", last, energy - exact)])
    report.check("L1 error", l1(energy, exact, volumes(last)), 0.008)
    report.check("Largest error over the peak", np.abs(energy - exact).max(), 0.025)
    return report


def offset_blast(run: Run) -> Report:
    """A line blast is set off a quarter of the radius from the axis, on 128 × 256 cells in (r, θ), and its
    shock runs well past it. The radius is measured in 72 directions."""
    cells, offset, width, end = 128, 0.25, 3 / 128, 3.5e-4
    vessel = cylinder(span(cells), span(1), 2 * cells)
    output = run(blast(vessel, f"(x - {offset})^2 + y^2", width, 1e6 / (np.pi * width**2), end))
    last = output.last
    angles, distances = np.linspace(0, 2 * np.pi, 72, endpoint=False), np.linspace(0, 0.72, 4 * cells)
    points = offset + np.outer(np.exp(1j * angles), distances)
    around = np.concatenate([last["theta"] - 2 * np.pi, last["theta"]]), last["r"]
    polar = np.stack([np.angle(points), np.abs(points).clip(last["r"][0])], axis=-1)
    radii = shock_radii(distances, interpn(around, np.tile(last["density"][:, :, 0], (2, 1)), polar))
    exact = (released(output.first) * end**2 / 0.98407402) ** 0.25

    graph = Graph("direction (rad)", "shock radius (m)")
    graph.add("Lantern", angles, radii, np.full_like(radii, exact))
    report = Report([cross_section("density (kg/m³)", last, last["density"]), graph])
    report.check("Largest radius less the smallest, over the mean", np.ptp(radii) / radii.mean(), 0.03)
    report.check("Mean radius against Sedov's", worst(radii.mean(), exact), 0.015)
    return report


PROBLEMS = [
    Problem("A uniform beam and wind", uniform_streams, twin={"cells": 32, "layers": 4}),
    Problem("A Gaussian beam", gaussian_beam, twin={"layers": 1}),
    Problem("A blast off the axis", offset_blast),
]
