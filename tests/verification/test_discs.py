"""Orbital advection, masses, cooling and damping."""

import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.optimize import brentq

from lantern_verification.cases import PERIODIC, C, cylinder, fixed, merged, span, tube
from lantern_verification.discs import GAMMA, STAR, UNIT_GAS, annulus, keplerian, linear_torque, planet
from lantern_verification.measures import centres, conserved, integral, l1, volumes, worst

SCHEMES = ["midpoint", "pd-ars", "imex-euler", "ars222", "ars443", "ssp2-332"]
BLOB = "exp(-((x - 1.2)^2 + y^2)/0.08)"


def steps(result):
    return result.history["step"][-1]


def advected(case, choice):
    return merged(case, time={"orbital_advection": choice})


def test_a_thin_disc_takes_an_eighth_of_the_steps_and_stays_in_balance(lantern):
    case = merged(keplerian(annulus(128, 384)), time={"steps": 6})
    chosen, without = lantern.run(case), lantern.run(advected(case, False))
    assert chosen.last["time"] > 8 * without.last["time"]
    assert np.abs(chosen.last["velocity_r"]).max() < 1e-13
    assert worst(chosen.last["pressure"], chosen.first["pressure"]) < 1e-11


@pytest.mark.parametrize("angles", [3, 37, 96])
@pytest.mark.parametrize("sense", [1, -1])
def test_orbital_advection_conserves(lantern, angles, sense):
    case = merged(
        keplerian(annulus(32, angles, stretch=5), 0.1),
        initial={"density": f"1 + {BLOB}", "velocity_theta": f"{sense}*sqrt(0.99/r)"},
        time={"end": 6, "orbital_advection": True},
    )
    result = lantern.run(case)
    before, after = conserved(result.first, GAMMA), conserved(result.last, GAMMA)
    assert worst(after["mass"], before["mass"]) < 1e-14
    assert worst(after["angular momentum"], before["angular momentum"]) < 1e-14
    assert result.summary["energy_error"] < 1e-14


def test_a_contact_is_sheared_as_its_orbits_are(lantern):
    """At uniform pressure every ring keeps its orbit, whatever its density."""
    errors = []
    for rings in (32, 64):
        case = keplerian(annulus(rings, 4 * rings, 0.8, 1.6), 0.01)
        case["initial"] = {
            "density": "1 + 0.01*sin(2*theta)",
            "pressure": 1e-4,
            "velocity_theta": "sqrt(1/r)",
        }
        result = lantern.run(merged(case, time={"end": 2}))
        r, _, theta = centres(result.last)
        errors.append(l1(result.last["density"] - 1, 0.01 * np.sin(2 * (theta - 2 * r**-1.5))))
        assert steps(result) < rings
    assert errors[1] < 1.5e-5
    assert errors[0] > 3.5 * errors[1]


def test_a_shift_leaves_cold_gas_cold(lantern):
    """Layers slide along z at Mach 100, in a pattern that turns with the gas."""
    case = merged(
        cylinder(span(8, 1, 1.1), span(1), 48, r_min={"type": "reflect"}, z_min=PERIODIC, z_max=PERIODIC),
        gas=UNIT_GAS | {"gravity": {"r": "-r"}},
        initial={"density": 1, "pressure": 1e-6, "velocity_theta": "r", "velocity_z": "0.1*sin(theta)"},
        time={"end": 6, "orbital_advection": True},
    )
    result = lantern.run(case)
    assert worst(result.last["temperature"], 1e-6) < 1e-2
    assert l1(result.last["velocity_z"], 0.1 * np.sin(centres(result.last)[2] - 6)) < 0.01
    assert result.summary["energy_error"] < 1e-14


def test_gas_does_not_skip_a_heater_that_stands_still(lantern):
    heating = "1e-3*exp(-((x - 1)^2 + y^2)/0.01)"
    case = merged(keplerian(annulus(16, 96, 0.8, 1.2), 0.02), gas={"heating": heating}, time={"end": 3})
    plain, shifted = (lantern.run(advected(case, choice)) for choice in (False, True))
    warmth = [run.last["pressure"] - run.first["pressure"] for run in (shifted, plain)]
    assert l1(*warmth) < 0.05


