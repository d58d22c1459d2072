"""Forces, boundaries and extremes of flowing gas."""

import numpy as np
import pytest

from lantern_verification import coupled
from lantern_verification.cases import (
    A_RAD,
    OPEN,
    PERIODIC,
    C,
    along_x,
    cylinder,
    fixed,
    merged,
    span,
    tube,
    wall,
)
from lantern_verification.gas import FLOW, GAMMA, Side, riemann_density
from lantern_verification.measures import conserved, integral, l1, worst
from lantern_verification.modes import SOUND

STILL = {"density": 1, "pressure": 1e5}


def test_gas_falls_freely_and_is_heated(lantern):
    case = merged(
        cylinder(span(4), span(8), 5, z_min=PERIODIC, z_max=PERIODIC),
        gas=FLOW | {"gravity": {"z": -1e4}, "heating": 1e7},
        initial=STILL | {"density": 2},
        time={"end": 0.01},
    )
    result = lantern.run(case)
    assert worst(result.last["velocity_z"], -100) < 2e-14
    assert worst(result.last["pressure"], 1e5 + (GAMMA - 1) * 1e5) < 1e-13
    assert abs(result.summary["energy_error"]) < 5e-14


@pytest.mark.parametrize("gravity", [{"z": 400}, {"potential": "-400*z"}], ids=["acceleration", "potential"])
def test_gravity_drives_poiseuille_flow_through_one_periodic_layer(lantern, gravity):
    pipe = cylinder(span(8), span(1), r_max=fixed(STILL), z_min=PERIODIC, z_max=PERIODIC)
    gas = FLOW | {"gravity": gravity, "viscosity": 100}
    last = lantern.run(merged(pipe, gas=gas, initial=STILL, time={"end": 0.03})).last
    assert np.abs(last["velocity_z"].ravel() - (1 - last["r"] ** 2)).max() < 0.004


@pytest.mark.parametrize(("mach", "starts_full"), [(0.1, False), (0.5, False), (3, True), (3, False)])
@pytest.mark.parametrize("aspect", [1, 10])
def test_a_jet_in_a_stream_at_its_own_pressure_stays_parallel(lantern, mach, starts_full, aspect):
    """With no viscosity, nothing passes between the two. The cure for the carbuncle must not join them."""
    speed, length = mach * SOUND, 16 * aspect
    jet = STILL | {"velocity_z": f"{speed}*(r < 4 ? 1 : 0.1)"}
    around = OPEN | {"pressure": 1e5}
    grid = cylinder(span(12, 0, 12), span(16, 0, length), r_max=around, z_min=fixed(jet), z_max=around)
    start = jet if starts_full else STILL | {"velocity_z": 0.1 * speed}
    start = start | {"pressure": "1e5 + 0.1*sin(r*z)"}
    last = lantern.run(merged(grid, gas=FLOW, initial=start, time={"end": 12 * length / speed})).last
    assert np.abs(last["velocity_z"][0, :4] / speed - 1).max() < (0.002 if mach < 1 or starts_full else 0.01)


@pytest.mark.parametrize(("component", "profile"), [("velocity_z", "1"), ("velocity_theta", "r")])
def test_opaque_gas_slips_along_a_wall_with_its_light(lantern, component, profile):
    """The light has 30 times the gas's pressure, and sound crosses the pipe in 2 microseconds."""
    state = {"temperature": 1e7, "pressure": A_RAD * 1e7**4 / 90}
    case = merged(
        cylinder(span(16), span(1), r_max=wall(1e7), z_min=PERIODIC, z_max=PERIODIC),
        gas=FLOW | {"molar_mass": 0.6e-3},
        radiation={"absorption": 1e5},
        initial=state | {component: f"4000*{profile}"},
        time={"end": 1e-6},
    )
    result = lantern.run(case)
    assert worst(result.last[component], result.first[component]) < 0.003


def test_gas_that_falls_away_from_a_floor_stays_on_its_adiabat(lantern):
    """In one cell, where the total energy would lose half of gravity's work."""
    state = {"density": 1, "pressure": 1, "velocity_z": 0}
    case = merged(tube(1, z_max=OPEN), gas=FLOW | {"gravity": {"z": 10}}, initial=state, time={"end": 0.5})
    result = lantern.run(case)
    assert result.summary["counters"]["gas_repairs"] == 0
    assert worst(result.last["pressure"], result.last["density"] ** GAMMA) < 0.06


