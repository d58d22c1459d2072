"""Where the moment equations meet opaque sides, two means, groups and empty space."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expn

from lantern_verification.cases import OPEN, R_GAS, SIGMA, C, cylinder, fixed, merged, span, tube, wall
from lantern_verification.measures import front

MOMENTS = pytest.mark.parametrize("closure", ["m1", "eddington"])
EVERY_CLOSURE = pytest.mark.parametrize("closure", ["m1", "eddington", "transport"])


def steady(vessel, temperature, closure, absorption, **radiation):
    return merged(
        vessel,
        radiation={"closure": closure, "absorption": absorption, **radiation},
        initial={"temperature": temperature, "density": 1},
        time={"end": "steady"},
        output={"rays": 0},
    )


def table(lantern, planck, rosseland, temperatures=(10, 1e5)):
    """Of functions of temperature, in m^2/kg."""
    rows = [f"{density},{t},{planck(t)},{rosseland(t)}" for density in (1e-12, 10) for t in temperatures]
    (lantern.folder / "means.csv").write_text("\n".join(["density,temperature,planck,rosseland", *rows]))
    return {"model": "table", "file": "means.csv", "units": "si"}


def marshak_depth(exponent):
    """Of the front of dT/dt = d/dx (T^n dT/dx) from a wall at T = 1, over the root of t."""
    n, start = exponent, 1e-8

    def slopes(x, state):
        temperature, flux = state
        return [flux / temperature**n, -x / 2 * flux / temperature**n]

    edge = (n * start / 2) ** (1 / n)
    at_wall = solve_ivp(slopes, (1 - start, 0), [edge, -edge / 2], rtol=1e-9, atol=1e-12).y[0, -1]
    return at_wall ** (-n / 2)


@MOMENTS
@pytest.mark.parametrize(("exponent", "cells", "limit"), [(3, 40, 0.04), (1.5, 20, 0.08)])
def test_a_hot_wall_drives_a_marshak_wave_into_cold_opaque_matter(lantern, closure, exponent, cells, limit):
    """Against equilibrium diffusion, with the wall 2/3 of a mean free path further out."""
    hot, density, opacity, end = 1.16e7, 2e4, 3e4, 2e-8
    law = {"model": "power_law", "coefficient": opacity * hot**exponent, "temperature_exponent": -exponent}
    case = merged(
        tube(cells, 0, 0.003, z_min=wall(hot)),
        gas={"evolve": "temperature", "gamma": 5 / 3, "molar_mass": 1e-3},
        radiation={"closure": closure, "absorption": law, "speed_factor": 0.3, "accept_speed_factor": True},
        initial={"density": density, "temperature": 1e-3 * hot},
        time={"end": end},
    )
    last = lantern.run(case).last
    diffusivity = 16 * SIGMA * hot**3 / (3 * opacity * density * 1.5 * R_GAS / 1e-3)
    exact = marshak_depth(exponent + 3) * np.sqrt(diffusivity * end) - 2 / (3 * opacity)
    assert front(last["z"], last["temperature"].ravel(), 0.3 * hot) == pytest.approx(exact, rel=limit)


@EVERY_CLOSURE
@pytest.mark.parametrize(("absorption", "scattering"), [(1000, 0), (10, 0), (1, 300)])
def test_a_fixed_side_takes_what_an_open_one_does(lantern, closure, absorption, scattering):
    vessel = tube(32, z_min=fixed({"temperature": 300}), z_max=OPEN | {"temperature": 300})
    last = lantern.run(steady(vessel, 1000, closure, absorption, scattering=scattering)).last
    into_fixed, into_open = (last[f"walls/{side}/net_flux"].item() for side in ("z_min", "z_max"))
    assert into_fixed == pytest.approx(into_open, rel=0.02 if absorption == 10 else 0.002)
    if absorption == 1000 and closure != "eddington":
        assert into_fixed == pytest.approx(SIGMA * (1000**4 - 300**4), rel=0.005)


@MOMENTS
def test_a_fixed_side_heats_opaque_gas_in_time_as_a_wall_does(lantern, closure):
    case = merged(
        tube(32, z_min=fixed({"temperature": 2000}), z_max=wall(2000)),
        gas={"evolve": "temperature"},
        radiation={"closure": closure, "absorption": 300},
        initial={"temperature": 300, "density": 1e-8},
        time={"end": 10 / C},
    )
    temperature = lantern.run(case).last["temperature"].ravel()
    assert temperature[0] > 1500
    assert temperature == pytest.approx(temperature[::-1], rel=0.005)


@EVERY_CLOSURE
@pytest.mark.parametrize("temperature", [1500, "1500 - 900*r^2"])
def test_two_means_do_not_outshine_a_black_body(lantern, closure, temperature):
    vessel = cylinder(span(8, 0, 0.5), span(16), r_max=wall(300), z_min=wall(300), z_max=wall(300))
    case = steady(vessel, temperature, closure, table(lantern, lambda _: 100, lambda _: 1))
    share = lantern.run(case).summary["radiated_power"] / (1.5 * np.pi * SIGMA * (1500**4 - 300**4))
    assert 0.3 < share < 0.7


@EVERY_CLOSURE
def test_thin_gas_emits_by_its_planck_mean(lantern, closure):
    thin = steady(
        tube(16, z_min=wall(0), z_max=wall(0)), 1000, closure, table(lantern, lambda _: 1e-3, lambda _: 2e-5)
    )
    emitted = SIGMA * 1000**4 * (1 - 2 * expn(3, 1e-3))
    assert lantern.run(thin).last["walls/z_max/net_flux"].item() == pytest.approx(emitted, rel=0.005)


@EVERY_CLOSURE
def test_thick_gas_conducts_by_its_rosseland_mean(lantern, closure):
    """With an opacity k T, the flux is 16 sigma / 9k times the gradient of T^3."""
    means = table(lantern, lambda t: 0.02 * t**2, lambda t: 2 * t)
    thick = merged(
        steady(tube(64, z_min=wall(1000), z_max=wall(800)), 900, closure, means),
        gas={"evolve": "temperature"},
    )
    conducted = 16 * SIGMA / 18 * (1000**3 - 800**3)
    assert lantern.run(thick).last["walls/z_max/net_flux"].item() == pytest.approx(conducted, rel=0.01)


def test_two_means_relax_in_time_and_keep_their_energy(lantern):
    """The means cross at 1,000 K, on the gas's way down."""
    case = merged(
        cylinder(span(3), span(4)),
        gas={"evolve": "temperature"},
        radiation={"absorption": table(lantern, lambda t: 1e3 * t**2, lambda _: 1e9)},
        initial={"temperature": "1500 + 500*z", "density": 1e-9, "radiation_temperature": 0},
        time={"end": 200 / C},
    )
    result = lantern.run(case)
    last = result.last
    assert last["temperature"].max() < 1000
    assert last["radiation_energy"] == pytest.approx(4 * SIGMA / C * last["temperature"] ** 4, rel=1e-6)
    assert result.summary["energy_error"] < 1e-13