@pytest.mark.parametrize("substeps", [1, 1000])
def test_trapped_light_turns_with_the_gas(lantern, substeps):
    """Opaque gas whose light has a tenth of the pressure carries a warm patch round, at constant pressure."""
    speed, kelvin = 3e6, 1e7
    light = 4 * 5.670374419e-8 / C / 3
    temperature = f"{kelvin}*(1 + 0.01*sin(2*theta))"
    case = merged(
        cylinder(span(4, 1, 1.4), span(1), 48, r_min={"type": "reflect"}),
        gas={"evolve": "flow", "molar_mass": 1e-3, "gravity": {"r": f"-{speed}^2*r"}},
        radiation={"absorption": 1e7},
        initial={
            "temperature": temperature,
            "pressure": f"2.5e13 - {light}*({temperature})^4",
            "velocity_theta": f"{speed}*r",
        },
        time={"end": 1 / speed, "max_substeps": substeps, "orbital_advection": True},
    )
    result = lantern.run(case)
    exact = 0.01 * np.sin(2 * (centres(result.last)[2] - 1))
    assert l1(result.last["temperature"] / kelvin - 1, exact) < 0.025
    assert result.summary["energy_error"] < 1e-13
    assert substeps == 1 or steps(result) <= 8


def test_a_mass_at_rest_is_its_potential(lantern):
    case = merged(keplerian(annulus(12, 24, stretch=4), 0.2), time={"end": 1})
    masses = [STAR, {"gm": 0.01, "r": 1.5, "z": 0.1, "theta": 1, "softening": 0.3}]
    formula = "-1/r - 0.01/sqrt((x - 1.5*cos(1))^2 + (y - 1.5*sin(1))^2 + 0.1)"
    runs = [
        lantern.run(merged(case, gas={"gravity": gravity}, time={"step": 0.02}))
        for gravity in ({"masses": masses}, {"potential": formula})
    ]
    assert worst(runs[0].last["density"], runs[1].last["density"]) < 1e-12
    # One that barely moves takes the device's path.
    masses[1]["angular_velocity"] = 1e-14
    moving = lantern.run(merged(case, gas={"gravity": {"masses": masses}}, time={"step": 0.02}))
    assert worst(moving.last["density"], runs[1].last["density"]) < 1e-12
    assert worst(moving.history["potential_energy"][-1], runs[1].history["potential_energy"][-1]) < 1e-12


@pytest.mark.parametrize("choice", [False, True])
def test_a_planet_gets_the_angular_momentum_that_the_gas_loses(lantern, choice):
    case = merged(
        keplerian(annulus(24, 96, 0.5, 2, stretch=4), 0.1),
        gas={"gravity": planet(1e-3, 0.1)},
        time={"end": 2, "orbital_advection": choice},
        output={"every": 0.05, "snapshots": False},
    )
    result = lantern.run(case)
    history = result.history
    given = trapezoid(history["1.torque"], history["time"])
    assert worst(history["angular_momentum"][0] - history["angular_momentum"][-1], given) < 0.015
    assert np.abs(history["0.torque"]).max() < 1e-14
    assert result.summary["energy_error"] < 1e-14


