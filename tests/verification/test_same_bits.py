"""One answer on any split, thread count and device."""

import re
import shutil

import numpy as np
import pytest

from lantern_verification.cases import OPEN, PERIODIC, cylinder, fixed, merged, span, wall
from lantern_verification.coupled import swirling_case
from lantern_verification.gas import FLOW

SPOT = "exp(-6*((x - 0.2)^2 + (y - 0.1)^2 + (z - 0.4)^2))"


def vessel(**sides):
    """Prime counts, stretched, through the axis."""
    return cylinder(span(19, stretch=0.7), span(23, stretch=1.4), 29, **sides)


def radiation():
    window = fixed({"temperature": 900, "radiation_flux_z": "2e4*(1 + 0.3*x + 1e8*t)"}) | {"where": "r < 0.5"}
    return merged(
        vessel(r_max=wall("700 + 100*y", 0.6), z_min=[window, wall(800)], z_max=OPEN | {"temperature": 700}),
        radiation={"absorption": f"0.5 + 30*{SPOT}", "scattering": "2*z", "source": f"1e4*{SPOT}"},
        initial={"temperature": f"800 + 400*{SPOT}"},
        time={"steps": 12},
    )


def gas():
    return merged(
        vessel(z_min=PERIODIC, z_max=PERIODIC),
        gas=FLOW | {"gravity": {"r": "-1e4*r"}, "heating": f"1e7*{SPOT}"},
        initial={
            "density": "1 + 0.2*x",
            "pressure": f"1e5*(1 + {SPOT})",
            "velocity_z": 90,
            "velocity_theta": "99*r",
        },
        time={"steps": 12},
    )


def coupled():
    return merged(swirling_case(vessel(z_max=OPEN)), time={"steps": 4, "max_substeps": 3})


def wsgg():
    return merged(
        vessel(r_max=wall(600, 0.7)),
        gas={"evolve": "temperature"},
        radiation={"absorption": {"model": "wsgg", "pressure": 1e5, "h2o": "0.15 + 0.05*x", "co2": 0.1}},
        initial={"temperature": f"1000 + 600*{SPOT}", "density": 1e-6},
        time={"steps": 4},
    )


def with_scheme(scheme):
    return lambda: merged(radiation(), time={"scheme": scheme, "steps": 6})


CASES = {
    "radiation": radiation,
    "gas": gas,
    "coupled": coupled,
    "wsgg": wsgg,
    "ars443": with_scheme("ars443"),
}
MAIN = ["radiation", "gas", "coupled"]


def fields(result):
    return {name: values for name, values in result.last.items() if np.ndim(values) > 1}


def assert_same_bits(result, reference):
    expected = fields(reference)
    assert not np.array_equal(reference.first["temperature"], expected["temperature"]) or not np.array_equal(
        reference.first["radiation_energy"], expected["radiation_energy"]
    )
    assert result.last["time"] == reference.last["time"]
    assert fields(result).keys() == expected.keys()
    assert [name for name in expected if result.last[name].tobytes() != expected[name].tobytes()] == []
    assert result.summary["counters"] == reference.summary["counters"]


@pytest.fixture(scope="module")
def alone(module_lantern):
    """The run of a case on one rank."""
    done = {}

    def run(name):
        if name not in done:
            done[name] = module_lantern.run(CASES[name]())
        return done[name]

    return run


SPLITS = [(2, 1, 1), (1, 3, 1), (1, 1, 3), (1, 1, 4), (2, 2, 1), (3, 1, 2)]


@pytest.mark.parametrize(
    ("name", "split"),
    [*((name, split) for name in MAIN for split in SPLITS), ("wsgg", (2, 1, 2)), ("ars443", (1, 2, 2))],
    ids=str,
)
def test_any_split_gives_the_same_bits(lantern, alone, name, split):
    case = merged(CASES[name](), parallel={"ranks": dict(zip(("r", "z", "theta"), split, strict=True))})
    assert_same_bits(lantern.run(case, ranks=int(np.prod(split))), alone(name))


