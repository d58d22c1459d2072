"""Thin gas in a cylinder of mirrors, where some rays never meet a wall. The exact answers follow each ray."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from lantern_verification.cases import A_RAD, R_GAS, SIGMA, C, cylinder, merged, span, wall

NODES, WEIGHTS = np.polynomial.legendre.leggauss(32)
NODES, WEIGHTS = (NODES + 1) / 2, WEIGHTS / 2
POLAR_SINE = np.sin(np.pi / 2 * NODES)
POLAR_WEIGHTS = np.pi / 2 * WEIGHTS * POLAR_SINE
TUBE, TUBE_KELVIN, GAS_KELVIN = 0.3, 700, 1200
GAUGE = {"name": "inwards", "r": 0.8, "z": 0.5, "facing": [-1, 0, 0]}


def solve(lantern, vessel, temperature, absorption, **more):
    case = merged(vessel, radiation={"absorption": absorption}, initial={"temperature": temperature})
    return lantern.run(merged(merged(case, time={"end": "steady"}), **more))


def ring_means(faces, function):
    r = faces[:-1, None] + np.diff(faces)[:, None] * NODES
    return (function(r) * r) @ WEIGHTS / (r @ WEIGHTS)


def round_a_tube(rings=24):
    return cylinder(span(rings, TUBE), span(1), r_min=wall(TUBE_KELVIN))


def share_from_tube(r, absorption):
    """Of E in uniform gas: the rays that have come from the tube, straight or by way of the mirror."""
    widest = np.arcsin(TUBE / r)[..., None]
    impact = r[..., None] * np.sin(widest * NODES)
    here, inner, outer = (np.sqrt(at**2 - impact**2)[..., None] for at in (r[..., None], TUBE, 1))
    left = sum(np.exp(-absorption * way / POLAR_SINE) for way in (here - inner, 2 * outer - here - inner))
    return widest[..., 0] / np.pi * (left @ POLAR_WEIGHTS @ WEIGHTS)


def emissivity_seen_by_tube(absorption):
    impact = TUBE * NODES[:, None]
    way = 2 * (np.sqrt(1 - impact**2) - np.sqrt(TUBE**2 - impact**2))
    return 4 / np.pi * -np.expm1(-absorption * way / POLAR_SINE) @ (POLAR_WEIGHTS * POLAR_SINE) @ WEIGHTS


@pytest.mark.parametrize("absorption", [0, 1e-6, 1e-3, 0.03, 0.2])
def test_a_tube_in_a_mirror(lantern, absorption):
    """Rays that miss the tube are as bright as the gas, however thin it is. A vacuum leaves them dark."""
    result = solve(lantern, round_a_tube(), GAS_KELVIN, absorption)
    last, gas = result.last, GAS_KELVIN**4 * (absorption > 0)
    share = ring_means(last["r_faces"], lambda r: share_from_tube(r, absorption))
    exact = A_RAD * (gas + share * (TUBE_KELVIN**4 - gas))
    assert last["radiation_energy"].ravel() == pytest.approx(exact, abs=0.005 * exact.max())
    flux = SIGMA * (gas - TUBE_KELVIN**4) * emissivity_seen_by_tube(absorption)
    assert last["walls/r_min/net_flux"].item() == pytest.approx(flux, rel=0.004, abs=1e-6)
    assert result.summary["sweeps"] < 400


def mean_of_r_squared(r, absorption):
    """The light at r from gas whose source function is r^2, along chords that repeat for ever."""
    angle, path = np.pi / 2 * NODES[:, None], POLAR_SINE / absorption
    r = r[..., None, None]
    along, half = r * np.cos(angle), np.sqrt(1 - (r * np.sin(angle)) ** 2)
    folded = (np.exp((along - half) / path) + np.exp(-(along + half) / path)) / -np.expm1(-2 * half / path)
    return (r**2 + 2 * path**2 - 2 * half * path * folded) @ POLAR_WEIGHTS @ WEIGHTS


@pytest.mark.parametrize("absorption", [1e-4, 0.025, 0.3])
def test_each_orbit_has_its_own_brightness(lantern, absorption):
    """The gas is hottest on the axis, which most orbits pass by. Its wave along z shows only faintly."""
    temperature = "1000*(2 - 1.4*r^2 + 0.5*cos(pi*z/2))^0.25"
    last = solve(lantern, cylinder(span(32), span(12, 0, 2)), temperature, absorption).last
    across = ring_means(last["r_faces"], lambda r: mean_of_r_squared(r, absorption))
    k = np.pi / 2
    along = np.diff(np.sin(k * last["z_faces"])) / np.diff(k * last["z_faces"])
    exact = 2 - 1.4 * across[:, None] + 0.5 * along * absorption / k * np.arctan(k / absorption)
    assert last["radiation_energy"][0] == pytest.approx(A_RAD * 1000**4 * exact, rel=0.0025)


def test_a_radiometer_sees_trapped_light(lantern):
    """It faces the tube, which takes up the sine of its half angle."""
    result = solve(lantern, round_a_tube(), GAS_KELVIN, 1e-5, output={"radiometers": [GAUGE]})
    exact = SIGMA * (GAS_KELVIN**4 + TUBE / 0.8 * (TUBE_KELVIN**4 - GAS_KELVIN**4))
    assert result.summary["radiometers"]["inwards"] == pytest.approx(exact, rel=0.003)


def test_the_tube_gets_only_its_share_of_a_compact_source(lantern):
    """The gas takes back all the rest, though that is far more than 64 crossings away."""
    vessel = cylinder(span(14, TUBE), {"faces": [0, 0.01, 0.04, 0.15, 0.5, 1]}, r_min=wall(0))
    spark = "r > 0.6 && r < 0.65 && z < 0.01 ? 1e6 : 0"
    light = {"source": spark, "directions": {"polar": 8, "azimuth": 96}}
    result = solve(lantern, vessel, 0, 1e-4, radiation=light)
    share = ring_means(np.array([0.6, 0.65]), lambda r: share_from_tube(r, 0)).item()
    power = 1e6 * np.pi * (0.65**2 - 0.6**2) * 0.01
    assert result.summary["radiated_power"] == pytest.approx(share * power, rel=0.01)


def test_thin_gas_cools_only_along_rays_that_meet_the_tube(lantern):
    absorption, density, end = 1e-3, 0.3, 0.5
    state = {
        "gas": {"evolve": "temperature", "gamma": 1.4, "molar_mass": 0.029},
        "time": {"end": end},
        "radiation": {"closure": "transport"},
    }
    last = solve(lantern, round_a_tube(), GAS_KELVIN, absorption, initial={"density": density}, **state).last
    share = ring_means(last["r_faces"], lambda r: share_from_tube(r, absorption))
    rate = absorption * C * A_RAD * share * (GAS_KELVIN**4 - TUBE_KELVIN**4) / (density * R_GAS / 0.029 / 0.4)
    assert GAS_KELVIN - last["temperature"].ravel() == pytest.approx(rate * end, rel=0.004)


def in_time(vessel, absorption, time, evolve="temperature", **initial):
    light = {"closure": "transport", "absorption": absorption}
    state = {"temperature": GAS_KELVIN, "density": 1} | initial
    return merged(vessel, gas={"evolve": evolve}, radiation=light, initial=state, time=time)


@pytest.mark.parametrize(
    ("absorption", "first_kelvin", "time", "evolve"),
    [
        (0, 1500, {"end": 1e-3}, "temperature"),
        (1e-6, 0, {"end": 5e-3}, "temperature"),
        (1e-6, GAS_KELVIN, {"end": 1e-3}, "flow"),
        (1e-3, GAS_KELVIN, {"end": 6e-6, "step": 3e-7}, "temperature"),
        (1e-2, 0, {"end": 1e-6}, "temperature"),
    ],
)
def test_trapped_light_outlasts_a_step(lantern, absorption, first_kelvin, time, evolve):
    """It nears the brightness of the gas only at the rate c kappa, however short the steps."""
    case = in_time(round_a_tube(), absorption, time, evolve, radiation_temperature=first_kelvin)
    last, gas = lantern.run(case).last, GAS_KELVIN**4
    excess = (first_kelvin**4 - gas) * np.exp(-C * absorption * time["end"])
    trapped = ring_means(last["r_faces"], lambda r: 1 - 2 / np.pi * np.arcsin(TUBE / r))
    share = ring_means(last["r_faces"], lambda r: share_from_tube(r, absorption))
    exact = A_RAD * (gas + trapped * excess + share * (TUBE_KELVIN**4 - gas))
    assert last["radiation_energy"].ravel() == pytest.approx(exact, abs=0.002 * exact.max())
    flux = SIGMA * (gas - TUBE_KELVIN**4) * emissivity_seen_by_tube(absorption)
    assert last["walls/r_min/net_flux"].item() == pytest.approx(flux, rel=0.002, abs=0.01)


def test_a_radiometer_sees_light_that_was_trapped_at_the_start(lantern):
    case = in_time(round_a_tube(), 0, {"end": 1e-3}, radiation_temperature=1500)
    result = lantern.run(merged(case, output={"radiometers": [GAUGE]}))
    exact = SIGMA * (1500**4 + TUBE / 0.8 * (TUBE_KELVIN**4 - 1500**4))
    assert result.summary["radiometers"]["inwards"] == pytest.approx(exact, rel=0.003)


def test_trapped_light_carries_heat_between_rings(lantern):
    """The gas holds about as much as the light. The answer follows many orbits, each of one brightness."""
    absorption, density, end, rings = 1e-5, 1e-8, 1e-3, 16
    case = in_time(
        cylinder(span(rings), span(1)),
        absorption,
        {"end": end},
        temperature="1500 - 1200*r^2",
        density=density,
    )
    result = lantern.run(case)
    faces, impact = result.last["r_faces"], (np.arange(800) + 0.5) / 800
    lengths = np.diff(np.sqrt(np.maximum(faces**2 - impact[:, None] ** 2, 0)))
    along_orbit, in_ring = lengths / lengths.sum(axis=1)[:, None], (lengths / lengths.sum(axis=0)).T
    capacity = density * R_GAS / 0.02897 / 0.4

    def rates(_, state):
        glow, light = A_RAD * state[:rings] ** 4, state[rings:]
        return C * absorption * np.append((in_ring @ light - glow) / capacity, along_orbit @ glow - light)

    first = (result.first[name].ravel() for name in ("temperature", "radiation_energy"))
    exact = solve_ivp(
        rates, (0, end), np.append(next(first), along_orbit @ next(first)), rtol=1e-7, atol=1e-12
    ).y[:, -1]
    assert result.last["temperature"].ravel() == pytest.approx(exact[:rings], rel=0.003)
    assert result.last["radiation_energy"].ravel() == pytest.approx(in_ring @ exact[rings:], rel=0.003)


def test_trapped_light_is_the_same_after_a_restart_on_more_ranks(lantern):
    def case(steps):
        thin = in_time(round_a_tube(6), 1e-5, {"step": 1e-5, "steps": steps}, radiation_temperature="2000*r")
        return merged(thin, output={"checkpoints": True})

    whole, half = lantern.run(case(6)).last, lantern.run(case(3)).directory
    resumed = lantern.run(case(6), "--output", half, "--resume", ranks=2).last
    assert np.array_equal(whole["radiation_energy"], resumed["radiation_energy"])


def test_light_that_nothing_can_absorb_has_no_steady_state(lantern):
    case = merged(round_a_tube(4), radiation={"absorption": 0, "source": 1}, time={"end": "steady"})
    assert "no way out" in lantern.run(merged(case, initial={"temperature": 0}), status=3).stderr


def test_thin_gas_settles_beside_a_far_greater_exchange_between_walls(lantern):
    """Every ray that it meets has come from the tube at last, so it takes the tube's mean brightness."""
    vessel = cylinder(span(6, TUBE), span(4), r_min=wall("z < 0.5 ? 700 : 300"))
    state = {"gas": {"evolve": "temperature"}, "initial": {"density": 1}}
    light = {"directions": {"polar": 16, "azimuth": 48}}
    last = solve(lantern, vessel, GAS_KELVIN, 1e-12, radiation=light, **state).last
    assert (last["temperature"][0] ** 4).mean(axis=1) == pytest.approx((700**4 + 300**4) / 2, rel=5e-4)
