"""Gas dynamics without light."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import interpn
from scipy.optimize import brentq

from .cases import cylinder, fixed, merged, span, table, tube
from .measures import integral, l1, meridian, series, shock_radii, vector, volumes
from .problem import Array, Case, Graph, Problem, Report, Run, Snapshot, convergence_graph, order

GAMMA = 1.4
FLOW = {"evolve": "flow", "gamma": GAMMA}


@dataclass(frozen=True)
class Side:
    """One side of a Riemann problem. Its methods take it to be the right one."""

    density: float
    velocity_z: float
    pressure: float

    @property
    def sound(self) -> float:
        return np.sqrt(GAMMA * self.pressure / self.density)

    def mirrored(self) -> "Side":
        return Side(self.density, -self.velocity_z, self.pressure)

    def velocity_behind(self, pressure: float) -> float:
        ratio = pressure / self.pressure
        if ratio > 1:
            return self.velocity_z + (pressure - self.pressure) / self.mass_flux(pressure)
        return self.velocity_z + 2 * self.sound / (GAMMA - 1) * (ratio ** ((GAMMA - 1) / (2 * GAMMA)) - 1)

    def mass_flux(self, pressure: float) -> float:
        return np.sqrt(self.density * ((GAMMA + 1) * pressure + (GAMMA - 1) * self.pressure) / 2)

    def density_along(self, speed: Array, pressure: float) -> Array:
        """At z / t = speed, between this side and the contact."""
        if pressure > self.pressure:
            flux = self.mass_flux(pressure)
            shock = self.velocity_z + flux / self.density
            return np.where(speed > shock, self.density, flux / (shock - self.velocity_behind(pressure)))
        sound = (2 + (GAMMA - 1) * (speed - self.velocity_z) / self.sound) / (GAMMA + 1)
        fan = np.clip(sound, (pressure / self.pressure) ** ((GAMMA - 1) / (2 * GAMMA)), 1)
        return self.density * fan ** (2 / (GAMMA - 1))


def riemann_density(left: Side, right: Side, speed: Array) -> Array:
    def gap(logarithm: float) -> float:
        return right.velocity_behind(np.exp(logarithm)) + left.mirrored().velocity_behind(np.exp(logarithm))

    pressure = np.exp(brentq(gap, -100, 100))
    on_left = left.mirrored().density_along(-speed, pressure)
    return np.where(speed < right.velocity_behind(pressure), on_left, right.density_along(speed, pressure))


def shock_tube(left: Side, right: Side, cells: int, end: float) -> Case:
    return merged(
        tube(cells, z_min=fixed(vars(left)), z_max=fixed(vars(right))),
        gas=FLOW,
        initial={name: f"z < 0.5 ? {value} : {vars(right)[name]}" for name, value in vars(left).items()},
        time={"end": end},
    )


SOD = Side(1, 0, 1e5), Side(0.125, 0, 1e4)


def shock_tubes(run: Run, sizes: Sequence[int] = (128, 256)) -> Report:
    """Sod's tube, an expansion into gas 10¹⁰ times thinner, and two streams that collide at Mach 100, against
    the exact Riemann solution. Jumps hold the order to 1 or less."""
    report = Report([])
    for label, (left, right), end, limit in (
        ("Sod", SOD, 0.2 / np.sqrt(1e5), 0.005),
        ("Near vacuum", (Side(1, 0, 1e5), Side(1e-10, 0, 1e-5)), 2e-4, 0.005),
        ("Mach 100", (Side(GAMMA, 1e4, 1e4), Side(GAMMA, -1e4, 1e4)), 1.5e-4, 0.02),
    ):
        errors = []
        for cells in sizes:
            last = run(shock_tube(left, right, cells, end)).last
            density, exact = last["density"].ravel(), riemann_density(left, right, (last["z"] - 0.5) / end)
            errors.append(l1(density, exact))
        graph = Graph("z (m)", "density (kg/m³)")
        graph.add(label, last["z"], density, exact)
        report.panels.append(graph)
        report.check(f"{label}: L1 error of density at {sizes[-1]} cells", errors[-1], limit)
        report.check(f"{label}: order", order(sizes, errors), at_least=0.7)
    return report


def blast(vessel: Case, distance: str, radius: float, energy: float, end: float) -> Case:
    """`energy` is per volume, at the peak of a Gaussian whose integral the cell centres sample well."""
    pressure = f"0.1 + {(GAMMA - 1) * energy}*exp(-({distance})/{radius**2})"
    return merged(vessel, gas=FLOW, initial={"density": 1, "pressure": pressure}, time={"end": end})


def released(first: Snapshot) -> float:
    return integral(first, first["pressure"] - 0.1) / (GAMMA - 1)


def sedov(run: Run) -> Report:
    """A megajoule is released along each metre of the axis, or at one point of it, on 128 radial cells. The
    shock is where the density is half way up its jump, and the sphere's is found in 19 directions."""
    points, width = span(128), 2 / 128
    line = run(blast(cylinder(points, span(1)), "r^2", width, 1e6 / (np.pi * width**2), 6e-4))
    ball = run(blast(cylinder(points, points), "r^2 + z^2", width, 1e6 / (np.pi * width**2) ** 1.5, 5e-4))
    r, angles = line.last["r"], np.linspace(0, np.pi / 2, 19)
    rays = np.stack([np.outer(np.cos(angles), r), np.outer(np.sin(angles), r)], axis=-1)
    along_rays = interpn((r, r), ball.last["density"][0], rays.clip(r[0], r[-1]))

    graph = Graph("distance (m)", "density (kg/m³)")
    report = Report([graph, meridian("density (kg/m³)", ball.last, ball.last["density"])])
    for name, density, radius in (
        (
            "cylindrical",
            line.last["density"][:, :, 0],
            (released(line.first) * 6e-4**2 / 0.98407402) ** (1 / 4),
        ),
        ("spherical", along_rays, (2 * released(ball.first) * 5e-4**2 / 0.85107185) ** (1 / 5)),
    ):
        exact = table(f"sedov_{name}")
        graph.add(
            name, r, density.mean(axis=0), np.interp(r / radius, exact["share"], exact["density"], right=1)
        )
        error = np.abs(shock_radii(r, density) / radius - 1).max()
        report.check(f"Radius of the {name} shock", error, 0.015)
    return report