@pytest.mark.parametrize("h", [0.1, pytest.param(0.05, marks=pytest.mark.large)])
def test_a_small_planet_follows_linear_theory(lantern, h):
    """The disc's vortensity is uniform, so corotation adds nothing that would saturate."""
    mass = 0.02 * h**3
    case = merged(
        annulus(round(6.4 / h), round(19.2 / h)),
        gas=UNIT_GAS
        | {
            "gravity": planet(mass, 0.6 * h),
            "cooling": {"temperature": h**2, "time": 0},
            "damping": "r < 0.5 ? 400*(0.5 - r)^2 : r > 2.1 ? 6*(r - 2.1)^2 : 0",
        },
        initial={"density": "r^(-1.5)", "temperature": h**2, "velocity_theta": f"sqrt(1/r - {1.5 * h**2})"},
        time={"end": 10 * np.pi},
    )
    result = lantern.run(case)
    time, torque = result.history["time"], result.history["1.torque"] / (mass / h) ** 2
    late = time > 6 * np.pi
    mean = trapezoid(torque[late], time[late]) / np.ptp(time[late])
    exact = linear_torque(h, 0.6 * h, 1.5)
    # The crest lags by the integral of (Omega - 1)/c (Ogilvie and Lubow 2002).
    r, theta = result.last["r"], result.last["theta"]
    spiral = np.sign(r - 1) * (3 - 2 / np.sqrt(r) - r) / h
    crest = theta[np.argmax(result.last["density"][:, :, 0], axis=0)]
    offsets = np.abs(np.angle(np.exp(1j * (crest - spiral))))
    # Across the arm, in scale heights.
    distances = (offsets / np.abs(r**-1.5 - 1))[(r > 0.72) & (r < 1.6) & (np.abs(r - 1) > 2 * h)]
    assert worst(mean, exact) < 0.05
    assert distances.max() < 0.5


def test_a_wedge_repeats_its_planet(lantern):
    case = merged(
        keplerian(annulus(12, 48, stretch=5), 0.2), gas={"gravity": planet(1e-2, 0.3)}, time={"end": 2}
    )
    wedge = lantern.run(merged(case, grid={"theta": {"cells": 24, "max": np.pi}}))
    case["gas"]["gravity"]["masses"].append(case["gas"]["gravity"]["masses"][1] | {"theta": np.pi})
    assert worst(wedge.last["density"], lantern.run(case).last["density"][:24]) < 1e-11


def test_an_isothermal_shock_tube(lantern):
    case = merged(
        tube(400, -1, 1),
        gas=UNIT_GAS | {"cooling": {"temperature": 1, "time": 0}},
        initial={"density": "z < 0 ? 8 : 1", "temperature": 1},
        time={"end": 0.4},
    )
    result = lantern.run(case)
    middle = brentq(lambda rho: np.log(8 / rho) - (rho - 1) / np.sqrt(rho), 1, 8)
    speed = result.last["z"] / 0.4
    exact = np.where(speed > np.sqrt(middle), 1, np.clip(8 * np.exp(-1 - speed), middle, 8))
    assert l1(result.last["density"][0, 0], exact) < 2.5e-3
    assert worst(result.last["temperature"], 1) < 1e-15
    assert result.summary["energy_error"] < 1e-14


@pytest.mark.parametrize("periods", [1e-3, 1e-2, 0.1, 1, 10, 1e3])
def test_a_sound_wave_follows_its_dispersion_relation(lantern, periods):
    """With p' = rho' (1 + gamma s tau)/(1 + s tau) for exp(s t + i k z), and a period of about 1."""
    k, size = 2 * np.pi, 1e-6
    roots = np.roots([periods, 1, GAMMA * periods * k**2, k**2])
    s = roots[np.argmin(roots.imag)]

    def wave(factor):
        return f"{size * abs(factor)}*cos({k}*z + {np.angle(factor)})"

    case = merged(
        tube(256, z_min=PERIODIC, z_max=PERIODIC),
        gas=UNIT_GAS | {"cooling": {"temperature": 1, "time": periods}},
        initial={
            "density": "1 + " + wave(1),
            "velocity_z": wave(1j * s / k),
            "pressure": "1 + " + wave(-(s**2) / k**2),
        },
        time={"end": 1},
    )
    last = lantern.run(case).last
    found = 2 * np.mean((last["density"][0, 0] - 1) * np.exp(-1j * k * last["z"])) / size
    error = np.log(found / np.exp(s))
    assert abs(error.imag / s.imag) < 1.5e-4
    assert abs(error.real) < 1e-5 + 1e-3 * abs(s.real)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("light", [False, True])
