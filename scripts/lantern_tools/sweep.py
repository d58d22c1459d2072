"""Runs a case for every combination of values, skips those that are done, and collects one table."""

import argparse
import hashlib
import itertools
import re
from pathlib import Path

from .errors import UsageError, count
from .jobs import Job, add_job_options, execute_all
from .results import flatten, print_table, write_table

SHOWN = ("status", "steps", "radiated_power", "energy_error", "wall_seconds")


def split_values(text: str) -> list[str]:
    """Splits at commas outside brackets and quotes, so that a value may be a formula or a YAML map."""
    values, depth = [""], 0
    for token in re.findall(r"\"[^\"]*\"|'[^']*'|.", text, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            values.append("")
        else:
            values[-1] += token
    if depth != 0:
        raise UsageError(f"the brackets in '{text}' do not match")
    return list(dict.fromkeys(value.strip() for value in values))


def parse_variations(texts: list[str]) -> dict[str, list[str]]:
    variations = {}
    for text in texts:
        key, _, values = text.partition("=")
        if key in variations:
            raise UsageError(f"{key} is varied twice; give all its values in one --vary")
        variations[key] = split_values(values)
        if not key or not all(variations[key]):
            raise UsageError(f"--vary {text} lacks a key or a value; write KEY=VALUE,VALUE,...")
    return variations


def folder_name(settings: list[str]) -> str:
    """Readable, safe in a path, and different for different settings, in whatever order they come."""
    exact = ",".join(sorted(settings))
    safe = re.sub(r"[^A-Za-z0-9_.,=+-]+", "_", exact)[:120]
    return safe if safe == exact else f"{safe}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="sweep", description=__doc__)
    add = parser.add_argument
    add("case", type=Path)
    add("--vary", action="append", required=True, metavar="KEY=VALUE,VALUE,...", help="may be repeated")
    add("--output", type=Path, help="default: results/<case name>-sweep")
    add("--ranks", type=count, default=1, help="for each run")
    add("--jobs", type=count, help="runs at a time (default: 1, or 64 with --slurm)")
    add_job_options(parser)
    options = parser.parse_args(arguments)
    if not options.case.is_file():
        raise UsageError(f"{options.case} is not a file")

    variations = parse_variations(options.vary)
    output = options.output or Path("results") / f"{options.case.stem}-sweep"
    points = [
        dict(zip(variations, values, strict=True)) for values in itertools.product(*variations.values())
    ]
    jobs = []
    for point in points:
        settings = sorted(f"{key}={value}" for key, value in point.items())
        folder = output / folder_name(settings)
        jobs.append(Job(options.case, folder, options.set + settings, options.ranks, device=options.device))
    outcomes = execute_all(jobs, options.jobs, options.slurm)

    rows = []
    for point, outcome in zip(points, outcomes, strict=True):
        row = point | {"folder": outcome.job.folder.name, "exit_status": outcome.status}
        row |= flatten(outcome.summary)
        if outcome.status != 0:
            row["status"] = {2: "refused", 75: "interrupted"}.get(outcome.status, "failed")
        rows.append(row)
    write_table(output / "sweep.csv", rows)
    print_table(rows, [*variations, *SHOWN])
    print(f"Table: {output / 'sweep.csv'}")
    return next((abs(outcome.status) for outcome in outcomes if outcome.status != 0), 0)
