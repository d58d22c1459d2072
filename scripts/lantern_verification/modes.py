"""Bessel modes of a closed cylinder, one metre in radius and height. Those with m = 1 flow through the
axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial
from scipy.special import jnp_zeros, jv, jvp

from .cases import C, cylinder, merged, span
from .gas import FLOW, GAMMA
from .measures import centres, cross_section, integral, l1, series, vector, volumes
from .problem import Array, Case, Graph, Problem, Report, Run, Snapshot, convergence_graph, order
from .transients import PLASMA, WARM, WARM_ENERGY, density_for


@dataclass(frozen=True)
class Mode:
    """J_m(kr) cos(mθ) cos(πz)."""

    m: int

    @property
    def k(self) -> float:
        return float(jnp_zeros(self.m, 1)[0])

    @property
    def wavenumber(self) -> float:
        return float(np.hypot(self.k, np.pi))

    def formula(self, size: float) -> str:
        return f"({size})*bessel_j({self.m}, {self.k}*r)*cos({self.m}*theta)*cos(pi*z)"

    def gradient_formulas(self, name: str, size: float) -> Case:
        m, k = self.m, self.k
        below, here, above = (f"bessel_j({n}, {k}*r)" for n in (m - 1, m, m + 1))
        return {
            f"{name}_r": f"({size * k / 2})*({below} - {above})*cos({m}*theta)*cos(pi*z)",
            f"{name}_z": f"({-size * np.pi})*{here}*cos({m}*theta)*sin(pi*z)",
            f"{name}_theta": f"({-size * m})*{here}/r*sin({m}*theta)*cos(pi*z)",
        }

    def values(self, snapshot: Snapshot) -> Array:
        r, z, theta = np.ix_(snapshot["r"], snapshot["z"], snapshot["theta"])
        return (jv(self.m, self.k * r) * np.cos(self.m * theta) * np.cos(np.pi * z)).transpose(2, 0, 1)

    def gradient(self, snapshot: Snapshot) -> Array:
        r, z, theta = centres(snapshot)
        m, k, r = self.m, self.k, r[:1, :, :1]
        along_r = k * jvp(m, k * r) * np.cos(m * theta) * np.cos(np.pi * z)
        along_z = -np.pi * jv(m, k * r) * np.cos(m * theta) * np.sin(np.pi * z)
        return np.stack([along_r, along_z, -m / r * jv(m, k * r) * np.sin(m * theta) * np.cos(np.pi * z)])


@dataclass(frozen=True)
class LightMode:
    """The P1 mode exp(rate t). `ratio` is the radiation's heat capacity over the gas's; 0 holds the
    temperature."""

    mode: Mode
    absorption: float
    scattering: float
    ratio: float = 0
    amplitude: float = 1e-6

    @property
    def rate(self) -> complex:
        """The root that oscillates, if any does, and else the slowest."""
        s, warming = Polynomial([0, 1]), self.ratio * self.absorption
        flux, waves = s + self.absorption + self.scattering, self.mode.wavenumber**2 / 3
        dispersion = (s + self.absorption) * flux + waves
        if self.ratio:
            dispersion = s * (s + warming + self.absorption) * flux + waves * (s + warming)
        root = max(dispersion.roots().astype(complex), key=lambda root: (root.imag, root.real))
        return C * (root - dispersion(root) / dispersion.deriv()(root))  # polished: the roots lie far apart

    def case(self, vessel: Case) -> Case:
        size = self.amplitude * WARM_ENERGY
        flux = -(C**2) / (3 * (self.rate + C * (self.absorption + self.scattering)))
        warming = self.ratio * C * self.absorption
        emission = self.mode.formula(self.amplitude * (warming / (self.rate + warming)).real)
        state = {"temperature": f"{WARM}*(1 + {emission})^0.25", "density": density_for(self.ratio or 1)}
        light = {"radiation_energy": f"{WARM_ENERGY} + {self.mode.formula(size)}"}
        return merged(
            vessel,
            gas=PLASMA if self.ratio else {"evolve": "none"},
            radiation={"absorption": self.absorption, "scattering": self.scattering},
            initial=state | light | self.mode.gradient_formulas("radiation_flux", size * flux.real),
        )

    def departure(self, snapshot: Snapshot) -> Array:
        return (snapshot["radiation_energy"] / WARM_ENERGY - 1) / self.amplitude

    def error(self, snapshot: Snapshot) -> float:
        exact = self.mode.values(snapshot) * np.exp(self.rate * snapshot["time"]).real
        return l1(self.departure(snapshot), exact, volumes(snapshot))


def cube(cells: int) -> Case:
    return cylinder(span(cells), span(cells), cells)


def light_wave_case(m: int, closure: str, vessel: Case) -> tuple[LightMode, Case]:
    wave = LightMode(Mode(m), 0.05, 0.15)
    time = {"end": {1: 1.1e-8, 2: 9.2e-9}[m], "scheme": "ars222"}
    return wave, merged(wave.case(vessel), radiation={"closure": closure}, time=time)


def light_wave(run: Run, sizes: Sequence[int] = (16, 32, 64, 128)) -> Report:
    """A damped standing wave of light, with κₐ = 0.05 /m and κₛ = 0.15 /m, after a little over a period with
    `ars222`, on N³ cells."""
    graph = convergence_graph()
    report = Report([graph])
    for m, closure in ((2, "eddington"), (1, "m1")):
        errors = []
        for cells in sizes:
            wave, case = light_wave_case(m, closure, cube(cells))
            last = run(case).last
            errors.append(wave.error(last))
        label = f"m = {m}, `{closure}`"
        graph.add(label, sizes, errors)
        report.check(f"{label}: L1 error of E at N = {sizes[-1]}", errors[-1])
        report.check(f"{label}: order", order(sizes, errors), at_least=1.8)
    report.panels.append(cross_section("departure of E, m = 1", last, wave.departure(last)))
    return report


def diffusion(run: Run, steps: int = 400) -> Report:
    """The same modes diffuse on 32³ cells of optical depth τ, where the dissipation of a plain upwind scheme
    would be τ times the real diffusion. In the coupled cases the gas holds half of the heat. The decay rate
    is that of E's projection on the mode, over the second half of the run."""
    graph = Graph("time over the run's", "decay over its exact total")
    report = Report([graph])
    end = steps * 0.25 / (32 * C)
    for label, m, absorption, scattering, ratio in (
        ("τ = 3", 1, 0.02, 99.98, 0),
        ("τ = 3,000", 1, 1e-5, 1e5, 0),
        ("τ = 3,000", 2, 1e-5, 1e5, 0),
        ("τ = 3,000, coupled", 1, 5e4, 5e4, 0.970612),
        ("τ = 3,000, coupled", 2, 5e4, 5e4, 0.970612),
        ("τ = 10⁶", 1, 0, 3.2e7, 0),
    ):
        light = LightMode(Mode(m), absorption, scattering, ratio, amplitude=1e-3)
        snapshots = series(run(merged(light.case(cube(32)), time={"end": end}, output={"every": end / 4})))
        times = np.array([snapshot["time"] for snapshot in snapshots])
        sizes = np.log([integral(s, light.departure(s) * light.mode.values(s)) for s in snapshots])
        graph.add(f"{label}, m = {m}", times / end, (sizes - sizes[0]) / (light.rate.real * end), times / end)
        rate = (sizes[-1] - sizes[2]) / (times[-1] - times[2])
        report.check(f"{label}, m = {m}: decay rate", abs(rate / light.rate.real - 1), 0.02)
    return report


