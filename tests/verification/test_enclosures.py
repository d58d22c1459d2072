"""Transport through clear and thin gas, where moment closures fail or stall. All run on default settings."""

import numpy as np
import pytest

from lantern_verification.cases import A_RAD, OPEN, REFLECT, SIGMA, C, cylinder, merged, span, tube, wall


def solve(lantern, vessel, temperature=300, *, absorption=0, most_sweeps=40, **more):
    case = merged(
        vessel,
        radiation={"absorption": absorption},
        initial={"temperature": temperature},
        time={"end": "steady"},
    )
    result = lantern.run(merged(case, **more))
    last = result.last
    assert result.summary["imbalance"] <= 1e-8
    assert result.summary["sweeps"] <= most_sweeps
    assert min(last[name].min() for name in last if name.endswith(("energy", "incident_flux"))) >= 0
    return result


def disc_to_disc(source, target, gap):
    """The share of a disc's light that reaches a coaxial disc."""
    total = source**2 + target**2 + gap**2
    return 2 * target**2 / (total + np.sqrt(total**2 - 4 * source**2 * target**2))


def test_two_plates(lantern):
    last = solve(lantern, tube(200, z_min=wall(1500), z_max=wall(500))).last
    assert last["walls/z_max/net_flux"] == pytest.approx(SIGMA * (1500**4 - 500**4), rel=1e-8)
    assert last["radiation_energy"] == pytest.approx(A_RAD * (1500**4 + 500**4) / 2, rel=1e-8)


def test_a_slab_in_equilibrium(lantern):
    """The flux through an optical depth of 1 is Heaslet and Warming's (1965)."""
    slab = tube(100, z_min=wall(1000), z_max=wall(0))
    last = solve(lantern, slab, absorption=1, gas={"evolve": "temperature"}, initial={"density": 1}).last
    for side, sign in (("z_min", -1), ("z_max", 1)):
        assert last[f"walls/{side}/net_flux"] == pytest.approx(sign * 0.5534 * SIGMA * 1000**4, rel=2e-4)


def pipe_transmission(length, rings=1000):
    """Clausing's problem for a radius of 0.5, by the radiosity method."""
    z = np.linspace(0, length, rings + 1)
    seen = lambda gap: disc_to_disc(0.5, 0.5, np.abs(gap))  # noqa: E731
    through = seen(z[:, None] - z)
    exchange = -np.diff(np.diff(through, axis=0), axis=1)
    np.fill_diagonal(exchange, 0)
    from_inlet, to_outlet = -np.diff(seen(z)), np.diff(seen(length - z))
    leaving = exchange.sum(axis=1) + from_inlet + to_outlet
    return seen(length) + to_outlet @ np.linalg.solve(np.diag(leaving) - exchange, from_inlet)


@pytest.mark.parametrize("length", [2, 10])
def test_a_pipe_that_reflects_everything(lantern, length):
    pipe = cylinder(
        span(12, 0, 0.5), span(12 * length, 0, length), r_max=wall(300, 0), z_min=wall(1500), z_max=wall(300)
    )
    last = solve(lantern, pipe).last
    mean_flux = last["walls/z_max/net_flux"][0] @ np.diff(last["r_faces"] ** 2) / 0.25
    assert mean_flux == pytest.approx(SIGMA * (1500**4 - 300**4) * pipe_transmission(length), rel=0.004)


def test_a_pipe_of_mirror_carries_each_ray_along_its_chord(lantern):
    """Nearly level rays meet the mirror hundreds of times. The floor is hottest on the axis."""
    pipe = cylinder(span(8), span(10, 0, 5), z_min=wall("1500 - 500*r"), z_max=wall(0))
    result = solve(lantern, pipe, most_sweeps=700)
    even = (np.arange(600) + 0.5) / 600
    r, angle, tangent = result.last["r"][:, None, None], np.pi * even[:, None], np.sqrt(even / (1 - even))
    impact = r * np.sin(angle)
    half = np.sqrt(1 - impact**2)
    along = (r * np.cos(angle) + 5 * tangent + half) % (2 * half) - half
    exact = SIGMA * ((1500 - 500 * np.hypot(along, impact)) ** 4).mean(axis=(1, 2))
    errors = abs(result.last["walls/z_max/net_flux"][0] / exact - 1)
    assert np.average(errors, weights=r.ravel()) < 0.009
    assert errors.max() < 0.032  # on the axis


