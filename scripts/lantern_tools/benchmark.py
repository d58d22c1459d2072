"""Times every feature through `lantern run`, start-up and output included, against the plain case."""

import argparse
import itertools
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .cases import NO_OUTPUT, PERIODIC, Cells, cube, write_case
from .errors import UsageError, count
from .halos import HaloTimer
from .jobs import Job, Outcome, add_job_options, execute, uses_gpu
from .results import show, write_table

SIDES = {"small": (24, 64), "large": (64, 256)}  # of the cube, on a CPU and on a GPU
USUAL_RATES = (2e7, 5e9)  # a first guess, likewise
SHORTEST_STEP = 50e-6  # seconds; launches bind small grids
COLUMNS = ["feature", "cells", "steps", "rate", "vs_plain", "per_stage", "whole_rate"]
COLUMNS += ["first_step_s", "output_s", "rays_s", "total_s"]
LEGEND = """Millions of cell-steps a second: `rate` while solving, `whole_rate` from launch to exit.
`per_stage` is `vs_plain` with a step's extra stages, groups and substeps allowed for.
For `halos`, `vs_plain` is against the same ranks exchanging nothing."""


def write_table_input(folder: Path, _: Cells) -> None:
    density, temperature = (
        a.ravel() for a in np.meshgrid(np.geomspace(0.01, 100, 40), np.geomspace(100, 1e4, 200))
    )
    planck = 40 / np.sqrt(temperature) * (1 + 0.1 * np.log10(density))
    rows = np.column_stack([density, temperature, planck, 0.7 * planck])
    np.savetxt(
        folder / "table.csv", rows, delimiter=",", header="density,temperature,planck,rosseland", comments=""
    )


def write_csv_input(folder: Path, cells: Cells) -> None:
    r, z = (a.ravel() for a in np.meshgrid(np.linspace(0, 1, cells.r + 3), np.linspace(0, 2, 2 * cells.z)))
    rows = np.column_stack([r, z, 1200 + 100 * r * z])
    np.savetxt(folder / "field.csv", rows, "%.9g", delimiter=",", header="r,z,temperature", comments="")


def write_hdf5_input(folder: Path, cells: Cells) -> None:
    """On a slightly coarser grid, so that it is interpolated."""
    with h5py.File(folder / "field.h5", "w") as file:
        for axis, length, number in zip(cells._fields, (1, 2, 2 * np.pi), cells, strict=True):
            faces = file[f"{axis}_faces"] = np.linspace(0, length, number)
            file[axis] = (faces[1:] + faces[:-1]) / 2
        theta, r, z = np.ix_(*(file[axis][()] for axis in ("theta", "r", "z")))
        file["temperature"] = 1200 + 100 * np.sin(theta) * r * z


def scaled(r: int, z: int, theta: int) -> Callable[[int], Cells]:
    """The grid that has these counts when the cube's side is 256."""
    return lambda side: Cells(*(max(min(n, 4), round(n * side / 256)) for n in (r, z, theta)))


@dataclass(frozen=True)
class Feature:
    name: str
    settings: Sequence[str] = ()
    physics: str = "radiation"
    grid: Callable[[int], Cells] = cube
    work: float = 1  # sweeps in a step, over the plain case's
    write_input: Callable[[Path, Cells], None] | None = None
    halos: bool = False  # timed between ranks


HEATS = ["gas.evolve=temperature", "initial.density=1", "initial.radiation_temperature=1000"]
POWER_LAW = "radiation.absorption={model: power_law, coefficient: 40, temperature_exponent: -0.5}"
SPECIES = 'h2o: "0.15 + 0.02*x*z", co2: 0.1, soot: 1e-7'
FLAME, WSGG = (f"radiation.absorption={{model: {model}, {SPECIES}}}" for model in ("flame", "wsgg"))
TABLE = "radiation.absorption={model: table, file: table.csv, units: si}"
STEADY = "time.end=steady"
FORMULA = "1200 + 200*exp(-((x - 0.3)^2 + y^2)/0.1)*sin(3*z) + 50*bessel_j(1, 4*r)*cos(theta)"

STAR = "{gm: 1e4, softening: 1}"
PLANET = "{gm: 100, r: 0.5, z: 1, angular_velocity: 100, softening: 0.1}"

