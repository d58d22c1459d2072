"""Nothing that a run has stored is lost or misreported, whatever one rank sees or the next job asks for."""

import json
import random
import shutil

import h5py
import pytest
from small_cases import assert_same_arrays, contents, glowing, the_error

THERE = ["--output", "job", "--resume"]
ONE_STEP = ["--walltime", "00:00:00"]


def settings(**values):
    return [
        word for key, value in values.items() for word in ("--set", f"{key.replace('_', '.', 1)}={value}")
    ]


def with_stale_rank(lantern, *args, status=0, **view):
    """Runs on two ranks, of which the second has stale_view.cpp's view of the folder."""
    library = lantern.program.with_name("libstale_view.so")
    assert library.exists(), "configure with -DLANTERN_TESTS=ON, or use scripts/test"
    variables = [f"LD_PRELOAD={library}", *(f"STALE_{name.upper()}={value}" for name, value in view.items())]
    run = lantern.command("run", *args)
    return lantern.execute([*lantern.mpirun, "-n", 1, *run, ":", "-n", 1, "env", *variables, *run], status)


@pytest.fixture
def begun(lantern):
    """A case whose folder holds the checkpoints of steps 1 and 2."""
    case_file = lantern.write(glowing(output={"checkpoint_minutes": 0, "every": 1e-10}))
    for _ in range(2):
        lantern.run(case_file, *THERE, *ONE_STEP, status=75)
    return case_file


def assert_ends_right(lantern, case_file):
    unbroken = lantern.run(case_file)
    for name in ("checkpoint.h5", *(path.name for path in unbroken.snapshots)):
        assert_same_arrays(
            lantern.read(lantern.folder / "job" / name), lantern.read(unbroken.directory / name)
        )


def test_a_rank_that_remembers_every_name_harms_nothing(lantern, begun):
    with_stale_rank(lantern, begun, *THERE, names="job/*")
    assert_ends_right(lantern, begun)
    # The checkpoint before the last is whole too.
    for name in ("checkpoint.h5", "summary.json"):
        (lantern.folder / "job" / name).unlink()
    assert "checkpoint_previous.h5" in lantern.run(begun, *THERE).stdout
    assert_ends_right(lantern, begun)


@pytest.mark.parametrize(
    ("names", "file"),
    [
        ("job/checkpoint*.partial", "checkpoint.h5"),
        ("job/snapshot*.partial", "snapshot_00000.h5"),
        ("job/checkpoint.h5", "checkpoint_previous.h5"),
    ],
)
def test_a_rank_that_is_led_to_an_earlier_file_leaves_it_alone(lantern, begun, names, file):
    before = contents(lantern.folder / "job")
    view = {"names": names, "file": f"job/{file}"}
    assert "do not all see the same" in the_error(with_stale_rank(lantern, begun, *THERE, status=4, **view))
    after = contents(lantern.folder / "job")
    assert all(after[name] == before[name] for name in before if name.endswith(".h5"))

    with_stale_rank(lantern, begun, *THERE, opens=2, **view)
    assert_ends_right(lantern, begun)


@pytest.mark.parametrize(("name", "old", "new"), [("a.yaml", "300", "400"), ("profile.csv", "1500", "1501")])
def test_ranks_that_read_different_inputs_are_refused(lantern, name, old, new):
    one, two = lantern.folder / "one", lantern.folder / "two"
    one.mkdir()
    lantern.write(glowing(initial={"temperature": {"file": "profile.csv"}})).replace(one / "a.yaml")
    (one / "profile.csv").write_text("z,temperature\n0,1000\n2,1500\n")
    shutil.copytree(one, two)
    (two / name).write_text((one / name).read_text().replace(old, new))
    run = lantern.command("run", "a.yaml", "--output", lantern.folder / "job")
    command = [*lantern.mpirun, "-n", 1, "--wdir", one, *run, ":", "-n", 1, "--wdir", two, *run]
    assert f"the same {name}" in the_error(lantern.execute(command, status=2))


@pytest.mark.parametrize("change", [{"time_steps": 9}, {"time_steps": 3}, {"output_rays": 8}])
def test_a_finished_run_without_a_checkpoint_is_left_alone(lantern, change):
    first = lantern.run(glowing(output={"checkpoints": False}), *THERE)
    before = contents(first.directory)
    assert "no checkpoint" in the_error(lantern.run(first.case_file, *THERE, *settings(**change), status=2))
    assert contents(first.directory) == before


def test_a_finished_run_refuses_what_lies_in_its_past(lantern):
    first = lantern.run(glowing(), *THERE)
    before = contents(first.directory)
    for key, value in [("time.steps", 3), ("output.every", 1e-10)]:
        assert key in the_error(lantern.run(first.case_file, *THERE, "--set", f"{key}={value}", status=2))
    lantern.run(first.case_file, *THERE, "--dry-run", "--set", "time.steps=9", status=75)
    assert contents(first.directory) == before


