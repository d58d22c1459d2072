"""What a run writes, opened with the readers that people use."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from small_cases import assert_same_arrays, glowing, grid, the_error, walls


def volumes(snapshot):
    faces = [snapshot["theta_faces"], snapshot["r_faces"] ** 2 / 2, snapshot["z_faces"]]
    return np.einsum("k,i,j->kij", *map(np.diff, faces))


def side_power(snapshot, name):
    """By side, from the arrays of wall flux."""
    angles = np.diff(snapshot["theta_faces"])
    end = np.outer(angles, np.diff(snapshot["r_faces"] ** 2 / 2))
    areas = {"r_max": np.outer(angles, np.diff(snapshot["z_faces"])) * snapshot["r_faces"][-1]}
    areas |= {"z_min": end, "z_max": end}
    return {side: np.sum(snapshot[f"walls/{side}/{name}"] * area) for side, area in areas.items()}


@pytest.fixture(scope="module")
def series(module_lantern):
    return module_lantern.run(glowing(time={"end": 3e-9}, output={"every": 1e-9}))


def test_snapshots_land_on_their_times(series, lantern):
    snapshots = [lantern.read(path) for path in series.snapshots]
    assert [snapshot["time"] for snapshot in snapshots] == [0, 1e-9, 2e-9, 3e-9]
    assert {snapshot["step"] for snapshot in snapshots} <= set(series.history["step"])
    assert series.last["format_version"] == 1
    assert yaml.safe_load(series.last["config"])["time"]["scheme"] == "midpoint"
    assert not list(series.directory.glob("*.partial"))


def test_summary_and_history_agree_with_the_fields(series):
    summary, history, last = series.summary, series.history, series.last
    assert (summary["status"], summary["ranks"], summary["time"]) == ("finished", 1, 3e-9)
    assert summary["steps"] == history["step"][-1] == last["step"]
    assert summary["counters"].keys() >= {"negative_energy", "flux_limited", "newton_failed"}
    assert summary["timings"].keys() >= {"compute", "halo_wait", "reductions", "output"}
    assert history["radiation_energy"][-1] == pytest.approx(np.sum(last["radiation_energy"] * volumes(last)))
    power = side_power(last, "net_flux")
    assert {side: wall["power"] for side, wall in summary["walls"].items()} == pytest.approx(power)
    assert summary["radiated_power"] == history["radiated_power"][-1] == pytest.approx(sum(power.values()))


def test_xarray_shows_dimensions_and_units(series):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("h5netcdf")
    with xarray.open_dataset(series.snapshots[0], engine="h5netcdf") as data:
        assert data.temperature.dims == ("theta", "r", "z")
        assert (data.temperature.units, data.r.units, data.theta.units) == ("K", "m", "rad")
        assert all(field.units for field in data.data_vars.values())
        given = 1000 + 300 * data.r * np.cos(data.theta) + 100 * data.z
        assert abs(data.temperature - given).max() < 1e-9
    with xarray.open_dataset(series.snapshots[0], engine="h5netcdf", group="walls/z_min") as wall:
        assert wall.net_flux.dims == ("theta", "r")


@pytest.mark.parametrize("split", [{"z": 3}, {"r": 2, "z": 2}, {"theta": 2, "z": 2}], ids=str)
def test_files_do_not_depend_on_the_split(series, lantern, split):
    result = lantern.run(
        series.case_file, "--set", f"parallel.ranks={split}", ranks=np.prod([*split.values()])
    )
    for name in (series.snapshots[-1].name, "checkpoint.h5", "xdmf_mesh.h5"):
        assert_same_arrays(lantern.read(result.directory / name), lantern.read(series.directory / name))
    for side, wall in series.summary["walls"].items():
        assert result.summary["walls"][side] == pytest.approx(wall)


def test_fewer_rows_than_ranks(lantern):
    case = glowing(grid=grid(1, 9, 1))
    assert_same_arrays(lantern.run(case, ranks=3).last, lantern.run(case).last)


def test_a_snapshot_large_enough_for_several_writing_threads(lantern):
    case = glowing(grid=grid(101, 127, 113), time={"steps": 0}, output={"checkpoints": False})
    result = lantern.run(case)
    angle, radius, height = np.ix_(*(result.last[axis] for axis in ("theta", "r", "z")))
    given = 1000 + 300 * radius * np.cos(angle) + 100 * height
    assert abs(result.last["temperature"] / given - 1).max() < 1e-14
    assert abs(result.last["radiation_energy"] / (7.565733e-16 * given**4) - 1).max() < 1e-6
    shutil.rmtree(result.directory)


def test_the_mesh_has_one_name_at_all_times(series):
    grids = ElementTree.parse(series.directory / "snapshots.xdmf").findall("Domain/Grid/Grid")
    assert [grid.get("Name") for grid in grids] == ["mesh"] * len(series.snapshots)


def read_xdmf(directory):
    """The times of the series, and its first grid's cell centres, volumes and arrays."""
    xdmf = pytest.importorskip("vtkmodules.vtkIOXdmf2")
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
    from vtkmodules.vtkFiltersCore import vtkCellCenters
    from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter

    reader, sizes, centres = xdmf.vtkXdmfReader(), vtkCellSizeFilter(), vtkCellCenters()
    reader.SetFileName(str(directory / "snapshots.xdmf"))
    sizes.SetInputConnection(reader.GetOutputPort())
    centres.SetInputConnection(sizes.GetOutputPort())
    centres.Update()
    data = centres.GetOutput().GetPointData()
    arrays = {data.GetArrayName(i): vtk_to_numpy(data.GetArray(i)) for i in range(data.GetNumberOfArrays())}
    times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS())
    return times, vtk_to_numpy(centres.GetOutput().GetPoints().GetData()), arrays


