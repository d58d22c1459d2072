"""Constants, and the pieces that cases are put together from."""

from pathlib import Path
from typing import Any

import numpy as np

from .problem import Array, Case

C = 299792458.0
SIGMA = 5.670374419e-8
A_RAD = 4 * SIGMA / C
R_GAS = 8.31446261815324
# Molar mass, in kg/mol, of one atomic mass unit per particle.
ATOMIC = R_GAS * 1.66053906660e-27 / 1.380649e-23

ROOT = Path(__file__).resolve().parents[2]
CONFIGS = ROOT / "configs"
TABLES = Path(__file__).resolve().parent / "tables"

REFLECT = {"type": "reflect"}
PERIODIC = {"type": "periodic"}
OPEN = {"type": "open"}


def table(name: str) -> Array:
    return np.genfromtxt(TABLES / f"{name}.csv", delimiter=",", names=True)


def wall(temperature: float | str, emissivity: float | str = 1) -> Case:
    return {"type": "wall", "temperature": temperature, "emissivity": emissivity}


def fixed(state: Case) -> Case:
    return {"type": "fixed", **state}


def span(cells: int, low: float = 0, high: float = 1, **more: Any) -> Case:
    return {"min": low, "max": high, "cells": cells, **more}


def cylinder(r: Case, z: Case, theta: int = 1, **sides: Any) -> Case:
    """A grid and its boundaries, which reflect unless named."""
    return {
        "grid": {"r": r, "z": z, "theta": {"cells": theta}},
        "boundaries": {"r_max": REFLECT, "z_min": REFLECT, "z_max": REFLECT, **sides},
        "output": {"checkpoints": False},
    }


def tube(cells: int, low: float = 0, high: float = 1, **sides: Any) -> Case:
    """For a planar problem along z: one radial cell, too wide to limit the step."""
    return cylinder(span(1, 0, 1e3 * (high - low)), span(cells, low, high), **sides)


def merged(case: Case, **changes: Any) -> Case:
    """The case with these keys changed, section by section. A list is replaced."""
    return case | {
        name: keys if isinstance(keys, list) else case.get(name, {}) | keys for name, keys in changes.items()
    }


def along_x(name: str, size: float | str) -> Case:
    """The polar components of a vector that points along x."""
    return {f"{name}_r": f"({size})*cos(theta)", f"{name}_theta": f"-({size})*sin(theta)"}
