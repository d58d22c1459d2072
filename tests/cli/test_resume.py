"""Runs that are stopped, killed or starved, and then resumed."""

import contextlib
import json
import os
import random
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from small_cases import assert_same_arrays, contents, coupled, glowing, grid, the_error

ENDLESS = ["--set", "time.steps=1e9"]


class Job:
    """A run in the background, into the folder `job`."""

    def __init__(self, lantern, case_file, *args, ranks=1):
        self.directory = lantern.folder / "job"
        self.ranks = ranks
        command = lantern.command(
            "run", case_file, "--output", self.directory, "--resume", *args, ranks=ranks
        )
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def __enter__(self):
        # The first line comes once the folder is claimed.
        assert self.process.stdout.readline(), self.process.communicate()[1]
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            for pid in [*self.rank_ids(), self.process.pid]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self.process.communicate()

    def rank_ids(self):
        if self.ranks == 1:
            return [self.process.pid]
        children = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(stat.read_text().rpartition(")")[2].split()[1]) == self.process.pid:
                    children.append(int(stat.parent.name))
        return sorted(children)

    def wait_for(self, pattern, newer_than=0):
        def found():
            with contextlib.suppress(FileNotFoundError):
                return any(path.stat().st_mtime > newer_than for path in self.directory.glob(pattern))

        deadline = time.monotonic() + 120
        while not found():
            assert self.process.poll() is None, self.process.communicate()[1]
            assert time.monotonic() < deadline, f"no {pattern} appeared"
            time.sleep(0.0005)

    def end(self, status):
        self.stdout, self.stderr = self.process.communicate(timeout=120)
        assert self.process.returncode == status, self.stdout + self.stderr


def frequent_output(lantern):
    """A coupled case with a snapshot every 20 steps and a checkpoint every few milliseconds."""
    step = lantern.run(coupled(), "--set", "time.steps=1").summary["step_size"]
    case = coupled()
    case["output"] |= {"every": 20.5 * step, "checkpoint_minutes": 1e-4}
    return lantern.write(case)


def assert_resumes_as_if_unbroken(lantern, case_file, ranks=1):
    job = lantern.folder / "job"
    reached = max(lantern.read(path)["step"] for path in job.glob("*t*.h5"))
    end = ["--set", f"time.steps={reached + 30}", "--set", "output.checkpoint_minutes=30"]
    resumed = lantern.run(case_file, *end, "--output", job, "--resume", ranks=ranks)
    unbroken = lantern.run(case_file, *end)
    assert "Resuming" in resumed.stdout
    assert [path.name for path in resumed.snapshots] == [path.name for path in unbroken.snapshots]
    for name in [*(path.name for path in unbroken.snapshots), "checkpoint.h5"]:
        assert_same_arrays(lantern.read(job / name), lantern.read(unbroken.directory / name))
    assert (job / "snapshots.xdmf").read_text() == (unbroken.directory / "snapshots.xdmf").read_text()
    assert not list(job.glob("*.partial"))
    # Sums over the domain depend on the split in their last digits.
    for name, column in unbroken.history.items():
        slack = 1e-12 if name == "energy_error" else 1e-11 * abs(column).max()
        np.testing.assert_allclose(resumed.history[name], column, rtol=0, atol=slack, err_msg=name)
    assert resumed.summary["counters"] == unbroken.summary["counters"]


def test_stopped_on_four_ranks_and_resumed_on_three(lantern):
    case_file = frequent_output(lantern)
    with Job(lantern, case_file, *ENDLESS, "--set", "output.checkpoint_minutes=30", ranks=4) as job:
        job.wait_for("snapshot_00002.h5")
        job.process.send_signal(signal.SIGUSR1)
        job.end(75)
    assert json.loads((job.directory / "summary.json").read_text())["status"] == "interrupted"
    assert_resumes_as_if_unbroken(lantern, case_file, ranks=3)


