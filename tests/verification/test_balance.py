"""Gas that gravity, pressure and swirl hold in balance, and gas too cold for its total energy."""

import numpy as np
import pytest

from lantern_verification.cases import OPEN, PERIODIC, R_GAS, REFLECT, cylinder, fixed, merged, span, tube
from lantern_verification.gas import FLOW, GAMMA
from lantern_verification.measures import centres, gas_energy, integral, series, worst
from lantern_verification.problem import order


def change(result, name="temperature"):
    return worst(result.last[name], result.first[name])


def keplerian(h, side=REFLECT, rings=span(128, 0.4, 2.5), orbits=50):  # noqa: B008
    state = {"density": 1, "pressure": f"{h}^2/r", "velocity_theta": f"sqrt((1 - {h}^2)/r)"}
    side = side or fixed(state)
    return merged(
        cylinder(rings, span(1, 0, 100), r_min=side, r_max=side),
        gas=FLOW | {"gravity": {"r": "-1/r^2"}},
        initial=state,
        time={"end": 2 * np.pi * orbits},
    )


@pytest.mark.parametrize("side", [REFLECT, OPEN, None], ids=["mirrors", "open", "fixed"])
@pytest.mark.parametrize("h", [0.05, 0.02])
def test_a_keplerian_ring_keeps_its_temperature(lantern, h, side):
    assert change(lantern.run(keplerian(h, side))) < 3e-9


def test_a_potential_holds_a_ring_on_a_stretched_grid(lantern):
    case = keplerian(0.03, rings=span(48, 0.2, 5, stretch=20), orbits=5)
    case["gas"]["gravity"] = {"potential": "-1/r"}
    result = lantern.run(case)
    assert change(result) < 1e-9
    assert result.history["potential_energy"][-1] == pytest.approx(-2 * np.pi * 100 * 4.8, rel=1e-11)


@pytest.mark.parametrize(
    ("h", "angles", "side"), [(0.05, 6, REFLECT), (0.02, 22, OPEN), (0.02, 128, REFLECT)]
)
def test_a_disturbance_of_a_keplerian_ring_does_not_grow(lantern, h, angles, side):
    case = merged(
        keplerian(h, side, span(16, 0.4, 0.6625), orbits=2),
        grid={"theta": {"cells": angles, "max": 2 * np.pi / 3}},
        initial={"density": "1 + 1e-5*sin(3*theta + 9*r)"},
    )
    assert change(lantern.run(case)) < 3e-5


@pytest.mark.parametrize("has_pressure", [False, True])
@pytest.mark.parametrize(("h", "m"), [(0.02, 7), (0.012, 12)])
def test_no_edge_mode_grows_at_an_open_side_of_rings_wider_than_the_scale_height(lantern, h, m, has_pressure):
    side = OPEN | ({"pressure": f"{h}^2/r"} if has_pressure else {})
    case = merged(
        keplerian(h, side, span(12, 0.4, 0.6), orbits=30),
        grid={"theta": {"cells": 48, "max": 2 * np.pi / m}},
        initial={"density": f"1 + 4e-6*sin({m}*theta + 9*r)*exp(cos({m}*theta))"},
    )
    assert change(lantern.run(case)) < (8e-5 if has_pressure else 2e-5)


def linear_growth(h, m, inner, outer, rings=60):
    """The fastest mode of `keplerian` between walls, from the linearised equations for v_r at the faces, and
    v_theta, p and the density at the centres."""
    faces, dr = np.linspace(inner, outer, rings + 1, retstep=True)
    r, faces = (faces[1:] + faces[:-1]) / 2, faces[1:-1]
    spin, face_spin = np.sqrt((1 - h**2) / r**3), np.sqrt((1 - h**2) / faces**3)
    below, above = np.eye(rings - 1, rings), np.eye(rings - 1, rings, 1)
    slope, mean, d = (above - below) / dr, (above + below) / 2, np.diag
    divergence, turn, carry = -d(1 / r) @ slope.T @ d(faces), d(1j * m / r), d(-1j * m * spin)
    stiffness, zero = d(GAMMA * h**2 / r), 0 * turn
    rates = [
        [d(-1j * m * face_spin), d(2 * face_spin) @ mean, -slope, d(-(h**2) / faces**2) @ mean],
        [-d(spin / 2) @ mean.T, carry, -turn, zero],
        [d(h**2 / r**2) @ mean.T - stiffness @ divergence, -stiffness @ turn, carry, zero],
        [-divergence, -turn, zero, carry],
    ]
    return np.linalg.eigvals(np.block(rates)).real.max()


