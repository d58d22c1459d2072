"""Files of format version 1 must open whole in every later Lantern. Never write them again.

They were made with
    lantern run tests/cli/version_1/case.yaml --device cpu --output out
    cp out/snapshot_00001.h5 out/checkpoint.h5 tests/cli/version_1
and, by release 0.1.0, with
    lantern run tests/cli/version_1/steady.yaml --device cpu --output out --walltime 00:00:00
    cp out/checkpoint.h5 out/identity.json tests/cli/version_1/steady
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

STORED = Path(__file__).parent / "version_1"
SNAPSHOT = STORED / "snapshot_00001.h5"
STATE = ["density", "temperature", "radiation_energy"]
STATE += [f"{vector}_{axis}" for vector in ("velocity", "radiation_flux") for axis in ("r", "z", "theta")]


def assert_same_state(found, stored):
    for name in STATE:
        np.testing.assert_allclose(
            found[name], stored[name], atol=1e-12 * abs(stored[name]).max(), rtol=0, err_msg=name
        )


def test_the_snapshot_is_initial_data(lantern):
    stored = lantern.read(SNAPSHOT)
    assert stored["format_version"] == 1
    case = yaml.safe_load(stored["config"])
    case["initial"] = {name: {"file": str(SNAPSHOT)} for name in STATE}
    first = lantern.run(case).first
    assert_same_state(first, stored)
    assert stored.keys() <= first.keys()


def test_the_checkpoint_resumes(lantern):
    (lantern.folder / "job").mkdir()
    shutil.copy(STORED / "checkpoint.h5", lantern.folder / "job")
    there = [STORED / "case.yaml", "--output", "job", "--resume"]
    restored, stored = lantern.run(*there), lantern.read(SNAPSHOT)
    assert "at step 3" in restored.stdout.partition("Resuming")[2]
    assert restored.last["time"] == stored["time"]
    assert_same_state(restored.last, stored)
    later = lantern.run(*there, "--set", "time.steps=6").summary
    assert later["steps"] == 6
    assert abs(later["energy_error"]) < 1e-12


def test_an_interrupted_steady_solve_resumes_under_the_default_of_its_day(lantern):
    shutil.copytree(STORED / "steady", lantern.folder / "job")
    resumed = lantern.run(STORED / "steady.yaml", "--output", "job", "--resume")
    assert "at step 24" in resumed.stdout.partition("Resuming")[2]
    by_m1 = lantern.run(STORED / "steady.yaml", "--set", "radiation.closure=m1")
    assert resumed.last["radiation_energy"] == pytest.approx(by_m1.last["radiation_energy"], rel=1e-6)
