"""Equilibrium, opacities and boundaries of light, against closed forms."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from lantern_verification.cases import A_RAD, OPEN, SIGMA, C, cylinder, fixed, merged, span, tube, wall
from lantern_verification.measures import integral, l1, worst
from lantern_verification.transients import DARK, PLASMA, WARM, WARM_ENERGY, density_for


@pytest.mark.parametrize("closure", ["m1", "eddington"])
@pytest.mark.parametrize("inner", [0, 0.2])
def test_gas_in_equilibrium_with_its_walls_stays_so(lantern, closure, inner):
    sides = {"r_max": wall(WARM, "0.5 + 0.4*x"), "z_min": wall(WARM), "z_max": OPEN | {"temperature": WARM}}
    sides |= {"r_min": wall(WARM, 0.3)} if inner else {}
    case = merged(
        cylinder(span(9, inner, stretch=0.2), span(11, stretch=4), 13, **sides),
        gas=PLASMA,
        radiation={"closure": closure, "absorption": "z < 0.2 ? 0 : 10^(7*z*x)", "scattering": "10^(5*y)"},
        initial={"temperature": WARM, "density": f"{density_for(1)}*(2 + y)"},
        time={"steps": 200},
    )
    last = lantern.run(case).last
    assert worst(last["temperature"], WARM) < 1e-13
    assert worst(last["radiation_energy"], WARM_ENERGY) < 1e-13
    for name in ("radiation_flux_r", "radiation_flux_z", "radiation_flux_theta", "walls/r_max/net_flux"):
        assert np.abs(last[name]).max() < 1e-13 * C * WARM_ENERGY


def test_a_beam_fades_by_a_power_law_opacity(lantern):
    law = {"model": "power_law", "coefficient": 3, "density_exponent": 2, "temperature_exponent": -1.5}
    case = merged(
        tube(256, z_min=fixed(DARK | {"radiation_energy": 1, "radiation_flux_z": C}), z_max=OPEN),
        radiation={"absorption": law},
        initial=DARK | {"density": "1 + z", "temperature": 4},
        time={"end": 2 / C},
    )
    last = lantern.run(case).last
    assert l1(last["radiation_energy"].ravel(), np.exp(-((1 + last["z"]) ** 3 - 1) / 8)) < 1e-3


def test_effective_means_absorb_by_the_colour_of_the_light(lantern):
    case = merged(
        tube(1, 0, 10),
        radiation={"absorption": 1, "means": "effective"},
        initial={"temperature": 1000, "radiation_temperature": 3000},
        time={"end": 1 / C, "step": 1e-3 / C, "scheme": "ars222"},
    )
    exact = solve_ivp(lambda _, energy: 1 - energy**1.25, (0, 1), [81], rtol=1e-10).y[0, -1]
    assert lantern.run(case).last["radiation_energy"].item() == pytest.approx(exact * A_RAD * 1e12, rel=2e-6)


@pytest.mark.parametrize("closure", ["m1", "eddington"])
@pytest.mark.parametrize(("scheme", "cells"), [("pd-ars", 16), ("midpoint", 20)])
def test_heat_diffuses_through_an_opaque_slab_between_grey_walls(lantern, closure, scheme, cells):
    case = merged(
        tube(cells, z_min=wall(1000, 0.5), z_max=wall(500, 0.8)),
        radiation={"closure": closure, "absorption": 0, "scattering": 100},
        initial={"temperature": 800},
        time={"end": 300 / C, "scheme": scheme},
    )
    exact = SIGMA * (1000**4 - 500**4) / (0.75 * 100 + 1 / 0.5 + 1 / 0.8 - 1)
    last = lantern.run(case).last
    assert last["walls/z_max/net_flux"].item() == pytest.approx(exact, rel=0.005)
    assert last["walls/z_min/net_flux"].item() == pytest.approx(-exact, rel=0.005)


def test_a_window_that_brightens_in_time_lights_only_its_own_patch(lantern):
    energy = "1 + c*t - z"
    beam = fixed(DARK | {"radiation_energy": energy, "radiation_flux_z": f"c*({energy})"})
    window = wall(0) | {"where": "r < 0.5 && y > 0", "radiation": beam}
    case = merged(
        cylinder(span(8), span(32), 8, z_min=[window, wall(0)], z_max=OPEN),
        radiation={"absorption": 0},
        initial=DARK,
        time={"end": 0.5 / C},
    )
    last = lantern.run(case).last
    entering, lit = -last["walls/z_min/net_flux"] / C, np.outer(last["theta"] < np.pi, last["r"] < 0.5)
    assert entering[lit] == pytest.approx(1.5, rel=0.008)
    assert entering[~lit].max() <= 0
    assert integral(last, last["radiation_energy"]) == pytest.approx(np.pi / 8 * 0.625, rel=0.008)


def test_sources_and_heating_are_booked(lantern):
    case = merged(
        cylinder(span(6, stretch=2), span(8), 5),
        gas=PLASMA | {"heating": f"{C * WARM_ENERGY}*z"},
        radiation={"absorption": 3, "source": f"{C * WARM_ENERGY}*(1 + x)"},
        initial={"temperature": WARM, "density": density_for(1)},
        time={"end": 2 / C},
    )
    result = lantern.run(case)
    last = result.last
    total = integral(last, last["radiation_energy"] / WARM_ENERGY + 4 * last["temperature"] / WARM)
    assert total == pytest.approx(np.pi * (5 + 2 * 1.5), rel=5e-14, abs=0)
    assert abs(result.summary["energy_error"]) < 5e-14
