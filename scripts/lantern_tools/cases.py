"""The cases that timings use: a whole cylinder, axis and walls included, that varies in r, z and theta."""

import argparse
import math
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from .jobs import find_program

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
    """The case of `lantern bench`."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{physics}.yaml"
    path.write_bytes(subprocess.check_output([find_program(), "bench", "--physics", physics, "--print-case"]))
    return path