FEATURES = [
    Feature("plain"),
    Feature("eddington", ["radiation.closure=eddington"]),
    Feature("imex-euler", ["time.scheme=imex-euler"], work=0.5),
    Feature("ars222", ["time.scheme=ars222"]),
    Feature("ars443", ["time.scheme=ars443"], work=2),
    Feature("ssp2-332", ["time.scheme=ssp2-332"], work=1.5),
    Feature("scattering-source", ["radiation.scattering=2 + x", "radiation.source=1e4*r"]),
    Feature("effective-means", ["radiation.means=effective", "initial.radiation_temperature=1000"]),
    Feature("flame", [FLAME]),
    Feature("wsgg", [WSGG], work=5),
    Feature("heating", HEATS),
    Feature("heating-power-law", [*HEATS, POWER_LAW]),
    Feature("heating-flame", [*HEATS, FLAME]),
    Feature("heating-table", [*HEATS, TABLE], write_input=write_table_input),
    Feature("heating-wsgg", [*HEATS, WSGG], work=5),
    Feature("gas", physics="gas"),
    Feature("gas-gravity", [f"gas.gravity.masses=[{STAR}]"], "gas"),
    Feature("gas-planet", [f"gas.gravity.masses=[{STAR}, {PLANET}]"], "gas"),
    Feature("gas-orbital", ["time.orbital_advection=true"], "gas"),
    Feature("gas-viscosity", ["gas.viscosity=1e-3", "gas.conductivity=1"], "gas"),
    Feature("gas-cooling", ["gas.cooling={temperature: 1200 + 100*z, time: 1e-3}"], "gas"),
    Feature("gas-damping", ["gas.damping=1e3*max(r - 0.8, 0)"], "gas"),
    Feature("coupled", physics="coupled", work=2),
    Feature("coupled-substeps", ["time.max_substeps=10"], physics="coupled", work=11),
    Feature("grid-stretched", ["grid.r.stretch=3", "grid.z.stretch=0.5"]),
    Feature("grid-odd", grid=scaled(251, 269, 241)),
    Feature("grid-odd-small", grid=scaled(97, 211, 60)),
    Feature("grid-thin-r", grid=scaled(8, 1024, 256)),
    Feature("grid-thin-z", grid=scaled(1024, 8, 256)),
    Feature("grid-thin-theta", grid=scaled(1024, 1024, 4)),
    Feature("grid-axisymmetric", grid=scaled(512, 512, 1)),
    Feature("grid-1d-r", grid=scaled(4096, 1, 1)),
    Feature("grid-1d-z", grid=scaled(1, 4096, 1)),
    Feature("periodic", PERIODIC),
    Feature("halos", halos=True),
    Feature("halos-staged", ["parallel.gpu_aware_mpi=false"], halos=True),
    Feature("halos-coupled", physics="coupled", halos=True),
    Feature("halos-coupled-staged", ["parallel.gpu_aware_mpi=false"], "coupled", halos=True),
    Feature("wall-in-time", ["boundaries.r_max.temperature=1000 + 100*sin(1e8*t + z)"]),
    Feature("steady-2d", [STEADY], grid=scaled(128, 320, 1)),
    Feature("steady-3d", [STEADY], grid=scaled(96, 128, 64)),
    Feature("rays", ["output.rays=1024"], grid=scaled(96, 128, 64)),
    Feature("input-formula", [f"initial.temperature={FORMULA}"]),
    Feature("input-csv", ["initial.temperature={file: field.csv}"], write_input=write_csv_input),
    Feature("input-hdf5", ["initial.temperature={file: field.h5}"], write_input=write_hdf5_input),
    Feature("snapshots", ["output.snapshots=true"]),
    Feature("resume", ["output.checkpoints=true"]),
]