def test_a_ring_between_mirrors_is_as_unstable_as_linear_theory_says(lantern):
    """The walls' edge waves resonate (Papaloizou and Pringle 1984)."""
    case = merged(
        keplerian(0.05, rings=span(24, 0.4, 0.46)),
        grid={"theta": {"cells": 48, "max": 2 * np.pi / 10}},
        initial={"velocity_r": "1e-9*sin(10*theta)"},
        time={"end": 28},
        output={"every": 14},
    )
    _, early, late = (np.std(snapshot["pressure"], axis=0).max() for snapshot in series(lantern.run(case)))
    assert np.log(late / early) / 14 == pytest.approx(linear_growth(0.05, 10, 0.4, 0.46), rel=1e-3)


def layered_disc(side, rings, layers, orbits):
    density = "r^-1.5*exp((1/hypot(r, z) - 1/r)/0.05^2)"
    return merged(
        cylinder(span(rings, 0.6, 1.6), span(layers, 0, 0.15), r_min=side, r_max=side, z_max=side),
        gas=FLOW | {"gravity": {"r": "-r/(r^2 + z^2)^1.5", "z": "-z/(r^2 + z^2)^1.5"}},
        initial={
            "density": density,
            "pressure": f"0.05^2*{density}",
            "velocity_theta": "sqrt(1/r - 1.5*0.05^2)",
        },
        time={"end": 2 * np.pi * orbits},
    )


@pytest.mark.parametrize("side", [REFLECT, OPEN], ids=["mirrors", "open"])
def test_a_layered_disc_keeps_its_temperature(lantern, side):
    assert change(lantern.run(layered_disc(side, 128, 24, 20))) < 4e-4


@pytest.mark.parametrize("has_pressure", [False, True])
def test_inertial_waves_in_a_layered_disc_die_away_between_open_sides(lantern, has_pressure):
    case = layered_disc(OPEN, 1, 1, 40)
    side = OPEN | ({"pressure": case["initial"]["pressure"]} if has_pressure else {})
    case = merged(
        case,
        grid={"r": span(24, 0.6, 0.8), "z": span(12, 0, 0.09)},
        initial={"velocity_r": "1e-6*sin(9*r)*cos(40*z)"},
        boundaries={"r_min": side, "r_max": side, "z_max": REFLECT},
    )
    assert np.abs(lantern.run(case).last["velocity_r"]).max() < 1e-7


@pytest.mark.parametrize("excess", [1, 1.01])
def test_a_spinning_column_stays_calm_in_its_surroundings(lantern, excess):
    profile = "exp(2*(r^2 - 1))"
    case = merged(
        cylinder(span(24), span(12, 0, 0.5), r_max=OPEN | {"pressure": f"{excess}*{profile}"}),
        gas=FLOW,
        initial={
            "density": profile,
            "pressure": profile,
            "velocity_theta": "2*r",
            "velocity_r": "1e-6*sin(9*r)*cos(2*pi*z)",
        },
        time={"end": 24 * np.pi},
    )
    assert np.abs(lantern.run(case).last["velocity_r"]).max() < 1e-5


@pytest.mark.parametrize("side", [REFLECT, OPEN], ids=["mirrors", "open"])
def test_a_coarse_layered_disc_that_is_disturbed_in_three_dimensions_keeps_its_temperature(lantern, side):
    case = merged(
        layered_disc(side, 48, 12, 8),
        grid={"theta": {"cells": 6, "max": 1}},
        initial={"velocity_r": "1e-5*sin(2*pi*theta + 9*r)"},
    )
    assert change(lantern.run(case)) < 2e-3


def atmosphere(top=REFLECT, density="exp(-z)", pressure="exp(-z)", gravity=-1, end=500, **grid):
    return merged(
        cylinder(span(1, 0, 1000), span(64, 0, 10, **grid), z_max=top),
        gas=FLOW | {"gravity": {"z": gravity}},
        initial={"density": density, "pressure": pressure},
        time={"end": end},
    )


POLYTROPE = {"density": "(1 - z/12)^1.2", "pressure": "12/2.2*(1 - z/12)^2.2"}
THINNING = dict.fromkeys(("density", "pressure"), "exp(-z/(1 + z/20))") | {"gravity": "-1/(1 + z/20)^2"}


