"""Runs the real program for the tests, and reads what it writes."""

import csv
import itertools
import json
import os
import shlex
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml

from lantern_tools.jobs import LOCAL_MPI

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("LANTERN", ROOT / "build" / "lantern")).resolve()
HANG_SECONDS = 600

# More ranks than cores, and no search for networks.
ENVIRONMENT = LOCAL_MPI | {
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "HWLOC_COMPONENTS": "-gl,-opencl",
    "OMP_NUM_THREADS": "1",
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_NUM_THREADS": "1",
}


def pytest_addoption(parser):
    parser.addoption("--large", action="store_true", help="also run the tests marked `large`")
    parser.addoption(
        "--device",
        choices=["cuda", "cpu"],
        default=os.environ.get("LANTERN_TEST_DEVICE"),
        help="device for every run that names none (or set LANTERN_TEST_DEVICE)",
    )
    parser.addoption(
        "--mpirun",
        default=os.environ.get("LANTERN_MPIRUN", "mpirun"),
        help="launcher, with its options (or set LANTERN_MPIRUN)",
    )


def pytest_collection_modifyitems(config, items):
    reasons = {}
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") == ""
    if hidden or not (Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()):
        reasons["gpu"] = "there is no GPU"
    if not config.getoption("--large"):
        reasons["large"] = "runs only with --large"
    for item, (marker, reason) in itertools.product(items, reasons.items()):
        if item.get_closest_marker(marker):
            item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(scope="session", autouse=True)
def environment(pytestconfig):
    # Open MPI's session folders race when several jobs share a parent, so each worker has its own.
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, os.environ.get(name, value))
        patch.setenv("TMPDIR", scratch)
        patch.setenv("LANTERN", str(PROGRAM))
        patch.setenv("LANTERN_MPIRUN", pytestconfig.getoption("--mpirun"))
        yield


def execute(command, status=0, env=None, cwd=None):
    """Runs any command to its end and checks its exit status, unless `status` is None."""
    command = [str(word) for word in command]
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=HANG_SECONDS)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert status in (None, process.returncode), (
        f"{shlex.join(command)} gave status {process.returncode}, not {status}\n{stdout}{stderr}"
    )
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def read_hdf5(path):
    """The root's attributes and every dataset, by path."""
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        datasets = {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}
        return dict(file.attrs) | datasets


@dataclass
class Result:
    directory: Path
    case_file: Path
    returncode: int
    stdout: str
    stderr: str

    @cached_property
    def summary(self):
        return json.loads((self.directory / "summary.json").read_text())

    @cached_property
    def history(self):
        with open(self.directory / "history.csv", newline="") as file:
            names, *rows = csv.reader(file)
        table = np.array([[float(cell or "nan") for cell in row] for row in rows])
        return dict(zip(names, table.reshape(-1, len(names)).T, strict=True))

    @property
    def snapshots(self):
        return sorted(self.directory.glob("snapshot_[0-9]*.h5"))

    @cached_property
    def first(self):
        return read_hdf5(self.snapshots[0])

    @cached_property
    def last(self):
        return read_hdf5(self.snapshots[-1])


class Lantern:
    """The program, run in a folder of its own."""

    root = ROOT
    program = PROGRAM
    fake_gpus = PROGRAM.with_name("lantern_fake_gpus")  # see cli/fake_gpus.cpp
    read = staticmethod(read_hdf5)

    def __init__(self, folder, config):
        self.folder = folder
        self.device = config.getoption("--device")
        self.mpirun = shlex.split(config.getoption("--mpirun"))
        self.numbers = itertools.count()

    def launcher(self, ranks):
        return [*self.mpirun, "-n", str(ranks)] if ranks > 1 else []

    def command(self, *args, ranks=1):
        words = [str(word) for word in args]
        solves = words[:1] in (["run"], ["bench"])
        if self.device and solves and not any(word.startswith("--device") for word in words):
            words += ["--device", self.device]
        return [*self.launcher(ranks), str(self.program), *words]

    def execute(self, command, status=0, env=None, cwd=None):
        return execute(command, status, env, cwd or self.folder)

    def __call__(self, *args, ranks=1, status=0, env=None, cwd=None):
        return self.execute(self.command(*args, ranks=ranks), status, env, cwd)

    def write(self, case):
        """Saves a dict as a new case file in the folder; NumPy values become plain ones."""
        path = self.folder / f"case{next(self.numbers)}.yaml"
        plain = json.loads(json.dumps(case, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)))
        path.write_text(yaml.safe_dump(plain, sort_keys=False))
        return path

    def run(self, case, *args, ranks=1, status=0, env=None):
        """Runs a dict or a case file, into a new folder unless `args` has --output."""
        case_file = self.write(case) if isinstance(case, dict) else self.folder / case
        if "--output" not in args:
            args = (*args, "--output", f"run{next(self.numbers)}")
        directory = self.folder / args[args.index("--output") + 1]
        done = self("run", case_file, *args, ranks=ranks, status=status, env=env)
        return Result(directory, case_file, done.returncode, done.stdout, done.stderr)


@pytest.fixture
def lantern(tmp_path, pytestconfig):
    return Lantern(tmp_path, pytestconfig)


@pytest.fixture(scope="module")
def module_lantern(tmp_path_factory, pytestconfig):
    """For a run that several tests of one file share."""
    return Lantern(tmp_path_factory.mktemp("shared"), pytestconfig)
