"""The modes of a cylinder on every kind of grid."""

import numpy as np
import pytest

from lantern_verification.axis import VACUUM, WIND, beam, departure_from_x, slab
from lantern_verification.cases import C, cylinder, merged, span
from lantern_verification.gas import FLOW
from lantern_verification.modes import Mode, light_wave_case, sound_case, sound_error
from lantern_verification.problem import order


def error(lantern, wave, m, vessel):
    if wave == "sound":
        return sound_error(Mode(m), lantern.run(sound_case(Mode(m), vessel)).last)
    light, case = light_wave_case(m, "m1", vessel)
    return light.error(lantern.run(case).last)


def wedge(cells):
    return merged(cylinder(span(cells), span(cells)), grid={"theta": span(cells, 0.3, 0.3 + np.pi)})


GRIDS = {
    "prime": (1, lambda cells: cylinder(span(cells), span(cells), cells)),
    "stretched": (1, lambda cells: cylinder(span(cells, stretch=0.5), span(cells, stretch=2), cells + 2)),
    "wedge": (2, wedge),
}


@pytest.mark.parametrize("wave", ["light", "sound"])
@pytest.mark.parametrize("grid", GRIDS)
def test_modes_converge_at_second_order(lantern, wave, grid):
    m, vessel = GRIDS[grid]
    sizes = (13, 23)
    assert order(sizes, [error(lantern, wave, m, vessel(cells)) for cells in sizes]) >= 1.8


@pytest.mark.parametrize("angles", [5, 9, 31, 50])
def test_uniform_streams_cross_the_axis_with_any_theta_count(lantern, angles):
    grid = {"r": span(10, stretch=2), "theta": {"cells": angles}}
    light = lantern.run(merged(slab(10, 1, beam("1")), grid=grid, radiation=VACUUM, time={"end": 1 / C}))
    wind = lantern.run(merged(slab(10, 1, WIND), grid=grid, gas=FLOW, time={"end": 1 / 200}))
    assert departure_from_x(light.last, "radiation_flux", C).max() < 5e-13
    assert departure_from_x(wind.last, "velocity", 200).max() < 5e-13


@pytest.mark.parametrize("angles", [96, 128, 203, 512])
@pytest.mark.parametrize("scheme", ["midpoint", "ars222"])
def test_noise_round_a_finely_divided_axis_dies_away(lantern, angles, scheme):
    """Most of these rings have chunks of two sizes."""
    noise = "(1 + 1e-6*sin(1e4*x^2 + 3e3*y))"
    case = merged(cylinder(span(16), span(1), angles), time={"steps": 200, "scheme": scheme})
    gas = merged(case, gas=FLOW, initial={"density": 1, "pressure": f"1e5*{noise}"})
    light = merged(case, radiation={"absorption": 0}, initial={"temperature": 0, "radiation_energy": noise})
    for case, field, total in ((gas, "pressure", "gas_energy"), (light, *2 * ["radiation_energy"])):
        result = lantern.run(case)
        assert np.ptp(result.last[field]) < 0.5 * np.ptp(result.first[field])
        assert result.history[total][-1] == pytest.approx(result.history[total][0], rel=1e-13)


def test_a_wedge_of_an_annulus_is_its_part_of_the_whole(lantern):
    state = {
        "density": "1 + 0.3*sin(3*theta)*z",
        "pressure": "1e5*(1 + r*cos(3*theta)/2)",
        "velocity_theta": 200,
    }
    whole = merged(
        cylinder(span(8, 0.5), span(8), 24, r_min={"type": "reflect"}),
        gas=FLOW,
        initial=state,
        time={"steps": 30},
    )
    third = merged(whole, grid={"theta": span(8, 0, 2 * np.pi / 3)})
    whole, third = lantern.run(whole), lantern.run(third)
    for name in ("density", "pressure", "velocity_theta"):
        assert third.last[name] == pytest.approx(whole.last[name][:8], rel=2e-13)
    assert 3 * third.history["mass"][-1] == pytest.approx(whole.history["mass"][-1], rel=1e-14)
