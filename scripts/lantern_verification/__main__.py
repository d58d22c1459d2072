"""Runs every verification problem and writes the page of results, with a plot of each."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

from . import PROBLEMS
from .cases import ROOT
from .measures import read
from .page import write_page
from .problem import Case, Problem, Report, Snapshot

# Below this a run is bound by the time to start and to launch, and one CPU core is quicker than a shared GPU.
GPU_CELLS = 30000


class Folder:
    """The output of one run."""

    def __init__(self, path: Path) -> None:
        self.summary: dict[str, Any] = json.loads((path / "summary.json").read_text())
        self.snapshots = sorted(path.glob("snapshot_[0-9]*.h5"))

    @cached_property
    def first(self) -> Snapshot:
        return read(self.snapshots[0])

    @cached_property
    def last(self) -> Snapshot:
        return read(self.snapshots[-1])


@dataclass
class Runner:
    options: argparse.Namespace
    devices: set[str] = field(default_factory=set)

    def run(self, case: Case | Path, scratch: str) -> Folder:
        folder, device = Path(tempfile.mkdtemp(dir=scratch)), "auto"
        if isinstance(case, dict):
            device = "auto" if prod(axis["cells"] for axis in case["grid"].values()) > GPU_CELLS else "cpu"
            (folder / "case.yaml").write_text(json.dumps(case))
            case = folder / "case.yaml"
        command = [self.options.program, "run", case, "--output", folder / "out"]
        # Open MPI's session folders race when jobs that start together share a parent.
        environment = {"OMP_NUM_THREADS": "1", "OMPI_MCA_ess_singleton_isolated": "1"} | os.environ
        subprocess.run(
            [*command, "--device", self.options.device or device],
            env=environment | {"TMPDIR": str(folder)},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        output = Folder(folder / "out")
        self.devices.add(output.summary["hardware"])
        return output

    def solve(self, problem: Problem) -> Report:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            try:
                sizes = problem.twin if self.options.quick else None
                report = problem.solve(lambda case: self.run(case, scratch), **(sizes or {}))
            except subprocess.CalledProcessError as error:
                report = Report([])
                report.check("Exit status of a run", abs(error.returncode), at_most=0)
        misses = [check for check in report.checks if not check.passed]
        print(
            f"{problem.name}: {'missed' if misses else 'passed'} in {time.monotonic() - start:.0f} s",
            flush=True,
        )
        for check in misses:
            print(f"  {check.name}: {check.value:.3g}", flush=True)
        return report


def main() -> int:
    names = [problem.name for problem in PROBLEMS]
    parser = argparse.ArgumentParser(
        prog="verify", description=__doc__, epilog="Problems: " + ", ".join(names)
    )
    parser.add_argument(
        "--output", type=Path, default=ROOT / "docs", help="folder for the page (default: docs)"
    )
    parser.add_argument("--program", default=os.environ.get("LANTERN", ROOT / "build" / "lantern"))
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], help="default: a GPU, if any, for the big grids only"
    )
    parser.add_argument(
        "--jobs", type=int, default=os.cpu_count(), help="problems at a time (default: the cores)"
    )
    parser.add_argument(
        "--quick", action="store_true", help="shrink the problems that need a GPU, as the tests do"
    )
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="PROBLEM")
    options = parser.parse_args()
    if not Path(options.program).is_file():
        parser.error(f"there is no {options.program}: build it with scripts/run, or name one with --program")

    runner = Runner(options)
    chosen = [problem for problem in PROBLEMS if problem.name in options.only]
    chosen.sort(key=lambda problem: not problem.twin)  # the long ones first
    with ThreadPoolExecutor(options.jobs) as pool:
        reports = dict(zip((problem.name for problem in chosen), pool.map(runner.solve, chosen), strict=True))
    print(f"Wrote {write_page(options.output, reports, runner.devices, options.quick)}")
    return 0 if all(report.passed for report in reports.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