@pytest.mark.parametrize(
    "case",
    [
        atmosphere(),
        atmosphere(OPEN),
        atmosphere(OPEN | {"pressure": "exp(-z)"}),
        atmosphere(OPEN | {"pressure": POLYTROPE["pressure"]}, **POLYTROPE, stretch=0.5, end=100),
        atmosphere(OPEN, **THINNING, stretch=3, end=100),
    ],
    ids=["closed", "open", "against_a_pressure", "polytrope", "weakening_gravity"],
)
def test_still_air_stays_still(lantern, case):
    result = lantern.run(case)
    assert max(change(result), change(result, "density")) < 1e-10


def test_a_disturbed_atmosphere_keeps_heat_motion_and_potential_energy_together(lantern):
    potential = "z + 0.3*r^2"
    case = merged(
        cylinder(span(12, 0, 2, stretch=2), span(24, 0, 6), 6),
        gas=FLOW | {"gravity": {"r": "-0.6*r", "z": -1}},
        initial=dict.fromkeys(("density", "pressure"), f"exp(-({potential}))")
        | {"velocity_z": "0.5*exp(-(z - 2)^2 - (x - 1)^2)"},
        time={"end": 20},
    )
    result = lantern.run(case)
    r, z, _ = centres(result.first)
    first, last = (
        integral(s, gas_energy(s, GAMMA) + s["density"] * (z + 0.3 * r**2))
        for s in (result.first, result.last)
    )
    assert change(result) > 0.01
    assert last == pytest.approx(first, rel=1e-13)
    assert np.ptp(result.history["gas_energy"] + result.history["potential_energy"]) < 1e-13 * first
    assert result.summary["energy_error"] < 1e-13


@pytest.mark.parametrize(
    "gravity", [{"r": "-z", "z": "r"}, {"potential": "0.3*x*z"}], ids=["curl", "lopsided"]
)
def test_the_work_of_any_other_gravity_is_booked(lantern, gravity):
    case = merged(
        cylinder(span(8), span(8), 8, z_max=OPEN),
        gas=FLOW | {"gravity": gravity},
        initial={"density": 1, "pressure": 1},
        time={"end": 1},
    )
    result = lantern.run(case)
    assert change(result) > 0.01
    assert result.summary["energy_error"] < 1e-13


def test_a_potential_that_varies_in_theta_pulls_along_it(lantern):
    case = merged(
        cylinder(span(32), span(1), 64),
        gas=FLOW | {"gravity": {"potential": "-3*x"}},
        initial={"density": 1, "pressure": 1},
        time={"end": 0.1},
    )
    last = lantern.run(case).last
    r, _, theta = centres(last)
    for name, exact in (("r", np.cos(theta)), ("theta", -np.sin(theta))):
        assert np.abs(last[f"velocity_{name}"] / 0.3 - exact)[r < 0.6].max() < 0.015


def test_rotation_does_not_damp_a_sound_wave(lantern):
    """At Mach 10, for one orbit. Shear across the ring takes 1.5% on any grid."""
    wave = "1e-6*sin(3*theta)"
    sizes, left = (32, 64, 256), []
    for cells in sizes:
        case = merged(
            cylinder(span(4, 0.99, 1.01), span(1, 0, 100), r_min=REFLECT),
            grid={"theta": {"cells": cells, "max": 2 * np.pi / 3}},
            gas=FLOW | {"gravity": {"r": "-r"}},
            initial={
                "density": f"1 + {wave}",
                "pressure": f"0.01*(1/1.4 + {wave})",
                "velocity_theta": f"r + 0.1*{wave}",
            },
            time={"end": 2 * np.pi},
        )
        density = lantern.run(case).last["density"].mean(axis=(1, 2))
        left.append(abs(np.fft.fft(density)[1]) / (cells / 2 * 1e-6))
    assert 0.98 < left[1] < 1
    assert order(sizes[:2], [left[2] - value for value in left[:2]]) > 2


SOUND = np.sqrt(GAMMA * R_GAS * 300 / 0.02897)


def cold_wave(mach):
    """Stopped half way to its first shock."""
    return merged(
        tube(128, z_min=PERIODIC, z_max=PERIODIC),
        gas=FLOW,
        initial={"density": 1, "temperature": 300, "velocity_z": f"{mach * SOUND}*sin(2*pi*z)"},
        time={"end": 0.5 / (2 * np.pi * mach * SOUND)},
    )


