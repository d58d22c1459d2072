"""Sweeps, scaling studies and the benchmark."""

import csv
import json
from dataclasses import replace

import pytest
from small_cases import glowing, grid, walls

from lantern_tools import benchmark
from lantern_tools.cases import Cells, cube, grown
from lantern_tools.projection import Line, Model
from lantern_tools.sweep import folder_name, split_values

BOX = {  # light that is fed at a known rate, and kept
    "constants": {"power": 1},
    "grid": grid(4, 4, 1),
    "radiation": {"absorption": 0, "source": "power"},
    "initial": {"temperature": 300, "radiation_energy": 1e-9},
    "boundaries": walls(type="reflect"),
    "time": {"end": 1e-9},
}


def tool(lantern, name, *args, status=0):
    return lantern.execute(
        [lantern.root / "scripts" / name, *args, "--device", lantern.device or "auto"], status
    )


def table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_sweep_runs_each_combination_once(lantern):
    sweep = "sweep", lantern.write(BOX), "--output", "a sweep", "--jobs", 2, "--vary", "time.end=1e-9,2e-9"
    tool(lantern, *sweep, "--vary", "constants.power=1")
    again = tool(lantern, *sweep, "--vary", "constants.power=1,max(2,6)/2")
    assert again.stdout.count("done already") == 2

    rows = table(lantern.folder / "a sweep/sweep.csv")
    assert [row["constants.power"] for row in rows] == ["1", "max(2,6)/2"] * 2
    for row, added in zip(rows, (1, 3, 2, 6), strict=True):
        assert (row["status"], float(row["time"])) == ("finished", float(row["time.end"]))
        last = lantern.read(lantern.folder / "a sweep" / row["folder"] / "snapshot_00001.h5")
        assert last["radiation_energy"] / 1e-9 == pytest.approx(1 + added)


def test_sweep_never_reports_results_of_an_input_that_has_changed(lantern):
    source = lantern.folder / "source.csv"
    case = lantern.write(BOX | {"radiation": {"absorption": 0, "source": {"file": "source.csv"}}})
    sweep = "sweep", case, "--output", "out", "--vary", "time.cfl=-1,0.5"
    for value, statuses in ((1, ["refused", "finished"]), (20, ["refused", "refused"])):
        source.write_text(f"z,source\n0,{value}\n2,{value}\n")
        assert "time.cfl" in tool(lantern, *sweep, status=2).stdout
        rows = table(lantern.folder / "out/sweep.csv")
        assert [row["status"] for row in rows] == statuses
    assert "radiated_power" not in rows[1]


def test_sweep_reports_only_what_the_case_now_asks_for(lantern):
    def sweep(z, *args, status=0):
        gauge = {"name": "eye", "r": 0.5, "z": z, "facing": [0, 1, 0]}
        case = glowing(output={"radiometers": [gauge], "rays": 16})
        lantern.write(case).replace(lantern.folder / "a.yaml")
        tool(lantern, "sweep", "a.yaml", "--output", "out", "--vary", "time.cfl=0.5", *args, status=status)
        return table(lantern.folder / "out/sweep.csv")[0]

    low, high = (float(sweep(z)["radiometers.eye"]) for z in (0.2, 1.8))
    fresh = lantern.run("a.yaml", "--set", "time.cfl=0.5")
    assert high == fresh.summary["radiometers"]["eye"] != low
    # Someone takes the run further by hand.
    lantern.run(
        "a.yaml", "--set", "time.cfl=0.5", "--set", "time.steps=9", "--output", "out/time.cfl=0.5", "--resume"
    )
    assert sweep(1.8, status=2).keys() == {"time.cfl", "folder", "exit_status", "status"}


def test_a_job_that_never_starts_does_not_report_the_last_ones_results(lantern):
    sweep = lantern.root / "scripts/sweep", lantern.write(BOX), "--output", "out", "--vary", "time.cfl=0.5"
    lantern.execute(sweep)
    lantern.execute([*sweep, "--set", "time.end=2e-9", "--ranks", 2], 1, env={"LANTERN_MPIRUN": "false"})
    (row,) = table(lantern.folder / "out/sweep.csv")
    assert row["status"] == "failed" and "time" not in row


def test_sweep_values_and_folder_names():
    assert split_values("1, f(2,3),{a: 1, b: [2,3]},'x,y',1") == ["1", "f(2,3)", "{a: 1, b: [2,3]}", "'x,y'"]
    names = [folder_name([f"k={value}"]) for value in ("1/2", "1*2", "1_2", "../x", "9" * 300, "9" * 301)]
    assert len(set(names)) == len(names)
    assert all("/" not in name and len(name) < 200 for name in names)


