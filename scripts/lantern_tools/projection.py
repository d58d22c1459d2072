"""A cost model of one step, fitted to runs on one rank and two, and what it projects for many."""

import argparse
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .cases import NO_OUTPUT, Cells, grown, split_of
from .figures import literal, new_figure, rank_axis
from .halos import DEPTH, HaloTimer
from .jobs import Job, execute_all, uses_gpu
from .results import print_table, write_table

RANKS = [2**power for power in range(11)]
STRONG_RANKS = 64  # the strong series splits the grid that the weak one has at this count
# In one step: halo exchanges, bytes that they send for each halo cell, and sums over all ranks.
# The predictor sends only the nearer half of them.
PER_STEP = {"radiation": (2, 48, 0), "gas": (2, 60, 1), "coupled": (4, 120, 1)}


@dataclass(frozen=True)
class Line:
    """Seconds against cells."""

    fixed: float
    per_cell: float

    @staticmethod
    def fit(cells: Sequence[float], seconds: Sequence[float]) -> "Line":
        """Least squares with neither term negative, weighted so that small runs settle the fixed cost."""
        x, y = np.array(cells, float), np.maximum(seconds, 0)
        per_cell, fixed = np.polyfit(x, y, 1, w=x**-0.5)
        if per_cell < 0:
            return Line(float(y.mean()), 0)
        return Line(float(fixed), float(per_cell)) if fixed >= 0 else Line(0, float(y.sum() / x.sum()))

    def __call__(self, cells: float) -> float:
        return self.fixed + self.per_cell * cells


@dataclass(frozen=True)
class Model:
    physics: str
    kernels: Line  # measured
    messages: Line  # measured: what real messages within a node add to a step, against halo cells
    latency: float  # assumed
    bandwidth: float  # assumed

    def step(self, cells: Cells, ranks: int) -> tuple[float, float]:
        """Seconds for a rank with most neighbours, with the network hidden behind the interior and not."""
        parts = split_of(cells, ranks)[:2]
        r, z = math.ceil(cells.r / parts[0]), math.ceil(cells.z / parts[1])
        whole = self.kernels(r * z * cells.theta)
        if ranks == 1:
            return whole, whole
        rim_r, rim_z = (DEPTH * min(number - 1, 2) for number in parts)
        halo = (rim_r * z + rim_z * r) * cells.theta
        interior = self.kernels.per_cell * max(r - rim_r, 0) * max(z - rim_z, 0) * cells.theta
        exchanges, size, sums = PER_STEP[self.physics]
        network = exchanges * self.latency + halo * size / self.bandwidth
        rest = whole + self.messages(halo) + sums * 2 * self.latency * math.log2(ranks)
        return rest + max(network - interior, 0), rest + network


def calibrate(options: argparse.Namespace) -> tuple[Model, list[dict[str, Any]], str]:
    """The model, the measurements behind it, and the device."""

    def job(cells: Cells) -> Job:
        chosen = [*cells.settings(), *NO_OUTPUT, f"time.steps={options.steps}", *options.set]
        return Job(
            options.case, options.output / f"kernels-{cells}", chosen, 1, options.threads, options.device
        )

    full = options.cells
    grids = [full._replace(r=math.ceil(full.r / n), z=max(math.ceil(full.z / n), DEPTH)) for n in (8, 3, 1)]
    summaries = [outcome.require() for outcome in execute_all(list(map(job, grids)), slurm=options.slurm)]
    kernels = [summary["cells"] / summary["cell_steps_per_second"] for summary in summaries]
    # As a share of the step, the cost means the same whether or not the two ranks share a card.
    timer = HaloTimer(
        options.physics,
        options.device,
        2,
        min(options.steps * kernels[-1], 1),
        options.threads,
        options.slurm,
    )
    costs = [1 / timer.measure(grid, options.set)[1] - 1 for grid in grids]

    points = {
        "kernels": ([grid.total for grid in grids], kernels),
        "messages": ([2 * DEPTH * grid.r * grid.theta for grid in grids], list(np.multiply(costs, kernels))),
    }
    lines = {name: Line.fit(*values) for name, values in points.items()}
    rows = [
        {"part": name, "cells": cells, "measured_s": float(measured), "fitted_s": lines[name](cells)}
        for name, values in points.items()
        for cells, measured in zip(*values, strict=True)
    ]
    model = Model(options.physics, lines["kernels"], lines["messages"], options.latency, options.bandwidth)
    return model, rows, summaries[0]["hardware"]


def series(model: Model, per_rank: Cells) -> list[dict[str, Any]]:
    rows = []
    for mode in ("weak", "strong"):
        for ranks in RANKS:
            cells = grown(per_rank, ranks if mode == "weak" else STRONG_RANKS)
            hidden, exposed = model.step(cells, ranks)
            ideal = (
                model.kernels(cells.total / ranks) if mode == "weak" else model.kernels(cells.total) / ranks
            )
            rows.append(
                {
                    "kind": f"projected {mode}",
                    "ranks": ranks,
                    "cells": cells,
                    "rate": cells.total / hidden / 1e6,
                    "efficiency": ideal / hidden,
                    "efficiency_unhidden": ideal / exposed,
                }
            )
    return rows


def draw(rows: list[dict[str, Any]], title: str, unit: str, path: Path) -> None:
    figure = new_figure(10, 4.2)
    weak, strong = rows[: len(RANKS)], rows[len(RANKS) :]
    names = (
        f"Projected weak scaling, {weak[0]['cells']} each",
        f"Projected strong scaling, {strong[0]['cells']}",
    )
    for axes, part, name in zip(figure.subplots(1, 2), (weak, strong), names, strict=True):
        hidden, exposed = ([100 * row[key] for row in part] for key in ("efficiency", "efficiency_unhidden"))
        axes.plot(RANKS, hidden, "--", label="network hidden behind the interior")
        axes.plot(RANKS, exposed, ":", label="network not hidden")
        axes.set(title=name, ylabel="efficiency (%)", ylim=(0, 105))
        rank_axis(axes, RANKS, unit)
    figure.suptitle(literal(title), fontsize="medium")
    figure.savefig(path)


def project(options: argparse.Namespace) -> int:
    model, measurements, device = calibrate(options)
    rows = series(model, options.cells)
    title = (
        f"PROJECTION, not a measurement: {model.physics}, fitted on one rank and two ({device})\n"
        f"with an assumed network of {model.latency * 1e6:g} µs and {model.bandwidth / 1e9:g} GB/s per rank"
    )
    write_table(options.output / "projection.csv", rows)
    (options.output / "model.json").write_text(json.dumps(asdict(model) | {"fit": measurements}, indent=2))
    draw(rows, title, "GPUs" if uses_gpu(options.device) else "CPU ranks", options.output / "projection.png")
    print_table(measurements, measurements[0])
    print(f"\n{title}")
    print_table(rows, rows[0])
    print(f"Rates are in millions of cell-steps a second. Table and picture: {options.output}/projection.*")
    return 0
