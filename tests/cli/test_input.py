"""Case files and the files that they name, through the real program: HDF5 fields, messages and limits."""

import re

import h5py
import numpy as np
import pytest
import yaml

CASE = """\
grid:
  r: {max: 1, cells: 7, stretch: 2}
  z: {max: 2, cells: 9}
  theta: {cells: 6}
radiation:
  absorption: 1
initial:
  temperature: 1000
boundaries:
  r_max: {type: wall, temperature: 300}
  z_min: {type: reflect}
  z_max: {type: open}
time: {steps: 1}
output: {checkpoints: false}
"""


def case(**sections):
    return yaml.safe_load(CASE) | sections


def from_file(**options):
    return case(initial={"temperature": {"file": "field.h5"} | options})


def plane(r, z):
    return 500 + 128 * r + 64 * z + 32 * r * z


def write_field(folder, values=None, coordinates=None, **storage):
    """A field on 4 x 16 x 32 cells that fill the case's domain."""
    r, z = (np.arange(16) + 0.5) / 16, (np.arange(32) + 0.5) / 16
    datasets = {"r": r, "z": z, "theta": (np.arange(4) + 0.5) * np.pi / 2} | (coordinates or {})
    if values is None:
        values = np.broadcast_to(plane(r[:, None], z), (4, 16, 32))
    with h5py.File(folder / "field.h5", "w") as file:
        file.create_dataset("temperature", data=values, **storage)
        for name, positions in datasets.items():
            if positions is not None:
                file[name] = np.asarray(positions, dtype=storage.get("dtype"))


def refusal(lantern, problem, *args):
    return lantern("check", lantern.write(problem), *args, status=2).stderr


@pytest.mark.parametrize(("ranks", "given"), [(1, "temperature"), (4, "temperature"), (1, "pressure")])
def test_a_snapshot_fed_back_gives_its_fields_exactly(lantern, ranks, given):
    gas = {"evolve": "flow"}
    start = {
        "temperature": "900 + 50*x + z",
        "density": "1 + y/3",
        "velocity_r": "r*z",
        "velocity_theta": "x",
    }
    first = lantern.run(case(gas=gas, initial=start, time={"steps": 2}))
    vectors = [f"{name}_{axis}" for name in ("velocity", "radiation_flux") for axis in ("r", "z", "theta")]
    names = [given, "density", "radiation_energy", *vectors]
    again = {name: {"file": first.snapshots[-1]} for name in names}
    split = {"ranks": {"r": 2, "theta": 2}} if ranks > 1 else {}
    second = lantern.run(case(gas=gas, initial=again, parallel=split), ranks=ranks)
    for name in [*names, "temperature", "pressure"]:
        assert np.array_equal(second.first[name], first.last[name]), name


@pytest.mark.parametrize(
    "storage",
    [
        pytest.param({}, id="plain", marks=pytest.mark.sanitize),
        pytest.param({"dtype": "f4"}, id="float32"),
        pytest.param({"dtype": ">f8"}, id="big-endian"),
        pytest.param({"chunks": (1, 5, 7)}, id="chunked"),
        pytest.param({"compression": "gzip", "shuffle": True}, id="compressed"),
        pytest.param({"values": plane(*np.ogrid[1 / 32 : 1 : 1 / 16, 1 / 32 : 2 : 1 / 16])}, id="r-z"),
        pytest.param({"coordinates": {"z": None, "z_faces": np.arange(33) / 16}}, id="faces-only"),
    ],
)
def test_hdf5_as_people_save_it(lantern, storage):
    write_field(lantern.folder, **storage)
    start = lantern.run(from_file()).first
    expected = np.broadcast_to(plane(start["r"][:, None], start["z"]), (6, 7, 9))
    np.testing.assert_allclose(start["temperature"], expected, rtol=1e-14)