def noh(run: Run, sizes: Sequence[int] = (120, 240)) -> Report:
    """Cold gas falls on the axis at 1 km/s, fed by a boundary that follows the exact solution in time. The L1
    norm is along r, without volume weights, so that the error at the axis counts in full. The shock ends
    on a face of both grids, since its place within a cell would otherwise decide the order."""
    speed, end = 1000, 6e-4
    inflow = {"pressure": 1, "velocity_r": -speed}
    errors = []
    for cells in sizes:
        vessel = cylinder(span(cells), span(1), r_max=fixed(inflow | {"density": f"1 + {speed}*t/r"}))
        case = merged(vessel, gas=FLOW | {"gamma": 5 / 3}, initial=inflow | {"density": 1}, time={"end": end})
        last = run(case).last
        r, density = last["r"], last["density"].ravel()
        exact = np.where(r < speed * end / 3, 16, 1 + speed * end / r)
        errors.append(l1(density, exact))
    graph = Graph("r (m)", "density (kg/m³)")
    graph.add("Lantern", r, density, exact)
    report = Report([graph])
    report.check(f"L1 error of density at {sizes[-1]} cells", errors[-1], 0.025)
    report.check("Order", order(sizes, errors), at_least=0.65)
    return report


def mean_change(first: Snapshot, later: Snapshot) -> float:
    change = np.linalg.norm(vector(later, "velocity") - vector(first, "velocity"), axis=0)
    return np.average(change, weights=volumes(first))