@pytest.mark.parametrize("cells", [1, 2, 4, 16, 64])
def test_cold_gas_that_falls_onto_a_floor_loses_no_entropy(lantern, cells):
    """The lowest cell gathers speed that no mass flux pays for."""
    state = {"density": 1, "pressure": 1}
    case = merged(tube(cells), gas=FLOW | {"gravity": {"z": -400}}, initial=state, time={"end": 0.06})
    result = lantern.run(case)
    assert result.summary["counters"]["gas_repairs"] == 0
    assert (result.last["pressure"] / result.last["density"] ** GAMMA).ravel()[0] > 1 - 1e-12
    half_a_cell = result.history["mass"][0] * 400 * 0.5 / cells  # the fall that the centres cannot show
    assert 0 < result.history["adiabatic_energy"][-1] < 0.6 * half_a_cell


def test_a_fixed_side_round_a_narrow_hole_is_sampled_at_positive_radii(lantern):
    state = {"density": "1 + sqrt(r)", "pressure": 1}
    vessel = cylinder(span(4, 0.05), span(1), r_min=fixed(state))
    result = lantern.run(merged(vessel, gas=FLOW, initial=state, time={"steps": 5}))
    assert worst(result.last["density"], result.first["density"]) < 1e-13


@pytest.mark.parametrize(("scheme", "coarse", "most"), [("pd-ars", 64, 0.01), ("midpoint", 256, 1e-4)])
def test_a_boundary_that_varies_in_time_sends_out_its_wave_at_second_order(lantern, scheme, coarse, most):
    """Two of midpoint's errors cancel on coarser grids, which hides their order."""
    signal = f"sin(2*pi*({SOUND}*t - z))"
    wave = {"density": f"1 + 1e-6*{signal}", "velocity_z": f"{1e-6 * SOUND}*{signal}"}
    wave["pressure"] = f"1e5*(1 + {1e-6 * GAMMA}*{signal})"
    errors = []
    time = {"end": 1.7 / SOUND, "scheme": scheme}
    for cells in (coarse, 2 * coarse):
        case = merged(tube(cells, 0, 2, z_min=fixed(wave)), gas=FLOW, initial=STILL, time=time)
        last = lantern.run(case).last
        near = last["z"] < 1
        errors.append(
            l1(1e6 * (last["density"].ravel() - 1)[near], np.sin(2 * np.pi * (1.7 - last["z"][near])))
        )
    assert errors[1] < min(most, errors[0] / 2**1.8)


def test_an_inflow_that_starts_suddenly_is_met_with_a_short_step(lantern):
    start, speed = 0.01 / SOUND, 80 * SOUND
    inflow = fixed(STILL | {"velocity_z": f"t < {start} ? 0 : {speed}"})
    case = merged(tube(128, 0, 1, z_min=inflow), gas=FLOW, initial=STILL, time={"end": start + 0.5 / speed})
    density = lantern.run(case).last["density"]
    assert density.max() == pytest.approx((GAMMA + 1) / (GAMMA - 1), rel=0.05)
    assert density.mean() == pytest.approx(1.5, rel=0.002)


@pytest.mark.parametrize("angles", [1, 16])
def test_gas_with_no_pressure_still_shocks_on_the_axis(lantern, angles):
    inflow = {"pressure": 1e-12, "velocity_r": -1000}
    vessel = cylinder(span(64), span(1), angles, r_max=fixed(inflow | {"density": "1 + 1000*t/r"}))
    case = merged(vessel, gas=FLOW | {"gamma": 5 / 3}, initial=inflow | {"density": 1}, time={"end": 6e-4})
    assert lantern.run(case).last["density"][:, :8] == pytest.approx(16, rel=0.15)


