"""Runs a weak or strong scaling series, or projects one from a fitted cost model. Gives a CSV and a plot."""

import argparse
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from . import projection
from .cases import NO_OUTPUT, PHYSICS, Cells, cube, grown, write_case
from .errors import UsageError, count
from .figures import literal, new_figure, rank_axis
from .jobs import Job, add_job_options, execute_all, unused_folder, uses_gpu
from .results import print_table, write_table

# Bytes that a cell-step must move to and from memory, once the grid is larger than the caches.
LEAST_TRAFFIC = {"radiation": 192, "gas": 200, "coupled": 392}
SHOWN = (
    "ranks", "cells", "split", "rate", "efficiency", "halo_share", "independent_efficiency", "vs_independent",
    "solver_GB_s", "copy_GB_s",
)  # fmt: skip


def copy_bandwidth(threads: int) -> float:
    """GB/s read plus written by that many threads copying arrays too large for the caches."""
    together = threading.Barrier(threads)

    def copy(_: int) -> float:
        source = np.ones(max(2**22, 2**25 // threads))
        target = source.copy()
        together.wait()
        start, copies = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < 0.2 or not copies:
            np.copyto(target, source)
            copies += 1
        return 2e-9 * source.nbytes * copies / seconds

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(copy, range(threads)))


def make_job(options: argparse.Namespace, ranks: int) -> Job:
    cells = grown(options.cells, ranks) if options.mode == "weak" else options.cells
    settings = [*(cells.settings() if cells else []), *NO_OUTPUT, f"time.steps={options.steps}", *options.set]
    folder = options.output / f"{ranks}x{options.threads}-{options.device}"
    return Job(options.case, folder, settings, ranks, options.threads, options.device)


def describe(summary: dict[str, Any]) -> dict[str, Any]:
    cells, timings = Cells(**summary["grid"]), summary["timings"]
    seconds = cells.total * summary["steps"] / summary["cell_steps_per_second"]
    return {
        "ranks": summary["ranks"],
        "cells": cells,
        "split": Cells(**summary["split"]),
        "rate": summary["cell_steps_per_second"] / 1e6,
        "seconds_per_step": seconds / summary["steps"],
        "halo_share": timings["halo_wait"]["mean"] / seconds,
        **{f"{name}_s": timing["mean"] for name, timing in timings.items()},
        "hardware": summary["hardware"],
    }


def independent_rate(job: Job, row: dict[str, Any]) -> float:
    """The rate of as many one-rank runs at once, each the size of a rank's part, at the slowest's pace."""
    part = Cells(*(-(-cells // ranks) for cells, ranks in zip(row["cells"], row["split"], strict=True)))
    alone = replace(job, ranks=1, settings=[*job.settings, *part.settings(), "parallel.ranks=null"])
    copies = [replace(alone, folder=job.beside(f"-independent-{copy}")) for copy in range(job.ranks)]
    rates = [
        outcome.require()["cell_steps_per_second"] for outcome in execute_all(copies, len(copies), quiet=True)
    ]
    return len(rates) * min(rates) / 1e6


def measure(options: argparse.Namespace) -> tuple[list[dict[str, Any]], int]:
    """A row for each run that finished, and the first status of one that did not."""
    outcomes = execute_all([make_job(options, ranks) for ranks in options.ranks], slurm=options.slurm)
    rows: list[dict[str, Any]] = []
    statuses = [abs(outcome.status) for outcome in outcomes if outcome.status != 0]
    for outcome in outcomes:
        if outcome.status != 0:
            continue
        row = describe(outcome.summary)
        if 0 < (gpus := outcome.summary.get("gpus", 0)) < row["ranks"] and not options.share_gpus:
            print(
                f"Refused {outcome.job.folder}: its {row['ranks']} ranks shared {gpus} GPU(s), which says "
                "nothing about scaling. Give each its own, with a new --output, or pass --share-gpus.",
                file=sys.stderr,
            )
            statuses.append(2)
            continue
        rows.append(row)
        ideal = rows[0]["rate"] / rows[0]["ranks"] * row["ranks"]
        row["efficiency"] = row["rate"] / ideal
        if options.independent:
            rate = independent_rate(outcome.job, row) if row["ranks"] > 1 else row["rate"]
            row |= {"independent_efficiency": rate / ideal, "vs_independent": row["rate"] / rate}
        if options.independent and not uses_gpu(options.device):
            row["copy_GB_s"] = copy_bandwidth(row["ranks"] * options.threads)
            if options.physics:
                row["solver_GB_s"] = row["rate"] * LEAST_TRAFFIC[options.physics] / 1e3
    return rows, next(iter(statuses), 0)


def draw(rows: list[dict[str, Any]], title: str, path: Path) -> None:
    figure = new_figure(10, 4)
    speed, efficiency = figure.subplots(1, 2)
    ranks = [row["ranks"] for row in rows]
    speed.loglog(ranks, [row["rate"] for row in rows], "o-", label="measured")
    speed.loglog(ranks, [row["rate"] / row["efficiency"] for row in rows], "k:", label="ideal")
    speed.set_ylabel("million cell-steps a second")
    for key, name in (("efficiency", "measured"), ("independent_efficiency", "independent one-rank runs")):
        if key in rows[0]:
            efficiency.plot(ranks, [100 * row[key] for row in rows], "o-", label=name)
    efficiency.set(ylabel="efficiency (%)", ylim=(0, 1.1 * efficiency.get_ylim()[1]))
    for axes in (speed, efficiency):
        rank_axis(axes, ranks, "ranks")
    figure.suptitle(literal(f"{title}, on {rows[0]['hardware']}"))
    figure.savefig(path)


def warn_if_sharing_cores(options: argparse.Namespace) -> None:
    room = len(os.sched_getaffinity(0)) // options.threads
    if options.slurm is None and not uses_gpu(options.device) and max(options.ranks) > room:
        print(
            f"This machine has room for {room} of these ranks. More share it, and say nothing about scaling."
        )


def require_same_study(options: argparse.Namespace) -> None:
    """The program takes a run with other `parallel` settings for finished, but its timing would differ."""
    record, text = options.output / "settings.txt", "".join(f"{setting}\n" for setting in options.set)
    if record.exists() and record.read_text() != text:
        raise UsageError(f"{options.output} was timed with other --set options; name a new --output")
    options.output.mkdir(parents=True, exist_ok=True)
    record.write_text(text)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scaling", description=__doc__)
    modes = parser.add_subparsers(dest="mode", required=True)
    for mode, meaning, cells in (
        ("weak", "the grid grows with the ranks", "for each rank"),
        ("strong", "the grid stays the same", "in all"),
        ("project", "times kernels, and messages between two ranks, and projects to 1,024", "for each rank"),
    ):
        command = modes.add_parser(mode, help=meaning, description=meaning)
        add = command.add_argument
        add("--physics", choices=PHYSICS, help="the built-in case (default: radiation)")
        add(
            "--cells", type=Cells.parse, metavar="N|NRxNZxNTHETA", help=f"{cells} (default: 64; 256 on a GPU)"
        )
        add("--steps", type=count, default=200, help="in each run (default: 200)")
        add("--threads", type=count, default=1, help="for each rank (default: 1)")
        add("--output", type=Path, help="default: a new folder in results/; naming an earlier one carries on")
        add_job_options(command)
        if mode == "project":
            add("--latency", type=float, default=10e-6, help="the network's, in seconds (default: 10e-6)")
            add(
                "--bandwidth", type=float, default=25e9, help="the network's, in B/s per rank (default: 25e9)"
            )
        else:
            add("case", nargs="?", type=Path, help="a case file, in place of the built-in one")
            add("--ranks", type=count, nargs="+", required=True, metavar="N")
            add("--independent", action="store_true", help="also time one-rank runs side by side, and memory")
            add("--share-gpus", action="store_true", help="accept runs whose ranks share a card")
    return parser.parse_args(arguments, argparse.Namespace(case=None, independent=False))


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    if options.case and options.physics:
        raise UsageError("give a case file or --physics, not both")
    if options.case and options.mode == "weak" and not options.cells:
        raise UsageError("a weak series of a case file needs --cells, the grid for each rank")
    if options.independent and options.slurm is not None:
        raise UsageError("--independent measures this machine: use it inside an allocation, without --slurm")
    if options.mode == "project" and not (options.bandwidth > 0 and options.latency >= 0):
        raise UsageError("--bandwidth must be above 0, and --latency at least 0")

    name = options.case.stem if options.case else options.physics or "radiation"
    options.output = options.output or unused_folder(Path("results") / f"{name}-{options.mode}")
    require_same_study(options)
    if not options.case:
        options.physics, options.case = name, write_case(name, options.output)
        options.cells = options.cells or cube(256 if uses_gpu(options.device) else 64)
    if options.mode == "project":
        return projection.project(options)

    options.ranks = sorted(set(options.ranks))
    warn_if_sharing_cores(options)
    rows, status = measure(options)
    if rows:
        write_table(options.output / "scaling.csv", rows)
        draw(rows, f"{options.mode.capitalize()} scaling of {name}", options.output / "scaling.png")
        print_table(rows, SHOWN)
        print(f"Rates are in millions of cell-steps a second. Table and picture: {options.output}/scaling.*")
    return status
