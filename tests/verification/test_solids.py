"""Solids inside the domain, and surfaces that find their own temperature."""

import numpy as np
import pytest
from test_transport import MONTE_CARLO, heated, monte_carlo_errors, solve, steady

from lantern_verification.cases import (
    CONFIGS,
    OPEN,
    PERIODIC,
    REFLECT,
    SIGMA,
    C,
    cylinder,
    merged,
    span,
    tube,
    wall,
)

STEAM = {"model": "wsgg", "h2o": 0.2, "co2": 0.1}


def surface_temperature(emissivity, source, conductance, coolant):
    """The root of  emissivity sigma (source^4 - T^4) = conductance (T - coolant)."""
    roots = np.roots(
        [-emissivity * SIGMA, 0, 0, -conductance, emissivity * SIGMA * source**4 + conductance * coolant]
    )
    return roots[np.abs(roots.imag) < 1e-9].real.max()


def test_solids_against_monte_carlo(lantern):
    result = solve(lantern, MONTE_CARLO / "solids.yaml")
    assert max(monte_carlo_errors(result, "solids").values()) < 0.002
    assert "Solid core:" in result.stdout


@pytest.mark.parametrize("absorption", [0, STEAM | {"h2o": 1e-30, "co2": 1e-30}], ids=["grey", "groups"])
@pytest.mark.parametrize("conductance", [0.5, 120, 1e6])
def test_a_conducting_wall_faces_a_hot_one(lantern, conductance, absorption):
    cooled = wall(350, 0.7) | {"conductance": conductance}
    last = solve(lantern, steady(tube(4, z_min=wall(1500), z_max=cooled), absorption=absorption)).last
    exact = surface_temperature(0.7, 1500, conductance, 350)
    assert last["walls/z_max/temperature"] == pytest.approx(exact, rel=1e-7)
    assert last["walls/z_max/net_flux"] == pytest.approx(conductance * (exact - 350), rel=1e-5)
    assert last["walls/z_max/incident_flux"] == pytest.approx(SIGMA * 1500**4, rel=1e-7)


@pytest.mark.parametrize("absorption", [0.5, 1e4, STEAM], ids=["thin", "opaque", "groups"])
def test_a_conducting_wall_sheds_the_heating(lantern, absorption):
    rod = cylinder(span(16), span(1), r_max=wall(300, 0.6) | {"conductance": 10})
    last = solve(lantern, heated(steady(rod, absorption=absorption), 1e4)).last
    assert last["walls/r_max/temperature"] == pytest.approx(300 + 5e3 / 10, rel=1e-6)


@pytest.mark.parametrize("emissivity", [1, 0.2])
def test_a_wall_that_conducts_nothing_reflects_everything(lantern, emissivity):
    def furnace(side):
        vessel = cylinder(span(8), span(16, 0, 2), r_max=side, z_min=wall(1500, 0.8), z_max=wall(400))
        return solve(
            lantern, steady(vessel, "900 + 500*r", absorption=0.3, directions={"polar": 8, "azimuth": 16})
        ).last

    shiny, adiabatic = furnace(wall(0, 0)), furnace(wall(300, emissivity) | {"conductance": 0})
    assert adiabatic["radiative_heating"] == pytest.approx(shiny["radiative_heating"], abs=0.1)
    assert SIGMA * adiabatic["walls/r_max/temperature"] ** 4 == pytest.approx(
        shiny["walls/r_max/incident_flux"], rel=1e-6
    )


@pytest.mark.parametrize("emissivity", [1, 0.5, 0.05])
def test_walls_that_conduct_nothing_give_the_refractory_furnace(lantern, emissivity):
    lining = f"{{type: wall, temperature: 300, emissivity: {emissivity}, conductance: 0}}"
    settings = [word for side in ("r_max", "z_max") for word in ("--set", f"boundaries.{side}={lining}")]
    result = solve(lantern, MONTE_CARLO / "refractory.yaml", *settings)
    assert max(monte_carlo_errors(result, "refractory").values()) < 0.001
    assert result.summary["sweeps"] <= 12