def test_a_nozzle_feeds_its_own_mass_flow_and_the_wall_round_it_none(lantern):
    nozzle = fixed({"density": 2, "pressure": 1e5, "velocity_z": 2000}) | {"where": "r < 0.25 && x > 0"}
    case = merged(
        cylinder(span(16), span(24), 8, z_min=[nozzle, {"type": "wall", "temperature": 300}]),
        gas=FLOW,
        initial={"density": 0.01, "pressure": 1e3},
        time={"end": 2e-4},
    )
    result = lantern.run(case)
    gained = integral(result.last, result.last["density"] - result.first["density"])
    assert gained == pytest.approx(2 * 2000 * 2e-4 * np.pi * 0.25**2 / 2, rel=2e-4)


def test_a_shock_leaves_through_an_open_end(lantern):
    behind = {"density": 1.4 * 216 / 41, "velocity_z": 175 / 36, "pressure": 251 / 6}  # Mach 6
    case = merged(
        tube(64, z_min=fixed(behind), z_max=OPEN),
        gas=FLOW,
        initial={"density": 1.4, "pressure": 1},
        time={"end": 1},
    )
    last = lantern.run(case).last
    assert max(worst(last[name], value) for name, value in behind.items()) < 1e-12


def test_an_open_end_holds_its_pressure(lantern):
    case = merged(tube(256, z_max=OPEN | {"pressure": 7e4}), gas=FLOW, initial=STILL, time={"end": 2e-3})
    last = lantern.run(case).last
    inside = Side(1, 0, 1e5)
    outside = Side(1, -inside.velocity_behind(7e4), 7e4)
    assert (
        l1(last["density"].ravel(), riemann_density(inside, outside, (last["z"] - 1) / 2e-3)) < 0.005
    )  # as for Sod's tube
    assert last["velocity_z"].ravel()[-1] == pytest.approx(outside.velocity_z, rel=1e-4)


def assert_conserved(
    result, gamma, speed_factor=1, totals=("mass", "energy", "angular momentum"), hypersonic=False
):
    first, last = (conserved(snapshot, gamma, speed_factor) for snapshot in (result.first, result.last))
    if hypersonic:
        last["energy"] -= result.history["adiabatic_energy"][-1]
    assert max(worst(last[total], first[total]) for total in totals) < 1e-13
    assert abs(result.summary["energy_error"]) < 5e-14


def assert_survived(result, gamma, hypersonic=False):
    assert result.summary["status"] == "finished"
    assert all(np.min(result.last.get(name, 1)) > 0 for name in ("density", "pressure", "radiation_energy"))
    assert_conserved(result, gamma, totals=("mass", "energy"), hypersonic=hypersonic)


def test_gas_alone_keeps_its_totals_through_shocks(lantern):
    state = {"density": "1 + 0.5*y", "pressure": "x > 0.3 && z < 0.4 ? 1e7 : 1e5", "velocity_theta": "500*r"}
    case = merged(cylinder(span(8, stretch=2), span(8), 22), gas=FLOW, initial=state, time={"steps": 1000})
    assert_conserved(lantern.run(case), GAMMA)


def test_slowed_light_keeps_the_weighted_totals(lantern):
    case = merged(
        coupled.swirling_case(cylinder(span(6), span(8), 7)),
        radiation={"speed_factor": 0.5, "accept_speed_factor": True},
        time={"steps": 50},
    )
    assert_conserved(lantern.run(case), coupled.GAMMA, 0.5)


BALL = "(x - 0.3)^2 + y^2 + (z - 0.5)^2 < 0.06"


@pytest.mark.parametrize(
    ("state", "end"),
    [
        ({"density": f"{BALL} ? 1 : 1e-10", "pressure": f"{BALL} ? 1e5 : 1e-5"}, 1.5e-3),
        (
            STILL
            | {"density": f"{BALL} ? 1 : 1e-10", "pressure": f"{BALL} ? 1e5 : 1e-7"}
            | along_x("velocity", -1e3),
            1e-3,
        ),
        (STILL | {"density": f"{BALL} ? 10 : 1"} | along_x("velocity", -100 * SOUND), 5e-5),
        (STILL | {"velocity_r": 100 * SOUND, "velocity_theta": f"{100 * SOUND}*r"}, 5e-5),
    ],
    ids=["vacuum", "thrown_through_vacuum", "mach_100", "mach_100_off_the_axis"],
)
def test_extreme_flows_cross_the_axis_on_default_settings(lantern, state, end):
    result = lantern.run(merged(cylinder(span(12), span(16), 24), gas=FLOW, initial=state, time={"end": end}))
    assert_survived(result, GAMMA, hypersonic=True)