def off_the_adiabat(snapshot):
    return worst(snapshot["temperature"], 300 * snapshot["density"] ** (GAMMA - 1))


@pytest.mark.parametrize("scheme", ["pd-ars", "ssp2-332"])
@pytest.mark.parametrize("mach", [5, 10, 30, 100, 1000])
def test_a_cold_wave_stays_on_its_adiabat(lantern, mach, scheme):
    result = lantern.run(merged(cold_wave(mach), time={"scheme": scheme}))
    assert off_the_adiabat(result.last) < 0.016
    assert result.summary["energy_error"] < 1e-14


def test_and_does_so_between_substeps_of_light(lantern):
    light = {"absorption": 0, "speed_factor": 1e-3, "accept_speed_factor": True}
    result = lantern.run(merged(cold_wave(100), radiation=light))
    assert off_the_adiabat(result.last) < 0.02


def test_gas_that_becomes_hypersonic_on_the_way_keeps_its_adiabat(lantern):
    """It starts at rest, and falls into the wells of a potential."""
    case = merged(
        cold_wave(0.001),
        gas={"gravity": {"z": f"{(60 * SOUND) ** 2}*sin(2*pi*z)"}},
        time={"end": 0.4 / (60 * SOUND)},
    )
    result = lantern.run(case)
    assert result.last["velocity_z"].max() > 20 * SOUND
    assert off_the_adiabat(result.last) < 0.02


@pytest.mark.parametrize("boost", [0, 300, 1000])
def test_shocks_in_cold_gas_keep_their_jumps(lantern, boost):
    """Two streams collide at Mach 100, in a frame that may move far faster."""
    case = merged(
        tube(256, z_min=PERIODIC, z_max=PERIODIC),
        gas=FLOW,
        initial={"density": GAMMA, "pressure": 1, "velocity_z": f"{boost} + (z < 0.5 ? 100 : -100)"},
        time={"end": 2e-3},
    )
    last = lantern.run(case).last
    # Each shock runs into its stream at (gamma + 1)/2 times the speed, and leaves all its motion as heat.
    heat = GAMMA * 100**2 / 2 * (GAMMA + 1) * 100 * 2e-3
    assert last["pressure"].mean() / (GAMMA - 1) == pytest.approx(heat, rel=0.03)


@pytest.mark.parametrize(("speed", "boost", "limit"), [(3, 100, 0.02), (10, 300, 0.02)])
def test_shocks_that_are_carried_across_the_grid_keep_their_temperature(lantern, speed, boost, limit):
    shock = (GAMMA + 1) / 4 * speed + np.sqrt(((GAMMA + 1) / 4 * speed) ** 2 + GAMMA)  # into its stream
    end = 0.16 / shock
    state = {"density": 1, "pressure": 1, "velocity_z": f"{boost} + (z < 0.5 ? {speed} : -{speed})"}
    case = merged(tube(2048, z_min=PERIODIC, z_max=PERIODIC), gas=FLOW, initial=state, time={"end": end})
    last = lantern.run(case).last
    place = np.abs((last["z"] - boost * end) % 1 - 0.5) / ((shock - speed) * end)
    found = (last["pressure"] / last["density"]).ravel()[np.abs(place - 0.5) < 0.2].mean()
    assert found == pytest.approx((1 + shock * speed) * (1 - speed / shock), rel=limit)


@pytest.mark.parametrize(("speed", "boost", "limit"), [(3, 100, 0.001), (10, 300, 0.03), (30, 1000, 0.02)])
def test_a_wave_that_breaks_in_a_fast_jet_turns_its_motion_into_heat(lantern, speed, boost, limit):
    state = {"density": 1, "pressure": 1, "velocity_z": f"{boost} + {speed}*sin(2*pi*z)"}
    grid = tube(1024, z_min=PERIODIC, z_max=PERIODIC)
    last = lantern.run(merged(grid, gas=FLOW, initial=state, time={"end": 0.3 / speed})).last
    lost = speed**2 / 4 - (last["density"] * (last["velocity_z"] - boost) ** 2).mean() / 2
    assert (last["pressure"].mean() - 1) / (GAMMA - 1) == pytest.approx(lost, rel=limit)