def test_walls_that_conduct_nothing_share_light_among_groups(lantern):
    """The clear group has no other way to forget its first guess."""
    lining = wall(300, 0.5) | {"conductance": 0}
    case = steady(
        cylinder(span(4), span(4), r_max=lining, z_min=lining, z_max=lining), 1200, absorption=STEAM
    )
    result = solve(lantern, merged(case, initial={"radiation_temperature": 500}))
    assert result.last["walls/r_max/temperature"] == pytest.approx(1200, rel=1e-6)


@pytest.mark.parametrize("angles", [1, 6])
def test_a_cooled_tube_in_a_furnace_takes_the_textbook_flux(lantern, angles):
    core = {"name": "tube", "where": "r < 0.5", "temperature": 400, "emissivity": 0.6, "conductance": 200}
    vessel = cylinder(span(32), span(1), angles, r_max=wall(1200, 0.8), z_min=PERIODIC, z_max=PERIODIC)
    result = solve(lantern, merged(steady(vessel, absorption=0), solids=[core]))
    surface = surface_temperature(1 / (1 / 0.6 + 0.5 * (1 / 0.8 - 1)), 1200, 200, 400)
    assert result.summary["solids"]["tube"]["power"] == pytest.approx(
        np.pi * 200 * (surface - 400), rel=0.002
    )


@pytest.mark.parametrize(("emissivity", "conductance"), [(0.2, 1e5), (0.8, 30)])
@pytest.mark.parametrize(
    ("vessel", "where", "area"),
    [
        (cylinder(span(48), span(48), r_max=wall(1200), z_max=wall(1200)), "r^2 + z^2 < 0.36", 0.72 * np.pi),
        (cylinder(span(48), span(1), 96, r_max=wall(1200)), "(x - 0.5)^2 + y^2 < 0.09", 0.6 * np.pi),
    ],
    ids=["half a ball", "a rod off the axis"],
)
def test_a_staircase_takes_the_power_of_the_true_surface(
    lantern, vessel, where, area, emissivity, conductance
):
    body = {
        "name": "body",
        "where": where,
        "temperature": 400,
        "emissivity": emissivity,
        "conductance": conductance,
    }
    result = solve(lantern, merged(steady(vessel, absorption=0), solids=[body]))
    exact = area * conductance * (surface_temperature(emissivity, 1200, conductance, 400) - 400)
    assert result.summary["solids"]["body"]["power"] == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize(
    "radiation", [{"absorption": STEAM}, {"absorption": 1, "scattering": "z < 0.5 ? 300 : 0"}]
)
def test_a_solid_is_like_a_side(lantern, radiation):
    radiation = radiation | {"directions": {"polar": 8, "azimuth": 16}}
    gauge = {"output": {"radiometers": [{"name": "a", "r": 0.4, "z": 0.7, "facing": [0, 1, 0]}]}}
    short = cylinder(span(6), span(8), r_max=wall(500, 0.5), z_min=OPEN, z_max=wall(1400, 0.7))
    tall = merged(
        short,
        grid={"z": span(12, 0, 1.5)},
        solids=[{"name": "lid", "where": "z > 1", "temperature": 1400, "emissivity": 0.7}],
    )
    side, solid = (
        solve(lantern, merged(steady(vessel, "900 + 300*z", **radiation), **gauge))
        for vessel in (short, tall)
    )
    assert solid.last["radiation_energy"][..., :8] == pytest.approx(side.last["radiation_energy"], rel=1e-6)
    assert np.abs(solid.last["radiative_heating"][..., 8:]).max() == 0
    assert solid.summary["solids"]["lid"]["power"] == pytest.approx(
        side.summary["walls"]["z_max"]["power"], rel=1e-6
    )
    assert solid.summary["radiometers"] == pytest.approx(side.summary["radiometers"], rel=1e-3)


def test_a_solid_stops_a_beam(lantern):
    beam = {"type": "fixed", "radiation_energy": 1 / C, "radiation_flux_z": 1}
    bodies = [
        {"name": "target", "where": "r < 0.25 && abs(z - 0.5) < 0.2", "temperature": 0},
        {"name": "lid", "where": "r > 0.75 && z < 0.25", "temperature": 0},
    ]
    result = solve(
        lantern,
        merged(
            steady(cylinder(span(8), span(8), r_max=OPEN, z_min=beam, z_max=OPEN), 0, absorption=0),
            solids=bodies,
        ),
    )
    powers = [result.summary["solids"][name]["power"] for name in ("target", "lid")]
    assert powers == pytest.approx([np.pi / 16, 0], abs=1e-6)
    assert result.last["walls/z_max/net_flux"][0] == pytest.approx([0, 0, 1, 1, 1, 1, 0, 0], abs=1e-6)


