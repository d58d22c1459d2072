"""Times real sends and receives between ranks, against the same ranks exchanging nothing."""

import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .cases import PERIODIC, Cells
from .errors import UsageError
from .jobs import LOCAL_MPI, find_program, launcher

DEPTH = 2  # of a halo, in cells


@dataclass(frozen=True)
class HaloTimer:
    """The ranks form a ring along z, on one node, so each has two faces to trade."""

    physics: str
    device: str
    ranks: int = 2
    seconds: float = 1
    threads: int | None = None
    slurm: str | None = None

    def bench(self, cells: Cells, settings: Sequence[str], *options: str) -> dict[str, Any]:
        command = [*launcher(self.ranks), find_program(), "bench", "--json", "--cells", str(cells), *options]
        command += ["--physics", self.physics, "--device", self.device, "--seconds", str(self.seconds)]
        command += [word for setting in (*PERIODIC, *settings) for word in ("--set", setting)]
        environment = (
            LOCAL_MPI | os.environ | ({"OMP_NUM_THREADS": str(self.threads)} if self.threads else {})
        )
        # A batch job's node must see the folder.
        with tempfile.TemporaryDirectory(dir=None if self.slurm is None else ".") as scratch:
            if self.slurm is not None:
                job = [
                    f"--ntasks={self.ranks}",
                    f"--cpus-per-task={self.threads or 1}",
                    *shlex.split(self.slurm),
                ]
                job += ["--nodes=1", f"--output={Path(scratch).name}/log", "--wrap", shlex.join(command)]
                command = ["sbatch", "--wait", *job]
            done = subprocess.run(
                command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
            output = done.stdout + done.stderr + "".join(log.read_text() for log in Path(scratch).iterdir())
        results = [line for line in output.splitlines() if line.startswith("{")]
        if done.returncode != 0 or not results:
            raise UsageError(f"{shlex.join(command)} ended with status {done.returncode}:\n{output}")
        return json.loads(results[0])

    def measure(self, per_rank: Cells, settings: Sequence[str]) -> tuple[dict[str, Any], float]:
        """The result of `lantern bench` with halos, and its rate over that without."""
        whole = per_rank._replace(z=per_rank.z * self.ranks)
        joined = self.bench(whole, [*settings, f"parallel.ranks={{z: {self.ranks}}}"])
        apart = self.bench(per_rank, settings, "--independent")
        return joined, joined["cell_steps_per_second"] / apart["cell_steps_per_second"]
