"""Valid random cases, tiny and short. A seed gives a case, and twins that must have the same answer."""

from dataclasses import dataclass
from itertools import product
from math import exp, log, pi, sqrt
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import numpy as np

from .cases import A_RAD, PERIODIC, R_GAS, SIGMA, C
from .problem import Array, Case

Option = TypeVar("Option")
SCHEMES = ("midpoint",) * 5 + ("pd-ars", "imex-euler", "ars222", "ssp2-332", "ars443")
# No temperature of a case is more than this many times its scale, and no density less than this share of its.
HOTTEST, THINNEST = 3.0, 0.01


@dataclass(frozen=True)
class Twin:
    """A symmetry of the equations. A mirror reverses z and theta. `length` multiplies lengths and times, and
    `warmth` multiplies temperatures, with the densities and molar mass that keep every speed."""

    mirrored: bool = False
    length: float = 1
    warmth: float = 1

    @property
    def sign(self) -> int:
        return -1 if self.mirrored else 1


class RandomCase:
    """Every twin draws the same numbers, and differs only in how it writes them down. An opacity table goes
    into `folder`."""

    def __init__(self, seed: int, twin: Twin, folder: Path) -> None:
        self.table = folder.resolve() / f"table_{seed}_{twin.length:g}.csv"
        self.random = Random(seed)  # whose `random()` is the same in every version of Python
        self.steady = self.chance(0.25)
        self.evolve = self.pick("none", "temperature", *(() if self.steady else ("flow", "flow", "flow")))
        self.shines = self.evolve != "flow" or self.chance(0.6)
        self.by_transport = self.shines and self.chance(0.5 if self.steady else 0.2 * (self.evolve != "none"))
        self.model = self.pick("field", "field", "power_law", "table", "flame", "wsgg") if self.shines else ""
        # The fits to real gases have temperatures of their own.
        self.fitted = self.model in ("flame", "wsgg")
        self.twin = Twin(twin.mirrored, twin.length, 1 if self.fitted else twin.warmth)
        self.case: Case = {"grid": self.draw_grid(), "output": {"checkpoints": False, "rays": 0}}
        self.draw_scales()
        self.case["gas"] = self.draw_gas()
        if self.shines:
            self.case["radiation"] = self.draw_radiation()
        self.case["initial"] = self.draw_state()
        self.case["boundaries"] = self.draw_sides()
        self.case["time"] = {"end": "steady"} if self.steady else self.draw_time()
        if self.evolve == "flow" and self.chance(0.5):
            self.add_gas_terms(self.case["gas"])
        if self.by_transport and self.evolve != "flow" and self.chance(0.4):
            self.add_solids()

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.random.random()

    def spread(self, low: float, high: float) -> float:
        """Even in the logarithm."""
        return exp(self.between(log(low), log(high)))

    def chance(self, share: float) -> bool:
        return self.between(0, 1) < share

    def pick(self, *options: Option) -> Option:
        return options[int(self.between(0, len(options)))]

    def draw_faces(self, low: float, high: float) -> Array:
        cells, stretch = self.pick(1, 3, 5, 6, 7, 8, 8, 11, 14), self.pick(1.0, 1.0, self.spread(0.15, 6))
        widths = stretch ** np.linspace(0, 1, cells)
        if self.chance(0.1):
            widths *= [self.between(1, 2) for _ in widths]
        return low + (high - low) * np.append(0, np.cumsum(widths)) / widths.sum()

    def draw_grid(self) -> Case:
        radius = self.pick(self.spread(0.01, 10), self.spread(1e-4, 1e11))
        radius = (self.spread(0.1, 10) if self.fitted else radius) * self.twin.length
        inner, height = self.pick(0, 0, self.between(0.05, 0.8)) * radius, self.spread(0.3, 4) * radius
        r, z = self.draw_faces(inner, radius), self.draw_faces(0, height)
        self.angles, self.lobes = self.pick(1, 1, 1, 1, 3, 4, 6, 7, 12), self.pick(1, 1, 2, 3)
        if self.angles == 12 and len(r) * len(z) <= 60 and not (self.steady or self.by_transport):
            self.angles = 2 * int(self.between(10, 80))  # for long chunks of two sizes round the axis
        # An odd number of cells may make chunks that are not their own mirror image.
        self.turn_sign = 1 if self.angles == 7 else self.twin.sign
        self.size, self.annular = min(radius - inner, height), inner > 0
        turn = 2 * pi / self.lobes / self.angles
        chunk = 0.5 * (r[1] - r[0])
        if self.angles > 12:  # no chunk is wider than the outermost cells
            chunk = min(chunk, turn * (r[-2] + r[-1]) / 2)
        around = 1 / max(turn * (r[0] + r[1]) / 2, chunk) if self.angles > 1 else 0
        self.crossings = 2 / np.diff(r).min() + 1 / np.diff(z).min() + around  # per metre, in the worst cell
        self.u, self.w = f"((r - {inner})/{radius - inner})", f"({self.twin.sign}*z/{height})"
        self.radius = radius
        self.centres = {
            name: ((f[1:] + f[:-1]) / 2 - f[0]) / (f[-1] - f[0]) for name, f in (("r", r), ("z", z))
        }
        return {
            "r": {"faces": r.tolist()},
            "z": {"faces": sorted((self.twin.sign * z).tolist())},
            "theta": {"cells": self.angles, "max": 2 * pi / self.lobes},
        }

    def draw_scales(self) -> None:
        # Transport in time is for light that crosses at once, and holds little of the energy.
        is_prompt = self.by_transport and not self.steady
        temperature = self.between(500, 1500) if self.fitted else self.spread(30, 1e4 if is_prompt else 1e6)
        self.gamma, molar_mass = self.pick(1.1, 1.4, 1.4, 5 / 3), self.spread(6e-4, 0.04)
        self.sound = sqrt(self.gamma * R_GAS * temperature / molar_mass)
        self.temperature, self.molar_mass = temperature * self.twin.warmth, molar_mass * self.twin.warmth
        light_share = self.spread(1e-9, 1e-6 if is_prompt else 1)  # aT^4 over the pressure
        self.pressure = A_RAD * self.temperature**4 / light_share
        self.density = self.gamma * self.pressure / self.sound**2
        self.speed = self.pick(0, 0.3, 1, 5) * self.sound if self.evolve == "flow" else 0
        self.orbit = self.pick(0, 0, 0, 2, -10) * self.sound / self.radius if self.evolve == "flow" else 0
        self.depth = self.spread(1e-2, 1e3) if self.steady else self.spread(1e-3, 1e5)
        if self.fitted:
            self.depth = self.spread(0.05, 30)
        # Hot light stiffens the gas and drives it.
        push = sqrt(light_share * HOTTEST**4 / THINNEST) if self.shines else 0
        signal = self.sound * (2 * sqrt(HOTTEST) + push) + 2 * self.speed + abs(self.orbit) * self.radius
        self.factor = self.pick(1, min(self.spread(3, 100) * signal / C, 1)) if self.evolve != "none" else 1
        self.substeps = self.pick(1, 3, 10, 10) if self.evolve == "flow" else 1
        rates = [signal] * (self.evolve == "flow") + [self.factor * C / self.substeps] * self.shines
        self.steps, self.cfl = int(self.spread(10, 150)), self.pick(0.8, 0.8, 0.8, 0.4)
        self.step = self.cfl / (max(rates) * self.crossings)  # what the case's own speeds call for
        if is_prompt:
            cooling_time = self.size / (C * light_share * min(self.depth, 1 / self.depth))
            if self.evolve == "flow":
                self.step = min(self.cfl / (signal * self.crossings), 1e-3 * cooling_time / self.steps)
            else:
                self.step = self.spread(0.01, 10) * cooling_time / self.steps

    def shape(self, smooth: bool = False) -> str:
        """A formula between 0 and 1: smooth, with a jump, or narrower than the cells."""
        u, w, a, b = self.u, self.w, self.between(0.1, 0.9), self.between(0.1, 0.9)
        blob = f"exp(-(({u} - {a})^2 + ({w} - {b})^2)/{self.pick(0.4, 0.2, 0.05) ** 2})"
        wave, jump = f"sin({3 * a}*{u} + 3*{w})^2", f"({u} < {a} && {w} < {b} ? 1 : 0)"
        return (wave if smooth else self.pick(blob, blob, jump, wave)) + self.lopsided()

    def lopsided(self) -> str:
        wave = f"cos({self.lobes * self.turn_sign}*theta + {self.between(0, 2 * pi)})"
        return f"*(1 - 0.4*min(r/{self.radius}, 1)*(1 + {wave}))" if self.angles > 1 else ""

    def varied(self, scale: float, low: float, high: float) -> float | str:
        """A field that stays between `low` and `high` times the scale."""
        formula = f"{scale}*(1 + ({self.spread(low, high) - 1})*{self.shape()})"
        return scale if self.chance(0.25) else formula

    def power(self) -> str:
        """In W/m^3: enough to matter, and too little to make the gas much hotter than the case allows for."""
        if self.steady:
            scale = SIGMA * self.temperature**4 / self.size * min(self.depth, 1 / self.depth)
        else:
            scale = self.pressure * THINNEST / (self.steps * self.step)
        return f"{self.spread(0.1, 3) * scale}*{self.shape()}"

    def draw_gas(self) -> Case:
        gas: Case = {"evolve": self.evolve, "gamma": self.gamma, "molar_mass": self.molar_mass}
        if self.evolve != "none" and self.chance(0.3):
            gas["heating"] = self.power()
        if self.evolve == "flow" and self.chance(0.3):
            pull = self.sound**2 / self.size
            gas["gravity"] = {
                "r": f"{self.between(-2, 1) * pull}*r/{self.radius}",
                "z": self.between(-2, 2) * pull * self.twin.sign,
            }
        if self.orbit:  # which this holds in balance
            gas.setdefault("gravity", {})["potential"] = f"{0.5 * self.orbit**2}*r^2"
        elif self.evolve == "flow" and self.chance(0.2):
            well = f"{self.between(-1, 1) * self.sound**2}*{self.shape(smooth=True)}"
            gas.setdefault("gravity", {})["potential"] = well
        return gas

    def add_gas_terms(self, gas: Case) -> None:
        """Each is strong enough to matter, and too weak to set the step by itself."""
        duration, diffusivity = self.steps * self.step, 0.3 / (self.step * self.crossings**2)
        specific_heat = R_GAS / self.molar_mass / (self.gamma - 1)
        if self.chance(0.4):
            gas["viscosity"] = self.varied(diffusivity * self.spread(0.01, 1), 0.01, 1)
        if self.chance(0.4):
            gas["conductivity"] = self.varied(diffusivity * THINNEST * self.density * specific_heat, 0.01, 1)
        if self.chance(0.4):
            time = self.pick(0, self.varied(duration * self.spread(1e-4, 10), 0.1, 10))
            gas["cooling"] = {"temperature": self.varied(self.temperature, 0.3, HOTTEST), "time": time}
        if self.chance(0.3):
            gas["damping"] = f"{self.spread(0.1, 1e3) / duration}*{self.shape()}"
        if self.chance(0.4):
            mass = {
                "gm": self.between(0, 0.5) * self.sound**2 * self.size,
                "r": self.between(0, 1.2) * self.radius * (self.angles > 1),
                "z": self.between(0, 1) * self.size * self.twin.sign,
                "theta": self.between(-pi, pi) * self.turn_sign,
                "angular_velocity": self.pick(0, -1, 2) * self.sound / self.radius * self.turn_sign,
                "softening": self.between(0.3, 1) * self.size,
            }
            gas.setdefault("gravity", {})["masses"] = [mass]
        self.case["time"]["orbital_advection"] = self.pick("auto", True)

    def draw_absorption(self) -> Any:
        opacity = self.depth / self.size
        if self.model == "field":
            may_be_clear = not self.steady and self.chance(0.3)
            return f"{opacity}*{self.shape()}" if may_be_clear else self.varied(opacity, 0.01, 100)
        if self.model == "power_law":
            a, b = self.pick(0, 1, 1, 2), self.pick(0, 1, 2, -1, -3.5)
            law = {"density_exponent": a, "temperature_exponent": b}
            return {
                "model": "power_law",
                "coefficient": opacity / self.density**a / self.temperature**b,
            } | law
        if self.model == "table":
            return self.draw_table(opacity / self.density)
        species = {name: self.varied(self.between(0.02, 0.2), 0.1, 2) for name in ("h2o", "co2")}
        if self.chance(0.2):
            species = {self.pick("h2o", "co2"): self.pick(1, self.varied(0.5, 0.1, 2))}
        amounts = {"pressure": 1e5 * opacity, "soot": self.pick(0, 1e-7) * opacity}
        return {"model": self.model} | species | amounts

    def draw_table(self, per_mass: float) -> Case:
        """Its two means differ, and the gas may stray past its edges."""
        rows, ratio = ["density,temperature,planck,rosseland"], self.spread(0.5, 100)
        for density, temperature in product((0.1, 3), (0.5, 1, 2)):
            mean = per_mass * self.spread(0.5, 2)
            means = f"{mean * ratio * self.spread(0.7, 1.4)},{mean}"
            rows.append(f"{density * self.density},{temperature * self.temperature},{means}")
        self.table.write_text("\n".join(rows))
        return {"model": "table", "file": str(self.table), "units": "si"}

    def draw_radiation(self) -> Case:
        closure = "transport" if self.by_transport else self.pick("m1", "eddington")
        light = {"closure": closure, "absorption": self.draw_absorption()}
        if closure == "transport":
            light["directions"] = {"polar": 4, "azimuth": 8}  # few, to be quick
        if self.chance(0.3):
            light["scattering"] = self.varied(self.depth * self.spread(0.01, 3) / self.size, 0.01, 10)
            light["asymmetry"] = self.pick(0, self.varied(self.between(-0.5, 0.9), 0.1, 1))
        if self.chance(0.3):
            light["source"] = self.power()
        if self.model in ("field", "power_law") and self.chance(0.15) and closure != "transport":
            light["means"] = "effective"
        if self.steady or self.by_transport:
            return light
        return light | {"speed_factor": self.factor, "accept_speed_factor": True}

    def draw_state(self) -> Case:
        state = {
            "temperature": self.varied(self.temperature, 0.3, HOTTEST),
            "density": self.varied(self.density, THINNEST, 10),
        }
        if self.speed:
            for name, sign in (("r", 1), ("z", self.twin.sign), ("theta", self.turn_sign)):
                across = "" if name == "z" else f"*r/{self.radius}"
                state[f"velocity_{name}"] = (
                    f"{sign * self.between(-1, 1) * self.speed}*{self.shape()}{across}"
                )
        if self.orbit:
            state["velocity_theta"] = f"{state.get('velocity_theta', 0)} + ({self.turn_sign * self.orbit})*r"
        if self.shines and self.chance(0.3):
            state["radiation_temperature"] = self.varied(self.temperature, 0.1, HOTTEST)
        return state

    def draw_condition(self, kind: str) -> Case:
        temperature = self.pick(0, *[self.varied(self.temperature, 0.3, 2)] * 3)
        if not self.steady and self.chance(0.2):
            temperature = f"({temperature})*(1 + 0.3*sin(t/{self.steps * self.step / 4}))"
        condition: Case = {"type": kind}
        if kind == "fixed":
            return condition | self.draw_state()
        if kind != "reflect" and self.shines:
            condition["temperature"] = temperature
        if kind == "wall" and self.shines:
            condition["emissivity"] = self.pick(1, self.between(0.05, 1))
        if kind == "wall" and self.by_transport and self.chance(0.4):
            condition["conductance"] = SIGMA * self.temperature**3 * self.spread(0.01, 100)
        if kind == "open" and self.evolve == "flow" and self.chance(0.5):
            condition["pressure"] = self.pressure * self.spread(0.3, 2)
        if self.shines and not self.closed and self.evolve == "flow" and self.chance(0.1):
            condition["radiation"] = {"type": "wall", "temperature": self.temperature}
        return condition

    def below_some_centre(self, axis: str) -> str:
        """A condition whose edge winds through the cells, but leaves each side some of their centres."""
        along, centres = {"r": self.u, "z": self.w}[axis], self.centres[axis]
        edge = f"{centres[0]} + {self.between(0.1, 0.9) * (centres[-1] - centres[0])}{self.lopsided()}"
        return f"{along} < {edge}"

    def add_solids(self) -> None:
        where = " && ".join(self.below_some_centre(axis) for axis in "rz" if len(self.centres[axis]) > 1)
        surface = self.draw_condition("wall")
        del surface["type"]
        if self.chance(0.2):
            surface["conductance"] = 0
        if where:
            self.case["solids"] = [{"name": "body", "where": where} | surface]

    def draw_side(self, axis: str, *kinds: str) -> Any:
        rest = self.draw_condition(self.pick(*kinds))
        if self.chance(0.75) or len(self.centres[axis]) == 1:
            return rest
        return [self.draw_condition(self.pick(*kinds)) | {"where": self.below_some_centre(axis)}, rest]

    def draw_sides(self) -> Case:
        self.closed = not self.steady and self.chance(0.25)
        kinds = ("reflect",) if self.closed else ("wall", "wall", "open", "open", "reflect", "fixed")
        # A steady state needs a way out.
        sides = {"r_max": self.draw_side("z", *(("wall", "open", "fixed") if self.steady else kinds))}
        if self.annular:
            sides["r_min"] = self.draw_side("z", *kinds)
        ends = [PERIODIC] * 2 if self.chance(0.15) else [self.draw_side("r", *kinds) for _ in range(2)]
        return sides | dict(zip(("z_min", "z_max")[:: self.twin.sign], ends, strict=True))

    def draw_time(self) -> Case:
        return {
            **({"end": self.steps * self.step} if self.by_transport else {"steps": self.steps}),
            "scheme": self.pick(*SCHEMES),
            "cfl": self.cfl,
            "max_substeps": self.substeps,
        }