def test_a_pipe_of_mirror_has_the_same_bits_on_any_split(lantern):
    pipe = cylinder(span(4), span(6, 0, 3), 2, z_min=wall("1500 - 500*x"), z_max=wall(0))
    light = {"absorption": 0, "directions": {"polar": 32, "azimuth": 8}}
    case = merged(pipe, radiation=light, initial={"temperature": 0}, time={"end": "steady"})
    split = lantern.run(merged(case, parallel={"ranks": {"r": 2, "z": 2}}), ranks=4)
    assert np.array_equal(lantern.run(case).last["radiation_energy"], split.last["radiation_energy"])


def test_a_hot_spot(lantern):
    spot, hot = 0.5 / 32, SIGMA * 2000**4
    floor = [{"where": f"r < {spot}", **wall(2000)}, wall(0)]
    can = cylinder(span(32, 0, 0.5), span(64, 0, 2), r_max=wall(0), z_min=floor, z_max=wall(0))
    result = solve(
        lantern, can, output={"radiometers": [{"name": "a", "r": 0, "z": 2, "facing": [0, -1, 0]}]}
    )
    r, z = result.last["r_faces"], result.last["z_faces"]
    roof = hot * spot**2 * np.diff(disc_to_disc(spot, r, 2)) / np.diff(r**2)
    side = hot * spot**2 * -np.diff(disc_to_disc(spot, 0.5, z)) / np.diff(z)
    assert result.last["walls/z_max/net_flux"][0] == pytest.approx(roof, rel=0.001)
    assert result.last["walls/r_max/net_flux"][0] == pytest.approx(side, rel=0.001)
    assert result.summary["radiometers"]["a"] == pytest.approx(hot * spot**2 / (4 + spot**2), rel=0.001)


def test_a_star(lantern):
    star = {
        "type": "fixed",
        "radiation_energy": "1/(c*(r^2 + z^2))",
        "radiation_flux_r": "0.999*r/(r^2 + z^2)^1.5",
        "radiation_flux_z": "0.999*z/(r^2 + z^2)^1.5",
    }
    r, z = span(48, 1, 1000, stretch=1000), span(48, 0, 1000, stretch=4000)
    last = solve(
        lantern, cylinder(r, z, r_min=star, r_max=OPEN, z_min=REFLECT, z_max=OPEN), 0, absorption=1e-5
    ).last
    r, z = np.meshgrid(last["r"], last["z"], indexing="ij")
    distance = np.hypot(r, z)
    exact = np.exp(-1e-5 * distance * (1 - 1 / r)) / (C * distance**2)
    assert last["radiation_energy"][0] / exact == pytest.approx(1, rel=0.01)


def test_an_open_fire_radiates_alike_on_any_grid(lantern):
    shape = "exp(-(r/0.25)^2 - z^2)"
    gas = {"model": "wsgg", "h2o": f"r < 0.5 ? 0.15*{shape} : 0", "co2": f"r < 0.5 ? 0.075*{shape} : 0"}
    air = OPEN | {"temperature": 298}
    powers = []
    for rings, layers in ((30, 60), (47, 41)):
        field = cylinder(span(rings, 0, 5.2, stretch=20), span(layers, 0, 2), r_max=air, z_min=air, z_max=air)
        powers.append(solve(lantern, field, f"298 + 1100*{shape}", absorption=gas).summary["radiated_power"])
    assert powers[0] == pytest.approx(powers[1], rel=0.004)


def test_a_closed_vacuum_keeps_its_light(lantern):
    last = solve(lantern, cylinder(span(4), span(3)), 1000, absorption="0*r").last
    assert last["radiation_energy"] == pytest.approx(A_RAD * 1000**4, rel=1e-12)


def test_an_endless_grey_pipe_fills_with_its_own_light(lantern):
    """It has so few unknowns that the acceleration's history spans them."""
    pipe = cylinder(span(7, stretch=3), span(12, 0, 0.3), r_max=wall(500, 0.2))
    last = solve(lantern, pipe, "1000 + 400*r*z/0.3").last
    assert last["radiation_energy"] == pytest.approx(A_RAD * 500**4, rel=1e-10)


def test_a_thin_layer_in_a_mirror(lantern):
    """Rays that are nearly level take thousands of passes to reach the roof."""
    layer = cylinder(span(4), span(6, 0, 0.3), z_max=wall(0))
    light = {"directions": {"polar": 128, "azimuth": 8}}
    result = solve(
        lantern, layer, 1000, absorption="r > 0.5 ? 2e-5 : 1e-5", most_sweeps=20000, radiation=light
    )
    assert result.summary["radiated_power"] == pytest.approx(7e-5 * SIGMA * 1000**4 * np.pi * 0.3, rel=1e-3)
