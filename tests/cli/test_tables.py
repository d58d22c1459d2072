"""People's own tables, through the real program. All hold the field `flame`."""

from pathlib import Path

import h5py
import numpy as np
import pytest

TABLES = Path(__file__).parent / "tables"
CASE = TABLES / "case.yaml"
CENTIMETRES = "columns: {r: {scale: 0.01}, z: {scale: 0.01}}"


def flame(r, z):
    return 300 + 900 * np.exp(-((r / 0.05) ** 2)) * (1 - 2 * z)


def reading(file, options=""):
    return "--set", f"initial.temperature={{file: '{file}', {options}}}"


def worst_error(lantern, file, options=""):
    start = lantern.run(CASE, *reading(file, options)).first
    return np.abs(start["temperature"] - flame(start["r"][:, None], start["z"])).max()


@pytest.mark.parametrize(
    ("file", "options", "limit"),
    [
        ("clean.csv", "", 8.5),
        ("round_off.csv", "", 8.5),
        ("scattered.csv", "", 12),  # SciPy's LinearNDInterpolator is 14 K out
        pytest.param("cartesian.csv", "", 75, marks=pytest.mark.sanitize),  # and here 104 K
        ("units_above.csv", f"offset: 273.15, {CENTIMETRES}", 8.5),
        ("unit_in_name.csv", CENTIMETRES, 8.5),
        ("other_name.csv", "columns: {z: height}", 8.5),
    ],
)
def test_a_table_is_read_as_what_it_is(lantern, file, options, limit):
    assert worst_error(lantern, file, options) < limit


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        ("units_above.csv", "", "'r' is in 'cm'"),
        ("units_above.csv", CENTIMETRES, "'temperature' is in 'C', not in K; add `offset: 273.15`"),
        ("unit_in_name.csv", "columns: {r: r(cm), z: z(cm)}", "'r(cm)' is in 'cm'"),
        ("other_name.csv", "", "differ in 'height'"),
        ("two_times.csv", "", "differ in 'time'"),
    ],
)
def test_or_refused_with_the_cause(lantern, file, options, cause):
    assert cause in lantern("check", CASE, *reading(file, f"outside: nearest, {options}"), status=2).stderr


@pytest.mark.parametrize(
    ("head", "row", "options"),
    [
        pytest.param(
            "cellnumber,    x-coordinate,    y-coordinate,    z-coordinate,     temperature",
            "{n:10d},{x:16.9E},{y:16.9E},{z:16.9E},{T:16.9E}",
            "",
            id="fluent",
        ),
        pytest.param(
            '"T","U:0","Points:0","Points:1","Points:2"',
            "{T:.5g},{x:.5g},{x:.5g},{y:.5g},{z:.5g}",
            "name: T",
            id="paraview",
        ),
        pytest.param(
            '"Temperature (K)","X (m)","Y (m)","Z (m)"',
            "{T},{z},{x},{y}",
            "columns: {z: X (m), x: Y (m), y: Z (m)}",
            id="star-along-x",
        ),
        pytest.param(
            "\n[Name]\nVolume 1\n\n[Data]\nX [ m ], Y [ m ], Z [ m ], Temperature [ K ]",
            "{x:.8e}, {y:.8e}, {z:.8e}, {T:.8e}",
            "",
            id="cfd-post",
        ),
    ],
)
def test_exports_of_a_mesh(lantern, head, row, options):
    side = np.linspace(-0.1, 0.1, 31)
    x, y, z = (axis.ravel() for axis in np.meshgrid(side, side, np.linspace(0, 0.3, 5)))
    rows = [
        row.format(n=n, x=x[n], y=y[n], z=z[n], T=flame(np.hypot(x[n], y[n]), z[n])) for n in range(len(x))
    ]
    (lantern.folder / "export.csv").write_text("\n".join([head, *rows]))
    assert worst_error(lantern, lantern.folder / "export.csv", options) < 3.5


def test_scattered_points_give_the_same_bits_on_any_split(lantern):
    args = *reading("cartesian.csv"), "--set", "grid.theta.cells=6"
    whole, parts = (lantern.run(CASE, *args, ranks=ranks).first["temperature"] for ranks in (1, 3))
    assert np.array_equal(whole, parts)


def test_check_sets_each_file_beside_the_grid(lantern):
    table = lantern.folder / "unmarked.csv"
    table.write_text((TABLES / "unit_in_name.csv").read_text().replace("(cm)", ""))
    report = lantern("check", CASE, *reading(table)).stdout
    assert "the grid has r from 0 to 0.1, z from 0 to 0.3" in report
    assert "unmarked.csv: r from 0 to 10, z from 0 to 30; 77 rows, values from 306.594 to 1200" in report


@pytest.mark.parametrize("text", [str, np.bytes_])
def test_hdf5_states_its_units_too(lantern, text):
    path = lantern.folder / "field.h5"
    r, z = np.arange(0.5, 10), np.arange(1.5, 30, 3)
    with h5py.File(path, "w") as file:
        file["r"], file["z"], file["temperature"] = r, z, flame(r[:, None] / 100, z / 100) - 273.15
        for name, unit in {"r": "cm", "z": "cm", "temperature": "degC"}.items():
            file[name].attrs["units"] = text(unit)
    assert "'r' is in 'cm'" in lantern("check", CASE, *reading(path), status=2).stderr
    assert "offset: 273.15" in lantern("check", CASE, *reading(path, CENTIMETRES), status=2).stderr
    options = f"offset: 273.15, {CENTIMETRES}"
    assert worst_error(lantern, path, options) < 1e-10
    assert (
        "z from 0 to 0.3; 100 cells, values from 310.4691 to 1164.314"
        in lantern("check", CASE, *reading(path, options)).stdout
    )
