"""One binary serves CPUs of any age: under an emulator, an instruction that the CPU lacks ends the run."""

import platform
import shutil

import numpy as np
import pytest

QEMU = shutil.which("qemu-x86_64")
pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not QEMU, reason="needs qemu-x86_64, from the package qemu-user"
)

WALL = {"type": "wall", "temperature": 900}
FURNACE = {
    "grid": {
        "r": {"min": 0, "max": 1, "cells": 6},
        "z": {"min": 0, "max": 1, "cells": 9},
        "theta": {"cells": 12},
    },
    "boundaries": {"r_max": WALL, "z_min": WALL, "z_max": WALL},
    "radiation": {"absorption": 2},
    "initial": {"temperature": "1200 + 200*x*z"},
    "time": {"end": "steady"},
    "output": {"rays": 16},
}
FLOW = FURNACE | {
    "gas": {"evolve": "flow"},
    "initial": FURNACE["initial"] | {"density": 1, "velocity_theta": "50*r"},
    "time": {"steps": 2, "max_substeps": 2},
    "output": {},
}


@pytest.mark.parametrize(
    ("model", "case", "targets"),
    [("Nehalem", FURNACE, ["scalar"]), ("Nehalem", FLOW, ["scalar"]), ("Haswell", FLOW, ["avx2", "scalar"])],
    ids=["steady without AVX", "flow without AVX", "flow without AVX-512"],
)
def test_an_older_cpu_gives_the_same_answer(lantern, model, case, targets):
    results = lantern.folder / "emulated"
    command = lantern.command("run", lantern.write(case), "--device", "cpu", "--output", results)
    done = lantern.execute([QEMU, "-cpu", model, *command])
    assert any(f"CPU, {target}," in done.stdout for target in targets)
    emulated = lantern.read(max(results.glob("snapshot_*.h5")))
    native = lantern.run(case, "--device", "cpu").last
    np.testing.assert_allclose(emulated["radiation_energy"], native["radiation_energy"], rtol=1e-6)
