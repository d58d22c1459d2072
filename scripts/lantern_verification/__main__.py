"""Runs every verification problem and writes the page of results, with a plot of each; or runs random
cases."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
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
from .random_checks import judge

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


def failure(error: subprocess.CalledProcessError) -> Report:
    report = Report([])
    report.check(f"Exit status of a run that said {error.stderr.strip()!r}", abs(error.returncode), at_most=0)
    return report


@dataclass
class Runner:
    options: argparse.Namespace
    devices: set[str] = field(default_factory=set)

    def run(self, case: Case | Path, scratch: str) -> Folder:
        folder, device = Path(tempfile.mkdtemp(dir=scratch)), "auto"
        if isinstance(case, dict):
            cells = prod(axis.get("cells") or len(axis["faces"]) - 1 for axis in case["grid"].values())
            device = "auto" if cells > GPU_CELLS else "cpu"
            (folder / "case.yaml").write_text(json.dumps(case))
            case = folder / "case.yaml"
        command = [self.options.program, "run", case, "--output", folder / "out"]
        command += (
            ["--walltime", "00:00:30"] if self.options.random else []
        )  # each should take under a second
        # Open MPI's session folders race when jobs that start together share a parent.
        environment = {"OMP_NUM_THREADS": "1", "OMPI_MCA_ess_singleton_isolated": "1"} | os.environ
        subprocess.run(
            [*command, "--device", self.options.device or device],
            env=environment | {"TMPDIR": str(folder)},
            capture_output=True,
            text=True,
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
                report = failure(error)
        misses = [check for check in report.checks if not check.passed]
        print(
            f"{problem.name}: {'missed' if misses else 'passed'} in {time.monotonic() - start:.0f} s",
            flush=True,
        )
        for check in misses:
            print(f"  {check.name}: {check.value:.3g}", flush=True)
        return report

    def try_seed(self, seed: int) -> bool:
        """Keeps the case files and the runs only if they fail."""
        folder = (self.options.output or Path("results/random")) / str(seed)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            report = judge(lambda case: self.run(case, str(folder.resolve())), seed, folder)
        except subprocess.CalledProcessError as error:
            report = failure(error)
        for check in report.checks:
            if not check.passed:
                print(f"{folder}: {check.name}: {check.value:.3g}", flush=True)
        if report.passed:
            shutil.rmtree(folder)
        return report.passed


def run_random_cases(runner: Runner, seeds: range) -> int:
    passed = 0
    with ProcessPoolExecutor(runner.options.jobs) as pool:
        for count, has_passed in enumerate(pool.map(runner.try_seed, seeds), 1):
            passed += has_passed
            if count % 200 == 0 or count == len(seeds):
                print(f"{passed} of {count} random cases passed", flush=True)
    return 0 if passed == len(seeds) else 1


def main() -> int:
    names = [problem.name for problem in PROBLEMS]
    parser = argparse.ArgumentParser(
        prog="verify", description=__doc__, epilog="Problems: " + ", ".join(names)
    )
    parser.add_argument(
        "--output",
        type=Path,
        help="folder for the page (default: docs), or for random cases that fail (results/random)",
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
    parser.add_argument(
        "--random", type=int, metavar="COUNT", help="run random cases instead of the problems"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the first random case (default: 0)")
    options = parser.parse_args()
    if not Path(options.program).is_file():
        parser.error(f"there is no {options.program}: build it with scripts/run, or name one with --program")

    runner = Runner(options)
    if options.random is not None:
        return run_random_cases(runner, range(options.seed, options.seed + options.random))
    chosen = [problem for problem in PROBLEMS if problem.name in options.only]
    chosen.sort(key=lambda problem: not problem.twin)  # the long ones first
    with ThreadPoolExecutor(options.jobs) as pool:
        reports = dict(zip((problem.name for problem in chosen), pool.map(runner.solve, chosen), strict=True))
    page = write_page(options.output or ROOT / "docs", reports, runner.devices, options.quick)
    print(f"Wrote {page}")
    return 0 if all(report.passed for report in reports.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