@EVERY_CLOSURE
def test_a_lamp_in_grey_gases_has_one_answer_whatever_the_guess(lantern, closure):
    vessel = cylinder(span(6, 0, 0.5), span(8), r_max=wall(600), z_min=wall(600), z_max=wall(600))
    gases, lamp = {"model": "wsgg", "h2o": 0.18, "co2": 0.09}, "r < 0.25 && z < 0.5 ? 1e6 : 0"
    cold, hot = (
        lantern.run(
            merged(steady(vessel, guess, closure, gases, source=lamp), gas={"evolve": "temperature"})
        ).last
        for guess in (300, 2400)
    )
    assert cold["temperature"] == pytest.approx(hot["temperature"], rel=1e-5)


def test_absorption_out_of_range_counts_as_emission_does(lantern):
    """A thin hot layer lights a thick one that is colder than the table reaches, and that takes all of it."""
    means = table(
        lantern, lambda t: 16 if t < 1500 else 1e-3, lambda t: 16 if t < 1500 else 1e-3, (1000, 2000)
    )
    case = steady(tube(32, z_max=OPEN), "z < 0.25 ? 2000 : 10", "m1", means)
    assert lantern.run(case).summary["emission_out_of_range"] > 0.99


@pytest.mark.parametrize("model", ["flame", "wsgg"])
@pytest.mark.parametrize(("atmospheres", "share"), [(1, 0), (20, 1)])
def test_high_pressure_is_out_of_range(lantern, model, atmospheres, share):
    gases = {"model": model, "h2o": 0.2, "co2": 0.1, "pressure": 101325 * atmospheres}
    result = lantern.run(steady(tube(8, z_max=OPEN), 1500, "m1", gases))
    assert result.summary["emission_out_of_range"] == pytest.approx(share)


def blown_out(lantern, **sections):
    """Steps over those that the first step's size would have taken."""
    result = lantern.run(merged(sections.pop("vessel"), **sections), "--walltime", "00:01:00")
    assert result.summary["energy_error"] < 1e-12
    assert result.last["density"].min() < 1e-2 * result.first["density"].min()
    return result.summary["steps"] * result.history["step_size"][0] / result.summary["time"]


def test_a_lamp_that_blows_its_gas_away_does_not_stall_the_step(lantern):
    slowdown = blown_out(
        lantern,
        vessel=cylinder(
            span(8, 0, 0.18, stretch=0.3), span(10, 0, 0.08), r_max=OPEN, z_min=wall(950), z_max=wall(1100)
        ),
        gas={"evolve": "flow", "molar_mass": 0.002},
        radiation={
            "closure": "eddington",
            "absorption": {"model": "flame", "h2o": 0.1, "co2": 0.06, "pressure": 2e6},
            "source": "r < 0.09 && z < 0.05 ? 1.2e6 : 0",
            "speed_factor": 6e-4,
            "accept_speed_factor": True,
        },
        initial={"temperature": 900, "density": 1e-10},
        time={"end": 1.6e-4},
    )
    assert slowdown < 1.5


def test_nor_does_heated_gas_that_its_own_light_drives_out(lantern):
    slowdown = blown_out(
        lantern,
        vessel=cylinder(
            span(8, 0, 6.5, stretch=0.2), span(8, 0, 9), r_max=OPEN, z_min=wall(7000), z_max=wall(8000)
        ),
        gas={"evolve": "flow", "molar_mass": 6e-4, "heating": "5e5*exp(-((r - 4)^2 + (z - 2)^2)/4)"},
        radiation={"absorption": 500, "speed_factor": 4e-3, "accept_speed_factor": True},
        initial={"temperature": "7000*(1 + z/3)", "density": "r < 5.9 && z < 2.5 ? 3e-9 : 2.6e-8"},
        time={"end": 7e-4},
    )
    assert slowdown < 4  # its light grows tenfold, and stiffens it
