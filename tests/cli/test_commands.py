"""The command line: usage, refusals, `check`, `bench`, and the output folder."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_cases import contents, glowing, grid, the_error

CASE = """\
grid:
  r: {min: 0, max: 1, cells: 4}
  z: {min: 0, max: 2, cells: 5}
radiation:
  absorption: 1
initial:
  temperature: 1000
boundaries: {r_max: {type: open}, z_min: {type: open}, z_max: {type: open}}
time:
  end: 1e-8
"""


def test_help_version_and_keys(lantern):
    assert all(command in lantern("--help").stdout for command in ("run", "check", "bench", "keys"))
    assert re.fullmatch(r"lantern \d+\.\d+\.\d+\n", lantern("--version").stdout)
    assert "checkpoint_minutes" in lantern("keys").stdout


@pytest.mark.parametrize(
    "args, words",
    [
        ([], "command"),
        (["run"], "case"),
        (["run", "absent.yaml"], "absent.yaml"),
        (["run", "a.yaml", "--resume", "--overwrite"], "--overwrite"),
        (["run", "a.yaml", "--walltime", "12:00"], "HH:MM:SS"),
        (["run", "a.yaml", "--device", "gpu"], "cuda"),
        (["bench", "--cells", "8x8"], "NRxNZxNTHETA"),
        (["check", "a.yaml", "--ranks", "0"], "--ranks"),
    ],
)
def test_bad_usage(lantern, args, words):
    assert words in the_error(lantern(*args, status=2))
    assert not list(lantern.folder.iterdir())


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize(
    "old, new, words",
    [
        ("absorption: 1", "absorbtion: 1", ["a.yaml:5", "radiation.absorbtion", "'absorption'"]),
        ("absorption: 1", 'absorption: "1 - z"', ["a.yaml:5", "radiation.absorption"]),
        ("1000", '"1000*sqrt(1 - z)"', ["a.yaml:7", "initial.temperature"]),
        ("1000", "{file: absent.csv}", ["a.yaml:7", "initial.temperature", "absent.csv"]),
        ("1e-8", "1e5", ["a.yaml:10", "time.end", "steps", "end: steady"]),
        ("cells: 5}", "cells: 1e6}\n  theta: {cells: 1e5}", ["a.yaml:3", "grid.z.cells", "memory", "fewer"]),
    ],
    ids=["misspelt", "negative", "nan", "missing", "endless", "huge"],
)
def test_bad_case_is_refused_before_anything_is_written(lantern, command, old, new, words):
    (lantern.folder / "a.yaml").write_text(CASE.replace(old, new))
    message = the_error(lantern(command, "a.yaml", status=2))
    assert all(word in message for word in words), message
    assert [path.name for path in lantern.folder.iterdir()] == ["a.yaml"]


@pytest.mark.parametrize("count", [48, pytest.param(1000, marks=pytest.mark.large)])
def test_commands_start_side_by_side(lantern, count):
    (lantern.folder / "a.yaml").write_text(CASE)
    with ThreadPoolExecutor(8) as pool:
        done = list(pool.map(lambda _: lantern("check", "a.yaml"), range(count)))
    assert all("is valid" in one.stdout and not one.stderr for one in done)


def test_a_lone_process_needs_no_shared_folder(lantern):
    (lantern.folder / "a.yaml").write_text(CASE)
    if "Open MPI) 4" not in lantern.execute([*lantern.mpirun, "--version"], None).stdout:
        pytest.skip("only Open MPI 4 shares one")
    assert "is valid" in lantern("check", "a.yaml", env={"TMPDIR": lantern.folder / "a.yaml"}).stdout


def test_too_many_ranks(lantern):
    (lantern.folder / "a.yaml").write_text(CASE)
    runs = lantern("run", "a.yaml", ranks=3, status=2), lantern("check", "a.yaml", "--ranks", 3, status=2)
    for message in map(the_error, runs):
        assert all(word in message for word in ["a.yaml:3", "grid.z.cells", "too many ranks", "use 2 ranks"])
    message = the_error(lantern("check", "a.yaml", "--set", "parallel.ranks.r=2", status=2))
    assert "parallel.ranks" in message
    assert [path.name for path in lantern.folder.iterdir()] == ["a.yaml"]


def test_a_bad_value_on_one_rank_gives_one_message(lantern):
    (lantern.folder / "a.yaml").write_text(CASE.replace("1000", '"z > 1.7 && r > 0.8 ? -1 : 1000"'))
    assert "a.yaml:7" in the_error(lantern("run", "a.yaml", ranks=4, status=2))
    assert not (lantern.folder / "results").exists()


@pytest.mark.sanitize
def test_check_predicts_the_run(lantern):
    (lantern.folder / "a.yaml").write_text(CASE)
    settings = ["--set", "output.every=3e-9", "--set", "grid.theta={cells: 4, min: 0, max: 1}"]
    plan = lantern("check", *settings, "a.yaml").stdout
    assert [path.name for path in lantern.folder.iterdir()] == ["a.yaml"]
    lantern("run", "a.yaml", *settings)
    results = lantern.folder / "results" / "a"
    summary = json.loads((results / "summary.json").read_text())
    assert "4 x 5 x 4 cells" in plan
    assert float(re.search(r"Time step: +(\S+)", plan)[1]) == pytest.approx(summary["step_size"], rel=1e-5)
    # Landing on each of the three snapshots on the way may take one step more.
    assert 0 <= summary["steps"] - int(re.search(r"Steps: +(\d+)", plan)[1]) <= 3
    assert "5 snapshots" in plan
    assert len(list(results.glob("snapshot_*.h5"))) == 5


@pytest.mark.parametrize("physics", ["radiation", "gas", "coupled"])
def test_bench(lantern, physics):
    result = json.loads(
        lantern("bench", "--physics", physics, "--cells", "16x24x8", "--seconds", 0.1, "--json").stdout
    )
    assert result["grid"] == {"r": 16, "z": 24, "theta": 8}
    assert result["substeps"] == 1
    assert result["cell_steps_per_second"] > 0
    assert result["bytes_per_cell"] >= 64
    assert not list(lantern.folder.iterdir())


def test_independent_ranks_each_solve_the_whole_grid(lantern):
    # Too few cells to split.
    bench = "bench", "--cells", "3x3x1", "--seconds", 0.1, "--json"
    assert "too many ranks" in the_error(lantern(*bench, ranks=2, status=2))
    result = json.loads(lantern(*bench, "--independent", ranks=2).stdout)
    assert (result["cells"], result["timings"]["halo_wait"]["max"]) == (9, 0)


def test_ranks_that_fail_alone_end_the_job_with_one_message(lantern):
    bench = [lantern.program, "bench", "--cells", "8", "--device", "cpu"]
    command = [*lantern.mpirun, "-n", 1, *bench, ":", "-n", 2, *bench, "--set", "gas.gamma=0"]
    assert "gas.gamma" in the_error(lantern.execute(command, status=2))


def test_ranks_share_the_cores(lantern, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    cores = int(lantern.execute(["nproc"]).stdout)
    for ranks, env, threads in [(2, {}, max(cores // 2, 1)), (1, {}, cores), (1, {"OMP_NUM_THREADS": 3}, 3)]:
        result = lantern.run(glowing(), "--device", "cpu", ranks=ranks, env=env)
        assert f" {threads} thread" in result.summary["hardware"]


def test_each_rank_takes_its_card_before_mpi_starts(lantern):
    command = [*lantern.launcher(3), lantern.fake_gpus, "run", lantern.write(glowing()), "--output", "out"]
    # As under mpirun in a batch job, where every rank inherits this from its node's daemon.
    done = lantern.execute(command, env={"CUDA_VISIBLE_DEVICES": "5,8", "SLURM_LOCALID": 0})
    for when in ("before", "after"):
        assert sorted(re.findall(f"card (.) of 2 {when}", done.stderr)) == ["5", "5", "8"]
    assert "3 ranks share 2 GPUs" in done.stdout


def test_mpi_with_cuda_switched_off_is_not_given_device_memory(lantern):
    command = [*lantern.launcher(2), lantern.fake_gpus, "run", lantern.write(glowing())]
    done = lantern.execute(command, env={"CUDA_VISIBLE_DEVICES": "0,1", "OMPI_MCA_opal_cuda_support": 0})
    assert "MPI is not CUDA-aware" in done.stdout


POWER_LAW = {"model": "power_law", "coefficient": 1, "temperature_exponent": -0.1}


@pytest.mark.parametrize(
    "sections",
    [
        {},
        {"gas": {"evolve": "temperature"}},
        {"gas": {"evolve": "flow"}, "radiation": {"absorption": POWER_LAW}},
        {"radiation": {"absorption": 1, "means": "effective"}},
    ],
)
def test_check_counts_the_checkpoint_and_its_copy_on_the_host(lantern, sections):
    initial = {"density": 1, "temperature": 1000}
    result = lantern.run(glowing(initial=initial, time={"steps": 1}, **sections))
    plan = lantern("check", result.case_file).stdout
    state, snapshot = (
        sum(array.nbytes for array in arrays.values() if getattr(array, "ndim", 0) == 3)
        for arrays in (lantern.read(result.directory / "checkpoint.h5"), result.last)
    )
    assert 1e3 * float(re.search(r"checkpoints of (\S+) kB", plan)[1]) == pytest.approx(state, rel=5e-3)
    host = 1e3 * float(re.search(r"(\S+) kB on the host", plan)[1])
    assert 0.995 * max(state, snapshot) < host < state + snapshot


def test_results_are_replaced_only_on_request(lantern):
    old = lantern.run(glowing(output={"every": 1e-10}))
    assert len(old.snapshots) > 2
    mine = dict.fromkeys(("notes.txt", "snapshot_00001.h5.bak", "snapshot_best.h5"), b"mine")
    for name, data in mine.items():
        (old.directory / name).write_bytes(data)
    before = contents(old.directory)
    there = ["--output", old.directory]

    assert "--overwrite" in the_error(lantern.run(glowing(), *there, status=2))
    lantern.run(glowing(radiation={"absorption": "z - 1"}), *there, "--overwrite", status=2)
    fed_back = glowing(initial={"temperature": {"file": str(old.snapshots[-1])}})
    assert "is an input" in the_error(lantern.run(fed_back, *there, "--overwrite", status=2))
    assert contents(old.directory) == before

    new = lantern.run(glowing(grid=grid(4, 4, 1)), *there, "--overwrite")
    assert len(new.snapshots) == 2
    assert new.history["step"].tolist() == list(range(7))
    assert mine.items() <= contents(new.directory).items()


def test_output_that_cannot_be_made(lantern):
    (lantern.folder / "file").touch()
    assert "not a folder" in the_error(lantern.run(glowing(), "--output", "file", status=2))
    assert "cannot create" in the_error(lantern.run(glowing(), "--output", "file/below", status=4))