@pytest.mark.gpu
@pytest.mark.parametrize("first, second", [("cuda", "cpu"), ("cpu", "cuda")])
def test_resumed_on_the_other_device(lantern, first, second):
    begun = lantern.run(coupled(), "--set", "time.steps=5", "--device", first)
    resumed = lantern.run(begun.case_file, "--output", begun.directory, "--resume", "--device", second)
    unbroken = lantern.run(begun.case_file, "--device", first)
    assert (resumed.summary["device"], resumed.summary["steps"]) == (second, 12)
    for name in ("density", "temperature", "radiation_energy"):
        np.testing.assert_allclose(resumed.last[name], unbroken.last[name], rtol=1e-11)


def test_killed_at_twenty_moments(lantern):
    case_file = frequent_output(lantern)
    chance = random.Random(5)
    caught_writing = 0
    for kill in range(20):
        with Job(lantern, case_file, *ENDLESS, ranks=2 if kill % 5 == 4 else 1) as job:
            if kill % 3 == 1:  # so that the run gets on, however slow the disk
                job.wait_for("checkpoint.h5", newer_than=(job.directory / "identity.json").stat().st_mtime)
            if kill % 2 == 1:
                job.wait_for(chance.choice(["checkpoint.h5.*.partial", "snapshot_*.partial"]))
            else:
                time.sleep(chance.uniform(0, 0.05))
        caught_writing += any(job.directory.glob("*.partial"))
        for path in job.directory.glob("*.h5"):
            assert lantern.read(path)
    assert caught_writing >= 3
    assert_resumes_as_if_unbroken(lantern, case_file)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_full_disk_leaves_earlier_files_whole(lantern, ranks):
    case_file = frequent_output(lantern)
    with Job(lantern, case_file, *ENDLESS, ranks=ranks) as job:
        job.wait_for("checkpoint_previous.h5")
        resource.prlimit(job.rank_ids()[-1], resource.RLIMIT_FSIZE, (10_000, 10_000))
        job.end(4)
    assert re.search("cannot write .*: File too large", the_error(job))
    assert json.loads((job.directory / "summary.json").read_text())["status"] == "failed"
    assert not list(job.directory.glob("*.partial"))
    assert_resumes_as_if_unbroken(lantern, case_file)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_the_folder_is_locked_until_a_signal_ends_the_run(lantern, number):
    case_file = lantern.write(glowing())
    with Job(lantern, case_file, *ENDLESS) as job:
        second = lantern.run(case_file, "--output", job.directory, "--overwrite", status=2)
        assert "in use" in the_error(second)
        job.process.send_signal(number)
        job.end(75)
    assert number.name in job.stdout
    assert lantern.read(job.directory / "checkpoint.h5")["step"] > 0


@pytest.mark.sanitize
def test_one_command_serves_every_requeue(lantern):
    """With no time to spare each job still takes a step, and leaves a checkpoint although they are off."""
    case_file = lantern.write(glowing(time={"steps": 3}, output={"checkpoints": False}))
    command = [case_file, "--output", "job", "--resume", "--walltime", "0-00:00:00"]
    results = [lantern.run(*command, status=status) for status in (75, 75, 0)]
    assert_same_arrays(results[-1].last, lantern.run(case_file).last)
    before = contents(results[-1].directory)
    assert "nothing to do" in lantern.run(*command).stdout
    assert contents(results[-1].directory) == before


def test_a_finished_run_goes_on_to_a_later_end(lantern):
    case_file = lantern.write(glowing(time={"end": 3e-10}, output={"every": 1e-10}))
    first = lantern.run(case_file)
    later = lantern.run(case_file, "--output", first.directory, "--resume", "--set", "time.end=5e-10")
    times = [lantern.read(path)["time"] for path in later.snapshots]
    assert times == pytest.approx(np.arange(6) * 1e-10, rel=1e-12, abs=0)
    assert np.all(np.diff(later.history["step"]) == 1)