def test_cooling_is_exact_at_any_step(lantern, scheme, light):
    """The rings cool in from 1e-3 to 1e3 steps, and are too wide to feel each other."""
    case = merged(
        cylinder(span(7, 0, 7e15), span(1)),
        gas=UNIT_GAS | {"cooling": {"temperature": 1, "time": "10^(r/1e15 - 3.5)"}},
        initial={"density": 2, "temperature": 1.1},
        time={"end": 3, "step": 1, "scheme": scheme},
    )
    result = lantern.run(merged(case, radiation={"absorption": 0}) if light else case)
    exact = 1 + 0.1 * np.exp(-3 / 10 ** np.arange(-3.0, 4))
    assert worst(result.last["temperature"].ravel(), exact) < 1e-13
    gain = integral(result.last, result.last["pressure"] - 2.2) / (GAMMA - 1)
    assert worst(result.history["cooling_energy"][-1], gain) < 1e-13
    assert result.summary["energy_error"] < 1e-13


@pytest.mark.parametrize("scheme", SCHEMES)
def test_gas_that_is_quenched_as_it_flows_needs_no_repairs(lantern, scheme):
    """It is carried across a fivefold jump in the target, which it takes up within a step."""
    case = merged(
        tube(32, z_min=PERIODIC, z_max=PERIODIC),
        gas=UNIT_GAS | {"cooling": {"temperature": "z < 0.5 ? 1 : 0.2", "time": 1e-9}},
        initial={"density": 1, "temperature": 1e-3, "velocity_z": 1},
        time={"end": 0.5, "scheme": scheme},
    )
    result = lantern.run(case)
    assert not any(result.summary["counters"].values())
    assert worst(result.last["temperature"].ravel(), np.repeat([1, 0.2], 16)) < 1e-5
    assert result.summary["energy_error"] < 1e-13


def test_cold_gas_may_be_warmed_at_once(lantern):
    case = merged(
        tube(64),
        gas=UNIT_GAS | {"cooling": {"temperature": 1, "time": 1e-3}},
        initial={"density": "z < 0.5 ? 2 : 1", "temperature": 1e-8},
        time={"end": 0.2},
    )
    result = lantern.run(case)
    assert 0.999 < result.last["density"].min() < result.last["density"].max() < 2.001
    assert not any(result.summary["counters"].values())


def test_damping_holds_falling_gas_at_its_terminal_speed(lantern):
    case = merged(
        tube(4, z_min=PERIODIC, z_max=PERIODIC),
        gas=UNIT_GAS | {"gravity": {"z": -1}, "damping": 5},
        initial={"density": 1, "temperature": 1, "velocity_z": 0.1},
        time={"end": 1, "step": 0.01},
    )
    result = lantern.run(case)
    assert worst(result.last["velocity_z"] - 0.1, -0.2 * (1 - np.exp(-5))) < 3e-4
    assert result.summary["energy_error"] < 1e-14


def test_a_damping_zone_swallows_a_wave_and_books_it(lantern):
    case = merged(
        tube(200, z_min=fixed({"density": "1 + 1e-3*exp(-((t - 0.2)/0.05)^2)", "temperature": 1})),
        gas=UNIT_GAS | {"gamma": 1.0001, "damping": "z > 0.7 ? 300*((z - 0.7)/0.3)^2 : 0"},
        initial={"density": 1, "temperature": 1},
        time={"end": 1.9},
        output={"every": 0.6},
    )
    result = lantern.run(case)
    sent = lantern.read(result.snapshots[1])
    assert np.abs(result.last["density"] - 1).max() < 1e-3 * (sent["density"] - 1).max()
    assert worst(-result.history["damping_mass"][-1], np.sum(volumes(sent) * (sent["density"] - 1))) < 2e-3
    assert result.summary["energy_error"] < 1e-14
