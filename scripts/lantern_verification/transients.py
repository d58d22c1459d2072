"""Radiation that evolves in gas at rest."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

from .cases import A_RAD, ATOMIC, OPEN, PERIODIC, R_GAS, C, cylinder, fixed, merged, span, table, tube, wall
from .measures import front, integral, l1, meridian, series, worst
from .problem import Array, Case, Graph, Problem, Report, Run, order

WARM = 1e6
WARM_ENERGY = A_RAD * WARM**4
PLASMA = {"evolve": "temperature", "gamma": 5 / 3, "molar_mass": ATOMIC}
DRIVE = 1e-5  # small enough to keep the equations linear
SU_OLSON_OPACITY = 100


def density_for(ratio: float) -> float:
    """Of the plasma at WARM whose heat capacity is the radiation's divided by `ratio`."""
    return 4 * A_RAD * WARM**3 / (ratio * 1.5 * R_GAS / ATOMIC)


def su_olson(run: Run, report: Report, name: str, ratio: float, drive: Case, depth: float = 0) -> None:
    """The grid ends a little past the front, and has a face at the `depth` of a source."""
    answers = table(name)
    graph = Graph("z (m)", f"E over the drive's, ε = {ratio:g}")
    report.panels.append(graph)
    for tau in np.unique(answers["tau"]):
        end = tau / (ratio * C * SU_OLSON_OPACITY)
        edge = depth + C * end / np.sqrt(3)
        rows = answers[(answers["tau"] == tau) & (answers["z"] < edge)]
        reach = 1.25 * rows["z"][-1]
        case = merged(
            tube(1024, 0, depth * 2 ** np.ceil(np.log2(reach / depth)) if depth else reach),
            gas=PLASMA,
            radiation={"closure": "eddington", "absorption": SU_OLSON_OPACITY},
            initial={"temperature": WARM, "density": density_for(ratio)},
            time={"end": end},
        )
        last = run(merged(case, **drive)).last
        z, energies = last["z"], np.stack([last["radiation_energy"], A_RAD * last["temperature"] ** 4])
        rise = (energies.reshape(2, -1) / WARM_ENERGY - 1) / DRIVE
        spline = CubicSpline(rows["z"], [rows["radiation"], rows["gas"]], axis=1)
        exact = np.where(z < min(edge, 2 * rows["z"][-1] - rows["z"][-2]), spline(z), 0)
        graph.add(f"τ = {tau:.3g}", z, rise[0], exact[0])
        error = max(map(l1, rise, exact))
        # While the front from a wall is still a jump, it holds the order to 1.
        limit = 0.008 if not depth and tau <= ratio else 8e-4 if depth else 3e-4
        report.check(f"ε = {ratio:g}, τ = {tau:.3g}: L1 error, the worse of E and aT⁴", error, limit)


def marshak_wave(run: Run) -> Report:
    """A hot wall heats a half space (Su and Olson 1996), as a small departure from equilibrium, on 1,024
    cells, against the exact P1 solution. ε is the radiation's heat capacity over the gas's, and τ = εcκt."""
    report = Report([])
    for ratio in (1, 0.1):
        drive = {"boundaries": {"z_min": wall(WARM * (1 + DRIVE) ** 0.25)}}
        su_olson(run, report, f"marshak_{ratio}", ratio, drive)
    return report


def slab_source(run: Run) -> Report:
    """A source of light half a mean free path thick (Su and Olson 1997), treated in the same way."""
    report = Report([])
    source = f"z < 0.005 ? {DRIVE * C * SU_OLSON_OPACITY * WARM_ENERGY} : 0"
    su_olson(run, report, "slab_source", 1, {"radiation": {"source": source}}, depth=0.005)
    return report


def relax(
    run: Run, density: float, opacity: float, gas: float, light: float, ends: Sequence[float]
) -> tuple[Array, Array, Array]:
    """Times, and the gas's energy by Lantern and by a stiff integrator. Each end has a run with its own
    step."""
    capacity = density * 1.5 * R_GAS / (0.6 * ATOMIC)
    state = {"density": density, "temperature": gas / capacity, "radiation_energy": light}
    times, energies = [], []
    for start, end in pairwise((0, *ends)):
        case = merged(
            tube(1, 0, 1e3),
            gas=PLASMA | {"molar_mass": 0.6 * ATOMIC},
            radiation={"absorption": opacity},
            initial=state,
            time={"end": end - start, "step": (end - start) / 5000, "scheme": "ars222"},
            output={"every": (end - start) / 10},
        )
        snapshots = series(run(case))[1:]
        times += [start + snapshot["time"] for snapshot in snapshots]
        energies += [capacity * snapshot["temperature"].item() for snapshot in snapshots]
        state |= {name: snapshots[-1][name].item() for name in ("temperature", "radiation_energy")}

    def rate(_: float, energy: Array) -> Array:
        return C * opacity * (gas + light - energy - A_RAD * (energy / capacity) ** 4)

    exact = solve_ivp(rate, (0, times[-1]), [gas], "LSODA", times, rtol=1e-11, first_step=1e-20).y[0]
    return np.array(times), np.array(energies), exact


def relaxation(run: Run) -> Report:
    """Uniform gas and light come to one temperature (Turner and Stone 2001), with `ars222`. In the exchange
    case the light gains four decades."""
    graph = Graph("t (s)", "gas energy (J/m³)", logarithmic=True)
    report = Report([graph])
    for label, density, opacity, gas, light, ends, limit in (
        ("Heating", 1e-4, 4e-6, 10, 1e11, (1e-7, 1e-6), 2e-8),
        ("Cooling", 1e-4, 4e-6, 1e9, 1e11, (1e-12, 1e-10, 1e-8, 1e-6), 5e-6),
        ("Exchange", 1, 1, 5e10, 1e6, (1e-8, 1e-6), 5e-8),
    ):
        times, energy, exact = relax(run, density, opacity, gas, light, ends)
        graph.add(label, times, energy, exact)
        report.check(f"{label}: largest error", worst(energy, exact), limit)
    return report