class Series:
    """The features at one size. The plain case comes first, and tells how many steps fill the time."""

    def __init__(self, side: int, options: argparse.Namespace, folder: Path) -> None:
        self.side, self.options, self.folder = side, options, folder
        self.plain = {"cell_steps_per_second": USUAL_RATES[uses_gpu(options.device)]}

    def launch(self, feature: Feature, steps: int) -> Outcome:
        cells, options = feature.grid(self.side), self.options
        shutil.rmtree(self.folder, ignore_errors=True)
        case = write_case(feature.physics, self.folder)
        if feature.write_input:
            feature.write_input(self.folder, cells)
        settings = [*cells.settings(), *NO_OUTPUT, *feature.settings, *options.set]
        job = Job(case, self.folder / "run", settings, options.ranks, device=options.device)
        if STEADY in settings:
            return execute(job)
        if feature.name == "snapshots":  # one more, while the solver runs
            settings.append(f"output.every={0.51 * steps * self.plain['step_size']}")
        if feature.name == "resume":
            execute(replace(job, settings=[*settings, "time.steps=1"]))
        return execute(replace(job, settings=[*settings, f"time.steps={steps}"]))

    def measure_halos(self, feature: Feature, cells: Cells) -> dict[str, Any]:
        options, start = self.options, time.perf_counter()
        timer = HaloTimer(feature.physics, options.device, max(options.ranks, 2), options.seconds)
        try:
            result, ratio = timer.measure(cells, [*feature.settings, *options.set])
        except UsageError as error:
            return {"feature": feature.name, "cells": str(cells), "error": str(error)}
        return {
            "feature": feature.name,
            "cells": str(Cells(**result["grid"])),
            "total_s": time.perf_counter() - start,
            "steps": result["steps"],
            "rate": result["cell_steps_per_second"] / 1e6,
            "vs_plain": round(ratio, 3),
            "hardware": result["hardware"],
        }

    def measure(self, feature: Feature) -> dict[str, Any]:
        cells = feature.grid(self.side)
        if feature.halos:
            return self.measure_halos(feature, cells)
        step_seconds = max(cells.total / self.plain["cell_steps_per_second"], SHORTEST_STEP) * feature.work
        steps = max(4, round(self.options.seconds / step_seconds))
        outcome = self.launch(feature, steps)
        row: dict[str, Any] = {"feature": feature.name, "cells": str(cells), "total_s": outcome.seconds}
        if feature is FEATURES[0]:
            self.plain = outcome.require()
        if outcome.status != 0:
            return row | {"error": outcome.report()}
        summary = outcome.summary
        if STEADY in feature.settings:
            steps = summary["evaluations"] // 2  # as many residuals as that many steps
        ratio = summary["cell_steps_per_second"] / self.plain["cell_steps_per_second"]
        seconds = {name: timing["max"] for name, timing in summary["timings"].items()}
        return row | {
            "steps": steps,
            "rate": summary["cell_steps_per_second"] / 1e6,
            "vs_plain": round(ratio, 3),
            "per_stage": round(ratio * feature.work, 3),
            "whole_rate": cells.total * steps / row["total_s"] / 1e6,
            "first_step_s": round(seconds["setup"], 3),
            "output_s": round(seconds["output"], 3),
            "rays_s": seconds.get("rays"),
            "hardware": summary["hardware"],
        }


def print_row(cells: Sequence[str]) -> None:
    numbers = (cell.rjust(max(len(name), 8)) for cell, name in zip(cells[2:], COLUMNS[2:], strict=True))
    print(cells[0].ljust(20), cells[1].rjust(12), *numbers, flush=True)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmark", description=__doc__, epilog=LEGEND)
    add = parser.add_argument
    add("--only", default="", metavar="REGEX", help="the features to time, besides the plain case")
    add("--list", action="store_true", help="name the features and stop")
    add(
        "--size",
        nargs="+",
        type=lambda word: word if word in SIDES else count(word),
        default=list(SIDES),
        help="small (24 cubed; 64 on a GPU), large (64; 256 on a GPU) or a cube's side; default: small large",
    )
    add("--seconds", type=float, default=0.25, help="of solving to aim for in each run (default: 0.25)")
    add("--budget", type=float, default=float("inf"), metavar="SECONDS", help="start no run after this long")
    add("--ranks", type=count, default=1)
    add("--csv", type=Path, help="also write the table here")
    add("--scratch", type=Path, default=Path(), help="where runs write meanwhile (default: here)")
    add_job_options(parser, slurm=False)
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    try:
        chosen = [feature for feature in FEATURES if re.search(options.only, feature.name)]
    except re.error as error:
        raise UsageError(f"--only {options.only}: {error}") from error
    if not chosen:
        raise UsageError(f"no feature matches '{options.only}'; --list names them")
    if options.list:
        print(*(feature.name for feature in chosen), sep="\n")
        return 0

    deadline = time.monotonic() + options.budget
    gpu = uses_gpu(options.device)
    sides = [SIDES[size][gpu] if size in SIDES else size for size in options.size]
    plan = list(itertools.product(sides, FEATURES[:1] + [f for f in chosen if f is not FEATURES[0]]))
    rows: list[dict[str, Any]] = []
    print(LEGEND)
    with tempfile.TemporaryDirectory(prefix="lantern-benchmark-", dir=options.scratch) as scratch:
        for side, feature in plan:
            if time.monotonic() > deadline:
                print("Out of time before", *(f"{left.name}@{n}" for n, left in plan[len(rows) :]))
                break
            if feature is FEATURES[0]:
                series = Series(side, options, Path(scratch) / "case")
            rows.append({"size": side} | series.measure(feature))
            if feature is FEATURES[0]:
                print(f"\n{side} cubed, on {series.plain['hardware']}")
                print_row(COLUMNS)
            print_row([show(rows[-1].get(column)) for column in COLUMNS])
            if "error" in rows[-1]:
                print("  " + rows[-1]["error"])
            if options.csv:
                write_table(options.csv, rows)
    return int(any("error" in row for row in rows))
