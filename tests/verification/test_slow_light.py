"""A reduced speed of light is judged before the run and all through it."""

import re

import pytest

from lantern_verification.cases import OPEN, cylinder, merged, span, tube, wall

COOLING = merged(
    cylinder(span(8, 0, 0.5), span(16, 0, 2), r_max=wall(500), z_min=wall(500), z_max=wall(500)),
    gas={"evolve": "temperature"},
    radiation={"absorption": 0.8},
    initial={"density": 1e-3, "temperature": "900 + 900*exp(-r^2/0.04 - (z - 0.7)^2/0.2)"},
    time={"end": 5e-3},
)
IGNITION = merged(
    cylinder(span(16, 0, 0.01), span(1, 0, 0.01), r_max=OPEN | {"temperature": 300}),
    gas={"evolve": "flow", "heating": "1e15*exp(-(r/0.002)^2)"},
    radiation={"absorption": 100},
    initial={"temperature": 300, "pressure": 1e5},
    time={"end": 2e-6},
)
# Nothing is amiss until the wall starts to flicker, late in the run and faster than the light can follow.
FLICKER = merged(
    cylinder(span(8), span(1), r_max=wall("t < 0.006 ? 900 : 900 + 300*sin(2e4*t)")),
    gas={"evolve": "temperature"},
    radiation={"absorption": 0.8},
    initial={"density": 1e-3, "temperature": 900},
    time={"end": 0.01},
)


def slowed(case, factor, **keys):
    return merged(case, radiation={"speed_factor": factor, **keys})


def safe_value(result):
    return float(re.search(r"speed_factor.*safe value is (\d+(\.\d+)?(e-\d+)?)", result.stderr)[1])


def power(lantern, case):
    return lantern.run(case).summary["radiated_power"]


def test_gas_at_rest_is_refused_a_factor_that_matters(lantern):
    safe = safe_value(lantern.run(slowed(COOLING, 1e-7), status=2))
    true = power(lantern, slowed(COOLING, 4e-4))
    assert power(lantern, slowed(COOLING, safe)) == pytest.approx(true, rel=0.03)
    assert power(lantern, slowed(COOLING, 1e-7, accept_speed_factor=True)) > 5 * true


def test_light_that_only_passes_through_may_brighten_slowly(lantern):
    vessel = tube(8, z_min=wall("1000*(1 + t/1e-5)"), z_max=wall(0))
    case = merged(
        vessel, radiation={"absorption": 0, "scattering": 1}, initial={"temperature": 0}, time={"end": 1e-5}
    )
    slow, fast = (lantern.run(slowed(case, factor)).last["walls/z_max/net_flux"] for factor in (0.2, 0.6))
    assert slow == pytest.approx(fast, rel=0.02)


def test_a_run_of_so_many_steps_is_judged_too(lantern):
    stopped = lantern.run(slowed(COOLING, 1e-7) | {"time": {"steps": 20}}, status=3)
    assert "lags" in stopped.stderr


@pytest.mark.parametrize(
    ("case", "factor", "after"), [(IGNITION, 1.16e-5, 0), (FLICKER, 4e-5, 0.006)], ids=["flow", "at rest"]
)
def test_a_factor_that_starts_to_matter_stops_the_run_and_names_a_safe_one(lantern, case, factor, after):
    stopped = lantern.run(slowed(case, factor), status=3)
    assert stopped.summary["status"] == "failed"
    assert after < stopped.summary["time"] < case["time"]["end"]
    safe = safe_value(stopped)
    true = lantern.run(slowed(case, 3 * safe)).last["temperature"]
    assert lantern.run(slowed(case, safe)).last["temperature"] == pytest.approx(true, rel=0.01)

    resume = "--output", stopped.directory, "--resume"
    lantern.run(slowed(case, factor), *resume, status=3)
    resumed = lantern.run(slowed(case, safe), *resume)
    assert resumed.summary["energy_error"] < 1e-11
    assert resumed.last["temperature"] == pytest.approx(true, rel=0.03)


def test_a_stopped_run_goes_on_if_the_case_accepts_the_factor_and_no_other_may_change_it(lantern):
    stopped = lantern.run(slowed(IGNITION, 1.16e-5), status=3)
    accepted = slowed(IGNITION, 1.16e-5, accept_speed_factor=True)
    resumed = lantern.run(accepted, "--output", stopped.directory, "--resume")
    assert (resumed.last["temperature"] == lantern.run(accepted).last["temperature"]).all()

    paused = lantern.run(slowed(COOLING, 1e-3), "--walltime", "00:00:00", status=75)
    refused = lantern.run(slowed(COOLING, 2e-3), "--output", paused.directory, "--resume", status=2)
    assert "speed_factor" in refused.stderr