def test_hdf5_is_interpolated_across_the_seam_on_any_split(lantern):
    around = np.array([400.0, 900, 500, 700])
    write_field(lantern.folder, around[:, None, None] * np.ones((4, 16, 32)))
    whole = lantern.run(from_file(scale=2)).first
    expected = 2 * np.interp(whole["theta"], (np.arange(4) + 0.5) * np.pi / 2, around, period=2 * np.pi)
    np.testing.assert_allclose(whole["temperature"][:, 3, 4], expected, rtol=1e-14)
    parts = lantern.run(from_file(scale=2), "--set", "parallel.ranks.theta=3", ranks=3).first
    assert np.array_equal(parts["temperature"], whole["temperature"])


def test_boundaries_read_hdf5_out_to_its_faces(lantern):
    write_field(lantern.folder, np.full((4, 16, 32), 1000.0))
    side = {"temperature": {"file": "field.h5"}}
    sides = {
        "r_max": {"type": "wall"} | side,
        "z_min": {"type": "fixed"} | side,
        "z_max": {"type": "open"} | side,
    }
    result = lantern.run(case(boundaries=sides, time={"steps": 5}))
    np.testing.assert_allclose(result.last["radiation_energy"], result.first["radiation_energy"], rtol=1e-12)


def capped(lantern, *args, status):
    """Runs with a gigabyte of data and ten seconds of processor time."""
    limit = ["bash", "-c", 'ulimit -d 1000000 -t 10 && exec "$@"', "bash"]
    return lantern.execute([*limit, *lantern.command(*args)], status=status)


def test_only_the_needed_block_of_a_huge_field_is_read(lantern):
    with h5py.File(lantern.folder / "field.h5", "w") as file:
        file.create_dataset("temperature", (200_000, 200_000), "f8", chunks=(64, 64), fillvalue=700)
        file["r"] = file["z"] = np.arange(200_000) / 100
    capped(lantern, "run", lantern.write(from_file()), "--output", "out", "--device", "cpu", status=0)
    assert np.all(lantern.read(lantern.folder / "out" / "snapshot_00000.h5")["temperature"] == 700)


@pytest.mark.parametrize(
    ("field", "options", "message"),
    [
        ({}, {"name": "temprature"}, "did you mean 'temperature'"),
        ({"values": np.ones((32, 16, 4))}, {}, "has shape (32, 16, 4)"),
        ({"values": np.full((4, 16, 32), b"hot")}, {}, "cannot be read as numbers"),
        ({"values": np.full((4, 16, 32), np.nan)}, {"outside": 300}, "holds NaN"),
        ({"coordinates": {"z": np.arange(32)[::-1]}}, {}, "increasing"),
        ({"coordinates": {"z": None}}, {}, "no dataset 'z'"),
        ({"coordinates": {"theta": [45, 135, 225, 315]}}, {}, "not degrees"),
        ({"coordinates": {"z": (np.arange(32) + 0.5) / 32}}, {}, "cover z from 0 to 1;"),
        ({"coordinates": {"theta": [0.1, 0.3, 0.5, 0.7]}}, {}, "cover theta from"),
    ],
)
def test_a_wrong_hdf5_field_is_refused_with_the_cause(lantern, field, options, message):
    write_field(lantern.folder, **field)
    assert message in refusal(lantern, from_file(**options))


def test_a_cut_hdf5_file_is_refused(lantern):
    write_field(lantern.folder)
    path = lantern.folder / "field.h5"
    path.write_bytes(path.read_bytes()[:5000])
    assert "is it whole?" in refusal(lantern, from_file())


@pytest.mark.parametrize(
    ("value", "ranks", "message"),
    [
        ("absorbtion: 1", 1, "radiation.absorbtion: unknown key; did you mean 'absorption'?"),
        ("absorption: -1", 2, "radiation.absorption: the negative value -1 is not allowed; make it"),
        ("absorption: sqrt(z - 1)", 1, "the formula gives NaN; look for"),
        ("absorption: {file: none.csv}", 1, "radiation.absorption.file: the file none.csv does not exist;"),
        # One cell on one rank, which trying the formula on a thinned grid does not meet.
        ("absorption: 'abs(z - 1.905) < 0.001 ? -1 : 1'", 2, "z = 1.905"),
    ],
)
def test_a_mistake_gives_one_message_before_anything_is_written(lantern, value, ranks, message):
    (lantern.folder / "a.yaml").write_text(CASE.replace("absorption: 1", value))
    stderr = lantern("run", "a.yaml", "--set", "grid.z.cells=200", ranks=ranks, status=2).stderr
    (line,) = (line for line in stderr.splitlines() if "a.yaml" in line)
    assert "a.yaml:6: radiation.absor" in line
    assert message in line
    assert [path.name for path in lantern.folder.iterdir()] == ["a.yaml"]


