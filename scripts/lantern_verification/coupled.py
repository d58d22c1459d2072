"""Flowing gas and light together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .cases import A_RAD, ATOMIC, PERIODIC, R_GAS, TABLES, C, cylinder, fixed, merged, span, table, tube
from .measures import conserved, l1, series, worst
from .problem import Array, Case, Graph, Problem, Report, Run, Snapshot

GAMMA = 5 / 3
WAVE_FIELDS = ("density", "velocity_z", "temperature", "radiation_energy", "radiation_flux_z")


def plasma(molecular_weight: float) -> Case:
    return {"evolve": "flow", "gamma": GAMMA, "molar_mass": molecular_weight * ATOMIC}


@dataclass(frozen=True)
class Medium:
    """Gas and light at rest, by aT⁴/p and by c over the isothermal sound speed."""

    pressure_ratio: float
    speed_ratio: float
    absorption: float
    scattering: float = 0

    @property
    def sound(self) -> float:
        return C / self.speed_ratio

    @property
    def temperature(self) -> float:
        return self.sound**2 * ATOMIC / R_GAS

    @property
    def energy(self) -> float:
        return A_RAD * self.temperature**4

    @property
    def density(self) -> float:
        return self.energy / (self.pressure_ratio * self.sound**2)

    @property
    def units(self) -> Array:
        return np.array([self.density, self.sound, self.temperature, self.energy, C * self.energy])

    @property
    def background(self) -> Array:
        return self.units * [1, 0, 1, 1, 0]

    def case(self, vessel: Case) -> Case:
        opacities = {"absorption": self.absorption, "scattering": self.scattering}
        return merged(vessel, gas=plasma(1), radiation=opacities)

    @cached_property
    def wave(self) -> tuple[complex, Array, Array]:
        """The slowest wave of unit length towards +z: its complex frequency, its shape in `units`, and the
        row that picks its amplitude out of any mixture of waves."""
        p, c, d = self.pressure_ratio, self.speed_ratio, 2j * np.pi
        density, velocity, temperature, energy, flux = np.eye(5)
        heat = c * self.absorption * (energy - 4 * temperature)
        drag = (self.absorption + self.scattering) * (flux - 4 * velocity / (3 * c))
        rates = [
            -d * velocity,
            -d * (density + temperature) + p * drag,
            (GAMMA - 1) * (-d * velocity + p * heat),
            -d * c * flux - heat,
            -d * c * energy / 3 - c * drag,
        ]
        frequencies, shapes = np.linalg.eig(1j * np.array(rates))
        slowest = np.argmin(np.where(frequencies.real > 1, frequencies.real, np.inf))
        scale = shapes[0, slowest]
        return (
            frequencies[slowest] * self.sound,
            shapes[:, slowest] / scale,
            np.linalg.inv(shapes)[slowest] * scale,
        )

    def amplitude(self, snapshot: Snapshot) -> complex:
        fields = np.array([snapshot[name].ravel() for name in WAVE_FIELDS])
        departures = (fields - self.background[:, None]) / self.units[:, None]
        return self.wave[2] @ departures @ np.exp(-2j * np.pi * snapshot["z"])


MEDIA = [
    Medium(0.01, 10, 1),
    Medium(1, 10, 1),
    *(Medium(ratio, 100, opacity) for ratio in (0.01, 1) for opacity in (0.1, 10, 1e4)),
    Medium(10, 100, 0.1),
    Medium(10, 100, 1e4),
    Medium(1, 100, 1, 9),
    Medium(1, 1e4, 10),
]


def linear_waves(run: Run, crossings: float = 100) -> Report:
    """Sound waves damped by light (Jiang, Stone and Davis 2012), on 256 cells at the true speed of light,
    against the eigenvalues of the linear equations. P is aT⁴/p, C is c over the isothermal sound speed, and κ
    is per wavelength. Each runs for a period, or the last for 100 light crossings, and is measured after the
    first quarter of that."""
    found, exact = [], []
    report = Report([])
    for medium in MEDIA:
        frequency, shape, _ = medium.wave
        end = min(2 * np.pi / frequency.real, crossings / C)
        state = {
            name: f"{rest} + ({size.real})*cos(2*pi*z) - ({size.imag})*sin(2*pi*z)"
            for name, rest, size in zip(
                WAVE_FIELDS, medium.background, 1e-6 * shape * medium.units, strict=True
            )
        }
        case = merged(
            medium.case(tube(256, z_min=PERIODIC, z_max=PERIODIC)),
            radiation={"closure": "eddington"},
            initial=state,
            time={"end": end},
            output={"every": end / 4},
        )
        _, early, *_, late = series(run(case))
        interval = late["time"] - early["time"]
        excess = medium.amplitude(late) / medium.amplitude(early) * np.exp(1j * frequency * interval)
        measured = frequency + 1j * np.log(excess) / interval
        found.append(-measured.imag / frequency.real)
        exact.append(-frequency.imag / frequency.real)
        label = f"P = {medium.pressure_ratio:g}, C = {medium.speed_ratio:g}, κₐ = {medium.absorption:g}"
        label += f", κₛ = {medium.scattering:g}" if medium.scattering else ""
        report.check(f"{label}: frequency", worst(measured.real, frequency.real), 4e-4)
        # The scheme's own damping, 2e-6 of the frequency, counts for more where the light's is weak.
        limit = min(round(0.002 + 5e-6 / exact[-1], 3), 0.05)
        report.check(f"{label}: damping", worst(measured.imag, frequency.imag), limit)
    graph = Graph("exact damping over frequency", "measured", logarithmic=True)
    rank = np.argsort(exact)
    graph.add("Lantern", np.array(exact)[rank], np.array(found)[rank], np.array(exact)[rank])
    report.panels.append(graph)
    return report


def radiative_shocks(run: Run) -> Report:
    """Steady shocks at Mach 3 and 5 (Lowrie and Edwards 2008) start from the exact profile and run for 1 ns
    on 512 cells, in which the gas crosses the grid. Light is slowed to ten times the sum of the inflow's
    speed and sound speed, which leaves the steady solution as it is."""
    report = Report([])
    for mach in (3, 5):
        exact = table(f"shock_mach{mach}")
        names = exact.dtype.names[1:]
        ends = {
            side: fixed({name: exact[name][i] for name in names}) for side, i in (("z_min", 0), ("z_max", -1))
        }
        slowed = 10 * exact["velocity_z"][0] * (1 + 1 / mach) / C
        light = {"closure": "eddington", "absorption": 57735.027}
        case = merged(
            tube(512, exact["z"][0], exact["z"][-1], **ends),
            gas=plasma(1.00782503),
            radiation=light | {"speed_factor": slowed, "accept_speed_factor": True},
            initial={name: {"file": str(TABLES / f"shock_mach{mach}.csv")} for name in names},
            time={"end": 1e-9},
        )
        last = run(case).last
        graph = Graph("z (mm)", f"temperature at Mach {mach} (MK)")
        report.panels.append(graph)
        for part, name, values in (
            ("gas", "temperature", last["temperature"].ravel()),
            ("radiation", "radiation_temperature", (last["radiation_energy"].ravel() / A_RAD) ** 0.25),
        ):
            answer = np.interp(last["z"], exact["z"], exact[name])
            graph.add(part, 1e3 * last["z"], values / 1e6, answer / 1e6)
            report.check(f"Mach {mach}: L1 error of the {part} temperature", l1(values, answer), 0.0015)
    return report


def pulse_temperatures(
    run: Run, cells: int, opacity: float, speed: float, end: float
) -> tuple[Array, Array, Array]:
    """z, and the temperatures of gas and light, moved back by as far as the gas has carried them."""
    heat = "(1e7 + 1e7*exp(-z^2/(2*0.24^2)))"
    density = f"1200*1e7/{heat} + a_rad*(1e28 - {heat}^4)/(3*{R_GAS / (2.33 * ATOMIC)}*{heat})"
    law = {"model": "power_law", "coefficient": opacity, "density_exponent": 1, "temperature_exponent": 0}
    case = merged(
        tube(cells, -5.12, 5.12, z_min=PERIODIC, z_max=PERIODIC),
        gas=plasma(2.33),
        radiation={"absorption": law},
        initial={"temperature": heat, "density": density, "velocity_z": speed},
        time={"end": end},
    )
    last = run(case).last
    shift = -round(speed * end * cells / 10.24)
    return (
        last["z"],
        np.roll(last["temperature"], shift).ravel(),
        np.roll((last["radiation_energy"] / A_RAD) ** 0.25, shift).ravel(),
    )


def advected_pulses(run: Run) -> Report:
    """A hot pulse diffuses in gas at rest, and in gas that carries it along (Krumholz et al. 2007), at the
    true speed of light: on 64 cells in static diffusion, and on 128 in dynamic diffusion. Errors are in L1,
    and the worse of the gas's and the light's temperature. The tables are of equilibrium diffusion."""
    report = Report([])
    for name, cells, opacity, speed, end in (
        ("static", 64, 10, 1e4, 4.8e-5),
        ("dynamic", 128, 50, 3e5, 4.8e-6),
    ):
        z, *resting = pulse_temperatures(run, cells, opacity, 0, end)
        _, *moving = pulse_temperatures(run, cells, opacity, speed, end)
        answer = table(f"pulse_{name}")
        exact = np.interp(np.abs(z), answer["z"], answer["temperature"])
        graph, near = Graph("z (m)", f"temperature, {name} (MK)"), np.abs(z) < 2
        report.panels.append(graph)
        label = f"{name.capitalize()} diffusion"
        report.check(f"{label}: moving against resting", max(l1(each, resting[1]) for each in moving), 0.006)
        for motion, temperatures in (("resting", resting), ("moving", moving)):
            graph.add(motion, z[near], temperatures[0][near] / 1e6, exact[near] / 1e6)
            report.check(
                f"{label}: {motion} against the table", max(l1(t, exact) for t in temperatures), 0.01
            )
    return report


def swirling_case(vessel: Case) -> Case:
    """Smooth, without any symmetry, out of equilibrium, and with a real share of everything in the light."""
    medium = Medium(1, 20, 1, 1)
    spot = "exp(-4*((x - 0.3)^2 + (y + 0.1)^2 + (z - 0.4)^2))"
    state = {
        "density": f"{medium.density}*(1 + 0.3*x*z)",
        "temperature": f"{medium.temperature}*(1 + 0.3*{spot})",
        "velocity_r": f"{medium.sound}*0.3*(1 - r^2)*cos(theta)",
        "velocity_z": f"{medium.sound}*0.2*y*sin(pi*z)",
        "velocity_theta": f"{medium.sound}*(0.5*r - 0.3*(1 - r^2)*sin(theta))",
        "radiation_energy": f"{medium.energy}*(1 + 0.2*y)",
        "radiation_flux_theta": f"{C * medium.energy}*0.2*r",
    }
    return merged(medium.case(vessel), initial=state)


def closed_cylinder(run: Run) -> Report:
    """Lopsided, swirling gas and light take 1,000 gas steps between mirrors, on a stretched 3-D grid through
    the axis. The totals are summed from the snapshots."""
    vessel = cylinder(span(6, stretch=0.8), span(8, stretch=1.3), 13)
    output = run(
        merged(swirling_case(vessel), time={"steps": 1000, "max_substeps": 3}, output={"every": 10 / C})
    )
    snapshots = series(output)
    totals = [conserved(snapshot, GAMMA) for snapshot in snapshots]
    graph = Graph("step", "relative change")
    report = Report([graph])
    for name, start in totals[0].items():
        history = np.array([total[name] for total in totals])
        graph.add(name, [snapshot["step"] for snapshot in snapshots], history / start - 1)
        report.check(f"Change in {name}", worst(history, start), 1e-13)
    report.check("Fluxes limited", output.summary["counters"]["flux_limited"], 0)
    return report


PROBLEMS = [
    Problem("Linear waves", linear_waves, twin={"crossings": 8}),
    Problem("Radiative shocks", radiative_shocks),
    Problem("Advected pulses", advected_pulses),
    Problem("Conservation in a closed cylinder", closed_cylinder),
]