def equilibria(run: Run, sizes: Sequence[int] = (32, 64)) -> Report:
    """Gas turns as a solid body for half a turn, held by its pressure, with the rim at Mach 0.8; and an
    isothermal atmosphere stands under gravity along r and z. These are polytropes, which the scheme holds
    exactly. With a temperature that varies as it likes, both are held to second order. The error is the mean
    change in velocity over 300 m/s, at the worst of ten times."""
    rotation = {"initial": {"density": 1, "pressure": "1e5 + 300^2*r^2/2", "velocity_theta": "300*r"}}
    atmosphere = {
        "gas": {"gravity": {"r": "-2e5*r", "z": -1e5}},
        "initial": {"density": "exp(-r^2 - z)", "pressure": "1e5*exp(-r^2 - z)"},
    }
    layered = {
        "initial": {
            "density": "1 + r^2",
            "pressure": "1e5 + 300^2*(r^2/2 + r^4/4)",
            "velocity_theta": "300*r",
        }
    }
    stable = merged(
        atmosphere,
        initial={
            "density": "2 - (r^2 + z)^2/4 - (r^2 + z)/4",
            "pressure": "1e5*(9 - 2*(r^2 + z) + (r^2 + z)^2/8 + (r^2 + z)^3/12)",
        },
    )
    graph = convergence_graph()
    report = Report([graph])
    for label, exact, other, vessels in (
        ("Rotation", rotation, layered, [cylinder(span(n), span(1)) for n in sizes]),
        ("Rotation with θ resolved", rotation, layered, [cylinder(span(n), span(1), 2 * n) for n in sizes]),
        (
            "Atmosphere, stretched grid",
            atmosphere,
            stable,
            [cylinder(span(n, stretch=2), span(n, stretch=2)) for n in sizes],
        ),
    ):
        errors = []
        for vessel, state in [(vessels[0], exact), *((vessel, other) for vessel in vessels)]:
            case = merged(vessel, gas=FLOW, time={"end": np.pi / 300}, output={"every": np.pi / 3000})
            first, *later = series(run(merged(case, **state)))
            errors.append(max(mean_change(first, snapshot) for snapshot in later) / 300)
        graph.add(label, sizes, errors[1:])
        report.check(f"{label}: error of the polytrope at {sizes[0]} radial cells", errors[0], 1e-11)
        report.check(f"{label}: error otherwise at {sizes[-1]} radial cells", errors[-1])
        report.check(f"{label}: order", order(sizes, errors[1:]), at_least=1.8)
    return report


def quirk(run: Run) -> Report:
    """Quirk's (1994) test for the carbuncle: a Mach 6 shock runs 300 cells along the grid, through gas whose
    density alternates by 0.1% from ring to ring. Unaided, the HLLC solver lets that break the shock up."""
    behind = {"density": 1.4 * 216 / 41, "velocity_z": 175 / 36, "pressure": 251 / 6}
    ahead = {"density": "1.4*(1 + 1e-3*sin(pi*r))", "velocity_z": 0, "pressure": 1}
    case = merged(
        cylinder(span(16, 0, 16), span(320, 0, 320), z_min=fixed(behind)),
        gas=FLOW,
        initial={name: f"z < 5 ? {behind[name]} : {ahead[name]}" for name in behind},
        time={"end": 50},
    )
    last = run(case).last
    z = last["z"]
    positions = shock_radii(z, last["density"][0] / 1.4)
    graph = Graph("z (cells)", "density")
    for ring in (7, 8):
        graph.add(f"ring {ring}", z, last["density"][0, ring], np.where(z < 305, behind["density"], 1.4))
    report = Report([graph])
    report.check("Spread of the shock's position, in cells", np.ptp(positions), 0.02)
    report.check("Largest radial velocity over the sound speed ahead", np.abs(last["velocity_r"]).max(), 0.01)
    return report


PROBLEMS = [
    Problem("Shock tubes", shock_tubes),
    Problem("Sedov blasts", sedov),
    Problem("Noh's implosion", noh),
    Problem("Rotation and gravity in balance", equilibria),
    Problem("Odd-even decoupling", quirk),
]