@pytest.mark.parametrize("time", [{"steps": 6}, {"end": "steady"}])
def test_radiometers_and_rays_are_computed_again(lantern, time):
    gauge = {"name": "eye", "r": 0.5, "z": 0.2, "facing": [0, 1, 0]}
    readings = []
    for change, rays in [({}, 16), ({"z": 1.8}, 16), ({"z": 1.8, "facing": [0, -1, 0]}, 16), ({}, 64)]:
        case = glowing(time=time, output={"radiometers": [gauge | change], "rays": rays})
        resumed, fresh = lantern.run(case, *THERE), lantern.run(case)
        readings.append(resumed.summary["radiometers"]["eye"])
        assert readings[-1] == pytest.approx(fresh.summary["radiometers"]["eye"], rel=1e-7)
        flux = "walls/r_max/traced_flux"
        assert resumed.last[flux] == pytest.approx(fresh.last[flux], rel=1e-7)
        assert len(resumed.snapshots) == 2
    kept = sorted(resumed.directory.glob("superseded/*/summary.json"))
    assert [json.loads(path.read_text())["radiometers"]["eye"] for path in kept] == readings[:-1]


def test_two_keys_that_trade_files_are_a_changed_case(lantern):
    runs = (lantern.run(glowing(initial={"temperature": value})) for value in (1, 2))
    a, b = ({"file": str(run.snapshots[0]), "name": "temperature"} for run in runs)
    lantern.run(glowing(radiation={"absorption": a, "scattering": b, "source": a}), *THERE)
    traded = glowing(radiation={"absorption": a, "scattering": b, "source": b})
    assert "radiation.source" in the_error(lantern.run(traded, *THERE, status=2))


def test_a_history_with_fewer_columns_keeps_them(lantern, begun):
    path = lantern.folder / "job/history.csv"
    rows = [line.split(",") for line in path.read_text().splitlines()]
    path.write_text("".join(",".join(row[:2] + row[3:-1]) + "\n" for row in rows))
    resumed, unbroken = lantern.run(begun, *THERE).history, lantern.run(begun).history
    assert list(resumed) == rows[0][:2] + rows[0][3:-1]
    for name, column in resumed.items():  # the energy books are summed in another order after a resume
        assert column == pytest.approx(unbroken[name], rel=0, abs=1e-15 if name == "energy_error" else 0)


def test_a_history_with_unknown_columns_is_set_aside(lantern, begun):
    path = lantern.folder / "job/history.csv"
    other = path.read_text().replace("mass", "weight")
    path.write_text(other)
    assert lantern.run(begun, *THERE).history["step"][0] == 3
    assert (lantern.folder / "job/superseded/1/history.csv").read_text() == other


def results_in(folder):
    """Every snapshot, history row and finished summary at any depth, by what it says."""
    found = set()
    for path in folder.rglob("snapshot_*.h5"):
        with h5py.File(path) as file:
            found.add((file.attrs["time"], file["radiation_energy"][()].tobytes()))
    for path in folder.rglob("history.csv"):
        found |= set(path.read_text().splitlines())
    return found | {
        text for path in folder.rglob("summary.json") if '"finished"' in (text := path.read_text())
    }


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.large) for n in range(2, 12))])
def test_any_series_of_jobs_keeps_all_results_and_reports_the_last(lantern, seed):
    chance, job = random.Random(seed), lantern.folder / "job"
    case_file = lantern.write(glowing(grid={"r": {"max": 1, "cells": 3}, "z": {"max": 2, "cells": 4}}))
    choices = {
        "output_every": [5e-10, 7e-10, "null"],
        "output_checkpoints": ["true", "true", "false"],
        "output_checkpoint_minutes": [0, 30],
        "output_rays": [0, 8],
    }
    asked = {key: values[0] for key, values in choices.items()} | {"time_steps": 5}
    finishes = 0
    for _ in range(25):
        if chance.random() < 0.5:
            key = chance.choice(list(choices))
            asked[key] = chance.choice(choices[key])
        asked["time_steps"] = max(2, asked["time_steps"] + chance.choice([0, 0, 0, 3, -1]))
        # What a job that was killed had not written yet.
        lost = [[], [], ["summary.json"], ["summary.json", "checkpoint.h5"]]
        for name in chance.choice([*lost, [*lost[-1], "checkpoint_previous.h5"]]):
            (job / name).unlink(missing_ok=True)

        results, files = results_in(job), contents(job)
        done = lantern.run(case_file, *THERE, *settings(**asked), *chance.choice([[], ONE_STEP]), status=None)
        assert done.returncode in (0, 2, 75), done.stderr
        assert results <= results_in(job)
        assert done.returncode != 2 or contents(job) == files
        if done.returncode == 0:
            finishes += 1
            assert done.summary["steps"] == done.last["step"] == asked["time_steps"]
            assert done.history["step"].tolist() == list(range(asked["time_steps"] + 1))
            assert done.history["radiated_power"][-1] == done.summary["radiated_power"]
            assert ("walls/r_max/traced_flux" in done.last) == (asked["output_rays"] > 0)
            times = [lantern.read(path)["time"] for path in done.snapshots]
            assert times == sorted(set(times))
    assert finishes >= 3
