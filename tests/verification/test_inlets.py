"""A subsonic fixed stream keeps its mass flux and temperature, and lets waves leave."""

import numpy as np
import pytest

from lantern_verification.cases import OPEN, R_GAS, cylinder, fixed, merged, span, tube, wall
from lantern_verification.gas import FLOW, GAMMA
from lantern_verification.measures import worst
from lantern_verification.problem import order

STILL = {"density": 1, "pressure": 1e5}
OUTLET = OPEN | {"pressure": 1e5}
SOUND = np.sqrt(GAMMA * 1e5)
TEMPERATURE = 1e5 * 0.02897 / R_GAS
ENTHALPY = GAMMA / (GAMMA - 1) * 1e5


def stream(speed):
    return fixed(STILL | {"velocity_z": speed})


def mass_flux(snapshot):
    return snapshot["density"] * snapshot["velocity_z"]


@pytest.mark.parametrize("outlet", [OUTLET, OPEN, None], ids=["against_a_pressure", "free", "fixed"])
@pytest.mark.parametrize("speed", [5, 50])
def test_a_heated_pipe_passes_its_mass_flux_and_carries_the_heat_away(lantern, speed, outlet):
    """The heat is twice the stream's enthalpy."""
    case = merged(
        tube(40, z_min=stream(speed), z_max=outlet or stream(speed)),
        gas=FLOW | {"heating": f"{20 * speed * ENTHALPY}*exp(-pi*((z - 0.5)/0.1)^2)"},
        initial=STILL,
        time={"end": 0.2 + 3 / speed},
    )
    result = lantern.run(case)
    last = result.last
    assert worst(mass_flux(last)[..., :8], speed) < 3e-4
    assert worst(last["temperature"][..., :8], TEMPERATURE) < 3e-4
    total = (ENTHALPY * last["temperature"] / TEMPERATURE + last["velocity_z"] ** 2 / 2).ravel()
    assert total[-10:].mean() - total[0] == pytest.approx(2 * ENTHALPY, rel=2e-3)
    assert result.summary["energy_error"] < 3e-12


@pytest.mark.parametrize("speed", [0.01, 1])
def test_a_slow_stream_lifts_the_column_above_it(lantern, speed):
    """Its weight is 26 times the slower stream's rho c u."""
    column = tube(32, 0, 10, z_min=stream(speed), z_max=OUTLET)
    case = merged(column, gas=FLOW | {"gravity": {"z": -9.81}}, initial=STILL, time={"end": 2})
    assert worst(mass_flux(lantern.run(case).last), speed) < 1e-3


@pytest.mark.parametrize("pressure", [1e3, 5e4, 3e5], ids=["choked", "lower", "higher"])
def test_a_stream_keeps_its_mass_flux_at_any_back_pressure(lantern, pressure):
    duct = tube(16, z_min=stream(50), z_max=OPEN | {"pressure": pressure})
    last = lantern.run(merged(duct, gas=FLOW, initial=STILL, time={"end": 0.5})).last
    assert worst(mass_flux(last), 50) < 3e-4
    assert worst(last["pressure"], max(pressure, 1e5 * 50 / SOUND)) < 0.02


@pytest.mark.parametrize("scheme", ["midpoint", "pd-ars", "ars222"])
@pytest.mark.parametrize("speed", [0.1, 100])
def test_a_closed_vessel_fills_at_the_given_rate(lantern, speed, scheme):
    time = {"end": 100 / SOUND, "scheme": scheme}
    history = lantern.run(merged(tube(32, z_min=stream(speed)), gas=FLOW, initial=STILL, time=time)).history
    late = (history["time"] - (history["mass"] / history["mass"][0] - 1) / speed) * SOUND
    assert 0 < late[-1] < 2
    assert np.ptp(late[history["time"] > 50 / SOUND]) < 0.03


