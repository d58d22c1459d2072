"""The cases that timings use: a whole cylinder, axis and walls included, that varies in r, z and theta."""

import argparse
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

PHYSICS = ("radiation", "gas", "coupled")
NO_OUTPUT = ["output.snapshots=false", "output.checkpoints=false", "output.rays=0"]
PERIODIC = [f"boundaries.{side}={{type: periodic}}" for side in ("z_min", "z_max")]


class Cells(NamedTuple):
    r: int
    z: int
    theta: int

    @staticmethod
    def parse(text: str) -> "Cells":
        if not re.fullmatch(r"[1-9]\d*(x[1-9]\d*x[1-9]\d*)?", text):
            raise argparse.ArgumentTypeError(f"'{text}' is neither N nor NRxNZxNTHETA")
        counts = [int(word) for word in text.split("x")]
        return Cells(*(counts * 3)[:3])

    @property
    def total(self) -> int:
        return self.r * self.z * self.theta

    def settings(self) -> list[str]:
        return [f"grid.{axis}.cells={count}" for axis, count in self._asdict().items()]

    def __str__(self) -> str:
        return "x".join(map(str, self))


def cube(side: int) -> Cells:
    return Cells(side, side, side)


def split_of(cells: Cells, ranks: int) -> Cells:
    """Ranks along r and z, as evenly as they go. Theta stays whole, so that the axis needs no messages."""
    along_r = max(n for n in range(1, math.isqrt(ranks) + 1) if ranks % n == 0)
    along_r = ranks if cells.z == 1 else 1 if cells.r == 1 else along_r
    return Cells(along_r, ranks // along_r, 1)


def grown(cells: Cells, ranks: int) -> Cells:
    """A grid that gives each rank `cells`."""
    return Cells(*(count * parts for count, parts in zip(cells, split_of(cells, ranks), strict=True)))


def write_case(physics: str, folder: Path) -> Path:
    wall = {"type": "wall"} | ({} if physics == "gas" else {"temperature": 1000, "emissivity": 0.8})
    case: dict[str, Any] = {
        "grid": {"r": {"max": 1, "cells": 64}, "z": {"max": 2, "cells": 64}, "theta": {"cells": 64}},
        "boundaries": {side: dict(wall) for side in ("r_max", "z_min", "z_max")},
        "initial": {"temperature": "1200 + 100*y*z"},
        "time": {"steps": 100},
    }
    if physics == "radiation":
        case["radiation"] = {"absorption": "1 + 0.4*x*z"}
    else:
        case["gas"] = {"evolve": "flow"}
        case["initial"] |= {"density": "1 + 0.1*x*z", "velocity_theta": "100*r", "velocity_z": "50*x*z*(2-z)"}
    if physics == "coupled":
        law = {"model": "power_law", "coefficient": 40, "density_exponent": 1, "temperature_exponent": -0.5}
        case["radiation"] = {"absorption": law}
        case["initial"]["radiation_temperature"] = 1000
        case["time"]["max_substeps"] = 1
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{physics}.yaml"
    path.write_text(yaml.safe_dump(case, sort_keys=False))
    return path