def test_vtk_sees_the_cylinder(lantern):
    initial = {
        "density": 1,
        "temperature": "300 + 100*exp(-((x + 0.3)^2 + (y - 0.5)^2 + (z - 1.4)^2)/0.04)",
        "velocity_r": "3*cos(theta) + 4*sin(theta)",
        "velocity_theta": "4*cos(theta) - 3*sin(theta)",
        "velocity_z": 5,
    }
    case = {"grid": grid(12, 15, 48), "gas": {"evolve": "flow"}, "initial": initial, "boundaries": walls()}
    result = lantern.run(case | {"time": {"end": 1e-5}}, "--output", "a <b> & c")
    times, centres, arrays = read_xdmf(result.directory)
    assert times == (0, 1e-5)
    assert arrays["Volume"].min() > 0
    # The straight edges make it a prism on 48 sides, 0.3% short of the cylinder's 2 pi.
    assert arrays["Volume"].sum() == pytest.approx(48 * np.sin(2 * np.pi / 48), rel=1e-9)
    spot = np.average(centres, axis=0, weights=(arrays["temperature"] - 300) * arrays["Volume"])
    np.testing.assert_allclose(spot, [-0.3, 0.5, 1.4], atol=0.005)
    np.testing.assert_allclose(arrays["velocity"], np.broadcast_to([3, 4, 5], centres.shape), rtol=1e-9)
    nodes = lantern.read(result.directory / "xdmf_mesh.h5")["nodes"]
    np.testing.assert_array_equal(nodes[0], nodes[-1])


def test_vtk_sees_an_axisymmetric_run_as_a_wedge(lantern):
    _, centres, arrays = read_xdmf(
        lantern.run(glowing(grid=grid(5, 7, 1), initial={"temperature": "1000 + z"})).directory
    )
    assert arrays["Volume"].min() > 0
    assert arrays["Volume"].sum() == pytest.approx(np.sin(np.radians(5)))
    np.testing.assert_allclose(arrays["temperature"], 1000 + centres[:, 2])


@pytest.mark.sanitize
def test_names_stay_text_in_any_locale(lantern):
    names = ['a,"b"\nc', "=1+1", "é<&>"]
    case = glowing(
        output={"probes": [{"name": name, "r": 0.5, "z": 1, "theta": np.pi / 2} for name in names]}
    )
    case_file = lantern.write(case).rename(lantern.folder / 'é "x" \\.yaml')
    result = lantern.run(case_file, env={"LC_ALL": "de_DE.UTF-8"})
    assert result.summary["case"] == case_file.stem
    for column in ['a,"b" c', "'=1+1", "é<&>"]:
        assert result.history[f"{column}.temperature"] == pytest.approx(1100)


def test_history_thins_out_as_a_run_grows(lantern):
    result = lantern.run(glowing(grid=grid(2, 2, 1), time={"steps": 5000}, output={"snapshots": False}))
    steps = result.history["step"]
    assert (steps[0], steps[-1]) == (0, 5000)
    assert 200 < len(steps) < 1000
    assert 0 < np.diff(steps).min() <= np.diff(steps).max() <= 5000 / 64
    assert not result.snapshots


def test_a_steady_run_leads_with_the_traced_flux(lantern):
    radiometer = {"name": "a", "r": 1, "z": 1, "facing": [-1, 0, 0]}
    case = glowing(time={"end": "steady"}, output={"rays": 64, "radiometers": [radiometer]})
    result = lantern.run(case, "--set", "radiation.closure=m1")
    summary, last = result.summary, result.last
    assert summary["status"] == "steady"
    assert summary["imbalance"] <= 1e-8 < summary["evaluations"]
    assert summary["radiometers"]["a"] > 0
    for side, power in side_power(last, "traced_flux").items():
        traced, net = last[f"walls/{side}/traced_flux"], last[f"walls/{side}/net_flux"]
        wall = summary["walls"][side]
        assert (wall["traced_power"], wall["traced_peak_flux"]) == pytest.approx((power, traced.max()))
        assert wall["closure_error"] == pytest.approx(abs(traced - net).max() / traced.max())
    assert result.stdout.index("by transport") < result.stdout.index("Radiated power")


def assert_failed_apart(result, lantern):
    assert result.summary["status"] == "failed"
    assert "failure.h5" in the_error(result)
    assert "temperature" in lantern.read(result.directory / "failure.h5")
    assert [path.name for path in result.snapshots] == ["snapshot_00000.h5"]
    assert not list(result.directory.glob("checkpoint*"))
    json.loads((result.directory / "summary.json").read_text(), parse_constant=pytest.fail)


def test_a_steady_solve_that_does_not_converge(lantern):
    result = lantern.run(glowing(time={"end": "steady"}, solver={"steady_evaluations": 1}), status=3)
    assert "did not converge" in the_error(result)
    assert_failed_apart(result, lantern)


def test_a_failed_state_is_kept_apart(lantern):
    """A jet that starts part-way is too fast for the fixed step."""
    still = {"density": 1, "temperature": 300}
    jet = {"type": "fixed", "velocity_z": "t > 5e-5 ? 1e5 : 0"} | still
    case = {"grid": grid(5, 7, 6), "gas": {"evolve": "flow"}, "initial": still}
    case |= {"boundaries": walls() | {"z_min": jet}, "time": {"steps": 20, "step": 1e-5}}
    assert_failed_apart(lantern.run(case, ranks=2, status=3), lantern)
