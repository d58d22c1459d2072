"""The pictures show the right numbers in the right places."""

import numpy as np
import pytest
from PIL import Image
from small_cases import glowing, grid, walls

from lantern_tools import plot
from lantern_tools.__main__ import main

SPOT = glowing(  # hot at x = 0, y = -0.65, z = 1.5
    grid=grid(10, 10, 18),
    gas={"evolve": "temperature"},
    initial={"density": 1, "temperature": "500 + 1000*exp(-(x^2 + (y + 0.65)^2 + (z - 1.5)^2)/0.1)"},
    time={"end": 3e-9},
    output={"every": 1e-9, "rays": 16, "probes": [{"name": "$a_$", "r": 0.5, "z": 1}]},
)


@pytest.fixture(scope="module")
def spot(module_lantern):
    return module_lantern.run(SPOT)


def drawn(kind, *args):
    options = plot.make_parser().parse_args([kind, *map(str, args)])
    return plot.PICTURES[kind][0](options)


def brightest(axes):
    """The centre of the drawn cell with the largest value."""
    mesh = axes.collections[0]
    corners = np.asarray(mesh.get_coordinates())
    centres = (corners[1:, 1:] + corners[:-1, :-1]) / 2
    return centres.reshape(-1, 2)[mesh.get_array().argmax()]


def test_slices_put_the_spot_where_it_is(spot):
    disc = drawn("slice", spot.directory, "--z", 1.5).axes[0]
    assert brightest(disc) == pytest.approx([0, -0.65], abs=0.12)
    facing = drawn("slice", spot.directory, f"--theta={-np.pi / 2}").axes[0]
    assert brightest(facing) == pytest.approx([0.65, 1.5])
    behind = drawn("slice", spot.directory, "--theta", np.pi / 2).axes[0]
    assert brightest(behind) == pytest.approx([-0.65, 1.5])


def test_overview_finds_the_spot_by_itself(spot):
    temperature, heating, disc, *sides = drawn("overview", spot.directory).axes
    assert brightest(temperature) == pytest.approx([0.65, 1.5])
    assert brightest(disc) == pytest.approx([0, -0.65], abs=0.12)
    assert heating.collections[0].norm(0) == 0.5
    assert [axes.get_title() for axes in sides] == ["r_max", "z_max"]


def test_profile_follows_the_formula(lantern):
    spot = lantern.run(SPOT | {"gas": {"evolve": "none"}})  # which keeps the values at the centres
    where = "--along", "z", "--r", 0.65, "--theta", 1.5 * np.pi, "--snapshot", 0
    z, temperature = drawn("profile", spot.directory, *where).axes[0].lines[0].get_data()
    assert temperature == pytest.approx(500 + 1000 * np.exp(-((z - 1.5) ** 2) / 0.1))


def test_wall_flux_leads_with_the_traced_one(spot):
    lines, unrolled = drawn("walls", spot.directory, "--side", "r_max").axes
    traced, moments = lines.lines
    assert (traced.get_linestyle(), moments.get_linestyle()) == ("-", "--")
    assert traced.get_ydata() == pytest.approx(spot.last["walls/r_max/traced_flux"].mean(axis=0))
    assert moments.get_ydata() == pytest.approx(spot.last["walls/r_max/net_flux"].mean(axis=0))
    assert brightest(unrolled) == pytest.approx([1.5 * np.pi, 1.5], abs=0.4)


def test_history_draws_any_probe_name(spot, tmp_path):
    figure = drawn("history", spot.directory, "--column", "$a_$.temperature")
    figure.savefig(tmp_path / "history.png")
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(spot.history["$a_$.temperature"])


def test_animation_has_a_frame_for_each_snapshot(spot, lantern):
    lantern.execute([lantern.root / "scripts/plot", "animate", spot.directory, "--log", "-o", "film.gif"])
    with Image.open(lantern.folder / "film.gif") as film:
        assert film.n_frames == len(spot.snapshots) == 4


def test_overview_of_a_tube_of_gas_is_profiles(lantern):
    tube = {
        "grid": grid(1, 16, 1),
        "gas": {"evolve": "flow"},
        "initial": {"density": "z < 1 ? 1 : 0.125", "pressure": 1},
        "boundaries": walls(),
        "time": {"steps": 1},
    }
    density, *others = drawn("overview", lantern.run(tube).directory, "--snapshot", 0).axes
    assert list(density.lines[0].get_ydata()) == [1] * 8 + [0.125] * 8
    assert [axes.get_ylabel() for axes in others] == ["temperature (K)", "pressure (Pa)"]


def test_mistakes_get_a_message(spot, capsys):
    folder = str(spot.directory)
    for args, message in [
        (["slice", folder, "--field", "heat"], "radiative_heating"),
        (["slice", folder, "--field", "walls/r_max/net_flux"], "its fields are"),
        (["slice", folder, "--z", "3"], "outside the grid, 0 to 2"),
        (["slice", folder, "--snapshot", "9"], "snapshots 0 to 3"),
        (["slice", folder, "--range", "2", "1"], "low end first"),
        (["slice", folder, "-o", f"{folder}/checkpoint.h5"], "must end in"),
        (["animate", folder, "-o", f"{folder}/checkpoint.h5"], "must end in"),
        (["walls", folder, "--side", "r_min"], "no light crosses r_min"),
        (["history", folder, "--column", "heat"], "radiated_power"),
        ([f"{folder}/summary.json"], "not a Lantern snapshot"),
        ([f"{folder}/nowhere"], "does not exist"),
    ]:
        assert main(["plot", *args]) == 2
        assert message in capsys.readouterr().err