@pytest.mark.sanitize
def test_a_case_saved_on_windows_in_germany_runs_the_same(lantern):
    folder = lantern.folder / "Meine Fälle"
    folder.mkdir()
    table = "Messung 3\n\nZ;Temperature\n0;500,5\n;\n2;1,5005D3\n"
    (folder / "Maß 1.csv").write_text(table, encoding="utf-8-sig", newline="\r\n")
    text = CASE.replace("temperature: 1000", "temperature: {file: Maß 1.csv}")
    (folder / "Ofen ä.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    start = lantern.run(folder / "Ofen ä.yaml", env={"LC_ALL": "de_DE.UTF-8"}).first
    np.testing.assert_allclose(start["temperature"][0, 0], 500.5 + 500 * start["z"], rtol=1e-14)


def test_names_in_another_encoding_are_refused(lantern):
    text = CASE.replace("checkpoints: false", "probes: [{name: Düse, r: 0, z: 1}]")
    (lantern.folder / "a.yaml").write_text(text, encoding="latin-1")
    assert "UTF-8" in lantern("run", "a.yaml", status=2).stderr


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(CASE + "#" * 2**20, "limit of 1 MiB", id="size"),
        pytest.param("a: " + "[" * 1_000_000, "nesting", id="nesting"),
        pytest.param(ALIASES, "aliases expanded", id="aliases"),
        pytest.param("&a [*a]", "its own anchor", id="cycle"),
        pytest.param("".join(f"key{n}: 1\n" for n in range(50_000)), "and more", id="keys"),
        pytest.param(CASE.replace("1000", "1+" * 400_000 + "1"), "limit of 4000", id="formula"),
        pytest.param(CASE.replace("1000", "(" * 1000 + "1" + ")" * 1000), "too deeply", id="brackets"),
        pytest.param(CASE.replace("1000", "{file: huge.csv}"), "limit of 2048 MiB", id="csv"),
        pytest.param(CASE.replace("1000", "{file: /dev/zero}"), "not an ordinary file", id="device"),
    ],
)
def test_past_a_limit_comes_a_quick_refusal(lantern, text, message):
    with open(lantern.folder / "huge.csv", "wb") as sparse:
        sparse.truncate(2**31 + 1)
    (lantern.folder / "a.yaml").write_text(text)
    assert message in capped(lantern, "check", "a.yaml", status=2).stderr


@pytest.mark.parametrize("radii", [200, pytest.param(10_000, marks=pytest.mark.large)])
def test_a_long_shuffled_csv_loads(lantern, radii):
    order = np.random.default_rng(0).permutation(1000 * radii)
    z, r = order // radii / 256, order % radii / 128
    np.savetxt(lantern.folder / "long.csv", np.c_[z, r, plane(r, z)], "%.14g", ",", header="z,r,temperature")
    start = lantern.run(from_file(file="long.csv")).first
    np.testing.assert_allclose(start["temperature"][0], plane(start["r"][:, None], start["z"]), rtol=1e-13)


def test_the_manuals_case_is_valid_and_its_key_reference_current(lantern):
    docs = lantern.root / "docs"
    example = re.search(r"```yaml\n(.*?)```", (docs / "case-files.md").read_text(), re.DOTALL)[1]
    (lantern.folder / "a.yaml").write_text(example)
    lantern("check", "a.yaml")
    assert lantern("keys").stdout == (docs / "keys.md").read_text()