def test_weak_series(lantern):
    series = (
        "--ranks",
        1,
        2,
        "--cells",
        "6x8x4",
        "--steps",
        3,
        "--independent",
        "--share-gpus",
        "--output",
        "out",
    )
    tool(lantern, "scaling", "weak", *series)
    one, two = table(lantern.folder / "out/scaling.csv")
    assert (one["cells"], two["cells"], two["ranks"]) == ("6x8x4", "6x16x4", "2")
    assert float(two["efficiency"]) == pytest.approx(float(two["rate"]) / float(one["rate"]) / 2)
    copies = [json.loads(path.read_text()) for path in lantern.folder.glob("out/*independent*/summary.json")]
    assert [(copy["ranks"], copy["cells"]) for copy in copies] == [(1, 6 * 8 * 4)] * 2
    assert (lantern.folder / "out/scaling.png").exists()


def test_strong_series_keeps_the_runs_that_fit(lantern):
    series = lantern.write(BOX), "--ranks", 1, 2, 3, "--steps", 2, "--share-gpus", "--output", "out"
    tool(lantern, "scaling", "strong", *series, status=2)
    rows = table(lantern.folder / "out/scaling.csv")
    assert [(row["ranks"], row["cells"]) for row in rows] == [("1", "4x4x1"), ("2", "4x4x1")]


def test_a_series_refuses_ranks_that_share_a_card_unasked(lantern):
    series = lantern.root / "scripts/scaling", "strong", lantern.write(BOX), "--ranks", 1, 2, "--steps", 2

    def ranks(cards, *options, status=0):
        env = {"LANTERN": lantern.fake_gpus, "CUDA_VISIBLE_DEVICES": cards}
        done = lantern.execute([*series, "--output", cards, *options], status, env)
        assert ("--share-gpus" in done.stderr) == (status == 2)
        return [row["ranks"] for row in table(lantern.folder / cards / "scaling.csv")]

    assert ranks("0", status=2) == ["1"]
    assert ranks("0", "--share-gpus") == ranks("0,1") == ["1", "2"]
    other = [*series, "--output", "0", "--set", "parallel.synchronous=true"]
    assert "other --set" in lantern.execute(other, 2).stderr


def test_weak_grids_grow_only_along_axes_that_have_cells():
    assert grown(cube(8), 12) == (24, 32, 8)
    assert grown(Cells(8, 1, 1), 4) == (32, 1, 1)
    assert grown(Cells(1, 8, 1), 4) == (1, 32, 1)


def test_cost_model_against_a_worked_example():
    line = Line.fit([10, 100, 1000], [7, 25, 205])
    assert (line.fixed, line.per_cell) == pytest.approx((5, 0.2))
    assert Line.fit([10, 100], [1, 20]).fixed == Line.fit([10, 100], [2, 1]).per_cell == 0
    # 16 ranks of 10 x 10 x 1 cells: 80 halo cells of 60 B, 36 interior cells, and a sum of 4 levels.
    model = Model("gas", kernels=Line(5, 1), messages=Line(3, 0.5), latency=2, bandwidth=480)
    rest, network = 105 + 43 + 16, 2 * 2 + 10
    assert model.step(Cells(40, 40, 1), 16) == pytest.approx((rest, rest + network))
    assert replace(model, bandwidth=48).step(Cells(40, 40, 1), 16) == pytest.approx(
        (rest + 104 - 36, rest + 104)
    )


def test_projection_says_what_it_is(lantern):
    done = tool(lantern, "scaling", "project", "--cells", 16, "--steps", 3, "--output", "out")
    assert "not a measurement" in done.stdout
    rows = table(lantern.folder / "out/projection.csv")
    assert {row["kind"] for row in rows} == {"projected weak", "projected strong"}
    assert rows[-1]["ranks"] == "1024"
    assert all(0 < float(row["efficiency_unhidden"]) <= float(row["efficiency"]) <= 1 for row in rows)


def test_benchmark_runs_every_feature_and_leaves_only_its_table(lantern):
    tool(lantern, "benchmark", "--size", 8, "--seconds", 0, "--csv", "times.csv")
    rows = table(lantern.folder / "times.csv")
    assert [row["feature"] for row in rows] == [feature.name for feature in benchmark.FEATURES]
    for row in rows:
        if row["feature"].startswith("halos"):
            assert row["cells"] == "8x16x8" and float(row["vs_plain"]) > 0
            continue
        assert float(row["vs_plain"]) == pytest.approx(float(row["rate"]) / float(rows[0]["rate"]), abs=1e-3)
    assert [path.name for path in lantern.folder.iterdir()] == ["times.csv"]