SOUND = float(np.sqrt(GAMMA * 1e5))


def sound_case(mode: Mode, vessel: Case) -> Case:
    state = {"pressure": f"1e5 + {mode.formula(0.1)}", "density": f"1 + {mode.formula(0.1 / SOUND**2)}"}
    return merged(vessel, gas=FLOW, initial=state, time={"end": 2 * np.pi / (SOUND * mode.wavenumber)})


def sound_error(mode: Mode, snapshot: Snapshot) -> float:
    """Of pressure and velocity together: after a whole period the pressure alone would hide an error in
    phase."""
    phase = SOUND * mode.wavenumber * snapshot["time"]
    found = np.stack([snapshot["pressure"] - 1e5, *(SOUND * vector(snapshot, "velocity"))]) / 0.1
    velocity = -mode.gradient(snapshot) * np.sin(phase) / mode.wavenumber
    return l1(found, np.stack([mode.values(snapshot) * np.cos(phase), *velocity]), volumes(snapshot))


def sound_wave(run: Run, sizes: Sequence[int] = (16, 32, 64, 128)) -> Report:
    """A standing sound wave after one period, on N³ cells. The error is that of pressure and velocity
    together."""
    graph = convergence_graph()
    report = Report([graph])
    for mode in (Mode(1), Mode(2)):
        errors = [sound_error(mode, run(sound_case(mode, cube(cells))).last) for cells in sizes]
        graph.add(f"m = {mode.m}", sizes, errors)
        report.check(f"m = {mode.m}: L1 error at N = {sizes[-1]}", errors[-1])
        report.check(f"m = {mode.m}: order", order(sizes, errors), at_least=1.8)
    return report


PROBLEMS = [
    Problem("A wave of light", light_wave, twin={"sizes": (16, 32)}),
    Problem("Diffusion through thick cells", diffusion, twin={"steps": 60}),
    Problem("A sound wave", sound_wave, twin={"sizes": (16, 32)}),
]