def test_killed_just_before_the_summary(lantern):
    first = lantern.run(glowing())
    before = contents(first.directory)
    (first.directory / "summary.json").unlink()
    there = [first.case_file, "--output", first.directory, "--resume"]
    assert "already at step 6" in the_error(lantern.run(*there, "--set", "time.steps=3", status=2))
    again = lantern.run(*there)
    assert again.summary["status"] == "finished"
    assert len(again.snapshots) == 2
    assert contents(again.directory)["history.csv"] == before["history.csv"]


def test_a_steady_solve_resumes(lantern):
    case_file = lantern.write(glowing(grid=grid(16, 16, 1), time={"end": "steady"}, output={"rays": 0}))
    there = [case_file, "--output", "job", "--resume"]
    lantern.run(*there, "--walltime", "00:00:00", status=75)
    resumed, unbroken = lantern.run(*there), lantern.run(case_file)
    assert resumed.summary["status"] == "steady"
    assert resumed.summary["radiated_power"] == pytest.approx(unbroken.summary["radiated_power"], rel=1e-7)
    assert len(resumed.snapshots) == 2
    assert "nothing to do" in lantern.run(*there).stdout


@pytest.mark.parametrize("checkpoints", [True, False])
def test_a_changed_case_is_refused_by_name(lantern, checkpoints):
    table = lantern.folder / "profile.csv"
    table.write_text("z,temperature\n0,1000\n2,1500\n")
    first = lantern.run(
        glowing(initial={"temperature": {"file": table.name}}, output={"checkpoints": checkpoints})
    )
    if checkpoints:
        (first.directory / "identity.json").unlink()
    before = contents(first.directory)
    there = [first.case_file, "--output", first.directory, "--resume", "--set", "time.steps=9"]
    for key, value in [("grid.r.cells", 6), ("radiation.closure", "eddington"), ("time.step", 1e-12)]:
        assert key in the_error(lantern.run(*there, "--set", f"{key}={value}", status=2))
    table.write_text("z,temperature\n0,1000\n2,1501\n")
    assert "profile.csv" in the_error(lantern.run(*there, status=2))
    assert contents(first.directory) == before

    table.with_name("moved.csv").write_text("z,temperature\n0,1000\n2,1500\n")
    steps = 9 if checkpoints else 6
    resumed = lantern.run(
        *there, "--set", "initial.temperature.file=moved.csv", "--set", f"time.steps={steps}"
    )
    assert resumed.history["step"].tolist() == list(range(steps + 1))


def test_results_of_an_unknown_case_are_not_resumed_over(lantern):
    (lantern.folder / "job").mkdir()
    (lantern.folder / "job" / "history.csv").write_text("precious")
    lantern.run(glowing(), "--output", "job", "--resume", status=2)
    assert contents(lantern.folder / "job") == {"history.csv": b"precious"}


def test_a_damaged_checkpoint_is_refused(lantern):
    case_file = lantern.write(glowing(grid=grid(3, 4, 2)))
    there = [case_file, "--output", "job", "--resume"]
    for _ in range(2):
        job = lantern.run(*there, "--walltime", "00:00:00", status=75).directory
    whole = (job / "checkpoint.h5").read_bytes()
    chance = random.Random(1)
    damaged = [b"", whole[: len(whole) // 2], whole[:-1]]
    for at in range(8, len(whole), len(whole) // 16):
        damaged.append(whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :])
    for data in damaged:
        (job / "checkpoint.h5").write_bytes(data)
        before = contents(job)
        assert "checkpoint.h5 is damaged" in the_error(lantern.run(*there, status=2))
        assert contents(job) == before

    (job / "checkpoint.h5").unlink()
    resumed = lantern.run(*there)
    assert "checkpoint_previous.h5" in resumed.stdout
    assert_same_arrays(resumed.last, lantern.run(case_file).last)