@pytest.mark.parametrize("mach", [100, 1000])
def test_a_warm_layer_in_a_cold_wave_is_not_taken_for_a_shock(lantern, mach):
    state = {
        "density": GAMMA,
        "pressure": "abs(z - 0.45) < 0.1 ? 2 : 1",
        "velocity_z": f"{mach}*sin(2*pi*z)",
    }
    case = merged(
        tube(128, z_min=PERIODIC, z_max=PERIODIC), gas=FLOW, initial=state, time={"end": 0.1 / mach}
    )
    last = lantern.run(case).last
    assert np.average(entropy(last), weights=last["density"]) == pytest.approx(1.2, rel=0.005)
    assert entropy(last).max() < 2.1


@pytest.mark.parametrize(("mach", "limit"), [(30, 0.02), (1000, 0.003)])
def test_a_cold_column_expands_evenly_up_to_the_axis(lantern, mach, limit):
    state = {"density": GAMMA, "pressure": 1, "velocity_r": f"{mach}*r"}
    case = merged(cylinder(span(48), span(1), r_max=OPEN), gas=FLOW, initial=state, time={"end": 3 / mach})
    last = lantern.run(case).last
    assert worst(last["density"], GAMMA / 16) < 0.002
    assert worst(entropy(last), 1) < limit


@pytest.mark.parametrize("mach", [100, 1000])
def test_a_cold_column_collapses_evenly_on_its_adiabat(lantern, mach):
    """In a harmonic well every radius shrinks as cos t."""
    shrunk = f"cos({mach}*t)"
    outside = {
        "density": f"{GAMMA}/{shrunk}^2",
        "pressure": f"{shrunk}^(-2*{GAMMA})",
        "velocity_r": f"-{mach}*tan({mach}*t)",
    }
    case = merged(
        cylinder(span(32), span(1), r_max=fixed(outside)),
        gas=FLOW | {"gravity": {"r": f"-{mach}^2*r"}},
        initial={"density": GAMMA, "pressure": 1},
        time={"end": 1.1 / mach},
    )
    last = lantern.run(case).last
    inner = np.s_[:, :12]
    assert worst(last["density"][inner], GAMMA / np.cos(1.1) ** 2) < 0.015
    assert worst(entropy(last)[inner], 1) < 0.005


def spinning(rings, mach, end, **sides):
    """Like a solid body, with nothing to hold it in. `end` is in radians."""
    state = {"density": GAMMA, "pressure": 1, "velocity_theta": f"{mach}*r"}
    return merged(cylinder(rings, span(1), **sides), gas=FLOW, initial=state, time={"end": end / mach})


def entropy(snapshot):
    return snapshot["pressure"] * (GAMMA / snapshot["density"]) ** GAMMA


@pytest.mark.parametrize("mach", [10, 100])
def test_a_cold_spinning_column_flies_apart_on_its_adiabat(lantern, mach):
    """Each particle goes straight on, so the density falls as 1/(1 + t^2)."""
    last = lantern.run(spinning(span(64), mach, 1, r_max=OPEN)).last
    outer = last["r"] > 0.25
    assert worst(entropy(last), 1) < 0.02
    assert worst(last["density"].ravel()[outer], GAMMA / 2) < 0.01
    assert worst(last["velocity_r"].ravel()[outer], mach * last["r"][outer] / 2) < 0.01


@pytest.mark.parametrize("mach", [4, 30])
@pytest.mark.parametrize(("rings", "hole"), [(1, 0), (3, 0), (1, 0.5), (2, 0.5), (32, 0.5)])
def test_gas_that_swirl_throws_against_a_wall_loses_no_entropy(lantern, rings, hole, mach):
    result = lantern.run(spinning(span(rings, hole), mach, 3, **({"r_min": REFLECT} if hole else {})))
    assert result.summary["counters"]["gas_repairs"] == 0
    assert entropy(result.last).min() > 0.99


@pytest.mark.parametrize(("rings", "mach"), [(2, 10), (3, 10), (3, 100), (4, 30), (8, 10), (16, 100)])
def test_nor_does_the_gas_that_it_leaves_on_the_axis(lantern, rings, mach):
    result = lantern.run(merged(spinning(span(rings), mach, 6), output={"every": 0.5 / mach}))
    assert min(entropy(lantern.read(path)).ravel()[0] for path in result.snapshots) > 0.97