@pytest.mark.parametrize("name", MAIN)
@pytest.mark.parametrize("threads", [2, 5])
def test_any_thread_count_gives_the_same_bits(lantern, alone, name, threads):
    assert_same_bits(lantern.run(CASES[name](), env={"OMP_NUM_THREADS": threads}), alone(name))


@pytest.mark.parametrize("name", MAIN)
def test_waiting_after_each_launch_gives_the_same_bits(lantern, alone, name):
    assert_same_bits(lantern.run(merged(CASES[name](), parallel={"synchronous": True}), ranks=2), alone(name))


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [2, 4, 8])
@pytest.mark.parametrize("aware", [False, "auto"])
def test_both_message_paths_give_the_same_bits(lantern, ranks, aware):
    shared = lantern.run(
        merged(coupled(), parallel={"gpu_aware_mpi": aware}), "--device", "cuda", ranks=ranks
    )
    assert_same_bits(shared, lantern.run(coupled(), "--device", "cuda"))


@pytest.mark.gpu
@pytest.mark.parametrize("aware", ["false", "auto"])
def test_both_message_paths_give_the_same_bits_in_several_pieces(lantern, aware):
    """Each face of 192 x 192 cells is over 2 MiB."""
    case = lantern.folder / "large.yaml"
    case.write_text(lantern("bench", "--physics", "coupled", "--cells", "192x24x192", "--print-case").stdout)

    def checksum(ranks):
        settings = (
            "time.steps=6",
            "output.checkpoints=true",
            f"parallel={{gpu_aware_mpi: {aware}, ranks: {{z: {ranks}}}}}",
        )
        result = lantern.run(
            case, *(word for setting in settings for word in ("--set", setting)), ranks=ranks
        )
        return lantern.read(result.directory / "checkpoint.h5")["checksum"]

    assert checksum(3) == checksum(1)


def assert_agree(result, reference):
    found, expected = fields(result), fields(reference)
    errors = {key: np.abs(found[key] - own).max() / (np.abs(own).max() or 1) for key, own in expected.items()}
    assert {key: error for key, error in errors.items() if not error <= 1e-11} == {}


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_gpu_agrees_with_cpu(lantern, name):
    assert_agree(*(lantern.run(CASES[name](), "--device", device) for device in ("cuda", "cpu")))


@pytest.mark.parametrize("name", CASES)
def test_simd_lanes_agree_with_plain_arithmetic(lantern, name):
    """Their quotients, like a GPU's, give NaN where IEEE's give infinity."""
    assert_agree(
        *(lantern.run(CASES[name](), "--device", "cpu", env=env) for env in ({}, {"LANTERN_SIMD": "scalar"}))
    )


@pytest.mark.gpu
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "initcheck"])
@pytest.mark.parametrize("name", ["gas", "coupled", "wsgg", "steady"])
def test_compute_sanitizer_is_clean(lantern, tool, name):
    sanitizer = shutil.which("compute-sanitizer") or shutil.which(
        "compute-sanitizer", path="/usr/local/cuda/bin"
    )
    assert sanitizer, "compute-sanitizer comes with the CUDA toolkit"
    case = CASES.get(name, radiation)() | {"time": {"steps": 2}}
    if name == "steady":
        case = merged(
            case, boundaries={"z_min": wall(800)}, solver={"steady_tolerance": 0.1}, output={"rays": 16}
        )
        case["time"] = {"end": "steady"}
    case = merged(case, grid={"r": span(7), "z": span(9), "theta": {"cells": 13}})
    command = lantern.command("run", lantern.write(case), "--device", "cuda")
    done = lantern.execute([sanitizer, "--tool", tool, "--error-exitcode", 9, *command])
    assert re.search(r"SUMMARY: 0 (errors|hazards)", done.stdout), done.stdout
