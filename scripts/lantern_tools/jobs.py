"""Starts runs of the program, on this machine or through Slurm."""

import argparse
import hashlib
import itertools
import os
import queue
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import UsageError
from .results import read_summary

ROOT = Path(__file__).resolve().parents[2]  # the checkout, or share/lantern once installed
MOST_QUEUED = 64
# Lets mpirun start any number of ranks here, each free to use several cores. PRTE_ names are Open MPI 5's.
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


def find_program() -> str:
    named = os.environ.get("LANTERN")
    usual = [f"{ROOT}/build/lantern", f"{ROOT.parent.parent}/bin/lantern", "lantern"]
    for candidate in [named] if named else usual:
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise UsageError(
        f"cannot find {named or 'the program'}: build it with scripts/run, or set LANTERN to its path"
    )


def launcher(ranks: int) -> list[str]:
    return [*shlex.split(os.environ.get("LANTERN_MPIRUN", "mpirun")), "-n", str(ranks)]


def visible_gpus() -> list[str]:
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in named.split(",") if gpu and gpu != "-1"]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return [str(index) for index in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]


def uses_gpu(device: str) -> bool:
    return device == "cuda" or (device == "auto" and bool(visible_gpus()))


def unused_folder(path: Path) -> Path:
    """The first of path, path-2, path-3, ... that does not exist."""
    numbered = (Path(f"{path}-{number}") for number in itertools.count(2))
    return next(folder for folder in itertools.chain([path], numbered) if not folder.exists())


@dataclass(frozen=True)
class Job:
    case: Path
    folder: Path
    settings: Sequence[str] = ()  # KEY=VALUE
    ranks: int = 1
    threads: int | None = None
    device: str = "auto"

    def beside(self, suffix: str) -> Path:
        return self.folder.with_name(self.folder.name + suffix)

    def arguments(self) -> list[str]:
        settings = [word for setting in self.settings for word in ("--set", setting)]
        return [str(self.case.absolute()), *settings, "--output", str(self.folder), "--device", self.device]

    def is_finished(self) -> bool:
        """Asks the program whether the folder holds all that this job would compute."""
        command = [find_program(), "run", *self.arguments(), "--resume", "--dry-run"]
        return self.folder.exists() and subprocess.run(command, capture_output=True).returncode == 0


@dataclass(frozen=True)
class Outcome:
    job: Job
    status: int
    seconds: float | None  # None if it was done already
    summary: dict[str, Any]  # empty unless it tells of this job

    def report(self) -> str:
        if self.status == 0:
            return "done already" if self.seconds is None else f"done in {self.seconds:.1f} s"
        log = self.job.beside(".log")
        lines = log.read_text(errors="replace").splitlines()[-20:] if log.exists() else []
        return "\n    ".join([f"ended with status {self.status}; the end of {log}:", *lines])

    def require(self) -> dict[str, Any]:
        if self.status != 0:
            raise UsageError(f"{self.job.folder} {self.report()}")
        return self.summary


def slurm_command(job: Job, options: str) -> list[str]:
    # One name per folder, and `singleton`, make a second submission wait for the first.
    name = "lantern-" + hashlib.sha256(os.fsencode(job.folder.resolve())).hexdigest()[:10]
    log = str(job.beside(".log")).replace("%", "%%")
    return [
        *("sbatch", "--wait", "--dependency=singleton", f"--job-name={name}", f"--output={log}"),
        *(f"--ntasks={job.ranks}", *([f"--cpus-per-task={job.threads}"] if job.threads else [])),
        *(*shlex.split(options), str(ROOT / "scripts/job.slurm"), *job.arguments()),
    ]


def execute(job: Job, slurm: str | None = None, variables: dict[str, str] | None = None) -> Outcome:
    """Runs a job to its end. The program decides whether results already there still fit the case."""
    if job.is_finished():
        return Outcome(job, 0, None, read_summary(job.folder))
    job.folder.parent.mkdir(parents=True, exist_ok=True)
    earlier = read_summary(job.folder)
    # Open MPI's session folders race when jobs that start together share a parent.
    with tempfile.TemporaryDirectory() as scratch, job.beside(".log").open("a") as log:
        if slurm is None:
            command = [*(launcher(job.ranks) if job.ranks > 1 else []), find_program()]
            command += ["run", *job.arguments(), "--resume"]
            environment = LOCAL_MPI | os.environ | {"TMPDIR": scratch} | (variables or {})
            environment |= {"OMP_NUM_THREADS": str(job.threads)} if job.threads else {}
        else:
            command, environment = slurm_command(job, slurm), os.environ | {"LANTERN": find_program()}
        start = time.perf_counter()
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        seconds = time.perf_counter() - start
    status = done.returncode
    # sbatch may say 0 of a job that was cancelled. Asking also makes NFS show the folder as it is now.
    if slurm is not None and not job.is_finished():
        status = status or 75
    summary = read_summary(job.folder)
    return Outcome(job, status, seconds, summary if status == 0 or summary != earlier else {})


def execute_all(
    jobs: Sequence[Job], at_once: int | None = None, slurm: str | None = None, quiet: bool = False
) -> list[Outcome]:
    """Runs `at_once` jobs at a time, sharing out the cores and GPUs, and reports each as it ends."""
    at_once = min(at_once or (1 if slurm is None else MOST_QUEUED), len(jobs))
    gpus = visible_gpus() if slurm is None and at_once > 1 else []
    slots: queue.SimpleQueue[int] = queue.SimpleQueue()
    for slot in range(at_once):
        slots.put(slot)

    def in_slot(job: Job) -> Outcome:
        slot, variables = slots.get(), {}
        if at_once > 1 and "OMP_NUM_THREADS" not in os.environ:
            variables["OMP_NUM_THREADS"] = str(max(1, len(os.sched_getaffinity(0)) // (at_once * job.ranks)))
        if gpus:
            first = slot * job.ranks % len(gpus)
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(gpus[first:] + gpus[:first])
        try:
            outcome = execute(job, slurm, variables)
        finally:
            slots.put(slot)
        if not quiet:
            print(f"{job.folder.name}: {outcome.report()}\n", end="", flush=True)
        return outcome

    pool = ThreadPoolExecutor(at_once)
    try:
        return list(pool.map(in_slot, jobs))
    finally:
        pool.shutdown(cancel_futures=True)


def add_job_options(parser: argparse.ArgumentParser, slurm: bool = True) -> None:
    add = parser.add_argument
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="sets a key in every run")
    add("--device", choices=["auto", "cuda", "cpu"], default="auto")
    if slurm:
        add(
            "--slurm", nargs="?", const="", metavar="OPTIONS", help='submit jobs: --slurm="-p gpu -t 1:00:00"'
        )