def baffled():
    vessel = cylinder(
        span(6),
        span(6),
        8,
        r_max=wall(300, 0.7) | {"conductance": "20 + 50*z"},
        z_min=PERIODIC,
        z_max=PERIODIC,
    )
    baffle = {
        "name": "baffle",
        "where": "r > 0.3 && r < 0.7 && theta < 1.6 && z < 0.5",
        "temperature": "1500 + 100*r",
        "emissivity": 0.8,
    }
    return merged(steady(vessel, 900, absorption=3, directions={"polar": 4, "azimuth": 8}), solids=[baffle])


def test_solids_give_the_same_bits_on_any_split(lantern):
    alone = solve(lantern, baffled())
    for split in ({"r": 2, "z": 2}, {"theta": 4}):
        shared = solve(lantern, merged(baffled(), parallel={"ranks": split}), ranks=4)
        assert np.array_equal(shared.last["radiation_energy"], alone.last["radiation_energy"])
        assert shared.summary["solids"] == alone.summary["solids"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radiation": {"closure": "m1"}}, "solids need radiation.closure: transport"),
        ({"radiation": {"closure": "eddington"}, "solids": []}, "only under radiation.closure: transport"),
        (
            {
                "gas": {"evolve": "flow"},
                "radiation": {"closure": "transport"},
                "initial": {"density": 1},
                "time": {"end": 1},
            },
            "cannot flow round",
        ),
        ({"solids": [{"name": "a", "where": "r > 5", "temperature": 1}]}, "claims no cell"),
        ({"solids": [{"name": "a", "where": 1, "temperature": 1}]}, "claim every cell"),
    ],
)
def test_what_cannot_be_solved_is_refused(lantern, change, message):
    assert message in lantern.run(merged(baffled(), **change), status=2).stderr


def test_the_shipped_furnace_heats_its_load(lantern):
    sizes = ("--set", "grid.r.cells=8", "--set", "grid.z.cells=16", "--set", "grid.theta.cells=12")
    summary = solve(lantern, CONFIGS / "loaded_furnace.yaml", *sizes).summary
    assert summary["solids"]["load"]["power"] > 0
    assert abs(summary["solids"]["step"]["power"]) < 1e-6 * summary["radiated_power"]


def test_gas_warms_to_a_solid_in_time(lantern):
    rod = {"name": "rod", "where": "r < 0.25", "temperature": 1000}
    vessel = cylinder(span(8), span(1), r_max=wall(300) | {"conductance": 0})
    case = merged(
        heated(steady(vessel, 500, absorption=1, closure="transport"), 0), solids=[rod], time={"end": 1000}
    )
    result = lantern.run(case)
    assert result.last["temperature"][0, 2:] == pytest.approx(1000, rel=1e-3)
    assert result.summary["energy_error"] < 1e-6


@pytest.mark.parametrize("share", [0.2, 0.9])
def test_a_wall_that_shares_a_face_with_a_mirror_conducts_through_its_own_part(lantern, share):
    """The face's centre is on the wall or on the mirror. Gas of given temperature fills the whole view."""
    cooled = wall(300) | {"conductance": 100}
    edge = (1 + share) / 3
    floor = [{"where": f"r > {edge}", **REFLECT}, cooled]
    case = merged(
        cylinder(span(3), span(8), z_min=floor),
        radiation={"absorption": 100},
        initial={"temperature": 1200},
        time={"end": "steady"},
    )
    kelvin = surface_temperature(1, 1200, 100, 300)
    exact = np.pi * edge**2 * 100 * (kelvin - 300)
    assert lantern.run(case).summary["radiated_power"] == pytest.approx(exact, rel=0.005)


@pytest.mark.parametrize("absorption", [0.1, 100])
def test_gas_with_no_heat_ends_as_cold_as_its_coolant(lantern, absorption):
    vessel = cylinder(span(5), span(1), r_max=wall(0) | {"conductance": 10})
    assert lantern.run(heated(steady(vessel, absorption=absorption), 0)).last["temperature"].max() < 1e-10