@pytest.mark.parametrize(("rings", "angles"), [(12, 1), (12, 32), (13, 24), (24, 16)])
def test_cells_that_nearly_empty_in_a_step_need_no_repairs(lantern, rings, angles):
    state = STILL | {"velocity_r": 100 * SOUND, "velocity_theta": f"{100 * SOUND}*r"}
    case = merged(cylinder(span(rings), span(1), angles), gas=FLOW, initial=state, time={"end": 5e-5})
    assert lantern.run(case).summary["counters"]["gas_repairs"] == 0


def lopsided(medium, initial, end):
    per_mass = medium.absorption / medium.density
    law = {"model": "power_law", "coefficient": per_mass, "density_exponent": 1, "temperature_exponent": 0}
    case = medium.case(cylinder(span(8), span(8), 12))
    return merged(case, radiation={"absorption": law}, initial=initial, time={"end": end})


@pytest.mark.parametrize("opacity", [0.1, 10, 1e4])
@pytest.mark.parametrize("thinning", [1, 1e-10])
def test_light_at_ten_thousand_times_the_gas_pressure_drives_a_flow(lantern, opacity, thinning):
    medium = coupled.Medium(3e4, 3e3, opacity)
    state = {
        "density": f"{medium.density}*(x > -0.2 ? 1 : {thinning})",
        "temperature": f"{medium.temperature}*({BALL} ? 1.5 : 1)",
    }
    result = lantern.run(lopsided(medium, state, 10 / C))
    assert np.abs(result.last["velocity_r"]).max() > 0.1 * medium.sound
    assert_survived(result, coupled.GAMMA)


@pytest.mark.sanitize
def test_a_radiating_ball_is_thrown_through_near_vacuum_at_mach_100(lantern):
    medium = coupled.Medium(1, 1e3, 10)
    speed = 100 * np.sqrt(coupled.GAMMA) * medium.sound
    state = {"density": f"{medium.density}*({BALL} ? 1 : 1e-10)", "temperature": medium.temperature}
    result = lantern.run(lopsided(medium, state | along_x("velocity", -speed), 0.4 / speed))
    assert_survived(result, coupled.GAMMA, hypersonic=True)


def test_a_ring_far_thinner_than_its_cells_keeps_its_shape(lantern):
    """Its pressure starts epicycles of 1e-4, which must not grow."""
    case = merged(
        cylinder(span(64, 0.55, 1.45), span(1), r_min={"type": "reflect"}),
        gas=FLOW | {"gravity": {"r": "-1/r^2"}},
        initial={
            "density": "1e-3 + exp(-(1 - r)^2/0.016)",
            "pressure": "1e-5*(1e-3 + exp(-(1 - r)^2/0.016))",
            "velocity_theta": "sqrt(1/r)",
        },
        time={"end": 25},
    )
    result = lantern.run(case)
    assert l1(result.last["density"], result.first["density"]) < 0.005


def test_gas_gains_its_weight_in_momentum_through_a_stretched_periodic_seam(lantern):
    case = merged(
        cylinder(span(2), span(8, stretch=4), z_min=PERIODIC, z_max=PERIODIC),
        gas=FLOW | {"gravity": {"z": -1e4}},
        initial=STILL,
        time={"end": 0.01},
    )
    last = lantern.run(case).last
    assert worst(integral(last, last["density"] * last["velocity_z"]), -100 * np.pi) < 1e-13


@pytest.mark.parametrize("angles", [22, 32])
def test_a_blast_that_crosses_the_axis_keeps_its_mirror_plane(lantern, angles):
    """Some rings here have chunks of two sizes."""
    state = {"density": 1, "pressure": "1 + 100*exp(-((x - 0.2)^2 + y^2)/0.01)"}
    case = merged(cylinder(span(16), span(1), angles), gas=FLOW, initial=state, time={"end": 0.1})
    density = lantern.run(case).last["density"]
    assert worst(density[::-1], density) < 1e-10