@pytest.mark.parametrize("radius", [0.25, 0.3], ids=["whole_faces", "a_shared_face"])
def test_a_nozzle_fills_a_vessel_at_once_and_resumes_with_the_same_bits(lantern, radius):
    side = [stream(30) | {"where": f"r < {radius}"}, wall(300)]
    case = merged(
        cylinder(span(8), span(8), z_min=side),
        gas=FLOW,
        initial={"density": 1.5, "pressure": 1.5e5},
        time={"steps": 2000},
        output={"checkpoints": True},
    )
    whole = lantern.run(case)
    flow = np.diff(whole.history["mass"]) / np.diff(whole.history["time"])
    assert worst(flow[20:], 30 * np.pi * radius**2) < 0.02
    path = lantern.write(case)
    lantern.run(path, "--set", "time.steps=50", "--output", "parts", ranks=2)
    resumed = lantern.run(path, "--resume", "--output", "parts")
    assert np.array_equal(resumed.last["density"], whole.last["density"])


@pytest.mark.parametrize(("speed", "most"), [(0, 0.039), (1e-6, 0.039), (5, 0.05), (100, 0.05)])
def test_a_wave_leaves_against_the_stream(lantern, speed, most):
    pulse = "1e-3*exp(-((z - 0.3)/0.05)^2)"
    state = {
        "density": f"1 + {pulse}",
        "pressure": f"1e5*(1 + {GAMMA}*{pulse})",
        "velocity_z": f"{speed} - {SOUND}*{pulse}",
    }
    duct = tube(128, z_min=stream(speed), z_max=OPEN)
    last = lantern.run(merged(duct, gas=FLOW, initial=state, time={"end": 0.7 / SOUND})).last
    assert worst(last["pressure"], 1e5) < most * GAMMA * 1e-3


def test_a_profile_is_held_to_its_value_on_the_side(lantern):
    source = fixed(STILL | {"velocity_r": "4/r"})
    ring = cylinder(span(32, 0.2), span(1), r_min=source, r_max=OPEN | {"pressure": 1.2e5})
    last = lantern.run(merged(ring, gas=FLOW, initial=STILL, time={"end": 1})).last
    assert worst(((last["density"] * last["velocity_r"]).ravel() * last["r"])[4:], 4) < 3e-3


@pytest.mark.parametrize("wave", ["entropy", "downstream", "upstream"])
def test_a_wave_that_is_given_on_both_sides_converges(lantern, wave):
    speed = 100 + {"entropy": 0, "downstream": SOUND, "upstream": -SOUND}[wave]
    end, sizes = 2 / abs(speed), (128, 512)

    def state(time):
        change = f"1e-7*sin(2*pi*(z - ({speed})*{time}))"
        return {
            "density": f"1 + {change}",
            "pressure": 1e5 if wave == "entropy" else f"1e5*(1 + {GAMMA}*{change})",
            "velocity_z": f"100 + ({speed - 100})*{change}",
        }

    errors = []
    for cells in sizes:
        duct = tube(cells, z_min=fixed(state("t")), z_max=fixed(state("t")))
        last = lantern.run(merged(duct, gas=FLOW, initial=state(0), time={"end": end})).last
        errors.append(np.abs((last["density"] - 1) / 1e-7 - np.sin(2 * np.pi * last["z"])).mean())
    assert errors[-1] < 2e-5
    assert order(sizes, errors) > 1.85


@pytest.mark.parametrize("scheme", ["pd-ars", "ars222", "ars443", "ssp2-332"])
def test_a_stream_starts_up_alike_under_every_scheme(lantern, scheme):
    """Some schemes give a stage a negative weight, which must not hasten the plenum."""
    case = merged(tube(64, z_min=stream(30)), gas=FLOW, initial=STILL, time={"end": 3 / SOUND})
    gains = [
        np.diff(lantern.run(merged(case, time={"scheme": each})).history["mass"][[0, -1]])
        for each in (scheme, "midpoint")
    ]
    assert worst(*gains) < 0.005
