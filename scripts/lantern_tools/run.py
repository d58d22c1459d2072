"""Builds Lantern, runs a case under mpirun into a new folder, and draws the result."""

import argparse
import contextlib
import os
import shlex
import subprocess
from pathlib import Path

import yaml

from . import plot
from .errors import count
from .jobs import LOCAL_MPI, ROOT, Job, add_job_options, find_program, launcher, unused_folder, visible_gpus


def usual_folder(case: Path, settings: list[str]) -> Path:
    """Where `lantern run` would write."""
    folder = Path("results") / case.stem
    with contextlib.suppress(OSError, yaml.YAMLError, LookupError, TypeError):  # the program reports these
        folder = Path(yaml.load(case.read_bytes(), yaml.BaseLoader)["output"]["directory"])
    return Path(dict(setting.partition("=")[::2] for setting in settings).get("output.directory", folder))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    add = parser.add_argument
    add("case", nargs="?", type=Path, default=ROOT / "configs/flame_d.yaml", help="default: Sandia flame D")
    add("--ranks", type=count, help="default: one for each GPU, or one whose threads take every core")
    add("--output", type=Path, help="default: results/<case name>, numbered if that exists")
    add_job_options(parser, slurm=False)
    add("--walltime", metavar="[D-]HH:MM:SS", help="stops with a checkpoint ahead of this")
    for flag in ("--resume", "--overwrite"):
        add(flag, dest="flags", action="append_const", const=flag, default=[], help="as in `lantern run`")
    options = parser.parse_args(arguments)

    usual = usual_folder(options.case, options.set)
    folder = options.output or (usual if options.flags else unused_folder(usual))
    ranks = options.ranks or (options.device != "cpu" and len(visible_gpus())) or 1
    job = Job(options.case, folder, options.set, ranks, device=options.device)
    command = [*launcher(ranks), find_program(), "run", *job.arguments(), *options.flags]
    command += ["--walltime", options.walltime] if options.walltime else []
    print(shlex.join(command), flush=True)
    status = subprocess.run(command, env=LOCAL_MPI | os.environ, stdin=subprocess.DEVNULL).returncode
    if status == 75:
        print("To carry on, run this again with " + shlex.join(["--resume", "--output", str(folder)]))
    if status == 0 and any(folder.glob("snapshot_*.h5")):
        return plot.main(["overview", str(folder)])
    return status