def order_in_time(run: Run, steps: Sequence[int] = (32, 64, 128)) -> Report:
    """A standing wave of light in gas that absorbs it and warms. On one grid the step is halved twice, and
    the order is that of the differences. `pd-ars` is of first order in the exchange and of second in
    streaming. `midpoint` shows its second order only as the cells shrink too, as in the other problems."""
    graph = Graph("steps", "change on halving the step", logarithmic=True)
    report = Report([graph])
    for scheme, opacity, expected in (
        ("imex-euler", 1, 1),
        ("pd-ars", 1, 1),
        ("pd-ars", 0, 2),
        ("ars222", 1, 2),
        ("ssp2-332", 1, 2),
        ("ars443", 1, 3),
    ):
        case = merged(
            tube(32, z_min=PERIODIC, z_max=PERIODIC),
            gas=PLASMA,
            radiation={"closure": "eddington", "absorption": opacity},
            initial={
                "temperature": WARM,
                "density": density_for(1),
                "radiation_energy": f"{WARM_ENERGY}*(1 + 1e-3*sin(2*pi*z))",
            },
        )
        timings = [{"steps": count, "step": 0.25 / (C * count), "scheme": scheme} for count in steps]
        energies = [run(merged(case, time=time)).last["radiation_energy"] for time in timings]
        changes = [l1(coarse, fine) for coarse, fine in pairwise(energies)]
        label = f"`{scheme}`" + ("" if opacity else " in vacuum")
        graph.add(label, steps[:-1], changes)
        report.check(f"{label}: order", order(steps[:-1], changes), at_least=expected - 0.1)
    return report


BEAM = fixed({"temperature": 1, "radiation_energy": 1, "radiation_flux_z": C})
DARK = {"temperature": 1, "radiation_energy": 1e-10}


def beam_in_vacuum(run: Run) -> Report:
    """An M1 beam enters an empty tube of 256 cells, and meets a black wall at its far end."""
    case = merged(
        tube(256, z_min=BEAM, z_max=wall(0)),
        radiation={"absorption": 0},
        initial=DARK,
        time={"end": 2 / C},
        output={"every": 0.4 / C},
    )
    _, early, late, *_, last = series(run(case))
    graph = Graph("z (m)", "energy over the beam's")
    for snapshot in (early, late, last):
        reach = C * snapshot["time"]
        graph.add(f"ct = {reach:.1f} m", last["z"], snapshot["radiation_energy"].ravel(), last["z"] < reach)
    fronts = [front(last["z"], snapshot["radiation_energy"].ravel(), 0.5) for snapshot in (early, late)]
    report = Report([graph])
    report.check("Speed of the front against c", worst(fronts[1] - fronts[0], 0.4), 0.004)
    report.check("Light sent back by the wall", worst(last["radiation_energy"], 1), 2e-13)
    report.check("Flux into the wall against the beam's", worst(last["walls/z_max/net_flux"], C), 2e-13)
    return report


def shadow(run: Run) -> Report:
    """The beam meets a cold ball of optical radius 1,000 and radius 0.2 m, on 48 × 96 cells."""
    case = merged(
        cylinder(span(48, 0, 0.5), span(96), z_min=BEAM, z_max=OPEN),
        radiation={"absorption": "r^2 + (z - 0.3)^2 < 0.04 ? 5000 : 0"},
        initial=DARK,
        time={"end": 2 / C},
    )
    last = run(case).last
    far_end = last["radiation_energy"][0, :, -1]
    report = Report([meridian("energy over the beam's", last, last["radiation_energy"])])
    report.check("Light at the far end, within r = 0.15 m", far_end[last["r"] < 0.15].max(), 0.01)
    report.check("Change in the beam there, beyond r = 0.25 m", worst(far_end[last["r"] > 0.25], 1), 0.01)
    return report


def closed_box(run: Run) -> Report:
    """Light and gas trade energy for 10,000 steps between mirrors, on a stretched 3-D grid through the
    axis."""
    case = merged(
        cylinder(span(5, stretch=0.7), span(8, stretch=1.5), 8),
        gas=PLASMA,
        radiation={"absorption": "0.02*(1 + x)", "scattering": "0.1*z"},
        initial={
            "density": density_for(1),
            "temperature": f"{WARM}*(1 + 0.5*y*z)",
            "radiation_energy": f"{WARM_ENERGY}*(1 + 5*exp(-8*((x - 0.4)^2 + y^2 + (z - 0.3)^2)))",
        },
        time={"steps": 10000},
        output={"every": 20 / C},
    )
    output = run(case)
    snapshots = series(output)
    capacity = density_for(1) * 1.5 * R_GAS / ATOMIC
    totals = np.array([integral(s, capacity * s["temperature"] + s["radiation_energy"]) for s in snapshots])
    graph = Graph("step", "relative change in energy")
    graph.add("Lantern", [snapshot["step"] for snapshot in snapshots], totals / totals[0] - 1)
    report = Report([graph])
    report.check("Change in total energy", worst(totals, totals[0]), 5e-14)
    report.check("The program's own `energy_error`", abs(output.summary["energy_error"]), 5e-14)
    return report


PROBLEMS = [
    Problem("Marshak wave", marshak_wave),
    Problem("Slab source", slab_source),
    Problem("Relaxation in a box", relaxation),
    Problem("Order in time", order_in_time),
    Problem("A beam in vacuum", beam_in_vacuum),
    Problem("A shadow", shadow),
    Problem("Energy in a closed box", closed_box),
]
