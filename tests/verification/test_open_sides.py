"""Open sides let gas out, never feed themselves, and send back little echo."""

import numpy as np
import pytest

from lantern_verification.cases import OPEN, R_GAS, cylinder, fixed, merged, span, tube
from lantern_verification.gas import FLOW, GAMMA
from lantern_verification.measures import integral, series, worst


def test_gas_that_falls_away_from_open_sides_draws_none_in(lantern):
    pull = "-1e6*{}/(r^2 + z^2 + 0.04)^1.5"
    case = merged(
        cylinder(span(16), span(32, -1, 1), r_max=OPEN, z_min=OPEN, z_max=OPEN),
        gas=FLOW | {"gravity": {axis: pull.format(axis) for axis in "rz"}},
        initial={"temperature": 300, "density": 1},
        time={"end": 0.02},
    )
    result = lantern.run(case)
    assert result.history["mass"].max() <= result.history["mass"][0] * (1 + 1e-14)
    assert result.history["energy_error"].max() < 1e-13


@pytest.mark.parametrize("side", [OPEN, OPEN | {"pressure": 1e5}], ids=["free", "against_a_pressure"])
@pytest.mark.parametrize("strength", [0.1, 10, 300])
def test_a_blast_leaves_with_little_echo(lantern, strength, side):
    """Against the same blast with room to spare, over the peak at the side. A wall gives 1.1 or more."""

    def pressures(size):
        case = merged(
            cylinder(span(24 * size, 0, size), span(24 * size, 0, size), r_max=side, z_max=side),
            gas=FLOW,
            initial={"density": 1, "pressure": f"1e5*(1 + {strength}*exp(-(r^2 + z^2)/0.02))"},
            time={"end": 0.007},
            output={"every": 0.0005},
        )
        result = lantern.run(case)
        assert "pressure" in side or result.history["mass"].max() <= result.history["mass"][0] * (1 + 1e-13)
        return np.array([snapshot["pressure"][0, :24, :24] - 1e5 for snapshot in series(result)[1:]])

    roomy = pressures(3)
    echo = np.sqrt(np.mean((pressures(1) - roomy) ** 2, axis=(1, 2)))
    assert (
        echo.max()
        < (0.27 if "pressure" in side else 0.22 if strength < 1 else 0.12) * np.abs(roomy[:, -1]).max()
    )


@pytest.mark.parametrize("side", [OPEN, OPEN | {"pressure": 1e5}], ids=["free", "against_a_pressure"])
def test_a_plane_wave_leaves_nothing_behind(lantern, side):
    pulse = "1e-3*exp(-((z - 0.7)/0.05)^2)"
    sound = np.sqrt(GAMMA * 1e5)
    state = {
        "density": f"1 + {pulse}",
        "pressure": f"1e5*(1 + {GAMMA}*{pulse})",
        "velocity_z": f"{sound}*{pulse}",
    }
    case = merged(tube(128, z_max=side), gas=FLOW, initial=state, time={"end": 0.6 / sound})
    assert np.abs(lantern.run(case).last["density"] - 1).max() < 0.04 * 1e-3


@pytest.mark.parametrize(("given", "temperature"), [({"temperature": 600}, 600), ({}, 300)])
def test_gas_enters_from_surroundings_at_their_state(lantern, given, temperature):
    """A tube draws from a reservoir, so the gas in it is isentropic with that, and slower than sound."""
    ends = {"z_min": OPEN | {"pressure": 1e5} | given, "z_max": OPEN | {"pressure": 9e4}}
    case = merged(tube(32, **ends), gas=FLOW, initial={"pressure": 9e4, "temperature": 300}, time={"end": 1})
    last = lantern.run(case).last
    expanded = temperature * 0.9 ** (1 - 1 / GAMMA)
    speed = np.sqrt(2 * GAMMA / (GAMMA - 1) * R_GAS / 0.02897 * (temperature - expanded))
    assert worst(last["temperature"], expanded) < 1e-4
    assert worst(last["velocity_z"], speed) < 1e-3


def test_a_steady_wind_leaves_at_the_pressure_outside(lantern):
    wind = fixed({"density": 1, "pressure": 1e5, "velocity_z": 100})
    case = merged(
        tube(32, z_min=wind, z_max=OPEN | {"pressure": 1e5}),
        gas=FLOW,
        initial={"density": 1, "pressure": 1e5},
        time={"end": 0.5},
    )
    last = lantern.run(case).last
    assert max(worst(last["pressure"], 1e5), worst(last["velocity_z"], 100)) < 1e-4


@pytest.mark.parametrize("top", [OPEN, OPEN | {"pressure": 1e-9}], ids=["free", "against_a_pressure"])
def test_the_initial_gas_may_vanish_on_an_open_face(lantern, top):
    state = {"density": "1 - z", "pressure": "(1 - z)^2"}
    case = merged(tube(20000, z_max=top), gas=FLOW | {"gravity": {"z": -2}}, initial=state, time={"steps": 2})
    result = lantern.run(case)
    assert integral(result.last, result.last["density"]) == pytest.approx(
        integral(result.first, result.first["density"]), rel=1e-8
    )


def test_a_disturbed_atmosphere_settles_under_an_open_top(lantern):
    state = {"density": "exp(-z)", "pressure": "exp(-z)", "velocity_z": "1e-3*exp(-(z - 3)^2)"}
    case = merged(
        tube(64, 0, 10, z_max=OPEN), gas=FLOW | {"gravity": {"z": -1}}, initial=state, time={"end": 300}
    )
    result = lantern.run(case)
    assert np.abs(result.last["velocity_z"]).max() < 1e-4
    assert worst(result.last["temperature"], result.first["temperature"]) < 5e-3


def test_what_has_left_is_remembered_by_a_checkpoint_on_any_split(lantern):
    case = merged(
        cylinder(span(8), span(8), 4, r_max=OPEN, z_max=OPEN),
        gas=FLOW,
        initial={"density": 1, "pressure": "1e5*(1 + exp(-((x - 0.2)^2 + y^2 + z^2)/0.1))"},
        time={"steps": 120},
        output={"checkpoints": True},
    )
    whole = lantern.run(case)
    assert (np.diff(whole.history["mass"])[50:] > 1e-6).any()
    path = lantern.write(case)
    lantern.run(path, "--set", "time.steps=50", "--output", "parts", ranks=2)
    assert np.array_equal(
        lantern.run(path, "--resume", "--output", "parts").last["density"], whole.last["density"]
    )


def test_a_vessel_fills_through_a_vent_to_the_pressure_outside(lantern):
    """Gas that comes in brings the enthalpy of its reservoir."""
    vent = [OPEN | {"pressure": 1e5, "temperature": 300, "where": "r < 0.125"}, {"type": "wall"}]
    vessel = cylinder(span(16, 0, 0.5), span(32), z_max=vent)
    result = lantern.run(
        merged(vessel, gas=FLOW, initial={"pressure": 2e4, "temperature": 300}, time={"end": 0.2})
    )
    assert worst(result.last["pressure"][0, :4, -1], 1e5) < 0.01
    mass, energy = (np.ptp(result.history[name]) for name in ("mass", "gas_energy"))
    assert energy / mass == pytest.approx(GAMMA / (GAMMA - 1) * R_GAS / 0.02897 * 300, rel=0.02)


def test_a_wind_from_the_surroundings_keeps_its_total_pressure(lantern):
    """It starts at 30 m/s, and must slow down to climb to an outlet at half of its dynamic pressure."""
    inlet, outlet = OPEN | {"pressure": 1e5}, OPEN | {"pressure": 1e5 + 30**2 / 4}
    duct = cylinder(span(1), span(8), z_min=inlet, z_max=outlet)
    state = {"density": 1, "pressure": 1e5, "velocity_z": 30}
    last = lantern.run(merged(duct, gas=FLOW, initial=state, time={"end": 2})).last
    assert worst(last["velocity_z"], 30 / np.sqrt(2)) < 0.003


@pytest.mark.parametrize("side", ["r_max", "z_max"])
@pytest.mark.parametrize("by_light", [False, True], ids=["heating", "light"])
def test_uniformly_heated_gas_expands_at_its_own_pressure(lantern, side, by_light):
    """Its enthalpy in a unit volume stays the same, so what it gains in that time thins it by e."""
    power, enthalpy = 2.5e5, GAMMA / (GAMMA - 1) * 1e5
    case = merged(
        cylinder(span(4), span(4), **{side: OPEN}),
        gas=FLOW | {"heating": power},
        initial={"density": 10, "pressure": 1e5},
        time={"end": enthalpy / power},
    )
    if by_light:  # so cold and opaque that the gas keeps all of it
        light = {"absorption": 1e3, "source": power, "speed_factor": 1e-5, "accept_speed_factor": True}
        case = merged(case | {"gas": FLOW}, radiation=light)
    last = lantern.run(case).last
    assert worst(last["pressure"], 1e5) < 0.02
    assert worst(last["density"], 10 / np.e) < 0.04


def test_a_shock_with_subsonic_gas_behind_it_leaves_that_gas_as_it_is(lantern):
    behind = {"density": 1.4 * 54 / 29, "velocity_z": 25 / 36, "pressure": 59 / 24}  # Mach 1.5
    duct = tube(64, z_min=fixed(behind), z_max=OPEN)
    case = merged(duct, gas=FLOW, initial={"density": 1.4, "pressure": 1}, time={"end": 20})
    last = lantern.run(case).last
    assert max(worst(last[name], value) for name, value in behind.items()) < 0.03


@pytest.mark.parametrize("around", [OPEN, {"type": "wall"}], ids=["free", "in_a_furnace"])
def test_a_jet_does_not_pump_out_the_gas_round_it(lantern, around):
    still = {"density": 1, "pressure": 1e5}
    floor = [fixed(still | {"velocity_z": 30}) | {"where": "r < 0.05"}, {"type": "wall"}]
    vessel = cylinder(span(8, 0, 0.2), span(16), z_min=floor, r_max=around, z_max=OPEN)
    last = lantern.run(merged(vessel, gas=FLOW, initial=still, time={"end": 0.4})).last
    assert worst(last["pressure"], 1e5) < 0.015
    assert worst(last["velocity_z"][0, :2, 0], 30) < 0.02
